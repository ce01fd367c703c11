// A bf16 may be far outside the range of f16, so arithmetic on it stays in f32 although
// its result is an f16. The emulator runs before LLVM optimises, so this reads the PTX.

// DEFINE: %{in_f32} = FileCheck %s
// RUN: splitk-compile %s --chip sm_75 | %{in_f32}
// RUN: splitk-compile %s --chip sm_80 | %{in_f32}
// RUN: splitk-compile %s --chip sm_90a | %{in_f32}
// RUN: splitk-run %s --device emulator --check

// CHECK-DAG: mul.rn.f32
func.func @epilogue(%a: memref<16x64xf16>, %b: memref<64x64xf16>, %scales: memref<16x64xbf16>, %d: memref<16x64xf16>) {
  splitk.gemm ins(%a, %b, %scales : memref<16x64xf16>, memref<64x64xf16>, memref<16x64xbf16>) outs(%d : memref<16x64xf16>) {
  ^bb0(%sum: f32, %scale: bf16):
    %half = arith.truncf %sum : f32 to f16
    %x = arith.extf %half : f16 to f32
    %y = arith.extf %scale : bf16 to f32
    %product = arith.mulf %x, %y : f32
    %result = arith.truncf %product : f32 to f16
    splitk.yield %result : f16
  }
  return
}

// CHECK-DAG: sub.rn.f32
func.func @plain(%a: memref<64xbf16>, %b: memref<64xbf16>, %d: memref<64xf16>) {
  linalg.map ins(%a, %b : memref<64xbf16>, memref<64xbf16>) outs(%d : memref<64xf16>) (%u: bf16, %v: bf16, %old: f16) {
    %x = arith.extf %u : bf16 to f32
    %y = arith.extf %v : bf16 to f32
    %gap = arith.subf %x, %y : f32
    %result = arith.truncf %gap : f32 to f16
    linalg.yield %result : f16
  }
  return
}
