// RUN: splitk-opt %s --splitk-lower-rings | FileCheck %s

!bytes = memref<3072xi8, #gpu.address_space<workgroup>>
!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 3 x [!tile]>
!a = !splitk.tile<16x16xf16, mma_a<16x8x16>>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!heads = !splitk.shared<16x8xf16, rows = [8, 16, 32, 64], columns = [1, 2, 4]>
!headed = !splitk.ring<threads, 2 x [!tile, !heads]>
#rows = affine_map<(b, m, k) -> (m, k)>

gpu.module @m {
  // CHECK-LABEL: @two_steps_are_in_flight
  //       CHECK:   scf.for
  //       CHECK:     nvgpu.device_async_copy
  //       CHECK:   %[[GROUP:.+]] = nvgpu.device_async_create_group
  //       CHECK:   nvgpu.device_async_wait %[[GROUP]] {numGroups = 1 : i32}
  //  CHECK-NEXT:   gpu.barrier
  //       CHECK:     nvgpu.device_async_copy
  //       CHECK:   nvgpu.device_async_create_group
  //       CHECK:   %[[TILE:.+]] = splitk.shared_tile
  //       CHECK:   splitk.load_shared %[[TILE]]
  gpu.func @two_steps_are_in_flight(%bytes: !bytes, %x: memref<16x64xf16>, %i: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = splitk.ring %bytes : !bytes -> !ring
    %sum = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      splitk.fill %tile from %x[%i, %i, %step] {map = #rows, width = 8, async} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      %tile = splitk.acquire %ring[%i] : !ring
      %a = splitk.load_shared %tile[0] : !tile -> !a
      splitk.release %ring[%i] : !ring
      splitk.yield %zero : !sum
    }
    gpu.return
  }

  // Two lanes share a line, so both load before either stores.
  // CHECK-LABEL: @misaligned_lines_move_before_the_barrier
  // CHECK-COUNT-2: nvgpu.device_async_copy {{.+}}, 8, %{{.+}} {bypassL1}
  //       CHECK:   ld.global.b16
  //       CHECK:   nvgpu.device_async_wait
  //       CHECK:   nvvm.bar.warp.sync
  // CHECK-COUNT-2: vector.load {{.+}} vector<8xf16>
  //       CHECK:   nvvm.bar.warp.sync
  // CHECK-COUNT-4: llvm.intr.fshl
  //       CHECK:   vector.store {{.+}} vector<8xf16>
  //  CHECK-NEXT:   gpu.barrier
  //       CHECK:   splitk.load_shared
  gpu.func @misaligned_lines_move_before_the_barrier(%bytes: memref<4096xi8, #gpu.address_space<workgroup>>,
      %x: memref<16x63xf16>, %i: i32, %zero: !sum) attributes {known_block_size = array<i32: 32, 1, 1>} {
    %ring = splitk.ring %bytes : memref<4096xi8, #gpu.address_space<workgroup>> -> !headed
    %sum = splitk.pipeline %ring steps %i : !headed -> !sum producer {
    ^bb0(%step: i32, %tile: !tile, %heads: !heads):
      splitk.fill %tile from %x[%i, %i, %step] below %i heads(%heads : !heads)
          {map = #rows, width = 8, async} : !tile, memref<16x63xf16>
      splitk.yield
    } consumer {
      %tile, %heads = splitk.acquire %ring[%i] : !headed
      %a = splitk.load_shared %tile[0] : !tile -> !a
      splitk.release %ring[%i] : !headed
      splitk.yield %zero : !sum
    }
    gpu.return
  }

  // CHECK-LABEL: @registers_hold_the_next_tile_while_this_one_is_read
  //       CHECK:   nvvm.griddepcontrol wait
  //       CHECK:   gpu.barrier
  //       CHECK:   vector.load
  //       CHECK:   splitk.load_shared
  //       CHECK:   vector.store
  gpu.func @registers_hold_the_next_tile_while_this_one_is_read(%bytes: !bytes, %x: memref<16x64xf16>, %i: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>, splitk.overlap} {
    %ring = splitk.ring %bytes : !bytes -> !ring
    %sum = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      splitk.fill %tile from %x[%i, %i, %step] {map = #rows, width = 8} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      %tile = splitk.acquire %ring[%i] : !ring
      %a = splitk.load_shared %tile[0] : !tile -> !a
      splitk.release %ring[%i] : !ring
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}
