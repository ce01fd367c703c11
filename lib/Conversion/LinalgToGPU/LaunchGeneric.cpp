//===- LaunchGeneric.cpp - Kernels for what is not a product --------------===//

#include "Launch.h"
#include "PackedAccesses.h"

#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/IR/GemmOps.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_LAUNCHGENERICPASS
#include "splitk/Conversion/LinalgToGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

/// Whether `op` holds something that no thread can do.
static bool needsHost(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        return isa<IndexedOpInterface, CallOpInterface, gpu::LaunchFuncOp,
                   gpu::LaunchOp, memref::AllocOp, memref::DeallocOp>(inner)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// The ops of a host function that touch the elements of buffers.
static SmallVector<Operation *> findDeviceWork(func::FuncOp function) {
  SmallVector<Operation *> work;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<memref::LoadOp>(op) ||
        (isa<linalg::LinalgOp, LoopLikeOpInterface, memref::StoreOp>(op) &&
         !op->getNumResults() && !needsHost(op)))
      work.push_back(op);
    return isa<scf::IfOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return work;
}

/// Makes `load` read a copy that never changes, so that any later kernel may
/// repeat it. Returns the op that makes the copy.
static Operation *snapshot(memref::LoadOp load) {
  ImplicitLocOpBuilder b(load.getLoc(), load);
  Value copy = memref::AllocOp::create(b, MemRefType::get({}, load.getType()));
  auto step = scf::ExecuteRegionOp::create(b, TypeRange());
  load.replaceAllUsesWith(memref::LoadOp::create(b, copy).getResult());
  b.createBlock(&step.getRegion());
  memref::StoreOp::create(b, load, copy);
  scf::YieldOp::create(b);
  load->moveBefore(&step.getRegion().front().front());
  return step;
}

/// The scalar ops of `function` that the host cannot compute: loads, float
/// arithmetic, and whatever depends on them.
static DenseSet<Operation *> findDeviceScalars(func::FuncOp function) {
  DenseSet<Operation *> found;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool isScalar = isEpilogueOp(op) || isa<affine::AffineApplyOp>(op);
    auto isFloat = llvm::IsaPred<FloatType>;
    if (isa<memref::LoadOp>(op) ||
        (isScalar && (llvm::any_of(op->getResultTypes(), isFloat) ||
                      llvm::any_of(op->getOperands(), [&](Value operand) {
                        return isFloat(operand.getType()) ||
                               found.contains(operand.getDefiningOp());
                      }))))
      found.insert(op);
    return isa<scf::IfOp>(op) ? WalkResult::advance() : WalkResult::skip();
  });
  return found;
}

/// Makes each product read the scalars that the host cannot compute from
/// buffers of rank zero, which have the same indexing map.
static void storeScalarsOfProducts(func::FuncOp function) {
  DenseSet<Operation *> deviceScalars = findDeviceScalars(function);
  function.walk([&](IndexedOpInterface product) {
    ImplicitLocOpBuilder b(product.getLoc(), product);
    for (OpOperand &operand : product->getOpOperands()) {
      Value scalar = operand.get();
      if (!deviceScalars.contains(scalar.getDefiningOp()) ||
          matchPattern(scalar, m_Constant()))
        continue;
      operand.set(
          memref::AllocOp::create(b, MemRefType::get({}, scalar.getType())));
      memref::StoreOp::create(b, scalar, operand.get());
    }
  });
}

static void outline(RewriterBase &rewriter, gpu::LaunchOp launch,
                    const DenseSet<Operation *> &deviceScalars,
                    SymbolTable &kernels) {
  Region &body = launch.getBody();
  for (bool changed = true; changed;) {
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(body, captured);
    changed = false;
    for (Value value : captured) {
      Operation *producer = value.getDefiningOp();
      if (!producer || !(producer->hasTrait<OpTrait::ConstantLike>() ||
                         deviceScalars.contains(producer)))
        continue;
      rewriter.setInsertionPointToStart(&body.front());
      replaceAllUsesInRegionWith(value,
                                 rewriter.clone(*producer)->getResult(
                                     cast<OpResult>(value).getResultNumber()),
                                 body);
      changed = true;
    }
  }

  SmallVector<Value> operands;
  StringRef host = launch->getParentOfType<func::FuncOp>().getName();
  gpu::GPUFuncOp kernel =
      outlineKernelFunc(launch, (host + "_generic").str(), operands);
  kernels.insert(kernel);
  rewriter.setInsertionPoint(launch);
  rewriter.replaceOpWithNewOp<gpu::LaunchFuncOp>(
      launch, kernel, launch.getGridSizeOperandValues(),
      launch.getBlockSizeOperandValues(), Value(), operands);
}

static LogicalResult launchWork(func::FuncOp function,
                                ArrayRef<Operation *> work,
                                SymbolTable &kernels) {
  IRRewriter rewriter(function.getContext());
  SmallVector<gpu::LaunchOp> launches;
  for (Operation *op : work) {
    if (auto load = dyn_cast<memref::LoadOp>(op))
      op = snapshot(load);
    launches.push_back(moveToLaunch(rewriter, op));
    if (failed(lowerPackedAccesses(rewriter, launches.back())))
      return failure();
  }
  DenseSet<Operation *> deviceScalars = findDeviceScalars(function);
  for (gpu::LaunchOp launch : launches)
    outline(rewriter, launch, deviceScalars, kernels);
  (void)runRegionDCE(rewriter, function.getBody());
  return success();
}

namespace {
struct LaunchGeneric : splitk::impl::LaunchGenericPassBase<LaunchGeneric> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<std::pair<func::FuncOp, SmallVector<Operation *>>> functions;
    for (auto function : module.getOps<func::FuncOp>()) {
      storeScalarsOfProducts(function);
      if (SmallVector<Operation *> work = findDeviceWork(function);
          !work.empty())
        functions.emplace_back(function, std::move(work));
    }
    if (functions.empty())
      return markAllAnalysesPreserved();

    OpBuilder builder(&getContext());
    auto device =
        gpu::GPUModuleOp::create(builder, module.getLoc(), "generic_kernels");
    SymbolTable(module).insert(device);
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    SymbolTable kernels(device);
    for (auto &[function, work] : functions)
      if (failed(launchWork(function, work, kernels)))
        return signalPassFailure();

    OpPassManager cleanUp(gpu::GPUModuleOp::getOperationName());
    cleanUp.addPass(memref::createExpandStridedMetadataPass());
    cleanUp.addPass(createLowerAffinePass());
    cleanUp.addPass(createCSEPass());
    if (failed(runPipeline(cleanUp, device)))
      signalPassFailure();
  }
};
} // namespace
