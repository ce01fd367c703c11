// The corners of what --check can feed to both the kernels and the oracle.
// RUN: splitk-run %s --device emulator --split-input-file --jobs 2 --check --offset 1 | FileCheck %s

// CHECK: @no_rows: check passed (exact)
func.func @no_rows(%a: memref<0x64xf16>, %b: memref<64x8xf16>, %c: memref<0x8xf32>) {
  linalg.matmul ins(%a, %b : memref<0x64xf16>, memref<64x8xf16>) outs(%c : memref<0x8xf32>)
  return
}

// -----

!a = memref<4x64xf16, strided<[?, 1], offset: ?>>
!b = memref<64x8xf16, strided<[?, ?], offset: 3>>
!c = memref<4x8xf32, strided<[?, 1], offset: ?>>
// CHECK: @"padded \22views\22": check passed (exact)
func.func @"padded \22views\22"(%a: !a, %b: !b, %c: !c) {
  linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// -----

// The oracle's own allocations must not come here.
// CHECK: @malloc: check passed (exact)
func.func @malloc(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<2xi1>) {
  %flags = arith.constant dense<[true, false]> : tensor<2xi1>
  return %x, %x, %flags : tensor<4xf32>, tensor<4xf32>, tensor<2xi1>
}

// -----

// CHECK: @slices: check passed (exact)
func.func @slices(%a: tensor<8x200xf16>, %b: tensor<200x16xf16>) -> tensor<3x8x16xf32> {
  %empty = tensor.empty() : tensor<3x8x16xf32>
  %p = splitk.partial_gemm ins(%a, %b : tensor<8x200xf16>, tensor<200x16xf16>)
                           outs(%empty : tensor<3x8x16xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<3x8x16xf32>
  return %p : tensor<3x8x16xf32>
}

// -----

!b = memref<64x8xi4, strided<[1, 64]>>
// CHECK: @nibbles: check passed (exact)
func.func @nibbles(%a: memref<8x64xi4>, %b: !b, %shift: bf16, %d: memref<8x8xi4>) {
  splitk.gemm ins(%a, %b, %shift : memref<8x64xi4>, !b, bf16) outs(%d : memref<8x8xi4>) {
  ^bb0(%sum: i32, %x: bf16):
    %whole = arith.fptosi %x : bf16 to i32
    %shifted = arith.addi %sum, %whole : i32
    %low = arith.trunci %shifted : i32 to i4
    splitk.yield %low : i4
  }
  return
}

// -----

// CHECK: @approximates: check passed (tolerance 1.9e-05)
func.func @approximates(%x: tensor<100xf32>) -> tensor<100xf32> {
  %y = math.exp %x : tensor<100xf32>
  return %y : tensor<100xf32>
}

// CHECK: 6 of 6 cases passed
