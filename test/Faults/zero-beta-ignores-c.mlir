// C is all NaN. Beta is zero, once as a constant and once at run time.

// RUN: %each-plan simt,mma,wgmma 3
// CHECK{LITERAL}: [[1024, 1024, 1024, 1024, 1024, 1024, 1024, 1024]]

func.func @zero_beta_ignores_c(%a: memref<1x256xf16> {splitk.input = 1.0 : f16},
    %b: memref<256x8xf16> {splitk.input = 1.0 : f16},
    %c: memref<1x8xf32> {splitk.input = 0x7FC00000 : f32},
    %beta: f32 {splitk.input = 0.0 : f32}, %d: memref<1x8xf32>) {
  splitk.gemm ins(%a, %b, %c, %beta : memref<1x256xf16>, memref<256x8xf16>, memref<1x8xf32>, f32)
      outs(%d : memref<1x8xf32>) {
  ^bb0(%sum: f32, %old: f32, %given: f32):
    %zero = arith.constant 0.0 : f32
    %two = arith.constant 2.0 : f32
    %x = splitk.linear_combination %two * %sum + %zero * %old : f32
    %y = splitk.linear_combination %two * %x + %given * %old : f32
    splitk.yield %y : f32
  }
  return
}
