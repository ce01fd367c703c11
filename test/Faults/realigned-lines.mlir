// Lines that start at any byte are copied in aligned chunks. The gaps between
// them hold NaN, and the emulator faults on a byte outside the buffer.

// RUN: splitk-opt %s --splitk-plan=chip=sm_80 --splitk-outline-kernels --splitk-lower-parts | FileCheck %s --check-prefix=FILL
// FILL-COUNT-8: splitk.fill {{.+}} heads(

// DEFINE: %{run} = splitk-run %s --device emulator --chip sm_90a --check
// RUN: %{run} --plan 'main_loop = wgmma, fill = threads, block = 64x32x64, stages = 3, partitions = 1' | FileCheck %s
// RUN: %{run} --plan 'main_loop = mma, block = 32x64x32, warp = 32x64x32, slicing = cutlass, partitions = 2' | FileCheck %s
// RUN: %{run} --plan 'main_loop = mma, block = 16x16x256, warp = 16x8x32, slicing = stream_k, blocks = 4' | FileCheck %s
// CHECK-COUNT-4: check passed (exact)

#mk = affine_map<(m, n, k) -> (m, k)>
#km = affine_map<(m, n, k) -> (k, m)>
#nk = affine_map<(m, n, k) -> (n, k)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>

// The buffers begin and end within a chunk.
func.func @tight(%a: memref<19x151xbf16> {splitk.alignment = 2}, %b: memref<151x21xbf16> {splitk.alignment = 4}, %d: memref<19x21xf32>) {
  splitk.gemm {indexing_maps = [#mk, #kn, #mn]} ins(%a, %b : memref<19x151xbf16>, memref<151x21xbf16>) outs(%d : memref<19x21xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// Several lines start in the buffer's first chunk, and the last of B is the first in memory.
!backwards = memref<5x3xf16, strided<[?, 1], offset: 12>>
func.func @short_lines(%a: memref<3x3xf16> {splitk.alignment = 2}, %b: !backwards {splitk.alignment = 2, splitk.strides = array<i64: -3, 1>}, %d: memref<3x5xf32>) {
  splitk.gemm {indexing_maps = [#km, #nk, #mn]} ins(%a, %b : memref<3x3xf16>, !backwards) outs(%d : memref<3x5xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

!gaps_a = memref<151x19xf16, strided<[23, 1], offset: 3>>
!gaps_b = memref<21x151xf16, strided<[157, 1], offset: 6>>
func.func @gaps(%a: !gaps_a, %b: !gaps_b, %d: memref<19x21xf32>) {
  splitk.gemm {indexing_maps = [#km, #nk, #mn]} ins(%a, %b : !gaps_a, !gaps_b) outs(%d : memref<19x21xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

func.func @bytes(%a: memref<19x151xi8> {splitk.alignment = 1}, %b: memref<21x151xi8> {splitk.alignment = 8}, %d: memref<19x21xi32>) {
  splitk.gemm {indexing_maps = [#mk, #nk, #mn]} ins(%a, %b : memref<19x151xi8>, memref<21x151xi8>) outs(%d : memref<19x21xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
