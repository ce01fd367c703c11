// Four slices of 65536 x 65536 f32 sums take 2^36 bytes, and nothing wraps.
// RUN: splitk-compile %s --chip sm_80 --partitions 4 --combine parallel --emit manifest | FileCheck %s
// RUN: not splitk-run %s --device emulator --partitions 4 --combine parallel 2>&1 | FileCheck %s --check-prefix=MEMORY

// CHECK: "scratch_bytes": 68719476736,
// MEMORY: error: @huge: the buffers take 82048 MiB, but the limit is 8192 MiB
func.func @huge(%a: memref<65536x512xf16>, %b: memref<512x65536xf16>, %c: memref<65536x65536xf32>) {
  linalg.matmul ins(%a, %b : memref<65536x512xf16>, memref<512x65536xf16>)
                outs(%c : memref<65536x65536xf32>)
  return
}
