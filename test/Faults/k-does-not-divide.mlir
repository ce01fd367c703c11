// The last slice ends inside a K tile. TMA needs rows of whole 16 bytes.

// RUN: %each-plan simt,mma 5
// RUN: sed 's/409[9]/4104/g' %s > %t.mlir
// RUN: bash %S/Inputs/each-plan.sh %t.mlir wgmma 5
// CHECK{LITERAL}: [[4099, 4099, 4099, 4099, 4099, 4099, 4099, 4099]]

func.func @k_does_not_divide(%a: memref<1x4099xf16> {splitk.input = 1.0 : f16},
    %b: memref<4099x8xf16> {splitk.input = 1.0 : f16}, %d: memref<1x8xf32>) {
  splitk.gemm ins(%a, %b : memref<1x4099xf16>, memref<4099x8xf16>) outs(%d : memref<1x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
