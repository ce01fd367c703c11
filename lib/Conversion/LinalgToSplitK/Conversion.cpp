//===- Conversion.cpp - One contraction to one splitk.gemm ----------------===//

#include "Conversion.h"

#include "BlockSums.h"
#include "Buffers.h"
#include "Contraction.h"
#include "Factors.h"
#include "Fusion.h"
#include "Groups.h"
#include "ZeroPoints.h"

#include "splitk/IR/Limits.h"
#include "splitk/IR/Problem.h"
#include "splitk/Planning/AnyExtent.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

/// The fill that gives the memref output of `op` its value, if nothing touches
/// memory between the two.
static linalg::FillOp findBufferFill(linalg::LinalgOp op) {
  auto fill =
      dyn_cast_if_present<linalg::FillOp>(getPreviousAccess(op).getOperation());
  return fill && op.hasPureBufferSemantics() &&
                 fill.getOutputs() == op.getDpsInits()
             ? fill
             : nullptr;
}

/// Whether some chip has a plan for `gemm`. Only tensor cores take fp8 and i4.
static llvm::Error checkFactors(GemmOp gemm) {
  Problem problem = Problem::get(gemm);
  Arithmetic arithmetic =
      problem.fold ? problem.getArithmeticBetweenFolds() : problem.arithmetic;
  if (arithmetic.getInstructions(nullptr).empty())
    if (Violation violation =
            arithmetic.checkInstruction(kScalarInstruction, nullptr))
      return refuse(*violation);
  for (const auto &[factor, type] :
       {std::pair(problem.a, arithmetic.a), std::pair(problem.b, arithmetic.b)})
    if (type.isInteger(4) &&
        (factor.contiguous != Dim::K || factor.possibleAlignment < 2))
      return refuse("a factor of i4 must lie along K, in whole bytes");
  return llvm::Error::success();
}

/// Operands that share their elements only bound a size, so it may be lost.
static bool hasSizes(GemmOp gemm, int64_t groups, int64_t k) {
  Problem problem = Problem::get(gemm);
  return (!problem.grouping || problem.groups == groups) &&
         (ShapedType::isDynamic(k) || problem.k == k);
}

static llvm::Error checkOperands(linalg::LinalgOp op) {
  for (Type type : op->getOperandTypes())
    if (isa<ShapedType>(type) && !isStridedInGlobalMemory(type))
      return refuse(type, " is not stored with strides in global memory");
  if (op.hasPureBufferSemantics() &&
      llvm::is_contained(op.getDpsInputs(), op.getDpsInits().front()))
    return refuse("its output is also one of its inputs");
  return llvm::Error::success();
}

/// Sets the maps of `op` unless they are those that it has anyway.
static void setMaps(GemmOp op, SmallVector<AffineMap> maps,
                    ArrayRef<Dim> unitDims) {
  MLIRContext *context = op.getContext();
  AffineExpr zero = getAffineConstantExpr(0, context);
  SmallVector<AffineMap> defaults;
  if (!op.getGrouping() && op.getFactorRegions().empty())
    defaults = op.getFullMaps();
  for (AffineMap &map : defaults)
    for (Dim dim : unitDims)
      map = map.replace(getExpr(dim, context), zero, kDims.size(), 0);
  if (maps == defaults)
    return;
  llvm::SmallBitVector unused(kDims.size());
  unused[llvm::to_underlying(Dim::Slice)] = true;
  unused[llvm::to_underlying(Dim::Batch)] =
      llvm::is_contained(unitDims, Dim::Batch);
  for (AffineMap &map : maps)
    map = compressDims(map, unused);
  op.setIndexingMapsAttr(Builder(context).getAffineMapArrayAttr(maps));
}

namespace {
/// Remembers the ops that a builder makes in one block, to take them back.
class Draft : public OpBuilder::Listener {
public:
  explicit Draft(Block *block) : block(block) {}

  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    if (op->getBlock() == block)
      ops.push_back(op);
  }

