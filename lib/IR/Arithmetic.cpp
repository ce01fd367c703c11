//===- Arithmetic.cpp - The scalar arithmetic that ops promise ------------===//

#include "splitk/IR/GemmOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::splitk;

bool splitk::isEpilogueOp(Operation *op) {
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return (isa<LinearCombinationOp, SaturateOp>(op) ||
          isa_and_present<arith::ArithDialect, math::MathDialect>(
              op->getDialect())) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

Value LinearCombinationOp::expand(OpBuilder &builder) {
  ImplicitLocOpBuilder b(getLoc(), builder);
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(getType()));
  if (isa<IntegerType>(getType())) {
    Value unused =
        arith::CmpIOp::create(b, arith::CmpIPredicate::eq, getBeta(), zero);
    Value c = arith::SelectOp::create(b, unused, zero, getC());
    Value scaled = arith::MulIOp::create(b, getAlpha(), getSum());
    return arith::AddIOp::create(b, scaled,
                                 arith::MulIOp::create(b, getBeta(), c));
  }
  Value unused =
      arith::CmpFOp::create(b, arith::CmpFPredicate::OEQ, getBeta(), zero);
  Value c = arith::SelectOp::create(b, unused, zero, getC());
  return math::FmaOp::create(b, getAlpha(), getSum(),
                             arith::MulFOp::create(b, getBeta(), c));
}

Value SaturateOp::expand(OpBuilder &builder) {
  ImplicitLocOpBuilder b(getLoc(), builder);
  unsigned bits = getType().getIntOrFloatBitWidth();
  Value value = math::RoundEvenOp::create(b, getInput());
  // f32 cannot hold the largest 32-bit integer.
  if (bits == 32)
    value = b.createOrFold<arith::ExtFOp>(b.getF64Type(), value);
  auto constant = [&](double number) -> Value {
    return arith::ConstantOp::create(b,
                                     b.getFloatAttr(value.getType(), number));
  };
  auto replaceIf = [&](arith::CmpFPredicate predicate, Value bound) {
    value = arith::SelectOp::create(
        b, arith::CmpFOp::create(b, predicate, value, bound), bound, value);
  };
  double least = getIsUnsigned() ? 0 : -std::exp2(bits - 1);
  replaceIf(arith::CmpFPredicate::UNO, constant(0));
  replaceIf(arith::CmpFPredicate::OLT, constant(least));
  replaceIf(arith::CmpFPredicate::OGT, constant(least + std::exp2(bits) - 1));
  if (getIsUnsigned())
    return arith::FPToUIOp::create(b, getType(), value);
  return arith::FPToSIOp::create(b, getType(), value);
}

void splitk::expandShorthands(Region &region) {
  IRRewriter rewriter(region.getContext());
  region.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op).Case<LinearCombinationOp, SaturateOp>(
        [&](auto shorthand) {
          rewriter.setInsertionPoint(op);
          rewriter.replaceOp(op, shorthand.expand(rewriter));
        });
  });
}

Value splitk::createRoundToTF32(OpBuilder &builder, Location loc, Value value) {
  ImplicitLocOpBuilder b(loc, builder);
  auto constant = [&](int32_t bits) -> Value {
    return arith::ConstantIntOp::create(b, bits, 32);
  };
  Value bits = arith::BitcastOp::create(b, b.getI32Type(), value);
  Value exponent = constant(0x7f800000);
  Value isFinite =
      arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                            arith::AndIOp::create(b, bits, exponent), exponent);
  Value nudged = arith::SelectOp::create(
      b, isFinite, arith::AddIOp::create(b, bits, constant(0x1000)), bits);
  return arith::BitcastOp::create(
      b, value.getType(), arith::AndIOp::create(b, nudged, constant(~0x1fff)));
}

LinearMap splitk::getColumnShuffle(unsigned elementBits) {
  return getColumnsForRun(64 / elementBits);
}
