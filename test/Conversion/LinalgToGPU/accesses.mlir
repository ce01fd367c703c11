// RUN: splitk-compile %s --chip sm_90a | FileCheck %s
// RUN: splitk-run %s --device emulator --chip sm_90a --check | FileCheck %s --check-prefix=RUNS
// RUN: splitk-run %s --device emulator --check --function any_layout --offset 3 | FileCheck %s --check-prefix=ONE
// RUN: splitk-run %s --device emulator --check --function any_layout --padding 1 | FileCheck %s --check-prefix=ONE
// RUN: splitk-run %s --device emulator --check --function any_layout --dynamic-size 13 | FileCheck %s --check-prefix=ONE
// RUN: splitk-run %s --device emulator --check --function any_layout --strides 0=-48x1 | FileCheck %s --check-prefix=ONE
// RUN: splitk-opt %s --splitk-launch-generic | FileCheck %s --check-prefix=HOST

// RUNS-COUNT-5: check passed
// ONE: check passed

#all = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
#column = affine_map<(m, n) -> (n)>

// One trip to memory: the weights are asked for early, and no load follows the reduction.
//  HOST-LABEL: func @scales_rows
//        HOST:   cf.assert {{.+}} "the address of operand 0 of linalg.reduce must be a multiple of 16 bytes
// CHECK-LABEL: .entry scales_rows
//       CHECK:   prefetch.global.L2
//       CHECK:   griddepcontrol.wait
// CHECK-COUNT-4: ld.global.v{{4.b32|2.b64}}
//   CHECK-NOT:   ld.global
// CHECK-COUNT-5: shfl.sync.bfly
//   CHECK-NOT:   ld.global
// CHECK-COUNT-2: st.global.v{{4.b32|2.b64}}
func.func @scales_rows(%x: memref<2x2048xf16>, %w: memref<2048xf16>, %y: memref<2x2048xf16>) {
  %zero = arith.constant 0.0 : f16
  %most = memref.alloc() : memref<2xf16>
  linalg.fill ins(%zero : f16) outs(%most : memref<2xf16>)
  linalg.reduce { arith.maximumf } ins(%x : memref<2x2048xf16>) outs(%most : memref<2xf16>) dimensions = [1]
  linalg.generic {indexing_maps = [#all, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %most, %w : memref<2x2048xf16>, memref<2xf16>, memref<2048xf16>) outs(%y : memref<2x2048xf16>) {
  ^bb0(%in: f16, %scale: f16, %weight: f16, %out: f16):
    %scaled = arith.mulf %in, %scale : f16
    %result = arith.mulf %scaled, %weight : f16
    linalg.yield %result : f16
  }
  return
}

// CHECK-LABEL: .entry broadcasts
//   CHECK-NOT:   {{(div|rem|mul.hi).[us]64}}
//       CHECK:   ld.global.v{{4.b32|2.b64}}
//       CHECK:   st.global.v{{4.b32|2.b64}}
func.func @broadcasts(%x: memref<1000xf16>, %y: memref<67x1000xf16>) {
  linalg.broadcast ins(%x : memref<1000xf16>) outs(%y : memref<67x1000xf16>) dimensions = [0]
  return
}

// CHECK-LABEL: .entry misaligned
//   CHECK-NOT:   ld.global.{{v|b32|b64}}
//       CHECK:   st.global.v{{4.b32|2.b64}}
func.func @misaligned(%x: memref<?x64xf16> {splitk.alignment = 2}, %y: memref<?x64xf16>) {
  linalg.copy ins(%x : memref<?x64xf16>) outs(%y : memref<?x64xf16>)
  return
}

// CHECK-LABEL: .entry looks_up_rows
//       CHECK:   ld.global.v{{4.b32|2.b64}}
func.func @looks_up_rows(%tokens: memref<?xi32>, %table: memref<10x64xf16>, %y: memref<?x64xf16>) {
  linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%tokens : memref<?xi32>) outs(%y : memref<?x64xf16>) {
  ^bb0(%token: i32, %out: f16):
    %m = arith.index_cast %token : i32 to index
    %n = linalg.index 1 : index
    %element = memref.load %table[%m, %n] : memref<10x64xf16>
    linalg.yield %element : f16
  }
  return
}

// CHECK-LABEL: .entry any_layout
//       CHECK:   ld.global.v{{4.b32|2.b64}}
// CHECK-LABEL: .entry any_layout
//   CHECK-NOT:   ld.global.{{v|b64}}
func.func @any_layout(%x: memref<?x?xf32, strided<[?, 1], offset: ?>>, %sums: memref<?xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x?xf32, strided<[?, 1], offset: ?>>) outs(%sums : memref<?xf32>) dimensions = [1]
  return
}
