// Each block writes one element and copies the other's. The first to run finds the old
// value, and the second poison.

// RUN: splitk-run %s --device emulator --chip sm_80 --print | FileCheck %s
// CHECK: {{7, -1|-1, 7}}

!shared = memref<4xi32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module} {
  func.func @f(%x: memref<4xi32> {splitk.input = dense<7> : tensor<i32>}, %seen: memref<2xi32>) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %bytes = arith.constant 16 : i32
    gpu.launch_func @kernels::@k blocks in (%c2, %c1, %c1) threads in (%c1, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%x : memref<4xi32>, %seen : memref<2xi32>)
    return
  }

  gpu.module @kernels {
    gpu.func @k(%x: memref<4xi32>, %seen: memref<2xi32>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i32
      %block = gpu.block_id x
      %other = arith.subi %c1, %block : index
      %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %shared = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
      %copy = nvgpu.device_async_copy %x[%c0], %shared[%c0], 4 : memref<4xi32> to !shared
      %group = nvgpu.device_async_create_group %copy
      nvgpu.device_async_wait %group
      memref.store %one, %x[%block] : memref<4xi32>
      %value = memref.load %shared[%other] : !shared
      memref.store %value, %seen[%block] : memref<2xi32>
      gpu.return
    }
  }
}
