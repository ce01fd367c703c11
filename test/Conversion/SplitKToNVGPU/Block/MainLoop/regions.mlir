// Decoded factors and folds, in each family, fill and combine. No size is whole
// tiles or groups, and each region makes something other than zero of zeros.

// RUN: bash %S/../../../../Faults/Inputs/each-plan.sh %s mma 3
// DEFINE: %{run} = splitk-run %s --device emulator --check
// RUN: %{run} --chip sm_90a --plan 'main_loop = mma, fill = tma, block = 32x16x256, warp = 16x16x64, swap = true'
// RUN: %{run} --chip sm_90a --plan 'main_loop = mma, swap = false' --batch-invariant
// RUN: %{run} --chip sm_80 --plan 'main_loop = simt'
// DEFINE: %{hopper} = splitk-run - --device emulator --check --chip sm_90a
// RUN: sed '/^func.func @both/,$d' %s | %{hopper} --plan 'main_loop = wgmma_rs, partitions = 2'
// RUN: sed '/^func.func @\(words\|both\)/,/^}/d' %s | %{hopper} --plan 'main_loop = wgmma, slicing = stream_k, blocks = 3'
// RUN: splitk-compile %s --chip sm_80 --emit cubin -o %t
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t

// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={main_loop = mma, fill = tma, swap = true, \
// RUN:     block = 32x8x256, warp = 32x8x64, partitions = 1}' --splitk-outline-kernels --splitk-lower-parts \
// RUN:   | FileCheck %s --check-prefix=PARTS
// RUN: splitk-opt %s --emit-bytecode | splitk-opt > %t && splitk-opt %s --mlir-print-op-generic | splitk-opt | diff %t -

// A stage holds the words, the activations, the scales and the zero points, each in
// its own elements. Only the first two have tensor maps.
//      PARTS: splitk.ring %{{.+}} through(%{{[^ ]+}}, %{{[^ ]+}} :
// PARTS-SAME: [<32x32xi32, swizzle = 128, transposed>, <8x256xf16, swizzle = 128>, <32x2xf16, {{.+}}>, <4x2xi32,
// Each lane loads two words of four rows, and the sixteen activations that they meet.
//      PARTS: splitk.load_shared {{.+}} -> !splitk.tile<32x32xi32, registers = {{\[\[}}1, 0], [2, 0], [0, 1]], lanes = {{\[\[}}0, 2], [0, 4],
//      PARTS: splitk.load_shared {{.+}} -> !splitk.tile<8x256xf16, {{.+}} lanes = {{\[\[}}0, 16], [0, 32],

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>
#table = affine_map<(m, n, k) -> ()>

// CHECK: @words: check passed
func.func @words(%x: memref<5x600xf16>, %words: memref<75x72xi32>, %scales: memref<5x72xf16>,
                 %zeros: memref<5x9xi32>, %bias: memref<72xf32>, %y: memref<5x72xf32>) {
  splitk.gemm {indexing_maps = [#a, affine_map<(m, n, k) -> (k floordiv 8, n)>,
                                affine_map<(m, n, k) -> (k floordiv 128, n)>,
                                affine_map<(m, n, k) -> (k floordiv 128, n floordiv 8)>,
                                affine_map<(m, n, k) -> (n)>, #d]}
      ins(%x, %words, %scales, %zeros, %bias
          : memref<5x600xf16>, memref<75x72xi32>, memref<5x72xf16>, memref<5x9xi32>, memref<72xf32>)
      outs(%y : memref<5x72xf32>) decode_b {
  ^bb0(%word: i32, %scale: f16, %zero_word: i32):
    %c2 = arith.constant 2 : i32
    %c15 = arith.constant 15 : i32
    %c28 = arith.constant 28 : i32
    %k = splitk.index k
    %n = splitk.index n
    %k32 = arith.index_cast %k : index to i32
    %n32 = arith.index_cast %n : index to i32
    %k4 = arith.shli %k32, %c2 : i32
    %n4 = arith.shli %n32, %c2 : i32
    %k_shift = arith.andi %k4, %c28 : i32
    %n_shift = arith.andi %n4, %c28 : i32
    %low = arith.shrui %word, %k_shift : i32
    %zero_low = arith.shrui %zero_word, %n_shift : i32
    %code = arith.andi %low, %c15 : i32
    %zero = arith.andi %zero_low, %c15 : i32
    %centred = arith.subi %code, %zero : i32
    %real = arith.sitofp %centred : i32 to f16
    // The zero past the end of K makes an infinity.
    %none = arith.constant 0.0 : f16
    %infinity = arith.constant 0x7C00 : f16
    %end = arith.constant 600 : index
    %is_past = arith.cmpi uge, %k, %end : index
    %extra = arith.select %is_past, %infinity, %none : f16
    %scaled = arith.mulf %real, %scale : f16
    %weight = arith.addf %scaled, %extra : f16
    splitk.yield %weight : f16
  } {
  ^bb0(%sum: f32, %column: f32):
    %biased = arith.addf %sum, %column : f32
    splitk.yield %biased : f32
  }
  return
}

// CHECK: @block_scales: check passed
func.func @block_scales(%x: memref<9x336xi8>, %w: memref<40x336xi8>, %rows: memref<9x6xf32>,
                        %blocks: memref<3x6xf32>, %y: memref<9x40xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(m, n, k) -> (m, k floordiv 64)>,
                                affine_map<(m, n, k) -> (n floordiv 16, k floordiv 64)>, #d], period = 64}
      ins(%x, %w, %rows, %blocks : memref<9x336xi8>, memref<40x336xi8>, memref<9x6xf32>, memref<3x6xf32>)
      outs(%y : memref<9x40xf32>) fold {
  ^bb0(%part: i32, %row: f32, %block: f32):
    %real = arith.sitofp %part : i32 to f32
    %scale = arith.mulf %row, %block : f32
    %k = splitk.index k
    %k32 = arith.index_cast %k : index to i32
    %first = arith.sitofp %k32 : i32 to f32
    %term = math.fma %real, %scale, %first : f32
    splitk.yield %term : f32
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// Groups of 96 are not staged. One table is in registers and one in memory, and some
// indices of each are out of range.
// CHECK: @both_factors: check passed
func.func @both_factors(%x: memref<3x208xf16>, %codes: memref<24x208xi8>, %gain: memref<208xf16>,
                        %scales: memref<24x3xf16>, %few: memref<3xf16>, %many: memref<2x24xf16>,
                        %y: memref<3x24xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, affine_map<(m, n, k) -> (k)>,
                                affine_map<(m, n, k) -> (n, k floordiv 96)>, #table, #table, #d]}
      ins(%x, %codes, %gain, %scales, %few, %many : memref<3x208xf16>, memref<24x208xi8>, memref<208xf16>,
                                                    memref<24x3xf16>, memref<3xf16>, memref<2x24xf16>)
      outs(%y : memref<3x24xf32>) decode_a {
  ^bb0(%element: f16, %factor: f16):
    %gained = arith.mulf %element, %factor : f16
    splitk.yield %gained : f16
  } decode_b {
  ^bb0(%code: i8, %scale: f16, %small: !splitk.table<f16>, %large: !splitk.table<f16>):
    %c3 = arith.constant 3 : i8
    %low = arith.andi %code, %c3 : i8
    %i = arith.index_castui %low : i8 to index
    %n = splitk.index n
    %value = splitk.lookup %small[%i] : !splitk.table<f16>
    %offset = splitk.lookup %large[%i, %n] : !splitk.table<f16>
    %weight = math.fma %value, %scale, %offset : f16
    splitk.yield %weight : f16
  } {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
