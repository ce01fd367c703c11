//===- Passes.td - Scalar math without libdevice --------------------------===//

#ifndef SPLITK_CONVERSION_EXPANDMATH_PASSES_TD
#define SPLITK_CONVERSION_EXPANDMATH_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandMathPass : Pass<"splitk-expand-math", "::mlir::gpu::GPUModuleOp"> {
  let summary = "Rewrite scalar math into instructions that the GPU has";
  let description = [{
    Upstream lowers `math` ops, and a few `arith` ops, to calls into libdevice,
    which is part of the CUDA toolkit. This pass rewrites them first, into plain
    arithmetic and LLVM intrinsics, so that emitting PTX needs no toolkit. It
    also expands casts to and from `f8E4M3FN` and `f8E5M2`, and casts from
    `f4E2M1FN` and `f8E8M0FNU`.

    Types narrower than `f32` are computed in `f32` and rounded once. Fast-math
    flags are dropped, so every rounding of the source is kept. An op that
    cannot be expanded is an error. `docs/epilogue-math.md` has the accuracy of
    each function.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::math::MathDialect"];
}

#endif // SPLITK_CONVERSION_EXPANDMATH_PASSES_TD
