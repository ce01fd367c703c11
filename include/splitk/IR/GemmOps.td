//===- GemmOps.td - Whole products and their epilogues --------------------===//

#ifndef SPLITK_IR_GEMMOPS_TD
#define SPLITK_IR_GEMMOPS_TD

include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "splitk/IR/Attributes.td"
include "splitk/IR/Interfaces.td"
include "splitk/IR/Types.td"

def SplitK_Scalar : AnyTypeOf<[AnySignlessInteger, AnyFloat]>;
def SplitK_Matrix : AnyTypeOf<[RankedTensorOf<[SplitK_Scalar]>,
                               MemRefOf<[SplitK_Scalar]>]>;
def SplitK_EpilogueInput : AnyTypeOf<[SplitK_Matrix, SplitK_Scalar]>;

class SplitK_ProductOp<string mnemonic, list<Trait> traits = []>
    : SplitK_Op<mnemonic, [
    IsolatedFromAbove, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<IndexedOpInterface>,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                              ["reifyResultShapes"]>] # traits> {
  let results = (outs Optional<AnyRankedTensor>:$result);
  let useCustomPropertiesEncoding = 1;
  let hasRegionVerifier = 1;
  code commonDeclarations = [{
    MutableOperandRange getDpsInitsMutable() { return getOutputMutable(); }

    /// The type in which sums are held.
    Type getAccumulatorType();
  }];
  let extraClassDeclaration = commonDeclarations;
}

