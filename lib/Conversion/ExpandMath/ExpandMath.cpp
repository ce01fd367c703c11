//===- ExpandMath.cpp - Scalar math without libdevice ---------------------===//

#include "Functions.h"
#include "PackedCasts.h"
#include "splitk/Conversion/ExpandMath/Passes.h"
#include "splitk/Conversion/NarrowFloats/NarrowFloats.h"
#include "splitk/IR/FoldGuards.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "splitk/Conversion/ExpandMath/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static constexpr unsigned kMaxIntegerBits = 128;

/// Whether an operand or a result of `op` has a type for which `test` holds.
static bool touches(Operation *op, function_ref<bool(Type)> test) {
  return llvm::any_of(op->getOperandTypes(), test) ||
         llvm::any_of(op->getResultTypes(), test);
}

static bool isFloat8(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type>(getElementTypeOrSelf(type));
}

static bool hasForeignType(Operation *op) {
  return touches(op, [&](Type type) {
    if (isa<arith::ExtFOp>(op) && isCode(type))
      return type == op->getResult(0).getType();
    Type element = getElementTypeOrSelf(type);
    if (auto integer = dyn_cast<IntegerType>(element))
      return integer.getWidth() == 0 || integer.getWidth() > kMaxIntegerBits;
    return isa<FloatType>(element) && !isFloat8(element) &&
           !isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(element);
  });
}

/// Whether upstream would fail on `op`, or call libdevice for it.
static bool needsExpansion(Operation *op) {
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) ||
      isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return false;
  if (auto truncate = dyn_cast<arith::TruncFOp>(op);
      truncate && truncate.getRoundingmode())
    return true;
  return isa<math::MathDialect>(op->getDialect()) ||
         isa<arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp,
             arith::MaxNumFOp, arith::MinNumFOp, arith::RemFOp,
             arith::ScalingExtFOp, arith::ScalingTruncFOp>(op) ||
         hasForeignType(op) || touches(op, isFloat8);
}

/// The LLVM intrinsic that NVPTX compiles to what `op` does, if there is one.
/// Upstream's lowering refuses the LLVM dialect's own ops for most of these.
static StringRef getIntrinsic(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](arith::MaxNumFOp) { return "llvm.maxnum"; })
      .Case([](arith::MinNumFOp) { return "llvm.minnum"; })
      .Case([](math::AbsFOp) { return "llvm.fabs"; })
      .Case([](math::AbsIOp) { return "llvm.abs"; })
      .Case([](math::CeilOp) { return "llvm.ceil"; })
      .Case([](math::CopySignOp) { return "llvm.copysign"; })
      .Case([](math::CountLeadingZerosOp) { return "llvm.ctlz"; })
      .Case([](math::CountTrailingZerosOp) { return "llvm.cttz"; })
      .Case([](math::CtPopOp) { return "llvm.ctpop"; })
      .Case([](math::FloorOp) { return "llvm.floor"; })
      .Case([](math::FmaOp) { return "llvm.fma"; })
      .Case([](math::RoundEvenOp) { return "llvm.roundeven"; })
      .Case([](math::RoundOp) { return "llvm.round"; })
      .Case([](math::SqrtOp) { return "llvm.sqrt"; })
      .Case([](math::TruncOp) { return "llvm.trunc"; })
      .Default(StringRef());
}

static Real rsqrt(Real x) {
  if (!x.isDouble())
    return x.callIntrinsic("llvm.nvvm.rsqrt.approx.f");
  Real root = sqrt(x);
  return x.like(1.0) / root;
}

using UnaryFunction = Real (*)(Real);

static UnaryFunction getUnaryFunction(Operation *op) {
  return llvm::StringSwitch<UnaryFunction>(op->getName().stripDialect())
      .Case("acos", splitk::acos)
      .Case("acosh", splitk::acosh)
      .Case("asin", splitk::asin)
      .Case("asinh", splitk::asinh)
      .Case("atan", splitk::atan)
      .Case("atanh", splitk::atanh)
      .Case("cbrt", splitk::cbrt)
      .Case("cos", splitk::cos)
      .Case("cosh", splitk::cosh)
      .Case("erf", splitk::erf)
      .Case("exp", splitk::exp)
      .Case("exp2", splitk::exp2)
      .Case("expm1", splitk::expm1)
      .Case("log", splitk::log)
      .Case("log10", splitk::log10)
      .Case("log1p", splitk::log1p)
      .Case("log2", splitk::log2)
      .Case("rsqrt", rsqrt)
      .Case("sin", splitk::sin)
      .Case("sinh", splitk::sinh)
      .Case("tan", splitk::tan)
      .Case("tanh", splitk::tanh)
      .Default(nullptr);
}

