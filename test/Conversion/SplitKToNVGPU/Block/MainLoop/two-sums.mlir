// Two sums in each family, fill and combine. No size is whole tiles, and no
// epilogue treats its sums alike. A second kernel makes the planner separate them.

// RUN: bash %S/../../../../Faults/Inputs/each-plan.sh %s mma 3
// DEFINE: %{run} = splitk-run %s --device emulator --check
// RUN: %{run} --chip sm_90a
// RUN: %{run} --chip sm_90a --batch-invariant
// RUN: %{run} --chip sm_90a --plan 'main_loop = mma, fill = tma, block = 32x16x128, warp = 16x16x64, swap = true'
// RUN: %{run} --chip sm_90a --plan 'main_loop = wgmma_rs, swap = true, partitions = 2, combine = cluster'
// RUN: %{run} --chip sm_80 --plan 'main_loop = simt, partitions = 2, combine = last_arriver'
// RUN: sed '/^func.func @decoded/,/^}/d' %s > %t.mlir
// DEFINE: %{wgmma} = splitk-run %t.mlir --device emulator --check --chip sm_90a --plan
// RUN: %{wgmma} 'main_loop = wgmma, slicing = stream_k, blocks = 3'
// RUN: %{wgmma} 'main_loop = wgmma, block = 64x16x64, stages = 2, swap = true, partitions = 2, combine = cluster'
// RUN: splitk-compile %s --chip sm_80 --emit cubin -o %t
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t
// RUN: splitk-opt %s --emit-bytecode | splitk-opt > %t && splitk-opt %s --mlir-print-op-generic | splitk-opt | diff %t -

// RUN: splitk-opt %t.mlir --splitk-bufferize --splitk-plan='chip=sm_90a pins={main_loop = wgmma, swap = true, \
// RUN:     block = 64x8x64, partitions = 1}' --splitk-outline-kernels --splitk-lower-parts \
// RUN:   | FileCheck %s --check-prefix=PARTS
// RUN: splitk-opt %s --splitk-plan='chip=sm_80 pins={partitions = 2, combine = parallel}' \
// RUN:   | FileCheck %s --check-prefix=APART --implicit-check-not='sums ='

// A stage has one tile of A and two of B, and both multiplies stay in flight.
//      PARTS: gpu.func @gemm_5x72_72x600
//      PARTS: splitk.ring {{.+}} [<64x64xf16, swizzle = 128>, <64x64xf16, swizzle = 128>, <8x64xf16, swizzle = 128>]
//      PARTS: splitk.async_mma <wgmma, 64x8x16> %[[TILES:.+]]#0, %[[TILES]]#2
// PARTS-NEXT: splitk.async_mma <wgmma, 64x8x16> %[[TILES]]#1, %[[TILES]]#2
// PARTS-NEXT: splitk.mma_wait {{.+}} pending 2

// APART: %[[FIRST:.+]] = splitk.gemm {{.+}} ins(%arg0, %arg1 :
// APART: splitk.gemm {{.+}} ins(%arg0, %arg2, %[[FIRST]], %arg3 :

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>

