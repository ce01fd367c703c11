// The scales have strides that allow wide copies, but an address that does not.
// RUN: splitk-run %s --device emulator --check | FileCheck %s
// CHECK: check passed (exact)

func.func @scales(%a: memref<4x256xf16>, %b: memref<256x32xi8>, %scales: memref<8x32xf16> {splitk.alignment = 2},
                  %d: memref<4x32xf32> {splitk.alignment = 4}) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                                affine_map<(m, n, k) -> (k floordiv 32, n)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b, %scales : memref<4x256xf16>, memref<256x32xi8>, memref<8x32xf16>) outs(%d : memref<4x32xf32>) decode_b {
  ^bb0(%code: i8, %scale: f16):
    %real = arith.sitofp %code : i8 to f16
    %weight = arith.mulf %real, %scale : f16
    splitk.yield %weight : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
