//===- Inliner.cpp - Computes an element from a tensor's producers --------===//

#include "Inliner.h"

#include "Shortcuts.h"
#include "SourceIndices.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::splitk;

//===----------------------------------------------------------------------===//
// Producers
//===----------------------------------------------------------------------===//

/// Whether `op` turns floats into codes. Reading those is the cheaper way.
static bool quantizes(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured &&
         llvm::any_of(*structured.getBlock(), [](Operation &inner) {
           return isa<arith::TruncFOp, arith::FPToSIOp, arith::FPToUIOp>(
                      inner) &&
                  getElementTypeOrSelf(inner.getResult(0))
                          .getIntOrFloatBitWidth() <= 8;
         });
}

/// Whether `type` is plain, and small enough that no index into it overflows.
static bool isOrdinary(Type type) {
  constexpr double kMaxElements = 0x1p48;
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type.isIntOrIndexOrFloat();
  double elements = 1;
  for (int64_t extent : tensor.getShape())
    if (ShapedType::isStatic(extent))
      elements *= static_cast<double>(extent);
  return !tensor.getEncoding() && elements > 0 && elements <= kMaxElements;
}

bool Inliner::mayInline(Operation *op) const {
  return prologue ? prologue->takes(op)
                  : !neighbourhood.followsProduct(op) && !quantizes(op);
}

Value Inliner::read(Value value, const Indices &indices) {
  if (Value scalar = defined.lookup(value))
    return scalar;
  for (const auto &[place, scalar] : known[value])
    if (place == indices)
      return scalar;
  Value scalar;
  if (Operation *op = value.getDefiningOp(); op && mayInline(op))
    scalar = inlineProducer(value, indices);
  if (!scalar)
    scalar = load(value, indices);
  known[value].emplace_back(indices, scalar);
  return scalar;
}

Value Inliner::inlineProducer(Value value, const Indices &indices) {
  Operation *producer = value.getDefiningOp();
  Type element = getElementTypeOrSelf(value);
  if (--budget < 0 || !isMemoryEffectFree(producer) ||
      llvm::any_of(
          indices,
          [](const Index &index) {
            return index.getLimit() > kMaxDimension;
          }) ||
      !element.isSignlessIntOrIndexOrFloat() || !isOrdinary(value.getType()) ||
      !llvm::all_of(producer->getOperandTypes(), isOrdinary))
    return nullptr;
  if (TypedAttr constant; matchPattern(value, m_Constant(&constant))) {
    if (auto splat = dyn_cast<SplatElementsAttr>(constant))
      constant = splat.getSplatValue<TypedAttr>();
    return isa<IntegerAttr, FloatAttr>(constant)
               ? b.create<arith::ConstantOp>(constant)
               : computeEntry(b, value, indices);
  }
  return TypeSwitch<Operation *, Value>(producer)
      .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
            tensor::ExtractSliceOp>([&](auto op) {
        std::optional<Indices> source = getSourceIndices(op, indices);
        return source ? read(op->getOperand(0), *source) : nullptr;
      })
      .Case([&](linalg::LinalgOp op) {
        return inlineStructured(op, cast<OpResult>(value), indices);
      })
      .Case([&](tensor::ConcatOp op) { return inlineConcat(op, indices); })
      .Case([&](tensor::InsertSliceOp op) {
        return inlineInsertion(op, indices);
      })
      .Case([&](tensor::SplatOp op) { return read(op.getInput(), {}); })
      .Case([&](tensor::EmptyOp) {
        Attribute zero = Builder(loc.getContext()).getZeroAttr(element);
        return b.create<arith::ConstantOp>(cast<TypedAttr>(zero));
      })
      .Default([&](Operation *op) {
        return clone(op, [&](Value operand) { return read(operand, {}); });
      });
}

