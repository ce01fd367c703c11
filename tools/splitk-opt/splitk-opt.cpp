//===- splitk-opt.cpp - Runs passes on IR ---------------------------------===//

#include "splitk/Tools/Tools.h"

int main(int argc, char **argv) { return mlir::splitk::optMain(argc, argv); }
