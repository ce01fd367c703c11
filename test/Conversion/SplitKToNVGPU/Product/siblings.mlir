// Independent products that one plan suits are one launch.

// RUN: bash %S/../../../Faults/Inputs/each-plan.sh %s mma,wgmma 3
// RUN: splitk-run %s --device emulator --check --chip sm_90a
// RUN: splitk-run %s --device emulator --check --chip sm_80 --batch-invariant
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t

// RUN: splitk-opt %s --splitk-bufferize --splitk-plan='chip=sm_90a pins={block = 16x32x64, partitions = 2, \
// RUN:     combine = parallel, cluster_size = 1}' --splitk-split --splitk-outline-kernels > %t.mlir
// RUN: grep -E 'func.func|gpu.launch_func' %t.mlir | FileCheck %s --check-prefix=LAUNCH
// RUN: FileCheck %s --check-prefix=KERNEL < %t.mlir

//         LAUNCH: func.func @qkv
//    LAUNCH-NEXT: @partial_gemm_5x136_24_24x328 blocks in (%c14
//    LAUNCH-NEXT: @reduce_5x136_24_24x2
//    LAUNCH-NEXT: func.func @dependent
// LAUNCH-COUNT-2: @partial_gemm_5x24x328
//         LAUNCH: func.func @may_alias
// LAUNCH-COUNT-2: @partial_gemm_5x24x328
//         LAUNCH: func.func @any_rows
//    LAUNCH-NEXT: @partial_gemm_Dx40_24x328

// KERNEL: gpu.func @partial_gemm_5x136_24_24x328({{.+}}, %[[K:[^:]+]]: index, %[[V:[^:]+]]: index)
// KERNEL: arith.cmpi ult, %block_id_x, %[[K]]
// KERNEL: splitk.schedule {{.+}} swizzle 1 {
// KERNEL: splitk.schedule {{.+}} first %[[K]] {
// KERNEL: splitk.schedule {{.+}} first %[[V]] {

!x = tensor<5x328xf16>
!wide = tensor<328x136xf16>
!thin = tensor<328x24xf16>

// CHECK: @qkv: check passed
func.func @qkv(%x: !x, %wq: !wide {splitk.constant}, %wk: !thin {splitk.constant}, %wv: !thin {splitk.constant},
               %bias: tensor<24xf32>) -> (tensor<5x136xf32>, tensor<5x24xf32>, tensor<5x24xf32>) {
  %e0 = tensor.empty() : tensor<5x136xf32>
  %q = splitk.gemm ins(%x, %wq : !x, !wide) outs(%e0 : tensor<5x136xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<5x136xf32>
  %e1 = tensor.empty() : tensor<5x136xf32>
  %turned = linalg.negf ins(%q : tensor<5x136xf32>) outs(%e1 : tensor<5x136xf32>) -> tensor<5x136xf32>
  %e2 = tensor.empty() : tensor<5x24xf32>
  %k = splitk.gemm ins(%x, %wk, %bias : !x, !thin, tensor<24xf32>) outs(%e2 : tensor<5x24xf32>) {
  ^bb0(%sum: f32, %column: f32):
    %biased = arith.addf %sum, %column : f32
    splitk.yield %biased : f32
  } -> tensor<5x24xf32>
  %v = splitk.gemm ins(%x, %wv : !x, !thin) outs(%e2 : tensor<5x24xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<5x24xf32>
  return %turned, %k, %v : tensor<5x136xf32>, tensor<5x24xf32>, tensor<5x24xf32>
}

// CHECK: @dependent: check passed
func.func @dependent(%x: !x, %w0: !thin, %w1: !thin) -> (tensor<5x24xf32>, tensor<5x24xf32>) {
  %empty = tensor.empty() : tensor<5x24xf32>
  %first = splitk.gemm ins(%x, %w0 : !x, !thin) outs(%empty : tensor<5x24xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  } -> tensor<5x24xf32>
  %second = splitk.gemm ins(%x, %w1, %first : !x, !thin, tensor<5x24xf32>) outs(%empty : tensor<5x24xf32>) {
  ^bb0(%sum: f32, %other: f32):
    %both = arith.addf %sum, %other : f32
    splitk.yield %both : f32
  } -> tensor<5x24xf32>
  return %first, %second : tensor<5x24xf32>, tensor<5x24xf32>
}

// The caller may pass one buffer for both outputs.
// CHECK: @may_alias: check passed
func.func @may_alias(%x: memref<5x328xf16>, %w0: memref<328x24xf16>, %w1: memref<328x24xf16>,
                     %y0: memref<5x24xf32>, %y1: memref<5x24xf32>) {
  splitk.gemm ins(%x, %w0 : memref<5x328xf16>, memref<328x24xf16>) outs(%y0 : memref<5x24xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  splitk.gemm ins(%x, %w1 : memref<5x328xf16>, memref<328x24xf16>) outs(%y1 : memref<5x24xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// CHECK: @any_rows: check passed
func.func @any_rows(%x: memref<?x328xf16>, %w0: memref<328x40xf16>, %w1: memref<328x24xf16>,
                    %y0: memref<?x40xf32> {llvm.noalias}, %y1: memref<?x24xf32> {llvm.noalias}) {
  splitk.gemm ins(%x, %w0 : memref<?x328xf16>, memref<328x40xf16>) outs(%y0 : memref<?x40xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  splitk.gemm ins(%x, %w1 : memref<?x328xf16>, memref<328x24xf16>) outs(%y1 : memref<?x24xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
