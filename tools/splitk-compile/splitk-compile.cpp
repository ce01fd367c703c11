//===- splitk-compile.cpp - Compiles IR to kernels ------------------------===//

#include "splitk/Tools/Tools.h"

int main(int argc, char **argv) {
  return mlir::splitk::compileMain(argc, argv);
}
