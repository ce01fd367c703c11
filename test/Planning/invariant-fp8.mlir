// wgmma and mma.sync keep different bits of an fp8 sum, so a batch-invariant
// product stays with one of them for every M, whatever A's alignment.

// RUN: splitk-compile %s --chip sm_90a --batch-invariant | FileCheck %s --check-prefix HOPPER --implicit-check-not=mma.sync.aligned.m16
// HOPPER: wgmma.mma_async
// RUN: splitk-compile %s --chip sm_89 --batch-invariant | grep mma.sync.aligned.m16

// Row 5 is computed alone and in a batch. Each 1 says that the bits are equal.
// DEFINE: %{check} = splitk-run %s --device emulator --batch-invariant --inputs random --print --chip sm_90a
// RUN: %{check} --shape 0=7x1024 | FileCheck %s
// RUN: %{check} --shape 0=100x1024 | FileCheck %s
// RUN: %{check} --shape 0=300x1024 | FileCheck %s
// CHECK{LITERAL}: [[1, 1, 1, 1, 1, 1, 1, 1]]

#linear = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
#compared = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>,
             affine_map<(m, n, k) -> (m, n)>]

func.func @fp8_rows(%a: tensor<?x1024xf8E4M3FN>, %b: tensor<8x1024xf8E4M3FN>) -> tensor<1x8xi32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?x1024xf8E4M3FN>
  %empty = tensor.empty(%m) : tensor<?x8xf32>
  %batch = splitk.gemm {indexing_maps = #linear}
      ins(%a, %b : tensor<?x1024xf8E4M3FN>, tensor<8x1024xf8E4M3FN>) outs(%empty : tensor<?x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<?x8xf32>

  %row = tensor.extract_slice %a[5, 0] [1, 1024] [1, 1] : tensor<?x1024xf8E4M3FN> to tensor<1x1024xf8E4M3FN>
  %sums = tensor.extract_slice %batch[5, 0] [1, 8] [1, 1] : tensor<?x8xf32> to tensor<1x8xf32>
  %flags = tensor.empty() : tensor<1x8xi32>
  %same = splitk.gemm {indexing_maps = #compared}
      ins(%row, %b, %sums : tensor<1x1024xf8E4M3FN>, tensor<8x1024xf8E4M3FN>, tensor<1x8xf32>)
      outs(%flags : tensor<1x8xi32>) {
  ^bb0(%alone: f32, %batched: f32):
    %equal = arith.cmpf oeq, %alone, %batched : f32
    %flag = arith.extui %equal : i1 to i32
    splitk.yield %flag : i32
  } -> tensor<1x8xi32>
  return %same : tensor<1x8xi32>
}
