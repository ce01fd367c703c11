// y = factor * x, written at the lowest level that the tools take.
module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_80", features = "+ptx70">] {
    llvm.func @scale(%0: !llvm.ptr, %x: !llvm.ptr, %1: i64, %2: i64, %stride: i64,
                     %3: !llvm.ptr, %y: !llvm.ptr, %4: i64, %5: i64, %6: i64,
                     %factor: f32) attributes {gpu.kernel, nvvm.kernel} {
      %block = nvvm.read.ptx.sreg.ctaid.x : i32
      %i = llvm.zext %block : i32 to i64
      %at = llvm.mul %i, %stride : i64
      %from = llvm.getelementptr %x[%at] : (!llvm.ptr, i64) -> !llvm.ptr, f32
      %to = llvm.getelementptr %y[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
      %value = llvm.load %from : !llvm.ptr -> f32
      %scaled = llvm.fmul %value, %factor : f32
      llvm.store %scaled, %to : f32, !llvm.ptr
      llvm.return
    }
  }
  func.func @scale(%x: memref<?xf32, strided<[?]>> {splitk.input = dense<[1.0, 2.5, -3.0]> : tensor<3xf32>},
                   %factor: f32 {splitk.input = 2.0 : f32}) -> memref<?xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = memref.dim %x, %c0 : memref<?xf32, strided<[?]>>
    %y = memref.alloc(%n) : memref<?xf32>
    gpu.launch_func @kernels::@scale blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%x : memref<?xf32, strided<[?]>>, %y : memref<?xf32>, %factor : f32)
    return %y : memref<?xf32>
  }
}
