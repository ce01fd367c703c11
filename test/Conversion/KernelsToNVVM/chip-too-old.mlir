// RUN: splitk-opt %s --splitk-attach-target=chip=sm_75 --verify-diagnostics

gpu.module @kernels {
  gpu.func @k() kernel {
    // expected-error @below {{takes sm_90, but the chip is sm_75}}
    nvvm.griddepcontrol wait
    gpu.return
  }
}
