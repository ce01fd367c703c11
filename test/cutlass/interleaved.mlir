// Interleaved output goes with every combine and K partition, and with B plain
// or shuffled. Sums over single slices leave the output's range, so clamping
// more than once would show.

// RUN: split-file %s %t
// DEFINE: %{plain} = %emulate %t/plain.mlir --inputs random
// RUN: %{plain} --partitions 1
// RUN: %{plain} --partitions 3 --combine parallel
// RUN: %{plain} --partitions 5 --combine last_arriver --chip sm_75
// RUN: %{plain} --partitions 4 --combine cluster --chip sm_90a
// RUN: %{plain} --partitions 2 --plan 'main_loop = mma, block = 32x32x128, warp = 32x32x32'
// RUN: %emulate %t/shuffled.mlir --inputs random --partitions 3 --combine parallel
// RUN: %emulate %t/shuffled.mlir --inputs random --partitions 2 --combine last_arriver

// RUN: %emulate %root/examples/int8_layers.mlir --inputs random

//--- plain.mlir
func.func @plain_i8(%a: memref<33x21x32xi8>, %b: memref<33x96x32xi8>,
                    %d: memref<3x21x32xi8>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k floordiv 32, m, k mod 32)>,
                                affine_map<(m, n, k) -> (k floordiv 32, n, k mod 32)>,
                                affine_map<(m, n, k) -> (n floordiv 32, m, n mod 32)>]}
      ins(%a, %b : memref<33x21x32xi8>, memref<33x96x32xi8>)
      outs(%d : memref<3x21x32xi8>) {
  ^bb0(%sum: i32):
    %scale = arith.constant 0.0009765625 : f32
    %real = arith.sitofp %sum : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %clamped = splitk.saturate %scaled : f32 to i8
    splitk.yield %clamped : i8
  }
  return
}

//--- shuffled.mlir
func.func @shuffled_i4(%a: memref<17x21x64xi4>, %b: memref<17x128x64xi4>,
                       %d: memref<2x21x64xi4>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k floordiv 64, m, k mod 64)>,
                                affine_map<(m, n, k) -> (k floordiv 64, n, k mod 64)>,
                                affine_map<(m, n, k) -> (n floordiv 64, m, n mod 64)>],
               flags = #splitk.flags<shuffled_b>}
      ins(%a, %b : memref<17x21x64xi4>, memref<17x128x64xi4>)
      outs(%d : memref<2x21x64xi4>) {
  ^bb0(%sum: i32):
    %scale = arith.constant 0.015625 : f32
    %real = arith.sitofp %sum : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %clamped = splitk.saturate %scaled : f32 to i4
    splitk.yield %clamped : i4
  }
  return
}
