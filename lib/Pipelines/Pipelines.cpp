//===- Pipelines.cpp - From linalg down to a binary -----------------------===//

#include "splitk/Pipelines/Pipelines.h"

#include "splitk/Binary/Passes.h"
#include "splitk/Conversion/ExpandMath/Passes.h"
#include "splitk/Conversion/KernelsToNVVM/Passes.h"
#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/Conversion/LinalgToSplitK/Passes.h"
#include "splitk/Conversion/SplitKToNVGPU/Passes.h"
#include "splitk/Planning/Passes.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::splitk;

/// A prologue rules out some tiles and instructions, which `pins` may ask for.
static PrologueFusion choosePrologues(StringRef pins) {
  static constexpr StringLiteral kHarmless[] = {
      "", "chip", "partitions", "combine", "overlap", "constant_b", "evict_b"};
  auto isHarmless = [](StringRef field) {
    return llvm::is_contained(kHarmless, field.split('=').first.trim());
  };
  return llvm::all_of(llvm::split(pins, ','), isHarmless)
             ? PrologueFusion::Auto
             : PrologueFusion::Never;
}

void splitk::buildFrontEndPipeline(OpPassManager &pm, bool batchInvariant,
                                   StringRef pins) {
  pm.addPass(createDropForeignPass());
  pm.addPass(createCheckCallsPass());
  pm.addPass(createDropSignsPass());
  pm.addPass(createRetypeCodesPass());
  pm.addPass(createInlinerPass({}, /*defaultPipelineBuilder=*/nullptr));
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createDecomposePass());
  if (batchInvariant)
    pm.addPass(createHideConstantsPass());
  pm.addPass(
      createConvertLinalgToSplitKPass({.profitableOn = "",
                                       .batchInvariant = batchInvariant,
                                       .prologues = choosePrologues(pins)}));
  pm.addPass(createWidenSumsPass());
  pm.addNestedPass<func::FuncOp>(createFuseElementwisePass());
  pm.addPass(createBufferizePass());
}

void splitk::buildLowerBlocksPipeline(OpPassManager &pm) {
  pm.addPass(createSplitKLowerParts());
  pm.addPass(createSplitKLowerRings());
}

static void addBlockLowering(OpPassManager &pm,
                             const LaunchGenericPassOptions &plain = {}) {
  pm.addPass(createBufferizePass());
  pm.addPass(createLaunchGenericPass(plain));
  pm.addPass(createSplitKSplit());
  pm.addPass(createSplitKOutlineKernels());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
  buildLowerBlocksPipeline(pm.nest<gpu::GPUModuleOp>());
}

static void addWarpLowering(OpPassManager &pm) {
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(createCSEPass());
  kernels.addPass(createSplitKLowerWarps());
  kernels.addPass(createSplitKPairElements());
  kernels.addPass(createCSEPass());
}

void splitk::buildLowerToNVGPUPipeline(OpPassManager &pm) {
  addBlockLowering(pm);
  addWarpLowering(pm);
}

void splitk::buildLowerToNVVMPipeline(OpPassManager &pm) {
  OpPassManager &kernels = pm.nest<gpu::GPUModuleOp>();
  kernels.addPass(memref::createExpandStridedMetadataPass());
  kernels.addPass(createLowerAffinePass());
  kernels.addPass(createExpandMathPass());
  kernels.addPass(createSCFToControlFlowPass());
  kernels.addPass(createSplitKConvertToNVVM());
  kernels.addPass(createConvertNVVMToLLVMPass());
  kernels.addPass(createReconcileUnrealizedCastsPass());
}

void splitk::buildNVVMPipeline(OpPassManager &pm,
                               const PipelineOptions &options) {
  buildFrontEndPipeline(pm, options.batchInvariant, options.pins);
  pm.addPass(createSplitKPlan(
      {options.chip, options.pins, options.batchInvariant, options.tuningFile,
       options.explain, options.maxClusterSize, options.gpu}));
  addBlockLowering(pm, {options.chip, options.pins});
  pm.addPass(createSplitKAttachTarget({options.chip}));
  addWarpLowering(pm);
  buildLowerToNVVMPipeline(pm);
}

void splitk::buildBinaryPipeline(OpPassManager &pm,
                                 const PipelineOptions &options) {
  buildNVVMPipeline(pm, options);
  pm.addPass(createEmitBinaryPass());
}
