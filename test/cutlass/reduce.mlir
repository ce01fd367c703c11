// RUN: %emulate %s --print --plan 'partitions_per_stage = 1' | FileCheck %s
// RUN: %emulate %s --print --plan 'partitions_per_stage = 8' | FileCheck %s

// In f16 the sum would stay at 2048.
// CHECK-LABEL: @three_types
//       CHECK: [2050]
func.func @three_types(
    %p: memref<3x1x1xf16> {splitk.input = dense<[[[2048.0]], [[1.0]], [[1.0]]]> : tensor<3x1x1xf16>},
    %d: memref<1x1xf64>) {
  splitk.reduce ins(%p : memref<3x1x1xf16>) outs(%d : memref<1x1xf64>) {
  ^bb0(%sum: f32):
    %wide = arith.extf %sum : f32 to f64
    splitk.yield %wide : f64
  }
  return
}

// CHECK-LABEL: @any_operator_starts_from_zero
//       CHECK: [7, 0]
func.func @any_operator_starts_from_zero(
    %p: memref<3x1x2xi32> {splitk.input = dense<[[[3, -4]], [[7, -1]], [[5, -9]]]> : tensor<3x1x2xi32>},
    %d: memref<1x2xi32>) {
  splitk.reduce ins(%p : memref<3x1x2xi32>) outs(%d : memref<1x2xi32>) combiner {
  ^bb0(%largest: i32, %next: i32):
    %max = arith.maxsi %largest, %next : i32
    splitk.yield %max : i32
  } {
  ^bb0(%largest: i32):
    splitk.yield %largest : i32
  }
  return
}

!workspace = memref<11x9x40xf32, strided<[512, 48, 1]>>

// CHECK: @padded_rows_and_slices: check passed
func.func @padded_rows_and_slices(%p: !workspace, %d: memref<9x40xf32, strided<[44, 1]>>) {
  splitk.reduce ins(%p : !workspace) outs(%d : memref<9x40xf32, strided<[44, 1]>>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
