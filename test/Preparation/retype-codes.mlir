// RUN: splitk-opt %s --splitk-retype-codes | FileCheck %s

// CHECK-LABEL: @decode
// CHECK-SAME:  (%[[W:.*]]: tensor<8x32xi4>, %{{.*}}: i8) -> (tensor<8x32xbf16>, tensor<8x32xi4>, i8, f32)
// CHECK-DAG:   %[[ONE:.*]] = arith.constant 127 : i8
// CHECK-DAG:   linalg.generic {{.*}} ins(%[[W]] : tensor<8x32xi4>)
// CHECK:       %[[CODE:.*]] = arith.bitcast %{{.*}} : i4 to f4E2M1FN
// CHECK-NEXT:  arith.extf %[[CODE]] : f4E2M1FN to bf16
// CHECK:       arith.bitcast %{{.*}} : i8 to f8E8M0FNU
// CHECK:       return %{{.*}}, %[[W]], %[[ONE]],
func.func @decode(%w: tensor<8x32xf4E2M1FN>, %scale: f8E8M0FNU)
    -> (tensor<8x32xbf16>, tensor<8x32xi4>, f8E8M0FNU, f32) {
  %one = arith.constant 1.0 : f8E8M0FNU
  %values = arith.extf %w : tensor<8x32xf4E2M1FN> to tensor<8x32xbf16>
  %bits = tensor.bitcast %w : tensor<8x32xf4E2M1FN> to tensor<8x32xi4>
  %wide = arith.extf %scale : f8E8M0FNU to f32
  return %values, %bits, %one, %wide : tensor<8x32xbf16>, tensor<8x32xi4>, f8E8M0FNU, f32
}