  void discard() {
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

  /// Erases the views and sizes that the product turned out not to need.
  void prune(ValueRange results) {
    for (Operation *op : llvm::reverse(ops))
      if (isOpTriviallyDead(op) && llvm::none_of(results, [&](Value result) {
            return result.getDefiningOp() == op;
          }))
        op->erase();
  }

private:
  Block *block;
  SmallVector<Operation *> ops;
};

/// Builds a `splitk.gemm` beside a contraction, then puts it in its place.
class Converter {
public:
  Converter(const Contraction &contraction, Neighbourhood &neighbourhood,
            Draft &draft, bool batchInvariant, bool mayHaveRegions)
      : contraction(contraction), op(contraction.op),
        neighbourhood(neighbourhood), draft(draft), b(op.getLoc(), op, &draft),
        loops(space.addLoops(op)), bufferFill(findBufferFill(op)),
        batchInvariant(batchInvariant), mayHaveRegions(mayHaveRegions) {}

  llvm::Expected<GemmOp> build();
  void commit(RewriterBase &rewriter);

private:
  llvm::Expected<Dimensions> chooseFactors();
  void regroup(Dimensions &dims);
  LogicalResult createRegions(const Dimensions &dims, const Operand &result);
  bool hasDynamicLoop() const;
  bool missesRegion(Dimensions dims);
  Value addInitialValue(Epilogue &epilogue, Value sum);
  void fuse(Epilogue &epilogue, const Dimensions &dims);
  Value getDestination(const Epilogue &epilogue);
  bool shouldTranspose(const Dimensions &dims) const;
  GemmOp createGemm(const Dimensions &dims, ArrayRef<Operand> others);

  Contraction contraction;
  linalg::LinalgOp op;
  Neighbourhood &neighbourhood;
  Draft &draft;
  ImplicitLocOpBuilder b;
  LoopSpace space;
  Indexing loops;
  std::array<FactorSource, 2> factors;
  linalg::FillOp bufferFill;
  bool batchInvariant;
  bool mayHaveRegions;
  std::optional<BlockSums> blockSums;
  /// If so, the second factor is the gathered one.
  bool isGrouped = false;
  /// The group of each row, and the number of groups.
  Operand groupIndices;
  int64_t groups = 0;
  /// For A, B and the fold.
  std::array<RegionParts, kFactorRegions.size()> parts;
  Output output;
  /// The op that the product replaces, after those on memrefs that it takes in.
  SmallVector<Operation *> replaced;
  /// On tensors, the contraction and the ops that its epilogue computes.
  SmallVector<Operation *> fused;
  SmallVector<Value> results;
};
} // namespace

