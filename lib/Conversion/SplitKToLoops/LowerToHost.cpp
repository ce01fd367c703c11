//===- LowerToHost.cpp - The oracle's loops to the llvm dialect -----------===//

#include "splitk/Conversion/NarrowFloats/NarrowFloats.h"
#include "splitk/Conversion/SplitKToLoops/Passes.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/FoldGuards.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_LOWERTOHOSTPASS
#include "splitk/Conversion/SplitKToLoops/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

static bool isInSoftware(Type type) {
  return isa<BFloat16Type, Float8E4M3FNType, Float8E5M2Type>(type);
}

/// A division that would trap on the host has an unspecified result on a GPU.
static void defuseDivision(Operation *op) {
  bool isSigned = isa<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp,
                      arith::FloorDivSIOp>(op);
  if (!isSigned && !isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op))
    return;
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  Type type = divisor.getType();
  if (!type.isIntOrIndex() || type.isInteger(0))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  auto constant = [&](const APInt &number) -> Value {
    return arith::ConstantOp::create(b, b.getIntegerAttr(type, number));
  };
  auto equals = [&](Value value, const APInt &number) -> Value {
    return arith::CmpIOp::create(b, arith::CmpIPredicate::eq, value,
                                 constant(number));
  };
  Value traps = equals(divisor, APInt::getZero(bits));
  if (isSigned) {
    Value isLeast = equals(dividend, APInt::getSignedMinValue(bits));
    Value overflows = arith::AndIOp::create(
        b, isLeast, equals(divisor, APInt::getAllOnes(bits)));
    traps = arith::OrIOp::create(b, traps, overflows);
  }
  op->setOperand(
      1, arith::SelectOp::create(b, traps, constant(APInt(bits, 1)), divisor));
}

/// Replaces the ops whose LLVM intrinsics are missing, inexact or miscompiled.
static LogicalResult avoidIntrinsics(ModuleOp module) {
  ConversionTarget target(*module.getContext());
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  RewritePatternSet patterns(module.getContext());
  target
      .addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                    math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>();
  populateMathToLibmConversionPatterns(patterns);
  // LLVM 22's vectoriser can drop the last elements of a reduction by `maxnum`
  // or `minnum`, so these become comparisons.
  target.addIllegalOp<arith::MaxNumFOp, arith::MinNumFOp>();
  arith::populateArithExpandOpsPatterns(patterns);
  return applyPartialConversion(module, target, std::move(patterns));
}

static LogicalResult convertToLLVM(ModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter types(context);
  // As a float type, even a move of bf16 may become a call to compiler-rt.
  types.addConversion(
      [&](BFloat16Type) { return IntegerType::get(context, 16); });
  types.addTypeAttributeConversion([&](BaseMemRefType, gpu::AddressSpaceAttr) {
    return IntegerAttr::get(IntegerType::get(context, 64), 0);
  });
  RewritePatternSet patterns(context);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  cf::populateAssertToLLVMConversionPattern(types, patterns,
                                            /*abortOnFailure=*/false);
  index::populateIndexToLLVMConversionPatterns(types, patterns);
  math::populateExpansionPatterns(patterns, {"clampf"});
  populateMathToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  return applyFullConversion(module, target, std::move(patterns));
}

namespace {
struct LowerToHost : splitk::impl::LowerToHostPassBase<LowerToHost> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic())
        function->setAttr(LLVM::LLVMDialect::getEmitCWrapperAttrName(),
                          UnitAttr::get(&getContext()));
    dropDefaultRoundingModes(module);
    module.walk(defuseDivision);
    expandClassifications(module);
    promoteNarrowFloats(module);
    expandNarrowFloatCasts(module, isInSoftware);
    if (failed(avoidIntrinsics(module)) || failed(convertToLLVM(module)))
      return signalPassFailure();
    allowNegativeOffsets(module);
  }
};
} // namespace