def SplitK_GemmOp : SplitK_ProductOp<"gemm", [ProductOpInterface]> {
  let summary = "A matrix product with a fused epilogue";
  let description = [{
    Computes `output[m, n] = epilogue(sum_k a[m, k] * b[k, n], inputs[m, n]...)`
    on tensors or on memrefs.

    The epilogue runs once for each element. It takes the finished sum, whose
    type is that of the accumulator, and then one element of each further input.
    It may hold pure scalar `arith` and `math` ops, `splitk.linear_combination`
    and `splitk.saturate`. Products are widened to the accumulator's type and
    added in an order that the plan fixes. The output's old value is not read;
    to update it in place, pass it as an input too, with the same map. Otherwise
    a memref output must overlap neither another operand nor itself.

    `indexing_maps` has one map for each operand, from `(m, n, k)` or, with a
    batch, `(b, m, n, k)`. A dimension may be spread over several axes with
    `floordiv` and `mod`, as in the interleaved `(k floordiv 32, m, k mod 32)`,
    and an axis of size one may be indexed by 0. Without the attribute, A is M by
    K, B is K by N, a third axis in front is the batch, and inputs of lower rank
    are broadcast as in NumPy.

    ```mlir
    %d = splitk.gemm
        ins(%a, %b, %bias : tensor<8x4096xf16>, tensor<4096x64xf16>, tensor<64xf32>)
        outs(%empty : tensor<8x64xf16>) {
    ^bb0(%sum: f32, %column: f32):
      %biased = arith.addf %sum, %column : f32
      %half = arith.truncf %biased : f32 to f16
      splitk.yield %half : f16
    } -> tensor<8x64xf16>
    ```

    Elements of type i4 are packed two to a byte, the low half first.

    Three more regions may come before the epilogue. Each takes as many of the
    further inputs as it has arguments after its first, in this order:

    | region | first argument | yields | its inputs may use |
    | --- | --- | --- | --- |
    | `decode_a` | what A stores | the element of A that is multiplied | b, m, k |
    | `decode_b` | what B stores | the same for B | b, n, k |
    | `fold` | the sum over `period` elements of K | what to add to the total | b, m, n, and the period's first k |

    Elements of the product may share an element of what these regions read, so
    its map may leave digits out: `k floordiv 8` for eight codes in a word, and
    `k floordiv 128` for a group's scale. Such an axis has just the size that the
    dimension needs. The regions may also hold `splitk.index` and
    `splitk.lookup`, and `decode_a` a `splitk.row_reduce`. An argument of type `!splitk.table` stands for a whole
    operand of static shape, whose map has no results.

    ```mlir
    %y = splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                                       affine_map<(m, n, k) -> (n, k)>,
                                       affine_map<(m, n, k) -> (n, k floordiv 128)>,
                                       affine_map<(m, n, k) -> (m, n)>]}
        ins(%x, %w, %scales : tensor<8x4096xf16>, tensor<64x4096xi4>, tensor<64x32xf16>)
        outs(%empty : tensor<8x64xf32>) decode_b {
    ^bb0(%code: i4, %scale: f16):
      %real = arith.sitofp %code : i4 to f16
      %weight = arith.mulf %real, %scale : f16
      splitk.yield %weight : f16
    } {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    } -> tensor<8x64xf32>
    ```

    With `sums = 2`, A is multiplied by a second B too, as by a gate's and an up
    projection's weights. That B follows the fold's inputs, and then come its own
    inputs for `decode_b` and `fold`. Each has the shape, the element type and the
    map of its counterpart. The epilogue takes both sums.

    With a `grouping`, b is not a batch but the group of row m, and the first of
    the further inputs says which that is. It holds signed i32 or i64.

    | `grouping` | its map | the group of row m |
    | --- | --- | --- |
    | `#splitk.grouping<offsets>` | `(b)` | the first whose entry is above m |
    | `#splitk.grouping<indices>` | `(m)` | entry m, if that is a group's number |

    The number of groups is static. With `indices`, it is the size of the axes
    that b indexes, or 1 if there are none. A and the output have no such axis.
    Rows may share a row of A, as in `(m floordiv 8, k)`. A row without a group
    has a sum of zero, and its epilogue reads zero from inputs that b indexes.
  }];
  let arguments = (ins
    SplitK_Matrix:$a,
    SplitK_Matrix:$b,
    Arg<Variadic<SplitK_EpilogueInput>, "the groups, and what the regions read">:$inputs,
    SplitK_Matrix:$output,
    OptionalAttr<AffineMapArrayAttr>:$indexing_maps,
    SplitK_Flags:$flags,
    OptionalAttr<SplitK_PlanAttr>:$plan,
    SplitK_Period:$period,
    OptionalAttr<SplitK_GroupingAttr>:$grouping,
    SplitK_Sums:$sums);
  let regions = (region SizedRegion<1>:$epilogue,
                        VariadicRegion<MaxSizedRegion<1>>:$factor_regions);
  let assemblyFormat = [{
    attr-dict
    `ins` `(` $a `,` $b (`,` $inputs^)? `:`
              type($a) `,` type($b) (`,` type($inputs)^)? `)`
    `outs` `(` $output `:` type($output) `)` `` custom<FactorRegions>($factor_regions)
    custom<ClosedRegion>($epilogue) (`->` type($result)^)?
  }];
}

def SplitK_PartialGemmOp : SplitK_ProductOp<"partial_gemm", [ProductOpInterface]> {
  let summary = "The product of each slice of K";
  let description = [{
    Cuts K into S slices and writes the product of slice s to `output[s]`. The
    output is S by M by N, or S by batch by M by N. Where the slices end is up to
    the plan; a slice may be empty, and then its sums are zero. With a
    `cluster_size` of C, each output slice is the sum of C partitions.

    The last region converts each partial sum before it is stored. The others,
    the further inputs and the groups are as for `splitk.gemm`, and so is
    `indexing_maps`, but for having no map of the output.

    ```mlir
    %p = splitk.partial_gemm ins(%a, %b : tensor<8x4096xf16>, tensor<4096x64xf16>)
                             outs(%empty : tensor<4x8x64xf32>) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    } -> tensor<4x8x64xf32>
    ```
  }];
  let arguments = (ins
    SplitK_Matrix:$a,
    SplitK_Matrix:$b,
    Variadic<SplitK_EpilogueInput>:$inputs,
    SplitK_Matrix:$output,
    OptionalAttr<AffineMapArrayAttr>:$indexing_maps,
    SplitK_Flags:$flags,
    OptionalAttr<SplitK_PlanAttr>:$plan,
    SplitK_Period:$period,
    OptionalAttr<SplitK_GroupingAttr>:$grouping);
  let regions = (region SizedRegion<1>:$conversion,
                        VariadicRegion<MaxSizedRegion<1>>:$factor_regions);
  let assemblyFormat = [{
    attr-dict
    `ins` `(` $a `,` $b (`,` $inputs^)? `:`
              type($a) `,` type($b) (`,` type($inputs)^)? `)`
    `outs` `(` $output `:` type($output) `)` `` custom<FactorRegions>($factor_regions)
    custom<ClosedRegion>($conversion) (`->` type($result)^)?
  }];
  let extraClassDeclaration = commonDeclarations # [{
    uint64_t getSums() { return 1; }
  }];
}

