//===- Dialect.td - The splitk dialect ------------------------------------===//

#ifndef SPLITK_IR_DIALECT_TD
#define SPLITK_IR_DIALECT_TD

include "mlir/IR/OpBase.td"

def SplitK_Dialect : Dialect {
  let name = "splitk";
  let cppNamespace = "::mlir::splitk";
  let summary = "Matrix products whose output is too small to fill a GPU";
  let description = [{
    The dialect cuts the K dimension of a matrix product into slices, gives them
    to different blocks and warps, and adds the partial sums in a fixed order.
    Its ops stand on four levels: whole products (`gemm`, `partial_gemm` and
    `reduce`), the parts of a kernel that a block runs, the pipeline that streams
    tiles through shared memory, and the fragments that a warp multiplies.

    A function argument may carry `splitk.alignment = N`: its address is a
    multiple of N bytes. Without it, 16 is assumed and checked at launch. It may
    also carry `splitk.constant`: no kernel that is still in flight writes it. If
    the function does not either, a product loads it as its B, or as what decodes
    or scales B, before the previous kernel has finished.

    A planned op with `splitk.sibling` shares the launch of the op of its kind
    before it, where their blocks are alike and neither needs the other's output.
    An `nvgpu.tma.async.load` with `splitk.evict_first` gets that cache policy.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::nvgpu::NVGPUDialect",
    "::mlir::tensor::TensorDialect",
  ];
  let discardableAttrs = (ins
    "::mlir::IntegerAttr":$alignment,
    "::mlir::IntegerAttr":$cluster_tiles,
    "::mlir::UnitAttr":$constant,
    "::mlir::UnitAttr":$evict_first,
    "::mlir::UnitAttr":$overlap,
    "::mlir::UnitAttr":$sibling);
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
  private:
    void registerAttributes();
    void registerBytecode();
    void registerTypes();
    void registerGemmOps();
    void registerHostOps();
    void registerBlockOps();
    void registerPipelineOps();
    void registerWarpOps();

  public:
  }];
}

class SplitK_Op<string mnemonic, list<Trait> traits = []>
    : Op<SplitK_Dialect, mnemonic, traits>;

#endif // SPLITK_IR_DIALECT_TD
