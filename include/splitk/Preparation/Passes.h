//===- Passes.h - Passes that ready a function for lowering ---------------===//

#ifndef SPLITK_PREPARATION_PASSES_H
#define SPLITK_PREPARATION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Preparation/Passes.h.inc"

} // namespace mlir::splitk

#endif // SPLITK_PREPARATION_PASSES_H
