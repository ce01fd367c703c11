//===- Pipelines.cpp - From linalg down to a binary -----------------------===//

#include "splitk/Pipelines/Pipelines.h"

#include "splitk/Conversion/LinalgToSplitK/Passes.h"
#include "splitk/Preparation/Passes.h"

using namespace mlir;
using namespace mlir::splitk;

void splitk::buildFrontEndPipeline(OpPassManager &pm) {
  pm.addPass(createDecomposePass());
  pm.addPass(createConvertLinalgToSplitKPass());
  pm.addPass(createBufferizePass());
}

void splitk::buildLowerToNVGPUPipeline(OpPassManager &pm) {}

void splitk::buildNVVMPipeline(OpPassManager &pm,
                               const PipelineOptions &options) {
  buildFrontEndPipeline(pm);
  buildLowerToNVGPUPipeline(pm);
}
