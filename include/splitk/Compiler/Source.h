//===- Source.h - An input, its context and its diagnostics ---------------===//

#ifndef SPLITK_COMPILER_SOURCE_H
#define SPLITK_COMPILER_SOURCE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <string>
#include <utility>

namespace mlir::splitk {

/// Parses text or bytecode in a context of its own, so that threads can each
/// compile one, and collects the diagnostics of whatever is then done to it.
class Source {
public:
  Source(StringRef contents, StringRef name);

  /// Null if the input does not parse or verify.
  ModuleOp getModule() const { return *module; }

  /// Returns the warnings and errors so far, with their source lines.
  std::string takeDiagnostics() { return std::exchange(diagnostics, {}); }

private:
  MLIRContext context;
  llvm::SourceMgr manager;
  std::string diagnostics;
  llvm::raw_string_ostream stream;
  SourceMgrDiagnosticHandler handler;
  OwningOpRef<ModuleOp> module;
};

} // namespace mlir::splitk

#endif // SPLITK_COMPILER_SOURCE_H
