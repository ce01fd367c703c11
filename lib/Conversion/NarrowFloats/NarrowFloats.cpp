//===- NarrowFloats.cpp - Floats that round as their types say ------------===//

#include "splitk/Conversion/NarrowFloats/NarrowFloats.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;
using arith::CmpIPredicate;

static bool isNarrow(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
}

bool splitk::isCode(Type type) {
  return isa<Float4E2M1FNType, Float8E8M0FNUType>(type);
}

namespace {
/// The encoding of a float type. Codes are without the sign.
struct Format {
  explicit Format(FloatType type) : bits(type.getWidth()) {
    const llvm::fltSemantics &semantics = type.getFloatSemantics();
    mantissa = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1;
    minExponent = APFloat::semanticsMinExponent(semantics);
    overflow =
        APFloat::getLargest(semantics).bitcastToAPInt().getSExtValue() + 1;
  }

  int64_t getMagnitudeMask() const {
    return static_cast<int64_t>(llvm::maskTrailingOnes<uint64_t>(bits - 1));
  }
  /// What a code of `narrow`, once shifted into place, lacks in this format.
  int64_t getRebias(const Format &narrow) const {
    return int64_t{narrow.minExponent - minExponent} << mantissa;
  }

  unsigned bits;
  int mantissa;
  int minExponent;
  /// The first code that is not finite.
  int64_t overflow;
};

/// Applies integer ops to a value and a constant.
struct BitBuilder {
  Value constant(int64_t number) const {
    return arith::ConstantIntOp::create(b, type, number);
  }
  template <typename OpTy>
  Value apply(Value value, int64_t number) const {
    return OpTy::create(b, value, constant(number));
  }
  Value compare(CmpIPredicate predicate, Value value, int64_t number) const {
    return arith::CmpIOp::create(b, predicate, value, constant(number));
  }

  ImplicitLocOpBuilder &b;
  Type type;
};
} // namespace

static Value createPowerOfTwo(ImplicitLocOpBuilder &b, Type type,
                              int exponent) {
  return arith::ConstantOp::create(
      b, b.getFloatAttr(type, std::ldexp(1.0, exponent)));
}

/// Builds `value` as an f32.
static Value createSoftwareExtF(ImplicitLocOpBuilder &b, Value value) {
  FloatType f32 = b.getF32Type();
  Format narrow(cast<FloatType>(value.getType())), wide(f32);
  BitBuilder bits{b, b.getI32Type()};
  Value code = arith::ExtUIOp::create(
      b, bits.type,
      arith::BitcastOp::create(b, b.getIntegerType(narrow.bits), value));
  int shift = wide.mantissa - narrow.mantissa;
  if (isa<Float8E8M0FNUType>(value.getType())) {
    // The least code is a subnormal and the greatest is NaN. Both have the
    // first bit of the mantissa set.
    Value isEnd = bits.compare(CmpIPredicate::uge,
                               bits.apply<arith::SubIOp>(code, 1), 254);
    Value power = bits.apply<arith::ShLIOp>(code, shift);
    return arith::BitcastOp::create(
        b, f32,
        arith::SelectOp::create(
            b, isEnd, bits.apply<arith::OrIOp>(power, 1 << (shift - 1)),
            power));
  }
  if (narrow.minExponent == wide.minExponent)
    return arith::BitcastOp::create(b, f32,
                                    bits.apply<arith::ShLIOp>(code, shift));

  Value magnitude = bits.apply<arith::AndIOp>(code, narrow.getMagnitudeMask());
  Value shifted = bits.apply<arith::ShLIOp>(magnitude, shift);
  Value subnormal = arith::MulFOp::create(
      b, arith::SIToFPOp::create(b, f32, magnitude),
      createPowerOfTwo(b, f32, narrow.minExponent - narrow.mantissa));
  Value result = arith::SelectOp::create(
      b, bits.compare(CmpIPredicate::ult, magnitude, 1 << narrow.mantissa),
      arith::BitcastOp::create(b, bits.type, subnormal),
      bits.apply<arith::AddIOp>(shifted, wide.getRebias(narrow)));
  result = arith::SelectOp::create(
      b, bits.compare(CmpIPredicate::uge, magnitude, narrow.overflow),
      bits.apply<arith::OrIOp>(shifted, wide.overflow), result);
  Value sign = bits.apply<arith::ShLIOp>(
      arith::XOrIOp::create(b, code, magnitude), wide.bits - narrow.bits);
  return arith::BitcastOp::create(b, f32,
                                  arith::OrIOp::create(b, result, sign));
}

