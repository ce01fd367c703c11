// The halves sum to -512 and 1024. A ReLU of each would give 1024.

// RUN: %each-plan simt,mma,wgmma 2
// CHECK{LITERAL}: [[512, 512, 512, 512, 512, 512, 512, 512]]

func.func @activation_runs_once(%a: memref<1x1024xf16> {splitk.input = 1.0 : f16},
    %b: memref<1024x8xf16> {splitk.input = -1.0 : f16}) -> memref<1x8xf32> {
  %value = arith.constant 2.0 : f16
  %half = memref.subview %b[512, 0] [512, 8] [1, 1]
      : memref<1024x8xf16> to memref<512x8xf16, strided<[8, 1], offset: 4096>>
  linalg.fill ins(%value : f16) outs(%half : memref<512x8xf16, strided<[8, 1], offset: 4096>>)
  %d = memref.alloc() : memref<1x8xf32>
  splitk.gemm ins(%a, %b : memref<1x1024xf16>, memref<1024x8xf16>) outs(%d : memref<1x8xf32>) {
  ^bb0(%sum: f32):
    %zero = arith.constant 0.0 : f32
    %y = arith.maximumf %sum, %zero : f32
    splitk.yield %y : f32
  }
  return %d : memref<1x8xf32>
}
