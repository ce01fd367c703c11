// Made-up integers suit what the function does with them.
// RUN: splitk-run %s --device emulator --split-input-file --check --print | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: splitk-run %s --device emulator --split-input-file --check --print --inputs random | FileCheck %s

// A nibble in the middle of a word is neither always 0 nor always 15.
// CHECK-LABEL: @packed: result 0
// CHECK-NEXT:  {{ [3-6],.* (9|1[0-2]),}}
func.func @packed(%words: tensor<64xi32>) -> tensor<64xi32> {
  %shift = arith.constant dense<16> : tensor<64xi32>
  %mask = arith.constant dense<15> : tensor<64xi32>
  %high = arith.shrui %words, %shift : tensor<64xi32>
  %nibbles = arith.andi %high, %mask : tensor<64xi32>
  return %nibbles : tensor<64xi32>
}

// -----

// CHECK-LABEL:   @scales: result 0
// CHECK-COUNT-4: {{^\[((0.125|0.25|0.5|1)(, |\]))+$}}
func.func @scales(%typed: tensor<16xf8E8M0FNU>, %cast: tensor<16xi8>, %shifted: tensor<16xi8>, %raised: tensor<16xi8>)
    -> (tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xbf16>) {
  %0 = arith.extf %typed : tensor<16xf8E8M0FNU> to tensor<16xf32>

  %codes = arith.bitcast %cast : tensor<16xi8> to tensor<16xf8E8M0FNU>
  %1 = arith.extf %codes : tensor<16xf8E8M0FNU> to tensor<16xf32>

  %mantissa = arith.constant dense<23> : tensor<16xi32>
  %wide = arith.extui %shifted : tensor<16xi8> to tensor<16xi32>
  %bits = arith.shli %wide, %mantissa : tensor<16xi32>
  %2 = arith.bitcast %bits : tensor<16xi32> to tensor<16xf32>

  %bias = arith.constant dense<127.0> : tensor<16xf32>
  %real = arith.uitofp %raised : tensor<16xi8> to tensor<16xf32>
  %exponents = arith.subf %real, %bias : tensor<16xf32>
  %powers = math.exp2 %exponents : tensor<16xf32>
  %3 = arith.truncf %powers : tensor<16xf32> to tensor<16xbf16>
  return %0, %1, %2, %3 : tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xbf16>
}

// -----

// CHECK-LABEL: @gather: result 0
// CHECK-NEXT:  {{^\[(1[0-4], )*14, (1[0-4](, |\]))+$}}
// CHECK:       @gather: result 1
// CHECK-NEXT:  14
func.func @gather(%at: tensor<32xi64>, %one: index) -> (tensor<32xi32>, tensor<i32>) {
  %table = arith.constant dense<[10, 11, 12, 13, 14]> : tensor<5xi32>
  %empty = tensor.empty() : tensor<32xi32>
  %many = linalg.map ins(%at : tensor<32xi64>) outs(%empty : tensor<32xi32>) (%i: i64, %out: i32) {
    %index = arith.index_cast %i : i64 to index
    %element = tensor.extract %table[%index] : tensor<5xi32>
    linalg.yield %element : i32
  }
  %last = tensor.extract %table[%one] : tensor<5xi32>
  %single = tensor.from_elements %last : tensor<i32>
  return %many, %single : tensor<32xi32>, tensor<i32>
}

// -----

// Each row shows its group. They rise, no row is without one, and the first is empty.
// CHECK-LABEL: @offsets: result 0
// CHECK-NEXT:  {{^\[(2, )+(3, )+(4(, |\]))+$}}
func.func @offsets(%a: tensor<?x16xf16>, %b: tensor<4x16x1xf16>, %ends: tensor<4xi32>,
                   %names: tensor<4xi32> {splitk.input = dense<[1, 2, 3, 4]> : tensor<4xi32>},
                   %d: tensor<?xi32>) -> tensor<?xi32> {
  %y = splitk.gemm {grouping = #splitk.grouping<offsets>, indexing_maps = [
      affine_map<(b, m, n, k) -> (m, k)>, affine_map<(b, m, n, k) -> (b, k, n)>, affine_map<(b, m, n, k) -> (b)>,
      affine_map<(b, m, n, k) -> (b)>, affine_map<(b, m, n, k) -> (m)>]}
      ins(%a, %b, %ends, %names : tensor<?x16xf16>, tensor<4x16x1xf16>, tensor<4xi32>, tensor<4xi32>)
      outs(%d : tensor<?xi32>) {
  ^bb0(%sum: f32, %name: i32):
    splitk.yield %name : i32
  } -> tensor<?xi32>
  return %y : tensor<?xi32>
}

// -----

// Sums of decoded nibbles are exact, and the words are fewer than a dynamic K.
// EXACT: @nibbles: check passed (exact)
func.func @nibbles(%a: tensor<4x?xf16>, %words: tensor<8x?xi32>, %d: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k floordiv 8)>,
                                     affine_map<(m, n, k) -> (m, n)>]}
      ins(%a, %words : tensor<4x?xf16>, tensor<8x?xi32>) outs(%d : tensor<4x8xf32>) decode_b {
  ^bb0(%word: i32):
    %c2 = arith.constant 2 : i32
    %c28 = arith.constant 28 : i32
    %k = splitk.index k
    %place = arith.index_cast %k : index to i32
    %bit = arith.shli %place, %c2 : i32
    %shift = arith.andi %bit, %c28 : i32
    %high = arith.shrui %word, %shift : i32
    %code = arith.trunci %high : i32 to i4
    %weight = arith.sitofp %code : i4 to f16
    splitk.yield %weight : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// Those of fields of 28 bits are not, but the rounding to bf16 widens no tolerance.
// CHECK: @long_fields: check passed (tolerance {{.*}}e-05)
func.func @long_fields(%a: tensor<4x64xbf16>, %words: tensor<64x8xi32>, %d: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = splitk.gemm ins(%a, %words : tensor<4x64xbf16>, tensor<64x8xi32>) outs(%d : tensor<4x8xf32>) decode_b {
  ^bb0(%word: i32):
    %c4 = arith.constant 4 : i32
    %code = arith.shrsi %word, %c4 : i32
    %weight = arith.sitofp %code : i32 to bf16
    splitk.yield %weight : bf16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// -----

// A dynamic M is rounded up to whole tokens, in all operands alike.
// EXACT: @terms: check passed (exact)
func.func @terms(%a: memref<?x16xf16>, %b: memref<4x16x8xf16>, %groups: memref<?xi32>, %d: memref<5x?x8xf32>) {
  splitk.gemm {grouping = #splitk.grouping<indices>, indexing_maps = [
      affine_map<(b, m, n, k) -> (m floordiv 5, k)>, affine_map<(b, m, n, k) -> (b, k, n)>,
      affine_map<(b, m, n, k) -> (m)>, affine_map<(b, m, n, k) -> (m mod 5, m floordiv 5, n)>]}
      ins(%a, %b, %groups : memref<?x16xf16>, memref<4x16x8xf16>, memref<?xi32>) outs(%d : memref<5x?x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
