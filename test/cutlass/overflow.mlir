// 140,000 products of 127 by 127 make 2,258,060,000, which an i32 cannot hold.

// DEFINE: %{run} = splitk-run %s --device emulator --print
// DEFINE: %{tiles} = main_loop = mma, block = 16x8x128, warp = 16x8x128
// RUN: %{run} --plan '%{tiles}, partitions = 1' | FileCheck %s --check-prefixes=CHECK,WHOLE
// RUN: %{run} --plan '%{tiles}, partitions = 2' | FileCheck %s --check-prefixes=CHECK,SPLIT

!row = memref<1x140000xi8>
#dot = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
        affine_map<(m, n, k) -> (m, n)>]

// CHECK-LABEL: @wraps
//       CHECK: [-2036907296]
func.func @wraps(%x: !row {splitk.input = 127 : i8}, %d: memref<1x1xi32>) {
  splitk.gemm {indexing_maps = #dot} ins(%x, %x : !row, !row) outs(%d : memref<1x1xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// As in CUTLASS, only the tensor cores saturate: adding the slices wraps.
// CHECK-LABEL: @saturates
//       WHOLE: [2147483647]
//       SPLIT: [-2036907296]
func.func @saturates(%x: !row {splitk.input = 127 : i8}, %d: memref<1x1xi32>) {
  splitk.gemm {indexing_maps = #dot, flags = #splitk.flags<saturate>}
      ins(%x, %x : !row, !row) outs(%d : memref<1x1xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
