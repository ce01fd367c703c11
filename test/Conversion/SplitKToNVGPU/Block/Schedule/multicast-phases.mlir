// In a cluster of 2 by 2, a block takes nothing from the one diagonally across,
// and so can run a turn of the ring ahead of that one's producer.

// RUN: splitk-run %s --device emulator --check --chip sm_90a \
// RUN:   --plan 'block = 64x64x64, stages = 4, partitions = 1, multicast_m = 2, multicast_n = 2' | FileCheck %s

// CHECK: check passed
func.func @f(%a: memref<128x1024xf16>, %b: memref<1024x128xf16>, %d: memref<128x128xf32>) {
  linalg.matmul ins(%a, %b : memref<128x1024xf16>, memref<1024x128xf16>) outs(%d : memref<128x128xf32>)
  return
}
