// Views that start at each byte of a chunk, with odd strides that only the launch knows.

// RUN: seq 0 15 | xargs -I{} splitk-run %s --device emulator --chip sm_80 --check --offset {} --padding 2 \
// RUN:   --plan 'block = 16x16x32, alignment_a = 1, alignment_b = 1, alignment_d = 1, partitions = 1' | FileCheck %s
// CHECK-COUNT-16: check passed (exact)

!a = memref<17x71xi8, strided<[?, 1], offset: ?>>
!b = memref<71x19xi8, strided<[?, 1], offset: ?>>

func.func @f(%a: !a, %b: !b, %d: memref<17x19xi32>) {
  splitk.gemm ins(%a, %b : !a, !b) outs(%d : memref<17x19xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
