// Row 5 is computed alone and in a batch. Each 1 says that the bits are equal.

// DEFINE: %{check} = splitk-run %s --device emulator --batch-invariant --inputs random --print
// RUN: %{check} --chip sm_80 --shape 0=7x1024 | FileCheck %s
// RUN: %{check} --chip sm_80 --shape 0=512x1024 | FileCheck %s
// RUN: %{check} --chip sm_90a --shape 0=16x1024 | FileCheck %s
// RUN: %{check} --chip sm_90a --shape 0=100x1024 | FileCheck %s
// RUN: %{check} --chip sm_90a --shape 0=512x1024 | FileCheck %s
// CHECK{LITERAL}: [[1, 1, 1, 1, 1, 1, 1, 1]]

func.func @rows_ignore_their_batch(%a: tensor<?x1024xbf16>, %b: tensor<1024x8xbf16>) -> tensor<1x8xi32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?x1024xbf16>
  %empty = tensor.empty(%m) : tensor<?x8xf32>
  %batch = splitk.gemm ins(%a, %b : tensor<?x1024xbf16>, tensor<1024x8xbf16>) outs(%empty : tensor<?x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<?x8xf32>

  %row = tensor.extract_slice %a[5, 0] [1, 1024] [1, 1] : tensor<?x1024xbf16> to tensor<1x1024xbf16>
  %sums = tensor.extract_slice %batch[5, 0] [1, 8] [1, 1] : tensor<?x8xf32> to tensor<1x8xf32>
  %flags = tensor.empty() : tensor<1x8xi32>
  %same = splitk.gemm ins(%row, %b, %sums : tensor<1x1024xbf16>, tensor<1024x8xbf16>, tensor<1x8xf32>)
      outs(%flags : tensor<1x8xi32>) {
  ^bb0(%alone: f32, %batched: f32):
    %equal = arith.cmpf oeq, %alone, %batched : f32
    %flag = arith.extui %equal : i1 to i32
    splitk.yield %flag : i32
  } -> tensor<1x8xi32>
  return %same : tensor<1x8xi32>
}