Value Inliner::inlineStructured(linalg::LinalgOp op, OpResult result,
                                const Indices &indices) {
  AffineMap map = op.getIndexingMapMatchingResult(result);
  if (!map.dropZeroResults().isProjectedPermutation())
    return nullptr;
  Indices loops(op.getNumLoops());
  for (auto [expr, index] : llvm::zip(map.getResults(), indices)) {
    if (auto loop = dyn_cast<AffineDimExpr>(expr))
      loops[loop.getPosition()] = index;
    else if (index != Index())
      return nullptr;
  }
  if (op.getNumReductionLoops())
    return inlineReduction(op, result, indices, loops);
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges()))
    if (size != 1 && !map.isFunctionOfDim(loop))
      return nullptr;
  return evaluate(
      op, loops,
      op.getBlock()->getTerminator()->getOperand(result.getResultNumber()));
}

static std::optional<arith::AtomicRMWKind> getReductionKind(Operation *op) {
  using enum arith::AtomicRMWKind;
  return TypeSwitch<Operation *, std::optional<arith::AtomicRMWKind>>(op)
      .Case([](arith::AddFOp) { return addf; })
      .Case([](arith::MaximumFOp) { return maximumf; })
      .Case([](arith::MinimumFOp) { return minimumf; })
      .Case([](arith::MaxNumFOp) { return maxnumf; })
      .Case([](arith::MinNumFOp) { return minnumf; })
      .Default(std::nullopt);
}

/// What `combiner` combines with the output `total` of `op`, if no output has a
/// part in that.
static Value getTerm(linalg::LinalgOp op, Operation *combiner, Value total) {
  if (!llvm::is_contained(combiner->getOperands(), total))
    return nullptr;
  Value term = combiner->getOperand(combiner->getOperand(0) == total);
  auto isOutput = [&](Value value) {
    return llvm::is_contained(op.getRegionOutputArgs(), value);
  };
  bool readsOutput =
      isOutput(term) ||
      llvm::any_of(getOpsNeededFor(term, *op.getBlock()),
                   [&](Operation *inner) {
                     return llvm::any_of(inner->getOperands(), isOutput);
                   });
  return readsOutput ? nullptr : term;
}

/// `loops` has those that index the result. K runs over the others, which is
/// right in any order as long as they have just as many points.
Value Inliner::inlineReduction(linalg::LinalgOp op, OpResult result,
                               const Indices &indices, Indices loops) {
  if (!prologue || prologue->depth <= 1 ||
      llvm::any_of(getDigits(indices), [](const Digit &digit) {
        return digit.isComputed() || digit.isOf(Dim::K);
      }))
    return nullptr;
  AffineMap map = op.getIndexingMapMatchingResult(result);
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  Index rest = Digit{Dim::K, prologue->depth};
  int64_t left = prologue->depth;
  for (size_t loop : llvm::reverse(llvm::seq(sizes.size()))) {
    if (map.isFunctionOfDim(loop))
      continue;
    auto parts = rest.divide(sizes[loop]);
    if (!parts || left % sizes[loop])
      return nullptr;
    std::tie(rest, loops[loop]) = *parts;
    left /= sizes[loop];
  }

  unsigned number = result.getResultNumber();
  Operation *combiner =
      op.getBlock()->getTerminator()->getOperand(number).getDefiningOp();
  std::optional<arith::AtomicRMWKind> kind =
      combiner ? getReductionKind(combiner) : std::nullopt;
  Value term =
      kind ? getTerm(op, combiner, op.getRegionOutputArgs()[number]) : nullptr;
  if (left != 1 || !term)
    return nullptr;

  // As in `splitk-widen-sums`, a narrow sum is held in f32, and then its terms
  // are not rounded if they are products.
  Type type = term.getType();
  Type held = type.isF64() ? type : Float32Type::get(type.getContext());
  bool adds = kind == arith::AtomicRMWKind::addf;
  if (!isStorable(type) || (adds && held != type && op.getNumDpsInits() != 1))
    return nullptr;
  auto widen = [&](Value scalar) {
    return !scalar || held == type ? scalar
                                   : b.create<arith::ExtFOp>(held, scalar);
  };
  auto product = term.getDefiningOp<arith::MulFOp>();
  Value element;
  if (adds && product && product->hasOneUse() && product->getParentOp() == op) {
    Value x = widen(evaluate(op, loops, product.getLhs()));
    Value y = widen(evaluate(op, loops, product.getRhs()));
    element = x && y ? b.create<arith::MulFOp>(x, y) : nullptr;
  } else {
    element = widen(evaluate(op, loops, term));
  }
  Value first = read(op.getDpsInits()[number], indices);
  if (!element || !first)
    return nullptr;
  Value total = b.create<RowReduceOp>(*kind, element);
  if (!adds || !matchPattern(first, m_AnyZeroFloat()))
    total = b.clone(combiner, {widen(first), total}, held);
  return held == type ? total : b.create<arith::TruncFOp>(type, total);
}