/// Returns base^|exponent| by squaring. A constant exponent folds the selects.
template <typename Multiply>
static Value raise(ImplicitLocOpBuilder &b, Value base, Value exponent) {
  Value bits = b.createOrFold<math::AbsIOp>(exponent);
  Type type = bits.getType();
  APInt known = APInt::getAllOnes(type.getIntOrFloatBitWidth());
  matchPattern(bits, m_ConstantInt(&known));
  Value product = arith::ConstantOp::create(b, b.getOneAttr(base.getType()));
  for (unsigned bit = 0; bit < known.getActiveBits(); ++bit) {
    if (bit)
      base = Multiply::create(b, base, base);
    Value shifted = arith::ShRUIOp::create(
        b, bits, arith::ConstantIntOp::create(b, type, bit));
    Value isSet = type.isInteger(1)
                      ? shifted
                      : arith::TruncIOp::create(b, b.getI1Type(), shifted);
    product = arith::SelectOp::create(
        b, isSet, Multiply::create(b, product, base), product);
  }
  return product;
}

static Value isNegative(ImplicitLocOpBuilder &b, Value integer) {
  return arith::CmpIOp::create(
      b, arith::CmpIPredicate::slt, integer,
      arith::ConstantIntOp::create(b, integer.getType(), 0));
}

static Value raiseFloat(Real x, Value exponent) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Real power(b, raise<arith::MulFOp>(b, x, exponent));
  Real inverse = x.like(1.0) / power;
  return power.unless(isNegative(b, exponent), inverse);
}

/// A negative power is zero unless the base is 1 or -1.
static Value raiseInteger(ImplicitLocOpBuilder &b, Value base, Value exponent) {
  Value one = arith::ConstantIntOp::create(b, base.getType(), 1);
  Value isLarge = arith::CmpIOp::create(b, arith::CmpIPredicate::ugt,
                                        math::AbsIOp::create(b, base), one);
  Value vanishes = arith::AndIOp::create(b, isLarge, isNegative(b, exponent));
  Value power = raise<arith::MulIOp>(b, base, exponent);
  return arith::SelectOp::create(
      b, vanishes, arith::ConstantIntOp::create(b, base.getType(), 0), power);
}

static Value raiseToFloat(Real x, Real y) {
  // The squares and cubes of real models need no logarithm.
  APFloat constant(0.0);
  if (matchPattern(y, m_ConstantFloat(&constant)))
    for (int exponent : {-2, -1, 1, 2, 3, 4})
      if (constant.isExactlyValue(exponent))
        return raiseFloat(x, x.getInteger(exponent));
  return pow(x, y);
}

/// Returns the results of a scalar `op`, or none if it has no expansion.
static SmallVector<Value> expand(ImplicitLocOpBuilder &b, Operation *op) {
  using Values = SmallVector<Value>;
  Real x(b, op->getOperand(0)), y(b, op->getOperands().back());
  if (UnaryFunction function = getUnaryFunction(op))
    return {function(x)};
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](math::Atan2Op) -> Values { return {atan2(x, y)}; })
      .Case([&](math::PowFOp) -> Values { return {raiseToFloat(x, y)}; })
      .Case([&](math::FPowIOp) -> Values { return {raiseFloat(x, y)}; })
      .Case([&](math::IPowIOp) -> Values { return {raiseInteger(b, x, y)}; })
      .Case([&](math::SincosOp) -> Values { return {sin(x), cos(x)}; })
      .Case([&](arith::RemFOp) -> Values { return {remainder(x, y)}; })
      .Default(Values());
}

