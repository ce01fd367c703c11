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
  // expected-error @below {{warp's M must be a power of two, such as 32; got 48}}
  splitk.gemm {plan = #splitk.plan<warp = 48x8x32>}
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
