// Code that never runs verifies even if a value depends on itself, and is ignored.
// RUN: splitk-run %s --device emulator --check | FileCheck %s

%outside = linalg.matmul ins(%outside, %outside : tensor<8x8xf32>, tensor<8x8xf32>)
    outs(%outside : tensor<8x8xf32>) -> tensor<8x8xf32>

// CHECK: @tensors: check passed
func.func @tensors(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %sum = linalg.add ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %sum : tensor<8x8xf32>
^unreachable:
  %own = linalg.matmul ins(%own, %own : tensor<8x8xf32>, tensor<8x8xf32>) outs(%own : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %own : tensor<8x8xf32>
}

// CHECK: @buffers: check passed
func.func @buffers(%a: memref<8xf32>, %b: memref<8xf32>) {
  linalg.copy ins(%a : memref<8xf32>) outs(%b : memref<8xf32>)
  return
^unreachable:
  %own = memref.cast %own : memref<8xf32> to memref<8xf32>
  linalg.copy ins(%a : memref<8xf32>) outs(%own : memref<8xf32>)
  return
}
