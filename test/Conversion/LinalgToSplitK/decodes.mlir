// RUN: splitk-opt %s --convert-linalg-to-splitk=prologues=never --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=decode_ --implicit-check-not=splitk.lookup
// RUN: python3 %root/test/models/Inputs/shrink.py %s %%ids=0:2 %%exponents=0:1 \
// RUN:   | splitk-run - --device emulator --chip sm_90a --check

#ij = affine_map<(i, j) -> (i, j)>
#ijk = affine_map<(i, j, k) -> (i, j, k)>

// AWQ. The order of the columns within a word is a constant table, so the words are still read through a map.
// CHECK-LABEL: @permutes_fields
//       CHECK:   splitk.gemm {{.+}} -> (d2, d1 floordiv 8)>, {{.+}} ins(%arg0, %arg1 : {{.+}} decode_b
func.func @permutes_fields(%x: tensor<4x32xf16>, %w: tensor<32x2xi32>) -> tensor<4x16xf32> {
  %fields_room = tensor.empty() : tensor<32x2x8xi32>
  %fields = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i, j)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%w : tensor<32x2xi32>) outs(%fields_room : tensor<32x2x8xi32>) {
  ^bb0(%word: i32, %out: i32):
    %k = linalg.index 2 : index
    %place = arith.index_cast %k : index to i32
    %c4 = arith.constant 4 : i32
    %c15 = arith.constant 15 : i32
    %shift = arith.muli %place, %c4 : i32
    %low = arith.shrsi %word, %shift : i32
    %y = arith.andi %low, %c15 : i32
    linalg.yield %y : i32
  } -> tensor<32x2x8xi32>
  %codes = tensor.collapse_shape %fields [[0], [1, 2]] : tensor<32x2x8xi32> into tensor<32x16xi32>
  %order = arith.constant dense<[0, 4, 1, 5, 2, 6, 3, 7]> : tensor<8xi64>
  %grid_room = tensor.empty() : tensor<2x8xi64>
  %grid = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%order : tensor<8xi64>) outs(%grid_room : tensor<2x8xi64>) {
  ^bb0(%within: i64, %out: i64):
    %i = linalg.index 0 : index
    %word = arith.index_cast %i : index to i64
    %c8 = arith.constant 8 : i64
    %first = arith.muli %word, %c8 : i64
    %y = arith.addi %first, %within : i64
    linalg.yield %y : i64
  } -> tensor<2x8xi64>
  %columns = tensor.collapse_shape %grid [[0, 1]] : tensor<2x8xi64> into tensor<16xi64>
  %weight_room = tensor.empty() : tensor<32x16xf16>
  %weight = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j)>, #ij],
      iterator_types = ["parallel", "parallel"]}
      ins(%columns : tensor<16xi64>) outs(%weight_room : tensor<32x16xf16>) {
  ^bb0(%column: i64, %out: f16):
    %i = linalg.index 0 : index
    %j = arith.index_cast %column : i64 to index
    %code = tensor.extract %codes[%i, %j] : tensor<32x16xi32>
    %y = arith.sitofp %code : i32 to f16
    linalg.yield %y : f16
  } -> tensor<32x16xf16>
  %zeros = arith.constant dense<0.0> : tensor<4x16xf32>
  %d = linalg.matmul ins(%x, %weight : tensor<4x32xf16>, tensor<32x16xf16>)
      outs(%zeros : tensor<4x16xf32>) -> tensor<4x16xf32>
  return %d : tensor<4x16xf32>
}

