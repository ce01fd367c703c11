// RUN: splitk-opt %s --convert-splitk-to-loops --verify-diagnostics

func.func @unplanned(%a: memref<8x64xf16>, %b: memref<64x8xf16>, %p: memref<2x8x8xf32>) {
  // expected-error @+1 {{needs a plan with a block and a balanced or cutlass slicing}}
  splitk.partial_gemm ins(%a, %b : memref<8x64xf16>, memref<64x8xf16>) outs(%p : memref<2x8x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
