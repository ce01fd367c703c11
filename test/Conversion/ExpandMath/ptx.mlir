// Every op compiles in every type, for the oldest chip and a new one, with no
// call and no fused rounding.

// DEFINE: %{type} =
// DEFINE: %{ptx} = sed 's/f32/%{type}/g' %s | splitk-opt --splitk-expand-math \
// DEFINE:   | mlir-opt --convert-gpu-to-nvvm --reconcile-unrealized-casts \
// DEFINE:       --nvvm-attach-target='chip=sm_75 features=+ptx70 O=3' \
// DEFINE:       --nvvm-attach-target='chip=sm_90 features=+ptx80 O=3' \
// DEFINE:       --gpu-module-to-binary=format=isa \
// DEFINE:   | FileCheck %s --implicit-check-not=__nv_ --implicit-check-not=.extern \
// DEFINE:       --implicit-check-not='{{(add|mul)\.b?f[0-9]}}'

// REDEFINE: %{type} = f32
// RUN: %{ptx}
// REDEFINE: %{type} = f64
// RUN: %{ptx}
// REDEFINE: %{type} = f16
// RUN: %{ptx}
// REDEFINE: %{type} = bf16
// RUN: %{ptx}
// REDEFINE: %{type} = f8E4M3FN
// RUN: %{ptx}

// CHECK: .target sm_75
// CHECK: .target sm_90

gpu.module @kernels {
  gpu.func @every_op(%x: f32, %y: f32, %n: i32, %m: i32, %out: memref<f32>) kernel {
    %0 = arith.mulf %x, %y fastmath<fast> : f32
    %1 = arith.addf %0, %y fastmath<fast> : f32
    %2 = arith.divf %1, %y : f32
    %3 = arith.maximumf %2, %y : f32
    %4 = arith.minnumf %3, %x : f32
    %5 = arith.minimumf %4, %1 : f32
    %6 = arith.maxnumf %5, %0 : f32
    %7 = math.exp %6 : f32
    %8 = math.log1p %7 : f32
    %9 = math.tanh %8 : f32
    %10 = math.erf %9 : f32
    %11 = math.sin %10 : f32
    %12 = math.powf %11, %y : f32
    %13 = math.atan2 %12, %y : f32
    %14 = math.rsqrt %13 : f32
    %15 = math.sqrt %14 : f32
    %16 = math.fma %15, %x, %y : f32
    %17 = math.round %16 : f32
    %18 = math.clampf %17 to [%x, %y] : f32
    %19 = math.roundeven %18 : f32
    %20 = math.copysign %19, %y : f32
    %21 = math.floor %20 : f32
    %22 = math.absf %21 : f32
    %23 = math.ceil %22 : f32
    %24 = math.trunc %x : f32
    %25 = arith.negf %24 : f32

    %i0 = arith.fptosi %25 : f32 to i32
    %i1 = arith.ceildivsi %i0, %n : i32
    %i2 = arith.floordivsi %i1, %m : i32
    %i3 = arith.ceildivui %i2, %n : i32
    %i4 = math.ctlz %i3 : i32
    %i5 = math.ipowi %m, %i4 : i32
    %i6 = math.cttz %i5 : i32
    %i7 = math.ctpop %i6 : i32
    %26 = math.fpowi %23, %i7 : f32, i32
    %27 = arith.sitofp %i5 : i32 to f32

    %normal = math.isnormal %x : f32
    %nan = math.isnan %y : f32
    %infinite = math.isinf %26 : f32
    %28 = arith.select %normal, %26, %27 : f32
    %29 = arith.select %nan, %x, %28 : f32
    %30 = arith.select %infinite, %y, %29 : f32
    memref.store %30, %out[] : memref<f32>
    gpu.return
  }
}