// The scales are repeated and then cut, since their blocks do not divide K.
// CHECK-LABEL: @ragged_blocks
//       CHECK:   splitk.gemm {{.+}} -> (d2 floordiv 32, d1)>, {{.+}} ins(%arg0, %arg1, %arg2 : {{.+}} decode_b
func.func @ragged_blocks(%x: tensor<4x80xbf16>, %w: tensor<80x16xf8E4M3FN>,
                         %scales: tensor<3x16xbf16>) -> tensor<4x16xf32> {
  %room = tensor.empty() : tensor<3x32x16xbf16>
  %repeated = linalg.broadcast ins(%scales : tensor<3x16xbf16>) outs(%room : tensor<3x32x16xbf16>) dimensions = [1]
  %flat = tensor.collapse_shape %repeated [[0, 1], [2]] : tensor<3x32x16xbf16> into tensor<96x16xbf16>
  %cut = tensor.extract_slice %flat[0, 0] [80, 16] [1, 1] : tensor<96x16xbf16> to tensor<80x16xbf16>
  %weight_room = tensor.empty() : tensor<80x16xbf16>
  %weight = linalg.generic {indexing_maps = [#ij, #ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%w, %cut : tensor<80x16xf8E4M3FN>, tensor<80x16xbf16>) outs(%weight_room : tensor<80x16xbf16>) {
  ^bb0(%code: f8E4M3FN, %scale: bf16, %out: bf16):
    %real = arith.extf %code : f8E4M3FN to bf16
    %y = arith.mulf %real, %scale : bf16
    linalg.yield %y : bf16
  } -> tensor<80x16xbf16>
  %zeros = arith.constant dense<0.0> : tensor<4x16xf32>
  %d = linalg.matmul ins(%x, %weight : tensor<4x80xbf16>, tensor<80x16xbf16>)
      outs(%zeros : tensor<4x16xf32>) -> tensor<4x16xf32>
  return %d : tensor<4x16xf32>
}

// A table of any other values than e2m1's is looked up. The weight comes first and is the smaller factor, yet becomes B.
// CHECK-LABEL: @codebook
//       CHECK:   splitk.gemm {{.+}} ins(%arg3, %arg0, %arg1, %arg2 : {{.+}} decode_b
//       CHECK:   splitk.lookup
func.func @codebook(%w: tensor<8x64xi4>, %values: tensor<16xf32>, %scale: f32,
                    %x: tensor<64x24xf16>) -> tensor<8x24xf32> {
  %weight_room = tensor.empty() : tensor<8x64xf16>
  %weight = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%w : tensor<8x64xi4>) outs(%weight_room : tensor<8x64xf16>) {
  ^bb0(%code: i4, %out: f16):
    %i = arith.index_castui %code : i4 to index
    %value = tensor.extract %values[%i] : tensor<16xf32>
    %scaled = arith.mulf %value, %scale : f32
    %y = arith.truncf %scaled : f32 to f16
    linalg.yield %y : f16
  } -> tensor<8x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<8x24xf32>
  %d = linalg.matmul ins(%weight, %x : tensor<8x64xf16>, tensor<64x24xf16>)
      outs(%zeros : tensor<8x24xf32>) -> tensor<8x24xf32>
  return %d : tensor<8x24xf32>
}

// The least exponent gives a subnormal number.
// CHECK-LABEL: @least_power
//       CHECK:   decode_b
//   CHECK-NOT:   math.
func.func @least_power(%x: tensor<4x32xf32>, %exponents: tensor<32x8xi8>) -> tensor<4x8xf32> {
  %weight_room = tensor.empty() : tensor<32x8xf32>
  %weight = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%exponents : tensor<32x8xi8>) outs(%weight_room : tensor<32x8xf32>) {
  ^bb0(%code: i8, %out: f32):
    %bias = arith.constant 127.0 : f32
    %large = arith.constant 0x7E800000 : f32
    %real = arith.uitofp %code : i8 to f32
    %exponent = arith.subf %real, %bias : f32
    %power = math.exp2 %exponent : f32
    %y = arith.mulf %power, %large : f32
    linalg.yield %y : f32
  } -> tensor<32x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<4x8xf32>
  %d = linalg.matmul ins(%x, %weight : tensor<4x32xf32>, tensor<32x8xf32>)
      outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %d : tensor<4x8xf32>
}

