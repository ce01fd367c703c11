// 2047 products of 127 * 127 make an odd number above 2^24, which f32 lacks.
// A zero pads K to the 16 bytes that TMA needs.

// RUN: %each-plan simt,mma,wgmma 3
// CHECK-COUNT-8: [33016063, 33016063, 33016063, 33016063, 33016063, 33016063, 33016063, 33016063]

!columns = memref<2048x8xi8, strided<[1, 2048]>>
!last = memref<8x1xi8, strided<[2048, 1], offset: 2047>>

func.func @integer_sums_stay_integers(%a: memref<8x2048xi8> {splitk.input = 127 : i8},
    %b: !columns {splitk.input = 127 : i8}, %d: memref<8x8xi32>) {
  %zero = arith.constant 0 : i8
  %last = memref.subview %a[0, 2047] [8, 1] [1, 1] : memref<8x2048xi8> to !last
  linalg.fill ins(%zero : i8) outs(%last : !last)
  splitk.gemm ins(%a, %b : memref<8x2048xi8>, !columns) outs(%d : memref<8x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}
