// Row reductions in each family, fill and combine.

// RUN: bash %S/../../../../Faults/Inputs/each-plan.sh %s mma 3
// DEFINE: %{run} = splitk-run %s --device emulator --check
// RUN: %{run} --chip sm_90a
// RUN: %{run} --chip sm_90a --plan 'main_loop = mma, fill = threads, block = 16x8x64, warp = 16x8x64, swap = true'
// RUN: %{run} --chip sm_90a --plan 'main_loop = wgmma_rs, swap = false'
// RUN: %{run} --chip sm_80 --plan 'main_loop = simt'
// RUN: not splitk-compile %s --chip sm_80 --batch-invariant 2>&1 | grep 'cannot be batch-invariant with a splitk.row_reduce'
// RUN: splitk-compile %s --chip sm_80 --emit cubin -o %t
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t
// RUN: splitk-opt %s --emit-bytecode | splitk-opt > %t && splitk-opt %s --mlir-print-op-generic | splitk-opt | diff %t -

// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={main_loop = mma, fill = tma, swap = true, \
// RUN:     block = 64x8x128, warp = 16x8x128, partitions = 1}' --splitk-outline-kernels --splitk-lower-parts --cse \
// RUN:   | FileCheck %s --check-prefix=PARTS

// The consumers read the row in vectors while the producer fills the stages, and
// take the root once, ahead of their loop.
//       PARTS: gpu.func @gemm_1x72x2048
//       PARTS: consumer {
// PARTS-COUNT-2: vector.load {{.+}} vector<8xbf16>
//   PARTS-NOT: vector.load
// PARTS-COUNT-5: nvvm.shfl.sync
//       PARTS: nvvm.barrier id = %{{.+}} number_of_threads = %c128
//       PARTS: math.rsqrt
//       PARTS: scf.for
//   PARTS-NOT: math.rsqrt
//       PARTS: gpu.return

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>

// CHECK: @rms_norm: check passed
func.func @rms_norm(%x: memref<1x2048xbf16>, %w: memref<72x2048xbf16>, %gain: memref<2048xbf16>, %y: memref<1x72xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(m, n, k) -> (k)>, #d]}
      ins(%x, %w, %gain : memref<1x2048xbf16>, memref<72x2048xbf16>, memref<2048xbf16>)
      outs(%y : memref<1x72xf32>) decode_a {
  ^bb0(%stored: bf16, %weight: bf16):
    %count = arith.constant 2048.0 : f32
    %wide = arith.extf %stored : bf16 to f32
    %square = arith.mulf %wide, %wide : f32
    %total = splitk.row_reduce addf %square : f32
    %mean = arith.divf %total, %count : f32
    %scale = math.rsqrt %mean : f32
    %scaled = arith.mulf %wide, %scale : f32
    %narrow = arith.truncf %scaled : f32 to bf16
    %normal = arith.mulf %narrow, %weight : bf16
    splitk.yield %normal : bf16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// Each reduction needs the one before, and would notice an element past the end.
// CHECK: @chain: check passed
func.func @chain(%x: memref<?x?xf16, strided<[?, 1]>>, %w: memref<24x?xf16>, %y: memref<?x24xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d]} ins(%x, %w : memref<?x?xf16, strided<[?, 1]>>, memref<24x?xf16>)
      outs(%y : memref<?x24xf32>) decode_a {
  ^bb0(%stored: f16):
    %wide = arith.extf %stored : f16 to f64
    %total = splitk.row_reduce addf %wide : f64
    %rest = arith.subf %total, %wide : f64
    %narrow = arith.truncf %rest : f64 to f32
    %least = splitk.row_reduce minimumf %narrow : f32
    %half = arith.truncf %least : f32 to f16
    %shifted = arith.addf %stored, %half : f16
    splitk.yield %shifted : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// CHECK: @many_rows: check passed
func.func @many_rows(%x: memref<2x19x1104xf16>, %w: memref<2x1104x16xf16>, %y: memref<2x19x16xf32>) {
  splitk.gemm ins(%x, %w : memref<2x19x1104xf16>, memref<2x1104x16xf16>) outs(%y : memref<2x19x16xf32>) decode_a {
  ^bb0(%stored: f16):
    %wide = arith.extf %stored : f16 to f32
    %total = splitk.row_reduce addf %wide : f32
    %half = arith.truncf %total : f32 to f16
    %shifted = arith.subf %stored, %half : f16
    splitk.yield %shifted : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// CHECK: @experts: check passed
func.func @experts(%x: memref<6x200xf16>, %w: memref<3x24x200xf16>, %ids: memref<12xi32>, %y: memref<12x24xf32>) {
  splitk.gemm {indexing_maps = [affine_map<(b, m, n, k) -> (m floordiv 2, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
                                affine_map<(b, m, n, k) -> (m)>, affine_map<(b, m, n, k) -> (m, n)>],
               grouping = #splitk.grouping<indices>}
      ins(%x, %w, %ids : memref<6x200xf16>, memref<3x24x200xf16>, memref<12xi32>)
      outs(%y : memref<12x24xf32>) decode_a {
  ^bb0(%stored: f16):
    %wide = arith.extf %stored : f16 to f32
    %total = splitk.row_reduce addf %wide : f32
    %half = arith.truncf %total : f32 to f16
    %shifted = arith.subf %stored, %half : f16
    splitk.yield %shifted : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
