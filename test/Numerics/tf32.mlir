// From 2048 on, tf32 has only even numbers. Ties to even would give 2048.

// RUN: splitk-run %s --device emulator --print | FileCheck %s
// RUN: sed 's/<tf32>/<none>/' %s | splitk-run - --device emulator --print | FileCheck %s --check-prefix=F32
// CHECK: [2050, -2050, 2048, 2050]
//   F32: [2049, -2049, 2048.5, 2049.5]

func.func @tf32(%a: memref<1x1xf32> {splitk.input = 1.0 : f32},
    %b: memref<1x4xf32> {splitk.input = dense<[[2049.0, -2049.0, 2048.5, 2049.5]]> : tensor<1x4xf32>},
    %d: memref<1x4xf32>) {
  splitk.gemm {flags = #splitk.flags<tf32>} ins(%a, %b : memref<1x1xf32>, memref<1x4xf32>) outs(%d : memref<1x4xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
