// A period may be shorter than the fastest instruction, or than any of the tensor cores'.
// RUN: splitk-run %s --device emulator --chip sm_90a --check --explain | FileCheck %s

// CHECK: instruction = 16x8x8
// CHECK: main_loop = simt
// CHECK: @eight: check passed (exact)
// CHECK: @four: check passed (exact)

func.func @eight(%a: memref<4x40xf16>, %b: memref<40x8xf16>, %d: memref<4x8xf32>) {
  splitk.gemm {period = 8} ins(%a, %b : memref<4x40xf16>, memref<40x8xf16>) outs(%d : memref<4x8xf32>) fold {
  ^bb0(%sum: f32):
    %size = math.absf %sum : f32
    splitk.yield %size : f32
  } {
  ^bb0(%total: f32):
    splitk.yield %total : f32
  }
  return
}

func.func @four(%a: memref<4x40xf16>, %b: memref<40x8xf16>, %d: memref<4x8xf32>) {
  splitk.gemm {period = 4} ins(%a, %b : memref<4x40xf16>, memref<40x8xf16>) outs(%d : memref<4x8xf32>) fold {
  ^bb0(%sum: f32):
    %size = math.absf %sum : f32
    splitk.yield %size : f32
  } {
  ^bb0(%total: f32):
    splitk.yield %total : f32
  }
  return
}
