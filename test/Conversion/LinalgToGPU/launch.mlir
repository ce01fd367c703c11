// RUN: splitk-opt %s --splitk-launch-generic --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @one_thread_for_each_sum
//   CHECK-DAG:   %[[BLOCKS:.+]] = arith.constant 3 : index
//       CHECK:   gpu.launch_func @generic_kernels::@[[KERNEL:.+]] blocks in (%[[BLOCKS]],
//       CHECK: gpu.func @[[KERNEL]]
//       CHECK:   scf.if
//       CHECK:     scf.for
//       CHECK:       arith.addf
func.func @one_thread_for_each_sum(%x: memref<64x300xf32>, %sums: memref<300xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<64x300xf32>) outs(%sums : memref<300xf32>) dimensions = [0]
  return
}

// -----

// CHECK-LABEL: func @checks_dynamic_sizes
//       CHECK:   cf.assert %{{.+}}, "axis 0 of operand 1 of linalg.copy must be as long as
//       CHECK:   gpu.launch_func
func.func @checks_dynamic_sizes(%x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.copy ins(%x : memref<?xf32>) outs(%y : memref<?xf32>)
  return
}

// -----

// The second fill must see the value from before the first.
// CHECK-LABEL: func @moves_scalars_to_the_device
//       CHECK:   %[[COPY:.+]] = memref.alloc() : memref<f32>
//   CHECK-NOT:   {{memref.load|math.exp}}
//       CHECK:   gpu.launch_func {{.+}}, %[[COPY]] :
//       CHECK:   gpu.launch_func
//       CHECK:   gpu.launch_func {{.+}}%[[COPY]] :
//       CHECK: gpu.module
//       CHECK:   math.exp
func.func @moves_scalars_to_the_device(%scale: memref<f32>, %x: f32, %y: memref<8xf32>) {
  %0 = memref.load %scale[] : memref<f32>
  %1 = math.exp %0 : f32
  linalg.fill ins(%x : f32) outs(%scale : memref<f32>)
  linalg.fill ins(%1 : f32) outs(%y : memref<8xf32>)
  return
}

// -----

func.func @refuses_to_pack(%x: memref<8xi8>, %y: memref<8xi4>) {
  // expected-error @+1 {{only a product can write the packed elements of 'memref<8xi4>'}}
  linalg.copy ins(%x : memref<8xi8>) outs(%y : memref<8xi4>)
  return
}
