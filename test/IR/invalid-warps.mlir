// RUN: splitk-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{a tile's extents must be powers of two up to 1024, got 24x8}}
!tile = !splitk.tile<24x8xf32, mma_sum<16x8x16>>

// -----

// expected-error @below {{expected two powers of two up to 1024 (or, in shared memory, rows in eights below 256) and an operand's type other than i1}}
!tile = !splitk.tile<20x8xf32, mma_sum<16x8x16>>

// -----

// expected-error @below {{expected mma_a, mma_b, mma_sum or mma_sum_row_major, got 'mma_c'}}
!tile = !splitk.tile<16x8xf32, mma_c<16x8x16>>

// -----

// expected-error @below {{a warp has 5 lane bits, got 1}}
!tile = !splitk.tile<1x2xf32, lanes = [[0, 1]]>

// -----

// expected-error @below {{a tile may span 512 registers, 1024 threads and 16 blocks}}
!tile = !splitk.tile<1024x1024xf32, mma_sum<16x8x16>>

// -----

!fa = !splitk.tile<16x16xf16, mma_a<16x8x16>>
func.func @buffer_of_another_type(%m: memref<256xf32>, %i: i32) {
  // expected-error @below {{needs a buffer of 'f16'}}
  %0 = splitk.load_fragments %m[%i] rows [16, 32, 64, 128] columns [1, 2, 4, 8] : memref<256xf32> -> !fa
  return
}

// -----

!fa = !splitk.tile<16x16xf16, mma_a<16x8x16>>
func.func @too_few_offsets(%m: memref<256xf16>, %i: i32) {
  // expected-error @below {{needs 4 row offsets and 4 column offsets, got 2 and 4}}
  %0 = splitk.load_fragments %m[%i] rows [16, 32] columns [1, 2, 4, 8] : memref<256xf16> -> !fa
  return
}

// -----

!fa = !splitk.tile<16x16xf16, mma_a<16x8x16>>
func.func @past_the_end(%m: memref<256xf16>, %i: i32) {
  // expected-error @below {{reaches element 383 of 'memref<256xf16>'}}
  %0 = splitk.load_fragments %m[%i] rows [16, 32, 64, 256] columns [1, 2, 4, 8] : memref<256xf16> -> !fa
  return
}

// -----

!fa = !splitk.tile<8x32xi4, mma_a<8x8x32>>
func.func @stores_nibbles(%tile: !fa, %m: memref<256xi8>, %i: i32) {
  // expected-error @below {{cannot store i4; use splitk.epilogue}}
  splitk.store_fragments %tile, %m[%i] rows [32, 64, 128] columns [1, 2, 4, 8, 16] : !fa, memref<256xi8>
  return
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!fa = !splitk.tile<16x16xf16, mma_a<16x8x16>>
!fb = !splitk.tile<8x16xf16, mma_b<16x8x16>>
func.func @no_such_instruction(%a: !fa, %b: !fb, %sum: !sum) {
  // expected-error @below {{the GPU has no 8x8x4 instruction for f16 * f16 into f32; the nearest is 16x8x16}}
  %0 = splitk.warp_mma <8x8x4> %a, %b, %sum : !fa, !fb, !sum
  return
}

// -----

!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
!fa = !splitk.tile<16x16xf16, mma_a<16x8x16>>
!fb = !splitk.tile<8x16xf16, mma_b<16x8x16>>
func.func @partition_past_the_last(%a: !fa, %b: !fb, %sum: !sum) {
  // expected-error @below {{needs a partition below n_partitions, got 2 of 2}}
  %0 = splitk.warp_mma <16x8x16> %a, %b, %sum {n_partitions = 2, partition = 2} : !fa, !fb, !sum
  return
}

// -----

!sum = !splitk.tile<1x32xf32, lanes = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]]>
!fa = !splitk.tile<16x16xf16, mma_a<16x8x16>>
!fb = !splitk.tile<8x16xf16, mma_b<16x8x16>>
func.func @sums_in_a_row(%a: !fa, %b: !fb, %sum: !sum) {
  // expected-error @below {{needs sums in the layout of its instruction}}
  %0 = splitk.warp_mma <16x8x16> %a, %b, %sum : !fa, !fb, !sum
  return
}

// -----

!sum = !splitk.tile<16x8xf64, mma_sum<16x8x16>>
func.func @waits_for_doubles(%sum: !sum) {
  // expected-error @below {{needs sums of f32 or i32, got 'f64'}}
  %0 = splitk.mma_wait <wgmma, 64x8x16> %sum pending 0 : !sum
  return
}

// -----

