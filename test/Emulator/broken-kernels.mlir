// Takes one thing at a time out of a real kernel. The emulator must notice.

// DEFINE: %{edit} =
// DEFINE: %{prefix} =
// DEFINE: %{fails} = sed '%{edit}' %t.mlir | not splitk-run - --device emulator 2>&1 \
// DEFINE:   | FileCheck %s --check-prefix=%{prefix}

// RUN: splitk-opt %s --splitk-plan=chip=sm_80 --splitk-lower-to-nvgpu --mlir-print-op-generic > %t.mlir
// RUN: splitk-run %t.mlir --device emulator

// The main loop's barrier.
// REDEFINE: %{edit} = /"nvgpu.device_async_wait"/{n;/"gpu.barrier"/d}
// REDEFINE: %{prefix} = BARRIER
// RUN: %{fails}
// BARRIER: error: {{.*}}kernel 'gemm_16x64x512': block ({{.*}}), thread ({{.*}}) {{.*}}shared memory at offset {{[0-9]+}}: race with

// REDEFINE: %{edit} = /"nvgpu.device_async_wait"/d
// REDEFINE: %{prefix} = WAIT
// RUN: %{fails}
// REDEFINE: %{edit} = s/numGroups = 1/numGroups = 2/
// RUN: %{fails}
// WAIT: reads shared memory at offset {{[0-9]+}}: race with an unfinished asynchronous write

// REDEFINE: %{edit} = s/atom.acq_rel/atom.relaxed/
// REDEFINE: %{prefix} = TICKET
// RUN: %{fails}
// TICKET: reads 16 bytes of global memory {{.*}}: race with a write by block

// The kernel writes 16 rows, but the caller's D has 15.
// REDEFINE: %{edit} = s/memref<16x64xf32>/memref<15x64xf32>/g
// REDEFINE: %{prefix} = BOUNDS
// RUN: %{fails}
// BOUNDS: writes {{[0-9]+}} bytes of global memory at offset {{[0-9]+}} of a buffer of 3840 bytes: out of bounds

func.func @product(%a: memref<16x512xf16>, %b: memref<512x64xf16>, %d: memref<16x64xf32>) {
  splitk.gemm {plan = #splitk.plan<swap = false, block = 16x32x64, warp = 16x16x64, stages = 3,
                                   partitions = 2, combine = last_arriver>}
      ins(%a, %b : memref<16x512xf16>, memref<512x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
