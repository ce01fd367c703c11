// RUN: splitk-opt %s --convert-linalg-to-splitk | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=memref.alloc

// A model that was bufferized first still becomes one product.
// RUN: splitk-opt %models/torch_bias_gelu_3d.mlir --splitk-bufferize --convert-linalg-to-splitk \
// RUN:   | FileCheck %s --check-prefix=MODEL --implicit-check-not=linalg. --implicit-check-not=memref.alloc
// MODEL: %[[D:.+]] = memref.alloc
// MODEL: splitk.gemm {{.+}} ins(%arg0, %arg1, %arg2 : {{.+}}) outs(%[[D]] :
// MODEL: math.erf

#rows = affine_map<(m, n) -> (m, n)>
#columns = affine_map<(m, n) -> (n)>

// CHECK-LABEL: func @takes_a_bias_in_place
//  CHECK-NEXT:   splitk.gemm ins(%arg0, %arg0, %arg2, %arg1 : {{.+}}) outs(%arg2 :
//       CHECK:     math.exp
func.func @takes_a_bias_in_place(%a: memref<8x8xf32>, %bias: memref<8xf32>, %c: memref<8x8xf32>) {
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  linalg.elementwise kind=#linalg.elementwise_kind<add> indexing_maps = [#rows, #columns, #rows]
      ins(%c, %bias : memref<8x8xf32>, memref<8xf32>) outs(%c : memref<8x8xf32>)
  linalg.exp ins(%c : memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// CHECK-LABEL: func @leaves_an_input_that_may_be_the_output
//       CHECK:   splitk.gemm
//       CHECK:   linalg.add
func.func @leaves_an_input_that_may_be_the_output(%a: memref<8x8xf32>, %r: memref<8x8xf32>, %c: memref<8x8xf32>) {
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  linalg.add ins(%c, %r : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}

// CHECK-LABEL: func @leaves_an_op_that_overwrites_a_factor
//       CHECK:   memref.alloc
//       CHECK:   splitk.gemm
//       CHECK:   linalg.exp
func.func @leaves_an_op_that_overwrites_a_factor(%a: memref<8x8xf32>, %zero: f32) {
  %c = memref.alloc() : memref<8x8xf32>
  linalg.fill ins(%zero : f32) outs(%c : memref<8x8xf32>)
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  linalg.exp ins(%c : memref<8x8xf32>) outs(%a : memref<8x8xf32>)
  return
}

// CHECK-LABEL: func @keeps_a_copy_whose_source_changes
//       CHECK:   %[[COPY:.+]] = memref.alloc
//       CHECK:   linalg.transpose
//       CHECK:   linalg.exp
//       CHECK:   memref.alloc
//       CHECK:   splitk.gemm ins(%arg0, %[[COPY]],
func.func @keeps_a_copy_whose_source_changes(%w: memref<8x8xf32>, %zero: f32) -> memref<8x8xf32> {
  %t = memref.alloc() : memref<8x8xf32>
  linalg.transpose ins(%w : memref<8x8xf32>) outs(%t : memref<8x8xf32>) permutation = [1, 0]
  linalg.exp ins(%w : memref<8x8xf32>) outs(%w : memref<8x8xf32>)
  %c = memref.alloc() : memref<8x8xf32>
  linalg.fill ins(%zero : f32) outs(%c : memref<8x8xf32>)
  linalg.matmul ins(%w, %t : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return %c : memref<8x8xf32>
}
