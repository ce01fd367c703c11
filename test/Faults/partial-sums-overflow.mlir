// The halves sum to 65536 and -65536, which f16 cannot hold.

// RUN: %each-plan simt,mma,wgmma 2
// CHECK{LITERAL}: [[0, 0, 0, 0, 0, 0, 0, 0]]

func.func @partial_sums_overflow(%a: memref<1x8192xf16> {splitk.input = 1.0 : f16},
    %b: memref<8192x8xf16> {splitk.input = 16.0 : f16}) -> memref<1x8xf16> {
  %value = arith.constant -16.0 : f16
  %half = memref.subview %b[4096, 0] [4096, 8] [1, 1]
      : memref<8192x8xf16> to memref<4096x8xf16, strided<[8, 1], offset: 32768>>
  linalg.fill ins(%value : f16) outs(%half : memref<4096x8xf16, strided<[8, 1], offset: 32768>>)
  %d = memref.alloc() : memref<1x8xf16>
  splitk.gemm ins(%a, %b : memref<1x8192xf16>, memref<8192x8xf16>) outs(%d : memref<1x8xf16>) {
  ^bb0(%sum: f32):
    %y = arith.truncf %sum : f32 to f16
    splitk.yield %y : f16
  }
  return %d : memref<1x8xf16>
}
