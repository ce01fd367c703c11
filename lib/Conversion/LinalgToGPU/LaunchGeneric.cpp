//===- LaunchGeneric.cpp - Kernels for what is not a product --------------===//

#include "AccessPatterns.h"
#include "DeviceScalars.h"
#include "Grouping.h"
#include "Launch.h"
#include "LongReductions.h"
#include "PackedAccesses.h"
#include "Requirements.h"
#include "RowKernel.h"

#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/IR/Dialect.h"
#include "splitk/IR/FoldGuards.h"
#include "splitk/Planning/Planner.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::splitk {
#define GEN_PASS_DEF_LAUNCHGENERICPASS
#include "splitk/Conversion/LinalgToGPU/Passes.h.inc"
} // namespace mlir::splitk

using namespace mlir;
using namespace mlir::splitk;

/// Kernels cannot reach the host's stack.
static void moveStackToWorkspace(func::FuncOp function) {
  for (Operation *op : getHostOps(function))
    if (auto stack = dyn_cast<memref::AllocaOp>(op))
      IRRewriter(op).replaceOpWithNewOp<memref::AllocOp>(
          op, stack.getType(), stack.getDynamicSizes(),
          stack.getSymbolOperands(), stack.getAlignmentAttr());
}

/// Upstream's bufferization writes its copies so.
static void structureCopies(func::FuncOp function) {
  function.walk([](memref::CopyOp copy) {
    if (llvm::all_of(copy->getOperandTypes(), llvm::IsaPred<MemRefType>))
      IRRewriter(copy).replaceOpWithNewOp<linalg::CopyOp>(
          copy, copy.getSource(), copy.getTarget());
  });
}

/// Launches are in order anyway.
static void serializeHostLoops(func::FuncOp function) {
  function.walk([](LoopLikeOpInterface loop) {
    if (loop->getNumResults() || isDeviceWork(loop))
      return;
    IRRewriter rewriter(loop);
    if (auto forall = dyn_cast<scf::ForallOp>(*loop))
      (void)scf::forallToForLoop(rewriter, forall);
    else if (auto parallel = dyn_cast<scf::ParallelOp>(*loop))
      (void)scf::parallelForToNestedFors(rewriter, parallel);
  });
}

/// Whether `op` does more to memory than to prefetch it.
static bool needsPreviousKernel(Operation *op) {
  return op
      ->walk([](Operation *inner) {
        auto ptx = dyn_cast<LLVM::InlineAsmOp>(inner);
        return isMemoryEffectFree(inner) || isa<scf::IfOp>(inner) ||
                       (ptx && ptx.getAsmString().starts_with("prefetch."))
                   ? WalkResult::advance()
                   : WalkResult::interrupt();
      })
      .wasInterrupted();
}

/// All threads wait, even those without work: a kernel that ended early would
/// let the next one pass its own wait while the one before still runs.
static void overlapWithNeighbours(gpu::LaunchFuncOp launch,
                                  gpu::GPUFuncOp kernel) {
  Block &body = kernel.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &body);
  auto firstAccess = llvm::find_if(body, [](Operation &op) {
    return needsPreviousKernel(&op) || op.hasTrait<OpTrait::IsTerminator>();
  });
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::launch_dependents);
  b.setInsertionPoint(&body, firstAccess);
  NVVM::GriddepcontrolOp::create(b, NVVM::GridDepActionKind::wait);
  for (Operation *op : {launch.getOperation(), kernel.getOperation()})
    op->setAttr(SplitKDialect::OverlapAttrHelper::getNameStr(),
                b.getUnitAttr());
}

