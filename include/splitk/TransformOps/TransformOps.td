//===- TransformOps.td - splitk in the transform dialect ------------------===//

#ifndef SPLITK_TRANSFORMOPS_TRANSFORMOPS_TD
#define SPLITK_TRANSFORMOPS_TRANSFORMOPS_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "splitk/IR/Attributes.td"

class SplitK_TransformOp<string mnemonic, list<Trait> traits>
    : Op<Transform_Dialect, "splitk." # mnemonic,
         traits # [TransformOpInterface, TransformEachOpTrait]> {
  let extraClassDeclaration = [{
    DiagnosedSilenceableFailure applyToOne(TransformRewriter &rewriter,
                                           Operation *target,
                                           ApplyToEachResultList &results,
                                           TransformState &state);
  }];
}

def SplitKConvertOp : SplitK_TransformOp<"convert",
    [FunctionalStyleTransformOpTrait, MemoryEffectsOpInterface]> {
  let summary = "Converts chosen contractions to splitk.gemm";
  let description = [{
    Does for each target what `convert-linalg-to-splitk` does, and returns the
    products. Consumes its operand, and erases the ops that it folds or fuses.
    A target that cannot be converted is a silenceable failure that says why.

    ```mlir
    %gemm = transform.splitk.convert %matmul
        : (!transform.any_op) -> !transform.any_op
    ```
  }];
  let arguments = (ins TransformHandleTypeInterface:$target);
  let results = (outs TransformHandleTypeInterface:$gemm);
  let assemblyFormat = "$target attr-dict `:` functional-type(operands, results)";
}

def SplitKPlanOp : SplitK_TransformOp<"plan",
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Gives chosen products a plan";
  let description = [{
    Completes the plan of each target for `chip`, keeping the fields in `pins`
    and those that the target already has. Unlike `splitk-plan`, it chooses one
    plan even if M is dynamic, and assumes nothing of dynamic strides.

    ```mlir
    transform.splitk.plan %gemm for "sm_90a" {pins = #splitk.plan<partitions = 4>}
        : !transform.any_op
    ```
  }];
  let arguments = (ins TransformHandleTypeInterface:$target, StrAttr:$chip,
                       OptionalAttr<SplitK_PlanAttr>:$pins);
  let assemblyFormat = [{
    $target `for` $chip attr-dict `:` type($target)
  }];
  let hasVerifier = 1;
}

#endif // SPLITK_TRANSFORMOPS_TRANSFORMOPS_TD
