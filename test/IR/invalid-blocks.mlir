// RUN: splitk-opt %s --split-input-file --verify-diagnostics

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!d = memref<16x8xf32>
#d = affine_map<(b, m, n, k, s) -> (m, n)>
func.func @outside_a_kernel(%item: !item, %tile: !sum, %d: !d) {
  // expected-error @below {{must stand in a gpu.func with a one-dimensional known_block_size}}
  splitk.epilogue %item, %tile {maps = [#d], widths = array<i64: 1>} : !sum outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!d = memref<16x8xf32>
#d = affine_map<(b, m, n, k, s) -> (m, n)>
gpu.module @m {
  gpu.func @too_few_threads(%item: !item, %tile: !sum, %d: !d)
      attributes {known_block_size = array<i32: 16, 1, 1>} {
    // expected-error @below {{has 16 threads and 1 blocks in a cluster, too few for}}
    splitk.epilogue %item, %tile {maps = [#d], widths = array<i64: 1>} : !sum outs(%d : !d) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    }
    gpu.return
  }
}

// -----

!bytes = memref<4096xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @shifted_groups(%n: index, %groups: memref<?xi32>, %scratch: !bytes)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %c4 = arith.constant 4 : index
    // expected-error @below {{cannot shift the tiles of groups}}
    splitk.schedule (%c4, %n, %n, %n) tile <16x8x16> partitions 1 slicing <balanced> order <n_first> swizzle 1
        groups <indices> %groups in %scratch : memref<?xi32>, !bytes attributes {shift_m} {
    ^bb0(%item: !splitk.work_item):
      splitk.yield
    }
    gpu.return
  }
}

// -----

!item = !splitk.work_item
gpu.module @m {
  gpu.func @cluster_does_not_divide(%n: index)
      attributes {known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    // expected-error @below {{cannot share 3 balanced partitions among clusters of 2}}
    splitk.schedule (%n, %n, %n, %n) tile <16x8x16> partitions 3 slicing <balanced> order <n_first> swizzle 1 {
    ^bb0(%item: !item):
      splitk.yield
    }
    gpu.return
  }
}

// -----

gpu.module @m {
  gpu.func @body_without_an_item(%n: index)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a body that takes one work item}}
    splitk.schedule (%n, %n, %n, %n) tile <16x8x16> partitions 1 slicing <balanced> order <n_first> swizzle 1 {
    ^bb0(%i: index):
      splitk.yield
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @tile_of_another_schedule(%n: index, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    splitk.schedule (%n, %n, %n, %n) tile <32x8x16> partitions 1 slicing <balanced> order <n_first> swizzle 1 {
    ^bb0(%item: !item):
      // expected-error @below {{needs tiles of 32x8, as its schedule has}}
      %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan} : !a, !b, !ring -> !sum
      splitk.yield
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @plan_of_another_schedule(%n: index, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    splitk.schedule (%n, %n, %n, %n) tile <16x8x16> partitions 4 slicing <balanced> order <n_first> swizzle 1 {
    ^bb0(%item: !item):
      // expected-error @below {{needs a plan with the 4 balanced partitions and the depth of 16 that its work item has}}
      %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan} : !a, !b, !ring -> !sum
      splitk.yield
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
gpu.module @m {
  gpu.func @serial_in_a_split_schedule(%n: index, %sum: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    splitk.schedule (%n, %n, %n, %n) tile <16x8x16> partitions 4 slicing <balanced> order <n_first> swizzle 1 {
    ^bb0(%item: !item):
      // expected-error @below {{needs a schedule of one partition and a depth of 16, got 4 and 16}}
      %0 = splitk.serial %item depth 16 partitions 2 slicing <balanced> -> !sum {
      ^bb0(%slice: !item):
        splitk.yield %sum : !sum
      }
      splitk.yield
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
gpu.module @m {
  gpu.func @serial_stream_k(%item: !item, %sum: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs balanced or cutlass slices, got stream_k}}
    %0 = splitk.serial %item depth 16 partitions 2 slicing <stream_k> -> !sum {
    ^bb0(%slice: !item):
      splitk.yield %sum : !sum
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
gpu.module @m {
  gpu.func @serial_yields_nothing(%item: !item)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a body that yields}}
    %0 = splitk.serial %item depth 16 partitions 2 slicing <balanced> -> !sum {
    ^bb0(%slice: !item):
      splitk.yield
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @one_map(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs 2 maps from (b, m, n, k, slice)}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a], plan = #plan} : !a, !b, !ring -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
gpu.module @m {
  gpu.func @open_plan(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a complete plan}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #splitk.plan<stages = 2>} : !a, !b, !ring -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16, strided<[65, 1]>>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @illegal_plan(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{has an illegal plan: alignment_a = 8 must divide}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan} : !a, !b, !ring -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @threads_of_another_plan(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{needs 32 threads, got 64}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan} : !a, !b, !ring -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @fold_without_its_period(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{has an illegal plan: the op's fold needs period = 16}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan, period = 16} : !a, !b, !ring -> !sum fold {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    }
    gpu.return
  }
}

// -----

!wide = !splitk.tile<16x16xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 2 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @layout_of_another_plan(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{with its plan}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan} : !a, !b, !ring -> !wide
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!ring = !splitk.ring<threads, 3 x [<16x16xf16, rows = [16, 32, 72, 128], columns = [1, 2, 4, 8]>,
                                  <8x16xf16, rows = [1, 2, 4], columns = [8, 16, 32, 64]>]>
!item = !splitk.work_item
!a = memref<16x64xf16>
!b = memref<64x8xf16>
#a = affine_map<(b, m, n, k, s) -> (m, k)>
#b = affine_map<(b, m, n, k, s) -> (k, n)>
#plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x8x16, warp = 16x8x16,
    instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel>
gpu.module @m {
  gpu.func @ring_of_another_plan(%item: !item, %a: !a, %b: !b, %stages: !ring)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a ring of type '!splitk.ring<threads, 2 x}}
    %0 = splitk.main_loop %item, %a, %b in %stages {maps = [#a, #b], plan = #plan} : !a, !b, !ring -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!p = memref<4x16x8xf32>
#p = affine_map<(b, m, n, k, s) -> (s, m, n)>
gpu.module @m {
  gpu.func @too_many_loads(%item: !item, %p: !p)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{can load 128 slices at once, got 129}}
    %0 = splitk.sum_partials %item, %p {maps = [#p], width = 1, per_stage = 129} : !p -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!wide = !splitk.tile<16x16xf32, mma_sum<16x8x16>>
!bytes = memref<2048xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @exchange_changes_shape(%tile: !sum, %buffer: !bytes)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{cannot turn}}
    %0 = splitk.exchange %tile in %buffer : !sum, !bytes -> !wide
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!bytes = memref<2048xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @cluster_without_a_barrier(%tile: !sum, %buffer: !bytes)
      attributes {known_block_size = array<i32: 32, 1, 1>, known_cluster_size = array<i32: 2, 1, 1>} {
    // expected-error @below {{needs a barrier in a kernel with clusters}}
    %0 = splitk.exchange %tile in %buffer : !sum, !bytes -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!few = memref<2xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @short_buffer(%tile: !sum, %buffer: !few)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a buffer of 512 bytes}}
    %0 = splitk.exchange %tile in %buffer : !sum, !few -> !sum
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!bytes = memref<2048xi8, #gpu.address_space<workgroup>>
!item = !splitk.work_item
gpu.module @m {
  gpu.func @workspace_of_halves(%item: !item, %tile: !sum, %slots: memref<?xf16>, %tickets: memref<?xi32>, %scratch: !bytes)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a workspace of 'f32', got 'memref<?xf16>'}}
    %0:2 = splitk.last_arriver %item, %tile, %slots, %tickets, %scratch : !sum, memref<?xf16>, memref<?xi32>, !bytes
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!d = memref<16x8xf64>
#d = affine_map<(b, m, n, k, s) -> (m, n)>
gpu.module @m {
  gpu.func @region_of_another_sum(%item: !item, %tile: !sum, %d: !d)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a region that takes the tile's 'f32'}}
    splitk.epilogue %item, %tile {maps = [#d], widths = array<i64: 1>} : !sum outs(%d : !d) {
    ^bb0(%sum: f64):
      splitk.yield %sum : f64
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!d = memref<16x8xf32>
#d = affine_map<(b, m, n, k, s) -> (m, n)>
gpu.module @m {
  gpu.func @two_widths(%item: !item, %tile: !sum, %d: !d)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs 1 widths, got 2}}
    splitk.epilogue %item, %tile {maps = [#d], widths = array<i64: 1, 1>} : !sum outs(%d : !d) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!d = memref<16x8xf32>
#d = affine_map<(b, m, n, k, s) -> (m, n)>
gpu.module @m {
  gpu.func @too_wide(%item: !item, %tile: !sum, %d: !d)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{8 elements at a time}}
    splitk.epilogue %item, %tile {maps = [#d], widths = array<i64: 8>} : !sum outs(%d : !d) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    }
    gpu.return
  }
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!item = !splitk.work_item
!d = memref<16x8xi4>
#d = affine_map<(b, m, n, k, s) -> (m, n)>
gpu.module @m {
  gpu.func @single_nibbles(%item: !item, %tile: !sum, %d: !d)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{must store i4 in pairs that one thread holds}}
    splitk.epilogue %item, %tile {maps = [#d], widths = array<i64: 1>} : !sum outs(%d : !d) {
    ^bb0(%sum: f32):
      %0 = splitk.saturate %sum : f32 to i4
      splitk.yield %0 : i4
    }
    gpu.return
  }
}
