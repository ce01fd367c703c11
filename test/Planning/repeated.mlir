// A product's plan does not depend on those that were planned before it.

// RUN: splitk-opt %s --splitk-plan=chip=sm_90a > %t
// RUN: splitk-opt %s --symbol-dce --splitk-plan=chip=sm_90a >> %t
// RUN: FileCheck %s < %t

// CHECK:      @uneven
// CHECK:      @even
// CHECK-NEXT: #splitk.plan<[[PLAN:[^>]+]]>
// CHECK-NOT:  @uneven
// CHECK:      @even
// CHECK-NEXT: #splitk.plan<[[PLAN]]>

!x = memref<520x4096xf16>
!w = memref<1024x4096xf16>
!y = memref<520x1024xf32>
#x = affine_map<(m, n, k) -> (m, k)>
#w = affine_map<(m, n, k) -> (n, k)>
#y = affine_map<(m, n, k) -> (m, n)>

// Its last tile cannot shift, since the scales have no single stride.
func.func private @uneven(%x: !x, %w: !w, %scales: memref<8x65xf32>, %y: !y) {
  splitk.gemm {indexing_maps = [#x, #w, affine_map<(m, n, k) -> (m mod 8, m floordiv 8)>, #y]}
      ins(%x, %w, %scales : !x, !w, memref<8x65xf32>) outs(%y : !y) {
  ^bb0(%sum: f32, %scale: f32):
    %scaled = arith.mulf %sum, %scale : f32
    splitk.yield %scaled : f32
  }
  return
}

func.func @even(%x: !x, %w: !w, %y: !y) {
  splitk.gemm {indexing_maps = [#x, #w, #y]} ins(%x, %w : !x, !w) outs(%y : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
