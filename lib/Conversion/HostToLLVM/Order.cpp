//===- Order.cpp - Passes that were run in the wrong order ----------------===//

#include "HostLowering.h"

#include "splitk/Conversion/HostToLLVM/Passes.h"
#include "splitk/IR/GemmOps.h"
#include "splitk/IR/HostOps.h"
#include "splitk/IR/KernelAccesses.h"

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using namespace mlir::splitk;

static LogicalResult checkLaunch(gpu::LaunchFuncOp op) {
  if (!op->hasAttr(kAccessesAttrName))
    return success();
  if (op.getAsyncToken() || op.getAsyncObject() ||
      !op.getAsyncDependencies().empty())
    return op.emitOpError("must not be async; leave out gpu-async-region, and "
                          "choose the stream with splitkHostSetStream");
  if (!op->getParentOfType<FunctionOpInterface>() ||
      op->getParentOfType<LLVM::LLVMFuncOp>())
    return op.emitOpError("must be in a func.func; run splitk-host-to-llvm "
                          "before other conversions to LLVM");
  return success();
}

static LogicalResult checkOp(Operation *op) {
  if (isProduct(op) || op->getName().getDialectNamespace() == "linalg" ||
      isa<gpu::LaunchOp>(op) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return op->emitOpError("is neither host code nor a kernel; run "
                           "splitk-pipeline before splitk-host-to-llvm");
  if (isa<gpu::GPUModuleOp>(op))
    return op->emitOpError(
        "is not compiled; run splitk-pipeline, or splitk-lower-to-nvvm and "
        "splitk-emit-binary, before splitk-host-to-llvm");
  if (isa_and_present<bufferization::BufferizationDialect>(op->getDialect()))
    return op->emitOpError(
        "must be lowered; run convert-bufferization-to-memref before "
        "splitk-pipeline");
  if (isa<TensorMapOp>(op) &&
      !llvm::all_of(op->getUsers(), llvm::IsaPred<gpu::LaunchFuncOp>))
    return op->emitOpError("must be used only by launches");
  // Of what a partial lowering leaves, nothing says any more where it lies.
  if (isa<UnrealizedConversionCastOp>(op) &&
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<BaseMemRefType>))
    return op->emitOpError("hides a buffer; run splitk-host-to-llvm before "
                           "other conversions to LLVM");
  auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
  return launch ? checkLaunch(launch) : success();
}

LogicalResult splitk::checkOrder(ModuleOp module) {
  return failure(
      module
          .walk<WalkOrder::PreOrder>(
              [](Operation *op) -> WalkResult { return checkOp(op); })
          .wasInterrupted());
}

/// Returns an op that upstream would leave as it is, or put in the host's
/// memory for a kernel of splitk's to use.
static Operation *findUnplaced(ModuleOp module) {
  Operation *own = nullptr, *buffer = nullptr;
  bool hasLaunch = false;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    hasLaunch |= op->hasAttr(kAccessesAttrName);
    if (isa<TensorMapOp, TicketsOp>(op))
      own = op;
    if (isa<memref::AllocOp, memref::GetGlobalOp>(op))
      buffer = op;
    return isa<gpu::GPUModuleOp>(op) ? WalkResult::skip()
                                     : WalkResult::advance();
  });
  if (own)
    return own;
  return hasLaunch ? buffer : nullptr;
}

namespace {
struct Refusal : ConvertToLLVMPatternInterface {
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

  void
  populateConvertToLLVMConversionPatterns(ConversionTarget &target,
                                          LLVMTypeConverter &,
                                          RewritePatternSet &) const final {
    target.addDynamicallyLegalOp<ModuleOp>(
        [](ModuleOp module) -> std::optional<bool> {
          Operation *op = findUnplaced(module);
          if (!op)
            return std::nullopt;
          op->emitOpError("needs splitk-host-to-llvm, which takes the place of "
                          "gpu-to-llvm and convert-to-llvm");
          return false;
        });
  }
};
} // namespace

void splitk::registerConvertToLLVMExtension(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, SplitKDialect *dialect) {
    dialect->addInterfaces<Refusal>();
  });
}
