// Each launch on the emulator has its own order of blocks and warps. The runs
// share one workspace, which starts as 0xFF, so stale state shows too.

// RUN: %each-plan simt,mma,wgmma 16 --inputs random --repeat 4
// CHECK: same bits in 4 runs

func.func @same_bits_every_run(%a: memref<4x2048xbf16>, %b: memref<2048x24xbf16>, %d: memref<4x24xf32>) {
  splitk.gemm ins(%a, %b : memref<4x2048xbf16>, memref<2048x24xbf16>) outs(%d : memref<4x24xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
