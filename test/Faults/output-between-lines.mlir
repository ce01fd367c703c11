// A and D are the halves of one matrix, so the aligned chunk that a row of A starts in
// holds elements that another block writes.

// RUN: splitk-run %s --device emulator --chip sm_80 --check --plan 'block = 16x16x32, partitions = 1' | FileCheck %s
// CHECK: check passed (exact)

!a = memref<40x33xf16, strided<[66, 1]>>
!d = memref<40x33xf16, strided<[66, 1], offset: 33>>

func.func @f(%x: memref<40x66xf16>, %b: memref<33x33xf16>) {
  %a = memref.subview %x[0, 0] [40, 33] [1, 1] : memref<40x66xf16> to !a
  %d = memref.subview %x[0, 33] [40, 33] [1, 1] : memref<40x66xf16> to !d
  splitk.gemm ins(%a, %b : !a, memref<33x33xf16>) outs(%d : !d) {
  ^bb0(%sum: f32):
    %h = arith.truncf %sum : f32 to f16
    splitk.yield %h : f16
  }
  return
}
