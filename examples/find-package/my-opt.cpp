//===- my-opt.cpp - Another project's opt tool, with splitk in it ---------===//

#include "splitk/Pipelines/Pipelines.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::splitk::registerDialects(registry);
  mlir::splitk::registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "my optimizer driver\n", registry));
}
