// There are 65,537 tiles along N, more than a grid has along y or z.

// RUN: splitk-run %s --device emulator --check | FileCheck %s
// CHECK: check passed (exact)

func.func @many_tiles(%a: memref<1x2xf16>, %b: memref<2x65537xf16>, %d: memref<1x65537xf32>) {
  splitk.gemm {plan = #splitk.plan<main_loop = simt, swap = false, block = 32x1x1, warp = 32x1x1, partitions = 1>}
      ins(%a, %b : memref<1x2xf16>, memref<2x65537xf16>) outs(%d : memref<1x65537xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
