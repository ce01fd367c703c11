//===- Bounds.cpp - Whether sums of decoded values are exact --------------===//

#include "Bounds.h"

#include "Numerics.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Problem.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

#include <numeric>

using namespace mlir;
using namespace mlir::splitk;
using namespace mlir::arith;

Bound Bound::of(double value) {
  if (!std::isfinite(value))
    return any();
  if (value == 0)
    return {0, 0};
  int exponent = 0;
  auto digits = static_cast<uint64_t>(
      std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  return {value, value,
          std::ldexp(1, exponent - 53 + llvm::countr_zero(digits))};
}

Bound Bound::join(const Bound &other) const {
  if (fields != other.fields && getMagnitude() && other.getMagnitude())
    return any();
  return {std::min(least, other.least), std::max(most, other.most),
          std::min(step, other.step), fields ? fields : other.fields};
}

static Bound within(double magnitude, double step) {
  return std::isfinite(magnitude) && !std::isnan(step)
             ? Bound{-magnitude, magnitude, step}
             : Bound::any();
}

static Bound add(const Bound &x, const Bound &y) {
  return within(x.getMagnitude() + y.getMagnitude(), std::min(x.step, y.step));
}

static Bound multiply(const Bound &x, const Bound &y) {
  return within(x.getMagnitude() * y.getMagnitude(), x.step * y.step);
}

Bound Bound::of(Attribute constant) {
  if (auto real = dyn_cast<FloatAttr>(constant))
    return Bound::of(real.getValueAsDouble());
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return Bound::of(integer.getValue().signedRoundToDouble());
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(constant);
  if (!dense)
    return Bound::any();
  if (dense.isSplat())
    return Bound::of(dense.getSplatValue<Attribute>());
  constexpr int64_t maxElements = 4096;
  if (dense.size() > maxElements)
    return Bound::any();
  Bound all;
  for (Attribute element : dense.getValues<Attribute>())
    all = all.join(Bound::of(element));
  return all;
}

/// `type` is that of the integers that `bound` is for.
static ConstantIntRanges toRanges(const Bound &bound, Type type) {
  unsigned bits = ConstantIntRanges::getStorageBitwidth(type);
  double limit = std::ldexp(1, static_cast<int>(std::min(bits, 53U)) - 1);
  if (bound.fields || bound.least > bound.most || bound.least < -limit ||
      bound.most >= limit)
    return ConstantIntRanges::maxRange(bits);
  auto convert = [&](double value) {
    return APInt(bits, static_cast<int64_t>(value), /*isSigned=*/true);
  };
  return ConstantIntRanges::fromSigned(convert(bound.least),
                                       convert(bound.most));
}

static double getWholeStep(const Bound &bound) {
  return bound.fields ? 1 : std::max(bound.step, 1.0);
}

/// The values of integers of `type`, as either sign reads them.
static Bound getNumbers(const Bound &bound, Type type, bool isUnsigned) {
  ConstantIntRanges ranges = toRanges(bound, type);
  return {
      (isUnsigned ? ranges.umin() : ranges.smin()).roundToDouble(!isUnsigned),
      (isUnsigned ? ranges.umax() : ranges.smax()).roundToDouble(!isUnsigned),
      getWholeStep(bound)};
}

/// Tries each integer, if they are few.
static Bound bitcast(const Bound &bound, FloatType type) {
  if (bound.fields == type)
    return {bound.least, bound.most, bound.step};
  constexpr double maxCodes = 256;
  Bound codes = getNumbers(
      bound, IntegerType::get(type.getContext(), type.getWidth()), false);
  double step = std::min(codes.step, std::max(codes.getMagnitude(), 1.0));
  if (codes.getMagnitude() >= 0x1p53 ||
      codes.most - codes.least > maxCodes * step)
    return Bound::any();
  Bound all;
  for (auto count = static_cast<int64_t>(std::ceil(codes.least / step));
       static_cast<double>(count) * step <= codes.most; ++count) {
    APInt bits(type.getWidth(), count * static_cast<int64_t>(step),
               /*isSigned=*/true);
    all = all.join(Bound::of(
        FloatAttr::getValueAsDouble({type.getFloatSemantics(), bits})));
  }
  return all;
}

static Bound inferInteger(InferIntRangeInterface op, ArrayRef<Bound> operands) {
  const Bound &x = operands.front(), &y = operands.back();
  if (x.fields && isa<AndIOp, ExtUIOp, ShRSIOp, ShRUIOp, TruncIOp>(op))
    return x;
  SmallVector<IntegerValueRange> ranges;
  for (auto [bound, type] : llvm::zip_equal(operands, op->getOperandTypes()))
    ranges.emplace_back(toRanges(bound, type));
  Bound result = Bound::any();
  op.inferResultRangesFromOptional(
      ranges, [&](Value, const IntegerValueRange &range) {
        if (!range.isUninitialized())
          result = {range.getValue().smin().signedRoundToDouble(),
                    range.getValue().smax().signedRoundToDouble(), 1};
      });
  if (isa<ShLIOp>(op) && y.least >= 0 && y.least < 64)
    result.step = std::ldexp(getWholeStep(x), static_cast<int>(y.least));
  else if (isa<MulIOp>(op))
    result.step = getWholeStep(x) * getWholeStep(y);
  else if (isa<AddIOp, ExtSIOp, ExtUIOp, OrIOp, SubIOp, TruncIOp>(op))
    result.step = std::min(getWholeStep(x), getWholeStep(y));
  return result;
}

/// Rounding leaves a value a multiple of its step, and nearly as large.
static Bound infer(Operation *op, ArrayRef<Bound> operands) {
  if (Attribute constant; matchPattern(op, m_Constant(&constant)))
    return Bound::of(constant);
  if (isa<tensor::EmptyOp, memref::AllocOp, memref::AllocaOp>(op))
    return {};
  if (operands.empty() || op->getNumRegions())
    return Bound::any();
  const Bound &x = operands.front(), &y = operands.back();
  Type source = getElementTypeOrSelf(op->getOperand(0));
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  if (isa<BitcastOp, tensor::BitcastOp>(op) && (real || isa<FloatType>(source)))
    return real && source.isInteger() ? bitcast(x, real) : Bound::any();
  if (isa<SIToFPOp, UIToFPOp>(op))
    return getNumbers(x, source, isa<UIToFPOp>(op));
  if (isa<MulFOp>(op))
    return multiply(x, y);
  if (isa<AddFOp, SubFOp>(op))
    return add(x, y);
  if (isa<math::FmaOp>(op))
    return add(multiply(x, operands[1]), y);
  if (isa<ExtFOp, MaximumFOp, MaxNumFOp, MinimumFOp, MinNumFOp, NegFOp,
          TruncFOp, math::AbsFOp>(op))
    return within(x.join(y).getMagnitude(), x.join(y).step);
  if (isa<SelectOp>(op))
    return operands[1].join(y);
  if (isa<tensor::ConcatOp, tensor::FromElementsOp>(op))
    return std::accumulate(operands.begin(), operands.end(), Bound(),
                           std::mem_fn(&Bound::join));
  if (isa<LookupOp>(op))
    return x.join(Bound::of(0));
  if (isa<memref::LoadOp, tensor::BitcastOp, tensor::CastOp,
          tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ExtractOp,
          tensor::ExtractSliceOp, tensor::ReshapeOp, tensor::SplatOp,
          UnrealizedConversionCastOp>(op))
    return x;
  auto integer = dyn_cast<InferIntRangeInterface>(op);
  if (integer && op->getNumResults() == 1 &&
      llvm::all_of(op->getOperandTypes(), [](Type type) {
        return getElementTypeOrSelf(type).isIntOrIndex();
      }))
    return inferInteger(integer, operands);
  return Bound::any();
}

namespace {
class Analysis {
public:
  explicit Analysis(double depth) : depth(depth) {}

  /// Returns the bounds of what `block` yields.
  SmallVector<Bound> run(Block &block, ArrayRef<Bound> arguments);

  bool isExact = true;

private:
  /// All views of a buffer share one bound.
  static Value getRoot(Value value) {
    while (auto view = value.getDefiningOp<ViewLikeOpInterface>())
      value = view.getViewSource();
    return value;
  }
  Bound get(Value value) const {
    return bounds.lookup_or(getRoot(value), Bound::any());
  }
  SmallVector<Bound> get(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return get(value); });
  }
  void write(DestinationStyleOpInterface op, unsigned index,
             const Bound &bound);
  double getCount(int64_t size) const {
    return ShapedType::isDynamic(size) ? depth : static_cast<double>(size);
  }
  Bound sum(const Bound &term, double count, unsigned bits);
  Bound sum(ProductOpInterface op, unsigned which);
  void visit(linalg::LinalgOp op);
  void visit(Operation *op);

  double depth;
  DenseMap<Value, Bound> bounds;
};
} // namespace

