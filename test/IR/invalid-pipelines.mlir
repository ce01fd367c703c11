// RUN: splitk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a swizzle spans a line's first 32 to 128 bytes, in 8 or more lines of whole bytes; got 128 for 16 lines of 16}}
!t = !splitk.shared<16x16xf16, swizzle = 128>

// -----

// expected-error @below {{must give each of the 2x4 elements its own place below 8}}
!t = !splitk.shared<2x4xf16, rows = [2], columns = [1, 2]>

// -----

// expected-error @below {{must give each of the 2x4 elements its own place below 8}}
!t = !splitk.shared<2x4xf16, rows = [4, 8], columns = [1, 2]>

// -----

// expected-error @below {{a ring has 1 to 32 stages, got 0}}
!t = !splitk.ring<threads, 0 x [<16x16xf16, swizzle = 32>]>

// -----

// expected-error @below {{TMA only fills tiles with a swizzle}}
!t = !splitk.ring<tma, 2 x [<2x4xf16, rows = [4], columns = [1, 2]>]>

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!bytes = memref<2047xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @short_buffer(%bytes: !bytes) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs a buffer of 2048 bytes}}
    %0 = splitk.ring %bytes : !bytes -> !ring
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<tma, 2 x [!tile]>
!bytes = memref<2048xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @no_warp_to_produce(%bytes: !bytes) attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs two or more whole warps, got 32 threads}}
    %0 = splitk.ring %bytes : !bytes -> !ring
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<tma, 2 x [!tile]>
!bytes = memref<2048xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @no_tensor_map(%bytes: !bytes) attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{needs 1 tensor maps, got 0}}
    %0 = splitk.ring %bytes : !bytes -> !ring
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<tma, 2 x [!tile]>
!map = !nvgpu.tensormap.descriptor<tensor = memref<32x16xf16, #gpu.address_space<workgroup>>,
    swizzle = swizzle_32b, l2promo = none, oob = zero, interleave = none>
!bytes = memref<4096xi8, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @box_of_another_tile(%bytes: !bytes, %map: !map) attributes {known_block_size = array<i32: 64, 1, 1>} {
    // expected-error @below {{cannot fill}}
    %0 = splitk.ring %bytes through(%map : !map) : !bytes -> !ring
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 1 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @one_stage(%ring: !ring, %a: memref<16x64xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{needs two stages, unless max_steps is at most 1}}
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(b, m, k) -> (m, k)>, width = 8} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @tile_stays_empty(%ring: !ring, %a: memref<16x64xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    // expected-error @below {{must fill tile 0 once}}
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @producer_with_an_effect(%ring: !ring, %a: memref<16x64xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      // expected-error @below {{is not pure, so it cannot stand in a producer}}
      gpu.barrier
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(b, m, k) -> (m, k)>, width = 8} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @map_of_a_product(%ring: !ring, %a: memref<16x64xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      // expected-error @below {{needs a map from (batch, row, k)}}
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(m, k) -> (m, k)>, width = 8} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @other_elements(%ring: !ring, %a: memref<16x64xbf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      // expected-error @below {{with 'bf16'}}
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(b, m, k) -> (m, k)>, width = 8} : !tile, memref<16x64xbf16>
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @copies_across_lines(%ring: !ring, %a: memref<64x16xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      // expected-error @below {{cannot copy 8 elements at a time}}
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(b, m, k) -> (k, m)>, width = 8} : !tile, memref<64x16xf16>
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @too_narrow_for_cp_async(%ring: !ring, %a: memref<16x64xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      // expected-error @below {{must copy 32 bits or more at a time, got 16}}
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(b, m, k) -> (m, k)>, width = 1, async} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!ring = !splitk.ring<threads, 2 x [!tile]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
gpu.module @m {
  gpu.func @releases_another_step(%ring: !ring, %a: memref<16x64xf16>, %i: i32, %j: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile):
      splitk.fill %tile from %a[%i, %i, %step] {map = affine_map<(b, m, k) -> (m, k)>, width = 8} : !tile, memref<16x64xf16>
      splitk.yield
    } consumer {
      // expected-error @below {{must be followed by the release of its step}}
      %1 = splitk.acquire %ring[%i] : !ring
      splitk.release %ring[%j] : !ring
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!ring = !splitk.ring<threads, 2 x [<16x16xf16, swizzle = 32>]>
func.func @outside_a_pipeline(%ring: !ring, %step: i32) {
  // expected-error @below {{must stand in a pipeline on its ring}}
  splitk.release %ring[%step] : !ring
  return
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!heads = !splitk.shared<16x8xf16, rows = [8, 16, 32, 64], columns = [1, 2, 4]>
!ring = !splitk.ring<threads, 2 x [!tile, !heads]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!a = memref<16x63xf16>
gpu.module @m {
  gpu.func @heads_without_cp_async(%ring: !ring, %a: !a, %i: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile, %heads: !heads):
      // expected-error @below {{takes heads only in a threads ring, for async copies of 16 bytes}}
      splitk.fill %tile from %a[%i, %i, %step] heads(%heads : !heads) {map = affine_map<(b, m, k) -> (m, k)>, width = 8} : !tile, !a
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!heads = !splitk.shared<16x8xf16, rows = [8, 16, 32, 64], columns = [1, 2, 4]>
!ring = !splitk.ring<threads, 2 x [!tile, !heads]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!a = memref<16x63xf16, strided<[127, 2]>>
gpu.module @m {
  gpu.func @heads_without_lines(%ring: !ring, %a: !a, %i: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile, %heads: !heads):
      // expected-error @below {{takes heads only for contiguous lines}}
      splitk.fill %tile from %a[%i, %i, %step] heads(%heads : !heads) {map = affine_map<(b, m, k) -> (m, k)>, width = 8, async} : !tile, !a
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}

// -----

!tile = !splitk.shared<16x16xf16, swizzle = 32>
!heads = !splitk.shared<8x8xf16, rows = [8, 16, 32], columns = [1, 2, 4]>
!ring = !splitk.ring<threads, 2 x [!tile, !heads]>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!a = memref<16x63xf16>
gpu.module @m {
  gpu.func @too_few_heads(%ring: !ring, %a: !a, %i: i32, %zero: !sum)
      attributes {known_block_size = array<i32: 32, 1, 1>} {
    %0 = splitk.pipeline %ring steps %i : !ring -> !sum producer {
    ^bb0(%step: i32, %tile: !tile, %heads: !heads):
      // expected-error @below {{needs heads of 16x8 'f16', got}}
      splitk.fill %tile from %a[%i, %i, %step] heads(%heads : !heads) {map = affine_map<(b, m, k) -> (m, k)>, width = 8, async} : !tile, !a
      splitk.yield
    } consumer {
      splitk.yield %zero : !sum
    }
    gpu.return
  }
}