llvm::Expected<Dimensions> Converter::chooseFactors() {
  SmallVector<View> views;
  for (OpOperand &operand : op->getOpOperands()) {
    std::optional<Indexing> indexing = getIndexing(op, operand, loops);
    if (!indexing) {
      AffineMap map = op.getMatchingIndexingMap(&operand);
      llvm::Error error =
          refuse("each axis must follow one loop, but operand ",
                 operand.getOperandNumber(), " has the map ", map);
      // An index of 0 would do for an axis of size one.
      if (llvm::all_of(map.getResults(), [](AffineExpr index) {
            return isa<AffineDimExpr>(index) || index == 0;
          }))
        return SizeRefusal::get(std::move(error));
      return error;
    }
    views.push_back({operand.get(), *indexing});
  }
  output = {op, views.back().indexing, nullptr};
  std::array<SmallVector<FactorSource>, 2> sources;
  for (auto [found, factor] : llvm::zip(sources, contraction.factors))
    found = traceFactor(
        space,
        {std::exchange(views[factor.operand->getOperandNumber()], {}),
         factor.widening,
         {}},
        op);
  // How far a buffer is traced depends on the ops that ask for sizes.
  if (batchInvariant && op.hasPureBufferSemantics())
    for (SmallVector<FactorSource> &found : sources) {
      Type read = getElementTypeOrSelf(found.back().view.value);
      llvm::erase_if(found, [&](const FactorSource &source) {
        return isa<FloatType>(read) &&
               getElementTypeOrSelf(source.view.value) != read;
      });
    }

  // Folding a broadcast changes the roles of the loops, and may leave one
  // without a role or a zero point with only a part of a dimension.
  auto isComplete = [&](const Dimensions &dims) {
    auto hasRole = [&](Loop leaf) {
      return llvm::any_of(kDims,
                          [&](Dim dim) { return dims.contains(dim, leaf); });
    };
    return llvm::all_of(space.getLeaves(loops), hasRole) &&
           llvm::all_of(views, [&](const View &view) {
             return !view.value || dims.canIndex(view);
           });
  };
  for (const FactorSource &b : sources[1]) {
    for (const FactorSource &a : sources[0]) {
      std::optional<Dimensions> dims =
          Dimensions::get(space, a.view, b.view, views.back(),
                          batchInvariant ? loops : b.view.indexing);
      if (dims && isComplete(*dims)) {
        factors = {a, b};
        return *dims;
      }
    }
  }
  return SizeRefusal::get(
      refuse("its loops do not form a batch, M, N and K: each must run once "
             "over two or three of A, B and the output, and the dynamic "
             "ones of a kind must be neighbours"));
}

/// Moves blocks of K out of the batch, and what picks a weight into M.
void Converter::regroup(Dimensions &dims) {
  blockSums = BlockSums::match(space, dims, contraction, output.indexing);
  if (blockSums) {
    dims = blockSums->dims;
    output = {blockSums->reduction, blockSums->output, nullptr};
  }
  for (Dim rows : {Dim::N, Dim::M}) {
    std::optional<Dimensions> grouped =
        groupRows(space, dims, neighbourhood, factors[rows == Dim::N].view,
                  rows, batchInvariant);
    if (!grouped ||
        !grouped->canIndex({output.op->getResult(0), output.indexing}))
      continue;
    if (rows == Dim::M)
      std::swap(factors[0], factors[1]);
    dims = *grouped;
    isGrouped = true;
    return;
  }
}

LogicalResult Converter::createRegions(const Dimensions &dims,
                                       const Operand &result) {
  for (Dim rows : {Dim::M, Dim::N}) {
    const View &view = factors[rows == Dim::N].view;
    RegionParts &own = parts[rows == Dim::N];
    if (isGrouped && rows == Dim::N) {
      std::optional<GroupedFactor> factor =
          ungather(b, dims, neighbourhood, view,
                   Access::get(result.view.value, result.map)
                       ->createSize(b, b.getLoc(), Dim::M));
      if (!factor)
        return failure();
      own = std::move(factor->parts);
      groupIndices = factor->indices;
      groups = factor->groups;
    } else if (auto decoded = decodeFactor(b, dims, neighbourhood, view, rows,
                                           batchInvariant)) {
      own = std::move(*decoded);
    } else if (own.operands.empty()) {
      std::optional<Operand> shared =
          isGrouped ? createSharedRows(b, dims, view) : std::nullopt;
      if (!shared)
        return failure();
      own.operands = {*shared};
    }
  }
  if (!blockSums)
    return success();
  std::optional<RegionParts> fold =
      blockSums->createFold(b, dims, neighbourhood, contraction);
  if (!fold)
    return failure();
  parts.back() = std::move(*fold);
  return success();
}

bool Converter::hasDynamicLoop() const {
  return ShapedType::isDynamic(space.getSize(space.getLeaves(loops)));
}