static LogicalResult checkExpandable(Operation *op) {
  auto truncate = dyn_cast<arith::TruncFOp>(op);
  if (truncate && truncate.getRoundingmode())
    return op->emitOpError()
           << "can only round to nearest even on a GPU, got "
           << stringifyRoundingMode(*truncate.getRoundingmode());
  bool lacksDouble = isa<arith::RemFOp, math::ErfcOp>(op) &&
                     getElementTypeOrSelf(op->getResult(0)).isF64();
  bool takesVectors = !getIntrinsic(op).empty() && !touches(op, isFloat8);
  bool lacksWidth =
      isa<math::MathDialect>(op->getDialect()) && touches(op, [](Type type) {
        return getElementTypeOrSelf(type).isIndex();
      });
  if (lacksDouble || lacksWidth || hasForeignType(op) ||
      touches(op, llvm::IsaPred<TensorType>) ||
      (!takesVectors && touches(op, llvm::IsaPred<VectorType>)))
    return op->emitOpError()
           << "has no GPU lowering from (" << op->getOperandTypes() << ") to "
           << op->getResultTypes();
  return success();
}

namespace {
struct ExpandOp : RewritePattern {
  explicit ExpandOp(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/0, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!needsExpansion(op))
      return failure();
    ImplicitLocOpBuilder b(op->getLoc(), rewriter);
    if (StringRef name = getIntrinsic(op); !name.empty()) {
      SmallVector<Value> operands = op->getOperands();
      // These take a flag that would make their edge case poison.
      if (isa<math::AbsIOp, math::CountLeadingZerosOp,
              math::CountTrailingZerosOp>(op))
        operands.push_back(arith::ConstantIntOp::create(b, 0, 1));
      rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
          op, op->getResult(0).getType(), b.getStringAttr(name), operands);
      return success();
    }
    SmallVector<Value> results = expand(b, op);
    if (results.empty())
      return failure();
    rewriter.replaceOp(op, results);
    return success();
  }
};

struct ExpandMathPass : splitk::impl::ExpandMathPassBase<ExpandMathPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    set.add<ExpandOp>(context);
    arith::populateCeilFloorDivExpandOpsPatterns(set);
    math::populateExpansionPatterns(set, {"clampf"});
    populatePolynomialApproximateErfcPattern(set);
    patterns = std::move(set);
    RewritePatternSet upstream(context);
    for (RegisteredOperationName op : context->getRegisteredOperationsByDialect(
             arith::ArithDialect::getDialectNamespace()))
      op.getCanonicalizationPatterns(upstream, context);
    canonicalizations = std::move(upstream);
    return success();
  }

  void runOnOperation() override {
    gpu::GPUModuleOp module = getOperation();
    guardAgainstFolds(module);
    foldOperands();
    dropDefaultRoundingModes(module);
    if (!llvm::all_of(findOps(), [](Operation *op) {
          return succeeded(checkExpandable(op));
        }))
      return signalPassFailure();

    expandClassifications(module);
    for (Operation *op : findOps())
      if (getIntrinsic(op).empty() || touches(op, isFloat8))
        promoteNarrowFloats(op);
    usePackedCasts(module);
    expandNarrowFloatCasts(module, isFloat8);
    // What is left is reported below.
    (void)applyOpPatternsGreedily(
        findOps(), patterns,
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
    keepBfloat16Range(module);
    for (Operation *op : findOps()) {
      op->emitOpError("has no GPU lowering");
      signalPassFailure();
    }
    separateRoundings(module);
  }

  /// A function of a constant folds to other bits than its expansion computes,
  /// so this finds each constant that an earlier `--canonicalize` could have.
  void foldOperands() {
    auto isArithmetic = [](Operation *op) {
      return isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect());
    };
    SetVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa_and_present<math::MathDialect>(op->getDialect()) &&
          getIntrinsic(op).empty())
        ops.insert(op);
    });
    for (size_t next = 0; next < ops.size(); ++next)
      for (Value operand : ops[next]->getOperands())
        if (Operation *producer = operand.getDefiningOp();
            producer && isArithmetic(producer))
          ops.insert(producer);
    (void)applyOpPatternsGreedily(
        ops.getArrayRef(), canonicalizations,
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
  }

  SmallVector<Operation *> findOps() {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (needsExpansion(op))
        ops.push_back(op);
    });
    return ops;
  }

  FrozenRewritePatternSet patterns, canonicalizations;
};
} // namespace
