// A row's four K tiles sum to 2^24, x, x and -2^24, where x is 1 in the first
// row and 2 in the second. 2^24 + 1 rounds to 2^24, so the order shows.

// DEFINE: %{run} = splitk-run %s --device emulator --chip sm_90a --print --plan
// DEFINE: %{tiles} = main_loop = mma, block = 16x8x64, warp = 16x8x64

// One product at a time, each x is lost.
// RUN: %{run} '%{tiles}, partitions = 1' | FileCheck %s -DFIRST=0 -DSECOND=0

// Whole tiles, in ascending order. Descending, the first row would give 2.
// RUN: %{run} '%{tiles}, partitions = 4, combine = parallel' | FileCheck %s -DFIRST=0 -DSECOND=4
// RUN: %{run} '%{tiles}, partitions = 4, combine = last_arriver' | FileCheck %s -DFIRST=0 -DSECOND=4
// RUN: %{run} '%{tiles}, partitions = 4, combine = serial' | FileCheck %s -DFIRST=0 -DSECOND=4
// RUN: %{run} '%{tiles}, partitions = 4, combine = cluster' | FileCheck %s -DFIRST=0 -DSECOND=4
// RUN: %{run} '%{tiles}, slicing = stream_k, blocks = 4' | FileCheck %s -DFIRST=0 -DSECOND=4
// RUN: %{run} '%{tiles}, partitions = 1, promote = true' | FileCheck %s -DFIRST=0 -DSECOND=4
// RUN: %{run} 'main_loop = mma, block = 16x8x256, warp = 16x8x64, partitions = 1' | FileCheck %s -DFIRST=0 -DSECOND=4

// Pairs of tiles first.
// RUN: %{run} '%{tiles}, partitions = 4, combine = parallel, cluster_size = 2' | FileCheck %s -DFIRST=1 -DSECOND=4
// RUN: %{run} '%{tiles}, partitions = 2, combine = parallel' | FileCheck %s -DFIRST=1 -DSECOND=2

// CHECK: [[FIRST]]],
// CHECK-NEXT: [[SECOND]]]]

func.func @order(
    %tiles: tensor<2x4xbf16> {splitk.input = dense<[[16777216.0, 1.0, 1.0, -16777216.0],
                                                    [16777216.0, 2.0, 2.0, -16777216.0]]> : tensor<2x4xbf16>},
    %b: tensor<256x1xbf16> {splitk.input = 0.015625 : bf16}) -> tensor<2x1xf32> {
  %room = tensor.empty() : tensor<2x4x64xbf16>
  %spread = linalg.broadcast ins(%tiles : tensor<2x4xbf16>) outs(%room : tensor<2x4x64xbf16>) dimensions = [2]
  %a = tensor.collapse_shape %spread [[0], [1, 2]] : tensor<2x4x64xbf16> into tensor<2x256xbf16>
  %empty = tensor.empty() : tensor<2x1xf32>
  %d = splitk.gemm ins(%a, %b : tensor<2x256xbf16>, tensor<256x1xbf16>) outs(%empty : tensor<2x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<2x1xf32>
  return %d : tensor<2x1xf32>
}
