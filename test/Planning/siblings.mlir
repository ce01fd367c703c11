// What stands between two products decides whether they share a launch.

// RUN: splitk-opt %s --splitk-plan=chip=sm_90a | FileCheck %s --implicit-check-not=splitk.sibling
// RUN: splitk-run %s --device emulator --check --chip sm_90a | FileCheck %s --check-prefix=RESULT
// RESULT-COUNT-2: check passed

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
!x = memref<8x256xf32>
!thin = memref<24x256xf32>
!y = memref<8x24xf32>

// CHECK-LABEL: @write_between
func.func @write_between(%x: !x, %w: !thin) -> (!y, !y) {
  %before = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%x, %w : !x, !thin) outs(%before : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  linalg.negf ins(%x : !x) outs(%x : !x)
  %after = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%x, %w : !x, !thin) outs(%after : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return %before, %after : !y, !y
}

// An assertion may be what makes the second product safe.
// CHECK-LABEL: @assertion_between
//       CHECK: cf.assert
//       CHECK: splitk.gemm
//       CHECK: splitk.sibling
func.func @assertion_between(%x: !x, %wk: !thin, %wv: !thin, %count: i32 {splitk.input = 1 : i32}) -> (!y, !y) {
  %k = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%x, %wk : !x, !thin) outs(%k : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  %zero = arith.constant 0 : i32
  %positive = arith.cmpi sgt, %count, %zero : i32
  cf.assert %positive, "count must be positive"
  %v = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%x, %wv : !x, !thin) outs(%v : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return %k, %v : !y, !y
}