// CHECK: @gated: check passed
func.func @gated(%x: tensor<5x600xf16>, %gate: tensor<72x600xf16>, %up: tensor<72x600xf16>, %bias: tensor<72xf32>)
    -> tensor<5x72xf32> {
  %empty = tensor.empty() : tensor<5x72xf32>
  %y = splitk.gemm {indexing_maps = [#a, #b, #b, affine_map<(m, n, k) -> (n)>, #d], sums = 2}
      ins(%x, %gate, %up, %bias : tensor<5x600xf16>, tensor<72x600xf16>, tensor<72x600xf16>, tensor<72xf32>)
      outs(%empty : tensor<5x72xf32>) {
  ^bb0(%g: f32, %u: f32, %column: f32):
    %open = arith.maximumf %g, %column : f32
    %gated = arith.mulf %open, %u : f32
    splitk.yield %gated : f32
  } -> tensor<5x72xf32>
  return %y : tensor<5x72xf32>
}

// CHECK: @halves: check passed
func.func @halves(%x: memref<?x328xf16>, %w: memref<328x80xf16>, %y: memref<?x40xf32>) {
  %left = memref.subview %w[0, 0] [328, 40] [1, 1] : memref<328x80xf16> to memref<328x40xf16, strided<[80, 1]>>
  %right = memref.subview %w[0, 40] [328, 40] [1, 1]
      : memref<328x80xf16> to memref<328x40xf16, strided<[80, 1], offset: 40>>
  splitk.gemm {sums = 2} ins(%x, %left, %right
      : memref<?x328xf16>, memref<328x40xf16, strided<[80, 1]>>, memref<328x40xf16, strided<[80, 1], offset: 40>>)
      outs(%y : memref<?x40xf32>) {
  ^bb0(%g: f32, %u: f32):
    %difference = arith.subf %g, %u : f32
    splitk.yield %difference : f32
  }
  return
}

// CHECK: @experts: check passed
func.func @experts(%x: memref<9x200xf16>, %gate: memref<3x24x200xf16>, %ids: memref<9xi32>,
                   %up: memref<3x24x200xf16>, %y: memref<9x24xf32>) {
  splitk.gemm {indexing_maps = [affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
                                affine_map<(b, m, n, k) -> (m)>, affine_map<(b, m, n, k) -> (b, n, k)>,
                                affine_map<(b, m, n, k) -> (m, n)>],
               grouping = #splitk.grouping<indices>, sums = 2}
      ins(%x, %gate, %ids, %up : memref<9x200xf16>, memref<3x24x200xf16>, memref<9xi32>, memref<3x24x200xf16>)
      outs(%y : memref<9x24xf32>) {
  ^bb0(%g: f32, %u: f32):
    %difference = arith.subf %g, %u : f32
    splitk.yield %difference : f32
  }
  return
}

#group = affine_map<(m, n, k) -> (n, k floordiv 64)>

// CHECK: @decoded: check passed
func.func @decoded(%x: memref<5x608xf16>, %gate: memref<72x608xi8>, %gate_zero: memref<72x10xf16>,
                   %gate_scale: memref<72x10xf32>, %up: memref<72x608xi8>, %up_zero: memref<72x10xf16>,
                   %up_scale: memref<72x10xf32>, %y: memref<5x72xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, #group, #group, #b, #group, #group, #d], period = 64, sums = 2}
      ins(%x, %gate, %gate_zero, %gate_scale, %up, %up_zero, %up_scale
          : memref<5x608xf16>, memref<72x608xi8>, memref<72x10xf16>, memref<72x10xf32>,
            memref<72x608xi8>, memref<72x10xf16>, memref<72x10xf32>)
      outs(%y : memref<5x72xf32>) decode_b {
  ^bb0(%code: i8, %zero: f16):
    %real = arith.sitofp %code : i8 to f16
    %weight = arith.subf %real, %zero : f16
    splitk.yield %weight : f16
  } fold {
  ^bb0(%sum: f32, %scale: f32):
    %scaled = arith.mulf %sum, %scale : f32
    splitk.yield %scaled : f32
  } {
  ^bb0(%g: f32, %u: f32):
    %difference = arith.subf %g, %u : f32
    splitk.yield %difference : f32
  }
  return
}

// No plan takes Bs that run along different dimensions.
// CHECK: @unlike: check passed
func.func @unlike(%x: memref<5x96xf16>, %gate: memref<96x16xf16>, %up: memref<96x16xf16, strided<[1, 96]>>,
                  %y: memref<5x16xf32>) {
  splitk.gemm {sums = 2} ins(%x, %gate, %up : memref<5x96xf16>, memref<96x16xf16>, memref<96x16xf16, strided<[1, 96]>>)
      outs(%y : memref<5x16xf32>) {
  ^bb0(%g: f32, %u: f32):
    %difference = arith.subf %g, %u : f32
    splitk.yield %difference : f32
  }
  return
}
