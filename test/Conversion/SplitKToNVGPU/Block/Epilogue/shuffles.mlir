// Stores that are wider than a thread's runs, with no exchange through shared memory.

// DEFINE: %{run} = splitk-run %s --device emulator --check --chip sm_90a --plan
// RUN: %{run} 'block = 64x48x64, partitions = 1' | FileCheck %s
// RUN: %{run} 'block = 64x48x64, swap = true, partitions = 3, combine = serial' | FileCheck %s
// RUN: %{run} 'block = 64x32x64, swap = true, partitions = 2, combine = last_arriver, alignment_d = 8' | FileCheck %s
// RUN: %{run} 'main_loop = mma, block = 32x32x32, warp = 16x16x32, swap = true, partitions = 1, alignment_d = 4' | FileCheck %s
// RUN: %{run} 'main_loop = simt, block = 32x32x16, warp = 16x16x16, partitions = 1, alignment_d = 4' | FileCheck %s

// DEFINE: %{pins} = block = 64x64x64, swap = true, partitions = 1
// RUN: splitk-compile %s --chip sm_90a --plan '%{pins}' --emit cubin -o %t
// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={%{pins}}' --splitk-outline-kernels > %t.mlir
// RUN: splitk-opt %t.mlir | FileCheck %s --check-prefix=PARTS
// RUN: sed 's/register 1 lane 2/register 1 lane 3/' %t.mlir | not splitk-opt 2>&1 | FileCheck %s --check-prefix=WRONG

// Eight lanes of two columns each fill a sector.
//  PARTS-NOT: splitk.exchange
//      PARTS: splitk.shuffle %{{.+}} register 1 lane 2
// PARTS-SAME:   -> !splitk.tile<64x64xf32, registers = {{\[}}[1, 0], [0, 1], {{.+}} lanes = {{\[}}[2, 0], [4, 0], [0, 8], [0, 2], [0, 4]]
// PARTS-NEXT: splitk.epilogue
// WRONG: 'splitk.shuffle' op cannot turn {{.+}} with bit 1 of the registers and bit 3 of the lanes

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>

// CHECK: @in_place: check passed
func.func @in_place(%x: memref<75x136xf16>, %w: memref<88x136xf16>, %y: memref<75x88xf16>) {
  splitk.gemm {indexing_maps = [#a, #b, #d, #d]}
      ins(%x, %w, %y : memref<75x136xf16>, memref<88x136xf16>, memref<75x88xf16>) outs(%y : memref<75x88xf16>) {
  ^bb0(%sum: f32, %old: f16):
    %half = arith.truncf %sum : f32 to f16
    %new = arith.addf %half, %old : f16
    splitk.yield %new : f16
  }
  return
}

// CHECK: @bytes: check passed
func.func @bytes(%x: memref<?x144xi8>, %w: memref<80x144xi8>, %y: memref<?x80xi8>) {
  splitk.gemm {indexing_maps = [#a, #b, #d]} ins(%x, %w : memref<?x144xi8>, memref<80x144xi8>) outs(%y : memref<?x80xi8>) {
  ^bb0(%sum: i32):
    %low = arith.trunci %sum : i32 to i8
    splitk.yield %low : i8
  }
  return
}
