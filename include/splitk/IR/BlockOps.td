//===- BlockOps.td - The parts of a kernel --------------------------------===//
//
// A kernel is a schedule, a main loop, a combine and an epilogue. Only a work
// item and a register tile pass between them. Every thread of a block runs each
// op, and tiles have M as their rows and N as their columns.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_IR_BLOCKOPS_TD
#define SPLITK_IR_BLOCKOPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "splitk/IR/Attributes.td"
include "splitk/IR/Interfaces.td"
include "splitk/IR/Types.td"

defvar SplitK_Count = ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<65536>]>;

def SplitK_ScheduleOp : SplitK_Op<"schedule",
    [AttrSizedOperandSegments]> {
  let summary = "Hands a block its work items";
  let description = [{
    Cuts the output into tiles and K into `partitions` slices, and runs the body
    on the pair that falls to this block. The blocks of a cluster take
    neighbouring slices of one tile. With `stream_k`, `partitions` blocks instead
    share all K tiles of all output tiles evenly, and the body runs once for each
    output tile that a block's share touches. The tiles and plans in the body
    must agree with the schedule. Blocks are counted from `first`,
    if other schedules of the kernel take the earlier ones.

    A cluster may take `multicast_m` by `multicast_n` neighbouring tiles. Where
    that overhangs the output, a block repeats the last tile and stores nothing. If
    the schedule is `persistent`, each cluster goes on with the items that a
    further grid would have had.

    With `shift_m` or `shift_n`, a last tile that would overhang the output moves
    back until it ends with it, but not past the start. It stores only what its
    neighbour does not. Each operand must then have a single stride along that
    dimension.

    With `groups`, as `splitk.gemm` has them, the batch counts the groups, and a
    tile's rows are any of one group. Only tiles that have rows are handed out, so
    other blocks of the grid do nothing. Rows without a group make tiles that have
    no K. The block works all this out in `scratch`.

    ```mlir
    splitk.schedule (%batch, %m, %n, %k) tile <16x64x128> partitions 4
        slicing <balanced> order <n_first> swizzle 1 {
    ^bb0(%item: !splitk.work_item):
      ...
      splitk.yield
    }
    ```
  }];
  let arguments = (ins Index:$batch, Index:$m, Index:$n, Index:$k,
                       SplitK_TileShapeAttr:$tile, SplitK_Count:$partitions,
                       SplitK_SlicingAttr:$slicing,
                       SplitK_BlockOrderAttr:$order, SplitK_Count:$swizzle,
                       OptionalAttr<SplitK_GroupingAttr>:$grouping,
                       Optional<StridedMemRefRankOf<[I32, I64], [1]>>:$groups,
                       Optional<SplitK_SharedBytes>:$scratch,
                       Optional<Index>:$first,
                       DefaultValuedOptionalAttr<SplitK_Count, "1">:$multicast_m,
                       DefaultValuedOptionalAttr<SplitK_Count, "1">:$multicast_n,
                       UnitAttr:$persistent, UnitAttr:$shift_m,
                       UnitAttr:$shift_n);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    ` ` `(` $batch `,` $m `,` $n `,` $k `)` `tile` $tile `partitions` $partitions
    `slicing` $slicing `order` $order `swizzle` $swizzle (`first` $first^)?
    (`groups` $grouping^ $groups `in` $scratch `:` type($groups) `,` type($scratch))?
    attr-dict-with-keyword custom<ClosedRegion>($region)
  }];
  let hasRegionVerifier = 1;
}

def SplitK_WorkItemOp : SplitK_Op<"work_item", [Pure, AttrSizedOperandSegments]> {
  let summary = "The fields of a work item";
  let description = [{
    Lowering a schedule leaves this op, and the other lowerings read it.

    ```mlir
    %item = splitk.work_item %batch, %m, %n, %k_begin, %k_end, %tile, %part, %parts, %slot
    ```
  }];
  let arguments = (ins
    I32:$batch,
    Arg<I32, "the tile's first row">:$m,
    Arg<I32, "the tile's first column">:$n,
    I32:$k_begin,
    I32:$k_end,
    Arg<I32, "the tile's number">:$tile,
    Arg<I32, "which of the tile's partial sums in memory this one adds to">:$part,
    Arg<I32, "how many the tile has">:$parts,
    Arg<I32, "the workspace slot of the first">:$first_slot,
    Arg<Optional<SplitK_RowOf<[I32]>>,
        "if the tile's rows are gathered, each one's number or else -1">:$rows,
    Arg<Optional<I1>, "whether another block stores the tile">:$is_spare,
    Arg<Optional<I32>, "if the tile may be shifted, the first row to store">:$own_m,
    Arg<Optional<I32>, "the same for its columns">:$own_n);
  let results = (outs SplitK_WorkItemType:$result);
  let assemblyFormat = [{
    $batch `,` $m `,` $n `,` $k_begin `,` $k_end `,` $tile `,` $part `,` $parts `,`
    $first_slot (`rows` $rows^ `:` type($rows))? (`spare` $is_spare^)?
    (`own_m` $own_m^)? (`own_n` $own_n^)? attr-dict
  }];
}

