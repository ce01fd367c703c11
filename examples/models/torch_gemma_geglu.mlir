#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0) -> (d0)>
#map3 = affine_map<(d0, d1, d2) -> (d2)>
#map4 = affine_map<(d0, d1) -> (d0, d1)>
#map5 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @torch_gemma_geglu(%arg0: tensor<2x2x128xbf16>, %arg1: tensor<128xbf16>, %arg2: tensor<64x128xbf16>, %arg3: tensor<64x128xbf16>, %arg4: tensor<64xbf16>, %arg5: tensor<64xbf16>) -> tensor<2x2x64xbf16> {
    %cst = arith.constant 0.000000e+00 : f32
    %c3_i64 = arith.constant 3 : i64
    %cst_0 = arith.constant 4.467770e-02 : bf16
    %cst_1 = arith.constant 7.968750e-01 : bf16
    %cst_2 = arith.constant 1.000000e+00 : bf16
    %cst_3 = arith.constant 5.000000e-01 : bf16
    %cst_4 = arith.constant 9.9999999999999995E-7 : f64
    %cst_5 = arith.constant 1.280000e+02 : f32
    %cst_6 = arith.constant 1.000000e+00 : f32
    %0 = tensor.empty() : tensor<2x2x128xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<2x2x128xbf16>) outs(%0 : tensor<2x2x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<2x2x128xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %1 : tensor<2x2x128xf32>, tensor<2x2x128xf32>) outs(%0 : tensor<2x2x128xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %37 = arith.mulf %in, %in_9 : f32
      linalg.yield %37 : f32
    } -> tensor<2x2x128xf32>
    %3 = tensor.empty() : tensor<2x2x1xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<2x2x1xf32>) -> tensor<2x2x1xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%2 : tensor<2x2x128xf32>) outs(%4 : tensor<2x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.addf %in, %out : f32
      linalg.yield %37 : f32
    } -> tensor<2x2x1xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<2x2x1xf32>) outs(%3 : tensor<2x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.divf %in, %cst_5 : f32
      linalg.yield %37 : f32
    } -> tensor<2x2x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<2x2x1xf32>) outs(%3 : tensor<2x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.truncf %cst_4 : f64 to f32
      %38 = arith.addf %in, %37 : f32
      linalg.yield %38 : f32
    } -> tensor<2x2x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7 : tensor<2x2x1xf32>) outs(%3 : tensor<2x2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = math.rsqrt %in : f32
      linalg.yield %37 : f32
    } -> tensor<2x2x1xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %8 : tensor<2x2x128xf32>, tensor<2x2x1xf32>) outs(%0 : tensor<2x2x128xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %37 = arith.mulf %in, %in_9 : f32
      linalg.yield %37 : f32
    } -> tensor<2x2x128xf32>
    %10 = tensor.empty() : tensor<128xf32>
    %11 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%arg1 : tensor<128xbf16>) outs(%10 : tensor<128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<128xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%11 : tensor<128xf32>) outs(%10 : tensor<128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %37 = arith.addf %in, %cst_6 : f32
      linalg.yield %37 : f32
    } -> tensor<128xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9, %12 : tensor<2x2x128xf32>, tensor<128xf32>) outs(%0 : tensor<2x2x128xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %37 = arith.mulf %in, %in_9 : f32
      linalg.yield %37 : f32
    } -> tensor<2x2x128xf32>
    %14 = tensor.empty() : tensor<2x2x128xbf16>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%13 : tensor<2x2x128xf32>) outs(%14 : tensor<2x2x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %37 = arith.truncf %in : f32 to bf16
      linalg.yield %37 : bf16
    } -> tensor<2x2x128xbf16>
    %collapsed = tensor.collapse_shape %15 [[0, 1], [2]] : tensor<2x2x128xbf16> into tensor<4x128xbf16>
    %16 = tensor.empty() : tensor<128x64xbf16>
    %transposed = linalg.transpose ins(%arg2 : tensor<64x128xbf16>) outs(%16 : tensor<128x64xbf16>) permutation = [1, 0] 
    %17 = tensor.empty() : tensor<64xf32>
    %18 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%arg4 : tensor<64xbf16>) outs(%17 : tensor<64xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<64xf32>
    %19 = tensor.empty() : tensor<4x128xf32>
    %20 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%collapsed : tensor<4x128xbf16>) outs(%19 : tensor<4x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<4x128xf32>
    %21 = tensor.empty() : tensor<128x64xf32>
    %22 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%transposed : tensor<128x64xbf16>) outs(%21 : tensor<128x64xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<128x64xf32>
    %23 = tensor.empty() : tensor<4x64xf32>
    %24 = linalg.fill ins(%cst : f32) outs(%23 : tensor<4x64xf32>) -> tensor<4x64xf32>
    %25 = linalg.matmul ins(%20, %22 : tensor<4x128xf32>, tensor<128x64xf32>) outs(%24 : tensor<4x64xf32>) -> tensor<4x64xf32>
    %26 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%25, %18 : tensor<4x64xf32>, tensor<64xf32>) outs(%23 : tensor<4x64xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %37 = arith.addf %in, %in_9 : f32
      linalg.yield %37 : f32
    } -> tensor<4x64xf32>
    %27 = tensor.empty() : tensor<4x64xbf16>
    %28 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%26 : tensor<4x64xf32>) outs(%27 : tensor<4x64xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %37 = arith.truncf %in : f32 to bf16
      linalg.yield %37 : bf16
    } -> tensor<4x64xbf16>
    %expanded = tensor.expand_shape %28 [[0, 1], [2]] output_shape [2, 2, 64] : tensor<4x64xbf16> into tensor<2x2x64xbf16>
    %29 = tensor.empty() : tensor<2x2x64xbf16>
    %30 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded : tensor<2x2x64xbf16>) outs(%29 : tensor<2x2x64xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %37 = math.fpowi %in, %c3_i64 : bf16, i64
      %38 = arith.mulf %37, %cst_0 : bf16
      %39 = arith.addf %in, %38 : bf16
      %40 = arith.mulf %39, %cst_1 : bf16
      %41 = math.tanh %40 : bf16
      %42 = arith.addf %41, %cst_2 : bf16
      %43 = arith.mulf %42, %cst_3 : bf16
      %44 = arith.mulf %in, %43 : bf16
      linalg.yield %44 : bf16
    } -> tensor<2x2x64xbf16>
    %transposed_7 = linalg.transpose ins(%arg3 : tensor<64x128xbf16>) outs(%16 : tensor<128x64xbf16>) permutation = [1, 0] 
    %31 = linalg.generic {indexing_maps = [#map2, #map2], iterator_types = ["parallel"]} ins(%arg5 : tensor<64xbf16>) outs(%17 : tensor<64xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<64xf32>
    %32 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%transposed_7 : tensor<128x64xbf16>) outs(%21 : tensor<128x64xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %37 = arith.extf %in : bf16 to f32
      linalg.yield %37 : f32
    } -> tensor<128x64xf32>
    %33 = linalg.matmul ins(%20, %32 : tensor<4x128xf32>, tensor<128x64xf32>) outs(%24 : tensor<4x64xf32>) -> tensor<4x64xf32>
    %34 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel"]} ins(%33, %31 : tensor<4x64xf32>, tensor<64xf32>) outs(%23 : tensor<4x64xf32>) {
    ^bb0(%in: f32, %in_9: f32, %out: f32):
      %37 = arith.addf %in, %in_9 : f32
      linalg.yield %37 : f32
    } -> tensor<4x64xf32>
    %35 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel"]} ins(%34 : tensor<4x64xf32>) outs(%27 : tensor<4x64xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %37 = arith.truncf %in : f32 to bf16
      linalg.yield %37 : bf16
    } -> tensor<4x64xbf16>
    %expanded_8 = tensor.expand_shape %35 [[0, 1], [2]] output_shape [2, 2, 64] : tensor<4x64xbf16> into tensor<2x2x64xbf16>
    %36 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%30, %expanded_8 : tensor<2x2x64xbf16>, tensor<2x2x64xbf16>) outs(%29 : tensor<2x2x64xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %37 = arith.mulf %in, %in_9 : bf16
      linalg.yield %37 : bf16
    } -> tensor<2x2x64xbf16>
    return %36 : tensor<2x2x64xbf16>
  }
}
