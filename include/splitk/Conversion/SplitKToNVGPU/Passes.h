//===- Passes.h - From plans to kernels -----------------------------------===//

#ifndef SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_H
#define SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::splitk {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "splitk/Conversion/SplitKToNVGPU/Passes.h.inc"

} // namespace mlir::splitk

#endif // SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_H
