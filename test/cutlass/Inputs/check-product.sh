# usage: check-product.sh A B SUM FLAGS MAIN_LOOP
splitk-run - --device emulator --check --inputs random --chip sm_89 <<END
func.func @product(%a: memref<20x416x$1>, %b: memref<24x416x$2>, %d: memref<20x24x$3>) {
  splitk.gemm {indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                                affine_map<(m, n, k) -> (n, k)>,
                                affine_map<(m, n, k) -> (m, n)>],
               flags = #splitk.flags<$4>,
               plan = #splitk.plan<main_loop = $5, partitions = 3>}
      ins(%a, %b : memref<20x416x$1>, memref<24x416x$2>) outs(%d : memref<20x24x$3>) {
  ^bb0(%sum: $3):
    splitk.yield %sum : $3
  }
  return
}
END
