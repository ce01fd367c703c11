//===- Passes.h - Planning ------------------------------------------------===//

#ifndef SPLITK_PLANNING_PASSES_H
#define SPLITK_PLANNING_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Planning/Passes.h.inc"

} // namespace mlir::splitk

#endif // SPLITK_PLANNING_PASSES_H