/// Whether a factor would be decoded or grouped if each dynamic size were one,
/// and is not. Either changes the order of addition.
bool Converter::missesRegion(Dimensions dims) {
  auto dropDynamic = [&](const Axis &axis) {
    return llvm::filter_to_vector<2>(space.getLeaves(axis), [&](Loop leaf) {
      return ShapedType::isStatic(space.getSize(leaf));
    });
  };
  for (Dim dim : kDims)
    dims = dims.with(dim, dropDynamic(dims.getLeaves(dim)));
  return llvm::any_of(std::array{Dim::M, Dim::N}, [&](Dim rows) {
    const View &view = factors[rows == Dim::N].view;
    View one = {view.value, llvm::map_to_vector<4>(view.indexing, dropDynamic)};
    if (isGrouped && rows == Dim::N)
      return false;
    return (!isGrouped &&
            groupRows(space, dims, neighbourhood, one, rows, batchInvariant)) ||
           (!parts[rows == Dim::N].region &&
            decodeFactor(b, dims, neighbourhood, one, rows, batchInvariant));
  });
}

/// Adds the output's old value to `sum`, and rounds to the output's type.
Value Converter::addInitialValue(Epilogue &epilogue, Value sum) {
  Value init = output.op.getDpsInits().front();
  Value old = bufferFill ? epilogue.evaluate(bufferFill, output.indexing)
                         : epilogue.read({init, output.indexing});
  if (!old)
    return nullptr;
  ImplicitLocOpBuilder &body = epilogue.getBuilder();
  auto convert = [&](Value value, Type type) {
    return convertScalarToDtype(body, body.getLoc(), value, type, false);
  };
  if (isa<FloatType>(sum.getType()) && !matchPattern(old, m_AnyZeroFloat()))
    sum = arith::AddFOp::create(body, sum, convert(old, sum.getType()));
  if (isa<IntegerType>(sum.getType()) && !matchPattern(old, m_Zero()))
    sum = arith::AddIOp::create(body, sum, convert(old, sum.getType()));
  return convert(sum, getElementTypeOrSelf(init));
}

void Converter::fuse(Epilogue &epilogue, const Dimensions &dims) {
  if (op->getNumResults()) {
    if (blockSums)
      fused.push_back(op);
    output = fuseConsumers(epilogue, space, dims, neighbourhood, output, fused);
  } else {
    SmallVector<Value> read = op.getDpsInputs();
    for (auto [source, factor] : llvm::zip(factors, contraction.factors))
      read[factor.operand->getOperandNumber()] = source.view.value;
    output =
        fuseBufferConsumers(epilogue, space, dims, neighbourhood, output, read);
    if (bufferFill)
      replaced.push_back(bufferFill);
    for (linalg::LinalgOp next = op; next != output.op;
         next = getNextAccess(next))
      replaced.push_back(next);
  }
  replaced.push_back(output.op);
}

/// The destination that the source chose, from before the fused ops wrote it.
Value Converter::getDestination(const Epilogue &epilogue) {
  Value destination = output.op.getDpsInits().front();
  if (isa<MemRefType>(destination.getType()))
    return destination;
  while (epilogue.lookup(destination) ||
         destination.getDefiningOp<linalg::FillOp>()) {
    auto writer = destination.getDefiningOp<DestinationStyleOpInterface>();
    if (!writer)
      return createTemporary(b, destination, createSizes(b, destination),
                             getElementTypeOrSelf(destination));
    destination = writer.getDpsInits().front();
  }
  return destination;
}

/// Whether the first factor looks like the weight: it alone is decoded, or its
/// free dimension is the larger one, and runs along the output's rows.
bool Converter::shouldTranspose(const Dimensions &dims) const {
  bool decodesA = parts[0].region != nullptr;
  bool decodesB = parts[1].region != nullptr;
  // The order of addition depends on what B stores.
  if (isGrouped || (decodesA && decodesB && batchInvariant))
    return false;
  if (decodesA != decodesB)
    return decodesA;
  Axis stored = space.getLeaves(output.indexing);
  int64_t m = dims.getSize(Dim::M), n = dims.getSize(Dim::N);
  return !stored.empty() && dims.contains(Dim::M, stored.back()) &&
         ShapedType::isStatic(m) && (ShapedType::isDynamic(n) || m > n);
}

