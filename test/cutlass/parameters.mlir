// Parameters that CUTLASS's own cases leave at their defaults.

// DEFINE: %{with} = %emulate %s --partitions 3 --plan
// DEFINE: %{tiles} = main_loop = mma, block = 32x64x64, warp = 32x32x32
// RUN: %{with} '%{tiles}, n_partitions = 2, row_major_accumulators = false'
// RUN: %{with} '%{tiles}, n_partitions = 4, row_major_accumulators = true'
// RUN: %{with} 'block = 16x16x32, order = m_first, swizzle = 4'
// RUN: %{with} 'block = 16x16x32, order = n_first, swizzle = 2'
// RUN: %{with} 'alignment_a = 1, alignment_b = 2, alignment_d = 1, stages = 5'
// RUN: %{with} 'main_loop = simt'

func.func @product(%a: memref<72x264xf16>, %b: memref<264x88xf16>, %d: memref<72x88xf32>) {
  splitk.gemm ins(%a, %b : memref<72x264xf16>, memref<264x88xf16>)
      outs(%d : memref<72x88xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
