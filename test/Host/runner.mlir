// Stock mlir-runner runs a whole program. It cannot load a sanitized library.
// UNSUPPORTED: sanitized

// RUN: splitk-opt %s --splitk-pipeline='chip=sm_90a pins={partitions = 2, combine = last_arriver, cluster_size = 1}' --splitk-host-to-llvm \
// RUN:   --mlir-print-ir-before=splitk-emit-binary -o %t.mlir 2> %t.kernels.mlir
// RUN: sed 's/func.func @main/func.func private @main/' %t.kernels.mlir | splitk-compile - --chip sm_90a --emit bitcode -o %t.bc
// RUN: %mock-gpu MOCK_CUDA_BITCODE=%t.bc mlir-runner %t.mlir --entry-point-result=void \
// RUN:   --shared-libs=%build/lib/libsplitk_host.so,%llvm_lib/libmlir_runner_utils.so | FileCheck %s

!x = tensor<2x2xf32>

// x times the nth power of w.
func.func private @power(%x: !x, %w: !x, %n: index) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%before = %x) -> !x {
    %empty = tensor.empty() : !x
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : !x) -> !x
    %after = linalg.matmul ins(%before, %w : !x, !x) outs(%zeros : !x) -> !x
    scf.yield %after : !x
  }
  return %y : !x
}

func.func private @printMemrefF32(memref<*xf32>)

func.func private @print(%x: !x) {
  %device = bufferization.to_buffer %x read_only : !x to memref<2x2xf32>
  %host = memref.alloc() : memref<2x2xf32>
  gpu.memcpy %host, %device : memref<2x2xf32>, memref<2x2xf32>
  %any = memref.cast %host : memref<2x2xf32> to memref<*xf32>
  call @printMemrefF32(%any) : (memref<*xf32>) -> ()
  memref.dealloc %host : memref<2x2xf32>
  return
}

func.func @main() {
  %x = arith.constant dense<[[1.0, 0.0], [0.0, 2.0]]> : !x
  %fibonacci = arith.constant dense<[[1.0, 1.0], [1.0, 0.0]]> : !x
  %c0 = arith.constant 0 : index
  %c5 = arith.constant 5 : index
  %c11 = arith.constant 11 : index
  // CHECK: [1, 0]
  // CHECK-NEXT: [0, 2]
  // CHECK: [8, 5]
  // CHECK-NEXT: [10, 6]
  // CHECK: [89, 55]
  // CHECK-NEXT: [110, 68]
  scf.for %n = %c0 to %c11 step %c5 {
    %y = func.call @power(%x, %fibonacci, %n) : (!x, !x, index) -> !x
    func.call @print(%y) : (!x) -> ()
  }
  return
}
