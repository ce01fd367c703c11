//===- Real.h - Float arithmetic that reads like formulas -----------------===//

#ifndef SPLITK_LIB_CONVERSION_EXPANDMATH_REAL_H
#define SPLITK_LIB_CONVERSION_EXPANDMATH_REAL_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace mlir::splitk {

/// A scalar value whose operators build ops. C++ leaves the order of operands
/// open, so it only decides the order of independent ops.
class Real {
public:
  /// A `Real`, or a constant that takes the type of the other operands.
  class Operand {
  public:
    Operand(const Real &real) : value(real.value) {}
    Operand(double constant) : constant(constant) {}

  private:
    friend Real;
    Value value;
    double constant = 0;
  };

  Real(ImplicitLocOpBuilder &builder, Value value)
      : builder(&builder), value(value) {}

  operator Value() const { return value; }
  ImplicitLocOpBuilder &getBuilder() const { return *builder; }
  FloatType getType() const { return cast<FloatType>(value.getType()); }
  bool isDouble() const { return getType().isF64(); }
  int getMantissaBits() const {
    return static_cast<int>(getType().getFPMantissaWidth()) - 1;
  }

  /// Returns `operand` in this value's type.
  Real like(Operand operand) const;
  /// Extends or rounds to `type`.
  Real to(Type type) const;
  Real toDouble() const { return to(builder->getF64Type()); }

  Value getBits() const;
  Real withBits(Value bits) const;
  /// An integer constant as wide as this value.
  Value getInteger(int64_t integer) const;

  template <typename Op, typename... Operands>
  Real apply(Operands... operands) const {
    return {*builder, Op::create(*builder, value, Value(like(operands))...)};
  }
  Real callIntrinsic(StringRef name) const;

  Real operator-() const { return apply<arith::NegFOp>(); }
  Real operator+(Operand y) const { return apply<arith::AddFOp>(y); }
  Real operator-(Operand y) const { return apply<arith::SubFOp>(y); }
  Real operator*(Operand y) const { return apply<arith::MulFOp>(y); }
  Real operator/(Operand y) const { return apply<arith::DivFOp>(y); }

  /// Comparisons with a NaN are false.
  Value operator<(Operand y) const { return is(arith::CmpFPredicate::OLT, y); }
  Value operator>(Operand y) const { return is(arith::CmpFPredicate::OGT, y); }
  Value equals(Operand y) const { return is(arith::CmpFPredicate::OEQ, y); }
  Value is(arith::CmpFPredicate predicate, Operand y) const;

  /// Returns `other` where `condition` holds, and this value elsewhere.
  Real unless(Value condition, Operand other) const;

private:
  ImplicitLocOpBuilder *builder;
  Value value;
};

Real abs(Real x);
Real sqrt(Real x);
Real roundEven(Real x);
Real copySign(Real magnitude, Real sign);
Real fma(Real x, Real::Operand y, Real::Operand z);

/// Evaluates `c[0] + c[1] x + c[2] x^2 + ...`.
Real polynomial(Real x, ArrayRef<double> coefficients);

/// The same, with `coefficient(i)` for each `i` below `terms`.
Real series(Real x, int terms, function_ref<double(int)> coefficient);

double factorial(int n);

} // namespace mlir::splitk

#endif // SPLITK_LIB_CONVERSION_EXPANDMATH_REAL_H
