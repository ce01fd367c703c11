// RUN: splitk-opt %s --splitk-host-to-llvm --split-input-file --verify-diagnostics | FileCheck %s

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, assembly = "">]
  func.func private @library(memref<4xf32> {splitk.device})

  // CHECK-LABEL: llvm.func @only_what_kernels_use_moves
  //       CHECK:   llvm.call @malloc
  //       CHECK:   llvm.call @mgpuMemAlloc
  //       CHECK:   llvm.call @launches
  //       CHECK:   llvm.call @mgpuMemFree
  //       CHECK:   llvm.call @mgpuMemAlloc
  //       CHECK:   llvm.call @library
  //       CHECK:   llvm.call @mgpuMemFree
  func.func @only_what_kernels_use_moves(%x: f32) {
    %host = memref.alloc() : memref<f32>
    memref.store %x, %host[] : memref<f32>
    %first = memref.alloc() : memref<4xf32>
    call @launches(%first) : (memref<4xf32>) -> ()
    %second = memref.alloc() : memref<4xf32>
    call @library(%second) : (memref<4xf32>) -> ()
    return
  }

  func.func @launches(%buffer: memref<4xf32>) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%buffer : memref<4xf32>)
    return
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, assembly = "">]
  func.func @reads(%buffer: memref<f32>, %n: index) -> f32 {
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%buffer : memref<f32>)
    // expected-error @below {{runs on the host, but kernels use its operand 0; copy that with gpu.memcpy, or let splitk-launch-generic}}
    %x = memref.load %buffer[] : memref<f32>
    return %x : f32
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, assembly = "">]
  func.func private @printMemrefF32(memref<*xf32>)
  func.func @prints(%buffer: memref<f32>, %n: index) {
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%buffer : memref<f32>)
    %any = memref.cast %buffer : memref<f32> to memref<*xf32>
    // expected-error @below {{copy that with gpu.memcpy, or mark the callee's argument splitk.device}}
    call @printMemrefF32(%any) : (memref<*xf32>) -> ()
    return
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, assembly = "">]
  func.func @is_async(%n: index) {
    // expected-error @below {{leave out gpu-async-region, and choose the stream with splitkHostSetStream}}
    %token = gpu.launch_func async @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) {splitk.accesses = array<i32>}
    return
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, assembly = "">]
  memref.global "private" @state : memref<f32> = uninitialized
  func.func @has_state(%n: index) {
    // expected-error @below {{must read a constant with the identity layout}}
    %state = memref.get_global @state : memref<f32>
    gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%state : memref<f32>)
    return
  }
}
