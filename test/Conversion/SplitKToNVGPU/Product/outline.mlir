// The ring stands outside the schedule, and the main loop holds the whole sum of i64.

// RUN: splitk-opt %s --splitk-outline-kernels | FileCheck %s

// CHECK: %[[A:.+]] = splitk.tensor_map {{.+}} box [64, 128] swizzle 128
// CHECK: %[[B:.+]] = splitk.tensor_map {{.+}} box [8, 128] swizzle 128
// CHECK: gpu.launch_func {{.+}} %[[A]] : !nvgpu.tensormap.descriptor{{.+}} %[[B]] :
// CHECK: gpu.func {{.+}}known_block_size = array<i32: 160, 1, 1>
// CHECK: %[[RING:.+]] = splitk.ring {{.+}} -> !splitk.ring<tma, 2 x [<64x128xi8, swizzle = 128>, <8x128xi8, swizzle = 128>]>
// CHECK: splitk.schedule
// CHECK: splitk.main_loop {{.+}} in %[[RING]] {{.+}} -> !splitk.tile<64x8xi64
#plan = #splitk.plan<chip = "sm_90a", main_loop = wgmma, swap = false, block = 64x8x128, warp = 64x8x128,
    instruction = 64x8x32, stages = 2, alignment_a = 16, alignment_b = 16, alignment_d = 1, slicing = balanced,
    partitions = 1, combine = parallel, promote = true>
!b = memref<512x8xi8, strided<[1, 512]>>
func.func @f(%a: memref<64x512xi8>, %b: !b, %d: memref<64x8xi64>) {
  splitk.gemm {plan = #plan} ins(%a, %b : memref<64x512xi8>, !b) outs(%d : memref<64x8xi64>) {
  ^bb0(%sum: i64):
    splitk.yield %sum : i64
  }
  return
}
