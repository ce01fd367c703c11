// RUN: splitk-opt %s --verify-diagnostics

!m = tensor<8x8xf32>
func.func @uses_a_later_regions_value(%x: !m) {
  %early = arith.negf %sum : f32
  // expected-error @+1 {{an earlier op uses a value that this region defines}}
  %d = splitk.gemm ins(%x, %x : !m, !m) outs(%x : !m) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> !m
  return
}
