// Only the epilogue's input says that there are three groups. That must still hold
// once the planner has separated the sums.

// RUN: splitk-run %s --device emulator --check --print | FileCheck %s
// RUN: sed 's/^!up = .*/!up = memref<32x2xf16, strided<[1, 32]>>/' %s > %t.mlir
// RUN: splitk-opt %t.mlir --splitk-plan=chip=sm_80 | FileCheck %s --check-prefix=APART --implicit-check-not='sums ='
// RUN: splitk-run %t.mlir --device emulator --check --print | FileCheck %s

// CHECK{LITERAL}: [[192, 192],
// CHECK-NEXT: [64, 64],
// CHECK-NEXT: [0, 0]]
// CHECK: check passed
// APART-COUNT-2: splitk.gemm

!up = memref<32x2xf16>
#b = affine_map<(b, m, n, k) -> (k, n)>
#maps = [affine_map<(b, m, n, k) -> (m, k)>, #b, affine_map<(b, m, n, k) -> (m)>, #b,
         affine_map<(b, m, n, k) -> (b)>, affine_map<(b, m, n, k) -> (m, n)>]

func.func @f(%x: memref<3x32xf16> {splitk.input = 1.0 : f16}, %gate: memref<32x2xf16> {splitk.input = 3.0 : f16},
             %groups: memref<3xi32> {splitk.input = dense<[2, 0, 3]> : tensor<3xi32>}, %up: !up {splitk.input = 1.0 : f16},
             %scales: memref<3xf32> {splitk.input = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>}, %y: memref<3x2xf32>) {
  splitk.gemm {indexing_maps = #maps, sums = 2, grouping = #splitk.grouping<indices>}
      ins(%x, %gate, %groups, %up, %scales : memref<3x32xf16>, memref<32x2xf16>, memref<3xi32>, !up, memref<3xf32>)
      outs(%y : memref<3x2xf32>) {
  ^bb0(%g: f32, %u: f32, %scale: f32):
    %difference = arith.subf %g, %u : f32
    %scaled = arith.mulf %difference, %scale : f32
    splitk.yield %scaled : f32
  }
  return
}