def SplitK_ReduceOp : SplitK_ProductOp<"reduce"> {
  let summary = "Adds partial sums in a fixed order";
  let description = [{
    `partials` is S by M by N, or S by batch by M by N. Each accumulator starts
    at `initial`, which is +0 unless given, and takes slices 0 to S-1 in turn.
    Then the epilogue runs on it, as in `splitk.gemm`.

    The optional `combiner` maps an accumulator and a partial sum to the next
    accumulator. Without it, the partial sum is converted to the accumulator's
    type and added; integers are signed and wrap. `indexing_maps` has the maps of
    the further inputs and the output, from `(m, n)` or `(b, m, n)`. A `grouping`
    is as for `splitk.gemm`, and lets the epilogue read inputs by group.

    ```mlir
    %d = splitk.reduce ins(%p : tensor<4x8x64xf32>) outs(%empty : tensor<8x64xf16>)
        combiner {
    ^bb0(%largest: f32, %next: f32):
      %max = arith.maximumf %largest, %next : f32
      splitk.yield %max : f32
    } {
    ^bb0(%largest: f32):
      %half = arith.truncf %largest : f32 to f16
      splitk.yield %half : f16
    } -> tensor<8x64xf16>
    ```
  }];
  let arguments = (ins
    SplitK_Matrix:$partials,
    Arg<Variadic<SplitK_EpilogueInput>, "what the epilogue reads">:$inputs,
    SplitK_Matrix:$output,
    OptionalAttr<AffineMapArrayAttr>:$indexing_maps,
    OptionalAttr<TypedAttrInterface>:$initial,
    OptionalAttr<SplitK_PlanAttr>:$plan,
    OptionalAttr<SplitK_GroupingAttr>:$grouping);
  let regions = (region MaxSizedRegion<1>:$combiner, SizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    attr-dict
    `ins` `(` $partials (`,` $inputs^)? `:`
              type($partials) (`,` type($inputs)^)? `)`
    `outs` `(` $output `:` type($output) `)`
    (`combiner` custom<ClosedRegion>($combiner)^)?
    custom<ClosedRegion>($epilogue) (`->` type($result)^)?
  }];
}

def SplitK_YieldOp : SplitK_Op<"yield", [Pure, ReturnLike, Terminator]> {
  let summary = "Ends a region with its value";
  let description = [{
    Ends each region of the dialect. A schedule's body and a producer yield
    nothing.

    ```mlir
    splitk.yield %sum : f32
    ```
  }];
  let arguments = (ins Optional<AnyType>:$value);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, Value()); }]>];
  let assemblyFormat = "attr-dict ($value^ `:` type($value))?";
}

