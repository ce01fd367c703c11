//===- Tools.h - The command-line tools, as functions ---------------------===//
//
// Each is a tool's whole `main`. Call at most one, once, in a process.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_TOOLS_TOOLS_H
#define SPLITK_TOOLS_TOOLS_H

namespace mlir::splitk {

int optMain(int argc, char **argv);
int compileMain(int argc, char **argv);
int runMain(int argc, char **argv);

} // namespace mlir::splitk

#endif // SPLITK_TOOLS_TOOLS_H
