//===- Ptxas.h - Assembles PTX with NVIDIA's assembler --------------------===//

#ifndef SPLITK_LIB_COMPILER_PTXAS_H
#define SPLITK_LIB_COMPILER_PTXAS_H

#include "llvm/Support/Error.h"

#include <string>

namespace mlir::splitk {

/// Returns the cubin that the `ptxas` on PATH makes of `ptx`.
llvm::Expected<std::string> assemble(llvm::StringRef ptx, llvm::StringRef chip);

} // namespace mlir::splitk

#endif // SPLITK_LIB_COMPILER_PTXAS_H
