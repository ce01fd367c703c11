// A pinned plan whose stages fill shared memory still runs, with narrow loads.

// DEFINE: %{plan} = main_loop = mma, block = 64x16x64, warp = 16x16x64, partitions = 1
// RUN: splitk-opt %s --splitk-plan='chip=sm_80 pins={%{plan}, stages = 13}' --splitk-outline-kernels | FileCheck %s --check-prefix=ROOM
// RUN: splitk-opt %s --splitk-plan='chip=sm_80 pins={%{plan}, stages = 16}' --splitk-outline-kernels | FileCheck %s --check-prefix=FULL
// ROOM: !splitk.ring<threads, 13 x [<64x64xf16, {{[^>]+}}>, <16x64xf16, {{[^>]+}}>, <64x8xf16, {{[^>]+}}>, <64x8xf16,
// FULL: !splitk.ring<threads, 16 x [<64x64xf16, {{[^>]+}}>, <16x64xf16, {{[^>]+}}>]>

// RUN: splitk-run %s --device emulator --chip sm_80 --check --plan '%{plan}, stages = 16' | FileCheck %s
// CHECK: check passed (exact)

func.func @f(%a: memref<64x1101xf16>, %b: memref<1101x15xf16>, %d: memref<64x15xf32>) {
  splitk.gemm ins(%a, %b : memref<64x1101xf16>, memref<1101x15xf16>) outs(%d : memref<64x15xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
