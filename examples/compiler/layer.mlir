// relu(x * w^T), for any number of tokens.
!x = tensor<?x4096xf32>
!w = tensor<64x4096xf32>
!y = tensor<?x64xf32>
func.func @layer(%x: !x, %w: !w) -> !y {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %tokens = tensor.dim %x, %c0 : !x
  %empty = tensor.empty(%tokens) : !y
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %room = tensor.empty() : tensor<4096x64xf32>
  %wt = linalg.transpose ins(%w : !w) outs(%room : tensor<4096x64xf32>) permutation = [1, 0]
  %y = linalg.matmul ins(%x, %wt : !x, tensor<4096x64xf32>) outs(%zeros : !y) -> !y
  %relu = linalg.max ins(%y, %zeros : !y, !y) outs(%empty : !y) -> !y
  return %relu : !y
}
