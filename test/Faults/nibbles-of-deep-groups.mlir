// Two zero points share a byte, so a K tile spans two groups: more than SIMT usually takes.

// RUN: splitk-run %s --device emulator --check --chip sm_80 | FileCheck %s
// RUN: splitk-run %s --device emulator --check --chip sm_90a | FileCheck %s
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
         affine_map<(m, n, k) -> (n, k floordiv 128)>, affine_map<(m, n, k) -> (m, n)>]

// CHECK: @f: check passed
func.func @f(%a: memref<4x512xi16>, %b: memref<8x512xi8>, %zeros: memref<8x4xi4>, %d: memref<4x8xi32>) {
  splitk.gemm {indexing_maps = #maps}
      ins(%a, %b, %zeros : memref<4x512xi16>, memref<8x512xi8>, memref<8x4xi4>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%code: i8, %zero: i4):
    %wide_code = arith.extsi %code : i8 to i16
    %wide_zero = arith.extsi %zero : i4 to i16
    %weight = arith.subi %wide_code, %wide_zero : i16
    splitk.yield %weight : i16
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
