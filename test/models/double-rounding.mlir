// 2^24 + 2^16 + 1 goes to 2^24 by way of f32, but straight to bf16 it would go to
// 2^24 + 2^17. Upstream's canonicalizer takes that short cut.
// RUN: splitk-run %s --device emulator --check --tolerance 0 --scalar 1=16842753

func.func @keeps_both_roundings(%zeros: memref<8x8xi8>, %start: i32, %d: memref<8x8xbf16>) {
  %zero = arith.constant 0 : i8
  linalg.fill ins(%zero : i8) outs(%zeros : memref<8x8xi8>)
  splitk.gemm ins(%zeros, %zeros, %start : memref<8x8xi8>, memref<8x8xi8>, i32) outs(%d : memref<8x8xbf16>) {
  ^bb0(%sum: i32, %bias: i32):
    %0 = arith.addi %sum, %bias : i32
    %1 = arith.sitofp %0 : i32 to f32
    %2 = arith.truncf %1 : f32 to bf16
    splitk.yield %2 : bf16
  }
  return
}
