#map = affine_map<(d0, d1, d2, d3) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @torch_moe_gate_up(%arg0: tensor<2x128xbf16>, %arg1: tensor<2x3xi64>, %arg2: tensor<5x64x128xbf16>) -> tensor<2x3x32xbf16> {
    %c0_i64 = arith.constant 0 : i64
    %c5_i64 = arith.constant 5 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %0 = tensor.empty() : tensor<2x3x64x128xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%arg1 : tensor<2x3xi64>) outs(%0 : tensor<2x3x64x128xbf16>) {
    ^bb0(%in: i64, %out: bf16):
      %16 = arith.cmpi slt, %in, %c0_i64 : i64
      %17 = arith.addi %in, %c5_i64 : i64
      %18 = arith.select %16, %17, %in : i64
      %19 = arith.index_cast %18 : i64 to index
      %20 = linalg.index 2 : index
      %21 = linalg.index 3 : index
      %extracted = tensor.extract %arg2[%19, %20, %21] : tensor<5x64x128xbf16>
      linalg.yield %extracted : bf16
    } -> tensor<2x3x64x128xbf16>
    %expanded = tensor.expand_shape %arg0 [[0], [1, 2]] output_shape [2, 1, 128] : tensor<2x128xbf16> into tensor<2x1x128xbf16>
    %2 = tensor.empty() : tensor<2x128x3x64xbf16>
    %transposed = linalg.transpose ins(%1 : tensor<2x3x64x128xbf16>) outs(%2 : tensor<2x128x3x64xbf16>) permutation = [0, 3, 1, 2] 
    %collapsed = tensor.collapse_shape %transposed [[0], [1], [2, 3]] : tensor<2x128x3x64xbf16> into tensor<2x128x192xbf16>
    %3 = tensor.empty() : tensor<2x1x192xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<2x1x192xf32>) -> tensor<2x1x192xf32>
    %5 = linalg.batch_matmul ins(%expanded, %collapsed : tensor<2x1x128xbf16>, tensor<2x128x192xbf16>) outs(%4 : tensor<2x1x192xf32>) -> tensor<2x1x192xf32>
    %6 = tensor.empty() : tensor<2x1x192xbf16>
    %7 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<2x1x192xf32>) outs(%6 : tensor<2x1x192xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %16 = arith.truncf %in : f32 to bf16
      linalg.yield %16 : bf16
    } -> tensor<2x1x192xbf16>
    %expanded_1 = tensor.expand_shape %7 [[0], [1], [2, 3]] output_shape [2, 1, 3, 64] : tensor<2x1x192xbf16> into tensor<2x1x3x64xbf16>
    %8 = tensor.empty() : tensor<2x3x64x1xbf16>
    %transposed_2 = linalg.transpose ins(%expanded_1 : tensor<2x1x3x64xbf16>) outs(%8 : tensor<2x3x64x1xbf16>) permutation = [0, 2, 3, 1] 
    %collapsed_3 = tensor.collapse_shape %transposed_2 [[0], [1], [2, 3]] : tensor<2x3x64x1xbf16> into tensor<2x3x64xbf16>
    %extracted_slice = tensor.extract_slice %collapsed_3[0, 0, 0] [2, 3, 32] [1, 1, 1] : tensor<2x3x64xbf16> to tensor<2x3x32xbf16>
    %extracted_slice_4 = tensor.extract_slice %collapsed_3[0, 0, 32] [2, 3, 32] [1, 1, 1] : tensor<2x3x64xbf16> to tensor<2x3x32xbf16>
    %9 = tensor.empty() : tensor<2x3x32xf32>
    %10 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice : tensor<2x3x32xbf16>) outs(%9 : tensor<2x3x32xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %16 = arith.extf %in : bf16 to f32
      linalg.yield %16 : f32
    } -> tensor<2x3x32xf32>
    %11 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%10 : tensor<2x3x32xf32>) outs(%9 : tensor<2x3x32xf32>) {
    ^bb0(%in: f32, %out: f32):
      %16 = arith.negf %in : f32
      %17 = math.exp %16 : f32
      %18 = arith.addf %17, %cst_0 : f32
      %19 = arith.divf %cst_0, %18 : f32
      linalg.yield %19 : f32
    } -> tensor<2x3x32xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%10, %11 : tensor<2x3x32xf32>, tensor<2x3x32xf32>) outs(%9 : tensor<2x3x32xf32>) {
    ^bb0(%in: f32, %in_5: f32, %out: f32):
      %16 = arith.mulf %in, %in_5 : f32
      linalg.yield %16 : f32
    } -> tensor<2x3x32xf32>
    %13 = tensor.empty() : tensor<2x3x32xbf16>
    %14 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%12 : tensor<2x3x32xf32>) outs(%13 : tensor<2x3x32xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %16 = arith.truncf %in : f32 to bf16
      linalg.yield %16 : bf16
    } -> tensor<2x3x32xbf16>
    %15 = linalg.generic {indexing_maps = [#map2, #map2, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%14, %extracted_slice_4 : tensor<2x3x32xbf16>, tensor<2x3x32xbf16>) outs(%13 : tensor<2x3x32xbf16>) {
    ^bb0(%in: bf16, %in_5: bf16, %out: bf16):
      %16 = arith.mulf %in, %in_5 : bf16
      linalg.yield %16 : bf16
    } -> tensor<2x3x32xbf16>
    return %15 : tensor<2x3x32xbf16>
  }
}
