//===- HostToLLVM.cpp - The splitk-host-to-llvm pass ----------------------===//

#include "HostLowering.h"

#include "splitk/Conversion/HostToLLVM/Passes.h"
#include "splitk/IR/Buffers.h"
#include "splitk/IR/Dialect.h"
#include "splitk/IR/FoldGuards.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUCommon/GPUCommonPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_HOSTTOLLVMPASS
#include "splitk/Conversion/HostToLLVM/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

/// Upstream's lowering aborts with the message still in the buffer of `stdout`.
static void lowerAssertions(HostBuilder &b, ModuleOp module) {
  SmallVector<cf::AssertOp> assertions;
  module.walk([&](cf::AssertOp op) { assertions.push_back(op); });
  llvm::StringMap<LLVM::GlobalOp> messages;
  for (cf::AssertOp op : assertions) {
    b.moveBefore(op);
    std::string text = llvm::formatv(
        "cannot run '{0}': {1}",
        op->getParentOfType<FunctionOpInterface>().getName(), op.getMsg());
    LLVM::GlobalOp &message = messages[text];
    if (!message)
      message = b.defineBytes("splitk.message", text + '\0');
    b.setInsertionPointToStart(
        scf::IfOp::create(b, op.getArg(), /*withElseRegion=*/true).elseBlock());
    b.call("splitkHostFail", {},
           LLVM::AddressOfOp::create(b, message).getResult());
    op.erase();
  }
}

static LogicalResult convertToLLVM(ModuleOp module, LLVMTypeConverter &types) {
  RewritePatternSet patterns(module.getContext());
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  index::populateIndexToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(types, patterns);
  populateFuncToLLVMConversionPatterns(types, patterns);
  populateGpuToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  LLVMConversionTarget target(*module.getContext());
  target.addIllegalDialect<SplitKDialect, gpu::GPUDialect,
                           memref::MemRefDialect>();
  target.addLegalOp<gpu::BinaryOp>();
  target.addDynamicallyLegalOp<gpu::LaunchFuncOp>(
      [&](Operation *op) { return types.isLegal(op); });
  return applyPartialConversion(module, target, std::move(patterns));
}

namespace {
struct HostToLLVM : splitk::impl::HostToLLVMPassBase<HostToLLVM> {
  LogicalResult run(ModuleOp module) {
    if (failed(checkOrder(module)))
      return failure();
    FailureOr<DenseSet<Value>> buffers = findDeviceBuffers(module);
    if (failed(buffers))
      return failure();

    LLVMTypeConverter types(&getContext());
    // To the host, an address of the GPU's is like any other.
    types.addTypeAttributeConversion([&](BaseMemRefType, Attribute) {
      return IntegerAttr::get(IntegerType::get(&getContext(), 64), 0);
    });
    HostBuilder b(module);
    if (failed(lowerBuffers(b, module, *buffers, types)))
      return failure();
    lowerLaunches(b, module);
    lowerAssertions(b, module);

    OpPassManager before(ModuleOp::getOperationName());
    before.addPass(createSymbolDCEPass());
    before.addPass(createExpandViewsPass());
    before.addPass(createLowerAffinePass());
    before.addPass(createSCFToControlFlowPass());
    if (failed(runPipeline(before, module)))
      return failure();
    dropDefaultRoundingModes(module);
    if (failed(convertToLLVM(module, types)))
      return failure();
    allowNegativeOffsets(module);
    OpPassManager after(ModuleOp::getOperationName());
    after.addPass(createReconcileUnrealizedCastsPass());
    return runPipeline(after, module);
  }

  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }
};
} // namespace
