//===- PipelineOps.td - Tiles on their way through shared memory ----------===//
//
// A producer fills the stages of a ring, and a consumer multiplies them. These ops
// say nothing of barriers or of copy instructions: the ring's type decides those.
//
//===----------------------------------------------------------------------===//

#ifndef SPLITK_IR_PIPELINEOPS_TD
#define SPLITK_IR_PIPELINEOPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "splitk/IR/Interfaces.td"
include "splitk/IR/Types.td"

def SplitK_RingOp : SplitK_Op<"ring"> {
  let summary = "Lays a ring of stages over shared memory";
  let description = [{
    Every thread of the block runs it, once. `buffer` is aligned to 1024 bytes. A
    `tma` ring takes a tensor map for each of a stage's first tiles, whose box is
    one of the tile's, one with a batch in front, all of the tile's, or the
    lines of one that this block multicasts. Its
    producer warp copies any further tiles itself.

    One main loop or pipeline uses the ring. If that runs again, the ring goes on
    where it stopped, so a producer can run ahead of the consumers' epilogue.

    ```mlir
    %ring = splitk.ring %bytes through(%a_map, %b_map : !a_map, !b_map)
        : memref<41024xi8, #gpu.address_space<workgroup>>
        -> !splitk.ring<tma, 4 x [<64x64xbf16, swizzle = 128>, <16x64xbf16, swizzle = 128>]>
    ```
  }];
  let arguments = (ins Arg<SplitK_SharedBytes, "", [MemWrite]>:$buffer,
                       Variadic<SplitK_TensorMap>:$tensor_maps);
  let results = (outs Res<SplitK_RingType, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $buffer (`through` `(` $tensor_maps^ `:` type($tensor_maps) `)`)? attr-dict
    `:` type($buffer) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def SplitK_PipelineOp : SplitK_Op<"pipeline", [RecursiveMemoryEffects]> {
  let summary = "Runs a producer ahead of a consumer, through a ring";
  let description = [{
    The producer takes a step and the tiles of that step's stage, and fills each
    of them once; its other ops are pure. It runs for steps 0 to `steps` - 1, as
    far ahead as the ring has room. The consumer runs once, and must acquire and
    release each step in order. `steps` lies between `min_steps` and `max_steps`.

    The ring decides which warps have which role. With `tma`, the last warp
    produces and all other warps consume; the last warp's result is zero.
    With `threads`, every thread does both by turns.

    ```mlir
    %sums = splitk.pipeline %ring steps %steps : !ring -> !tile producer {
    ^bb0(%step: i32, %a_tile: !a, %b_tile: !b):
      ...
      splitk.fill %a_tile from %a[%batch, %m, %k] ...
      splitk.fill %b_tile from %b[%batch, %n, %k] ...
      splitk.yield
    } consumer {
      %total = scf.for %step = %c0 to %steps step %c1 iter_args(%sum = %zero) -> !tile : i32 {
        %a_tile, %b_tile = splitk.acquire %ring[%step] : !ring
        ...
        splitk.release %ring[%step] : !ring
        scf.yield %next : !tile
      }
      splitk.yield %total : !tile
    }
    ```
  }];
  let arguments = (ins
    Arg<SplitK_RingType, "", [MemRead, MemWrite]>:$ring,
    I32:$steps,
    DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">:$min_steps,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$max_steps);
  let results = (outs SplitK_TileType:$result);
  let regions = (region SizedRegion<1>:$producer, SizedRegion<1>:$consumer);
  let assemblyFormat = [{
    $ring `steps` $steps attr-dict `:` qualified(type($ring)) `->`
    qualified(type($result)) `producer` custom<ClosedRegion>($producer)
    `consumer` custom<ClosedRegion>($consumer)
  }];
  let extraClassDeclaration = [{
    /// Whether one run fills each stage at most once.
    bool fitsInStages();
    bool hasConstantFills();
  }];
  let hasRegionVerifier = 1;
}

def SplitK_FillOp : SplitK_Op<"fill", [HasParent<"PipelineOp">,
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<IndexedOpInterface, ["getIndexedOperands"]>]> {
  let summary = "Copies a tile of an operand into a stage";
  let description = [{
    `map` is from `(batch, row, k)`, and the indices are those of the tile's first
    element. Rows past the operand's end are zero. So are columns from `limit` on;
    without it, all must exist. TMA ignores it, and stops at the operand's end.
    With `rows`, which TMA cannot take, each row of the tile is the one listed
    there, or zero for -1.

    Threads move `width` elements at a time: with `cp.async` if the op is `async`,
    and else through registers. A `constant` source may be read before the
    previous kernel has finished. With `evict_first`, TMA tells the L2 cache that
    the lines will not be read again.

    With `heads`, the source's contiguous lines may start at any element of 8 or
    16 bits. Threads copy the aligned 16 bytes that a line overlaps, and then move
    it into place. `heads` is another tile of the stage, with a row of 16 bytes for
    each line. It takes the copy that begins before the line, which may read a gap
    between lines, but nothing before the source's first element in memory.

    TMA may multicast a tile that several blocks of a cluster fill alike. Its
    tensor map then has a part of the lines, and `sharer_stride` is the distance
    between those blocks' ranks.

    ```mlir
    splitk.fill %tile from %w[%batch, %n, %k] below %k_end
        {map = affine_map<(b, n, k) -> (n, k)>, width = 8, async}
        : !splitk.shared<64x64xbf16, swizzle = 128>, memref<256x7168xbf16>
    ```
  }];
  let arguments = (ins
    Arg<SplitK_SharedType, "", [MemWrite]>:$tile,
    Arg<AnyStridedMemRef, "", [MemRead]>:$source,
    I32:$batch, I32:$row, I32:$k, Optional<I32>:$limit,
    Arg<Optional<SplitK_RowOf<[I32]>>, "", [MemRead]>:$rows,
    Arg<Optional<SplitK_SharedType>, "", [MemWrite]>:$heads,
    AffineMapAttr:$map, I64Attr:$width, UnitAttr:$async, UnitAttr:$constant,
    UnitAttr:$evict_first,
    DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntPositive, IntMaxValue<16>]>, "1">:$sharer_stride);
  let assemblyFormat = [{
    $tile `from` $source `[` $batch `,` $row `,` $k `]` (`below` $limit^)?
    (`rows` `(` $rows^ `:` type($rows) `)`)?
    (`heads` `(` $heads^ `:` qualified(type($heads)) `)`)?
    attr-dict `:` qualified(type($tile)) `,` type($source)
  }];
  let extraClassDeclaration = [{
    /// The tile's place in a stage.
    unsigned getTileIndex();
    unsigned getHeadsIndex();
    /// The source, with the tile's rows as M.
    Access getAccess();
    /// The blocks that each bring a part of the tile.
    int64_t getSharers();
  }];
  let hasVerifier = 1;
}

def SplitK_AcquireOp : SplitK_Op<"acquire", [RangedTypesMatchWith<
    "the results are a stage's tiles", "ring", "tiles",
    "::llvm::to_vector_of<::mlir::Type>(::llvm::cast<RingType>($_self).getTiles())">]> {
  let summary = "Waits until a step's stage is full, and gives its tiles";
  let description = [{
    Every consumer runs it. In a `threads` ring, the same step must be released
    next, in the same block.

    ```mlir
    %a_tile, %b_tile = splitk.acquire %ring[%step] : !ring
    ```
  }];
  let arguments = (ins Arg<SplitK_RingType, "", [MemRead, MemWrite]>:$ring,
                       I32:$step);
  let results = (outs Variadic<SplitK_SharedType>:$tiles);
  let assemblyFormat = "$ring `[` $step `]` attr-dict `:` qualified(type($ring))";
  let hasVerifier = 1;
}

def SplitK_ReleaseOp : SplitK_Op<"release"> {
  let summary = "Hands a step's stage back to the producer";
  let description = [{
    Every consumer runs it, once all its reads of the stage are over. A step that
    the pipeline does not have, such as -1, is ignored.

    ```mlir
    splitk.release %ring[%step] : !ring
    ```
  }];
  let arguments = (ins Arg<SplitK_RingType, "", [MemWrite]>:$ring, I32:$step);
  let assemblyFormat = "$ring `[` $step `]` attr-dict `:` qualified(type($ring))";
  let hasVerifier = 1;
}

#endif // SPLITK_IR_PIPELINEOPS_TD