// Wide floats are read either way, and each tile along N would mask them again.
// CHECK-LABEL: @masked_activation
//       CHECK:   linalg.generic
//       CHECK:   linalg.yield
//       CHECK:   splitk.gemm
func.func @masked_activation(%x: tensor<4x32xf16>, %mask: tensor<4x32xi8>, %w: tensor<32x8xf16>) -> tensor<4x8xf32> {
  %masked_room = tensor.empty() : tensor<4x32xf16>
  %masked = linalg.generic {indexing_maps = [#ij, #ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%x, %mask : tensor<4x32xf16>, tensor<4x32xi8>) outs(%masked_room : tensor<4x32xf16>) {
  ^bb0(%value: f16, %flag: i8, %out: f16):
    %factor = arith.sitofp %flag : i8 to f16
    %y = arith.mulf %value, %factor : f16
    linalg.yield %y : f16
  } -> tensor<4x32xf16>
  %zeros = arith.constant dense<0.0> : tensor<4x8xf32>
  %d = linalg.matmul ins(%masked, %w : tensor<4x32xf16>, tensor<32x8xf16>)
      outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %d : tensor<4x8xf32>
}

// The walk stops at the codes, and not at the floats that they are made from.
// CHECK-LABEL: @quantized_activation
//       CHECK:   %[[CODES:.+]] = linalg.generic
//       CHECK:   linalg.yield
//       CHECK:   splitk.gemm {{.+}} ins(%arg1, %[[CODES]] : {{.+}} decode_b
func.func @quantized_activation(%x: tensor<4x32xf16>, %w: tensor<32x8xf16>) -> tensor<4x8xf32> {
  %codes_room = tensor.empty() : tensor<4x32xi8>
  %codes = linalg.generic {indexing_maps = [#ij, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<4x32xf16>) outs(%codes_room : tensor<4x32xi8>) {
  ^bb0(%value: f16, %out: i8):
    %y = arith.fptosi %value : f16 to i8
    linalg.yield %y : i8
  } -> tensor<4x32xi8>
  %room = tensor.empty() : tensor<4x32xf16>
  %real = linalg.copy ins(%codes : tensor<4x32xi8>) outs(%room : tensor<4x32xf16>) -> tensor<4x32xf16>
  %zeros = arith.constant dense<0.0> : tensor<4x8xf32>
  %d = linalg.matmul ins(%real, %w : tensor<4x32xf16>, tensor<32x8xf16>)
      outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %d : tensor<4x8xf32>
}

// Codes and scales are gathered by the same index, which serves as it is.
// CHECK-LABEL: @quantized_experts
//       CHECK:   splitk.gemm {grouping = #splitk.grouping<indices>, {{.+}} -> (d0, d3 floordiv 32, d2)>
//  CHECK-SAME:   ins(%arg0, %arg2, %arg1, %arg3 : {{.+}} decode_b
func.func @quantized_experts(%x: tensor<5x1x64xf16>, %ids: tensor<5xi32>, %w: tensor<3x64x16xi8>,
                             %scales: tensor<3x2x16xf16>) -> tensor<5x1x16xf32> {
  %codes_room = tensor.empty() : tensor<5x64x16xi8>
  %codes = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<5xi32>) outs(%codes_room : tensor<5x64x16xi8>) {
  ^bb0(%id: i32, %out: i8):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %k = linalg.index 2 : index
    %y = tensor.extract %w[%i, %j, %k] : tensor<3x64x16xi8>
    linalg.yield %y : i8
  } -> tensor<5x64x16xi8>
  %own_room = tensor.empty() : tensor<5x2x16xf16>
  %own = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<5xi32>) outs(%own_room : tensor<5x2x16xf16>) {
  ^bb0(%id: i32, %out: f16):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %k = linalg.index 2 : index
    %y = tensor.extract %scales[%i, %j, %k] : tensor<3x2x16xf16>
    linalg.yield %y : f16
  } -> tensor<5x2x16xf16>
  %weight_room = tensor.empty() : tensor<5x64x16xf16>
  %weight = linalg.generic {indexing_maps = [#ijk, affine_map<(i, j, k) -> (i, j floordiv 32, k)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%codes, %own : tensor<5x64x16xi8>, tensor<5x2x16xf16>) outs(%weight_room : tensor<5x64x16xf16>) {
  ^bb0(%code: i8, %scale: f16, %out: f16):
    %real = arith.sitofp %code : i8 to f16
    %y = arith.mulf %real, %scale : f16
    linalg.yield %y : f16
  } -> tensor<5x64x16xf16>
  %zeros = arith.constant dense<0.0> : tensor<5x1x16xf32>
  %d = linalg.batch_matmul ins(%x, %weight : tensor<5x1x64xf16>, tensor<5x64x16xf16>)
      outs(%zeros : tensor<5x1x16xf32>) -> tensor<5x1x16xf32>
  return %d : tensor<5x1x16xf32>
}

// The tokens of a sequence share its adapter, so the index is repeated for each.
// CHECK-LABEL: @adapter_for_each_sequence
//       CHECK:   %[[ROWS:.+]] = linalg.generic {{.+}} tensor<12xi64>
//       CHECK:   linalg.index
//       CHECK:   linalg.yield
//       CHECK:   splitk.gemm {grouping = {{.+}} ins(%arg0, %arg2, %[[ROWS]] :
func.func @adapter_for_each_sequence(%x: tensor<4x3x64xf16>, %ids: tensor<4xi32>,
                                     %w: tensor<3x64x16xf16>) -> tensor<4x3x16xf32> {
  %weight_room = tensor.empty() : tensor<4x64x16xf16>
  %weight = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<4xi32>) outs(%weight_room : tensor<4x64x16xf16>) {
  ^bb0(%id: i32, %out: f16):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %k = linalg.index 2 : index
    %y = tensor.extract %w[%i, %j, %k] : tensor<3x64x16xf16>
    linalg.yield %y : f16
  } -> tensor<4x64x16xf16>
  %zeros = arith.constant dense<0.0> : tensor<4x3x16xf32>
  %d = linalg.batch_matmul ins(%x, %weight : tensor<4x3x64xf16>, tensor<4x64x16xf16>)
      outs(%zeros : tensor<4x3x16xf32>) -> tensor<4x3x16xf32>
  return %d : tensor<4x3x16xf32>
}