def SplitK_MainLoopOp : SplitK_Op<"main_loop", [IsolatedFromAbove,
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<IndexedOpInterface, ["getIndexedOperands"]>,
    ProductOpInterface]> {
  let summary = "Multiplies a work item's part of A and B into registers";
  let description = [{
    Streams tiles of the operands through `ring`, as the plan says. Warps that the
    result's layout does not tell apart hold sums over different parts of each K
    tile. The operands and the regions are those that `splitk.gemm` has ahead of
    its epilogue's, and the maps are from `(b, m, n, k, slice)`.

    If the plan promotes, the instructions sum each period of K from zero. That
    sum goes through the `fold`, if there is one, and is added to the total.

    Two sums make a tile of twice the columns, with the second in the upper half
    of the registers. The warps of a `splitk.row_reduce` meet in `scratch`.

    ```mlir
    %sums = splitk.main_loop %item, %a, %b in %ring {maps = [#a, #b], plan = #plan}
        : memref<16x512xi8>, memref<512x64xi8>, !ring -> !tile
    ```
  }];
  let arguments = (ins
    SplitK_WorkItemType:$item,
    Variadic<AnyTypeOf<[AnyStridedMemRef, AnySignlessInteger, AnyFloat]>>:$inputs,
    SplitK_RingType:$ring,
    Optional<SplitK_SharedBytes>:$scratch,
    AffineMapArrayAttr:$maps,
    SplitK_Flags:$flags,
    SplitK_PlanAttr:$plan,
    SplitK_Period:$period,
    OptionalAttr<SplitK_GroupingAttr>:$grouping,
    SplitK_Sums:$sums);
  let results = (outs SplitK_TileType:$result);
  let regions = (region VariadicRegion<MaxSizedRegion<1>>:$factor_regions);
  let assemblyFormat = [{
    $item `,` $inputs `in` $ring (`with` `(` $scratch^ `:` type($scratch) `)`)?
    attr-dict `:` custom<TypesAndLast>(type($inputs), type($ring))
    `->` qualified(type($result)) `` custom<FactorRegions>($factor_regions)
  }];
  let extraClassDeclaration = [{
    Type getAccumulatorType() { return getType().getElementType(); }
  }];
  let hasRegionVerifier = 1;
}

def SplitK_SumPartialsOp : SplitK_Op<"sum_partials", [IsolatedFromAbove,
    DeclareOpInterfaceMethods<IndexedOpInterface, ["getIndexedOperands"]>]> {
  let summary = "Reduces a work item's tile of partial sums into registers";
  let description = [{
    Stands where a main loop would, in the kernel of a `splitk.reduce`. It loads
    `width` neighbours at once, from `per_stage` slices before it combines any.

    ```mlir
    %sums = splitk.sum_partials %item, %partials {maps = [#partials], width = 2, per_stage = 4}
        : memref<4x16x64xf32> -> !tile
    ```
  }];
  let arguments = (ins
    SplitK_WorkItemType:$item,
    AnyStridedMemRef:$partials,
    AffineMapArrayAttr:$maps,
    OptionalAttr<TypedAttrInterface>:$initial,
    SplitK_Count:$width,
    SplitK_Count:$per_stage);
  let results = (outs SplitK_TileType:$result);
  let regions = (region MaxSizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $item `,` $partials attr-dict `:` type($partials) `->`
    qualified(type($result)) (`combiner` custom<ClosedRegion>($combiner)^)?
  }];
  let hasRegionVerifier = 1;
}

def SplitK_SerialOp : SplitK_Op<"serial"> {
  let summary = "Adds the slices of K one after another in one block";
  let description = [{
    Cuts the item's K as a schedule would, runs the body on each slice in turn,
    and adds the tiles that it yields to +0.

    ```mlir
    %total = splitk.serial %item depth 64 partitions 4 slicing <balanced> -> !tile {
    ^bb0(%slice: !splitk.work_item):
      %sums = splitk.main_loop %slice, ...
      splitk.yield %sums : !tile
    }
    ```
  }];
  let arguments = (ins SplitK_WorkItemType:$item, SplitK_Count:$depth,
                       SplitK_Count:$partitions, SplitK_SlicingAttr:$slicing);
  let results = (outs SplitK_TileType:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $item `depth` $depth `partitions` $partitions `slicing` $slicing attr-dict
    `->` qualified(type($result)) custom<ClosedRegion>($region)
  }];
  let hasRegionVerifier = 1;
}

