//===- Conversion.cpp - One contraction to one splitk.gemm ----------------===//

#include "Conversion.h"

#include "Buffers.h"
#include "Pairs.h"
#include "Sum.h"
#include "ZeroPoints.h"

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

/// The most that a product may have. A contraction gets the first that works.
enum class Form : uint8_t { TwoSums, Regions, Plain };

/// Builds a `splitk.gemm` beside a contraction, then puts it in its place.
class Converter {
public:
  Converter(const Contraction &contraction, Neighbourhood &neighbourhood,
            Draft &draft, bool batchInvariant, Form form)
      : op(contraction.op), neighbourhood(neighbourhood), draft(draft),
        b(op.getLoc(), op, &draft), loops(space.addLoops(op)),
        bufferFill(findBufferFill(op)), batchInvariant(batchInvariant),
        form(form) {
    addSum(contraction);
  }

  llvm::Expected<GemmOp> build();
  void commit(RewriterBase &rewriter);
  bool hasTwoSums() const { return sums.size() > 1; }

private:
  Sum &addSum(const Contraction &contraction) {
    return sums.emplace_back(contraction, space, loops, neighbourhood,
                             batchInvariant);
  }
  llvm::Error addSecondSum();
  Value addInitialValue(Epilogue &epilogue, const Output &start, Value sum);
  llvm::Error startEpilogue(Epilogue &epilogue,
                            SmallVectorImpl<Value> &temporaries);
  LogicalResult fuseTensors(Epilogue &epilogue);
  void fuseBuffers(Epilogue &epilogue);
  Value getDestination(const Epilogue &epilogue);
  GemmOp createGemm(bool transposes, ArrayRef<Operand> others);

  linalg::LinalgOp op;
  Neighbourhood &neighbourhood;
  Draft &draft;
  ImplicitLocOpBuilder b;
  LoopSpace space;
  /// All sums have these.
  Indexing loops;
  linalg::FillOp bufferFill;
  bool batchInvariant;
  Form form;
  SmallVector<Sum, 2> sums;
  /// If so, the sums are the two halves of one contraction.
  std::optional<Halves> halves;
  Output output;
  /// The op that the product replaces, after those on memrefs that it takes in.
  SmallVector<Operation *> replaced;
  /// On tensors, the contractions and the ops that the epilogue computes.
  SmallVector<Operation *> fused;
  SmallVector<Value> results;
};
} // namespace

/// Adds the other half of the first sum, or else its partner, if it has either.
llvm::Error Converter::addSecondSum() {
  View result = {sums[0].output.op->getResult(0), sums[0].output.indexing};
  halves = Halves::match(space, result);
  linalg::LinalgOp second =
      halves ? op : findPartner(op, result.value, neighbourhood);
  if (!second)
    return llvm::Error::success();
  addSum(llvm::cantFail(Contraction::match(second)));
  if (llvm::Error error = sums[1].match(b, /*mayHaveRegions=*/true))
    return error;
  if (sums[0].getAccumulator() != sums[1].getAccumulator() ||
      !sums[0].getDimensions().hasLoopsOf(sums[1].getDimensions()))
    return refuse("its two sums differ in their types or dimensions");
  if (!halves) {
    // The sums keep the order of the source.
    std::swap(sums[0], sums[1]);
    return llvm::Error::success();
  }
  for (auto [half, sum] : llvm::enumerate(sums))
    sum.getDimensions() =
        sum.getDimensions().fix(halves->loop, static_cast<int64_t>(half));
  return llvm::Error::success();
}

