//===- Types.td - What passes between the parts of a kernel ---------------===//

#ifndef SPLITK_IR_TYPES_TD
#define SPLITK_IR_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "splitk/IR/Dialect.td"
include "splitk/IR/Enums.td"

class SplitK_Type<string name, string typeMnemonic>
    : TypeDef<SplitK_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def SplitK_LayoutParameter : TypeParameter<"TileLayout", ""> {
  let cppAccessorType = "const TileLayout &";
}

def SplitK_TileType : SplitK_Type<"Tile", "tile"> {
  let summary = "a matrix spread over registers";
  let description = [{
    The type says which register of which thread holds which element. Each bit
    of a register's, a lane's, a warp's and a cluster block's index moves by the
    [row, column] listed for it. Threads that differ only in bits listed as
    [0, 0] hold the same elements.

    ```mlir
    !splitk.tile<16x8xf32, registers = [[0, 1], [8, 0]],
                 lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]]>
    ```

    One warp's operands for an instruction can be written for short as
    `mma_a`, `mma_b` (N by K), `mma_sum` or `mma_sum_row_major`:

    ```mlir
    !splitk.tile<64x32xf16, mma_a<16x8x16>>
    ```
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$columns,
                        "Type":$elementType,
                        SplitK_LayoutParameter:$layout);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The tile that `layout` covers.
    static TileType get(Type elementType, const TileLayout &layout);

    int64_t getNumRegisters() const { return getLayout().registers.getSize(); }
  }];
}

class SplitK_RowOf<list<Type> elements> : Type<
    And<[MemRefRankOf<elements, [1]>.predicate,
         CPred<"::llvm::cast<::mlir::MemRefType>($_self).getLayout().isIdentity()">]>,
    "contiguous " # MemRefRankOf<elements, [1]>.summary, "::mlir::MemRefType">;

def SplitK_SharedBytes : Type<
    And<[SplitK_RowOf<[I8]>.predicate, HasStaticShapePred,
         CPred<"::mlir::gpu::GPUDialect::hasWorkgroupMemoryAddressSpace("
               "::llvm::cast<::mlir::MemRefType>($_self))">]>,
    "a fixed number of bytes of shared memory", "::mlir::MemRefType">;

def SplitK_WorkItemType : SplitK_Type<"WorkItem", "work_item"> {
  let summary = "an output tile and a range of K";
}

def SplitK_TableType : SplitK_Type<"Table", "table"> {
  let summary = "a whole operand, as a region sees it";
  let description = [{
    A region reads it with `splitk.lookup`.

    ```mlir
    !splitk.table<f32>
    ```
  }];
  let parameters = (ins "Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def SplitK_SharedType : SplitK_Type<"Shared", "shared"> {
  let summary = "a matrix in shared memory";
  let description = [{
    The type says where each element lies. With `swizzle`, that is as TMA writes
    it and a matrix descriptor reads it: rows, or columns if `transposed`, are cut
    into boxes of that many bytes, whose 16-byte chunks are swizzled. Only such a
    tile may have any multiple of 8 rows.

    ```mlir
    !splitk.shared<64x128xbf16, swizzle = 128>
    !splitk.shared<32x64xbf16, swizzle = 64, transposed>
    ```

    Any other layout lists the offset that each bit of a row and of a column
    stands for. An element lies at the xor of those of its bits.

    ```mlir
    !splitk.shared<8x16xf16, rows = [16, 32, 72], columns = [1, 2, 4, 8]>
    ```
  }];
  let parameters = (ins "int64_t":$rows, "int64_t":$columns,
                        "Type":$elementType,
                        TypeParameter<"LinearMap", "from a position, in elements">:$offsets,
                        "bool":$boxed, "bool":$transposed);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static SharedType get(Type elementType, const Boxes &boxes);

    /// Only for a type that is boxed.
    Boxes getBoxes() const;
    int64_t getBytes() const;
    /// The row of memory that holds such a tile.
    MemRefType getBufferType() const;
  }];
}

def SplitK_RingType : SplitK_Type<"Ring", "ring"> {
  let summary = "stages in shared memory that are filled and read in turn";
  let description = [{
    Each stage holds one tile of each type. `threads` or `tma` says who fills it:
    all threads, or a warp of its own that leaves to TMA what it can.

    ```mlir
    !splitk.ring<tma, 4 x [<64x64xbf16, swizzle = 128>, <16x64xbf16, swizzle = 128>]>
    ```
  }];
  let parameters = (ins EnumParameter<SplitK_Fill>:$fill, "int64_t":$stages,
                        OptionalArrayRefParameter<"SharedType">:$tiles);
  let assemblyFormat =
      "`<` $fill `,` $stages `x` ` ` `[` (`]`) : ($tiles^ `]`)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = "RingLayout getLayout() const;";
}

class SplitK_NVGPUType<string name, string summary> : Type<
    CPred<"::llvm::isa<::mlir::nvgpu::" # name # ">($_self)">, summary,
    "::mlir::nvgpu::" # name>;
def SplitK_TensorMap
    : SplitK_NVGPUType<"TensorMapDescriptorType", "an nvgpu tensor map">;

#endif // SPLITK_IR_TYPES_TD
