// RUN: splitk-opt %s --convert-linalg-to-splitk --mlir-print-local-scope | FileCheck %s --implicit-check-not=linalg.
// RUN: splitk-opt %s --emit-bytecode | splitk-opt --convert-linalg-to-splitk --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func @adds_the_old_output_then_rounds_once
//  CHECK-SAME:   (%[[A:.+]]: tensor<8x64xbf16>, %[[B:.+]]: tensor<64x16xbf16>, %[[C:.+]]: tensor<8x16xbf16>)
//  CHECK-NEXT:   splitk.gemm ins(%[[A]], %[[B]], %[[C]] : {{.+}}) outs(%[[C]] :
//  CHECK-NEXT:   ^bb0(%[[SUM:.+]]: f32, %[[OLD:.+]]: bf16):
//  CHECK-NEXT:     %[[WIDE:.+]] = arith.extf %[[OLD]]
//  CHECK-NEXT:     %[[NEW:.+]] = arith.addf %[[SUM]], %[[WIDE]] : f32
//  CHECK-NEXT:     arith.truncf %[[NEW]] : f32 to bf16
func.func @adds_the_old_output_then_rounds_once(%a: tensor<8x64xbf16>, %b: tensor<64x16xbf16>, %c: tensor<8x16xbf16>) -> tensor<8x16xbf16> {
  %d = linalg.matmul ins(%a, %b : tensor<8x64xbf16>, tensor<64x16xbf16>) outs(%c : tensor<8x16xbf16>) -> tensor<8x16xbf16>
  return %d : tensor<8x16xbf16>
}

// CHECK-LABEL: func @matvec_has_one_row
//  CHECK-SAME:   (%[[MATRIX:.+]]: tensor<16x64xf32>, %[[VECTOR:.+]]: tensor<64xf32>,
//       CHECK:   splitk.gemm {indexing_maps = [affine_map<(d0, d1, d2) -> (d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>,
//  CHECK-SAME:     ins(%[[VECTOR]], %[[MATRIX]],
func.func @matvec_has_one_row(%a: tensor<16x64xf32>, %x: tensor<64xf32>, %y: tensor<16xf32>) -> tensor<16xf32> {
  %d = linalg.matvec ins(%a, %x : tensor<16x64xf32>, tensor<64xf32>) outs(%y : tensor<16xf32>) -> tensor<16xf32>
  return %d : tensor<16xf32>
}

// CHECK-LABEL: func @vecmat_then_dot
//       CHECK:   splitk.gemm {{.+}} outs(%{{.+}} : tensor<16xf64>)
//       CHECK:   splitk.gemm {{.+}} outs(%{{.+}} : tensor<f64>)
func.func @vecmat_then_dot(%x: tensor<64xf64>, %a: tensor<64x16xf64>, %y: tensor<16xf64>, %z: tensor<f64>) -> tensor<f64> {
  %0 = linalg.vecmat ins(%x, %a : tensor<64xf64>, tensor<64x16xf64>) outs(%y : tensor<16xf64>) -> tensor<16xf64>
  %1 = linalg.dot ins(%0, %y : tensor<16xf64>, tensor<16xf64>) outs(%z : tensor<f64>) -> tensor<f64>
  return %1 : tensor<f64>
}

// CHECK-LABEL: func @contract_over_two_unsigned_loops
//       CHECK:   splitk.gemm {flags = #splitk.flags<unsigned_a, unsigned_b>, indexing_maps = [
//  CHECK-SAME:     (d2 floordiv 32, d0, d2 mod 32)>, {{.+}} (d1, d2 floordiv 32, d2 mod 32)>
func.func @contract_over_two_unsigned_loops(%a: tensor<4x8x32xi8>, %b: tensor<16x4x32xi8>, %c: tensor<8x16xi32>) -> tensor<8x16xi32> {
  %d = linalg.contract indexing_maps = [affine_map<(m, n, h, k) -> (h, m, k)>, affine_map<(m, n, h, k) -> (n, h, k)>, affine_map<(m, n, h, k) -> (m, n)>]
      {cast = #linalg.type_fn<cast_unsigned>}
      ins(%a, %b : tensor<4x8x32xi8>, tensor<16x4x32xi8>) outs(%c : tensor<8x16xi32>) -> tensor<8x16xi32>
  return %d : tensor<8x16xi32>
}

// CHECK-LABEL: func @a_zero_point_costs_a_sum_of_the_other_factor
//  CHECK-SAME:   (%[[A:.+]]: tensor<8x64xi8>, %[[B:.+]]: tensor<64x16xi8>, %[[POINT:.+]]: i32,
//       CHECK:   linalg.fill
//       CHECK:   %[[ROWS:.+]] = linalg.reduce ins(%[[A]] : {{.+}} dimensions = [1]
//       CHECK:     linalg.yield
//       CHECK:   splitk.gemm {{.+}} ins(%[[A]], %[[B]], %[[POINT]], %[[ROWS]],
func.func @a_zero_point_costs_a_sum_of_the_other_factor(%a: tensor<8x64xi8>, %b: tensor<64x16xi8>, %point: i32, %c: tensor<8x16xi32>) -> tensor<8x16xi32> {
  %zero = arith.constant 0 : i32
  %d = linalg.quantized_matmul ins(%a, %b, %zero, %point : tensor<8x64xi8>, tensor<64x16xi8>, i32, i32) outs(%c : tensor<8x16xi32>) -> tensor<8x16xi32>
  return %d : tensor<8x16xi32>
}

// CHECK-LABEL: func @folds_a_fill_of_memrefs
//  CHECK-SAME:   (%[[A:.+]]: memref<?x?xf16, {{.+}}>, %[[B:.+]]: memref<?x?xf16>, %[[C:.+]]: memref<?x?xf32>)
//  CHECK-NEXT:   splitk.gemm ins(%[[A]], %[[B]] : {{.+}}) outs(%[[C]] :
//  CHECK-NEXT:   ^bb0(%[[SUM:.+]]: f32):
//  CHECK-NEXT:     splitk.yield %[[SUM]]
func.func @folds_a_fill_of_memrefs(%a: memref<?x?xf16, strided<[?, 1], offset: ?>>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<?x?xf32>)
  linalg.matmul ins(%a, %b : memref<?x?xf16, strided<[?, 1], offset: ?>>, memref<?x?xf16>) outs(%c : memref<?x?xf32>)
  return
}

// CHECK-LABEL: func @keeps_a_fill_that_is_overwritten
//       CHECK:   linalg.fill
//       CHECK:   memref.store
//       CHECK:   splitk.gemm
//       CHECK:     arith.addf
func.func @keeps_a_fill_that_is_overwritten(%a: memref<8x8xf32>, %c: memref<8x8xf32>, %x: f32, %i: index) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<8x8xf32>)
  memref.store %x, %c[%i, %i] : memref<8x8xf32>
  linalg.matmul ins(%a, %a : memref<8x8xf32>, memref<8x8xf32>) outs(%c : memref<8x8xf32>)
  return
}
