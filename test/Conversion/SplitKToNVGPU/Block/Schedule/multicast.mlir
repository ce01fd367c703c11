// Clusters of tiles, blocks that stay, and tiles that are no power of two, alone
// and together. No size is whole tiles, nor are the tiles whole clusters.

// DEFINE: %{run} = splitk-run %s --device emulator --check --chip sm_90a --plan
// RUN: %{run} 'block = 64x16x64, stages = 2, partitions = 1, multicast_m = 2, multicast_n = 2' | FileCheck %s
// RUN: %{run} 'block = 64x32x128, swap = true, partitions = 3, combine = cluster, multicast_n = 2' | FileCheck %s
// RUN: %{run} 'block = 64x32x64, stages = 2, partitions = 4, cluster_size = 2, combine = last_arriver, multicast_n = 4'
// RUN: %{run} 'main_loop = mma, block = 32x32x64, stages = 3, partitions = 2, combine = parallel, multicast_m = 2'
// RUN: %{run} 'block = 64x32x64, stages = 2, partitions = 3, combine = serial, multicast_m = 2'

// RUN: %{run} 'block = 64x32x64, stages = 3, slicing = balanced, blocks = 4, partitions = 1, multicast_n = 2'
// RUN: %{run} 'main_loop = mma, block = 32x32x64, slicing = balanced, blocks = 3, partitions = 2, combine = last_arriver'

// RUN: %{run} 'block = 64x24x128, partitions = 1'
// RUN: %{run} 'block = 64x48x64, partitions = 1, alignment_d = 4'
// RUN: %{run} 'block = 128x144x64, swap = true, partitions = 2, combine = cluster'
// RUN: %{run} 'block = 64x80x64, swap = true, slicing = stream_k, blocks = 3'
// RUN: %{run} 'main_loop = wgmma_rs, block = 64x112x128, partitions = 2, combine = parallel'
// RUN: %{run} 'block = 64x48x64, stages = 2, slicing = balanced, blocks = 2, partitions = 1, multicast_m = 2'

// DEFINE: %{pins} = block = 64x48x64, stages = 2, partitions = 1, multicast_m = 2, multicast_n = 1
// RUN: splitk-compile %s --chip sm_90a --plan '%{pins}' --emit cubin -o %t
// RUN: splitk-compile %s --chip sm_90a --plan '%{pins}' | FileCheck %s --check-prefix=PTX
// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={%{pins}}' --splitk-outline-kernels --splitk-lower-parts \
// RUN:   | splitk-opt | FileCheck %s --check-prefix=PARTS

// Three tiles along M make two clusters, and each block brings half of B's lines.
// PARTS: splitk.tensor_map %{{.+}} box [24, 64] swizzle 128
// PARTS: gpu.launch_func {{.+}} clusters in (%c2{{.+}} blocks in (%c12
// PARTS: splitk.ring {{.+}} [<64x64xf16, swizzle = 128>, <48x64xf16, swizzle = 128>]

// PTX-DAG: .multicast::cluster
// PTX-DAG: wgmma.mma_async.sync.aligned.m64n48k16
// PTX-DAG: mbarrier.arrive.{{.*}}shared::cluster

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>

// A tile that two blocks stored would have its sum added twice.
// CHECK: @in_place: check passed
func.func @in_place(%x: memref<150x328xf16>, %w: memref<120x328xf16>, %y: memref<150x120xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d, #d]}
      ins(%x, %w, %y : memref<150x328xf16>, memref<120x328xf16>, memref<150x120xf32>) outs(%y : memref<150x120xf32>) {
  ^bb0(%sum: f32, %old: f32):
    %new = arith.addf %sum, %old : f32
    splitk.yield %new : f32
  }
  return
}

// CHECK: @gradient: check passed
func.func @gradient(%x: memref<?x144xf16>, %g: memref<?x104xf16>, %y: memref<144x104xf16>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, #d]}
      ins(%x, %g : memref<?x144xf16>, memref<?x104xf16>) outs(%y : memref<144x104xf16>) {
  ^bb0(%sum: f32):
    %half = arith.truncf %sum : f32 to f16
    splitk.yield %half : f16
  }
  return
}

// CHECK: @batches: check passed
func.func @batches(%x: memref<2x?x272xi8>, %w: memref<2x80x272xi8>, %y: memref<2x?x80xi32>) {
  splitk.gemm {indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
                                affine_map<(b, m, n, k) -> (b, m, n)>]}
      ins(%x, %w : memref<2x?x272xi8>, memref<2x80x272xi8>) outs(%y : memref<2x?x80xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