GemmOp Converter::createGemm(const Dimensions &dims, ArrayRef<Operand> others) {
  MLIRContext *context = b.getContext();
  bool transposes = shouldTranspose(dims);
  std::array<Dim, 4> roles = {Dim::Batch, Dim::M, Dim::N, Dim::K};
  if (transposes) {
    std::swap(roles[1], roles[2]);
    std::swap(parts[0], parts[1]);
    std::swap(factors[0], factors[1]);
  }
  SmallVector<Operand> operands = {parts[0].operands.front(),
                                   parts[1].operands.front()};
  if (isGrouped)
    operands.push_back(groupIndices);
  for (auto [region, own] : llvm::zip(kFactorRegions, parts))
    llvm::append_range(
        operands, llvm::drop_begin(own.operands, region != FactorRegion::Fold));
  llvm::append_range(operands, others);

  SmallVector<AffineExpr> exprs;
  SmallVector<Dim> unitDims;
  for (auto [dim, role] : llvm::zip(kDims, roles)) {
    exprs.push_back(getExpr(role, context));
    if (dims.getSize(dim) == 1 && !(isGrouped && dim == Dim::Batch))
      unitDims.push_back(role);
  }
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (const Operand &operand : operands) {
    values.push_back(operand.view.value);
    maps.push_back(
        operand.map.replaceDimsAndSymbols(exprs, {}, kDims.size(), 0));
  }

  bool hasRegions = llvm::any_of(
      parts, [](const RegionParts &own) { return own.region != nullptr; });
  auto gemm = GemmOp::create(b, getResultTypesFor(values.back()), values,
                             ArrayRef<NamedAttribute>(),
                             /*numRegions=*/1 + hasRegions * parts.size());
  for (auto [region, own] : llvm::zip(gemm.getFactorRegions(), parts))
    if (own.region)
      region.takeBody(*own.region);
  gemm.walk([&](IndexOp index) {
    index.setDim(roles[llvm::to_underlying(index.getDim())]);
  });
  if (blockSums)
    gemm.setPeriod(blockSums->period);
  if (isGrouped)
    gemm.setGrouping(Grouping::Indices);
  GemmFlags flags = bitEnumSet(GemmFlags::None, GemmFlags::UnsignedA,
                               factors[0].widening.isUnsigned);
  flags =
      bitEnumSet(flags, GemmFlags::UnsignedB, factors[1].widening.isUnsigned);
  if (flags != GemmFlags::None)
    gemm.setFlags(flags);
  setMaps(gemm, maps, unitDims);
  if (batchInvariant)
    gemm->setDiscardableAttr(kAnyExtentAttrName, b.getUnitAttr());
  return gemm;
}

static llvm::Error checkSizes(const Dimensions &dims) {
  for (Dim dim : kDims)
    if (dims.getSize(dim) > kMaxDimension)
      return SizeRefusal::get(refuse(getName(dim), " is ", dims.getSize(dim),
                                     ", above the limit of ", kMaxDimension));
  return llvm::Error::success();
}

