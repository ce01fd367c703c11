// Rows find their groups in each family, fill and combine. With A of ones, a row's
// sums are K times its group's weight, and the bias tells the groups apart again.

// RUN: bash %S/../../../../Faults/Inputs/each-plan.sh %s mma,wgmma,simt 3
// DEFINE: %{run} = splitk-run %s --device emulator --check --print
// RUN: %{run} --chip sm_80 --batch-invariant | FileCheck %s
// RUN: %{run} --chip sm_90a --plan 'main_loop = mma, fill = tma, slicing = stream_k, blocks = 132' | FileCheck %s
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t

// The producer warp gathers A, and its copies arrive at the stage's barrier.
// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={main_loop = wgmma, partitions = 1}' --splitk-outline-kernels \
// RUN:     --splitk-lower-blocks | FileCheck %s --check-prefix=RING
// RING: memref.atomic_rmw addi
// RING: nvvm.vote.sync ballot
// RING: nvgpu.tma.async.load
// RING: nvgpu.device_async_copy
// RING: nvvm.cp.async.mbarrier.arrive {{.+}}noinc = true

// Without that arrival the emulator sees the consumers wait for ever.
// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={main_loop = wgmma, partitions = 1}' --splitk-outline-kernels \
// RUN:     --splitk-lower-blocks | grep -v cp.async.mbarrier.arrive \
// RUN:   | not splitk-run - --device emulator --chip sm_90a --function indices 2>&1 | grep -i deadlock

#b = affine_map<(b, m, n, k) -> (b, n, k)>
#bias = affine_map<(b, m, n, k) -> (b)>
#d = affine_map<(b, m, n, k) -> (m, n)>
!w = memref<4x1x256xf16>

// Each two rows share a row of A. Group 1 is empty, and group 3 has more than a tile.
// CHECK-LABEL: @indices: argument 4
//      CHECK: {{\[\[}}1064],
// CHECK-NEXT: [0],
// CHECK-NEXT: [266],
// CHECK-NEXT: [0],
// CHECK-NEXT: [798],
// CHECK-NEXT: [0],
// CHECK-COUNT-13: [1064],
// CHECK-NEXT: [266]]
func.func @indices(%x: memref<10x256xf16> {splitk.input = dense<1.0> : tensor<f16>},
                   %weights: memref<4xf16> {splitk.input = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf16>},
                   %ids: memref<20xi64> {splitk.input = dense<[3, -1, 0, 4, 2, 4294967296, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3,
                                                                3, 3, 3, 0]> : tensor<20xi64>},
                   %bias: memref<4xf32> {splitk.input = dense<[10.0, 20.0, 30.0, 40.0]> : tensor<4xf32>},
                   %y: memref<20x1xf32>) {
  %w = memref.alloc() : !w
  linalg.broadcast ins(%weights : memref<4xf16>) outs(%w : !w) dimensions = [1, 2]
  splitk.gemm {indexing_maps = [affine_map<(b, m, n, k) -> (m floordiv 2, k)>, #b, affine_map<(b, m, n, k) -> (m)>,
                                #bias, #d], grouping = #splitk.grouping<indices>}
      ins(%x, %w, %ids, %bias : memref<10x256xf16>, !w, memref<20xi64>, memref<4xf32>) outs(%y : memref<20x1xf32>) {
  ^bb0(%sum: f32, %own: f32):
    %biased = arith.addf %sum, %own : f32
    splitk.yield %biased : f32
  }
  return
}

// One offset is negative, one falls, and two rows lie past the last.
// CHECK-LABEL: @offsets: argument 3
//      CHECK: {{\[\[}}512],
// CHECK-NEXT: [512],
// CHECK-NEXT: [512],
// CHECK-NEXT: [1024],
// CHECK-NEXT: [0],
// CHECK-NEXT: [0]]
func.func @offsets(%x: memref<6x256xf16> {splitk.input = dense<1.0> : tensor<f16>},
                   %weights: memref<4xf16> {splitk.input = dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf16>},
                   %ends: memref<4xi32> {splitk.input = dense<[-5, 3, 1, 4]> : tensor<4xi32>},
                   %y: memref<6x1xf32>) {
  %w = memref.alloc() : !w
  linalg.broadcast ins(%weights : memref<4xf16>) outs(%w : !w) dimensions = [1, 2]
  splitk.gemm {indexing_maps = [affine_map<(b, m, n, k) -> (m, k)>, #b, #bias, #d],
               grouping = #splitk.grouping<offsets>}
      ins(%x, %w, %ends : memref<6x256xf16>, !w, memref<4xi32>) outs(%y : memref<6x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
