// RUN: %emulate %s --partitions 3 --combine parallel --print | FileCheck %s
// RUN: %emulate %s --partitions 3 --combine last_arriver --print | FileCheck %s

!a = memref<24x200xf16, strided<[208, 1]>>
!b = memref<200x40xf16, strided<[56, 1]>>
!d = memref<24x40xf16, strided<[48, 1]>>

// CHECK: @relu_in_place_with_padded_rows: check passed
func.func @relu_in_place_with_padded_rows(%a: !a, %b: !b, %d: !d, %alpha: f32,
                                          %beta: f32, %threshold: f32) {
  splitk.gemm ins(%a, %b, %d, %alpha, %beta, %threshold : !a, !b, !d, f32, f32, f32)
      outs(%d : !d) {
  ^bb0(%sum: f32, %c: f16, %scale: f32, %keep: f32, %least: f32):
    %wide = arith.extf %c : f16 to f32
    %y = splitk.linear_combination %scale * %sum + %keep * %wide : f32
    %relu = arith.maximumf %y, %least : f32
    %half = arith.truncf %relu : f32 to f16
    splitk.yield %half : f16
  }
  return
}

// CHECK-LABEL: @zero_beta_behind_a_pointer_ignores_c
//       CHECK: [100, 100]
func.func @zero_beta_behind_a_pointer_ignores_c(
    %a: memref<1x200xf16> {splitk.input = 1.0 : f16},
    %b: memref<200x2xf16> {splitk.input = 1.0 : f16},
    %c: memref<1x2xf32> {splitk.input = 0x7FC00000 : f32},
    %alpha: memref<f32> {splitk.input = 0.5 : f32},
    %beta: memref<f32> {splitk.input = 0.0 : f32}, %d: memref<1x2xf32>) {
  splitk.gemm ins(%a, %b, %c, %alpha, %beta : memref<1x200xf16>, memref<200x2xf16>,
                  memref<1x2xf32>, memref<f32>, memref<f32>)
      outs(%d : memref<1x2xf32>) {
  ^bb0(%sum: f32, %source: f32, %scale: f32, %keep: f32):
    %y = splitk.linear_combination %scale * %sum + %keep * %source : f32
    splitk.yield %y : f32
  }
  return
}

// The sum is 1. Then come ties to even, both limits, and NaN.
// CHECK-LABEL: @clamp
//       CHECK: [0, 2, 2, -2, 127, -128, 127, 0]
func.func @clamp(
    %a: memref<1x1xi8> {splitk.input = 1 : i8}, %b: memref<1x8xi8> {splitk.input = 1 : i8},
    %scales: memref<8xf32> {splitk.input =
        dense<[0.5, 1.5, 2.5, -2.5, 127.5, -1.0e30, 0x7F800000, 0x7FC00000]> : tensor<8xf32>},
    %d: memref<1x8xi8>) {
  splitk.gemm ins(%a, %b, %scales : memref<1x1xi8>, memref<1x8xi8>, memref<8xf32>)
      outs(%d : memref<1x8xi8>) {
  ^bb0(%sum: i32, %scale: f32):
    %real = arith.sitofp %sum : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %clamped = splitk.saturate %scaled : f32 to i8
    splitk.yield %clamped : i8
  }
  return
}
