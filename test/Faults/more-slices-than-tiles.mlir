// Empty slices must still arrive, and add nothing.

// RUN: %each-plan simt,mma,wgmma 64
// CHECK{LITERAL}: [[40, 40, 40, 40, 40, 40, 40, 40]]

func.func @more_slices_than_tiles(%a: memref<1x40xf16> {splitk.input = 1.0 : f16},
    %b: memref<40x8xf16> {splitk.input = 1.0 : f16}, %d: memref<1x8xf32>) {
  splitk.gemm ins(%a, %b : memref<1x40xf16>, memref<40x8xf16>) outs(%d : memref<1x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
