// Large tiles want a short step, which is allowed only if it cuts K where the long one does.

// RUN: splitk-opt %s --splitk-plan='chip=sm_90a batch-invariant pins={partitions = 2}' | FileCheck %s

// 108 steps of 128 and 216 of 64 both have their middle at 6912.
// CHECK-LABEL: @same_cut
//       CHECK: block = {{[0-9]+x[0-9]+}}x64,
func.func @same_cut(%x: memref<422x13768xbf16>, %w: memref<13768x4096xbf16>, %y: memref<422x4096xf32>) {
  splitk.gemm ins(%x, %w : memref<422x13768xbf16>, memref<13768x4096xbf16>) outs(%y : memref<422x4096xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// 215 steps of 64 have theirs at 6848.
// CHECK-LABEL: @other_cut
//       CHECK: block = {{[0-9]+x[0-9]+}}x128,
func.func @other_cut(%x: memref<422x13760xbf16>, %w: memref<13760x4096xbf16>, %y: memref<422x4096xf32>) {
  splitk.gemm ins(%x, %w : memref<422x13760xbf16>, memref<13760x4096xbf16>) outs(%y : memref<422x4096xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
