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

def SplitKLowerParts : Pass<"splitk-lower-parts"> {
  let summary = "Lower the parts of a kernel to a pipeline and warp-level ops";
  let description = [{
    The schedule, the combine and the epilogue become loops, loads and stores.
    The main loop becomes a `splitk.pipeline`, whose consumer multiplies as the
    plan's instruction family says. The factors' regions become scalar code.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "gpu::GPUDialect", "LLVM::LLVMDialect",
    "math::MathDialect",
    "memref::MemRefDialect", "NVVM::NVVMDialect", "scf::SCFDialect",
    "vector::VectorDialect",
  ];
}

def SplitKLowerRings : Pass<"splitk-lower-rings"> {
  let summary = "Lower rings and pipelines to copies and barriers in nvgpu";
  let description = [{
    A `threads` ring becomes `nvgpu.device_async_copy`, or loads and stores, and
    block barriers. A `tma` ring becomes a producer warp, `nvgpu.tma.async.load`
    and `nvgpu.mbarrier` ops. `splitk-lower-blocks` runs `splitk-lower-parts` and
    then this pass.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "gpu::GPUDialect", "LLVM::LLVMDialect",
    "memref::MemRefDialect", "NVVM::NVVMDialect", "scf::SCFDialect",
    "vector::VectorDialect",
  ];
}

def SplitKLowerWarps : Pass<"splitk-lower-warps"> {
  let summary = "Lower register tiles and warp-level ops to nvgpu";
  let description = [{
    Each tile becomes the 32-bit words that one thread holds of it, and each
    shared tile a row of memory. Multiplies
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

def SplitKPairElements : Pass<"splitk-pair-elements"> {
  let summary = "Compute the two 16-bit floats of a word together";
  let description = [{
    Rewrites the scalar code behind each `vector.from_elements` of two f16 or bf16
    on packed words. A field of bits becomes a float by taking a fixed exponent,
    whichever shifts and masks spell it; whole numbers are added and subtracted in
    that form; e2m1 moves its bits into place; and other arithmetic goes in pairs.
    Each rewrite gives the same bits, and what none matches stays as it is.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "LLVM::LLVMDialect", "NVVM::NVVMDialect",
    "vector::VectorDialect",
  ];
}

#endif // SPLITK_CONVERSION_SPLITKTONVGPU_PASSES_TD
