//===- Passes.td - The pass that lowers host code -------------------------===//

#ifndef SPLITK_CONVERSION_HOSTTOLLVM_PASSES_TD
#define SPLITK_CONVERSION_HOSTTOLLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def HostToLLVMPass : Pass<"splitk-host-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower the functions that launch kernels to the llvm dialect";
  let description = [{
    Follows `splitk-pipeline`, and leaves what upstream's `gpu-to-llvm` leaves:
    the `llvm` dialect, `gpu.binary` and `gpu.launch_func`. The result calls the
    functions of `splitk-c/Host.h`.

    - Allocations and constants that kernels use move to the GPU. One that is
      neither freed nor returned is freed after its last use. The host may reach
      such a buffer only by `gpu.memcpy`, and a declaration may take it only as
      an argument with the attribute `splitk.device`.
    - Launches go on the caller's stream, and nothing waits for them. One with an
      empty grid is skipped.
    - So do `gpu.alloc`, `gpu.dealloc`, `gpu.memcpy` and `gpu.wait` if they have no
      tokens. The last two wait for that stream.
    - Ops of dialects that the pass does not know are left for later passes.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::func::FuncDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect",
  ];
}

#endif // SPLITK_CONVERSION_HOSTTOLLVM_PASSES_TD
