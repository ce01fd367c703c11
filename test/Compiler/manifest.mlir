// RUN: splitk-compile %s --chip sm_80 --emit manifest | FileCheck %s

!view = memref<?xf32, strided<[?], offset: ?>>

module attributes {gpu.container_module} {
gpu.module @kernels [#nvvm.target<chip = "sm_80", features = "+ptx70">] {
  llvm.func @one(%0: !llvm.ptr, %1: !llvm.ptr, %2: i64, %3: i64, %4: i64)
      attributes {gpu.kernel, nvvm.kernel} { llvm.return }
  llvm.func @two(%0: !llvm.ptr, %1: !llvm.ptr, %2: i64, %3: i64, %4: i64,
                 %5: !llvm.ptr, %6: !llvm.ptr, %7: i64, %8: i64, %9: i64)
      attributes {gpu.kernel, nvvm.kernel} { llvm.return }
}

//      CHECK: "constants": [
// CHECK-NEXT:   "E103"
memref.global "private" constant @nibbles : memref<3xi4> = dense<[1, -2, 3]>

// CHECK-LABEL: "name": "packs_constants"
//       CHECK: ["constant", 0]
func.func @packs_constants() {
  %c1 = arith.constant 1 : index
  %table = memref.get_global @nibbles : memref<3xi4>
  gpu.launch_func @kernels::@one blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%table : memref<3xi4>)
  return
}

// The caller's address is 3 elements in. Column 5 from row 2 is at 3 + 2*16 + 5.
// CHECK-LABEL: "name": "follows_views"
//       CHECK: ["address", 0],
//  CHECK-NEXT: ["sub", "%0", 12]
//       CHECK: "parameters": [
//  CHECK-NEXT:   "%1",
//  CHECK-NEXT:   "%1",
//  CHECK-NEXT:   40,
//  CHECK-NEXT:   4,
//  CHECK-NEXT:   16
func.func @follows_views(%x: memref<128xf32, strided<[1], offset: 3>>) {
  %c1 = arith.constant 1 : index
  %rows = memref.expand_shape %x [[0, 1]] output_shape [8, 16]
      : memref<128xf32, strided<[1], offset: 3>> into memref<8x16xf32, strided<[16, 1], offset: 3>>
  %column = memref.subview %rows[2, 5] [4, 1] [1, 1]
      : memref<8x16xf32, strided<[16, 1], offset: 3>> to memref<4xf32, strided<[16], offset: 40>>
  %erased = memref.cast %column : memref<4xf32, strided<[16], offset: 40>> to !view
  gpu.launch_func @kernels::@one blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%erased : !view)
  return
}

// %a is dead before %c is written, so they share 1024 bytes, and %b follows.
// CHECK-LABEL: "name": "reuses_scratch"
//       CHECK: ["scratch"],
//  CHECK-NEXT: ["add", "%0", 1024]
//       CHECK: "ticket_bytes": 0,
//  CHECK-NEXT: "scratch_bytes": 1280,
func.func @reuses_scratch() {
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<100xf32>
  %b = memref.alloc() : memref<1xf32>
  %c = memref.alloc() : memref<200xf32>
  gpu.launch_func @kernels::@two blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<100xf32>, %b : memref<1xf32>)
  gpu.launch_func @kernels::@two blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%b : memref<1xf32>, %c : memref<200xf32>)
  return
}

// CHECK-LABEL: "name": "guards_tickets_and_requirements"
//       CHECK: ["scalar", 0],
//       CHECK: ["select", "%[[#TAKEN:]]", "%1", 1]
//       CHECK: ["select", "%[[#TAKEN]]", 400, 0]
//       CHECK: "message": "must be \"sure\""
//       CHECK: "scratch_bytes": 0,
//       CHECK: "guard": "%[[#TAKEN]]",
//       CHECK: "overlap": true
func.func @guards_tickets_and_requirements(%wanted: i1, %sure: i1) {
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  scf.if %wanted {
    cf.assert %sure, "must be \"sure\""
    %tickets = splitk.tickets %c100 : memref<?xi32>
    gpu.launch_func @kernels::@one blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%tickets : memref<?xi32>) {splitk.overlap}
  }
  return
}
}
