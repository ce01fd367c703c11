// With operands of all ones, each partial sum is its slice's length.

// RUN: %emulate %s --print | FileCheck %s

// CHECK-LABEL: @last_slice_takes_the_rest
// CHECK-COUNT-6: [64]
//       CHECK: [136]
func.func @last_slice_takes_the_rest(%a: memref<1x520xf16> {splitk.input = 1.0 : f16},
                                     %b: memref<520x1xf16> {splitk.input = 1.0 : f16},
                                     %p: memref<7x1x1xf32>) {
  splitk.partial_gemm {plan = #splitk.plan<block = 16x16x32, slicing = cutlass>}
      ins(%a, %b : memref<1x520xf16>, memref<520x1xf16>) outs(%p : memref<7x1x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @empty_slices_store_zeros
// CHECK-COUNT-3: [0]
//       CHECK: [120]
func.func @empty_slices_store_zeros(%a: memref<1x120xf16> {splitk.input = 1.0 : f16},
                                    %b: memref<120x1xf16> {splitk.input = 1.0 : f16},
                                    %p: memref<4x1x1xf32>) {
  splitk.partial_gemm {plan = #splitk.plan<block = 16x16x32, slicing = cutlass>}
      ins(%a, %b : memref<1x120xf16>, memref<120x1xf16>) outs(%p : memref<4x1x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @balanced_and_converted
// CHECK-COUNT-4: [32]
func.func @balanced_and_converted(%a: memref<1x256xf16> {splitk.input = 1.0 : f16},
                                  %b: memref<256x1xf16> {splitk.input = 1.0 : f16},
                                  %p: memref<4x1x1xf16>) {
  splitk.partial_gemm {plan = #splitk.plan<block = 16x16x32>}
      ins(%a, %b : memref<1x256xf16>, memref<256x1xf16>) outs(%p : memref<4x1x1xf16>) {
  ^bb0(%sum: f32):
    %half = arith.constant 0.5 : f32
    %scaled = arith.mulf %sum, %half : f32
    %narrow = arith.truncf %scaled : f32 to f16
    splitk.yield %narrow : f16
  }
  return
}
