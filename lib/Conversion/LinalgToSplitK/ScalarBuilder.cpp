//===- ScalarBuilder.cpp - Scalar ops with known ranges -------------------===//

#include "ScalarBuilder.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Limits.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::splitk;

/// Bounds the search for the digits of an index.
static constexpr unsigned kMaxDepth = 12;

ScalarBuilder::ScalarBuilder(Location loc) : b(loc, loc.getContext()) {
  b.createBlock(region.get());
}

ConstantIntRanges ScalarBuilder::getRange(Value integer) const {
  auto found = ranges.find(integer);
  return found != ranges.end()
             ? found->second
             : ConstantIntRanges::maxRange(
                   ConstantIntRanges::getStorageBitwidth(integer.getType()));
}

Value ScalarBuilder::simplify(Operation *op) {
  auto replaceBy = [&](Value value) {
    ranges.erase(op->getResult(0));
    op->erase();
    return value;
  };
  if (auto select = dyn_cast<arith::SelectOp>(op))
    if (auto condition = getRange(select.getCondition()).getConstantValue())
      return replaceBy(condition->isOne() ? select.getTrueValue()
                                          : select.getFalseValue());
  for (Operation &earlier : getBlock())
    if (&earlier != op && earlier.getOperands() == op->getOperands() &&
        OperationEquivalence::isEquivalentTo(
            &earlier, op, OperationEquivalence::IgnoreLocations))
      return replaceBy(earlier.getResult(0));

  Value result = op->getResult(0);
  auto isInteger = [](Type type) {
    return type.isIntOrIndex() && !type.isInteger(0);
  };
  auto inference = dyn_cast<InferIntRangeInterface>(op);
  if (!inference || !isInteger(result.getType()) ||
      !llvm::all_of(op->getOperandTypes(), isInteger))
    return result;
  inference.inferResultRangesFromOptional(
      llvm::map_to_vector(
          op->getOperands(),
          [&](Value operand) { return IntegerValueRange(getRange(operand)); }),
      [&](Value, const IntegerValueRange &range) {
        if (!range.isUninitialized())
          ranges.try_emplace(result, range.getValue());
      });
  if (std::optional<APInt> number = getRange(result).getConstantValue();
      number && !isa<arith::ConstantOp>(op))
    return replaceBy(
        create<arith::ConstantOp>(IntegerAttr::get(result.getType(), *number)));
  return result;
}

Value ScalarBuilder::clone(Operation *op, ValueRange operands, Type type) {
  Operation *copy = b.clone(*op);
  copy->setOperands(operands);
  if (type)
    copy->getResult(0).setType(type);
  return simplify(copy);
}

Value ScalarBuilder::createInteger(Type type, int64_t number) {
  return create<arith::ConstantOp>(b.getIntegerAttr(type, number));
}

void ScalarBuilder::finish(Value result) {
  Operation *yield = YieldOp::create(b, result);
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(getBlock())))
    if (op.use_empty() && &op != yield)
      op.erase();
}

//===----------------------------------------------------------------------===//
// From an index to a scalar
//===----------------------------------------------------------------------===//

Value ScalarBuilder::createDigit(const Digit &digit) {
  Type type = b.getIndexType();
  Value value;
  if (digit.isComputed()) {
    value = std::get<Value>(digit.variable);
    if (value.getType() != type)
      value = create<arith::IndexCastUIOp>(type, value);
  } else {
    value = create<IndexOp>(std::get<Dim>(digit.variable));
    int64_t limit =
        ShapedType::isStatic(digit.limit) ? digit.limit : kMaxDimension;
    unsigned bits = IndexType::kInternalStorageBitWidth;
    ranges.try_emplace(value, ConstantIntRanges::fromUnsigned(
                                  APInt(bits, 0), APInt(bits, limit - 1)));
  }
  if (digit.divisor > 1)
    value = create<arith::DivUIOp>(value, createInteger(type, digit.divisor));
  if (digit.modulus)
    value = create<arith::RemUIOp>(value, createInteger(type, digit.modulus));
  return value;
}

Value ScalarBuilder::createIndex(const Index &index) {
  Type type = b.getIndexType();
  Value sum;
  if (index.getOffset() || index.getTerms().empty())
    sum = createInteger(type, index.getOffset());
  for (const auto &[digit, weight] : index.getTerms()) {
    Value term = createDigit(digit);
    if (weight > 1)
      term = create<arith::MulIOp>(term, createInteger(type, weight));
    sum = sum ? create<arith::AddIOp>(sum, term) : term;
  }
  if (llvm::none_of(getDigits(index),
                    [&](const Digit &digit) { return digit.isComputed(); }))
    indices.try_emplace(sum, index);
  return sum;
}

const Index *ScalarBuilder::lookupIndex(Value scalar) const {
  auto found = indices.find(scalar);
  return found == indices.end() ? nullptr : &found->second;
}

//===----------------------------------------------------------------------===//
// From a scalar to an index
//===----------------------------------------------------------------------===//

/// What `op` gives in integers that never wrap.
std::optional<Index> ScalarBuilder::decomposeOp(Operation *op, unsigned depth) {
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::IndexCastOp,
          arith::IndexCastUIOp>(op))
    return decompose(op->getOperand(0), depth);
  bool divides = isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op);
  if (!divides &&
      !isa<arith::AddIOp, arith::MulIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return std::nullopt;
  std::optional<Index> x = decompose(op->getOperand(0), depth);
  std::optional<Index> y = decompose(op->getOperand(1), depth);
  if (!x || !y)
    return std::nullopt;
  if (isa<arith::AddIOp>(op))
    return *x + *y;
  if (isa<arith::MulIOp>(op) && x->getTerms().empty())
    std::swap(x, y);
  if (!y->getTerms().empty())
    return std::nullopt;
  if (isa<arith::MulIOp>(op))
    return *x * y->getOffset();
  auto parts = x->divide(y->getOffset());
  if (!parts)
    return std::nullopt;
  return divides ? parts->first : parts->second;
}

/// Fails unless `scalar` is known to be neither negative nor huge.
std::optional<Index> ScalarBuilder::decompose(Value scalar, unsigned depth) {
  if (const Index *known = lookupIndex(scalar))
    return known->isDynamic() ? std::nullopt : std::optional(*known);
  ConstantIntRanges range = getRange(scalar);
  if (range.smin().isNegative() || range.smax().sge(kMaxDimension))
    return std::nullopt;
  int64_t limit = range.smax().getSExtValue() + 1;
  if (range.getConstantValue())
    return Index(limit - 1);
  if (Operation *op = scalar.getDefiningOp(); op && depth)
    if (std::optional<Index> index = decomposeOp(op, depth - 1);
        index && index->getLimit() <= kMaxDimension &&
        llvm::isIntN(std::min(range.smax().getBitWidth(), 64U),
                     index->getLimit() - 1))
      return index;
  return Index(Digit{scalar, limit});
}

Index ScalarBuilder::getIndex(Value scalar, int64_t extent) {
  std::optional<Index> index = decompose(scalar, kMaxDepth);
  return index && index->getLimit() <= extent ? *index
                                              : Index(Digit{scalar, extent});
}
