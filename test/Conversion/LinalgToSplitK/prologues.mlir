// DEFINE: %{check} = FileCheck %s --implicit-check-not=decode_a --implicit-check-not=linalg. --implicit-check-not=row_reduce
// RUN: splitk-opt %s --convert-linalg-to-splitk --verify-diagnostics | %{check} --check-prefixes=CHECK,AUTO
// RUN: splitk-opt %s --convert-linalg-to-splitk=prologues=always | %{check} --check-prefixes=CHECK,ALWAYS
// RUN: splitk-opt %s --convert-linalg-to-splitk=prologues=never | not grep decode_a
// RUN: splitk-opt %s --convert-linalg-to-splitk=batch-invariant | not grep decode_a
// RUN: not splitk-opt %s --convert-linalg-to-splitk='batch-invariant prologues=always' 2>&1 | grep 'cannot be batch-invariant'
// RUN: splitk-run %s --device emulator --chip sm_90a --check --inputs integers --tolerance 0

#mk = affine_map<(m, k) -> (m, k)>
#m = affine_map<(m, k) -> (m)>
!x = tensor<4x32xf32>
!row = tensor<4xf32>
!w = tensor<32x8xf32>
!y = tensor<4x8xf32>

// CHECK-LABEL: @all_readers_take_it
//       CHECK:   splitk.gemm {{.+}} ins(%arg0, %arg2, %arg1, %arg4 : {{.+}} decode_a
//       CHECK:   splitk.gemm {{.+}} ins(%arg0, %arg3, %arg1, %arg4 : {{.+}} decode_a
func.func @all_readers_take_it(%x: !x, %gate: !x, %v: !w, %w: !w, %c: !y) -> (!y, !y) {
  %a = linalg.mul ins(%x, %gate : !x, !x) outs(%x : !x) -> !x
  %p = linalg.matmul ins(%a, %v : !x, !w) outs(%c : !y) -> !y
  %q = linalg.matmul ins(%a, %w : !x, !w) outs(%c : !y) -> !y
  return %p, %q : !y, !y
}

// CHECK-LABEL: @another_op_reads_it
//       CHECK:   linalg.mul
func.func @another_op_reads_it(%x: !x, %gate: !x, %w: !w, %c: !y) -> (!y, !x) {
  %a = linalg.mul ins(%x, %gate : !x, !x) outs(%x : !x) -> !x
  %y = linalg.matmul ins(%a, %w : !x, !w) outs(%c : !y) -> !y
  return %y, %a : !y, !x
}

// CHECK-LABEL: @reads_what_stays
//       CHECK:   %[[SUM:.+]] = linalg.add
//       CHECK:   splitk.gemm {{.+}} ins(%[[SUM]], %arg2, %arg3 : {{.+}} decode_a
func.func @reads_what_stays(%x: !x, %skip: !x, %w: !w, %c: !y) -> (!y, !x) {
  %sum = linalg.add ins(%x, %skip : !x, !x) outs(%x : !x) -> !x
  %a = linalg.abs ins(%sum : !x) outs(%x : !x) -> !x
  %y = linalg.matmul ins(%a, %w : !x, !w) outs(%c : !y) -> !y
  return %y, %sum : !y, !x
}

// CHECK-LABEL: @many_rows
//        AUTO:   linalg.abs
//      ALWAYS:   decode_a
func.func @many_rows(%x: tensor<200x32xf32>, %w: !w, %c: tensor<200x8xf32>) -> tensor<200x8xf32> {
  %a = linalg.abs ins(%x : tensor<200x32xf32>) outs(%x : tensor<200x32xf32>) -> tensor<200x32xf32>
  %y = linalg.matmul ins(%a, %w : tensor<200x32xf32>, !w) outs(%c : tensor<200x8xf32>) -> tensor<200x8xf32>
  return %y : tensor<200x8xf32>
}

