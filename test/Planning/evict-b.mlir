// RUN: splitk-opt %s --splitk-plan='chip=sm_90a pins={main_loop = wgmma}' | FileCheck %s
// RUN: splitk-compile %s --chip sm_90a --plan 'main_loop = wgmma' | FileCheck %s --check-prefix=PTX
// RUN: splitk-compile %s --chip sm_90a --plan 'main_loop = wgmma, evict_b = false' | not grep evict_first
// RUN: splitk-compile %s --chip sm_90a --plan 'main_loop = wgmma, evict_b = true' --emit cubin -o %t
// RUN: splitk-run %s --chip sm_90a --plan 'main_loop = wgmma' --function few_rows --device emulator --check

#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>

// CHECK-LABEL: @few_rows
//       CHECK: evict_b = true
//         PTX: createpolicy.fractional.L2::evict_first.b64 [[POLICY:%rd[0-9]+]];
//         PTX: cp.async.bulk.tensor{{.+}}.L2::cache_hint {{.+}}, [[POLICY]];
func.func @few_rows(%x: memref<8x512xf16>, %w: memref<128x512xf16>, %y: memref<8x128xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d]} ins(%x, %w : memref<8x512xf16>, memref<128x512xf16>) outs(%y : memref<8x128xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}

// Other blocks will read the same lines later.
// CHECK-LABEL: @many_rows
//   CHECK-NOT: evict_b
func.func @many_rows(%x: memref<8192x512xf16>, %w: memref<4096x512xf16>, %y: memref<8192x4096xf32>) {
  splitk.gemm {indexing_maps = [#a, #b, #d]}
      ins(%x, %w : memref<8192x512xf16>, memref<4096x512xf16>) outs(%y : memref<8192x4096xf32>) {
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }
  return
}
