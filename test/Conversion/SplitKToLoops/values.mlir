// RUN: splitk-opt %s --splitk-oracle -o %t
// DEFINE: %{run} = mlir-runner %t -O2 -e

// A bf16 sum would stall at 256.
// RUN: %{run} sums_in_f32 | FileCheck %s --check-prefix=SUM
// SUM: 1.000000e+03
func.func @sums_in_f32() -> f32 {
  %ones = arith.constant dense<1.0> : tensor<1000xbf16>
  %zero = arith.constant dense<0.0> : tensor<bf16>
  %dot = linalg.dot ins(%ones, %ones : tensor<1000xbf16>, tensor<1000xbf16>) outs(%zero : tensor<bf16>) -> tensor<bf16>
  %sum = tensor.extract %dot[] : tensor<bf16>
  %wide = arith.extf %sum : bf16 to f32
  return %wide : f32
}

// 256 + 1 is 256 in bf16, twice over.
// RUN: %{run} keeps_other_roundings | FileCheck %s --check-prefix=ROUND
// ROUND: 2.560000e+02
func.func @keeps_other_roundings() -> f32 {
  %c0 = arith.constant 0 : index
  %terms = arith.constant dense<[256.0, 1.0]> : tensor<2xbf16>
  %buffer = bufferization.alloc_tensor() copy(%terms) : tensor<2xbf16>
  %one = arith.constant 1.0 : bf16
  %x = tensor.extract %buffer[%c0] : tensor<2xbf16>
  %y = arith.addf %x, %one : bf16
  %z = arith.addf %y, %one : bf16
  %wide = arith.extf %z : bf16 to f32
  return %wide : f32
}

// K = 520 is 17 tiles of 32. Balanced, the last of 7 slices starts at tile 14;
// by CUTLASS's rule, at tile 12. The first of 2 clusters of 2 ends at tile 8.
// RUN: %{run} balanced | FileCheck %s --check-prefix=BALANCED
// RUN: %{run} cutlass | FileCheck %s --check-prefix=CUTLASS
// RUN: %{run} clustered | FileCheck %s --check-prefix=CLUSTERED
// BALANCED: 7.200000e+01
// CUTLASS: 1.360000e+02
// CLUSTERED: 2.560000e+02
func.func @balanced() -> f32 {
  %a = arith.constant dense<1.0> : tensor<1x520xf16>
  %b = arith.constant dense<1.0> : tensor<520x1xf16>
  %empty = tensor.empty() : tensor<7x1x1xf32>
  %p = splitk.partial_gemm {plan = #splitk.plan<block = 16x16x32>}
      ins(%a, %b : tensor<1x520xf16>, tensor<520x1xf16>) outs(%empty : tensor<7x1x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<7x1x1xf32>
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %last = tensor.extract %p[%c6, %c0, %c0] : tensor<7x1x1xf32>
  return %last : f32
}

func.func @cutlass() -> f32 {
  %a = arith.constant dense<1.0> : tensor<1x520xf16>
  %b = arith.constant dense<1.0> : tensor<520x1xf16>
  %empty = tensor.empty() : tensor<7x1x1xf32>
  %p = splitk.partial_gemm {plan = #splitk.plan<block = 16x16x32, slicing = cutlass>}
      ins(%a, %b : tensor<1x520xf16>, tensor<520x1xf16>) outs(%empty : tensor<7x1x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<7x1x1xf32>
  %out = tensor.empty() : tensor<1x1xf32>
  %d = splitk.reduce ins(%p : tensor<7x1x1xf32>) outs(%out : tensor<1x1xf32>) combiner {
  ^bb0(%largest: f32, %next: f32):
    %max = arith.maximumf %largest, %next : f32
    splitk.yield %max : f32
  } {
  ^bb0(%largest: f32):
    splitk.yield %largest : f32
  } -> tensor<1x1xf32>
  %c0 = arith.constant 0 : index
  %largest = tensor.extract %d[%c0, %c0] : tensor<1x1xf32>
  return %largest : f32
}

func.func @clustered() -> f32 {
  %a = arith.constant dense<1.0> : tensor<1x520xf16>
  %b = arith.constant dense<1.0> : tensor<520x1xf16>
  %empty = tensor.empty() : tensor<2x1x1xf32>
  %p = splitk.partial_gemm {plan = #splitk.plan<block = 16x16x32, cluster_size = 2>}
      ins(%a, %b : tensor<1x520xf16>, tensor<520x1xf16>) outs(%empty : tensor<2x1x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<2x1x1xf32>
  %c0 = arith.constant 0 : index
  %first = tensor.extract %p[%c0, %c0, %c0] : tensor<2x1x1xf32>
  return %first : f32
}

// 255 * 127 * 70000 is above 2^31.
// RUN: %{run} saturates -entry-point-result=i32 | FileCheck %s --check-prefix=SATURATE
// SATURATE: 2147483647
func.func @saturates() -> i32 {
  %a = arith.constant dense<-1> : tensor<1x70000xi8>
  %b = arith.constant dense<127> : tensor<70000x1xi8>
  %empty = tensor.empty() : tensor<1x1xi32>
  %d = splitk.gemm {flags = #splitk.flags<unsigned_a, saturate>}
      ins(%a, %b : tensor<1x70000xi8>, tensor<70000x1xi8>) outs(%empty : tensor<1x1xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  } -> tensor<1x1xi32>
  %c0 = arith.constant 0 : index
  %sum = tensor.extract %d[%c0, %c0] : tensor<1x1xi32>
  return %sum : i32
}

// Column 8t + 2j + e = 13 is stored at 8j + 2t + e = 19.
// RUN: %{run} unshuffles -entry-point-result=i32 | FileCheck %s --check-prefix=SHUFFLE
// SHUFFLE: 19
func.func @unshuffles() -> i32 {
  %a = arith.constant dense<1> : tensor<1x1xi8>
  %b = tensor.generate {
  ^bb0(%k: index, %n: index):
    %place = arith.index_cast %n : index to i8
    tensor.yield %place : i8
  } : tensor<1x32xi8>
  %empty = tensor.empty() : tensor<1x32xi32>
  %d = splitk.gemm {flags = #splitk.flags<shuffled_b>}
      ins(%a, %b : tensor<1x1xi8>, tensor<1x32xi8>) outs(%empty : tensor<1x32xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  } -> tensor<1x32xi32>
  %c0 = arith.constant 0 : index
  %c13 = arith.constant 13 : index
  %sum = tensor.extract %d[%c0, %c13] : tensor<1x32xi32>
  return %sum : i32
}

// 1 + 2^-11 is a tie, and goes to 1 + 2^-10.
// RUN: %{run} rounds_to_tf32 | FileCheck %s --check-prefix=TF32
// TF32: 1.025000e+03
func.func @rounds_to_tf32() -> f32 {
  %a = arith.constant dense<1.00048828125> : tensor<1x1xf32>
  %b = arith.constant dense<1024.0> : tensor<1x1xf32>
  %empty = tensor.empty() : tensor<1x1xf32>
  %d = splitk.gemm {flags = #splitk.flags<tf32>}
      ins(%a, %b : tensor<1x1xf32>, tensor<1x1xf32>) outs(%empty : tensor<1x1xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<1x1xf32>
  %c0 = arith.constant 0 : index
  %sum = tensor.extract %d[%c0, %c0] : tensor<1x1xf32>
  return %sum : f32
}