/// Adds the old value of `start` to `sum`, and rounds to its type.
Value Converter::addInitialValue(Epilogue &epilogue, const Output &start,
                                 Value sum) {
  Value init = linalg::LinalgOp(start.op).getDpsInits().front();
  Value old = bufferFill ? epilogue.evaluate(bufferFill, start.indexing)
                         : epilogue.read({init, start.indexing});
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

/// Computes the element of each sum's output.
llvm::Error Converter::startEpilogue(Epilogue &epilogue,
                                     SmallVectorImpl<Value> &temporaries) {
  for (auto [number, sum] : llvm::enumerate(sums)) {
    epilogue.setDimensions(sum.getDimensions());
    Value total = applyZeroPoints(
        b, epilogue, sum.getDimensions(), sum.contraction, loops,
        sum.createStoredFactors(b), epilogue.getSum(number), temporaries);
    sum.output.scalar =
        total ? addInitialValue(epilogue, sum.output, total) : nullptr;
    if (!sum.output.scalar || !epilogue.isWithinLimits())
      return SizeRefusal::get(refuse("an epilogue cannot read its zero points "
                                     "or its output's first value"));
  }
  return llvm::Error::success();
}

/// Fails if there are two sums, and other ops need more than one value of them.
LogicalResult Converter::fuseTensors(Epilogue &epilogue) {
  SmallVector<Value, 2> starts;
  for (auto [number, sum] : llvm::enumerate(sums)) {
    fused.append({sum.contraction.op, sum.output.op});
    Value start = sum.output.op->getResult(0);
    epilogue.setDimensions(sum.getDimensions());
    epilogue.define({start, sum.output.indexing}, sum.output.scalar);
    starts.push_back(halves ? halves->fuse(epilogue, space, number, fused)
                            : start);
    if (!starts.back())
      return failure();
  }
  std::optional<Output> last = fuseConsumers(
      epilogue, space, sums[0].getDimensions(), neighbourhood, starts, fused);
  output = last.value_or(sums[0].output);
  return success(last || !hasTwoSums());
}

void Converter::fuseBuffers(Epilogue &epilogue) {
  Sum &sum = sums.front();
  SmallVector<Value> read = op.getDpsInputs();
  for (auto [source, factor] : llvm::zip(sum.factors, sum.contraction.factors))
    read[factor.operand->getOperandNumber()] = source.view.value;
  output = fuseBufferConsumers(epilogue, space, sum.getDimensions(),
                               neighbourhood, sum.output, read);
  if (bufferFill)
    replaced.push_back(bufferFill);
  for (linalg::LinalgOp next = op; next != output.op;
       next = getNextAccess(next))
    replaced.push_back(next);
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

GemmOp Converter::createGemm(bool transposes, ArrayRef<Operand> others) {
  MLIRContext *context = b.getContext();
  std::array<Dim, 4> roles = {Dim::Batch, Dim::M, Dim::N, Dim::K};
  if (transposes)
    std::swap(roles[1], roles[2]);
  Sum &first = sums.front();
  auto &[a, firstB, firstFold] = first.parts;
  SmallVector<Operand> operands = {a.operands.front(), firstB.operands.front()};
  if (first.isGrouped)
    operands.push_back(first.groupIndices);
  llvm::append_range(operands, llvm::drop_begin(a.operands));
  llvm::append_range(operands, llvm::drop_begin(firstB.operands));
  llvm::append_range(operands, firstFold.operands);
  for (const Sum &sum : llvm::drop_begin(sums))
    for (const RegionParts &own : llvm::drop_begin(sum.parts))
      llvm::append_range(operands, own.operands);
  llvm::append_range(operands, others);

  SmallVector<AffineExpr> exprs;
  SmallVector<Dim> unitDims;
  for (auto [dim, role] : llvm::zip(kDims, roles)) {
    exprs.push_back(getExpr(role, context));
    if (first.getDimensions().getSize(dim) == 1 &&
        !(first.isGrouped && dim == Dim::Batch))
      unitDims.push_back(role);
  }
  SmallVector<Value> values;
  SmallVector<AffineMap> maps;
  for (const Operand &operand : operands) {
    values.push_back(operand.view.value);
    maps.push_back(
        operand.map.replaceDimsAndSymbols(exprs, {}, kDims.size(), 0));
  }

  bool hasRegions = llvm::any_of(first.parts, [](const RegionParts &own) {
    return own.region != nullptr;
  });
  auto gemm = GemmOp::create(
      b, getResultTypesFor(values.back()), values, ArrayRef<NamedAttribute>(),
      /*numRegions=*/1 + hasRegions * first.parts.size());
  for (auto [region, own] : llvm::zip(gemm.getFactorRegions(), first.parts))
    if (own.region)
      region.takeBody(*own.region);
  gemm.walk([&](IndexOp index) {
    index.setDim(roles[llvm::to_underlying(index.getDim())]);
  });
  if (hasTwoSums())
    gemm.setSums(sums.size());
  if (first.blockSums)
    gemm.setPeriod(first.blockSums->period);
  if (first.isGrouped)
    gemm.setGrouping(Grouping::Indices);
  GemmFlags flags = bitEnumSet(GemmFlags::None, GemmFlags::UnsignedA,
                               first.factors[0].widening.isUnsigned);
  flags = bitEnumSet(flags, GemmFlags::UnsignedB,
                     first.factors[1].widening.isUnsigned);
  if (flags != GemmFlags::None)
    gemm.setFlags(flags);
  setMaps(gemm, maps, unitDims);
  if (batchInvariant)
    gemm->setDiscardableAttr(kAnyExtentAttrName, b.getUnitAttr());
  return gemm;
}

llvm::Expected<GemmOp> Converter::build() {
  bool mayHaveRegions = form != Form::Plain;
  if (llvm::Error error = sums[0].match(b, mayHaveRegions))
    return error;
  if (form == Form::TwoSums)
    if (llvm::Error error = addSecondSum())
      return error;
  Sum &first = sums.front();
  const Dimensions &dims = first.getDimensions();

  Epilogue epilogue(space, dims, neighbourhood, op.getLoc(),
                    first.getAccumulator(), sums.size());
  SmallVector<Value> temporaries;
  if (llvm::Error error = startEpilogue(epilogue, temporaries))
    return error;
  if (!op->getNumResults())
    fuseBuffers(epilogue);
  else if (failed(fuseTensors(epilogue)))
    return refuse("its two sums do not end in one value");
  replaced.push_back(output.op);

  b.setInsertionPoint(output.op);
  SmallVector<Operand> others = epilogue.finish(b, output.scalar);
  Value destination = getDestination(epilogue);
  others.push_back(dims.createOperand(b, {destination, output.indexing}));
  if (mayHaveRegions)
    for (Sum &sum : sums)
      if (llvm::Error error = sum.createRegions(b, others.back()))
        return error;
  bool transposes = first.shouldTranspose(output.indexing);
  if (transposes)
    for (Sum &sum : sums) {
      std::swap(sum.parts[0], sum.parts[1]);
      std::swap(sum.factors[0], sum.factors[1]);
    }
  if (hasTwoSums() && !canShareProduct(sums[0], sums[1]))
    return refuse("its two sums do not have one A and alike Bs");

  GemmOp gemm = createGemm(transposes, others);
  gemm.getEpilogue().takeBody(epilogue.getRegion());
  if (mayHaveRegions && !hasSizes(gemm, first.groups, dims.getSize(Dim::K)))
    return first.refuseRegions();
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
                           Neighbourhood &neighbourhood,
                           const ConversionOptions &options) {
  llvm::Expected<Contraction> contraction = Contraction::match(op);
  if (!contraction)
    return contraction.takeError();
  Form form = options.mayHaveTwoSums ? Form::TwoSums : Form::Regions;
  // A zero point needs the other factor in memory, to sum it along K.
  if (!op.hasPureTensorSemantics() || contraction->hasZeroPoint())
    form = Form::Plain;
  while (true) {
    Draft draft(op->getBlock());
    Converter converter(*contraction, neighbourhood, draft,
                        options.batchInvariant, form);
    llvm::Expected<GemmOp> gemm = converter.build();
    if (gemm && options.accept)
      if (llvm::Error violation = options.accept(*gemm))
        gemm = std::move(violation);
    if (gemm) {
      converter.commit(rewriter);
      return gemm;
    }
    draft.discard();
    bool decidesBits = options.batchInvariant && gemm.errorIsA<SizeRefusal>() &&
                       isa<FloatType>(contraction->accumulator);
    if (form == Form::Plain || (decidesBits && !converter.hasTwoSums()))
      return gemm;
    llvm::consumeError(gemm.takeError());
    form = converter.hasTwoSums() ? Form::Regions : Form::Plain;
  }
}
