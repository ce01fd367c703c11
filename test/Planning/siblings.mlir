// Which products share a launch.

// RUN: splitk-opt %s --splitk-plan=chip=sm_90a | FileCheck %s --implicit-check-not=splitk.sibling
// RUN: splitk-opt %s --splitk-plan=chip=sm_90a --splitk-split --splitk-outline-kernels | FileCheck %s --check-prefix=KERNELS
// RUN: splitk-compile %s --chip sm_90a --emit cubin -o %t

// DEFINE: %{run} = splitk-run %s --device emulator --check
// RUN: %{run} --chip sm_90a | FileCheck %s --check-prefix=RESULT
// RUN: %{run} --chip sm_90a --function three --partitions 2 --combine cluster | grep 'check passed'
// RUN: %{run} --chip sm_80 --function three --partitions 2 --combine last_arriver | grep 'check passed'
// RUN: %{run} --chip sm_80 --function three --partitions 2 --combine parallel | grep 'check passed'
// RESULT-COUNT-5: check passed

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
!x = memref<8x256xf32>
!wide = memref<256x256xf32>
!thin = memref<24x256xf32>
!y = memref<8x24xf32>

//   CHECK-LABEL: @three
// CHECK-COUNT-2: splitk.sibling
// KERNELS-LABEL: func.func @three
//       KERNELS: gpu.launch_func
//   KERNELS-NOT: gpu.launch_func @{{.*}}gemm
func.func @three(%x: !x, %wq: !wide, %wk: !thin, %wv: !thin) -> (!x, !y, !y) {
  %q = memref.alloc() : !x
  splitk.gemm {indexing_maps = #maps} ins(%x, %wq : !x, !wide) outs(%q : !x) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  %k = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%x, %wk : !x, !thin) outs(%k : !y) {
  ^bb0(%sum: f32):
    %negated = arith.negf %sum : f32
    splitk.yield %negated : f32
  }
  %v = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%x, %wv : !x, !thin) outs(%v : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return %q, %k, %v : !x, !y, !y
}

//     CHECK-LABEL: @chained
//   KERNELS-LABEL: func.func @chained
// KERNELS-COUNT-2: gpu.launch_func @{{.*}}gemm
func.func @chained(%x: !x, %up: !wide, %down: !thin) -> !y {
  %hidden = memref.alloc() : !x
  splitk.gemm {indexing_maps = #maps} ins(%x, %up : !x, !wide) outs(%hidden : !x) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  %y = memref.alloc() : !y
  splitk.gemm {indexing_maps = #maps} ins(%hidden, %down : !x, !thin) outs(%y : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return %y : !y
}

// The caller may pass one buffer for both outputs.
// CHECK-LABEL: @into_arguments
func.func @into_arguments(%x: !x, %wk: !thin, %wv: !thin, %k: !y, %v: !y) {
  splitk.gemm {indexing_maps = #maps} ins(%x, %wk : !x, !thin) outs(%k : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  splitk.gemm {indexing_maps = #maps} ins(%x, %wv : !x, !thin) outs(%v : !y) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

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
