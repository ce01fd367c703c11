// RUN: not splitk-run %s --device emulator --dynamic-size 8 --split-input-file --jobs 1 2>&1 | FileCheck %s

!m = memref<8x8xf32>
func.func @swaps_memrefs(%x: !m, %y: !m, %n: index) {
  // CHECK: error: 'scf.for' op cannot carry 'memref<8x8xf32>' around kernels
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %y) -> (!m, !m) {
    linalg.matmul ins(%a, %a : !m, !m) outs(%b : !m)
    scf.yield %b, %a : !m, !m
  }
  return
}

// -----

!m = memref<8x8xf32>
func.func @counts(%x: !m, %y: !m, %n: index) -> memref<?xf32> {
  %c1 = arith.constant 1 : index
  // CHECK: error: 'scf.for' op launches kernels, so its scalar result 0 cannot be used
  %total = scf.for %i = %c1 to %n step %c1 iter_args(%sum = %n) -> index {
    linalg.matmul ins(%x, %x : !m, !m) outs(%y : !m)
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  %d = memref.alloc(%total) : memref<?xf32>
  return %d : memref<?xf32>
}

// -----

// CHECK: cannot run 'never_ends'{{.*}}: its loops repeat more than 100000 times
!m = memref<8x8xf32>
func.func @never_ends(%x: !m, %y: !m) {
  %c1 = arith.constant 1 : index
  %end = arith.constant 100002 : index
  scf.for %i = %c1 to %end step %c1 {
    linalg.matmul ins(%x, %x : !m, !m) outs(%y : !m)
  }
  return
}

// -----

// CHECK: cannot run 'stands_still'{{.*}}: the step of a loop must be positive
!m = memref<8x8xf32>
func.func @stands_still(%x: !m, %y: !m, %n: index) {
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %step = arith.subi %n, %c8 : index
  scf.for %i = %c8 to %c9 step %step {
    linalg.matmul ins(%x, %x : !m, !m) outs(%y : !m)
  }
  return
}

// -----

// Only the last iteration leaves its source.
// CHECK: cannot run 'overruns'{{.*}}: a slice must lie within axis 0
!m = memref<8x8xf32>
!view = memref<8x8xf32, strided<[8, 1], offset: ?>>
func.func @overruns(%x: memref<14x8xf32>, %w: !m, %y: !m, %n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %rows = memref.subview %x[%i, 0] [8, 8] [1, 1] : memref<14x8xf32> to !view
    linalg.matmul ins(%rows, %w : !view, !m) outs(%y : !m)
  }
  return
}

// -----

// Only a middle iteration writes what it reads.
// CHECK: cannot run 'meets_itself': a view of argument 0 is written, but overlaps
!m = memref<8x8xf32>
!view = memref<8x8xf32, strided<[8, 1], offset: ?>>
func.func @meets_itself(%x: memref<24x8xf32>, %w: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c24 = arith.constant 24 : index
  %middle = memref.subview %x[%n, 0] [8, 8] [1, 1] : memref<24x8xf32> to !view
  scf.for %i = %c0 to %c24 step %n {
    %rows = memref.subview %x[%i, 0] [8, 8] [1, 1] : memref<24x8xf32> to !view
    splitk.gemm {plan = #splitk.plan<partitions = 1>} ins(%rows, %w : !view, !m) outs(%middle : !view) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    }
  }
  return
}

// -----

// CHECK: cannot run 'grows'{{.*}}: a tensor that a loop carries must keep its sizes
!x = tensor<?xf32>
func.func @grows(%x: !x, %n: index) -> !x {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%old = %x) -> !x {
    %empty = tensor.empty(%i) : !x
    %new = linalg.fill ins(%one : f32) outs(%empty : !x) -> !x
    scf.yield %new : !x
  }
  return %y : !x
}

// CHECK: 0 of 7 cases passed
