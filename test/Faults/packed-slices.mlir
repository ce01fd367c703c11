// A third of K is no whole number of K tiles, and a slice must not start inside
// a byte. Only mma.sync multiplies i4.

// RUN: %each-plan mma 3
// RUN: splitk-run %s --device emulator --check --plan 'partitions = 3, slicing = cutlass' | FileCheck %s
// CHECK: check passed (exact)

!columns = memref<1056x8xi4, strided<[1, 1056]>>

func.func @packed_slices(%a: memref<8x1056xi4>, %b: !columns, %d: memref<8x8xi32>) {
  splitk.gemm ins(%a, %b : memref<8x1056xi4>, !columns) outs(%d : memref<8x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
