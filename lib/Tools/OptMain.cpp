//===- OptMain.cpp - splitk-opt -------------------------------------------===//

#include "FatalErrors.h"

#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Tools/Tools.h"

#include "mlir/Dialect/Linalg/TransformOps/DialectExtension.h"
#include "mlir/Dialect/Transform/Transforms/Passes.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int mlir::splitk::optMain(int argc, char **argv) {
  exitOnFatalErrors();
  DialectRegistry registry;
  registerDialects(registry);
  linalg::registerTransformDialectExtension(registry);
  registerPasses();
  transform::registerInterpreterPass();
  registerCanonicalizerPass();
  registerCSEPass();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "splitk optimizer driver\n", registry));
}
