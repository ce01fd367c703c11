// Hands one matmul of two to splitk, and pins a part of its plan:
//
//   splitk-opt plan-one-matmul.mlir --transform-interpreter

func.func @lora(%x: tensor<8x4096xf16>, %down: tensor<4096x16xf16>, %up: tensor<16x4096xf16>,
                %base: tensor<8x4096xf16>) -> tensor<8x4096xf16> {
  %zero = arith.constant dense<0.0> : tensor<8x16xf16>
  %narrow = linalg.matmul {deep} ins(%x, %down : tensor<8x4096xf16>, tensor<4096x16xf16>)
                                 outs(%zero : tensor<8x16xf16>) -> tensor<8x16xf16>
  %y = linalg.matmul ins(%narrow, %up : tensor<8x16xf16>, tensor<16x4096xf16>)
                     outs(%base : tensor<8x4096xf16>) -> tensor<8x4096xf16>
  return %y : tensor<8x4096xf16>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %matmul = transform.structured.match attributes {deep} in %root
        : (!transform.any_op) -> !transform.any_op
    %gemm = transform.splitk.convert %matmul : (!transform.any_op) -> !transform.any_op
    transform.splitk.plan %gemm for "sm_80" {pins = #splitk.plan<partitions = 8>} : !transform.any_op
    transform.yield
  }
}
