// RUN: splitk-opt %s --convert-linalg-to-splitk --mlir-print-local-scope | FileCheck %s --implicit-check-not=linalg.

// CHECK-LABEL: func @slices_the_weight_instead_of_its_transpose
//  CHECK-SAME:   (%[[X:.+]]: tensor<8x64xf32>, %[[W:.+]]: tensor<48x64xf32>,
//  CHECK-NEXT:   %[[PART:.+]] = tensor.extract_slice %[[W]][32, 0] [16, 64] [1, 1]
//  CHECK-NEXT:   splitk.gemm {{.+}} (d1, d2)>{{.+}} ins(%[[X]], %[[PART]],
func.func @slices_the_weight_instead_of_its_transpose(%x: tensor<8x64xf32>, %w: tensor<48x64xf32>, %c: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %empty = tensor.empty() : tensor<64x48xf32>
  %t = linalg.transpose ins(%w : tensor<48x64xf32>) outs(%empty : tensor<64x48xf32>) permutation = [1, 0]
  %part = tensor.extract_slice %t[0, 32] [64, 16] [1, 1] : tensor<64x48xf32> to tensor<64x16xf32>
  %d = linalg.matmul ins(%x, %part : tensor<8x64xf32>, tensor<64x16xf32>) outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %d : tensor<8x16xf32>
}

// CHECK-LABEL: func @joins_a_dynamic_batch_to_dynamic_rows
//       CHECK:   %[[D:.+]] = splitk.gemm ins(%{{.+}} : tensor<?x64xf32>, tensor<64x16xf32>, tensor<?x16xf32>)
//       CHECK:   tensor.expand_shape %[[D]] {{.+}} into tensor<?x?x16xf32>
func.func @joins_a_dynamic_batch_to_dynamic_rows(%x: tensor<?x?x64xf32>, %w: tensor<64x16xf32>, %c: tensor<?x?x16xf32>, %batch: index) -> tensor<?x?x16xf32> {
  %empty = tensor.empty(%batch) : tensor<?x64x16xf32>
  %copies = linalg.broadcast ins(%w : tensor<64x16xf32>) outs(%empty : tensor<?x64x16xf32>) dimensions = [0]
  %d = linalg.batch_matmul ins(%x, %copies : tensor<?x?x64xf32>, tensor<?x64x16xf32>) outs(%c : tensor<?x?x16xf32>) -> tensor<?x?x16xf32>
  return %d : tensor<?x?x16xf32>
}

// CHECK-LABEL: func @leaves_a_cast_to_the_product_that_reads_it
//       CHECK:   %[[FIRST:.+]] = splitk.gemm {{.+}} outs(%{{.+}} : tensor<8x8xbf16>)
//       CHECK:   splitk.gemm ins(%[[FIRST]], %[[FIRST]],
func.func @leaves_a_cast_to_the_product_that_reads_it(%a: tensor<8x8xbf16>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = linalg.matmul ins(%a, %a : tensor<8x8xbf16>, tensor<8x8xbf16>) outs(%a : tensor<8x8xbf16>) -> tensor<8x8xbf16>
  %1 = linalg.copy ins(%0 : tensor<8x8xbf16>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  %2 = linalg.matmul ins(%1, %1 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%c : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %2 : tensor<8x8xf32>
}

// CHECK-LABEL: func @never_folds_a_rounding_of_a_factor
//       CHECK:   %[[ROUNDED:.+]] = linalg.copy
//       CHECK:   splitk.gemm ins(%[[ROUNDED]], %[[ROUNDED]],
func.func @never_folds_a_rounding_of_a_factor(%a: tensor<8x8xf32>, %h: tensor<8x8xf16>) -> tensor<8x8xf32> {
  %0 = linalg.copy ins(%a : tensor<8x8xf32>) outs(%h : tensor<8x8xf16>) -> tensor<8x8xf16>
  %1 = linalg.matmul ins(%0, %0 : tensor<8x8xf16>, tensor<8x8xf16>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// CHECK-LABEL: func @stops_at_a_value_that_others_need
//       CHECK:   %[[D:.+]] = splitk.gemm
//       CHECK:     math.exp
//       CHECK:   %[[LOG:.+]] = linalg.log ins(%[[D]]
//       CHECK:   return %[[D]], %[[LOG]]
func.func @stops_at_a_value_that_others_need(%a: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  %1 = linalg.exp ins(%0 : tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  %2 = linalg.log ins(%1 : tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1, %2 : tensor<8x8xf32>, tensor<8x8xf32>
}

// CHECK-LABEL: func @takes_scalars_from_outside
//  CHECK-SAME:   (%[[A:.+]]: tensor<8x8xf32>, %[[SCALE:.+]]: tensor<f32>, %[[SHIFT:.+]]: f32)
//  CHECK-NEXT:   splitk.gemm ins(%[[A]], %[[A]], %[[A]], %[[SCALE]], %[[SHIFT]] :
//       CHECK:     arith.negf
func.func @takes_scalars_from_outside(%a: tensor<8x8xf32>, %scale: tensor<f32>, %shift: f32) -> tensor<8x8xf32> {
  %factor = tensor.extract %scale[] : tensor<f32>
  %negated = arith.negf %shift : f32
  %0 = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  %1 = linalg.map ins(%0 : tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) (%x: f32, %old: f32) {
    %y = math.fma %x, %factor, %negated : f32
    linalg.yield %y : f32
  }
  return %1 : tensor<8x8xf32>
}