Value Inliner::evaluate(linalg::LinalgOp op, const Indices &loops,
                        Value wanted) {
  Block *body = op.getBlock();
  if (body->getOperations().size() > kMaxEpilogueOps)
    return nullptr;
  DenseMap<Value, Value> scalars;
  auto getScalar = [&](Value value) -> Value {
    if (value.getParentBlock() != body)
      return read(value, {});
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument)
      return scalars.lookup(value);
    OpOperand &operand = op->getOpOperand(argument.getArgNumber());
    std::optional<Indices> indices =
        getSourceIndices(op.getMatchingIndexingMap(&operand), loops);
    return indices ? read(operand.get(), *indices) : nullptr;
  };
  SmallVector<Operation *> needed = getOpsNeededFor(wanted, *body);
  for (Operation &inner : llvm::make_pointee_range(needed)) {
    auto loop = dyn_cast<linalg::IndexOp>(inner);
    Value scalar =
        loop ? b.createIndex(loops[loop.getDim()]) : clone(&inner, getScalar);
    if (!scalar || b.getBlock().getOperations().size() > 4 * kMaxEpilogueOps)
      return nullptr;
    scalars[inner.getResult(0)] = scalar;
  }
  return getScalar(wanted);
}

Value Inliner::clone(Operation *op, function_ref<Value(Value)> getOperand) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return inlineGather(extract, getOperand);
  if (!isEpilogueOp(op) || op->getNumResults() != 1)
    return nullptr;
  SmallVector<Value> operands =
      llvm::map_to_vector(op->getOperands(), getOperand);
  if (llvm::is_contained(operands, Value()))
    return nullptr;
  Value scalar = b.clone(op, operands);
  Value cheaper = computePowerOfTwo(b, scalar);
  return cheaper ? cheaper : scalar;
}

Value Inliner::inlineGather(tensor::ExtractOp op,
                            function_ref<Value(Value)> getOperand) {
  RankedTensorType type = op.getTensor().getType();
  if (!type.hasStaticShape() || !isOrdinary(type))
    return nullptr;
  Indices indices;
  SmallVector<Gather> found;
  for (auto [operand, extent] : llvm::zip(op.getIndices(), type.getShape())) {
    Value scalar = getOperand(operand);
    if (!scalar)
      return nullptr;
    Index &index = indices.emplace_back(b.getIndex(scalar, extent));
    SmallVector<Digit> digits = getDependences(scalar);
    if (llvm::none_of(getDigits(index), std::mem_fn(&Digit::isComputed)) ||
        getSharing(digits, Dim::K) || extent > kMaxGroups)
      continue;
    found.push_back({scalar, extent});
    if (group && !group->index && !getSharing(digits, Dim::N))
      group = found.back();
    if (group && group->index == scalar && group->extent == extent)
      index = Digit{Dim::Batch, extent};
  }
  if (getSharing(getDigits(indices), Dim::K))
    gathers.append(found);
  return read(op.getTensor(), indices);
}

Value Inliner::createIsEqual(const Index &index, int64_t number) {
  return b.create<arith::CmpIOp>(arith::CmpIPredicate::eq, b.createIndex(index),
                                 b.createIndex(number));
}

/// Each element computes all the pieces and picks one, so they should be views
/// of the same words. Weights that have their own are better joined in memory.
/// A prologue's few rows may, as the halves of a rotary embedding do.
Value Inliner::inlineConcat(tensor::ConcatOp op, const Indices &indices) {
  uint64_t axis = op.getDim();
  auto getExtent = [&](Value piece) {
    return cast<ShapedType>(piece.getType()).getDimSize(axis);
  };
  auto parts = indices[axis].divide(getExtent(op.getInputs().front()));
  if (!parts || !llvm::all_equal(llvm::map_range(op.getInputs(), getExtent)))
    return nullptr;
  Indices within = indices;
  within[axis] = parts->second;
  Value result = read(op.getInputs().front(), within);
  size_t shared = inputs.size();
  for (auto [number, piece] :
       llvm::drop_begin(llvm::enumerate(op.getInputs()))) {
    Value scalar = read(piece, within);
    if (!result || !scalar || (inputs.size() != shared && !prologue))
      return nullptr;
    result = b.create<arith::SelectOp>(
        createIsEqual(parts->first, static_cast<int64_t>(number)), scalar,
        result);
  }
  return result;
}

