// RUN: splitk-opt %s --splitk-lower-parts | FileCheck %s

!a = memref<64x256xf16>
!b = memref<256x8xf16, strided<[1, 256]>>
!ring = !splitk.ring<tma, 2 x [<64x64xf16, swizzle = 128>, <8x64xf16, swizzle = 128>]>
!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#wgmma = #splitk.plan<chip = "sm_90a", main_loop = wgmma, swap = false, block = 64x8x64, warp = 64x8x64,
    instruction = 64x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel, constant_b = true>
#folding = #splitk.plan<chip = "sm_90a", main_loop = mma, fill = tma, swap = false, block = 64x8x64, warp = 16x8x64,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel, period = 32>

gpu.module @m {
  // CHECK-LABEL: @one_multiply_stays_in_flight
  //       CHECK:   splitk.pipeline %[[RING:.+]] steps
  //       CHECK:     splitk.fill {{.+}} {map = {{[^,]+}}, width = 8 : i64}
  //       CHECK:     splitk.fill {{.+}} {constant,
  //       CHECK:     scf.for %[[STEP:[^ ]+]] =
  //       CHECK:       %[[TILES:.+]]:2 = splitk.acquire %[[RING]][%[[STEP]]]
  //       CHECK:       splitk.async_mma <wgmma, 64x8x16> %[[TILES]]#0, %[[TILES]]#1, %{{.+}} first 0 depth 64
  //       CHECK:       splitk.mma_wait {{.+}} pending 1
  //       CHECK:       %[[BEFORE:.+]] = arith.subi %[[STEP]]
  //       CHECK:       splitk.release %[[RING]][%[[BEFORE]]]
  //       CHECK:     splitk.mma_wait {{.+}} pending 0
  gpu.func @one_multiply_stays_in_flight(%ring: !ring, %a: !a, %b: !b, %i: i32)
      attributes {known_block_size = array<i32: 160, 1, 1>} {
    %item = splitk.work_item %i, %i, %i, %i, %i, %i, %i, %i, %i
    %sum = splitk.main_loop %item, %a, %b in %ring {maps = [#a, #b], plan = #wgmma} : !a, !b, !ring -> !sum
    gpu.return
  }

  //   CHECK-LABEL: @the_region_folds_each_period
  //         CHECK:   splitk.acquire
  //         CHECK:   splitk.load_shared %{{.+}}[0]
  //         CHECK:   splitk.warp_mma
  // CHECK-COUNT-4:   math.absf
  // CHECK-COUNT-4:   arith.addf
  //         CHECK:   splitk.load_shared %{{.+}}[32]
  //         CHECK:   splitk.warp_mma
  // CHECK-COUNT-4:   math.absf
  //         CHECK:   splitk.release
  gpu.func @the_region_folds_each_period(%ring: !ring, %a: !a, %b: !b, %i: i32)
      attributes {known_block_size = array<i32: 160, 1, 1>} {
    %item = splitk.work_item %i, %i, %i, %i, %i, %i, %i, %i, %i
    %sum = splitk.main_loop %item, %a, %b in %ring {maps = [#a, #b], plan = #folding, period = 32}
        : !a, !b, !ring -> !sum fold {
    ^bb0(%part: f32):
      %size = math.absf %part : f32
      splitk.yield %size : f32
    }
    gpu.return
  }
}
