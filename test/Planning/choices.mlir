// RUN: splitk-opt %s --splitk-plan=chip=sm_90a --split-input-file | FileCheck %s
// RUN: splitk-opt %s --splitk-plan="chip=sm_90a explain" --split-input-file -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY

// CHECK-LABEL: @splits_a_deep_product
// CHECK: partitions = {{[0-9][0-9]+}},
// WHY: plan for 32x32x65536
// WHY: predicted:
// WHY: runner-up:
// WHY: unsplit:
func.func @splits_a_deep_product(%a: memref<32x65536xf16>, %b: memref<65536x32xf16>, %d: memref<32x32xf32>) {
  splitk.gemm ins(%a, %b : memref<32x65536xf16>, memref<65536x32xf16>) outs(%d : memref<32x32xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// CHECK-LABEL: @leaves_a_large_product_whole
// CHECK: main_loop = wgmma{{.*}} slicing = balanced, partitions = 1,
func.func @leaves_a_large_product_whole(%a: memref<5120x4096xf16>, %b: memref<4096x4096xf16>, %d: memref<5120x4096xf32>) {
  splitk.gemm ins(%a, %b : memref<5120x4096xf16>, memref<4096x4096xf16>) outs(%d : memref<5120x4096xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// CHECK-LABEL: @copies_what_tma_cannot_take
// CHECK: main_loop = {{mma|wgmma, fill = threads}},{{.*}} alignment_a = 1,
func.func @copies_what_tma_cannot_take(%a: memref<128x4099xf16>, %b: memref<4099x128xf16>, %d: memref<128x128xf32>) {
  splitk.gemm ins(%a, %b : memref<128x4099xf16>, memref<4099x128xf16>) outs(%d : memref<128x128xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// CHECK-LABEL: @keeps_pins
// CHECK: swap = false, block = 32x64x32{{.*}} stages = 3{{.*}} partitions = 7, combine = last_arriver
func.func @keeps_pins(%a: memref<16x1024xf16>, %b: memref<1024x64xf16>, %d: memref<16x64xf32>) {
  splitk.gemm {plan = #splitk.plan<block = 32x64x32, stages = 3, partitions = 7, combine = last_arriver>}
      ins(%a, %b : memref<16x1024xf16>, memref<1024x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// CHECK-LABEL: @picks_at_launch
// CHECK: %[[FEW:.+]] = arith.cmpi ule
// CHECK: scf.if %[[FEW]]
// CHECK-NEXT: splitk.gemm
// CHECK: } else {
// CHECK: splitk.gemm
func.func @picks_at_launch(%a: memref<?x4096xf16>, %b: memref<4096x4096xf16>, %d: memref<?x4096xf32>) {
  splitk.gemm ins(%a, %b : memref<?x4096xf16>, memref<4096x4096xf16>) outs(%d : memref<?x4096xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// Stream-K would fetch B from memory again for each tile of rows.
// CHECK-LABEL: @reads_a_large_factor_once
// CHECK: slicing = balanced
func.func @reads_a_large_factor_once(%a: memref<512x17920xf16>, %b: memref<17920x5120xf16>, %d: memref<512x5120xf16>) {
  splitk.gemm ins(%a, %b : memref<512x17920xf16>, memref<17920x5120xf16>) outs(%d : memref<512x5120xf16>) {
  ^bb0(%sum: f32):
    %half = arith.truncf %sum : f32 to f16
    splitk.yield %half : f16
  }
  return
}

// -----

// CHECK-LABEL: @plans_for_hundreds_of_rows
// CHECK: arith.cmpi ule, %{{.+}}, %c512
func.func @plans_for_hundreds_of_rows(%a: memref<?x8192xf16>, %b: memref<8192x2048xf16>, %d: memref<?x2048xf32>) {
  splitk.gemm ins(%a, %b : memref<?x8192xf16>, memref<8192x2048xf16>) outs(%d : memref<?x2048xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// Requests for the few tiles of A merge by themselves, which multicast would prevent.
// CHECK-LABEL: @leaves_a_popular_factor_to_the_cache
// CHECK: block = 64x112x64
// CHECK-NOT: multicast_n
func.func @leaves_a_popular_factor_to_the_cache(%a: memref<410x2048xf16>, %b: memref<2048x2048xf16>, %d: memref<410x2048xf32>) {
  splitk.gemm {plan = #splitk.plan<swap = true, block = 64x112x64, partitions = 1, multicast_m = 1>}
      ins(%a, %b : memref<410x2048xf16>, memref<2048x2048xf16>) outs(%d : memref<410x2048xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// -----

// The plan for 64 rows would do for 48, but for 33 it makes up too many zeros.
// CHECK-LABEL: @minds_the_fewest_rows
// CHECK: arith.cmpi ule, %{{.+}}, %c48
#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
func.func @minds_the_fewest_rows(%a: memref<?x2960xf16>, %b: memref<2272x2960xf16>, %d: memref<?x2272xf16>) {
  splitk.gemm {indexing_maps = #maps} ins(%a, %b : memref<?x2960xf16>, memref<2272x2960xf16>) outs(%d : memref<?x2272xf16>) {
  ^bb0(%sum: f32):
    %half = arith.truncf %sum : f32 to f16
    splitk.yield %half : f16
  }
  return
}
