// RUN: splitk-opt %s --splitk-decompose --splitk-widen-sums --splitk-fuse-elementwise --splitk-bufferize \
// RUN:   --splitk-launch-generic | FileCheck %s --implicit-check-not=gpu.launch_func
// RUN: splitk-run %s --device emulator --chip sm_90a --check --dynamic-size 3 | FileCheck %s --check-prefix=RUNS

// RUNS-COUNT-10: check passed

#all = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
#kept = affine_map<(m, n) -> (m, 0)>
#column = affine_map<(m, n) -> (n)>
#all3 = affine_map<(m, k, n) -> (m, k, n)>
#first2 = affine_map<(m, k, n) -> (m, k)>
#outer2 = affine_map<(m, k, n) -> (m, n)>

// CHECK-LABEL: func @adds_and_normalizes
//       CHECK:   gpu.launch_func
func.func @adds_and_normalizes(%x: tensor<?x640xbf16>, %residual: tensor<?x640xbf16>, %weight: tensor<640xbf16>)
    -> (tensor<?x640xbf16>, tensor<?x640xbf16>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %count = arith.constant 640.0 : f32
  %sum = arith.addf %x, %residual : tensor<?x640xbf16>
  %wide = arith.extf %sum : tensor<?x640xbf16> to tensor<?x640xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x640xbf16>
  %empty = tensor.empty(%rows) : tensor<?x1xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x1xf32>) -> tensor<?x1xf32>
  %squares = linalg.generic {indexing_maps = [#all, #kept], iterator_types = ["parallel", "reduction"]}
      ins(%wide : tensor<?x640xf32>) outs(%zeros : tensor<?x1xf32>) {
  ^bb0(%in: f32, %total: f32):
    %next = math.fma %in, %in, %total : f32
    linalg.yield %next : f32
  } -> tensor<?x1xf32>
  %normal = linalg.generic {indexing_maps = [#all, #kept, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%wide, %squares, %weight : tensor<?x640xf32>, tensor<?x1xf32>, tensor<640xbf16>) outs(%x : tensor<?x640xbf16>) {
  ^bb0(%in: f32, %total: f32, %w: bf16, %out: bf16):
    %mean = arith.divf %total, %count : f32
    %scale = math.rsqrt %mean : f32
    %scaled = arith.mulf %in, %scale : f32
    %narrow = arith.truncf %scaled : f32 to bf16
    %result = arith.mulf %narrow, %w : bf16
    linalg.yield %result : bf16
  } -> tensor<?x640xbf16>
  return %sum, %normal : tensor<?x640xbf16>, tensor<?x640xbf16>
}

// The host picks one of two, by whether the rows suit wide accesses.
// CHECK-LABEL: func @softmax
//       CHECK:   scf.if
//       CHECK:     gpu.launch_func
//       CHECK:   else
//       CHECK:     gpu.launch_func
func.func @softmax(%x: tensor<?x?xf16> {splitk.shape = array<i64: 2, 2500>}) -> tensor<?x?xf16> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<?x?xf16>) outs(%x : tensor<?x?xf16>) -> tensor<?x?xf16>
  return %0 : tensor<?x?xf16>
}

// CHECK-LABEL: func @quantizes_groups
//       CHECK:   gpu.launch_func
func.func @quantizes_groups(%x: tensor<3x256xf32>) -> (tensor<3x256xf32>, tensor<3x2x128xf8E4M3FN>, tensor<3x2xf32>) {
  %doubled = arith.addf %x, %x : tensor<3x256xf32>
  %groups = tensor.expand_shape %doubled [[0], [1, 2]] output_shape [3, 2, 128] : tensor<3x256xf32> into tensor<3x2x128xf32>
  %sizes = math.absf %groups : tensor<3x2x128xf32>
  %least = arith.constant 1.0e-4 : f32
  %empty = tensor.empty() : tensor<3x2xf32>
  %start = linalg.fill ins(%least : f32) outs(%empty : tensor<3x2xf32>) -> tensor<3x2xf32>
  %most = linalg.reduce { arith.maximumf } ins(%sizes : tensor<3x2x128xf32>) outs(%start : tensor<3x2xf32>) dimensions = [2]
  %room = tensor.empty() : tensor<3x2x128xf8E4M3FN>
  %codes = linalg.generic {indexing_maps = [#all3, #first2, #all3], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%groups, %most : tensor<3x2x128xf32>, tensor<3x2xf32>) outs(%room : tensor<3x2x128xf8E4M3FN>) {
  ^bb0(%in: f32, %scale: f32, %out: f8E4M3FN):
    %scaled = arith.divf %in, %scale : f32
    %code = arith.truncf %scaled : f32 to f8E4M3FN
    linalg.yield %code : f8E4M3FN
  } -> tensor<3x2x128xf8E4M3FN>
  return %doubled, %codes, %most : tensor<3x256xf32>, tensor<3x2x128xf8E4M3FN>, tensor<3x2xf32>
}

// CHECK-LABEL: func @adds_experts
//       CHECK:   gpu.launch_func
func.func @adds_experts(%experts: tensor<3x4x72xbf16>, %weights: tensor<3x4x72xf32>, %residual: tensor<3x72xbf16>)
    -> tensor<3x72xbf16> {
  %wide = arith.extf %experts : tensor<3x4x72xbf16> to tensor<3x4x72xf32>
  %terms = arith.mulf %wide, %weights : tensor<3x4x72xf32>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<3x72xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<3x72xf32>) -> tensor<3x72xf32>
  %sums = linalg.reduce { arith.addf } ins(%terms : tensor<3x4x72xf32>) outs(%zeros : tensor<3x72xf32>) dimensions = [1]
  %narrow = arith.truncf %sums : tensor<3x72xf32> to tensor<3x72xbf16>
  %0 = arith.addf %narrow, %residual : tensor<3x72xbf16>
  return %0 : tensor<3x72xbf16>
}

