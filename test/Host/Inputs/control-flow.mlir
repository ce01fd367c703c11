!a = tensor<?x?xf16>
!b = tensor<64x?xf16>
!d = tensor<?x64xf32>
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#d = affine_map<(m, n, k) -> (m, n)>
#maps = [#a, #b, #d]
#tickets = #splitk.plan<main_loop = wgmma, block = 64x32x64, partitions = 2, combine = last_arriver, cluster_size = 1>
#two_kernels = #splitk.plan<main_loop = mma, block = 16x32x32, partitions = 2, combine = parallel>

// Eight rows at a time, and fewer at the end.
func.func @loop_over_rows(%a: !a, %b: !b) -> !d {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %m = tensor.dim %a, %c0 : !a
  %k = tensor.dim %a, %c1 : !a
  %empty = tensor.empty(%m) : !d
  %d = scf.for %row = %c0 to %m step %c8 iter_args(%all = %empty) -> !d {
    %count = affine.min affine_map<(row)[m] -> (8, m - row)>(%row)[%m]
    %rows = tensor.extract_slice %a[%row, 0] [%count, %k] [1, 1] : !a to !a
    %room = tensor.extract_slice %all[%row, 0] [%count, 64] [1, 1] : !d to !d
    %part = splitk.gemm {indexing_maps = #maps, plan = #tickets} ins(%rows, %b : !a, !b) outs(%room : !d) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    } -> !d
    %more = tensor.insert_slice %part into %all[%row, 0] [%count, 64] [1, 1] : !d into !d
    scf.yield %more : !d
  }
  return %d : !d
}

// Each iteration makes a new tensor of the one before.
func.func @loop_over_k(%a: !a, %b: !b) -> !d {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : !a
  %k = tensor.dim %a, %c1 : !a
  %empty = tensor.empty(%m) : !d
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !d) -> !d
  %d = scf.for %at = %c0 to %k step %c64 iter_args(%total = %zeros) -> !d {
    %count = affine.min affine_map<(at)[k] -> (64, k - at)>(%at)[%k]
    %x = tensor.extract_slice %a[0, %at] [%m, %count] [1, 1] : !a to !a
    %y = tensor.extract_slice %b[0, %at] [64, %count] [1, 1] : !b to !b
    %room = tensor.empty(%m) : !d
    %next = splitk.gemm {indexing_maps = [#a, #b, #d, #d], plan = #two_kernels}
        ins(%x, %y, %total : !a, !b, !d) outs(%room : !d) {
    ^bb0(%sum: f32, %old: f32):
      %new = arith.addf %sum, %old : f32
      splitk.yield %new : f32
    } -> !d
    scf.yield %next : !d
  }
  return %d : !d
}

// Each branch allocates, and one of them reads a constant.
func.func @branch(%a: !a, %b: !b) -> !d {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %m = tensor.dim %a, %c0 : !a
  %few = arith.cmpi ult, %m, %c8 : index
  %d = scf.if %few -> !d {
    %empty = tensor.empty(%m) : !d
    %p = splitk.gemm {indexing_maps = #maps, plan = #two_kernels} ins(%a, %b : !a, !b) outs(%empty : !d) {
    ^bb0(%sum: f32):
      splitk.yield %sum : f32
    } -> !d
    scf.yield %p : !d
  } else {
    %empty = tensor.empty(%m) : !d
    %twos = arith.constant dense<2.0> : tensor<64xf32>
    %p = splitk.gemm {indexing_maps = [#a, #b, affine_map<(m, n, k) -> (n)>, #d], plan = #tickets}
        ins(%a, %b, %twos : !a, !b, tensor<64xf32>) outs(%empty : !d) {
    ^bb0(%sum: f32, %two: f32):
      %half = arith.constant 0.5 : f32
      %twice = arith.mulf %sum, %two : f32
      %same = arith.mulf %twice, %half : f32
      splitk.yield %same : f32
    } -> !d
    scf.yield %p : !d
  }
  return %d : !d
}