void Analysis::write(DestinationStyleOpInterface op, unsigned index,
                     const Bound &bound) {
  Value init = op.getDpsInits()[index];
  Bound old = get(init);
  if (op->getNumResults())
    bounds[op->getResult(index)] = bound;
  else
    bounds[getRoot(init)] = old.join(bound);
}

/// `bits` is zero for a sum of integers.
Bound Analysis::sum(const Bound &term, double count, unsigned bits) {
  Bound total = within(term.getMagnitude() * count, term.step);
  // One bit is left for what rounding has added to the magnitudes.
  isExact &= !bits || total.getMagnitude() <=
                          std::ldexp(total.step, static_cast<int>(bits) - 1);
  return total;
}

Bound Analysis::sum(ProductOpInterface op, unsigned which) {
  auto runRegion = [&](FactorRegion region, SmallVector<Bound> arguments) {
    for (unsigned operand : op.getOperandsOf(region, which))
      arguments.push_back(get(op->getOperand(operand)));
    Block *body = op.getBody(region);
    return body ? run(*body, arguments).front() : arguments.front();
  };
  Problem problem = Problem::get(op);
  Arithmetic types = problem.getArithmeticBetweenFolds();
  Bound a = runRegion(FactorRegion::DecodeA, {});
  Bound b = runRegion(FactorRegion::DecodeB, {});
  if (types.a.isInteger())
    a = getNumbers(a, types.a, types.has(GemmFlags::UnsignedA));
  if (types.b.isInteger())
    b = getNumbers(b, types.b, types.has(GemmFlags::UnsignedB));

  Bound term = multiply(a, b);
  double count = getCount(problem.k);
  double period = std::min(count, getCount(op.getPeriod().value_or(problem.k)));
  // Few bits are enough only for a random walk.
  if (types.isFp8())
    sum(term, std::sqrt(period), fp8SumBits);
  Bound total = sum(term, period, getSignificantBits(types.sum));
  if (!problem.fold)
    return total;
  return sum(runRegion(FactorRegion::Fold, {total}),
             std::ceil(count / std::max(period, 1.0)),
             getSignificantBits(op.getAccumulatorType()));
}

