#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<(d0) -> (d0)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @torch_layer_norm(%arg0: tensor<1x2x128xbf16>, %arg1: tensor<128xbf16>, %arg2: tensor<128xbf16>, %arg3: tensor<64x128xbf16>, %arg4: tensor<64xbf16>) -> tensor<1x2x64xbf16> {
    %cst = arith.constant 0.000000e+00 : f64
    %cst_0 = arith.constant 0.000000e+00 : f32
    %cst_1 = arith.constant 1.000000e-05 : f64
    %cst_2 = arith.constant 1.280000e+02 : f64
    %cst_3 = arith.constant 1.280000e+02 : f32
    %0 = tensor.empty() : tensor<1x2x128xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<1x2x128xbf16>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %38 = arith.extf %in : bf16 to f32
      linalg.yield %38 : f32
    } -> tensor<1x2x128xf32>
    %2 = tensor.empty() : tensor<1x2x128xf64>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<1x2x128xf32>) outs(%2 : tensor<1x2x128xf64>) {
    ^bb0(%in: f32, %out: f64):
      %38 = arith.extf %in : f32 to f64
      linalg.yield %38 : f64
    } -> tensor<1x2x128xf64>
    %4 = tensor.empty() : tensor<1x2x1xf64>
    %5 = linalg.fill ins(%cst : f64) outs(%4 : tensor<1x2x1xf64>) -> tensor<1x2x1xf64>
    %6 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%3 : tensor<1x2x128xf64>) outs(%5 : tensor<1x2x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %38 = arith.addf %in, %out : f64
      linalg.yield %38 : f64
    } -> tensor<1x2x1xf64>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<1x2x1xf64>) outs(%4 : tensor<1x2x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %38 = arith.divf %in, %cst_2 : f64
      linalg.yield %38 : f64
    } -> tensor<1x2x1xf64>
    %8 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%3, %7 : tensor<1x2x128xf64>, tensor<1x2x1xf64>) outs(%2 : tensor<1x2x128xf64>) {
    ^bb0(%in: f64, %in_4: f64, %out: f64):
      %38 = arith.subf %in, %in_4 : f64
      linalg.yield %38 : f64
    } -> tensor<1x2x128xf64>
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%8, %8 : tensor<1x2x128xf64>, tensor<1x2x128xf64>) outs(%2 : tensor<1x2x128xf64>) {
    ^bb0(%in: f64, %in_4: f64, %out: f64):
      %38 = arith.mulf %in, %in_4 : f64
      linalg.yield %38 : f64
    } -> tensor<1x2x128xf64>
    %10 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%9 : tensor<1x2x128xf64>) outs(%5 : tensor<1x2x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %38 = arith.addf %in, %out : f64
      linalg.yield %38 : f64
    } -> tensor<1x2x1xf64>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%10 : tensor<1x2x1xf64>) outs(%4 : tensor<1x2x1xf64>) {
    ^bb0(%in: f64, %out: f64):
      %38 = arith.divf %in, %cst_2 : f64
      linalg.yield %38 : f64
    } -> tensor<1x2x1xf64>
    %12 = tensor.empty() : tensor<1x2x1xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%11 : tensor<1x2x1xf64>) outs(%12 : tensor<1x2x1xf32>) {
    ^bb0(%in: f64, %out: f32):
      %38 = arith.truncf %in : f64 to f32
      linalg.yield %38 : f32
    } -> tensor<1x2x1xf32>
    %14 = linalg.fill ins(%cst_0 : f32) outs(%12 : tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%1 : tensor<1x2x128xf32>) outs(%14 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %38 = arith.addf %in, %out : f32
      linalg.yield %38 : f32
    } -> tensor<1x2x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%15 : tensor<1x2x1xf32>) outs(%12 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %38 = arith.divf %in, %cst_3 : f32
      linalg.yield %38 : f32
    } -> tensor<1x2x1xf32>
    %17 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<1x2x1xf32>) outs(%12 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %38 = arith.truncf %cst_1 : f64 to f32
      %39 = arith.addf %in, %38 : f32
      linalg.yield %39 : f32
    } -> tensor<1x2x1xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%17 : tensor<1x2x1xf32>) outs(%12 : tensor<1x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %38 = math.rsqrt %in : f32
      linalg.yield %38 : f32
    } -> tensor<1x2x1xf32>
    %19 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %16 : tensor<1x2x128xf32>, tensor<1x2x1xf32>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %38 = arith.subf %in, %in_4 : f32
      linalg.yield %38 : f32
    } -> tensor<1x2x128xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%19, %18 : tensor<1x2x128xf32>, tensor<1x2x1xf32>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %38 = arith.mulf %in, %in_4 : f32
      linalg.yield %38 : f32
    } -> tensor<1x2x128xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%20, %arg1 : tensor<1x2x128xf32>, tensor<128xbf16>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: f32, %in_4: bf16, %out: f32):
      %38 = arith.extf %in_4 : bf16 to f32
      %39 = arith.mulf %in, %38 : f32
      linalg.yield %39 : f32
    } -> tensor<1x2x128xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%21, %arg2 : tensor<1x2x128xf32>, tensor<128xbf16>) outs(%0 : tensor<1x2x128xf32>) {
    ^bb0(%in: f32, %in_4: bf16, %out: f32):
      %38 = arith.extf %in_4 : bf16 to f32
      %39 = arith.addf %in, %38 : f32
      linalg.yield %39 : f32
    } -> tensor<1x2x128xf32>
    %23 = tensor.empty() : tensor<1x2x128xbf16>
    %24 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22 : tensor<1x2x128xf32>) outs(%23 : tensor<1x2x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %38 = arith.truncf %in : f32 to bf16
      linalg.yield %38 : bf16
    } -> tensor<1x2x128xbf16>
    %collapsed = tensor.collapse_shape %24 [[0, 1], [2]] : tensor<1x2x128xbf16> into tensor<2x128xbf16>
    %25 = tensor.empty() : tensor<128x64xbf16>
    %transposed = linalg.transpose ins(%arg3 : tensor<64x128xbf16>) outs(%25 : tensor<128x64xbf16>) permutation = [1, 0] 
    %26 = tensor.empty() : tensor<64xf32>
    %27 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]} ins(%arg4 : tensor<64xbf16>) outs(%26 : tensor<64xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %38 = arith.extf %in : bf16 to f32
      linalg.yield %38 : f32
    } -> tensor<64xf32>
    %28 = tensor.empty() : tensor<2x128xf32>
    %29 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%collapsed : tensor<2x128xbf16>) outs(%28 : tensor<2x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %38 = arith.extf %in : bf16 to f32
      linalg.yield %38 : f32
    } -> tensor<2x128xf32>
    %30 = tensor.empty() : tensor<128x64xf32>
    %31 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%transposed : tensor<128x64xbf16>) outs(%30 : tensor<128x64xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %38 = arith.extf %in : bf16 to f32
      linalg.yield %38 : f32
    } -> tensor<128x64xf32>
    %32 = tensor.empty() : tensor<2x64xf32>
    %33 = linalg.fill ins(%cst_0 : f32) outs(%32 : tensor<2x64xf32>) -> tensor<2x64xf32>
    %34 = linalg.matmul ins(%29, %31 : tensor<2x128xf32>, tensor<128x64xf32>) outs(%33 : tensor<2x64xf32>) -> tensor<2x64xf32>
    %35 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%34, %27 : tensor<2x64xf32>, tensor<64xf32>) outs(%32 : tensor<2x64xf32>) {
    ^bb0(%in: f32, %in_4: f32, %out: f32):
      %38 = arith.addf %in, %in_4 : f32
      linalg.yield %38 : f32
    } -> tensor<2x64xf32>
    %36 = tensor.empty() : tensor<2x64xbf16>
    %37 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%35 : tensor<2x64xf32>) outs(%36 : tensor<2x64xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %38 = arith.truncf %in : f32 to bf16
      linalg.yield %38 : bf16
    } -> tensor<2x64xbf16>
    %expanded = tensor.expand_shape %37 [[0, 1], [2]] output_shape [1, 2, 64] : tensor<2x64xbf16> into tensor<1x2x64xbf16>
    return %expanded : tensor<1x2x64xbf16>
  }
}
