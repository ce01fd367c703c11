// RUN: splitk-opt %s --splitk-expand-math | FileCheck %s --implicit-check-not=math.

gpu.module @kernels {
  // CHECK-LABEL: func @rounds_a_narrow_result_once
  //  CHECK-SAME:   %[[X:.+]]: bf16
  //       CHECK:   %[[WIDE:.+]] = arith.extf %[[X]] : bf16 to f32
  //       CHECK:   %[[POWER:.+]] = llvm.call_intrinsic "llvm.nvvm.ex2.approx"(%[[WIDE]])
  //       CHECK:   %[[RESULT:.+]] = arith.truncf %[[POWER]] : f32 to bf16
  //       CHECK:   return %[[RESULT]]
  func.func @rounds_a_narrow_result_once(%x: bf16) -> bf16 {
    %y = math.exp2 %x : bf16
    return %y : bf16
  }

  // CHECK-LABEL: func @squares_with_one_product
  //  CHECK-SAME:   %[[X:.+]]: f32
  //  CHECK-COUNT-2:   arith.mulf %[[X]], %[[X]]
  //   CHECK-NOT:   arith
  func.func @squares_with_one_product(%x: f32) -> (f32, f32) {
    %two = arith.constant 2 : i64
    %real = arith.constant 2.0 : f32
    %y = math.fpowi %x, %two : f32, i64
    %z = math.powf %x, %real : f32
    return %y, %z : f32, f32
  }

  // CHECK-LABEL: func @drops_fast_math
  //   CHECK-NOT:   fastmath
  //       CHECK:   return
  func.func @drops_fast_math(%x: f32) -> f32 {
    %y = arith.mulf %x, %x fastmath<fast> : f32
    %z = arith.addf %y, %x fastmath<contract> : f32
    return %z : f32
  }
}
