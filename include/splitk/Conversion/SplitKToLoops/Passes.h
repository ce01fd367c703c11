//===- Passes.h - The passes of the oracle --------------------------------===//

#ifndef SPLITK_CONVERSION_SPLITKTOLOOPS_PASSES_H
#define SPLITK_CONVERSION_SPLITKTOLOOPS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Conversion/SplitKToLoops/Passes.h.inc"

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_SPLITKTOLOOPS_PASSES_H