def SplitK_ExchangeOp : SplitK_Op<"exchange"> {
  let summary = "Adds tiles across warps and a cluster, into a new layout";
  let description = [{
    Every holder of an element sends it through `buffer` to the thread that holds
    it in the result. That thread adds each block's warps in order, and then the
    blocks in order. With one holder, only the layout changes.

    A kernel with clusters passes 8 bytes for a `barrier`. `reuses_stages` says
    that the buffer lies over memory that other warps may still be reading.

    ```mlir
    %added = splitk.exchange %sums in %buffer
        : !by_warp, memref<4096xi8, #gpu.address_space<workgroup>> -> !tile
    ```
  }];
  let arguments = (ins SplitK_TileType:$source, SplitK_SharedBytes:$buffer,
                       Optional<SplitK_SharedBytes>:$barrier,
                       UnitAttr:$reuses_stages);
  let results = (outs SplitK_TileType:$result);
  let assemblyFormat = [{
    $source `in` $buffer (`,` $barrier^)? attr-dict `:` qualified(type($source))
    `,` type($buffer) (`,` type($barrier)^)? `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def SplitK_ShuffleOp : SplitK_Op<"shuffle"> {
  let summary = "Trades a bit of a tile's registers for one of its lanes";
  let description = [{
    Pairs of lanes swap half of their elements, so that the two bits change places
    in the layout. That gives each thread neighbours to store together. All lanes
    of a warp must take part.

    ```mlir
    %wide = splitk.shuffle %sums register 1 lane 2 : !narrow -> !tile
    ```
  }];
  let arguments = (ins SplitK_TileType:$source, I32Attr:$register_bit,
                       I32Attr:$lane_bit);
  let results = (outs SplitK_TileType:$result);
  let builders = [OpBuilder<(ins "Value":$source, "unsigned":$registerBit,
                                 "unsigned":$laneBit)>];
  let assemblyFormat = [{
    $source `register` $register_bit `lane` $lane_bit attr-dict `:`
    qualified(type($source)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def SplitK_LastArriverOp : SplitK_Op<"last_arriver",
    [AllTypesMatch<["source", "result"]>]> {
  let summary = "Lets the last block to finish a tile add all its parts";
  let description = [{
    Stores the tile in the item's slot of `workspace` and draws a ticket. The
    block that draws the tile's last adds all its slots to +0 in order, and gets
    `is_last`. No block waits for another. `scratch` has room for one ticket.

    ```mlir
    %total, %is_last = splitk.last_arriver %item, %sums, %workspace, %tickets, %scratch
        : !tile, memref<?xf32>, memref<?xi32>, memref<8xi8, #gpu.address_space<workgroup>>
    ```
  }];
  let arguments = (ins SplitK_WorkItemType:$item, SplitK_TileType:$source,
                       SplitK_RowOf<[AnyType]>:$workspace,
                       SplitK_RowOf<[I32]>:$tickets,
                       SplitK_SharedBytes:$scratch);
  let results = (outs SplitK_TileType:$result, I1:$is_last);
  let assemblyFormat = [{
    operands attr-dict `:` qualified(type($source)) `,` type($workspace) `,`
    type($tickets) `,` type($scratch)
  }];
  let hasVerifier = 1;
}

def SplitK_EpilogueOp : SplitK_Op<"epilogue", [IsolatedFromAbove,
    DeclareOpInterfaceMethods<IndexedOpInterface, ["getIndexedOperands"]>]> {
  let summary = "Maps a register tile through a region and stores it";
  let description = [{
    The region and the inputs are those of `splitk.gemm`. The maps are from
    `(b, m, n, k, slice)`, where the slice is the item's part. `widths` has the
    most elements in one access of each input and of the output. Of several
    threads that hold an element, the first stores it. If the region takes two
    sums, the tile has them as a main loop leaves them. Where the schedule's `tile`
    is no power of two, the registers' is padded, and the op repeats the former.

    ```mlir
    splitk.epilogue %item, %sums {maps = [#d], widths = array<i64: 2>} : !tile
        outs(%d : memref<16x64xf16>) {
    ^bb0(%sum: f32):
      %half = arith.truncf %sum : f32 to f16
      splitk.yield %half : f16
    }
    ```
  }];
  let arguments = (ins
    SplitK_WorkItemType:$item,
    SplitK_TileType:$source,
    Variadic<AnyTypeOf<[AnyStridedMemRef, AnySignlessInteger, AnyFloat]>>:$inputs,
    AnyStridedMemRef:$output,
    AffineMapArrayAttr:$maps,
    DenseI64ArrayAttr:$widths,
    OptionalAttr<SplitK_TileShapeAttr>:$tile);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $item `,` $source attr-dict `:` qualified(type($source))
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $output `:` type($output) `)` custom<ClosedRegion>($region)
  }];
  let extraClassDeclaration = [{
    int64_t getSums();
    /// The rows and columns that it stores.
    std::pair<int64_t, int64_t> getExtents();
  }];
  let hasRegionVerifier = 1;
}

#endif // SPLITK_IR_BLOCKOPS_TD
