//===- Numerics.cpp - How far two correct results may be apart ------------===//

#include "Numerics.h"

#include "splitk/IR/GemmOps.h"
#include "splitk/IR/Problem.h"
#include "splitk/Preparation/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::splitk;

static constexpr unsigned tf32Bits = 11;

unsigned splitk::getSignificantBits(Type type) {
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real ? real.getFPMantissaWidth() : 0;
}

static bool isFractionalConstant(Value value) {
  Attribute constant;
  if (!matchPattern(value, m_Constant(&constant)) ||
      !getSignificantBits(value.getType()))
    return false;
  if (auto scalar = dyn_cast<FloatAttr>(constant))
    return !scalar.getValue().isInteger();
  auto dense = dyn_cast<DenseFPElementsAttr>(constant);
  return !dense || !dense.isSplat() ||
         !dense.getSplatValue<APFloat>().isInteger();
}

Numerics::Numerics(func::FuncOp function, int64_t depth)
    : depth(static_cast<double>(std::max<int64_t>(depth, 64))) {
  // The functions that it calls come first or later, so assume the worst.
  function.walk([&](func::CallOp) { leftIntegers = approximates = true; });
  Operation *scope = approximates ? function->getParentOp() : function;
  scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto product = dyn_cast<ProductOpInterface>(op);
    if (!product) {
      visit(op);
      return WalkResult::advance();
    }
    visitProduct(product);
    return WalkResult::skip();
  });
}

void Numerics::visitSum(Operation *op, Type factor, Type accumulator) {
  unsigned bits = getSignificantBits(accumulator);
  if (bits) {
    sumBits = sumBits ? std::min(sumBits, bits) : bits;
    sumsFractions |= leftIntegers;
    unsigned operandBits = getSignificantBits(factor);
    if (operandBits && operandBits <= 4)
      roundingBits = std::min(roundingBits, fp8SumBits - 4);
  }
  // Partial sums of integers are still small enough to add exactly.
  leftIntegers |= !isa<PartialGemmOp>(op);
}

void Numerics::visitProduct(ProductOpInterface op) {
  auto visitAll = [&](Block *body) {
    if (body)
      llvm::for_each(llvm::make_pointer_range(*body),
                     [&](Operation *inner) { visit(inner); });
  };
  visit(op);
  // `areSumsExact` judges the values in the factors' regions.
  bool inputsLeftIntegers = leftIntegers;
  unsigned bitsOfInputs = roundingBits;
  visitAll(op.getBody(FactorRegion::DecodeA));
  visitAll(op.getBody(FactorRegion::DecodeB));
  // The same inputs are decoded to the same bits, however coarse those are.
  if (isAlwaysExact())
    roundingBits = bitsOfInputs;
  visitAll(op.getBody(FactorRegion::Fold));

  Problem problem = Problem::get(op);
  sawRegions |= problem.hasRegions();
  if (problem.arithmetic.has(GemmFlags::TF32))
    roundingBits = std::min(roundingBits, tf32Bits);
  for (Type sum :
       {problem.getArithmeticBetweenFolds().sum, op.getAccumulatorType()}) {
    leftIntegers = inputsLeftIntegers;
    visitSum(op, problem.arithmetic.a, sum);
  }
  visitAll(&getEpilogue(op).front());
}

void Numerics::visit(Operation *op) {
  approximates |= isApproximate(op);
  leftIntegers |= approximates || isa<arith::DivFOp, math::SqrtOp>(op) ||
                  llvm::any_of(op->getOperands(), isFractionalConstant);
  if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
      !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    if (unsigned bits = getSignificantBits(op->getResult(0).getType()))
      roundingBits = std::min(roundingBits, bits);

  TypeSwitch<Operation *>(op)
      .Case([&](ReduceOp reduce) {
        visitSum(op, reduce.getPartials().getType(),
                 reduce.getAccumulatorType());
      })
      .Case([&](RowReduceOp reduction) {
        visitSum(op, reduction.getType(), reduction.getType());
      })
      .Case([&](linalg::LinalgOp structured) {
        if (structured.getNumReductionLoops() == 0)
          return;
        // All of its sums take the same inputs.
        bool inputsLeftIntegers = leftIntegers;
        for (Value init : structured.getDpsInits()) {
          leftIntegers = inputsLeftIntegers;
          // Both the kernels and the oracle hold such a sum in at least f32.
          Type type = init.getType();
          unsigned bits = getSignificantBits(type);
          visitSum(op, op->getOperand(0).getType(),
                   bits && bits < 24 ? Float32Type::get(op->getContext())
                                     : type);
        }
      });
}

bool Numerics::isExactOnIntegers(double range) const {
  if (approximates || sumsFractions)
    return false;
  // A running sum is a random walk. It stays within eight deviations.
  double deviation = std::sqrt(depth) * range * (range + 1) / 3;
  return sumBits == 0 ||
         8 * deviation <= std::ldexp(1, static_cast<int>(sumBits));
}

double Numerics::getTolerance() const {
  auto getUlp = [](unsigned bits) {
    return std::ldexp(1, 1 - static_cast<int>(bits));
  };
  // Errors in a sum add up as a random walk. Tensor cores truncate wide sums,
  // which adds a drift.
  unsigned bits = sumBits ? sumBits : std::max(roundingBits, 24U);
  double ofSums = std::sqrt(depth) * getUlp(bits) * (bits >= 24 ? 16 : 0.5);
  return std::max(ofSums, getUlp(roundingBits));
}