func.func @storage_of_another_type(%view: memref<4x4xi4>) {
  // expected-error @below {{must give 'memref<?xi8>', got 'memref<?xi4>'}}
  %0 = splitk.storage %view : memref<4x4xi4> -> memref<?xi4>
  return
}

// -----

func.func @storage_of_vectors(%view: memref<4xvector<2xf32>>) {
  // expected-error @below {{needs a view of numbers}}
  %0 = splitk.storage %view : memref<4xvector<2xf32>> -> memref<?xf32>
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<64x64xf16, swizzle = 128>
!b = !splitk.shared<8x64xf16, swizzle = 128>
func.func @not_asynchronous(%a: !a, %b: !b) {
  // expected-error @below {{needs an asynchronous instruction}}
  %0 = splitk.async_mma <mma, 16x8x16> %a, %b first 0 depth 64 : !a, !b -> !sum
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<64x64xf32, swizzle = 128>
!b = !splitk.shared<8x64xf32, swizzle = 128>
func.func @no_warpgroup_form(%a: !a, %b: !b) {
  // expected-error @below {{for f32 * f32 into f32}}
  %0 = splitk.async_mma <wgmma, 64x8x8> %a, %b first 0 depth 64 : !a, !b -> !sum
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<64x64xf16, swizzle = 128>
!b = !splitk.shared<8x64xf16, swizzle = 128>
func.func @sums_of_a_narrower_instruction(%a: !a, %b: !b) {
  // expected-error @below {{needs sums in the layout of its instruction}}
  %0 = splitk.async_mma <wgmma, 64x16x16> %a, %b first 0 depth 64 : !a, !b -> !sum
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<64x64xf16, swizzle = 128>
!b = !splitk.shared<8x64xf16, swizzle = 128>
func.func @past_the_tile(%a: !a, %b: !b) {
  // expected-error @below {{got 32 from 64}}
  %0 = splitk.async_mma <wgmma, 64x8x16> %a, %b first 64 depth 32 : !a, !b -> !sum
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<128x64xf16, swizzle = 128>
!b = !splitk.shared<8x64xf16, swizzle = 128>
func.func @rows_of_other_sums(%a: !a, %b: !b) {
  // expected-error @below {{as a shared tile of 64x64 with a swizzle}}
  %0 = splitk.async_mma <wgmma, 64x8x16> %a, %b first 0 depth 64 : !a, !b -> !sum
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<64x64xf8E5M2, swizzle = 64, transposed>
!b = !splitk.shared<8x64xf8E5M2, swizzle = 64>
func.func @transposed_bytes(%a: !a, %b: !b) {
  // expected-error @below {{in 16 bits and whole boxes to transpose it}}
  %0 = splitk.async_mma <wgmma, 64x8x32> %a, %b first 0 depth 64 : !a, !b -> !sum
  return
}

// -----

!sum = !splitk.tile<64x8xf32, registers = [[0, 1], [8, 0]],
                    lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warps = [[16, 0], [32, 0]]>
!a = !splitk.shared<64x64xf16, swizzle = 128>
!b = !splitk.shared<8x64xf16, swizzle = 128>
func.func @a_is_not_in_registers(%a: !a, %b: !b) {
  // expected-error @below {{in registers that go with its sums and depth}}
  %0 = splitk.async_mma <wgmma_rs, 64x8x16> %a, %b first 0 depth 64 : !a, !b -> !sum
  return
}

// -----

!shared = !splitk.shared<32x64xf16, swizzle = 128>
func.func @rows_of_another_tile(%shared: !shared) {
  // expected-error @below {{cannot load}}
  %0 = splitk.load_shared %shared[0] : !shared -> !splitk.tile<16x16xf16, mma_a<16x8x16>>
  return
}

// -----

!shared = !splitk.shared<16x64xf16, swizzle = 128>
func.func @between_fragments(%shared: !shared) {
  // expected-error @below {{must start at a multiple of 16 below 64, got 8}}
  %0 = splitk.load_shared %shared[8] : !shared -> !splitk.tile<16x16xf16, mma_a<16x8x16>>
  return
}

// -----

!shared = !splitk.shared<16x64xf16, swizzle = 128>
func.func @shuffled_halves(%shared: !shared) {
  // expected-error @below {{needs whole groups of i8 or i4 rows to shuffle}}
  %0 = splitk.load_shared %shared[0] {shuffled} : !shared -> !splitk.tile<16x16xf16, mma_a<16x8x16>>
  return
}

// -----

!words = memref<2xi64, #gpu.address_space<workgroup>>
func.func @too_few_words(%words: !words) {
  // expected-error @below {{needs a word of shared memory for each barrier}}
  %0 = splitk.barriers %words : !words -> !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 3>
  return
}