/// Takes a slice that is every so-manyth element along one axis, and all of the
/// others. As in a concatenation, the rest must come from the same words.
Value Inliner::inlineInsertion(tensor::InsertSliceOp op,
                               const Indices &indices) {
  Indices within;
  Value isInside;
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [axis, index, extent, offset, size, stride] :
       llvm::enumerate(indices, op.getType().getShape(), op.getStaticOffsets(),
                       op.getStaticSizes(), op.getStaticStrides())) {
    int64_t period = size == 1 ? extent : stride;
    auto parts = index.divide(period);
    if (!parts || extent < 0 || offset < 0 || offset >= period ||
        extent % period || size != extent / period || (period > 1 && isInside))
      return nullptr;
    if (period > 1)
      isInside = createIsEqual(parts->second, offset);
    if (!dropped[axis])
      within.push_back(parts->first);
  }
  Value scalar = read(op.getSource(), within);
  if (!scalar || !isInside)
    return scalar;
  size_t shared = inputs.size();
  Value other = read(op.getDest(), indices);
  if (!other || inputs.size() != shared)
    return nullptr;
  return b.create<arith::SelectOp>(isInside, scalar, other);
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

Value Inliner::addInput(const Input &input) {
  for (BlockArgument argument : b.getBlock().getArguments())
    if (auto found = inputs.find(argument);
        found != inputs.end() && found->second == input)
      return argument;
  Type type = getElementTypeOrSelf(input.value);
  if (input.isTable)
    type = TableType::get(type.getContext(), type);
  Value argument = b.getBlock().addArgument(type, input.value.getLoc());
  inputs[argument] = input;
  return argument;
}

Value Inliner::load(Value value, const Indices &indices) {
  auto type = dyn_cast<ShapedType>(value.getType());
  if (!isOrdinary(value.getType()) || !isStorable(getElementTypeOrSelf(value)))
    return nullptr;
  bool canLookUp = type && type.hasStaticShape();
  // A map that only repeats a few elements would load them over and over.
  SmallVector<Digit> digits = getDigits(indices);
  bool repeats = canLookUp && isHeldByLanes(value) && !digits.empty() &&
                 llvm::all_of(digits, std::mem_fn(&Digit::modulus));
  if (Input input = {value, indices}; input.hasMap() && !repeats)
    return addInput(input);
  if (!canLookUp)
    return nullptr;
  SmallVector<Value> place = llvm::map_to_vector(
      indices, [&](const Index &index) { return b.createIndex(index); });
  return b.create<LookupOp>(type.getElementType(),
                            addInput({value, {}, /*isTable=*/true}), place);
}

SmallVector<Digit> Inliner::getDependences(Value scalar) const {
  SmallVector<Digit> digits;
  SetVector<Value> reached;
  reached.insert(scalar);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (const Index *index = b.lookupIndex(value))
      digits.append(getDigits(*index));
    else if (auto coordinate = value.getDefiningOp<IndexOp>())
      digits.push_back({coordinate.getDim(), ShapedType::kDynamic});
    else if (Operation *op = value.getDefiningOp())
      reached.insert_range(op->getOperands());
    else if (auto input = inputs.find(value); input != inputs.end())
      digits.append(getDigits(input->second.indices));
  }
  return digits;
}

SmallVector<Input> Inliner::finish(Value result) {
  b.finish(result);
  b.getBlock().eraseArguments([&](BlockArgument argument) {
    return argument.use_empty() && inputs.erase(argument);
  });
  SmallVector<Input> used;
  for (BlockArgument argument : b.getBlock().getArguments())
    if (inputs.contains(argument))
      used.push_back(getInput(argument));
  return used;
}
