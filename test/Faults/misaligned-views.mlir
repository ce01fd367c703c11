// Each operand starts one element into its buffer. The emulator faults on any
// access that is wider than that allows. TMA can't take such a view.

// RUN: %each-plan simt,mma 3
// CHECK: check passed (exact)

!a = memref<8x256xf16, strided<[256, 1], offset: 1>>
!b = memref<256x16xf16, strided<[16, 1], offset: 1>>
!d = memref<8x16xf32, strided<[16, 1], offset: 1>>

func.func @misaligned_views(%a: !a, %b: !b, %d: !d) {
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : !d) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
