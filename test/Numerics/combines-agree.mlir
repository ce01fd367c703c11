// The output is the sums' bits. Other slices give other bits, so these inputs
// can tell orders apart.

// DEFINE: %{run} = splitk-run %s --device emulator --chip sm_90a --inputs random --print \
// DEFINE:   --plan 'main_loop = mma, block = 16x8x32, warp = 16x8x16'
// RUN: %{run} --partitions 5 --combine parallel > %t
// RUN: %{run} --partitions 5 --combine last_arriver | diff %t -
// RUN: %{run} --partitions 5 --combine serial | diff %t -
// RUN: %{run} --partitions 5 --combine cluster | diff %t -
// RUN: %{run} --partitions 4 --combine parallel | not diff %t -

func.func @combines_agree(%a: memref<4x520xf16>, %b: memref<520x8xf16>, %d: memref<4x8xi32>) {
  splitk.gemm ins(%a, %b : memref<4x520xf16>, memref<520x8xf16>) outs(%d : memref<4x8xi32>) {
  ^bb0(%sum: f32):
    %bits = arith.bitcast %sum : f32 to i32
    splitk.yield %bits : i32
  }
  return
}
