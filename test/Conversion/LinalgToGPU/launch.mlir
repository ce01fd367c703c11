// RUN: splitk-opt %s --splitk-launch-generic --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @one_thread_for_each_product
//   CHECK-DAG:   %[[BLOCKS:.+]] = arith.constant 3 : index
//       CHECK:   gpu.launch_func @generic_kernels::@[[KERNEL:.+]] blocks in (%[[BLOCKS]],
//       CHECK: gpu.func @[[KERNEL]]
//       CHECK:   scf.if
//       CHECK:     scf.for
//       CHECK:       arith.mulf
func.func @one_thread_for_each_product(%x: memref<64x300xf32>, %products: memref<300xf32>) {
  linalg.reduce { arith.mulf } ins(%x : memref<64x300xf32>) outs(%products : memref<300xf32>) dimensions = [0]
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

// -----

// CHECK-LABEL: func @checks_a_window_and_strides
//       CHECK:   cf.assert %{{.+}}, "axis 0 of operand 0 of linalg.conv_1d must be long enough for the index d0 + d1"
//       CHECK:   cf.assert %{{.+}}, "the strides of operand 2 of linalg.conv_1d {{.+}} must keep its elements apart"
//       CHECK:   gpu.launch_func
func.func @checks_a_window_and_strides(%x: memref<?xf32>, %w: memref<3xf32>, %y: memref<?xf32, strided<[?]>>) {
  linalg.conv_1d ins(%x, %w : memref<?xf32>, memref<3xf32>) outs(%y : memref<?xf32, strided<[?]>>)
  return
}

// -----

func.func @refuses_an_output_that_overlaps(%x: f32, %y: memref<4x4xf32, strided<[3, 1]>>) {
  // expected-error @+1 {{can never be launched: the strides of operand 1 of linalg.fill (memref<4x4xf32, strided<[3, 1]>>) must keep}}
  linalg.fill ins(%x : f32) outs(%y : memref<4x4xf32, strided<[3, 1]>>)
  return
}

// -----

func.func @refuses_to_transpose_in_place(%x: memref<8x8xf32>) {
  // expected-error @+1 {{that is also its operand 0, at affine_map<(d0, d1) -> (d1, d0)>, so threads would race}}
  linalg.transpose ins(%x : memref<8x8xf32>) outs(%x : memref<8x8xf32>) permutation = [1, 0]
  return
}

// -----

func.func @refuses_to_gather_in_place(%order: memref<8xindex>, %x: memref<8xf32>) {
  // expected-error @+1 {{that a memref.load in its body may reach elsewhere, so threads would race}}
  linalg.map ins(%order : memref<8xindex>) outs(%x : memref<8xf32>) (%i: index, %old: f32) {
    %picked = memref.load %x[%i] : memref<8xf32>
    linalg.yield %picked : f32
  }
  return
}

// -----

// One thread has a whole row.
// CHECK-LABEL: func @gathers_within_a_thread
//       CHECK:   gpu.launch_func
func.func @gathers_within_a_thread(%x: memref<8x8xf32>, %column: index) {
  linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps = [affine_map<(i, j) -> (i, j)>]}
      outs(%x : memref<8x8xf32>) {
  ^bb0(%old: f32):
    %row = linalg.index 0 : index
    %picked = memref.load %x[%row, %column] : memref<8x8xf32>
    linalg.yield %picked : f32
  }
  return
}

// -----

func.func @refuses_shared_memory(%x: f32, %y: memref<8xf32, 3>) {
  // expected-error @+1 {{needs strided memrefs of integers or floats in global memory to run on a GPU, got 'memref<8xf32, 3>'}}
  linalg.fill ins(%x : f32) outs(%y : memref<8xf32, 3>)
  return
}

// -----

func.func @refuses_to_return_an_element(%x: memref<f32>) -> f32 {
  // expected-note @+1 {{the scalar comes from here}}
  %0 = memref.load %x[] : memref<f32>
  %1 = arith.negf %0 : f32
  // expected-error @+1 {{runs on the host, and so cannot use a scalar that only the GPU has}}
  return %1 : f32
}
