//===- Passes.td - Linalg contractions to splitk.gemm ---------------------===//

#ifndef SPLITK_CONVERSION_LINALGTOSPLITK_PASSES_TD
#define SPLITK_CONVERSION_LINALGTOSPLITK_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToSplitKPass : Pass<"convert-linalg-to-splitk"> {
  let summary = "Rewrites contractions, with their neighbours, as splitk.gemm";
  let description = [{
    A linalg op is a contraction if its maps only pick loops and its body adds
    the product of two inputs to its output, whatever the op's name. Inputs may
    be widened first, and integers may have a zero point.

    On tensors, the transposes, broadcasts, reshapes, slices and widening casts
    that lead to a factor fold into its map, and a batch that one factor lacks
    joins the other's rows or columns. The elementwise ops that follow the sum
    become the epilogue, along with those that compute their other operands. On
    memrefs, views stay views, and copies, fills and the ops directly after the
    contraction are taken in where aliasing cannot change the result.

    On tensors, the ops that compute a factor from codes of up to 8 bits become its
    decode region. A factor whose matrices are gathered by an index becomes a
    grouped B, and a sum of scaled products over a batch becomes a fold.

    Two contractions that share a factor and meet in elementwise ops become one
    product of two sums, and so does one whose result is cut in halves that meet.
    The elementwise ops and row reductions that compute A become a prologue, in
    `decode_a`, if all their readers take it and there are few rows.

    Sums are reassociated and held in at least f32. Every other rounding stays.
    A product that cannot be converted is left as it is, with a remark.

    With `batch-invariant`, no size decides the bits of a result. A product of
    floats that other sizes might let the pass convert is then an error. Linalg
    does not say which loops count tokens, so each product is marked
    `splitk.any_extent`, for which the planner's batch-invariant mode derives
    the order of addition from K and the types alone.
  }];
  let options = [
    Option<"profitableOn", "profitable-on", "std::string", "",
           "Take only the products that splitting K should speed up on this chip">,
    Option<"batchInvariant", "batch-invariant", "bool", "false",
           "Make the bits of a result independent of the number of tokens">,
    Option<"prologues", "prologues", "::mlir::splitk::PrologueFusion",
           "::mlir::splitk::PrologueFusion::Auto",
           "When to compute A in the product: auto, always or never", [{
             ::llvm::cl::values(
               clEnumValN(::mlir::splitk::PrologueFusion::Auto, "auto",
                          "Where that is expected to be faster"),
               clEnumValN(::mlir::splitk::PrologueFusion::Always, "always",
                          "Wherever that saves a kernel"),
               clEnumValN(::mlir::splitk::PrologueFusion::Never, "never",
                          "Only from codes"))
           }]>,
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect",
    "::mlir::splitk::SplitKDialect",
  ];
}

#endif // SPLITK_CONVERSION_LINALGTOSPLITK_PASSES_TD