def SplitK_IndexOp : SplitK_Op<"index", [Pure]> {
  let summary = "A coordinate of the element that a region computes";
  let description = [{
    Stands in a `decode_a`, a `decode_b` or a `fold`, and takes one of the
    dimensions that the region's inputs may use.

    ```mlir
    %k = splitk.index k
    ```
  }];
  let arguments = (ins SplitK_DimAttr:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$dim attr-dict";
}

def SplitK_LookupOp : SplitK_Op<"lookup", [Pure, TypesMatchWith<
    "the result is an element of the table", "table", "result",
    "::llvm::cast<TableType>($_self).getElementType()">]> {
  let summary = "Reads an operand at computed indices";
  let description = [{
    Takes an index for each axis of the operand behind `table`. The result is zero
    if any is out of range. A table of up to 32 elements of up to 32 bits is kept
    in a warp's registers, and any other is read from memory for each element.

    ```mlir
    %value = splitk.lookup %values[%code] : !splitk.table<f32>
    ```
  }];
  let arguments = (ins SplitK_TableType:$table, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$table `[` $indices `]` attr-dict `:` qualified(type($table))";
}

def SplitK_RowReduceOp : SplitK_Op<"row_reduce",
    [Pure, SameOperandsAndResultType]> {
  let summary = "Combines a value over all of a row of A";
  let description = [{
    Stands in a `decode_a`. The result is the same for each element of a row: the
    `addf`, `maximumf`, `minimumf`, `maxnumf` or `minnumf` of what `value` is at
    each k, in an order that the plan fixes. Each block works it out for itself,
    so this suits products of few rows.

    ```mlir
    %square = arith.mulf %x, %x : f32
    %total = splitk.row_reduce addf %square : f32
    ```
  }];
  let arguments = (ins AtomicRMWKindAttr:$kind, AnyTypeOf<[F32, F64]>:$value);
  let results = (outs AnyTypeOf<[F32, F64]>:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    /// Builds the result for a row without elements.
    Value createIdentity(OpBuilder &builder);
    Value createCombination(OpBuilder &builder, Value x, Value y);
  }];
  let hasVerifier = 1;
}

def SplitK_LinearCombinationOp : SplitK_Op<"linear_combination",
    [Pure, SameOperandsAndResultType]> {
  let summary = "alpha * sum + beta * c, as CUTLASS computes it";
  let description = [{
    Shorthand for `fma(alpha, sum, beta * select(beta == 0, 0, c))`. An epilogue
    input that only feeds the unchosen side of a `select` is not loaded, if the
    condition is the same for all of M and N. So with such a beta of zero, C may
    be a null pointer; with any beta of zero, it may hold NaNs.

    ```mlir
    %y = splitk.linear_combination %alpha * %sum + %beta * %c : f32
    ```
  }];
  let arguments = (ins SplitK_Scalar:$alpha, SplitK_Scalar:$sum,
                       SplitK_Scalar:$beta, SplitK_Scalar:$c);
  let results = (outs SplitK_Scalar:$result);
  let assemblyFormat = [{
    $alpha `*` $sum `+` $beta `*` $c attr-dict `:` type($result)
  }];
  let extraClassDeclaration = [{
    /// Builds the same value from `arith` and `math` ops.
    Value expand(OpBuilder &builder);
  }];
}

def SplitK_SaturateOp : SplitK_Op<"saturate", [Pure]> {
  let summary = "Rounds to the nearest integer that the result can hold";
  let description = [{
    Ties go to even, and NaN gives 0.

    ```mlir
    %q = splitk.saturate %y : f32 to i8
    %u = splitk.saturate unsigned %y : f32 to i4
    ```
  }];
  let arguments = (ins AnyTypeOf<[F32, F64]>:$input, UnitAttr:$is_unsigned);
  let results = (outs SignlessIntOfWidths<[4, 8, 16, 32]>:$result);
  let assemblyFormat = [{
    (`unsigned` $is_unsigned^)? $input attr-dict `:` type($input) `to` type($result)
  }];
  let extraClassDeclaration = [{
    /// Builds the same value from `arith` and `math` ops.
    Value expand(OpBuilder &builder);
  }];
}

#endif // SPLITK_IR_GEMMOPS_TD
