// What is looked up by a block's number is loaded once for the block, and not for each element.

// RUN: splitk-run %s --device emulator --check --chip sm_80
// RUN: splitk-run %s --device emulator --check --chip sm_90a --plan 'main_loop = wgmma_rs, partitions = 2'
// RUN: splitk-opt %s --splitk-plan='chip=sm_80 pins={main_loop = mma, swap = true, block = 16x8x64, \
// RUN:     warp = 16x8x64, partitions = 1}' --splitk-outline-kernels --splitk-lower-parts | FileCheck %s

// A thread has 16 neighbours in each of two rows.
// CHECK-COUNT-2: memref.load
// CHECK-NOT:     memref.load

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> ()>,
         affine_map<(m, n, k) -> (m, n)>]

// Each scale serves three blocks of 32, which may lie in two rows.
func.func @flat_scales(%x: memref<3x128xf16>, %codes: memref<30x128xi8>, %scales: memref<40xf16>,
                       %y: memref<3x30xf32>) {
  splitk.gemm {indexing_maps = #maps}
      ins(%x, %codes, %scales : memref<3x128xf16>, memref<30x128xi8>, memref<40xf16>)
      outs(%y : memref<3x30xf32>) decode_b {
  ^bb0(%code: i8, %table: !splitk.table<f16>):
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %n = splitk.index n
    %k = splitk.index k
    %above = arith.muli %n, %c4 : index
    %left = arith.divui %k, %c32 : index
    %block = arith.addi %above, %left : index
    %at = arith.divui %block, %c3 : index
    %scale = splitk.lookup %table[%at] : !splitk.table<f16>
    %real = arith.sitofp %code : i8 to f16
    %weight = arith.mulf %real, %scale : f16
    splitk.yield %weight : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
