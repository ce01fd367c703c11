//===- Real.cpp - Float arithmetic that reads like formulas ---------------===//

#include "Real.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::splitk;

Real Real::like(Operand operand) const {
  if (operand.value)
    return {*builder, operand.value};
  return {*builder, arith::ConstantOp::create(
                        *builder, FloatAttr::get(getType(), operand.constant))};
}

Real Real::to(Type type) const {
  if (type == getType())
    return *this;
  if (type.getIntOrFloatBitWidth() > getType().getWidth())
    return {*builder, arith::ExtFOp::create(*builder, type, value)};
  return {*builder, arith::TruncFOp::create(*builder, type, value)};
}

Value Real::getBits() const {
  return arith::BitcastOp::create(
      *builder, builder->getIntegerType(getType().getWidth()), value);
}

Real Real::withBits(Value bits) const {
  return {*builder, arith::BitcastOp::create(*builder, getType(), bits)};
}

Value Real::getInteger(int64_t integer) const {
  return arith::ConstantIntOp::create(*builder, integer, getType().getWidth());
}

Real Real::callIntrinsic(StringRef name) const {
  return {*builder,
          LLVM::CallIntrinsicOp::create(*builder, getType(),
                                        builder->getStringAttr(name), value)
              .getResult(0)};
}

Value Real::is(arith::CmpFPredicate predicate, Operand y) const {
  return arith::CmpFOp::create(*builder, predicate, value, like(y));
}

Real Real::unless(Value condition, Operand other) const {
  return {*builder,
          arith::SelectOp::create(*builder, condition, like(other), value)};
}

Real splitk::abs(Real x) { return x.apply<math::AbsFOp>(); }

Real splitk::sqrt(Real x) { return x.apply<math::SqrtOp>(); }

Real splitk::roundEven(Real x) { return x.apply<math::RoundEvenOp>(); }

Real splitk::copySign(Real magnitude, Real sign) {
  return magnitude.apply<math::CopySignOp>(sign);
}

Real splitk::fma(Real x, Real::Operand y, Real::Operand z) {
  return x.apply<math::FmaOp>(y, z);
}

Real splitk::polynomial(Real x, ArrayRef<double> coefficients) {
  Real sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = fma(sum, x, coefficient);
  return sum;
}

Real splitk::series(Real x, int terms, function_ref<double(int)> coefficient) {
  return polynomial(x, llvm::map_to_vector(llvm::seq(terms), coefficient));
}

double splitk::factorial(int n) {
  double product = 1;
  for (int factor = 2; factor <= n; ++factor)
    product *= factor;
  return product;
}
