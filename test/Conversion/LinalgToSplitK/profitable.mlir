// RUN: splitk-opt %s --convert-linalg-to-splitk=profitable-on=sm_90a --verify-diagnostics | FileCheck %s
// RUN: not splitk-opt %s --convert-linalg-to-splitk=profitable-on=sm_7 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: {{.*}}sm_7

// CHECK-LABEL: func @takes_a_deep_product
//  CHECK-NEXT:   splitk.gemm
func.func @takes_a_deep_product(%a: tensor<4x7168xf16>, %b: tensor<7168x256xf16>, %c: tensor<4x256xf32>) -> tensor<4x256xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<4x7168xf16>, tensor<7168x256xf16>) outs(%c : tensor<4x256xf32>) -> tensor<4x256xf32>
  return %d : tensor<4x256xf32>
}

// CHECK-LABEL: func @leaves_no_trace_on_a_large_one
//  CHECK-NEXT:   linalg.transpose
//  CHECK-NEXT:   tensor.extract_slice
//  CHECK-NEXT:   linalg.matmul
//  CHECK-NEXT:   return
func.func @leaves_no_trace_on_a_large_one(%a: tensor<8192x8192xf16>, %c: tensor<8192x4096xf32>) -> tensor<8192x4096xf32> {
  %t = linalg.transpose ins(%a : tensor<8192x8192xf16>) outs(%a : tensor<8192x8192xf16>) permutation = [1, 0]
  %b = tensor.extract_slice %t[0, 0] [8192, 4096] [1, 1] : tensor<8192x8192xf16> to tensor<8192x4096xf16>
  // expected-remark @+1 {{splitting K is not expected to speed it up on sm_90a}}
  %d = linalg.matmul ins(%a, %b : tensor<8192x8192xf16>, tensor<8192x4096xf16>) outs(%c : tensor<8192x4096xf32>) -> tensor<8192x4096xf32>
  return %d : tensor<8192x4096xf32>
}

// CHECK-LABEL: func @takes_a_wide_layer_for_few_rows
//  CHECK-NEXT:   splitk.gemm
func.func @takes_a_wide_layer_for_few_rows(%a: tensor<64x512xf16>, %b: tensor<512x16896xf16>, %c: tensor<64x16896xf32>) -> tensor<64x16896xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<64x512xf16>, tensor<512x16896xf16>) outs(%c : tensor<64x16896xf32>) -> tensor<64x16896xf32>
  return %d : tensor<64x16896xf32>
}

// CHECK-LABEL: func @takes_more_rows_of_16_bits
//  CHECK-NEXT:   splitk.gemm
func.func @takes_more_rows_of_16_bits(%a: tensor<152x7040xf16>, %b: tensor<7040x3008xf16>, %c: tensor<152x3008xf32>) -> tensor<152x3008xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<152x7040xf16>, tensor<7040x3008xf16>) outs(%c : tensor<152x3008xf32>) -> tensor<152x3008xf32>
  return %d : tensor<152x3008xf32>
}

// CHECK-LABEL: func @leaves_as_many_of_f32
//  CHECK-NEXT:   linalg.matmul
func.func @leaves_as_many_of_f32(%a: tensor<152x7040xf32>, %b: tensor<7040x3008xf32>, %c: tensor<152x3008xf32>) -> tensor<152x3008xf32> {
  // expected-remark @+1 {{splitting K is not expected to speed it up on sm_90a}}
  %d = linalg.matmul ins(%a, %b : tensor<152x7040xf32>, tensor<7040x3008xf32>) outs(%c : tensor<152x3008xf32>) -> tensor<152x3008xf32>
  return %d : tensor<152x3008xf32>
}

// CHECK-LABEL: func @leaves_many_rows_and_columns
//  CHECK-NEXT:   linalg.matmul
func.func @leaves_many_rows_and_columns(%a: tensor<300x7040xf16>, %b: tensor<7040x3008xf16>, %c: tensor<300x3008xf32>) -> tensor<300x3008xf32> {
  // expected-remark @+1 {{splitting K is not expected to speed it up on sm_90a}}
  %d = linalg.matmul ins(%a, %b : tensor<300x7040xf16>, tensor<7040x3008xf16>) outs(%c : tensor<300x3008xf32>) -> tensor<300x3008xf32>
  return %d : tensor<300x3008xf32>
}
