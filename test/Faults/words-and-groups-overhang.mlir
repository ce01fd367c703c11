// N is 10. B's words have room for 16 columns and its scales for 12, and below
// the product no operand says more.
// RUN: splitk-run %s --device emulator --check | FileCheck %s
// CHECK: check passed (exact)

func.func @overhang(%a: memref<4x32xf16>, %b: memref<32x2xi8>, %scales: memref<4xf16>, %d: memref<4x10xf32>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n floordiv 8)>,
                                affine_map<(m, n, k) -> (n floordiv 3)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b, %scales : memref<4x32xf16>, memref<32x2xi8>, memref<4xf16>) outs(%d : memref<4x10xf32>) decode_b {
  ^bb0(%word: i8, %scale: f16):
    %c7 = arith.constant 7 : i8
    %n = splitk.index n
    %column = arith.index_cast %n : index to i8
    %shift = arith.andi %column, %c7 : i8
    %high = arith.shrui %word, %shift : i8
    %bit = arith.trunci %high : i8 to i1
    %real = arith.uitofp %bit : i1 to f16
    %weight = arith.mulf %real, %scale : f16
    splitk.yield %weight : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
