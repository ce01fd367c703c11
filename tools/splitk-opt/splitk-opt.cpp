//===- splitk-opt.cpp - Runs passes on IR ---------------------------------===//

#include "splitk/Pipelines/Pipelines.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::splitk::registerDialects(registry);
  mlir::splitk::registerPasses();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "splitk optimizer driver\n", registry));
}
