// LLVM cannot select this for sm_75. That is a message and status 1, not a crash.
// RUN: not splitk-opt %s --splitk-emit-binary 2>&1 | FileCheck %s

// CHECK: error: Cannot select
gpu.module @kernels [#nvvm.target<chip = "sm_75", features = "+ptx70">] {
  llvm.func @kernel() attributes {nvvm.kernel} {
    nvvm.cp.async.commit.group
    llvm.return
  }
}