// CHECK-LABEL: func @gathers_experts
//       CHECK:   gpu.launch_func
func.func @gathers_experts(%experts: tensor<6x72xf32>, %places: tensor<3x2xi32>, %residual: tensor<3x72xf32>)
    -> tensor<3x72xf32> {
  %0 = linalg.generic {indexing_maps = [#first2, #outer2], iterator_types = ["parallel", "reduction", "parallel"]}
      ins(%places : tensor<3x2xi32>) outs(%residual : tensor<3x72xf32>) {
  ^bb0(%place: i32, %total: f32):
    %row = arith.index_cast %place : i32 to index
    %n = linalg.index 2 : index
    %term = tensor.extract %experts[%row, %n] : tensor<6x72xf32>
    %next = arith.addf %total, %term : f32
    linalg.yield %next : f32
  } -> tensor<3x72xf32>
  return %0 : tensor<3x72xf32>
}

// CHECK-LABEL: func @shares_a_producer
//       CHECK:   gpu.launch_func
func.func @shares_a_producer(%x: tensor<5x33xf32>) -> (tensor<5x33xf32>, tensor<5x33xf16>, tensor<5x33xi1>) {
  %square = arith.mulf %x, %x : tensor<5x33xf32>
  %0 = arith.negf %square : tensor<5x33xf32>
  %1 = arith.truncf %square : tensor<5x33xf32> to tensor<5x33xf16>
  %2 = arith.cmpf ogt, %square, %x : tensor<5x33xf32>
  return %0, %1, %2 : tensor<5x33xf32>, tensor<5x33xf16>, tensor<5x33xi1>
}

// torch-mlir's maximum also finds its place, which nothing needs.
// CHECK-LABEL: func @drops_an_unused_place
//       CHECK:   gpu.launch_func
func.func @drops_an_unused_place(%x: tensor<2x64xf32>) -> tensor<2x64xf32> {
  %least = arith.constant 0xFF800000 : f32
  %none = arith.constant 0 : i64
  %values = tensor.empty() : tensor<2xf32>
  %places = tensor.empty() : tensor<2xi64>
  %start = linalg.fill ins(%least : f32) outs(%values : tensor<2xf32>) -> tensor<2xf32>
  %nowhere = linalg.fill ins(%none : i64) outs(%places : tensor<2xi64>) -> tensor<2xi64>
  %most:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<2x64xf32>) outs(%start, %nowhere : tensor<2xf32>, tensor<2xi64>) {
  ^bb0(%in: f32, %largest: f32, %where: i64):
    %n = linalg.index 1 : index
    %here = arith.index_cast %n : index to i64
    %value = arith.maximumf %in, %largest : f32
    %wins = arith.cmpf ogt, %in, %largest : f32
    %place = arith.select %wins, %here, %where : i64
    linalg.yield %value, %place : f32, i64
  } -> (tensor<2xf32>, tensor<2xi64>)
  %kept = tensor.expand_shape %most#0 [[0, 1]] output_shape [2, 1] : tensor<2xf32> into tensor<2x1xf32>
  %0 = linalg.generic {indexing_maps = [#all, #kept, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %kept : tensor<2x64xf32>, tensor<2x1xf32>) outs(%x : tensor<2x64xf32>) {
  ^bb0(%in: f32, %largest: f32, %out: f32):
    %below = arith.subf %in, %largest : f32
    linalg.yield %below : f32
  } -> tensor<2x64xf32>
  return %0 : tensor<2x64xf32>
}

// CHECK-LABEL: func @centres_in_place
//       CHECK:   gpu.launch_func
func.func @centres_in_place(%x: memref<5x100xi32>) {
  %zero = arith.constant 0 : i32
  %sums = memref.alloc() : memref<5xi32>
  linalg.fill ins(%zero : i32) outs(%sums : memref<5xi32>)
  linalg.reduce { arith.addi } ins(%x : memref<5x100xi32>) outs(%sums : memref<5xi32>) dimensions = [1]
  linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums : memref<5xi32>) outs(%x : memref<5x100xi32>) {
  ^bb0(%sum: i32, %old: i32):
    %new = arith.subi %old, %sum : i32
    linalg.yield %new : i32
  }
  return
}

// %z may be any part of %y, whose changes the second op must see.
//   CHECK-LABEL: func @keeps_arguments_in_order
// CHECK-COUNT-2:   gpu.launch_func
func.func @keeps_arguments_in_order(%x: memref<64xf32>, %y: memref<64xf32>, %z: memref<64xf32>, %w: memref<64xf32>) {
  linalg.copy ins(%x : memref<64xf32>) outs(%y : memref<64xf32>)
  linalg.add ins(%x, %z : memref<64xf32>, memref<64xf32>) outs(%w : memref<64xf32>)
  return
}

// Each thread would need another's element.
//   CHECK-LABEL: func @stops_at_a_transpose
// CHECK-COUNT-2:   gpu.launch_func
func.func @stops_at_a_transpose(%x: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %square = arith.mulf %x, %x : tensor<8x8xf32>
  %0 = linalg.transpose ins(%square : tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) permutation = [1, 0]
  return %square, %0 : tensor<8x8xf32>, tensor<8x8xf32>
}
