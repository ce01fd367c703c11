// RUN: splitk-opt %s --splitk-bufferize | FileCheck %s
// RUN: splitk-opt %s --splitk-bufferize --splitk-bufferize | FileCheck %s

// CHECK-LABEL: func @never_writes_an_argument
//  CHECK-SAME:   (%[[A:.+]]: memref<8x64xf32>, %[[B:.+]]: memref<64x8xf32>, %[[C:.+]]: memref<8x8xf32>) -> memref<8x8xf32>
//  CHECK-NEXT:   %[[D:.+]] = memref.alloc()
//  CHECK-NEXT:   splitk.gemm ins(%[[A]], %[[B]], %[[C]] : {{.+}}) outs(%[[D]] :
//       CHECK:   return %[[D]]
func.func @never_writes_an_argument(%a: tensor<8x64xf32>, %b: tensor<64x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %d = splitk.gemm ins(%a, %b, %c : tensor<8x64xf32>, tensor<64x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) {
  ^bb0(%sum: f32, %old: f32):
    %new = arith.addf %sum, %old : f32
    splitk.yield %new : f32
  } -> tensor<8x8xf32>
  return %d : tensor<8x8xf32>
}

// CHECK-LABEL: func @shares_with_an_input_but_not_with_a_factor
//       CHECK:   splitk.gemm ins({{.+}}) outs(%[[FIRST:.+]] :
//   CHECK-NOT:   alloc
//       CHECK:   splitk.gemm ins({{.+}}, %[[FIRST]] : {{.+}}) outs(%[[FIRST]] :
//       CHECK:   %[[SECOND:.+]] = memref.alloc()
//  CHECK-NEXT:   splitk.gemm ins(%[[FIRST]], {{.+}}) outs(%[[SECOND]] :
func.func @shares_with_an_input_but_not_with_a_factor(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %empty = tensor.empty() : tensor<8x8xf32>
  %0 = splitk.gemm ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<8x8xf32>
  %1 = splitk.gemm ins(%a, %a, %0 : tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) outs(%0 : tensor<8x8xf32>) {
  ^bb0(%sum: f32, %old: f32):
    %new = arith.addf %sum, %old : f32
    splitk.yield %new : f32
  } -> tensor<8x8xf32>
  %2 = splitk.gemm ins(%1, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%1 : tensor<8x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<8x8xf32>
  return %2 : tensor<8x8xf32>
}

// CHECK-LABEL: func @takes_a_reduce_without_a_combiner
//       CHECK:   splitk.reduce ins(%{{.+}} : memref<2x8x8xf32>)
func.func @takes_a_reduce_without_a_combiner(%p: tensor<2x8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %d = splitk.reduce ins(%p : tensor<2x8x8xf32>) outs(%c : tensor<8x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<8x8xf32>
  return %d : tensor<8x8xf32>
}

// CHECK-LABEL: func @gives_each_result_its_own_buffer
//  CHECK-SAME:   (%[[ARG:.+]]: memref<4xf32>
//       CHECK:   linalg.fill {{.+}} outs(%[[FILLED:.+]] :
//       CHECK:   linalg.copy ins(%[[ARG]] : {{.+}}) outs(%[[FIRST:.+]] :
//       CHECK:   linalg.copy ins(%[[FILLED]] : {{.+}}) outs(%[[THIRD:.+]] :
//       CHECK:   return %[[FIRST]], %[[FILLED]], %[[THIRD]]
func.func @gives_each_result_its_own_buffer(%a: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %filled = linalg.fill ins(%x : f32) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  return %a, %filled, %filled : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}
