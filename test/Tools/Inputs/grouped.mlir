// Of its 64 groups, only one has rows.
func.func @grouped(%a: memref<2x1024xf16>, %b: memref<64x64x1024xf16>,
                   %groups: memref<2xi32> {splitk.input = dense<5> : tensor<2xi32>}, %d: memref<2x64xf32>) {
  splitk.gemm {grouping = #splitk.grouping<indices>, indexing_maps = [
      affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
      affine_map<(b, m, n, k) -> (m)>, affine_map<(b, m, n, k) -> (m, n)>]}
      ins(%a, %b, %groups : memref<2x1024xf16>, memref<64x64x1024xf16>, memref<2xi32>) outs(%d : memref<2x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
