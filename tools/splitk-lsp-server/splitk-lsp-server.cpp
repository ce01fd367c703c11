//===- splitk-lsp-server.cpp - Diagnostics and navigation for editors -----===//

#include "splitk/Pipelines/Pipelines.h"

#include "mlir/Dialect/Linalg/TransformOps/DialectExtension.h"
#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::splitk::registerDialects(registry);
  mlir::linalg::registerTransformDialectExtension(registry);
  return mlir::failed(mlir::MlirLspServerMain(argc, argv, registry));
}