// The sum uses the maximum, and neither starts at its identity.
// CHECK-LABEL: @two_reductions
//       CHECK:   decode_a
//       CHECK:     %[[MOST:.+]] = splitk.row_reduce maximumf
//       CHECK:     arith.maximumf %{{.+}}, %[[MOST]]
//       CHECK:     %[[SUM:.+]] = splitk.row_reduce addf
//       CHECK:     arith.addf %{{.+}}, %[[SUM]]
func.func @two_reductions(%x: !x, %first: !row, %w: !w, %c: !y) -> !y {
  %most = linalg.reduce { arith.maximumf } ins(%x : !x) outs(%first : !row) dimensions = [1]
  %below = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#mk, #m, #mk]
      ins(%x, %most : !x, !row) outs(%x : !x) -> !x
  %sum = linalg.reduce { arith.addf } ins(%below : !x) outs(%first : !row) dimensions = [1]
  %a = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#mk, #m, #mk]
      ins(%x, %sum : !x, !row) outs(%x : !x) -> !x
  %y = linalg.matmul ins(%a, %w : !x, !w) outs(%c : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @narrow_sum_over_two_axes
//       CHECK:   decode_a
//       CHECK:     %[[SQUARE:.+]] = arith.mulf {{.+}} : f32
//       CHECK:     %[[SUM:.+]] = splitk.row_reduce addf %[[SQUARE]] : f32
//  CHECK-NEXT:     arith.truncf %[[SUM]] : f32 to f16
func.func @narrow_sum_over_two_axes(%x: tensor<4x2x16xf16>, %w: tensor<32x8xf16>, %c: !y) -> !y {
  %zeros = arith.constant dense<0.0> : tensor<4xf16>
  %sum = linalg.reduce ins(%x : tensor<4x2x16xf16>) outs(%zeros : tensor<4xf16>) dimensions = [1, 2]
    (%in: f16, %total: f16) {
      %square = arith.mulf %in, %in : f16
      %next = arith.addf %square, %total : f16
      linalg.yield %next : f16
    }
  %rows = tensor.collapse_shape %x [[0], [1, 2]] : tensor<4x2x16xf16> into tensor<4x32xf16>
  %a = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#mk, #m, #mk]
      ins(%rows, %sum : tensor<4x32xf16>, tensor<4xf16>) outs(%rows : tensor<4x32xf16>) -> tensor<4x32xf16>
  %y = linalg.matmul ins(%a, %w : tensor<4x32xf16>, tensor<32x8xf16>) outs(%c : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @sum_of_another_length
//       CHECK:   %[[SUM:.+]] = linalg.reduce
//       CHECK:   splitk.gemm {{.+}} ins(%arg0, %arg3, %[[SUM]], %arg4 : {{.+}} decode_a
func.func @sum_of_another_length(%x: !x, %other: tensor<4x16xf32>, %first: !row, %w: !w, %c: !y) -> !y {
  %sum = linalg.reduce { arith.addf } ins(%other : tensor<4x16xf32>) outs(%first : !row) dimensions = [1]
  %a = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#mk, #m, #mk]
      ins(%x, %sum : !x, !row) outs(%x : !x) -> !x
  %y = linalg.matmul ins(%a, %w : !x, !w) outs(%c : !y) -> !y
  return %y : !y
}

// The sums have K terms each, but there is one for each k.
// CHECK-LABEL: @sum_of_each_column
//       CHECK:   linalg.reduce
//       CHECK:   decode_a
func.func @sum_of_each_column(%x: !x, %other: tensor<32x32xf32>, %first: tensor<32xf32>, %w: !w, %c: !y) -> !y {
  %sum = linalg.reduce { arith.addf } ins(%other : tensor<32x32xf32>) outs(%first : tensor<32xf32>) dimensions = [0]
  %a = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#mk, affine_map<(m, k) -> (k)>, #mk]
      ins(%x, %sum : !x, tensor<32xf32>) outs(%x : !x) -> !x
  %y = linalg.matmul ins(%a, %w : !x, !w) outs(%c : !y) -> !y
  return %y : !y
}

// CHECK-LABEL: @not_repeated_in_a_loop
//       CHECK:   linalg.abs
//       CHECK:   scf.for
func.func @not_repeated_in_a_loop(%x: !x, %w: !w, %c: !y) -> !y {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = linalg.abs ins(%x : !x) outs(%x : !x) -> !x
  %y = scf.for %i = %c0 to %c2 step %c1 iter_args(%total = %c) -> !y {
    %next = linalg.matmul ins(%a, %w : !x, !w) outs(%total : !y) -> !y
    scf.yield %next : !y
  }
  return %y : !y
}
