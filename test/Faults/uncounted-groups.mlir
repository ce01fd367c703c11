// One of the two kernels of combine = parallel would not know how many groups there are.
// RUN: splitk-run %s --device emulator --split-input-file --check --partitions 32 | FileCheck %s
// RUN: not splitk-run %s --device emulator --split-input-file --check --partitions 2 --combine parallel 2>&1 \
// RUN:   | FileCheck %s --check-prefix=PINNED

// PINNED-COUNT-2: no legal plan with combine = parallel, {{.*}} static axis of all groups

// CHECK: @one_weight: check passed (exact)
func.func @one_weight(%a: memref<8x2048xf16>, %b: memref<16x2048xf16>, %groups: memref<8xi32>,
    %bias: memref<4x16xf32>, %d: memref<8x16xf32>) {
  splitk.gemm {grouping = #splitk.grouping<indices>, indexing_maps = [
      affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (n, k)>, affine_map<(b, m, n, k) -> (m)>,
      affine_map<(b, m, n, k) -> (b, n)>, affine_map<(b, m, n, k) -> (m, n)>]}
      ins(%a, %b, %groups, %bias : memref<8x2048xf16>, memref<16x2048xf16>, memref<8xi32>, memref<4x16xf32>)
      outs(%d : memref<8x16xf32>) {
  ^bb0(%sum: f32, %column: f32):
    %biased = arith.addf %sum, %column : f32
    splitk.yield %biased : f32
  }
  return
}

// -----

// CHECK: @dynamic_bias: check passed (exact)
func.func @dynamic_bias(%a: memref<8x2048xf16>, %b: memref<4x16x2048xf16>, %groups: memref<8xi32>,
    %bias: memref<?x16xf32> {splitk.shape = array<i64: 4, 16>}, %d: memref<8x16xf32>) {
  splitk.gemm {grouping = #splitk.grouping<indices>, indexing_maps = [
      affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (m)>,
      affine_map<(b, m, n, k) -> (b, n)>, affine_map<(b, m, n, k) -> (m, n)>]}
      ins(%a, %b, %groups, %bias : memref<8x2048xf16>, memref<4x16x2048xf16>, memref<8xi32>, memref<?x16xf32>)
      outs(%d : memref<8x16xf32>) {
  ^bb0(%sum: f32, %column: f32):
    %biased = arith.addf %sum, %column : f32
    splitk.yield %biased : f32
  }
  return
}
