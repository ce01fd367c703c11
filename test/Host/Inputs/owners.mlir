// Only at run time is it known whether the loop's result is to be freed.
func.func @f(%x: tensor<4xf32>, %y: tensor<4xf32>, %n: index, %step: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %r:2 = scf.for %i = %c0 to %n step %step iter_args(%a = %x, %b = %y) -> (tensor<4xf32>, tensor<4xf32>) {
    %empty = tensor.empty() : tensor<4xf32>
    %sum = linalg.add ins(%a, %b : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %sum, %a : tensor<4xf32>, tensor<4xf32>
  }
  return %r#0 : tensor<4xf32>
}
