//===- Attributes.td - The plan and other attributes ----------------------===//

#ifndef SPLITK_IR_ATTRIBUTES_TD
#define SPLITK_IR_ATTRIBUTES_TD

include "mlir/IR/AttrTypeBase.td"
include "splitk/IR/Dialect.td"
include "splitk/IR/Enums.td"

class SplitK_Attr<string name, string attrMnemonic>
    : AttrDef<SplitK_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def SplitK_GemmFlagsAttr : EnumAttr<SplitK_Dialect, SplitK_GemmFlags, "flags"> {
  let description = [{
    | flag | meaning |
    | --- | --- |
    | `unsigned_a`, `unsigned_b` | That operand's integers are unsigned. |
    | `saturate` | A tensor core's integer sums saturate. Partial sums still wrap when they are added to each other. |
    | `tf32` | f32 operands are rounded to tf32, with ties away from zero. |
    | `shuffled_b` | The columns of B are stored as CUTLASS's `reorder_column` leaves them: in each group of I (32 for 8 bits, 64 for 4), column (I/4)t + 2j + e is at 8j + 2t + e. |
  }];
  let assemblyFormat = "`<` $value `>`";
}

defvar SplitK_Flags = DefaultValuedOptionalAttr<SplitK_GemmFlagsAttr,
                                        "::mlir::splitk::GemmFlags::None">;

defvar SplitK_Period = OptionalAttr<
    ConfinedAttr<I64Attr, [IntPositive, IntPowerOf2, IntMaxValue<1024>]>>;

defvar SplitK_Sums = DefaultValuedOptionalAttr<
    ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<2>]>, "1">;

class Pin<string type, string description>
    : OptionalParameter<"std::optional<" # type # ">", description>;
class CountPin<string description> : Pin<"int64_t", description>;
class ShapePin<string description> : Pin<"TileShape", description> {
  let parser = "parseShapePin($_parser)";
  let printer = "$_printer.getStream() << *$_self";
}
class SwitchPin<string description> : Pin<"bool", description> {
  let printer = [{$_printer << (*$_self ? "true" : "false")}];
}

def FamilyPin : OptionalParameter<"FamilyRef",
    "the instruction family: `simt`, `mma` (mma.sync), `wgmma`, or `wgmma_rs` (A in registers)"> {
  let parser = "parseFamily($_parser)";
  let printer = "$_printer << $_self->getName()";
}

def SplitK_PlanAttr : SplitK_Attr<"Plan", "plan"> {
  let summary = "Every decision about how a product runs";
  let description = [{
    A user may pin any fields. `splitk-plan` keeps those and chooses the rest,
    and the lowerings only obey. Tiles are M x N x K, and describe the swapped
    product when `swap` is set. Their extents are powers of two, but with `wgmma`
    and TMA, N may be any multiple of 8 up to 256.

    ```mlir
    #splitk.plan<block = 64x16x128, partitions = 4, combine = last_arriver>
    ```
  }];
  let parameters = (ins
    OptionalParameter<"StringAttr", "such as `\"sm_90a\"`">:$chip,
    FamilyPin:$main_loop,
    Pin<"Fill", "`threads` or `tma`; by default `tma` for `wgmma` and `wgmma_rs`">:$fill,
    SwitchPin<"compute the transpose, so that N is the instruction's M">:$swap,
    ShapePin<"a block's tile, and the depth of one stage">:$block,
    ShapePin<"a warp's part of it; a warpgroup's for `wgmma`">:$warp,
    ShapePin<"the multiply instruction; 1x1x1 for `simt`">:$instruction,
    CountPin<"buffers in shared memory">:$stages,
    CountPin<"elements in one load of A">:$alignment_a,
    CountPin<"elements in one load of B">:$alignment_b,
    CountPin<"elements in one store of the output">:$alignment_d,
    Pin<"Slicing", "`balanced`, `cutlass` or `stream_k`">:$slicing,
    CountPin<"slices of K">:$partitions,
    CountPin<"blocks that share all the work; with any `slicing` but `stream_k`, each takes whole slices in turn">:$blocks,
    Pin<"Combine", "`parallel`, `last_arriver`, `cluster` or `serial`">:$combine,
    CountPin<"neighbouring slices that a cluster adds first">:$cluster_size,
    CountPin<"neighbouring tiles along M that a cluster has, and loads B for once">:$multicast_m,
    CountPin<"the same along N, for A">:$multicast_n,
    Pin<"BlockOrder", "`n_first` or `m_first`">:$order,
    CountPin<"tiles of the other dimension that the order takes at once">:$swizzle,
    Pin<"Overlap", "let the next kernel start `early`, `late` (after the main loop) or not (`none`)">:$overlap,
    SwitchPin<"fold short sums into the total outside the tensor cores">:$promote,
    CountPin<"elements of K in each; by default a warp's part of a K tile">:$period,
    CountPin<"calls into which a warp's columns are cut">:$n_partitions,
    SwitchPin<"number a warp's accumulators along N first">:$row_major_accumulators,
    SwitchPin<"a promise that no earlier kernel still writes B">:$constant_b,
    SwitchPin<"what TMA loads of B is the first to leave the L2 cache">:$evict_b,
    CountPin<"rows in a block's tile of the reduction">:$reduce_rows,
    CountPin<"columns in that tile, which lie along memory">:$reduce_columns,
    CountPin<"neighbouring elements that one thread reduces">:$reduce_width,
    CountPin<"partial sums that are loaded before they are added">:$partitions_per_stage);
  let extraClassDeclaration = [{
    /// The plan that pins nothing.
    static PlanAttr getOpen(MLIRContext *context);

    /// This plan, with its open fields taken from `other`, which may be null.
    PlanAttr fillFrom(PlanAttr other) const;

    /// This plan, with one field replaced.
    PlanAttr withPartitions(int64_t partitions) const;
    PlanAttr withConstantB(bool constantB) const;
  }];
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def SplitK_TileShapeAttr : SplitK_Attr<"TileShape", "shape"> {
  let summary = "The M, N and K of a tile or an instruction";
  let parameters = (ins AttrParameter<"TileShape", "">:$value);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let returnType = "::mlir::splitk::TileShape";
  let convertFromStorage = "$_self.getValue()";
  let constBuilderCall = "TileShapeAttr::get($_builder.getContext(), $0)";
}

def SplitK_MmaAttr : SplitK_Attr<"Mma", "mma"> {
  let summary = "An instruction of a family";
  let description = [{
    ```mlir
    #splitk.mma<wgmma, 64x16x16>
    ```
  }];
  let parameters = (ins "FamilyRef":$family,
                        AttrParameter<"TileShape", "">:$shape);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

let assemblyFormat = "`<` $value `>`" in {
def SplitK_SlicingAttr : EnumAttr<SplitK_Dialect, SplitK_Slicing, "slicing">;
def SplitK_BlockOrderAttr : EnumAttr<SplitK_Dialect, SplitK_BlockOrder, "order">;
def SplitK_GroupingAttr : EnumAttr<SplitK_Dialect, SplitK_Grouping, "grouping">;
}

def SplitK_DimAttr : EnumAttr<SplitK_Dialect, SplitK_Dim, "dim">;

#endif // SPLITK_IR_ATTRIBUTES_TD
