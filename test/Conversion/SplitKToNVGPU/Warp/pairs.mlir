// RUN: splitk-opt %s --splitk-pair-elements --cse | FileCheck %s

// CHECK-LABEL: @two_nibbles_less_eight
//   CHECK-NOT:   arith.sitofp
//       CHECK:   %[[BOTH:.+]] = nvvm.prmt
//       CHECK:   llvm.inline_asm "lop3.b32 {{.+}} %[[BOTH]],
//       CHECK:   arith.constant dense<[1.032000e+03, 7.200000e+01]> : vector<2xf16>
//       CHECK:   %[[WHOLE:.+]] = arith.subf {{.+}} : vector<2xf16>
//       CHECK:   %[[SCALED:.+]] = arith.mulf %[[WHOLE]], {{.+}} : vector<2xf16>
//       CHECK:   return %[[SCALED]]
func.func @two_nibbles_less_eight(%word: i32, %scale: f16) -> vector<2xf16> {
  %c4 = arith.constant 4 : i32
  %c8 = arith.constant 8 : i32
  %c15 = arith.constant 15 : i32
  %moved = arith.shrui %word, %c4 : i32
  %q0 = arith.andi %word, %c15 : i32
  %q1 = arith.andi %moved, %c15 : i32
  %d0 = arith.subi %q0, %c8 : i32
  %d1 = arith.subi %q1, %c8 : i32
  %f0 = arith.sitofp %d0 : i32 to f16
  %f1 = arith.sitofp %d1 : i32 to f16
  %w0 = arith.mulf %f0, %scale : f16
  %w1 = arith.mulf %f1, %scale : f16
  %pair = vector.from_elements %w0, %w1 : vector<2xf16>
  return %pair : vector<2xf16>
}

// CHECK-LABEL: @wide_integers_stay
// CHECK-COUNT-2: arith.sitofp {{.+}} : i16 to bf16
func.func @wide_integers_stay(%x: i16, %y: i16) -> vector<2xbf16> {
  %f0 = arith.sitofp %x : i16 to bf16
  %f1 = arith.sitofp %y : i16 to bf16
  %pair = vector.from_elements %f0, %f1 : vector<2xbf16>
  return %pair : vector<2xbf16>
}

// To round the f32 first would change the product.
// CHECK-LABEL: @wide_factors_stay
// CHECK-COUNT-2: arith.mulf {{.+}} : f32
func.func @wide_factors_stay(%x: f16, %y: f16, %scale: f32) -> vector<2xf16> {
  %x32 = arith.extf %x : f16 to f32
  %y32 = arith.extf %y : f16 to f32
  %p0 = arith.mulf %x32, %scale : f32
  %p1 = arith.mulf %y32, %scale : f32
  %f0 = arith.truncf %p0 : f32 to f16
  %f1 = arith.truncf %p1 : f32 to f16
  %pair = vector.from_elements %f0, %f1 : vector<2xf16>
  return %pair : vector<2xf16>
}

// CHECK-LABEL: @shuffles
//       CHECK:   %[[MOVED:.+]] = arith.shrui
//       CHECK:   %[[CODE:.+]] = arith.andi
//       CHECK:   nvvm.shfl.sync idx %{{.+}}, %{{.+}}, %[[MOVED]],
//       CHECK:   nvvm.shfl.sync idx %{{.+}}, %{{.+}}, %[[CODE]],
func.func @shuffles(%word: i32, %table: i32) -> (i32, i32) {
  %all = arith.constant -1 : i32
  %c4 = arith.constant 4 : i32
  %c15 = arith.constant 15 : i32
  %in_16 = arith.constant 0x101f : i32
  %in_32 = arith.constant 0x1f : i32
  %moved = arith.shrui %word, %c4 : i32
  %code = arith.andi %moved, %c15 : i32
  %needs_no_mask = nvvm.shfl.sync idx %all, %table, %code, %in_16 : i32 -> i32
  %needs_it = nvvm.shfl.sync idx %all, %table, %code, %in_32 : i32 -> i32
  return %needs_no_mask, %needs_it : i32, i32
}
