// RUN: splitk-opt %s --split-input-file --verify-diagnostics

func.func @sizes_disagree(%a: memref<16x1024xf16>, %b: memref<512x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{B ('memref<512x64xf16>') makes K 512, but A ('memref<16x1024xf16>') makes it 1024}}
  splitk.gemm ins(%a, %b : memref<16x1024xf16>, memref<512x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @rank_one(%a: memref<1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{has rank 1, but must have rank 2}}
  splitk.gemm ins(%a, %b : memref<1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @unranked(%a: memref<*xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{operand #0 must be}}
  splitk.gemm ins(%a, %b : memref<*xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @not_shaped(%a: f16, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{operand #0 must be}}
  splitk.gemm ins(%a, %b : f16, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @too_large(%a: memref<16x3000000000xf16>, %b: memref<3000000000x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{K is 3000000000, above the limit of 2000000000}}
  splitk.gemm ins(%a, %b : memref<16x3000000000xf16>, memref<3000000000x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @narrow_sum(%a: memref<16x1024xf32>, %b: memref<1024x64xf32>, %d: memref<16x64xf16>) {
  // expected-error @below {{cannot widen a factor of 'f32' to an accumulator of 'f16'}}
  splitk.gemm ins(%a, %b : memref<16x1024xf32>, memref<1024x64xf32>) outs(%d : memref<16x64xf16>) {
  ^bb0(%sum: f16):
    splitk.yield %sum : f16
  }
  return
}

// -----

func.func @float_flags(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{needs integer factors for the flags <saturate>}}
  splitk.gemm {flags = #splitk.flags<saturate>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @gap_in_map(%a: memref<32x16x32xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{must spread K over its axes without gaps or overlaps}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k floordiv 64, m, k mod 32)>,
      affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b : memref<32x16x32xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @empty_region(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{failed to verify constraint: region with 1 blocks}}
  splitk.gemm ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {}
  return
}

// -----

func.func @wrong_yield(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf16>) {
  splitk.gemm ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf16>) {
  ^bb0(%sum: f32):
    // expected-error @below {{must yield 'f16', got 'f32'}}
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @impure_epilogue(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  splitk.gemm ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    // expected-error @below {{cannot stand in the epilogue}}
    %0 = memref.alloc() : memref<f32>
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @zero_tile(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{block's N must be from 1 to 1024, got 0}}
  splitk.gemm {plan = #splitk.plan<block = 64x0x32>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @negative_count(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{partitions must be from 1 to 65536, got -2}}
  splitk.gemm {plan = #splitk.plan<partitions = -2>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @odd_tile(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{warp's M must be a power of two, such as 32, or a multiple of 8 up to 256; got 44}}
  splitk.gemm {plan = #splitk.plan<warp = 44x8x32>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @unknown_chip(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{unknown chip 'sm_70'; the chips are sm_75, sm_80}}
  splitk.gemm {plan = #splitk.plan<chip = "sm_70">}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @complete_plan_is_checked(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{warp = 16x64x32 must divide block = 16x32x32; the nearest block is 16x64x32}}
  splitk.gemm {plan = #splitk.plan<chip = "sm_80", main_loop = mma, swap = false, block = 16x32x32, warp = 16x64x32, instruction = 16x8x16, stages = 2, alignment_a = 8, alignment_b = 8, alignment_d = 1, slicing = balanced, partitions = 1, combine = parallel>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// expected-error @below {{the layout must list each power of two below 16 once as a row}}
func.func private @uncovered(!splitk.tile<16x8xf32, registers = [[0, 1]], lanes = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]]>)

// -----

!a = !splitk.tile<16x16xf16, mma_a<16x8x16>>
!sum = !splitk.tile<16x8xf32, mma_sum<16x8x16>>
func.func @fragments_disagree(%a: !a, %sum: !sum) {
  // expected-error @below {{needs b in a layout that goes with its sums}}
  %0 = splitk.warp_mma <16x8x16> %a, %a, %sum : !a, !a, !sum
  return
}

// -----

!a = memref<16x64xf16, 3>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @shared_memory(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{A ('memref<16x64xf16, 3>') must lie in global memory}}
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf80>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @odd_element(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{must hold f16, bf16, f32, f64, f8E4M3FN}}
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = tensor<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @mixed_storage(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{needs all tensors or all memrefs}}
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16, affine_map<(i, j) -> (i, j mod 2)>>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @not_strided(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{must have a strided layout}}
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @too_few_maps(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{needs 3 indexing maps, got 2}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>]}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @maps_of_two_dimensions(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{needs maps without symbols, all from 3 dimensions}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n) -> (m, n)>]}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @sliding_window(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{must index axis 1 by a dimension}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k + m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @modulus_is_not_the_size(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{is indexed modulo 32 along axis 1, which must then have that size}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k mod 32)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<4611686018427387904x16x64xf16, strided<[0, 64, 1]>>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @size_overflows(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{makes K overflow 64 bits}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k floordiv 64, m, k mod 64)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @a_without_k(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{A ('memref<16xf16>') must be indexed by K}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
!c = memref<64xf32>
func.func @input_along_k(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @below {{epilogue input 0 ('memref<64xf32>') must not be indexed by K}}
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %b, %c : !a, !b, !c) outs(%d : !d) {
  ^bb0(%sum: f32, %x: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
!c = f32
func.func @input_without_argument(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @below {{epilogue must take the accumulator and 1 more arguments, got 1 in all}}
  splitk.gemm ins(%a, %b, %c : !a, !b, !c) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
!c = f32
func.func @argument_of_another_type(%a: !a, %b: !b, %c: !c, %d: !d) {
  // expected-error @below {{epilogue argument 1 must be 'f32', got 'f16'}}
  splitk.gemm ins(%a, %b, %c : !a, !b, !c) outs(%d : !d) {
  ^bb0(%sum: f32, %x: f16):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @bf16_sum(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{the accumulator must be f16, f32, f64, i32 or i64, got 'bf16'}}
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: bf16):
    splitk.yield %sum : bf16
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @yields_nothing(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{epilogue must end in a splitk.yield of 'f32'}}
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield
  }
  return
}

// -----

!a = memref<16x64xf16>
!b = memref<64x8xf16>
!d = memref<16x8xf32>
func.func @tf32_of_halves(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{needs f32 factors and an f32 accumulator for tf32}}
  splitk.gemm {flags = #splitk.flags<tf32>}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!a = memref<16x64xi16>
!b = memref<64x8xi16>
!d = memref<16x8xi32>
func.func @shuffled_shorts(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{needs a B of i8 or i4 for shuffled_b, got 'i16'}}
  splitk.gemm {flags = #splitk.flags<shuffled_b>}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

!a = memref<16x64xi8>
!b = memref<64x8xi8>
!d = memref<16x8xi32>
func.func @shuffled_part_of_a_group(%a: !a, %b: !b, %d: !d) {
  // expected-error @below {{needs a static N that is a multiple of 32 for shuffled_b}}
  splitk.gemm {flags = #splitk.flags<shuffled_b>}
      ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

!d = memref<16x8xf32>
!p = memref<4x16x8xf32>
func.func @initial_of_another_type(%p: !p, %d: !d) {
  // expected-error @below {{needs an initial value of type 'f32', got 1 : i32}}
  splitk.reduce {initial = 1 : i32} ins(%p : !p) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!d = memref<16x8xf32>
!p = memref<4x16x8xi32>
func.func @integers_into_floats(%p: !p, %d: !d) {
  // expected-error @below {{needs a combiner to add partial sums of 'i32' to an accumulator of 'f32'}}
  splitk.reduce ins(%p : !p) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

!d = memref<16x8xf32>
!p = memref<4x16x8xf32>
func.func @combiner_of_another_type(%p: !p, %d: !d) {
  // expected-error @below {{combiner must take the accumulator, 'f32', got 'f64'}}
  splitk.reduce ins(%p : !p) outs(%d : !d) combiner {
  ^bb0(%sum: f64, %next: f32):
    splitk.yield %next : f32
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// expected-error @below {{the splitk.alignment of argument 0 must be a power of two, such as 16; got 12}}
func.func private @odd_alignment(memref<8xf16> {splitk.alignment = 12})

// -----

// expected-error @below {{expected three extents, such as 64x16x128; got 2}}
#flat = #splitk.shape<64x16>

// -----

!b = memref<8x64xf16, strided<[1, 8]>>
func.func @tensor_map_of_columns(%b: !b) {
  // expected-error @below {{needs a strided view of numbers whose last axis is contiguous}}
  %0 = splitk.tensor_map %b box [8, 64] swizzle 128 : !b
  return
}

// -----

!a = memref<16x64xf16>
func.func @box_too_large(%a: !a) {
  // expected-error @below {{needs a box of 2 extents from 1 to 256, got [512, 64]}}
  %0 = splitk.tensor_map %a box [512, 64] swizzle 128 : !a
  return
}

// -----

!a = memref<16x64xf16>
func.func @swizzle_of_other_rows(%a: !a) {
  // expected-error @below {{box rows of that length, got 128 and 64}}
  %0 = splitk.tensor_map %a box [16, 32] swizzle 128 : !a
  return
}
