#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#map2 = affine_map<(d0, d1) -> (d0, 0)>
#map3 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @torch_int8_dynamic(%arg0: tensor<2x128xbf16>, %arg1: tensor<64x128xi8>, %arg2: tensor<64xf32>) -> tensor<2x64xbf16> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0xFF800000 : f32
    %c0_i32 = arith.constant 0 : i32
    %cst_0 = arith.constant 1.270000e+02 : f32
    %cst_1 = arith.constant -1.270000e+02 : f32
    %0 = tensor.empty() : tensor<2x128xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<2x128xbf16>) outs(%0 : tensor<2x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %25 = arith.extf %in : bf16 to f32
      linalg.yield %25 : f32
    } -> tensor<2x128xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<2x128xf32>) outs(%0 : tensor<2x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %25 = math.absf %in : f32
      linalg.yield %25 : f32
    } -> tensor<2x128xf32>
    %3 = tensor.empty() : tensor<2xi64>
    %4 = linalg.fill ins(%c0_i64 : i64) outs(%3 : tensor<2xi64>) -> tensor<2xi64>
    %5 = tensor.empty() : tensor<2xf32>
    %6 = linalg.fill ins(%cst : f32) outs(%5 : tensor<2xf32>) -> tensor<2xf32>
    %7:2 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel", "reduction"]} ins(%2 : tensor<2x128xf32>) outs(%6, %4 : tensor<2xf32>, tensor<2xi64>) {
    ^bb0(%in: f32, %out: f32, %out_2: i64):
      %25 = linalg.index 1 : index
      %26 = arith.index_cast %25 : index to i64
      %27 = arith.maximumf %in, %out : f32
      %28 = arith.cmpf ogt, %in, %out : f32
      %29 = arith.select %28, %26, %out_2 : i64
      linalg.yield %27, %29 : f32, i64
    } -> (tensor<2xf32>, tensor<2xi64>)
    %expanded = tensor.expand_shape %7#0 [[0, 1]] output_shape [2, 1] : tensor<2xf32> into tensor<2x1xf32>
    %8 = tensor.empty() : tensor<2x1xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%expanded : tensor<2x1xf32>) outs(%8 : tensor<2x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %25 = arith.divf %in, %cst_0 : f32
      linalg.yield %25 : f32
    } -> tensor<2x1xf32>
    %10 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %9 : tensor<2x128xf32>, tensor<2x1xf32>) outs(%0 : tensor<2x128xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %25 = arith.divf %in, %in_2 : f32
      linalg.yield %25 : f32
    } -> tensor<2x128xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<2x128xf32>) outs(%0 : tensor<2x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %25 = math.roundeven %in : f32
      linalg.yield %25 : f32
    } -> tensor<2x128xf32>
    %12 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%11 : tensor<2x128xf32>) outs(%0 : tensor<2x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %25 = arith.cmpf ult, %in, %cst_1 : f32
      %26 = arith.select %25, %cst_1, %in : f32
      %27 = arith.cmpf ugt, %26, %cst_0 : f32
      %28 = arith.select %27, %cst_0, %26 : f32
      linalg.yield %28 : f32
    } -> tensor<2x128xf32>
    %13 = tensor.empty() : tensor<2x128xi8>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<2x128xf32>) outs(%13 : tensor<2x128xi8>) {
    ^bb0(%in: f32, %out: i8):
      %25 = arith.fptosi %in : f32 to i8
      linalg.yield %25 : i8
    } -> tensor<2x128xi8>
    %15 = tensor.empty() : tensor<128x64xi8>
    %transposed = linalg.transpose ins(%arg1 : tensor<64x128xi8>) outs(%15 : tensor<128x64xi8>) permutation = [1, 0] 
    %16 = tensor.empty() : tensor<2x64xi32>
    %17 = linalg.fill ins(%c0_i32 : i32) outs(%16 : tensor<2x64xi32>) -> tensor<2x64xi32>
    %18 = linalg.matmul ins(%14, %transposed : tensor<2x128xi8>, tensor<128x64xi8>) outs(%17 : tensor<2x64xi32>) -> tensor<2x64xi32>
    %19 = tensor.empty() : tensor<2x64xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<2x64xi32>) outs(%19 : tensor<2x64xf32>) {
    ^bb0(%in: i32, %out: f32):
      %25 = arith.sitofp %in : i32 to f32
      linalg.yield %25 : f32
    } -> tensor<2x64xf32>
    %21 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%20, %9 : tensor<2x64xf32>, tensor<2x1xf32>) outs(%19 : tensor<2x64xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %25 = arith.mulf %in, %in_2 : f32
      linalg.yield %25 : f32
    } -> tensor<2x64xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map3, #map], iterator_types = ["parallel", "parallel"]} ins(%21, %arg2 : tensor<2x64xf32>, tensor<64xf32>) outs(%19 : tensor<2x64xf32>) {
    ^bb0(%in: f32, %in_2: f32, %out: f32):
      %25 = arith.mulf %in, %in_2 : f32
      linalg.yield %25 : f32
    } -> tensor<2x64xf32>
    %23 = tensor.empty() : tensor<2x64xbf16>
    %24 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<2x64xf32>) outs(%23 : tensor<2x64xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %25 = arith.truncf %in : f32 to bf16
      linalg.yield %25 : bf16
    } -> tensor<2x64xbf16>
    return %24 : tensor<2x64xbf16>
  }
}