llvm::Expected<GemmOp> Converter::build() {
  auto refuseRegions = [&] {
    llvm::Error error = refuse("it cannot decode, gather or fold across these "
                               "sizes; make its tokens one axis");
    return hasDynamicLoop() ? SizeRefusal::get(std::move(error))
                            : std::move(error);
  };
  if (llvm::any_of(loops,
                   [&](const Axis &loop) { return space.getSize(loop) == 0; }))
    return refuse("one of its sizes is zero");
  if (llvm::Error error = checkOperands(op))
    return error;
  llvm::Expected<Dimensions> dims = chooseFactors();
  if (!dims)
    return dims.takeError();
  if (llvm::Error error = checkSizes(*dims))
    return error;

  for (auto [source, factor] : llvm::zip(factors, contraction.factors)) {
    source = {source.createView(b), source.widening, {}};
    if (batchInvariant)
      source.view.value = narrowToOrigin(b, source.view.value);
    factor.widening = source.widening;
  }
  if (mayHaveRegions)
    regroup(*dims);
  if (llvm::Error error = checkSizes(*dims))
    return error;
  if (!dims->canIndex({output.op.getDpsInits().front(), output.indexing}))
    return refuseRegions();
  SmallVector<Operand> operands;
  for (auto [source, own] : llvm::zip(factors, parts))
    if (!isGrouped && dims->canIndex(source.view))
      own.operands = {
          operands.emplace_back(dims->createOperand(b, source.view))};
  Epilogue epilogue(space, *dims, neighbourhood, op.getLoc(),
                    blockSums ? blockSums->accumulator
                              : contraction.accumulator);
  SmallVector<Value> temporaries;
  Value sum = applyZeroPoints(b, epilogue, *dims, contraction, loops, operands,
                              temporaries);
  output.scalar = sum ? addInitialValue(epilogue, sum) : nullptr;
  if (!output.scalar || !epilogue.isWithinLimits())
    return SizeRefusal::get(refuse(
        "an epilogue cannot read its zero points or its output's first value"));
  fuse(epilogue, *dims);

  b.setInsertionPoint(output.op);
  SmallVector<Operand> others;
  for (const View &input : epilogue.finish(output.scalar))
    others.push_back(dims->createOperand(b, input));
  Value destination = getDestination(epilogue);
  others.push_back(dims->createOperand(b, {destination, output.indexing}));
  if (mayHaveRegions &&
      (failed(createRegions(*dims, others.back())) ||
       (batchInvariant && hasDynamicLoop() && missesRegion(*dims))))
    return refuseRegions();
  GemmOp gemm = createGemm(*dims, others);
  gemm.getEpilogue().takeBody(epilogue.getRegion());
  if (mayHaveRegions && !hasSizes(gemm, groups, dims->getSize(Dim::K)))
    return refuseRegions();
  if (llvm::Error error = checkFactors(gemm))
    return error;
  if (Value result = gemm.getResult())
    results.push_back(restoreShape(b, result, gemm.getOutput(), destination));
  for (Value temporary : temporaries)
    releaseTemporary(b, temporary);
  return gemm;
}

void Converter::commit(RewriterBase &rewriter) {
  draft.prune(results);
  neighbourhood.replace(rewriter, replaced, results, fused);
}

llvm::Expected<GemmOp>
splitk::convertContraction(RewriterBase &rewriter, linalg::LinalgOp op,
                           Neighbourhood &neighbourhood, bool batchInvariant,
                           function_ref<llvm::Error(GemmOp)> accept) {
  llvm::Expected<Contraction> contraction = Contraction::match(op);
  if (!contraction)
    return contraction.takeError();
  auto convert = [&](bool mayHaveRegions) {
    Draft draft(op->getBlock());
    Converter converter(*contraction, neighbourhood, draft, batchInvariant,
                        mayHaveRegions);
    llvm::Expected<GemmOp> gemm = converter.build();
    if (gemm && accept)
      if (llvm::Error violation = accept(*gemm))
        gemm = std::move(violation);
    if (gemm)
      converter.commit(rewriter);
    else
      draft.discard();
    return gemm;
  };
  // A zero point needs the other factor in memory, to sum it along K.
  if (op.hasPureTensorSemantics() && !contraction->factors[0].zeroPoint &&
      !contraction->factors[1].zeroPoint) {
    llvm::Expected<GemmOp> gemm = convert(/*mayHaveRegions=*/true);
    if (gemm || (batchInvariant && gemm.errorIsA<SizeRefusal>() &&
                 isa<FloatType>(contraction->accumulator)))
      return gemm;
    llvm::consumeError(gemm.takeError());
  }
  return convert(/*mayHaveRegions=*/false);
}
