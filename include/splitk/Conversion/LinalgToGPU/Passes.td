//===- Passes.td - Kernels for what is not a product ----------------------===//

#ifndef SPLITK_CONVERSION_LINALGTOGPU_PASSES_TD
#define SPLITK_CONVERSION_LINALGTOGPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def FuseElementwisePass : Pass<"splitk-fuse-elementwise", "func::FuncOp"> {
  let summary = "Fuses the linalg ops that no product has taken";
  let description = [{
    Applies upstream's elementwise fusion, which keeps every rounding, to
    producers that have one use. Nothing is fused into a reduction that would
    then compute it more than once, or into an op that would outgrow a kernel.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::linalg::LinalgDialect",
  ];
}

def LaunchGenericPass : Pass<"splitk-launch-generic", "ModuleOp"> {
  let summary = "Makes plain kernels of the remaining ops on buffers";
  let description = [{
    Linalg ops on memrefs that work on the same rows share a kernel: reductions
    of a row, and ops on its elements or its results. So do elementwise ops of
    one size. What no other op reads is not stored. Threads share each row, and
    make accesses of up to 16 bytes. Where that depends on dynamic sizes or
    strides, the host chooses between two kernels. A very long reduction is cut
    into parts, which a second kernel combines.

    Any other linalg op, or an `scf.parallel`, gets one thread for each point of
    its parallel loops; that thread runs the reductions in order. Any other
    loop, load or store gets one thread. Float arithmetic on scalars moves into
    the kernels that use it. What addresses, dynamic sizes and strides must
    satisfy is asserted, and a linalg op that reads its own output at other
    indices is an error.

    If `chip` has dependent launch and `pins` do not say `overlap = none`, each
    kernel may start while the one before it runs. It lets the next one start at
    once, and waits for the one before at its first access of memory.
  }];
  let options = [
    Option<"chip", "chip", "std::string", [{""}],
           "The chip, such as sm_90a. Without one, no launches overlap">,
    Option<"pins", "pins", "std::string", [{""}],
           "Fields of a plan, of which only `overlap` counts">,
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::NVVM::NVVMDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::splitk::SplitKDialect",
    "::mlir::vector::VectorDialect",
  ];
}

#endif // SPLITK_CONVERSION_LINALGTOGPU_PASSES_TD
