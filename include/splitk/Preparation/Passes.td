//===- Passes.td - Passes that ready a function for lowering --------------===//

#ifndef SPLITK_PREPARATION_PASSES_TD
#define SPLITK_PREPARATION_PASSES_TD

include "mlir/Pass/PassBase.td"

def CheckCallsPass : Pass<"splitk-check-calls", "ModuleOp"> {
  let summary = "Refuses a tree of calls that is too large to inline";
  let description = [{
    Calls may be nested 256 deep, and inlining them may add 100,000 ops to the
    public functions.
  }];
}

def DropForeignPass : Pass<"splitk-drop-foreign", "ModuleOp"> {
  let summary = "Removes what a module holds for other tools";
  let description = [{
    Removes the module's ops that no public function needs, other than kernels,
    and the attributes of dialects that splitk does not compile.
  }];
}

def DropSignsPass : Pass<"splitk-drop-signs", "ModuleOp"> {
  let summary = "Makes signed and unsigned integers signless";
  let description = [{
    Changes types such as `tensor<4xui8>` to `tensor<4xi8>` in all values,
    functions and constants, and removes the casts that then do nothing. No bit
    changes, since only ops give a sign a meaning.
  }];
}

def RetypeCodesPass : Pass<"splitk-retype-codes", "ModuleOp"> {
  let summary = "Holds f4E2M1FN and f8E8M0FNU in integers";
  let description = [{
    Changes these types to i4 and i8 in all values, functions and constants. An op
    that computes with one gets an `arith.bitcast` of its scalar, in a
    `linalg.generic` if it was on tensors. So no later pass stores either type.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def HideConstantsPass : Pass<"splitk-hide-constants"> {
  let summary = "Keeps fusion from changing the bits of a math function";
  let description = [{
    A function of a constant is folded, and a constant power is multiplied out,
    to other bits than a kernel computes. Whether an input of a linalg op is seen
    to be constant depends on what is fused, and so on sizes. This passes each
    such operand through `fma(x, 1, -0)`, which only LLVM sees through.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def DecomposePass : Pass<"splitk-decompose"> {
  let summary = "Rewrites composite ops as structured linalg ops";
  let description = [{
    Rewrites `linalg.softmax`, `linalg.pack`, `linalg.unpack`, `memref.copy`,
    `tensor.bitcast` and `arith` and `math` ops on tensors, so that later passes
    see only ops that have indexing maps and a body. A `tensor.reshape` becomes
    two views, and `math` ops on `index` compute in i64. All arithmetic is
    guarded, so that no later fold changes a result.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def WidenSumsPass : Pass<"splitk-widen-sums"> {
  let summary = "Holds the float sums of linalg ops in at least f32";
  let description = [{
    A linalg op that adds up values in a float type narrower than f32 adds them
    in f32 instead, and rounds once at the end. If the terms are products, those
    are not rounded either. This is what `convert-linalg-to-splitk` does to a
    contraction; the pass does it for the other sums, and for the oracle.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def BufferizePass : Pass<"splitk-bufferize", "ModuleOp"> {
  let summary = "Turns tensors into memrefs, by splitk's calling convention";
  let description = [{
    Runs One-Shot Bufferize. A tensor argument becomes a memref with the
    identity layout, which is never written. Each tensor result becomes a whole
    allocation of its own. Nothing is freed, since allocations end up in the
    caller's workspace. IR without tensors is not changed. A chain of more than
    256 slices and reshapes, each of the one before, is refused; an insertion
    counts as two.

    What is materialized in a `restrict` memref is computed there, unless other
    ops touch memrefs. An `scf.for` is left carrying no buffer: a tensor that it
    cannot update in place alternates between two, and so must keep its sizes.
  }];
  let options = [
    Option<"literal", "literal", "bool", "false",
           "Leave loops and destinations as One-Shot Bufferize makes them">,
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
  ];
}

def ExpandViewsPass : Pass<"splitk-expand-views"> {
  let summary = "Rewrites views of memrefs as arithmetic on strides";
  let description = [{
    Like `expand-strided-metadata`, but also takes a `memref.expand_shape` that
    cuts an axis into several dynamic ones, on which that pass crashes.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect"];
}

#endif // SPLITK_PREPARATION_PASSES_TD
