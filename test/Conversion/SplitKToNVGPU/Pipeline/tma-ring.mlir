// RUN: splitk-opt %s --splitk-lower-rings | FileCheck %s

!bytes = memref<4128xi8, #gpu.address_space<workgroup>>
!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<tma, 2 x [!tile, !tile]>
!map = !nvgpu.tensormap.descriptor<tensor = memref<16x16xf16, #gpu.address_space<workgroup>>,
    swizzle = swizzle_32b, l2promo = none, oob = zero, interleave = none>
!x = memref<16x64xf16>
!a = !splitk.tile<16x16xf16, mma_a<16x8x16>>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
#rows = affine_map<(b, m, k) -> (m, k)>

// CHECK: gpu.func @f(%{{[^,]+}}, #gpu{{[^,]+}}, %{{[^,]+}}, %[[X_MAP:[^:]+]]: !nvgpu{{[^%]+}}%[[W_MAP:[^:]+]]:
// CHECK: %[[BARRIERS:.+]] = splitk.barriers {{.+}} num_barriers = 4>
// CHECK-COUNT-2: nvgpu.tma.prefetch.descriptor
// CHECK-COUNT-4: nvgpu.mbarrier.init %[[BARRIERS]]
// CHECK: gpu.barrier

// The constant tile is on its way before the previous kernel has finished.
// CHECK: splitk.warp_id
// CHECK: nvvm.elect.sync
// CHECK: nvgpu.mbarrier.arrive.expect_tx %[[BARRIERS]]
// CHECK: nvgpu.tma.async.load %[[W_MAP]]
// CHECK: nvvm.griddepcontrol wait
// CHECK-NOT: expect_tx
// CHECK: nvgpu.tma.async.load %[[X_MAP]]

// Later steps wait for their stage to be empty, and find it without dividing.
// CHECK: scf.for
// CHECK-NOT: arith.{{remui|divui|shrui}}
// CHECK: nvgpu.mbarrier.try_wait.parity %[[BARRIERS]]
// CHECK-COUNT-2: nvgpu.tma.async.load

// A warp's loads are over before one of its lanes hands the stage back.
// CHECK: nvgpu.mbarrier.try_wait.parity %[[BARRIERS]]
// CHECK: splitk.load_shared
// CHECK: nvvm.fence.proxy
// CHECK: nvvm.bar.warp.sync
// CHECK: nvgpu.mbarrier.arrive %[[BARRIERS]]
gpu.module @m {
  gpu.func @f(%bytes: !bytes, %x: !x, %x_map: !map, %w_map: !map, %w: !x, %i: i32, %steps: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 64, 1, 1>, splitk.overlap} {
    %ring = splitk.ring %bytes through(%x_map, %w_map : !map, !map) : !bytes -> !ring
    %sum = splitk.pipeline %ring steps %steps : !ring -> !sum producer {
    ^bb0(%step: i32, %x_tile: !tile, %w_tile: !tile):
      splitk.fill %x_tile from %x[%i, %i, %step] {map = #rows, width = 8} : !tile, !x
      splitk.fill %w_tile from %w[%i, %i, %step] {map = #rows, width = 8, constant} : !tile, !x
      splitk.yield
    } consumer {
      %tiles:2 = splitk.acquire %ring[%i] : !ring
      %a = splitk.load_shared %tiles#0[0] : !tile -> !a
      splitk.release %ring[%i] : !ring
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}
