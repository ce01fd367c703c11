//===- OptMain.cpp - splitk-opt -------------------------------------------===//

#include "FatalErrors.h"

#include "splitk/Pipelines/Pipelines.h"
#include "splitk/Tools/Tools.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int mlir::splitk::optMain(int argc, char **argv) {
  exitOnFatalErrors();
  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "splitk optimizer driver\n", registry));
}
