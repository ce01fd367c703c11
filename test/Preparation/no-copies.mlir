// RUN: splitk-opt %s --convert-linalg-to-splitk --splitk-bufferize | FileCheck %s --implicit-check-not=linalg.copy
// RUN: splitk-opt %s --convert-linalg-to-splitk --splitk-plan --splitk-lower-to-nvgpu -o /dev/null
// RUN: splitk-run %s --device emulator --check | FileCheck %s --check-prefix=RAN
// RAN-COUNT-5: check passed

!a = tensor<4x512xf32>
!b = tensor<512x16xf32>
!d = tensor<4x16xf32>

// CHECK-LABEL: func @writes_the_destination
//  CHECK-SAME:   %[[D:[^:]+]]: memref<4x16xf32>)
//       CHECK:   splitk.gemm {{.+}} outs(%[[D]] :
func.func @writes_the_destination(%a: !a, %b: !b, %d: memref<4x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !d
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !d) -> !d
  %p = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !d) -> !d
  bufferization.materialize_in_destination %p in restrict writable %d : (!d, memref<4x16xf32>) -> ()
  return
}

// CHECK-LABEL: func @writes_a_strided_destination
//  CHECK-SAME:   %[[D:[^:]+]]: memref<4x16xf32, strided<[17, 1]>>)
//       CHECK:   splitk.gemm {{.+}} outs(%[[D]] :
func.func @writes_a_strided_destination(%a: !a, %b: !b, %d: memref<4x16xf32, strided<[17, 1]>>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !d
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !d) -> !d
  %p = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !d) -> !d
  bufferization.materialize_in_destination %p in restrict writable %d : (!d, memref<4x16xf32, strided<[17, 1]>>) -> ()
  return
}

// CHECK-LABEL: func @waits_for_a_reader_of_the_destination
//       CHECK:   splitk.gemm
//       CHECK:   linalg.copy
//       CHECK:   linalg.copy
func.func @waits_for_a_reader_of_the_destination(%a: !a, %b: !b, %d: memref<4x16xf32>, %old: memref<4x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !d
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !d) -> !d
  %p = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !d) -> !d
  linalg.copy ins(%d : memref<4x16xf32>) outs(%old : memref<4x16xf32>)
  bufferization.materialize_in_destination %p in restrict writable %d : (!d, memref<4x16xf32>) -> ()
  return
}

// CHECK-LABEL: func @alternates_two_buffers
//       CHECK:   %[[LAST:.+]] = memref.alloc()
//       CHECK:   scf.for
//   CHECK-NOT:     memref.alloc
//       CHECK:   return %[[LAST]]
func.func @alternates_two_buffers(%x: !d, %w: tensor<16x16xf32>) -> !d {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%before = %x) -> !d {
    %empty = tensor.empty() : !d
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : !d) -> !d
    %after = linalg.matmul ins(%before, %w : !d, tensor<16x16xf32>) outs(%zeros : !d) -> !d
    scf.yield %after : !d
  }
  return %y : !d
}

// CHECK-LABEL: func @writes_its_tiles
//       CHECK:   scf.for
//   CHECK-NOT:     memref.alloc
//       CHECK:     splitk.gemm
func.func @writes_its_tiles(%a: tensor<12x512xf32>, %b: !b) -> tensor<12x16xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<12x16xf32>
  %d = scf.for %i = %c0 to %c12 step %c4 iter_args(%all = %empty) -> tensor<12x16xf32> {
    %rows = tensor.extract_slice %a[%i, 0] [4, 512] [1, 1] : tensor<12x512xf32> to !a
    %room = tensor.extract_slice %all[%i, 0] [4, 16] [1, 1] : tensor<12x16xf32> to !d
    %zeros = linalg.fill ins(%zero : f32) outs(%room : !d) -> !d
    %p = linalg.matmul ins(%rows, %b : !a, !b) outs(%zeros : !d) -> !d
    %more = tensor.insert_slice %p into %all[%i, 0] [4, 16] [1, 1] : !d into tensor<12x16xf32>
    scf.yield %more : tensor<12x16xf32>
  }
  return %d : tensor<12x16xf32>
}