static void outline(RewriterBase &rewriter, gpu::LaunchOp launch,
                    const AccessPatterns &patterns, SymbolTable &kernels,
                    bool overlaps) {
  SmallVector<Value> operands;
  StringRef host = launch->getParentOfType<func::FuncOp>().getName();
  gpu::GPUFuncOp kernel =
      outlineKernelFunc(launch, (host + "_generic").str(), operands);
  kernels.insert(kernel);
  rewriter.setInsertionPoint(launch);
  auto outlined = rewriter.replaceOpWithNewOp<gpu::LaunchFuncOp>(
      launch, kernel, launch.getGridSizeOperandValues(),
      launch.getBlockSizeOperandValues(), launch.getDynamicSharedMemorySize(),
      operands);
  patterns.annotate(outlined, kernel);
  if (overlaps)
    overlapWithNeighbours(outlined, kernel);
}

static LogicalResult launchWork(func::FuncOp function,
                                ArrayRef<Operation *> work,
                                SymbolTable &kernels, bool overlaps) {
  IRRewriter rewriter(function.getContext());
  SmallVector<Operation *> ops;
  for (Operation *op : work) {
    // Only the host knows where a constant lies.
    op->walk([&](memref::GetGlobalOp global) { global->moveBefore(op); });
    if (failed(addRequirements(op)))
      return failure();
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      ops.append(splitLongReduction(structured));
    else
      ops.push_back(op);
  }

  SmallVector<std::unique_ptr<RowProgram>> programs = findRowPrograms(ops);
  DenseMap<Operation *, const RowProgram *> owners;
  for (const std::unique_ptr<RowProgram> &program : programs)
    for (const RowStage &stage : program->steps)
      owners[stage.op] = program.get();
  SmallVector<PlainLaunch, 0> launches;
  for (Operation *op : ops) {
    if (const RowProgram *program = owners.lookup(op)) {
      if (op == program->steps.back().op)
        launches.append(launchRowProgram(*program, overlaps));
      continue;
    }
    AccessPatterns patterns(op);
    launches.push_back(
        {moveToLaunch(rewriter, op->getNumResults() ? snapshot(op) : op),
         patterns});
  }

  SmallVector<Region *> bodies;
  for (PlainLaunch &launch : launches) {
    if (failed(lowerPackedAccesses(rewriter, launch.op)))
      return failure();
    bodies.push_back(&launch.op.getBody());
  }
  sinkScalars(rewriter, function, bodies);
  for (const PlainLaunch &launch : launches)
    outline(rewriter, launch.op, launch.patterns, kernels, overlaps);
  (void)runRegionDCE(rewriter, function.getBody());
  return checkHostReadsNothing(function);
}

namespace {
struct LaunchGeneric : splitk::impl::LaunchGenericPassBase<LaunchGeneric> {
  using Base::Base;

  FailureOr<bool> mayOverlap() {
    if (chip.empty())
      return false;
    Location loc = getOperation().getLoc();
    const Chip *target = lookupChip(chip);
    if (!target)
      return emitError(loc) << describeUnknownChip(chip);
    PlanAttr pinned = parsePlanFields(pins, loc);
    if (!pinned)
      return failure();
    return target->hasDependentLaunch() && pinned.getOverlap() != Overlap::None;
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<bool> overlaps = mayOverlap();
    if (failed(overlaps))
      return signalPassFailure();
    SmallVector<std::pair<func::FuncOp, SmallVector<Operation *>>> functions;
    for (auto function : module.getOps<func::FuncOp>()) {
      guardAgainstFolds(function);
      structureCopies(function);
      serializeHostLoops(function);
      moveStackToWorkspace(function);
      storeScalarsOfProducts(function);
      if (SmallVector<Operation *> work =
              llvm::filter_to_vector(getHostOps(function), isDeviceWork);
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
      if (failed(launchWork(function, work, kernels, *overlaps)))
        return signalPassFailure();

    OpPassManager cleanUp(gpu::GPUModuleOp::getOperationName());
    cleanUp.addPass(createExpandViewsPass());
    cleanUp.addPass(createLowerAffinePass());
    cleanUp.addPass(createCSEPass());
    if (failed(runPipeline(cleanUp, device)))
      signalPassFailure();
  }
};
} // namespace
