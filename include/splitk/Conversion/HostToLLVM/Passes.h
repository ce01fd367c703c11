//===- Passes.h - The pass that lowers host code --------------------------===//

#ifndef SPLITK_CONVERSION_HOSTTOLLVM_PASSES_H
#define SPLITK_CONVERSION_HOSTTOLLVM_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Conversion/HostToLLVM/Passes.h.inc"

/// Makes `gpu-to-llvm` and `convert-to-llvm` refuse host code that they would
/// get wrong, and name the pass that takes it.
void registerConvertToLLVMExtension(DialectRegistry &registry);

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_HOSTTOLLVM_PASSES_H
