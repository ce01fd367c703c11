// RUN: splitk-opt %s --split-input-file --verify-diagnostics

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @too_many_groups(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %in2: memref<8x3xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{has one element along axis 1 for each 32 of K, which is 64, so it needs 2 there}}
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(b, m, n, k) -> (n, k floordiv 32)>, #d]}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<8x64xi8>, memref<8x3xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %s: i8):
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @packed_without_a_region(%in0: memref<4x64xi8>, %in1: memref<8x32xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{must spread K over its axes without gaps}}
  splitk.gemm {indexing_maps = [#a, affine_map<(b, m, n, k) -> (n, k floordiv 2)>, #d]}
      ins(%in0, %in1 : memref<4x64xi8>, memref<8x32xi8>) outs(%d : memref<4x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @missing_input(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{needs 4 operands for its factors, groups, regions and output, got 3}}
  splitk.gemm {indexing_maps = [#a, #b, #d]}
      ins(%in0, %in1 : memref<4x64xi8>, memref<8x64xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %s: i8):
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

func.func @missing_maps(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %in2: memref<8x2xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{needs indexing_maps for its groups}}
  splitk.gemm {}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<8x64xi8>, memref<8x2xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %s: i8):
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @wrong_argument(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %in2: memref<8x2xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{decode_b argument 1 must be 'i8' or a table of it, got 'f16'}}
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(b, m, n, k) -> (n, k floordiv 32)>, #d]}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<8x64xi8>, memref<8x2xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %s: f16):
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @input_of_the_other_factor(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %in2: memref<4xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{decode_b input 0 ('memref<4xi8>') must not be indexed by M}}
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(b, m, n, k) -> (m)>, #d]}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<8x64xi8>, memref<4xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %s: i8):
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @index_of_the_other_factor(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %d: memref<4x8xi32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d]}
      ins(%in0, %in1 : memref<4x64xi8>, memref<8x64xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8):
    // expected-error @below {{cannot take m in decode_b}}
    %m = splitk.index m
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @lookup_of_another_rank(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %in2: memref<4x4xi8>, %d: memref<4x8xi32>) {
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(b, m, n, k) -> ()>, #d]}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<8x64xi8>, memref<4x4xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %t: !splitk.table<i8>):
    %k = splitk.index k
    // expected-error @below {{needs 2 indices for 'memref<4x4xi8>', got 1}}
    %v = splitk.lookup %t[%k] : !splitk.table<i8>
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @dynamic_table(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %in2: memref<?xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{is a table, so it needs a static shape}}
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(b, m, n, k) -> ()>, #d]}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<8x64xi8>, memref<?xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8, %t: !splitk.table<i8>):
    splitk.yield %q : i8
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @too_narrow(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %d: memref<4x8xi32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d]}
      ins(%in0, %in1 : memref<4x64xi8>, memref<8x64xi8>) outs(%d : memref<4x8xi32>) decode_b {
  ^bb0(%q: i8):
    %n = arith.trunci %q : i8 to i4
    // expected-error @below {{must yield an operand's type of 8 bits or more, got 'i4'}}
    splitk.yield %n : i4
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @period_without_a_fold(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %d: memref<4x8xi32>) {
  // expected-error @below {{needs both a fold and a period, or neither}}
  splitk.gemm {indexing_maps = [#a, #b, #d], period = 32}
      ins(%in0, %in1 : memref<4x64xi8>, memref<8x64xi8>) outs(%d : memref<4x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @fold_of_another_type(%in0: memref<4x64xi8>, %in1: memref<8x64xi8>, %d: memref<4x8xi32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d], period = 32}
      ins(%in0, %in1 : memref<4x64xi8>, memref<8x64xi8>) outs(%d : memref<4x8xi32>) fold {
  ^bb0(%part: i64):
    // expected-error @below {{must yield 'i32', got 'i64'}}
    splitk.yield %part : i64
  } {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @float_indices(%in0: memref<4x64xi8>, %in1: memref<2x8x64xi8>, %in2: memref<4xf32>, %d: memref<4x8xi32>) {
  // expected-error @below {{needs indices of i32 or i64 along one axis, got 'memref<4xf32>'}}
  splitk.gemm {indexing_maps = [#a, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (m)>, #d], grouping = #splitk.grouping<indices>}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<2x8x64xi8>, memref<4xf32>) outs(%d : memref<4x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @dynamic_groups(%in0: memref<4x64xi8>, %in1: memref<?x8x64xi8>, %in2: memref<4xi32>, %d: memref<4x8xi32>) {
  // expected-error @below {{needs a static number of groups from 1 to 4096, got ?}}
  splitk.gemm {indexing_maps = [#a, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (m)>, #d], grouping = #splitk.grouping<indices>}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<?x8x64xi8>, memref<4xi32>) outs(%d : memref<4x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

#a = affine_map<(b, m, n, k) -> (m, k)>
#b = affine_map<(b, m, n, k) -> (n, k)>
#d = affine_map<(b, m, n, k) -> (m, n)>
func.func @output_by_group(%in0: memref<4x64xi8>, %in1: memref<2x8x64xi8>, %in2: memref<4xi32>, %d: memref<2x4x8xi32>) {
  // expected-error @below {{the output ('memref<2x4x8xi32>') must not be indexed by the batch size}}
  splitk.gemm {indexing_maps = [#a, affine_map<(b, m, n, k) -> (b, n, k)>, affine_map<(b, m, n, k) -> (m)>, affine_map<(b, m, n, k) -> (b, m, n)>], grouping = #splitk.grouping<indices>}
      ins(%in0, %in1, %in2 : memref<4x64xi8>, memref<2x8x64xi8>, memref<4xi32>) outs(%d : memref<2x4x8xi32>) {
  ^bb0(%sum: i32):
    splitk.yield %sum : i32
  }
  return
}

// -----

func.func @unlike_second_b(%a: memref<4x64xf16>, %b0: memref<64x8xf16>, %b1: memref<64x8xbf16>, %d: memref<4x8xf32>) {
  // expected-error @below {{the second B ('memref<64x8xbf16>') must have the shape, element type and map of the first}}
  splitk.gemm {sums = 2} ins(%a, %b0, %b1 : memref<4x64xf16>, memref<64x8xf16>, memref<64x8xbf16>)
      outs(%d : memref<4x8xf32>) {
  ^bb0(%first: f32, %second: f32):
    splitk.yield %first : f32
  }
  return
}

// -----

func.func @no_second_b(%a: memref<4x64xf16>, %b: memref<64x8xf16>, %d: memref<4x8xf32>) {
  // expected-error @below {{needs 4 operands for its factors, groups, regions and output, got 3}}
  splitk.gemm {sums = 2} ins(%a, %b : memref<4x64xf16>, memref<64x8xf16>) outs(%d : memref<4x8xf32>) {
  ^bb0(%first: f32, %second: f32):
    splitk.yield %first : f32
  }
  return
}

// -----

func.func @one_of_two_sums(%a: memref<4x64xf16>, %b: memref<64x8xf16>, %d: memref<4x8xf32>) {
  // expected-error @below {{epilogue must take both sums and 0 more arguments, got 1 in all}}
  splitk.gemm {sums = 2} ins(%a, %b, %b : memref<4x64xf16>, memref<64x8xf16>, memref<64x8xf16>)
      outs(%d : memref<4x8xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @row_product(%a: memref<4x64xf32>, %b: memref<64x8xf32>, %d: memref<4x8xf32>) {
  splitk.gemm ins(%a, %b : memref<4x64xf32>, memref<64x8xf32>) outs(%d : memref<4x8xf32>) decode_a {
  ^bb0(%x: f32):
    // expected-error @below {{takes addf, maximumf, minimumf, maxnumf or minnumf, got mulf}}
    %all = splitk.row_reduce mulf %x : f32
    splitk.yield %all : f32
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

func.func @reduced_b(%a: memref<4x64xf32>, %b: memref<64x8xf32>, %d: memref<4x8xf32>) {
  splitk.gemm ins(%a, %b : memref<4x64xf32>, memref<64x8xf32>) outs(%d : memref<4x8xf32>) decode_b {
  ^bb0(%x: f32):
    // expected-error @below {{must stand in a decode_a}}
    %all = splitk.row_reduce addf %x : f32
    splitk.yield %all : f32
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// expected-error @below {{the splitk.constant of argument 0 takes no value; got false}}
func.func @not_constant(%b: memref<64x8xf32> {splitk.constant = false}) {
  return
}
