// B needs no shuffle of its columns.

// RUN: %each-plan simt,mma 3
// CHECK: check passed (exact)

func.func @interleaved_b_in_plain_order(%a: memref<8x5x32xi8>, %b: memref<8x64x32xi8>, %d: memref<2x5x32xi32>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k floordiv 32, m, k mod 32)>,
                                affine_map<(m, n, k) -> (k floordiv 32, n, k mod 32)>,
                                affine_map<(m, n, k) -> (n floordiv 32, m, n mod 32)>]}
      ins(%a, %b : memref<8x5x32xi8>, memref<8x64x32xi8>) outs(%d : memref<2x5x32xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
