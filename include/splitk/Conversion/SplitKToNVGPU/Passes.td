//===- Passes.td - From plans to kernels ----------------------------------===//

#ifndef SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_TD
#define SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def SplitKSplit : Pass<"splitk-split"> {
  let summary = "Turn a gemm with a second kernel into partial_gemm and reduce";
  let description = [{
    A `splitk.gemm` on memrefs whose plan has `combine = parallel` and more than
    one part becomes a `splitk.partial_gemm` into a new buffer of partial sums,
    and a `splitk.reduce` that takes over the epilogue. Other plans need only one
    kernel, and their ops stay as they are.
  }];
  let dependentDialects = ["arith::ArithDialect", "memref::MemRefDialect"];
}

def SplitKOutlineKernels : Pass<"splitk-outline-kernels", "ModuleOp"> {
  let summary = "Give each planned op a kernel of block-level ops";
  let description = [{
    Builds a `gpu.func` from a schedule, a main loop, a combine and an epilogue,
    and replaces the op by a `gpu.launch_func`. Whatever the plan assumes about
    dynamic sizes, strides and addresses becomes a `cf.assert` before the launch.
    Ops that would get the same kernel share it.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "cf::ControlFlowDialect", "gpu::GPUDialect",
    "memref::MemRefDialect", "NVVM::NVVMDialect", "scf::SCFDialect",
  ];
}

def SplitKLowerBlocks : Pass<"splitk-lower-blocks"> {
  let summary = "Lower the parts of a kernel to loops, copies and warp-level ops";
  let dependentDialects = [
    "arith::ArithDialect", "gpu::GPUDialect", "LLVM::LLVMDialect",
    "memref::MemRefDialect", "nvgpu::NVGPUDialect", "NVVM::NVVMDialect",
    "scf::SCFDialect", "vector::VectorDialect",
  ];
}

def SplitKLowerWarps : Pass<"splitk-lower-warps"> {
  let summary = "Lower register tiles and warp-level ops to nvgpu";
  let description = [{
    Each tile becomes the 32-bit words that one thread holds of it. Multiplies
    become `nvgpu.mma.sync` wherever that op can say them, and `nvvm` ops or
    intrinsics otherwise: for unsigned or wrapping integers, fp8, the larger f64
    shapes and `wgmma`.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "gpu::GPUDialect", "LLVM::LLVMDialect",
    "math::MathDialect", "memref::MemRefDialect", "nvgpu::NVGPUDialect",
    "NVVM::NVVMDialect", "vector::VectorDialect",
  ];
}

#endif // SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_TD
