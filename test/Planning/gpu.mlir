// Plans fit the GPU at hand, and without one the chip's usual GPU.

// DEFINE: %{compile} = splitk-compile %s --chip sm_90a --explain
// DEFINE: %{run} = %mock-gpu MOCK_CUDA_CHIP=90 MOCK_CUDA_SMS=30 splitk-run %s --max-cluster-size 8 --explain
// RUN: %{compile} > %t.usual
// RUN: %{compile} --gpu 'A: slice:30:232448' > %t.small
// RUN: grep 'on 132 multiprocessors' %t.usual
// RUN: grep 'on 30 multiprocessors' %t.small
// RUN: grep 'plan:' %t.small > %t.plan
// RUN: not grep -F -f %t.plan %t.usual
// RUN: %{run} | grep -F -f %t.plan
// RUN: %{run} --gpu H100:132:232448 | grep 'on 132 multiprocessors'
// RUN: %{compile} --gpu One:1:232448 | grep 'on 1 multiprocessors'

// RUN: %{compile} --gpu Cramped:132:9999 | FileCheck %s --check-prefix=CRAMPED
// CRAMPED: with {{[0-9]{1,4} bytes}} of shared memory
// RUN: not %{compile} --gpu Cramped:132:9999 --plan 'block = 64x64x64, stages = 4' 2>&1 | grep 'and this GPU has 9999'

// The batch-invariant order of addition is the same on any GPU. Half of the
// depth cuts equal slices in the same places.
// RUN: %{compile} --batch-invariant > %t
// RUN: %{run} --batch-invariant >> %t
// RUN: FileCheck %s --check-prefix=ORDER < %t
// ORDER: plan: {{.*}} block = {{[0-9]+x[0-9]+x(64|128)}}, {{.*}} partitions = [[SLICES:[0-9]+]],
// ORDER: plan: {{.*}} block = {{[0-9]+x[0-9]+x(64|128)}}, {{.*}} partitions = [[SLICES]],

// RUN: not %{compile} --gpu H100 2>&1 | FileCheck %s --check-prefix=BAD
// RUN: not %{compile} --gpu H100:0:232448 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: a GPU is its name, 1 to 4096 multiprocessors {{.*}} but got 'H100

func.func @deep(%a: memref<16x32768xf16>, %b: memref<32768x64xf16>, %d: memref<16x64xf32>) {
  splitk.gemm ins(%a, %b : memref<16x32768xf16>, memref<32768x64xf16>) outs(%d : memref<16x64xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
