// A is zero, so the result is the bias of 3 plus 2 * C, whatever the slices.
// D is C, so a second pass would also read its own result.

// RUN: %each-plan simt,mma,wgmma 7
// CHECK{LITERAL}: [[23, 23, 23, 23, 23, 23, 23, 23]]

func.func @inputs_are_added_once(%a: memref<1x1024xf16> {splitk.input = 0.0 : f16},
    %b: memref<1024x8xf16>, %bias: memref<8xf32> {splitk.input = 3.0 : f32},
    %c: memref<1x8xf32> {splitk.input = 10.0 : f32}) {
  splitk.gemm ins(%a, %b, %bias, %c : memref<1x1024xf16>, memref<1024x8xf16>, memref<8xf32>, memref<1x8xf32>)
      outs(%c : memref<1x8xf32>) {
  ^bb0(%sum: f32, %column: f32, %old: f32):
    %one = arith.constant 1.0 : f32
    %two = arith.constant 2.0 : f32
    %combined = splitk.linear_combination %one * %sum + %two * %old : f32
    %y = arith.addf %combined, %column : f32
    splitk.yield %y : f32
  }
  return
}