// A gather that asserts must run anyway.
// CHECK-LABEL: @checked_gather
//       CHECK:   %[[WEIGHT:.+]] = linalg.generic
// CHECK-COUNT-2: linalg.index
//       CHECK:   linalg.yield
//       CHECK:   splitk.gemm ins(%arg0, %[[WEIGHT]] :
func.func @checked_gather(%x: tensor<4x3x64xf16>, %ids: tensor<4xi32>,
                                     %w: tensor<3x64x16xf16>) -> tensor<4x3x16xf32> {
  %weight_room = tensor.empty() : tensor<4x64x16xf16>
  %weight = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<4xi32>) outs(%weight_room : tensor<4x64x16xf16>) {
  ^bb0(%id: i32, %out: f16):
    %c3 = arith.constant 3 : i32
    %known = arith.cmpi ult, %id, %c3 : i32
    cf.assert %known, "no such adapter"
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %k = linalg.index 2 : index
    %y = tensor.extract %w[%i, %j, %k] : tensor<3x64x16xf16>
    linalg.yield %y : f16
  } -> tensor<4x64x16xf16>
  %zeros = arith.constant dense<0.0> : tensor<4x3x16xf32>
  %d = linalg.batch_matmul ins(%x, %weight : tensor<4x3x64xf16>, tensor<4x64x16xf16>)
      outs(%zeros : tensor<4x3x16xf32>) -> tensor<4x3x16xf32>
  return %d : tensor<4x3x16xf32>
}

