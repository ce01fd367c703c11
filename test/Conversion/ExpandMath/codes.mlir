// Every code of e2m1 and e8m0. Constants say what the values are, since the
// oracle extends them as the kernels do.

// RUN: splitk-run %s --device=emulator --chip=sm_75 --check --print | FileCheck %s
// RUN: splitk-run %s --device=emulator --chip=sm_90a --check --print | FileCheck %s
// RUN: splitk-compile %s --emit=manifest | FileCheck %s --check-prefix=MANIFEST
// RUN: splitk-compile %s --emit=c -o /dev/null

// MANIFEST: "f4E2M1FN"
// MANIFEST: "f8E8M0FNU"

// CHECK-COUNT-5: [0, 0.5, 1, 1.5, 2, 3, 4, 6, -0, -0.5, -1, -1.5, -2, -3, -4, -6]
// CHECK:         @e2m1: check passed (exact)
!codes = tensor<16xf4E2M1FN>
func.func @e2m1(%x: !codes {splitk.input = dense<[0x0, 0x1, 0x2, 0x3, 0x4, 0x5, 0x6, 0x7, 0x8, 0x9, 0xA, 0xB, 0xC, 0xD, 0xE, 0xF]> : !codes})
    -> (tensor<16xf16>, tensor<16xbf16>, tensor<16xf32>, tensor<16xf64>, tensor<16xf32>) {
  %f16 = arith.extf %x : !codes to tensor<16xf16>
  %bf16 = arith.extf %x : !codes to tensor<16xbf16>
  %f32 = arith.extf %x : !codes to tensor<16xf32>
  %empty = tensor.empty() : tensor<16xf64>
  %f64 = linalg.copy ins(%x : !codes) outs(%empty : tensor<16xf64>) -> tensor<16xf64>
  %bits = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1]> : tensor<16xi4>
  %cast = tensor.bitcast %bits : tensor<16xi4> to !codes
  %constant = arith.extf %cast : !codes to tensor<16xf32>
  return %f16, %bf16, %f32, %f64, %constant
      : tensor<16xf16>, tensor<16xbf16>, tensor<16xf32>, tensor<16xf64>, tensor<16xf32>
}

// CHECK: [0, 0, 5.9604645e-08, 1, 32768, inf, inf, nan]
// CHECK: [5.877472e-39, 2.9802322e-08, 5.9604645e-08, 1, 32768, 65536, 1.7014118e+38, nan]
// CHECK: @e8m0_ends: check passed (exact)
!scales = tensor<8xf8E8M0FNU>
func.func @e8m0_ends(%x: !scales {splitk.input = dense<[0x00, 0x66, 0x67, 0x7F, 0x8E, 0x8F, 0xFE, 0xFF]> : !scales})
    -> (tensor<8xf16>, tensor<8xf32>) {
  %f16 = arith.extf %x : !scales to tensor<8xf16>
  %f32 = arith.extf %x : !scales to tensor<8xf32>
  return %f16, %f32 : tensor<8xf16>, tensor<8xf32>
}

// Counts the finite codes that equal 2^(code - 127) in all four types.
// CHECK:      @e8m0_all: result 0 =
// CHECK-NEXT: 255
// CHECK-NEXT: @e8m0_all: check passed (exact)
func.func @e8m0_all(%all: tensor<256xi8>) -> tensor<i32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %count = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%all : tensor<256xi8>) outs(%zero : tensor<i32>) {
  ^bb0(%unused: i8, %before: i32):
    %i = linalg.index 0 : index
    %byte = arith.index_cast %i : index to i8
    %code = arith.bitcast %byte : i8 to f8E8M0FNU
    %long = arith.index_cast %i : index to i64
    %c896 = arith.constant 896 : i64
    %c52 = arith.constant 52 : i64
    %exponent = arith.addi %long, %c896 : i64
    %bits = arith.shli %exponent, %c52 : i64
    %want_f64 = arith.bitcast %bits : i64 to f64
    %want_f32 = arith.truncf %want_f64 : f64 to f32
    %want_bf16 = arith.truncf %want_f32 : f32 to bf16
    %want_f16 = arith.truncf %want_f32 : f32 to f16
    %f64 = arith.extf %code : f8E8M0FNU to f64
    %f32 = arith.extf %code : f8E8M0FNU to f32
    %bf16 = arith.extf %code : f8E8M0FNU to bf16
    %f16 = arith.extf %code : f8E8M0FNU to f16
    %0 = arith.cmpf oeq, %f64, %want_f64 : f64
    %1 = arith.cmpf oeq, %f32, %want_f32 : f32
    %2 = arith.cmpf oeq, %bf16, %want_bf16 : bf16
    %3 = arith.cmpf oeq, %f16, %want_f16 : f16
    %4 = arith.andi %0, %1 : i1
    %5 = arith.andi %2, %3 : i1
    %6 = arith.andi %4, %5 : i1
    %right = arith.extui %6 : i1 to i32
    %after = arith.addi %before, %right : i32
    linalg.yield %after : i32
  } -> tensor<i32>
  return %count : tensor<i32>
}
