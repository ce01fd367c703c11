//===- splitk-run.cpp - Runs, checks, times and tunes IR ------------------===//

#include "splitk/Tools/Tools.h"

int main(int argc, char **argv) { return mlir::splitk::runMain(argc, argv); }
