//===- Pipelines.cpp - From linalg down to a binary -----------------------===//

#include "splitk/Pipelines/Pipelines.h"

#include "splitk/Conversion/LinalgToGPU/Passes.h"
#include "splitk/Conversion/LinalgToSplitK/Passes.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::splitk;

void splitk::buildFrontEndPipeline(OpPassManager &pm) {
  pm.addPass(createInlinerPass({}, /*defaultPipelineBuilder=*/nullptr));
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createDecomposePass());
  pm.addPass(createConvertLinalgToSplitKPass());
  pm.addPass(createWidenSumsPass());
  pm.addNestedPass<func::FuncOp>(createFuseElementwisePass());
  pm.addPass(createBufferizePass());
}

void splitk::buildLowerToNVGPUPipeline(OpPassManager &pm) {
  pm.addPass(createBufferizePass());
  pm.addPass(createLaunchGenericPass());
}

void splitk::buildNVVMPipeline(OpPassManager &pm,
                               const PipelineOptions &options) {
  buildFrontEndPipeline(pm);
  buildLowerToNVGPUPipeline(pm);
}