void Analysis::visit(linalg::LinalgOp op) {
  double count = 1;
  for (auto [size, iterator] :
       llvm::zip_equal(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    if (linalg::isReductionIterator(iterator))
      count *= getCount(size);
  SmallVector<Bound> terms = run(*op.getBlock(), get(op->getOperands()));
  for (auto [index, term] : llvm::enumerate(terms)) {
    // Both the kernels and the oracle hold such a sum in at least f32.
    unsigned bits = getSignificantBits(op.getDpsInits()[index].getType());
    write(cast<DestinationStyleOpInterface>(*op), index,
          op.getNumReductionLoops()
              ? sum(term, count, bits ? std::max(bits, 24U) : 0)
              : term);
  }
}

void Analysis::visit(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return visit(structured);
  if (isProduct(op)) {
    auto reduce = dyn_cast<ReduceOp>(op);
    Problem problem = Problem::get(op);
    auto arguments =
        llvm::map_to_vector(llvm::seq(problem.sums), [&](unsigned which) {
          return reduce
                     ? sum(get(reduce.getPartials()), getCount(problem.slices),
                           getSignificantBits(reduce.getAccumulatorType()))
                     : sum(cast<ProductOpInterface>(op), which);
        });
    arguments.append(
        get(op->getOperands().drop_front(getFirstEpilogueInput(op))));
    return write(cast<DestinationStyleOpInterface>(op), 0,
                 run(getEpilogue(op).front(), arguments).front());
  }
  if (auto reduction = dyn_cast<RowReduceOp>(op)) {
    Bound term = get(reduction.getValue());
    bounds[reduction] =
        reduction.getKind() == AtomicRMWKind::addf
            ? sum(term, getCount(Problem::get(op->getParentOp()).k),
                  getSignificantBits(reduction.getType()))
            : term;
    return;
  }
  for (Region &region : op->getRegions())
    for (Block &block : region)
      run(block, {});
  for (Value operand : op->getOperands())
    if (hasEffect<MemoryEffects::Write>(op, operand))
      bounds[getRoot(operand)] = Bound::any();
  if (op->getNumResults() == 1)
    bounds[op->getResult(0)] = infer(op, get(op->getOperands()));
}

SmallVector<Bound> Analysis::run(Block &block, ArrayRef<Bound> arguments) {
  for (auto [argument, bound] : llvm::zip(block.getArguments(), arguments))
    bounds[argument] = bound;
  for (Operation &op : block)
    visit(&op);
  return block.empty() ? SmallVector<Bound>() : get(block.back().getOperands());
}

bool splitk::areSumsExact(func::FuncOp function, ArrayRef<Bound> arguments,
                          double depth) {
  Analysis analysis(depth);
  for (Block &block : function)
    analysis.run(block, block.isEntryBlock() ? arguments : ArrayRef<Bound>());
  return analysis.isExact;
}
