// RUN: splitk-opt %s --splitk-plan=chip=sm_80 --split-input-file --verify-diagnostics

func.func @type_the_chip_lacks(%a: memref<16x1024xf8E4M3FN>, %b: memref<1024x64xf8E4M3FN>, %d: memref<16x64xf32>) {
  // expected-error @below {{sm_80 lacks f8E4M3FN * f8E4M3FN into f32; the first chip that has it is sm_89}}
  splitk.gemm ins(%a, %b : memref<16x1024xf8E4M3FN>, memref<1024x64xf8E4M3FN>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @no_clusters(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{clusters are for sm_90 and sm_90a, not sm_80; the nearest is combine = last_arriver}}
  splitk.gemm {plan = #splitk.plan<combine = cluster>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @no_wgmma(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{sm_80 has no wgmma, which takes sm_90a; the nearest is main_loop = mma}}
  splitk.gemm {plan = #splitk.plan<main_loop = wgmma>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @volta(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{no 8x8x4 instruction for f16 * f16 into f32; the nearest is 16x8x16}}
  splitk.gemm {plan = #splitk.plan<instruction = 8x8x4>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @alignment(%a: memref<16x1026xf16>, %b: memref<1026x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{the nearest is 2}}
  splitk.gemm {plan = #splitk.plan<alignment_a = 8>}
      ins(%a, %b : memref<16x1026xf16>, memref<1026x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @shared_memory(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{takes 262144 bytes of shared memory, and sm_80 has 166912; the nearest is stages = 5}}
  splitk.gemm {plan = #splitk.plan<block = 128x128x64, warp = 64x64x64, stages = 8>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @threads(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{takes 4096 threads, above the limit of 1024}}
  splitk.gemm {plan = #splitk.plan<block = 128x128x64, warp = 16x8x64>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @newer_chip(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{is planned for sm_90a, which sm_80 cannot stand in for}}
  splitk.gemm {plan = #splitk.plan<chip = "sm_90a">}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @pins_disagree(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  // expected-error @below {{only N may be no power of two, with wgmma, TMA, no fold}}
  splitk.gemm {plan = #splitk.plan<main_loop = mma, block = 16x48x64>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @rows_that_share_a_byte(%a: memref<8x64xi8>, %b: memref<2x16x64xi8>, %g: memref<8xi32>, %d: memref<16x8xi4>) {
  // expected-error @below {{with a grouping, i4 must not be contiguous along M}}
  splitk.gemm {grouping = #splitk.grouping<indices>, indexing_maps = [
      affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
      affine_map<(b, m, n, k) -> (m)>, affine_map<(b, m, n, k) -> (n, m)>]}
      ins(%a, %b, %g : memref<8x64xi8>, memref<2x16x64xi8>, memref<8xi32>) outs(%d : memref<16x8xi4>) {
  ^bb0(%s: i32):
    %t = arith.trunci %s : i32 to i4
    splitk.yield %t : i4
  }
  return
}

// -----

// Nibbles at an unknown offset are read in place, so fewer stages save nothing.
!nibbles = memref<128x128xi4, strided<[128, 1], offset: ?>>
func.func @nothing_is_staged(%a: !nibbles, %b: !nibbles, %d: memref<128x128xf64>) {
  // expected-error @below {{the nearest is a smaller block}}
  splitk.gemm {plan = #splitk.plan<stages = 4, main_loop = mma, block = 128x128x16, warp = 32x64x8>}
      ins(%a, %b : !nibbles, !nibbles) outs(%d : memref<128x128xf64>) decode_a {
  ^bb0(%code: i4):
    %value = arith.sitofp %code : i4 to f64
    splitk.yield %value : f64
  } decode_b {
  ^bb0(%code: i4):
    %value = arith.sitofp %code : i4 to f64
    splitk.yield %value : f64
  } {
  ^bb0(%sum: f64):
    splitk.yield %sum : f64
  }
  return
}
