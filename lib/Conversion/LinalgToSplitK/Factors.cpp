//===- Factors.cpp - Finds where a factor is really stored ----------------===//

#include "Factors.h"

#include "Buffers.h"

#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::splitk;

/// Bounds the search among pairs of sources.
static constexpr size_t kMaxSteps = 16;

View FactorSource::createView(ImplicitLocOpBuilder &b) const {
  if (slice.empty())
    return view;
  return {tensor::ExtractSliceOp::create(b, view.value, slice), view.indexing};
}

static bool isTinyFloat(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() <= 8;
}

static std::optional<FactorSource> stepOverCopy(FactorSource source,
                                                linalg::LinalgOp op) {
  if (!isCopy(op, source.widening))
    return std::nullopt;
  OpOperand &input = *op.getDpsInputOperand(0),
            &output = *op.getDpsInitOperand(0);
  std::optional<Indexing> loops = solveLoops(op, output, source.view.indexing);
  std::optional<Indexing> indexing =
      loops ? getIndexing(op, input, *loops) : std::nullopt;
  if (!indexing || !isa<ShapedType>(input.get().getType()))
    return std::nullopt;

  // Few chips and layouts allow a product of fp8 or i4, and one of fp8 keeps
  // fewer bits of its sums, so the source must ask for it. Otherwise the cast
  // is a decode.
  Type element = getElementTypeOrSelf(input.get());
  if (element != getElementTypeOrSelf(output.get()) &&
      (isTinyFloat(element) || element.isInteger(4)))
    return std::nullopt;

  FactorSource next = {{input.get(), *indexing}, source.widening, {}};
  if (source.slice.empty())
    return next;
  Builder b(op.getContext());
  for (AffineExpr expr : op.getMatchingIndexingMap(&input).getResults()) {
    std::optional<unsigned> axis =
        op.getMatchingIndexingMap(&output).getResultPosition(expr);
    next.slice.push_back(
        axis ? source.slice[*axis]
             : Range{b.getIndexAttr(0), b.getIndexAttr(1), b.getIndexAttr(1)});
  }
  return next;
}

static FactorSource stepOverSlice(const FactorSource &source,
                                  tensor::ExtractSliceOp op) {
  FactorSource next = {{op.getSource(), {}}, source.widening, {}};
  llvm::SmallBitVector dropped = op.getDroppedDims();
  const Axis *kept = source.view.indexing.begin();
  for (auto [axis, offset, size, stride] : llvm::enumerate(
           op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
    next.view.indexing.push_back(dropped[axis] ? Axis() : *kept++);
    next.slice.push_back({offset, size, stride});
  }
  return next;
}

/// Whether there is a copy behind the views that lead to `value`. Views cost
/// nothing, so they are crossed only on the way to a copy.
static bool hasCopyBehind(Value value) {
  for (size_t step = 0; step < kMaxSteps; ++step) {
    Operation *op = value.getDefiningOp();
    if (!isa_and_present<tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                         tensor::ExtractSliceOp>(op))
      break;
    value = op->getOperand(0);
  }
  Widening unused;
  return isCopy(value.getDefiningOp(), unused);
}

static std::optional<FactorSource>
stepBack(LoopSpace &space, const FactorSource &source, Operation *product) {
  Value value = source.view.value;
  if (isa<MemRefType>(value.getType()))
    return stepOverCopy(source, findRepeatableWriter(value, product));
  if (!hasCopyBehind(value))
    return std::nullopt;
  if (auto op = value.getDefiningOp<linalg::LinalgOp>())
    return stepOverCopy(source, op);
  if (!source.slice.empty())
    return std::nullopt;
  if (auto slice = value.getDefiningOp<tensor::ExtractSliceOp>())
    return stepOverSlice(source, slice);
  if (std::optional<View> view = stepOverReshape(space, source.view))
    return FactorSource{*view, source.widening, {}};
  return std::nullopt;
}

SmallVector<FactorSource> splitk::traceFactor(LoopSpace &space,
                                              const FactorSource &factor,
                                              Operation *product) {
  SmallVector<FactorSource> sources = {factor};
  while (sources.size() < kMaxSteps) {
    std::optional<FactorSource> next = stepBack(space, sources.back(), product);
    if (!next)
      break;
    sources.push_back(*next);
  }
  std::reverse(sources.begin(), sources.end());
  return sources;
}

/// The value whose elements `op` moves or widens, or null.
static Value getCopied(Operation *op) {
  if (isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                      tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op))
    return op->getOperand(0);
  Widening unused;
  if (!isCopy(op, unused))
    return nullptr;
  auto copy = cast<linalg::LinalgOp>(op);
  OpOperand *output = copy.getDpsInitOperand(0);
  Value input = copy.getDpsInputs().front();
  return isa<ShapedType>(input.getType()) &&
                 solveLoops(copy, *output, Indexing(copy.getRank(output)))
             ? input
             : nullptr;
}

Value splitk::narrowToOrigin(ImplicitLocOpBuilder &b, Value factor) {
  Type wide = getElementTypeOrSelf(factor), narrow = wide;
  if (!isa<FloatType>(wide) || !isa<TensorType>(factor.getType()))
    return factor;
  for (Value value = factor; value && !isTinyFloat(getElementTypeOrSelf(value));
       value = getCopied(value.getDefiningOp()))
    narrow = getElementTypeOrSelf(value);
  if (narrow == wide)
    return factor;
  Value room = createTemporary(b, factor, createSizes(b, factor), narrow);
  return getWritten(linalg::CopyOp::create(b, factor, room));
}
