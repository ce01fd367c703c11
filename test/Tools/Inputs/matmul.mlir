func.func @matmul(%a: tensor<4x512xf16>, %b: tensor<512x32xf16>) -> tensor<4x32xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x32xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x32xf32>) -> tensor<4x32xf32>
  %d = linalg.matmul ins(%a, %b : tensor<4x512xf16>, tensor<512x32xf16>)
                     outs(%init : tensor<4x32xf32>) -> tensor<4x32xf32>
  return %d : tensor<4x32xf32>
}
