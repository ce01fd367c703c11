// RUN: splitk-opt %s --splitk-launch-generic=chip=sm_90a | FileCheck %s
// RUN: splitk-opt %s --splitk-launch-generic=chip=sm_80 | FileCheck %s --check-prefix=NONE
// RUN: splitk-compile %s --chip sm_90a --plan 'overlap = none' | FileCheck %s --check-prefix=NONE
// RUN: splitk-compile %s --chip sm_90a | FileCheck %s --check-prefix=PTX
// RUN: not splitk-opt %s --splitk-launch-generic=chip=sm_1 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// The emulator fails a thread that touches memory before it has waited.
// RUN: splitk-run %s --chip sm_90a --device emulator --check | FileCheck %s --check-prefix=RUNS

// CHECK-COUNT-3: gpu.launch_func {{.+}} splitk.overlap
//         CHECK: gpu.func
//    CHECK-NEXT:   nvvm.griddepcontrol launch_dependents
//     CHECK-NOT:   {{load|scf.if}}
//         CHECK:   nvvm.griddepcontrol wait
//         CHECK:   memref.load
// NONE-NOT: {{splitk.overlap|griddepcontrol}}
// PTX: griddepcontrol.launch_dependents
// PTX: griddepcontrol.wait
// UNKNOWN: error: {{.*}}sm_1
// RUNS: check passed
func.func @fills_with_an_element(%x: memref<f32>, %y: memref<300xf32>) {
  %0 = memref.load %x[] : memref<f32>
  linalg.fill ins(%0 : f32) outs(%y : memref<300xf32>)
  return
}

// A row kernel prefetches before it waits, but must not read the scalar so soon.
// RUNS: @scales_rows_by_an_element: check passed
func.func @scales_rows_by_an_element(%scale: memref<f32>, %x: memref<8x256xf32>, %y: memref<8xf32>) {
  %0 = memref.load %scale[] : memref<f32>
  linalg.reduce ins(%x : memref<8x256xf32>) outs(%y : memref<8xf32>) dimensions = [1] (%element: f32, %sum: f32) {
    %scaled = arith.mulf %element, %0 : f32
    %next = arith.addf %scaled, %sum : f32
    linalg.yield %next : f32
  }
  return
}
