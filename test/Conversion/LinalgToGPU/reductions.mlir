// RUN: splitk-run %s --device emulator --check --print --repeat 2 | FileCheck %s
// RUN: splitk-opt %s --splitk-bufferize --splitk-launch-generic | FileCheck %s --check-prefix=PARTS

// CHECK-LABEL: @special_values: result 0
//       CHECK: [nan, inf, -0]
//       CHECK: [nan, inf, -0]
//       CHECK: [1, 1, -0]
func.func @special_values(%first: tensor<3xf32> {splitk.input = dense<[0x7FC00000, 0x7F800000, -0.0]> : tensor<3xf32>},
                          %rest: tensor<3xf32> {splitk.input = dense<[1.0, 1.0, -0.0]> : tensor<3xf32>})
    -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %columns = arith.constant dense<0.0> : tensor<1030xf32>
  %0:3 = linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(m, n) -> (m)>, affine_map<(m, n) -> (m)>, affine_map<(m, n) -> (n)>,
      affine_map<(m, n) -> (m)>, affine_map<(m, n) -> (m)>, affine_map<(m, n) -> (m)>]}
      ins(%first, %rest, %columns : tensor<3xf32>, tensor<3xf32>, tensor<1030xf32>)
      outs(%rest, %rest, %rest : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  ^bb0(%odd: f32, %usual: f32, %unused: f32, %sum: f32, %most: f32, %least: f32):
    %n = linalg.index 1 : index
    %place = arith.constant 777 : index
    %isOdd = arith.cmpi eq, %n, %place : index
    %x = arith.select %isOdd, %odd, %usual : f32
    %a = arith.addf %sum, %x : f32
    %b = arith.maximumf %most, %x : f32
    %c = arith.minnumf %least, %x : f32
    linalg.yield %a, %b, %c : f32, f32, f32
  } -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
  return %0#0, %0#1, %0#2 : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}

// CHECK-LABEL: @no_columns: argument 1
//       CHECK: [7, 7]
func.func @no_columns(%x: memref<2x?xf64> {splitk.shape = array<i64: 2, 0>},
                      %sums: memref<2xf64> {splitk.input = dense<7.0> : tensor<f64>}) {
  linalg.reduce { arith.addf } ins(%x : memref<2x?xf64>) outs(%sums : memref<2xf64>) dimensions = [1]
  return
}

// CHECK: @parity: check passed
func.func @parity(%x: memref<2x1100xi1>, %odd: memref<2xi1>) {
  linalg.reduce { arith.xori } ins(%x : memref<2x1100xi1>) outs(%odd : memref<2xi1>) dimensions = [1]
  return
}

// CHECK: @longer_than_registers: check passed
func.func @longer_than_registers(%x: memref<1x40004xi32>, %sums: memref<1xi32>) {
  linalg.reduce { arith.addi } ins(%x : memref<1x40004xi32>) outs(%sums : memref<1xi32>) dimensions = [1]
  return
}

//         CHECK: @in_even_parts: check passed
//   PARTS-LABEL: func @in_even_parts
//         PARTS:   memref.alloc() : memref<5x1xf32>
// PARTS-COUNT-2:   gpu.launch_func
//     PARTS-NOT:   gpu.launch_func
//         PARTS:   return
func.func @in_even_parts(%x: memref<320x128xf32>, %sum: memref<f32>) {
  linalg.reduce { arith.addf } ins(%x : memref<320x128xf32>) outs(%sum : memref<f32>) dimensions = [0, 1]
  return
}

// CHECK: @in_parts_and_a_rest: check passed
func.func @in_parts_and_a_rest(%x: memref<?xi64> {splitk.shape = array<i64: 20011>}, %sum: memref<i64>) {
  linalg.reduce { arith.addi } ins(%x : memref<?xi64>) outs(%sum : memref<i64>) dimensions = [0]
  return
}

// CHECK: @columns_in_parts: check passed
func.func @columns_in_parts(%x: memref<262147x2xi32>, %sums: memref<2xi32>) {
  linalg.reduce { arith.addi } ins(%x : memref<262147x2xi32>) outs(%sums : memref<2xi32>) dimensions = [0]
  return
}

// CHECK: @no_infinity: check passed
func.func @no_infinity(%x: memref<4x64xf8E4M3FN>, %most: memref<4xf8E4M3FN>, %least: memref<4xf8E4M3FN>) {
  linalg.reduce { arith.maximumf } ins(%x : memref<4x64xf8E4M3FN>) outs(%most : memref<4xf8E4M3FN>) dimensions = [1]
  linalg.reduce { arith.minimumf } ins(%x : memref<4x64xf8E4M3FN>) outs(%least : memref<4xf8E4M3FN>) dimensions = [1]
  return
}

// CHECK: @long_and_static_in_one_input: check passed
func.func @long_and_static_in_one_input(%x: memref<?xf32> {splitk.shape = array<i64: 40960>}, %y: memref<40960xf32>,
                                        %total: memref<f32>) {
  linalg.generic {iterator_types = ["reduction"],
                  indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>]}
      ins(%x, %y : memref<?xf32>, memref<40960xf32>) outs(%total : memref<f32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %difference = arith.subf %a, %b : f32
    %next = arith.addf %difference, %sum : f32
    linalg.yield %next : f32
  }
  return
}
