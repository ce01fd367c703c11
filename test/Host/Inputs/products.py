"""Writes products.mlir, whose functions all compute a * b^T, and lists them."""

import itertools
from pathlib import Path

LOOPS = {
    "simt": "main_loop = simt, block = 16x32x16",
    "mma": "main_loop = mma, block = 16x32x32",
    "wgmma": "main_loop = wgmma, block = 64x32x64",
    "wgmma_rs": "main_loop = wgmma_rs, block = 64x32x64",
}
COMBINES = {
    "parallel": "partitions = 3, combine = parallel",
    "serial": "partitions = 3, combine = serial",
    "last_arriver": "partitions = 3, combine = last_arriver, cluster_size = 1",
    "cluster": "partitions = 3, combine = cluster",
    "stream_k": "slicing = stream_k, blocks = 5",
}
PRODUCT = """
func.func @{name}(%a: !a, %b: !b) -> !d {{
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : !a
  %empty = tensor.empty(%m) : !d
  %d = splitk.gemm {{indexing_maps = #maps, plan = #splitk.plan<{plan}>}}
      ins(%a, %b : !a, !b) outs(%empty : !d) {{
  ^bb0(%sum: f32):
    splitk.yield %sum : f32
  }} -> !d
  return %d : !d
}}
"""

plans = {
    f"{loop}_{combine}": f"{LOOPS[loop]}, {COMBINES[combine]}"
    for loop, combine in itertools.product(LOOPS, COMBINES)
}
plans["mma_tma"] = f"{LOOPS['mma']}, fill = tma, partitions = 1"
plans["wide_cluster"] = f"{LOOPS['mma']}, partitions = 16, combine = cluster"

source = Path(__file__).with_name("control-flow.mlir").read_text()
source += "".join(PRODUCT.format(name=name, plan=plan) for name, plan in plans.items())
Path("products.mlir").write_text(source)
names = [text.split("(")[0] for text in source.split("func.func @")[1:]]
Path("products.inc").write_text("".join(f"PRODUCT({name})\n" for name in names))
