//===- Passes.td - The pass that emits PTX --------------------------------===//

#ifndef SPLITK_BINARY_PASSES_TD
#define SPLITK_BINARY_PASSES_TD

include "mlir/Pass/PassBase.td"

def EmitBinaryPass : Pass<"splitk-emit-binary", "::mlir::ModuleOp"> {
  let summary = "Compile each gpu.module to a gpu.binary that holds PTX";
  let description = [{
    Each `gpu.module` must be in the `llvm` and `nvvm` dialects and have one
    `#nvvm.target`. Kernels whose names PTX cannot spell are renamed, along with
    their launches.

    Unlike `gpu-module-to-binary`, this never looks for a CUDA toolkit, refuses
    code that calls a function which it does not define, and fuses no multiply
    with an add unless the IR asks for it.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

#endif // SPLITK_BINARY_PASSES_TD