/// Builds the f32 or f64 `value` rounded to the nearest even of `type`.
/// Overflow gives infinity, or NaN if `type` has no infinity.
static Value createSoftwareTruncF(ImplicitLocOpBuilder &b, Value value,
                                  FloatType type) {
  auto wideType = cast<FloatType>(value.getType());
  Format narrow(type), wide(wideType);
  BitBuilder bits{b, b.getIntegerType(wide.bits)};
  Value code = arith::BitcastOp::create(b, bits.type, value);
  Value magnitude = bits.apply<arith::AndIOp>(code, wide.getMagnitudeMask());

  int shift = wide.mantissa - narrow.mantissa;
  int64_t rebias = wide.getRebias(narrow);
  Value isOdd = bits.apply<arith::AndIOp>(
      bits.apply<arith::ShRUIOp>(magnitude, shift), 1);
  Value nudged =
      bits.apply<arith::AddIOp>(arith::AddIOp::create(b, magnitude, isOdd),
                                (int64_t{1} << (shift - 1)) - 1 - rebias);
  Value result = bits.apply<arith::ShRUIOp>(nudged, shift);
  if (rebias) {
    // Adding a number whose last place is the least subnormal does the
    // rounding.
    Value magic = createPowerOfTwo(b, wideType, narrow.minExponent + shift);
    Value sum = arith::AddFOp::create(
        b, arith::BitcastOp::create(b, wideType, magnitude), magic);
    Value subnormal =
        arith::SubIOp::create(b, arith::BitcastOp::create(b, bits.type, sum),
                              arith::BitcastOp::create(b, bits.type, magic));
    int64_t leastNormal = rebias + (int64_t{1} << wide.mantissa);
    result = arith::SelectOp::create(
        b, bits.compare(CmpIPredicate::ult, magnitude, leastNormal), subnormal,
        result);
  }
  result = arith::SelectOp::create(
      b, bits.compare(CmpIPredicate::ugt, magnitude, wide.overflow),
      bits.constant(narrow.getMagnitudeMask()),
      bits.apply<arith::MinUIOp>(result, narrow.overflow));
  Value sign = bits.apply<arith::ShRUIOp>(
      arith::XOrIOp::create(b, code, magnitude), wide.bits - narrow.bits);
  return arith::BitcastOp::create(
      b, type,
      arith::TruncIOp::create(b, b.getIntegerType(narrow.bits),
                              arith::OrIOp::create(b, result, sign)));
}

static bool isNearestCast(Operation *op) {
  if (auto trunc = dyn_cast<arith::TruncFOp>(op))
    return trunc.getRoundingmode().value_or(
               arith::RoundingMode::to_nearest_even) ==
           arith::RoundingMode::to_nearest_even;
  return isa<arith::ExtFOp>(op);
}

static Value createClassification(ImplicitLocOpBuilder &b, Operation *op) {
  using enum arith::CmpFPredicate;
  Value x = op->getOperand(0);
  if (isa<math::IsNaNOp>(op))
    return arith::CmpFOp::create(b, UNO, x, x);
  auto type = cast<FloatType>(x.getType());
  Value size = math::AbsFOp::create(b, x);
  auto compare = [&](arith::CmpFPredicate predicate, const APFloat &bound) {
    return arith::CmpFOp::create(
        b, predicate, size, arith::ConstantFloatOp::create(b, type, bound));
  };
  APFloat largest = APFloat::getLargest(type.getFloatSemantics());
  if (isa<math::IsInfOp>(op))
    return compare(OGT, largest);
  Value isFinite = compare(OLE, largest);
  if (isa<math::IsFiniteOp>(op))
    return isFinite;
  return arith::AndIOp::create(
      b, isFinite,
      compare(OGE, APFloat::getSmallestNormalized(type.getFloatSemantics())));
}

void splitk::expandClassifications(Operation *root) {
  root->walk([](Operation *op) {
    if (!isa<math::IsFiniteOp, math::IsInfOp, math::IsNaNOp, math::IsNormalOp>(
            op) ||
        !isa<FloatType>(op->getOperand(0).getType()))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    IRRewriter(b).replaceOp(op, createClassification(b, op));
  });
}

static bool computesNarrow(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         !isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp,
              arith::ExtFOp, arith::TruncFOp, arith::ScalingExtFOp,
              arith::ScalingTruncFOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isNarrow) ||
          llvm::any_of(op->getResultTypes(), isNarrow));
}

void splitk::promoteNarrowFloats(Operation *root) {
  root->walk([](Operation *op) {
    if (!computesNarrow(op))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    // For these, rounding to f32 first could change the final rounding.
    Type wide = isa<math::FmaOp, arith::SIToFPOp, arith::UIToFPOp>(op)
                    ? b.getF64Type()
                    : b.getF32Type();
    for (OpOperand &operand : op->getOpOperands())
      if (isNarrow(operand.get().getType()))
        operand.set(arith::ExtFOp::create(b, wide, operand.get()));
    b.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      Type narrow = result.getType();
      if (!isNarrow(narrow))
        continue;
      result.setType(wide);
      auto rounded = arith::TruncFOp::create(b, narrow, result);
      result.replaceAllUsesExcept(rounded, rounded);
    }
  });
}

void splitk::expandNarrowFloatCasts(Operation *root,
                                    function_ref<bool(Type)> inSoftware) {
  root->walk([&](Operation *op) {
    if (!isNearestCast(op))
      return;
    Value value = op->getOperand(0);
    Type type = op->getResult(0).getType();
    bool extendsInSoftware =
        isCode(value.getType()) || inSoftware(value.getType());
    if (isCode(type) || (!extendsInSoftware && !inSoftware(type)))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    if (extendsInSoftware)
      value = createSoftwareExtF(b, value);
    else if (isNarrow(value.getType()))
      value = arith::ExtFOp::create(b, b.getF32Type(), value);
    if (inSoftware(type))
      value = createSoftwareTruncF(b, value, cast<FloatType>(type));
    else if (isNarrow(type))
      value = arith::TruncFOp::create(b, type, value);
    else if (type != value.getType())
      value = arith::ExtFOp::create(b, type, value);
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  });
}

void splitk::keepBfloat16Range(Operation *root) {
  WalkResult hasF16 = root->walk([](arith::TruncFOp op) {
    return getElementTypeOrSelf(op.getType()).isF16() ? WalkResult::interrupt()
                                                      : WalkResult::advance();
  });
  if (hasF16.wasInterrupted())
    root->walk([](arith::ExtFOp op) {
      expandNarrowFloatCasts(op, [](Type type) { return type.isBF16(); });
    });
}
