// A last tile moves back, so that TMA has no zeros to make up. Each function
// updates its output in place, so a sum that two blocks stored would count twice.

// DEFINE: %{run} = splitk-run %s --device emulator --check --chip sm_90a --plan
// DEFINE: %{whole} = fill = tma, block = 64x32x64, partitions = 1
// RUN: %{run} '%{whole}' | FileCheck %s
// RUN: %{run} '%{whole}, swap = true, alignment_d = 4' | FileCheck %s
// RUN: %{run} 'fill = tma, block = 64x48x64, partitions = 2, combine = cluster, multicast_m = 2' | FileCheck %s
// RUN: %{run} 'fill = tma, block = 64x32x64, partitions = 2, combine = parallel' | FileCheck %s
// RUN: %{run} 'fill = tma, main_loop = mma, block = 32x32x64, slicing = stream_k, blocks = 4' | FileCheck %s

// RUN: splitk-compile %s --chip sm_90a --plan '%{whole}' --emit cubin -o %t
// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={%{whole}}' --splitk-outline-kernels \
// RUN:   | splitk-opt | FileCheck %s --check-prefix=BLOCKS
// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={fill = threads}' --splitk-outline-kernels \
// RUN:   | FileCheck %s --check-prefix=THREADS

// THREADS:     splitk.schedule
// THREADS-NOT: shift_

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>

// CHECK: @both: check passed
// BLOCKS: splitk.schedule {{.+}} attributes {shift_m, shift_n}
func.func @both(%x: memref<?x136xf16>, %w: memref<68x136xf16>, %bias: memref<68xf32>, %y: memref<?x68xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(m, n, k) -> (n)>, #d, #d]}
      ins(%x, %w, %bias, %y : memref<?x136xf16>, memref<68x136xf16>, memref<68xf32>, memref<?x68xf32>)
      outs(%y : memref<?x68xf32>) {
  ^bb0(%sum: f32, %b: f32, %old: f32):
    %biased = arith.addf %sum, %b : f32
    %new = arith.addf %biased, %old : f32
    splitk.yield %new : f32
  }
  return
}

// Interleaved columns have no single stride.
// CHECK: @interleaved: check passed
// BLOCKS: splitk.schedule {{.+}} attributes {shift_m}
#groups = affine_map<(m, n, k) -> (n floordiv 8, m, n mod 8)>
func.func @interleaved(%x: memref<67x136xf16>, %w: memref<72x136xf16>, %y: memref<9x67x8xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, #groups, #groups]}
      ins(%x, %w, %y : memref<67x136xf16>, memref<72x136xf16>, memref<9x67x8xf32>) outs(%y : memref<9x67x8xf32>) {
  ^bb0(%sum: f32, %old: f32):
    %new = arith.addf %sum, %old : f32
    splitk.yield %new : f32
  }
  return
}

// Here the shift is along the factors' lines.
// CHECK: @gradient: check passed
// BLOCKS: splitk.schedule {{.+}} attributes {shift_m, shift_n}
func.func @gradient(%x: memref<130x72xf16>, %g: memref<130x104xf16>, %y: memref<72x104xf32>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, #d, #d]}
      ins(%x, %g, %y : memref<130x72xf16>, memref<130x104xf16>, memref<72x104xf32>) outs(%y : memref<72x104xf32>) {
  ^bb0(%sum: f32, %old: f32):
    %new = arith.addf %sum, %old : f32
    splitk.yield %new : f32
  }
  return
}
