// The halves sum to 257 and -256, and bf16 would round 257 to 256.

// RUN: %each-plan simt,mma,wgmma 2
// CHECK{LITERAL}: [[1, 1, 1, 1, 1, 1, 1, 1]]

func.func @partial_sums_keep_their_bits(%a: memref<1x1024xbf16> {splitk.input = 1.0 : bf16},
    %b: memref<1024x8xbf16> {splitk.input = 0.5 : bf16}) -> memref<1x8xbf16> {
  %value = arith.constant -0.5 : bf16
  %half = memref.subview %b[512, 0] [512, 8] [1, 1]
      : memref<1024x8xbf16> to memref<512x8xbf16, strided<[8, 1], offset: 4096>>
  linalg.fill ins(%value : bf16) outs(%half : memref<512x8xbf16, strided<[8, 1], offset: 4096>>)
  %larger = arith.constant 1.5 : bf16
  %row = memref.subview %b[0, 0] [1, 8] [1, 1] : memref<1024x8xbf16> to memref<1x8xbf16, strided<[8, 1]>>
  linalg.fill ins(%larger : bf16) outs(%row : memref<1x8xbf16, strided<[8, 1]>>)
  %d = memref.alloc() : memref<1x8xbf16>
  splitk.gemm ins(%a, %b : memref<1x1024xbf16>, memref<1024x8xbf16>) outs(%d : memref<1x8xbf16>) {
  ^bb0(%sum: f32):
    %y = arith.truncf %sum : f32 to bf16
    splitk.yield %y : bf16
  }
  return %d : memref<1x8xbf16>
}
