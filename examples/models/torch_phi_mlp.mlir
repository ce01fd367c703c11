#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @torch_phi_mlp(%arg0: tensor<1x2x128xbf16>, %arg1: tensor<128xbf16>, %arg2: tensor<192x128xbf16>, %arg3: tensor<128x96xbf16>) -> tensor<1x2x128xbf16> {
    %c2_i64 = arith.constant 2 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 9.9999999999999995E-7 : f64
    %cst_2 = arith.constant 1.280000e+02 : f32
    %0 = tensor.empty() : tensor<1x2x128xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<1x2x128xbf16>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %33 = arith.extf %in : bf16 to f32
      linalg.yield %33 : f32
    } -> tensor<1x2x128xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<1x2x128xf32>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %33 : f32
    } -> tensor<1x2x128xf32>
    %3 = tensor.empty() : tensor<1x2x1xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%2 : tensor<1x2x128xf32>) outs(%4 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = arith.addf %in, %out : f32
      linalg.yield %33 : f32
    } -> tensor<1x2x1xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<1x2x1xf32>) outs(%3 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = arith.divf %in, %cst_2 : f32
      linalg.yield %33 : f32
    } -> tensor<1x2x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<1x2x1xf32>) outs(%3 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = arith.truncf %cst_1 : f64 to f32
      %34 = arith.addf %in, %33 : f32
      linalg.yield %34 : f32
    } -> tensor<1x2x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7 : tensor<1x2x1xf32>) outs(%3 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = math.rsqrt %in : f32
      linalg.yield %33 : f32
    } -> tensor<1x2x1xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %8 : tensor<1x2x128xf32>, tensor<1x2x1xf32>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %33 = arith.mulf %in, %in_7 : f32
      linalg.yield %33 : f32
    } -> tensor<1x2x128xf32>
    %10 = tensor.empty() : tensor<1x2x128xbf16>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<1x2x128xf32>) outs(%10 : tensor<1x2x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %33 = arith.truncf %in : f32 to bf16
      linalg.yield %33 : bf16
    } -> tensor<1x2x128xbf16>
    %12 = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg1, %11 : tensor<128xbf16>, tensor<1x2x128xbf16>) outs(%10 : tensor<1x2x128xbf16>) {
    ^bb0(%in: bf16, %in_7: bf16, %out: bf16):
      %33 = arith.mulf %in, %in_7 : bf16
      linalg.yield %33 : bf16
    } -> tensor<1x2x128xbf16>
    %13 = tensor.empty() : tensor<128x192xbf16>
    %transposed = linalg.transpose ins(%arg2 : tensor<192x128xbf16>) outs(%13 : tensor<128x192xbf16>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %12 [[0, 1], [2]] : tensor<1x2x128xbf16> into tensor<2x128xbf16>
    %14 = tensor.empty() : tensor<2x192xf32>
    %15 = linalg.fill ins(%cst : f32) outs(%14 : tensor<2x192xf32>) -> tensor<2x192xf32>
    %16 = linalg.matmul ins(%collapsed, %transposed : tensor<2x128xbf16>, tensor<128x192xbf16>) outs(%15 : tensor<2x192xf32>) -> tensor<2x192xf32>
    %17 = tensor.empty() : tensor<2x192xbf16>
    %18 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<2x192xf32>) outs(%17 : tensor<2x192xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %33 = arith.truncf %in : f32 to bf16
      linalg.yield %33 : bf16
    } -> tensor<2x192xbf16>
    %expanded = tensor.expand_shape %18 [[0, 1], [2]] output_shape [1, 2, 192] : tensor<2x192xbf16> into tensor<1x2x192xbf16>
    %extracted_slice = tensor.extract_slice %expanded[0, 0, 0] [1, 2, 96] [1, 1, 1] : tensor<1x2x192xbf16> to tensor<1x2x96xbf16>
    %extracted_slice_3 = tensor.extract_slice %expanded[0, 0, 96] [1, 2, 96] [1, 1, 1] : tensor<1x2x192xbf16> to tensor<1x2x96xbf16>
    %19 = tensor.empty() : tensor<1x2x96xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice : tensor<1x2x96xbf16>) outs(%19 : tensor<1x2x96xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %33 = arith.extf %in : bf16 to f32
      linalg.yield %33 : f32
    } -> tensor<1x2x96xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20 : tensor<1x2x96xf32>) outs(%19 : tensor<1x2x96xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = arith.negf %in : f32
      %34 = math.exp %33 : f32
      %35 = arith.addf %34, %cst_0 : f32
      %36 = arith.divf %cst_0, %35 : f32
      linalg.yield %36 : f32
    } -> tensor<1x2x96xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20, %21 : tensor<1x2x96xf32>, tensor<1x2x96xf32>) outs(%19 : tensor<1x2x96xf32>) {
    ^bb0(%in: f32, %in_7: f32, %out: f32):
      %33 = arith.mulf %in, %in_7 : f32
      linalg.yield %33 : f32
    } -> tensor<1x2x96xf32>
    %23 = tensor.empty() : tensor<1x2x96xbf16>
    %24 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22 : tensor<1x2x96xf32>) outs(%23 : tensor<1x2x96xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %33 = arith.truncf %in : f32 to bf16
      linalg.yield %33 : bf16
    } -> tensor<1x2x96xbf16>
    %25 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%extracted_slice_3, %24 : tensor<1x2x96xbf16>, tensor<1x2x96xbf16>) outs(%23 : tensor<1x2x96xbf16>) {
    ^bb0(%in: bf16, %in_7: bf16, %out: bf16):
      %33 = arith.mulf %in, %in_7 : bf16
      linalg.yield %33 : bf16
    } -> tensor<1x2x96xbf16>
    %26 = tensor.empty() : tensor<96x128xbf16>
    %transposed_4 = linalg.transpose ins(%arg3 : tensor<128x96xbf16>) outs(%26 : tensor<96x128xbf16>) permutation = [1, 0] 
    %collapsed_5 = tensor.collapse_shape %25 [[0, 1], [2]] : tensor<1x2x96xbf16> into tensor<2x96xbf16>
    %27 = tensor.empty() : tensor<2x128xf32>
    %28 = linalg.fill ins(%cst : f32) outs(%27 : tensor<2x128xf32>) -> tensor<2x128xf32>
    %29 = linalg.matmul ins(%collapsed_5, %transposed_4 : tensor<2x96xbf16>, tensor<96x128xbf16>) outs(%28 : tensor<2x128xf32>) -> tensor<2x128xf32>
    %30 = tensor.empty() : tensor<2x128xbf16>
    %31 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%29 : tensor<2x128xf32>) outs(%30 : tensor<2x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %33 = arith.truncf %in : f32 to bf16
      linalg.yield %33 : bf16
    } -> tensor<2x128xbf16>
    %expanded_6 = tensor.expand_shape %31 [[0, 1], [2]] output_shape [1, 2, 128] : tensor<2x128xbf16> into tensor<1x2x128xbf16>
    %32 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %expanded_6 : tensor<1x2x128xbf16>, tensor<1x2x128xbf16>) outs(%10 : tensor<1x2x128xbf16>) {
    ^bb0(%in: bf16, %in_7: bf16, %out: bf16):
      %33 = arith.addf %in, %in_7 : bf16
      linalg.yield %33 : bf16
    } -> tensor<1x2x128xbf16>
    return %32 : tensor<1x2x128xbf16>
  }
}