// CHECK-LABEL: @experts_of_one_token
//       CHECK:   splitk.gemm {grouping = {{.+}} -> (d1 floordiv 4, d3)>, {{.+}} ins(%{{.+}}, %arg2, %arg1 :
func.func @experts_of_one_token(%x: tensor<64xf16>, %ids: tensor<4xi32>, %w: tensor<3x16x64xf16>) -> tensor<64xf32> {
  %experts_room = tensor.empty() : tensor<4x16x64xf16>
  %experts = linalg.generic {indexing_maps = [affine_map<(i, j, k) -> (i)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<4xi32>) outs(%experts_room : tensor<4x16x64xf16>) {
  ^bb0(%id: i32, %out: f16):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %k = linalg.index 2 : index
    %y = tensor.extract %w[%i, %j, %k] : tensor<3x16x64xf16>
    linalg.yield %y : f16
  } -> tensor<4x16x64xf16>
  %weight = tensor.collapse_shape %experts [[0, 1], [2]] : tensor<4x16x64xf16> into tensor<64x64xf16>
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %d = linalg.matvec ins(%weight, %x : tensor<64x64xf16>, tensor<64xf16>)
      outs(%zeros : tensor<64xf32>) -> tensor<64xf32>
  return %d : tensor<64xf32>
}

// Single rows are no groups.
// CHECK-LABEL: @embedding
//       CHECK:   linalg.generic
//       CHECK:   linalg.index
//       CHECK:   linalg.yield
//   CHECK-NOT:   grouping
func.func @embedding(%ids: tensor<4xi32>, %table: tensor<3x32xf16>, %w: tensor<32x8xf16>) -> tensor<4x8xf32> {
  %rows_room = tensor.empty() : tensor<4x32xf16>
  %rows = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<4xi32>) outs(%rows_room : tensor<4x32xf16>) {
  ^bb0(%id: i32, %out: f16):
    %i = arith.index_cast %id : i32 to index
    %j = linalg.index 1 : index
    %y = tensor.extract %table[%i, %j] : tensor<3x32xf16>
    linalg.yield %y : f16
  } -> tensor<4x32xf16>
  %zeros = arith.constant dense<0.0> : tensor<4x8xf32>
  %d = linalg.matmul ins(%rows, %w : tensor<4x32xf16>, tensor<32x8xf16>)
      outs(%zeros : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %d : tensor<4x8xf32>
}

// CHECK-LABEL: @integer_blocks
//       CHECK:   splitk.gemm {{.+}} period = 32 {{.+}} ins(%arg0, %arg1, %arg2, %arg3 : {{.+}} fold
//  CHECK-NEXT:   ^bb0(%{{.+}}: i32, %{{.+}}: f32):
func.func @integer_blocks(%x: tensor<3x4x32xi8>, %w: tensor<3x32x8xi8>, %scales: tensor<3x8xf32>,
                          %c: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zeros = arith.constant dense<0> : tensor<3x4x8xi32>
  %sums = linalg.batch_matmul ins(%x, %w : tensor<3x4x32xi8>, tensor<3x32x8xi8>)
      outs(%zeros : tensor<3x4x8xi32>) -> tensor<3x4x8xi32>
  %scaled_room = tensor.empty() : tensor<3x4x8xf32>
  %scaled = linalg.generic {indexing_maps = [#ijk, affine_map<(i, j, k) -> (i, k)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sums, %scales : tensor<3x4x8xi32>, tensor<3x8xf32>) outs(%scaled_room : tensor<3x4x8xf32>) {
  ^bb0(%sum: i32, %scale: f32, %out: f32):
    %real = arith.sitofp %sum : i32 to f32
    %y = arith.mulf %real, %scale : f32
    linalg.yield %y : f32
  } -> tensor<3x4x8xf32>
  %d = linalg.reduce { arith.addf } ins(%scaled : tensor<3x4x8xf32>) outs(%c : tensor<4x8xf32>) dimensions = [0]
  return %d : tensor<4x8xf32>
}

// A period is a power of two.
// CHECK-LABEL: @odd_blocks
//   CHECK-NOT:   fold
//       CHECK:   linalg.reduce
func.func @odd_blocks(%x: tensor<3x4x48xi8>, %w: tensor<3x48x8xi8>, %scales: tensor<3x8xf32>,
                      %c: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %zeros = arith.constant dense<0> : tensor<3x4x8xi32>
  %sums = linalg.batch_matmul ins(%x, %w : tensor<3x4x48xi8>, tensor<3x48x8xi8>)
      outs(%zeros : tensor<3x4x8xi32>) -> tensor<3x4x8xi32>
  %scaled_room = tensor.empty() : tensor<3x4x8xf32>
  %scaled = linalg.generic {indexing_maps = [#ijk, affine_map<(i, j, k) -> (i, k)>, #ijk],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sums, %scales : tensor<3x4x8xi32>, tensor<3x8xf32>) outs(%scaled_room : tensor<3x4x8xf32>) {
  ^bb0(%sum: i32, %scale: f32, %out: f32):
    %real = arith.sitofp %sum : i32 to f32
    %y = arith.mulf %real, %scale : f32
    linalg.yield %y : f32
  } -> tensor<3x4x8xf32>
  %d = linalg.reduce { arith.addf } ins(%scaled : tensor<3x4x8xf32>) outs(%c : tensor<4x8xf32>) dimensions = [0]
  return %d : tensor<4x8xf32>
}

// CHECK-LABEL: @experts_of_any_tokens
//       CHECK:   linalg.generic {{.+}} tensor<?xi64>
//       CHECK:   linalg.index
//       CHECK:   linalg.yield
//       CHECK:   splitk.gemm {grouping = {{.+}} -> (d1 floordiv 4, d3)>, {{.+}} ins(%arg0, %arg2, %{{.+}} :
func.func @experts_of_any_tokens(%x: tensor<?x64xf16>, %seeds: tensor<?x4xi64>, %w: tensor<3x16x64xf16>,
                                 %c: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %c0 = arith.constant 0 : index
  %tokens = tensor.dim %x, %c0 : tensor<?x64xf16>
  %room = tensor.empty(%tokens) : tensor<?x4x16x64xf16>
  %experts = linalg.generic {indexing_maps = [affine_map<(i, j, k, l) -> (i, j)>, affine_map<(i, j, k, l) -> (i, j, k, l)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%seeds : tensor<?x4xi64>) outs(%room : tensor<?x4x16x64xf16>) {
  ^bb0(%seed: i64, %out: f16):
    %c3 = arith.constant 3 : i64
    %id = arith.remui %seed, %c3 : i64
    %i = arith.index_cast %id : i64 to index
    %k = linalg.index 2 : index
    %l = linalg.index 3 : index
    %y = tensor.extract %w[%i, %k, %l] : tensor<3x16x64xf16>
    linalg.yield %y : f16
  } -> tensor<?x4x16x64xf16>
  %weight = tensor.collapse_shape %experts [[0], [1, 2], [3]] : tensor<?x4x16x64xf16> into tensor<?x64x64xf16>
  %d = linalg.batch_matvec ins(%weight, %x : tensor<?x64x64xf16>, tensor<?x64xf16>)
      outs(%c : tensor<?x64xf32>) -> tensor<?x64xf32>
  return %d : tensor<?x64xf32>
}
