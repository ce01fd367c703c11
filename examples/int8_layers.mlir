// Two quantised layers, 4096 -> 256 -> 64, on 48 rows. Every matrix is
// interleaved by 32, so the first layer's output is the second's A as it stands.
// The weights are in plain order.
//
//   splitk-run examples/int8_layers.mlir --check

#activations = affine_map<(m, n, k) -> (k floordiv 32, m, k mod 32)>
#weights = affine_map<(m, n, k) -> (k floordiv 32, n, k mod 32)>
#per_column = affine_map<(m, n, k) -> (n)>
#output = affine_map<(m, n, k) -> (n floordiv 32, m, n mod 32)>

func.func @two_layers(%x: tensor<128x48x32xi8>, %w1: tensor<128x256x32xi8>,
                      %bias: tensor<256xi32>, %w2: tensor<8x64x32xi8>)
    -> tensor<2x48x32xi8> {
  %empty1 = tensor.empty() : tensor<8x48x32xi8>
  %hidden = splitk.gemm
      {indexing_maps = [#activations, #weights, #per_column, #output]}
      ins(%x, %w1, %bias
          : tensor<128x48x32xi8>, tensor<128x256x32xi8>, tensor<256xi32>)
      outs(%empty1 : tensor<8x48x32xi8>) {
  ^bb0(%sum: i32, %offset: i32):
    %zero = arith.constant 0 : i32
    %scale = arith.constant 1.0e-4 : f32
    %biased = arith.addi %sum, %offset : i32
    %relu = arith.maxsi %biased, %zero : i32
    %real = arith.sitofp %relu : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %quantised = splitk.saturate %scaled : f32 to i8
    splitk.yield %quantised : i8
  } -> tensor<8x48x32xi8>

  %empty2 = tensor.empty() : tensor<2x48x32xi8>
  %y = splitk.gemm {indexing_maps = [#activations, #weights, #output]}
      ins(%hidden, %w2 : tensor<8x48x32xi8>, tensor<8x64x32xi8>)
      outs(%empty2 : tensor<2x48x32xi8>) {
  ^bb0(%sum: i32):
    %scale = arith.constant 2.0e-3 : f32
    %real = arith.sitofp %sum : i32 to f32
    %scaled = arith.mulf %real, %scale : f32
    %quantised = splitk.saturate %scaled : f32 to i8
    splitk.yield %quantised : i8
  } -> tensor<2x48x32xi8>
  return %y : tensor<2x48x32xi8>
}
