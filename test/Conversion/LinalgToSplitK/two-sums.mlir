// RUN: splitk-opt %s --convert-linalg-to-splitk --verify-diagnostics --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not='sums =' --implicit-check-not=splitk.gemm --implicit-check-not=linalg.
// RUN: splitk-run %s --device emulator --chip sm_90a --check --inputs integers --tolerance 0

!x = tensor<4x32xf16>
!w = tensor<32x8xf16>
!y = tensor<4x8xf32>
!wide = tensor<4x16xf32>

// The gate is read twice, so no single product could have ended in one value of it.
// CHECK-LABEL: @two_weights
//       CHECK:   splitk.gemm {sums = 2 : i64} ins(%arg0, %arg1, %arg2, %arg3 :
//  CHECK-NEXT:   ^bb0(%[[G:.+]]: f32, %[[U:.+]]: f32, %[[C:.+]]: f32):
//   CHECK-DAG:     %[[STARTED:.+]] = arith.addf %[[U]], %[[C]]
//   CHECK-DAG:     %[[SIZE:.+]] = math.absf %[[G]]
//   CHECK-DAG:     %[[BOTH:.+]] = arith.subf %[[STARTED]], %[[G]]
//       CHECK:     arith.mulf %[[BOTH]], %[[SIZE]]
func.func @two_weights(%x: !x, %v: !w, %w: !w, %c: !y) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %g = linalg.matmul ins(%x, %v : !x, !w) outs(%zeros : !y) -> !y
  %size = linalg.abs ins(%g : !y) outs(%zeros : !y) -> !y
  %u = linalg.matmul ins(%x, %w : !x, !w) outs(%c : !y) -> !y
  %both = linalg.sub ins(%u, %g : !y, !y) outs(%zeros : !y) -> !y
  %y = linalg.mul ins(%both, %size : !y, !y) outs(%zeros : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @weights_come_first
//       CHECK:   splitk.gemm {{.+}} sums = 2 {{.+}} ins(%arg0, %arg1, %arg2 :
func.func @weights_come_first(%x: tensor<32xf16>, %v: tensor<8x32xf16>, %w: tensor<8x32xf16>) -> tensor<8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %g = linalg.matvec ins(%v, %x : tensor<8x32xf16>, tensor<32xf16>) outs(%zeros : tensor<8xf32>) -> tensor<8xf32>
  %u = linalg.matvec ins(%w, %x : tensor<8x32xf16>, tensor<32xf16>) outs(%zeros : tensor<8xf32>) -> tensor<8xf32>
  %y = linalg.sub ins(%g, %u : tensor<8xf32>, tensor<8xf32>) outs(%zeros : tensor<8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// The bias is cut along with the weight.
// CHECK-LABEL: @halves
//   CHECK-DAG:   %[[V:.+]] = tensor.extract_slice %arg1[0, 0] [32, 8] [1, 1]
//   CHECK-DAG:   %[[W:.+]] = tensor.extract_slice %arg1[0, 8] [32, 8] [1, 1]
//   CHECK-DAG:   %[[C:.+]] = tensor.extract_slice %arg2[0] [8] [1]
//   CHECK-DAG:   %[[D:.+]] = tensor.extract_slice %arg2[8] [8] [1]
//       CHECK:   splitk.gemm {sums = 2 : i64} ins(%arg0, %[[V]], %[[W]], %[[C]], %[[D]] :
func.func @halves(%x: !x, %w: tensor<32x16xf16>, %bias: tensor<16xf32>) -> !y {
  %room = tensor.empty() : !wide
  %first = linalg.broadcast ins(%bias : tensor<16xf32>) outs(%room : !wide) dimensions = [0]
  %both = linalg.matmul ins(%x, %w : !x, tensor<32x16xf16>) outs(%first : !wide) -> !wide
  %u = tensor.extract_slice %both[0, 8] [4, 8] [1, 1] : !wide to !y
  %g = tensor.extract_slice %both[0, 0] [4, 8] [1, 1] : !wide to !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%g : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @halves_of_an_axis_of_two
//       CHECK:   splitk.gemm {sums = 2 : i64}
func.func @halves_of_an_axis_of_two(%x: !x, %w: tensor<32x16xf16>, %room: !y) -> !y {
  %zeros = arith.constant dense<0.0> : !wide
  %both = linalg.matmul ins(%x, %w : !x, tensor<32x16xf16>) outs(%zeros : !wide) -> !wide
  %cut = tensor.expand_shape %both [[0], [1, 2]] output_shape [4, 2, 8] : !wide into tensor<4x2x8xf32>
  %g = tensor.extract_slice %cut[0, 0, 0] [4, 1, 8] [1, 1, 1] : tensor<4x2x8xf32> to !y
  %u = tensor.extract_slice %cut[0, 1, 0] [4, 1, 8] [1, 1, 1] : tensor<4x2x8xf32> to !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%room : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @alternating_rows_of_the_weight
//       CHECK:   tensor.extract_slice %arg1[1, 0] [8, 32] [2, 1]
//       CHECK:   splitk.gemm {{.+}} sums = 2
func.func @alternating_rows_of_the_weight(%x: !x, %w: tensor<16x32xf16>, %room: !y) -> !y {
  %zeros = arith.constant dense<0.0> : !wide
  %both = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                         affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : !x, tensor<16x32xf16>) outs(%zeros : !wide) -> !wide
  %g = tensor.extract_slice %both[0, 0] [4, 8] [1, 2] : !wide to !y
  %u = tensor.extract_slice %both[0, 1] [4, 8] [1, 2] : !wide to !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%room : !y) -> !y
  return %y : !y
}

// Neither half would have neighbours in memory.
// CHECK-LABEL: @alternating_elements_of_the_weight
//       CHECK:   splitk.gemm
//       CHECK:   linalg.sub
func.func @alternating_elements_of_the_weight(%x: !x, %w: tensor<32x16xf16>, %room: !y) -> !y {
  %zeros = arith.constant dense<0.0> : !wide
  %both = linalg.matmul ins(%x, %w : !x, tensor<32x16xf16>) outs(%zeros : !wide) -> !wide
  %g = tensor.extract_slice %both[0, 0] [4, 8] [1, 2] : !wide to !y
  %u = tensor.extract_slice %both[0, 1] [4, 8] [1, 2] : !wide to !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%room : !y) -> !y
  return %y : !y
}

// Nothing says that the slices have all rows.
// CHECK-LABEL: @halves_of_some_rows
//       CHECK:   splitk.gemm
//       CHECK:   linalg.sub
func.func @halves_of_some_rows(%x: tensor<?x32xf16> {splitk.shape = array<i64: 4, 32>}, %w: tensor<32x16xf16>,
                               %c: tensor<?x16xf32> {splitk.shape = array<i64: 4, 16>},
                               %room: tensor<?x8xf32> {splitk.shape = array<i64: 3, 8>}) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %room, %c0 : tensor<?x8xf32>
  %both = linalg.matmul ins(%x, %w : tensor<?x32xf16>, tensor<32x16xf16>) outs(%c : tensor<?x16xf32>) -> tensor<?x16xf32>
  %g = tensor.extract_slice %both[0, 0] [%rows, 8] [1, 1] : tensor<?x16xf32> to tensor<?x8xf32>
  %u = tensor.extract_slice %both[0, 8] [%rows, 8] [1, 1] : tensor<?x16xf32> to tensor<?x8xf32>
  %y = linalg.sub ins(%g, %u : tensor<?x8xf32>, tensor<?x8xf32>) outs(%room : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// CHECK-LABEL: @one_sum_is_needed_too
// CHECK-COUNT-2: splitk.gemm
func.func @one_sum_is_needed_too(%x: !x, %v: !w, %w: !w) -> (!y, !y) {
  %zeros = arith.constant dense<0.0> : !y
  %g = linalg.matmul ins(%x, %v : !x, !w) outs(%zeros : !y) -> !y
  %u = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%zeros : !y) -> !y
  return %y, %g : !y, !y
}

// CHECK-LABEL: @other_inputs
// CHECK-COUNT-2: splitk.gemm
func.func @other_inputs(%x: !x, %z: !x, %w: !w) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %g = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %u = linalg.matmul ins(%z, %w : !x, !w) outs(%zeros : !y) -> !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%zeros : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @unlike_decodes
// CHECK-COUNT-2: splitk.gemm
func.func @unlike_decodes(%x: !x, %p: tensor<32x8xi8>, %q: tensor<32x8xi8>) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %room = tensor.empty() : !w
  %v = linalg.copy ins(%p : tensor<32x8xi8>) outs(%room : !w) -> !w
  %w = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%q : tensor<32x8xi8>) outs(%room : !w) -> !w
  %g = linalg.matmul ins(%x, %v : !x, !w) outs(%zeros : !y) -> !y
  %u = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %y = linalg.sub ins(%g, %u : !y, !y) outs(%zeros : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @meet_at_other_places
// CHECK-COUNT-2: splitk.gemm
func.func @meet_at_other_places(%x: !x, %v: tensor<32x4xf16>, %w: tensor<32x4xf16>) -> tensor<4x4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %g = linalg.matmul ins(%x, %v : !x, tensor<32x4xf16>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %u = linalg.matmul ins(%x, %w : !x, tensor<32x4xf16>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %t = linalg.transpose ins(%u : tensor<4x4xf32>) outs(%zeros : tensor<4x4xf32>) permutation = [1, 0]
  %y = linalg.sub ins(%g, %t : tensor<4x4xf32>, tensor<4x4xf32>) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
