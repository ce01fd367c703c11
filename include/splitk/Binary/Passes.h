//===- Passes.h - The pass that emits PTX ---------------------------------===//

#ifndef SPLITK_BINARY_PASSES_H
#define SPLITK_BINARY_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Binary/Passes.h.inc"

} // namespace mlir::splitk

#endif // SPLITK_BINARY_PASSES_H
