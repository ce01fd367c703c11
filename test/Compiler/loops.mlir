// Loops around kernels give what the oracle does, with even, odd and no iterations.
// DEFINE: %{run} = splitk-run %s --device emulator --chip sm_90a --check
// RUN: %{run} --dynamic-size 4 --plan 'partitions = 2, combine = last_arriver, cluster_size = 1' | FileCheck %s
// RUN: %{run} --dynamic-size 3 --plan 'partitions = 2, combine = parallel' | FileCheck %s
// RUN: %{run} --dynamic-size 0 | FileCheck %s

!x = tensor<8x8xi32>
!m = memref<8x8xi32>

// CHECK: @recurs: check passed
func.func @recurs(%x: !x, %w: !x, %n: index) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%before = %x) -> !x {
    %after = func.call @multiply(%before, %w) : (!x, !x) -> !x
    scf.yield %after : !x
  }
  return %y : !x
}

// The two tensors change places, and the last iteration is followed by more work.
// CHECK: @swaps: check passed
func.func @swaps(%x: !x, %w: !x, %n: index) -> (!x, !x) {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %end = arith.index_cast %n : index to i32
  %start = func.call @multiply(%x, %w) : (!x, !x) -> !x
  %y:2 = scf.for %i = %c1 to %end step %c2 iter_args(%a = %start, %b = %w) -> (!x, !x) : i32 {
    %p = func.call @multiply(%a, %b) : (!x, !x) -> !x
    scf.yield %p, %a : !x, !x
  }
  %z = func.call @multiply(%y#0, %start) : (!x, !x) -> !x
  return %z, %y#1 : !x, !x
}

// The inner count depends on the outer index, a branch holds the inner loop, a
// scalar is carried, and a temporary outlives the inner iterations.
// CHECK: @nests: check passed
func.func @nests(%x: !m, %w: !m, %d: memref<8x8xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %seven = arith.constant 7 : i32
  %unused = scf.for %i = %c0 to %n step %c1 iter_args(%value = %seven) -> i32 {
    %kept = memref.alloc() : !m
    linalg.fill ins(%value : i32) outs(%kept : !m)
    %isTwo = arith.cmpi eq, %i, %c2 : index
    scf.if %isTwo {
      linalg.matmul ins(%kept, %x : !m, !m) outs(%d : !m)
    } else {
      scf.for %j = %c0 to %i step %c1 {
        linalg.matmul ins(%kept, %w : !m, !m) outs(%d : !m)
        %later = memref.alloc() : !m
        linalg.copy ins(%d : !m) outs(%later : !m)
        linalg.matmul ins(%later, %x : !m, !m) outs(%d : !m)
      }
    }
    linalg.matmul ins(%x, %w : !m, !m) outs(%d : !m)
    %next = arith.addi %value, %seven : i32
    scf.yield %next : i32
  }
  scf.for %i = %c0 to %c2 step %c1 {
    linalg.matmul ins(%w, %x : !m, !m) outs(%d : !m)
  }
  return
}

// One temporary is last used before the other is first, but both must last.
// CHECK: @keeps_temporaries_apart: check passed
func.func @keeps_temporaries_apart(%x: !m, %w: !m, %d: !m, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %early = memref.alloc() : !m
  %late = memref.alloc() : !m
  linalg.copy ins(%x : !m) outs(%early : !m)
  scf.for %i = %c0 to %n step %c1 {
    linalg.matmul ins(%early, %w : !m, !m) outs(%d : !m)
    linalg.copy ins(%d : !m) outs(%late : !m)
    linalg.matmul ins(%late, %w : !m, !m) outs(%d : !m)
  }
  return
}

// The scratch is largest in the first iteration.
// CHECK: @shrinks: check passed
func.func @shrinks(%x: memref<64x8xi32>, %w: !m, %d: memref<64x8xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %rows = affine.apply affine_map<(i) -> (64 - 16 * i)>(%i)
    %from = memref.subview %x[0, 0] [%rows, 8] [1, 1] : memref<64x8xi32> to memref<?x8xi32, strided<[8, 1]>>
    %to = memref.subview %d[0, 0] [%rows, 8] [1, 1] : memref<64x8xi32> to memref<?x8xi32, strided<[8, 1]>>
    %sum = memref.alloc(%rows) : memref<?x8xi32>
    linalg.add ins(%from, %to : memref<?x8xi32, strided<[8, 1]>>, memref<?x8xi32, strided<[8, 1]>>) outs(%sum : memref<?x8xi32>)
    linalg.matmul ins(%sum, %w : memref<?x8xi32>, !m) outs(%to : memref<?x8xi32, strided<[8, 1]>>)
  }
  return
}

// CHECK: @runs_parallel_loops_in_order: check passed
!view = memref<8x8xi32, strided<[8, 1], offset: ?>>
func.func @runs_parallel_loops_in_order(%x: memref<4x8x8xi32>, %w: !m, %d: memref<4x8x8xi32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.forall (%i) in (%n) {
    %from = memref.subview %x[%i, 0, 0] [1, 8, 8] [1, 1, 1] : memref<4x8x8xi32> to !view
    %to = memref.subview %d[%i, 0, 0] [1, 8, 8] [1, 1, 1] : memref<4x8x8xi32> to !view
    linalg.matmul ins(%from, %w : !view, !m) outs(%to : !view)
  }
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %from = memref.subview %d[%i, 0, 0] [1, 8, 8] [1, 1, 1] : memref<4x8x8xi32> to !view
    %to = memref.subview %x[%i, 0, 0] [1, 8, 8] [1, 1, 1] : memref<4x8x8xi32> to !view
    linalg.matmul ins(%from, %w : !view, !m) outs(%to : !view)
  }
  return
}

// No linalg op: one thread runs the whole loop.
// CHECK: @scans: check passed
func.func @scans(%x: tensor<8xi32>, %n: index) -> tensor<8xi32> {
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%sums = %x) -> tensor<8xi32> {
    %previous = arith.subi %i, %c1 : index
    %a = tensor.extract %sums[%previous] : tensor<8xi32>
    %b = tensor.extract %sums[%i] : tensor<8xi32>
    %sum = arith.addi %a, %b : i32
    %more = tensor.insert %sum into %sums[%i] : tensor<8xi32>
    scf.yield %more : tensor<8xi32>
  }
  return %y : tensor<8xi32>
}

func.func private @multiply(%a: !x, %b: !x) -> !x {
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : !x
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : !x) -> !x
  %p = linalg.matmul ins(%a, %b : !x, !x) outs(%zeros : !x) -> !x
  return %p : !x
}
