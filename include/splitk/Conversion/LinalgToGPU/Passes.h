//===- Passes.h - Kernels for what is not a product -----------------------===//

#ifndef SPLITK_CONVERSION_LINALGTOGPU_PASSES_H
#define SPLITK_CONVERSION_LINALGTOGPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Conversion/LinalgToGPU/Passes.h.inc"

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_LINALGTOGPU_PASSES_H
