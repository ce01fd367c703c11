//===- Oracle.cpp - The reference that kernels are checked against --------===//

#include "splitk/Pipelines/Oracle.h"

#include "splitk/Conversion/SplitKToLoops/Passes.h"
#include "splitk/Preparation/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"

using namespace mlir;

void splitk::buildOraclePipeline(OpPassManager &pm) {
  pm.addPass(createDropForeignPass());
  pm.addPass(createDropSignsPass());
  pm.addPass(createRetypeCodesPass());
  pm.addPass(createDecomposePass());
  pm.addPass(createWidenSumsPass());
  pm.addPass(createConvertSplitKToLoopsPass());
  pm.addPass(createLinalgToLoopsPass());
  pm.addPass(createExpandViewsPass());
  pm.addPass(createLowerAffinePass());
  // LLVM's powi takes no 64-bit exponent.
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createLowerToHostPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}
