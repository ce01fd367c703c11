"""The backend's batch-invariant mode.

Nothing tells which size of a graph counts tokens, and at one token the graph has
other ops than at several. So no bit may depend on a size or on an op's neighbours.
Each product, sum and function that libraries round differently is splitk's, whose
compiler fixes the order of a sum from its length alone. Plain arithmetic gives the
same bits in a subgraph and outside, since each op rounds its result in both.
"""

import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor
from torch._guards import CompileContext
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.lowering import make_pointwise, register_lowering
from torch._inductor.virtualized import ops
from torch._prims_common import (
    ELEMENTWISE_TYPE_PROMOTION_KIND,
    compute_elementwise_output_logical_to_physical_perm,
    elementwise_dtypes,
    invert_perm,
)
from torch._prims_common.wrappers import out_wrapper
from torch.fx import Graph, GraphModule, Node
from torch.utils._pytree import tree_leaves

from ._decompositions import DECOMPOSITIONS
from ._nodes import CAST, FLOATS, FLOATS_8, call, get_value, simplify
from ._partition import can_be_result
from ._products import invariant_product
from ._support import find_obstacle
from ._translation import FUNCTIONS, add_rows, divide, find_operands

aten = torch.ops.aten

CONFIG = {
    # The patterns drop roundings and rewrite softmax where views do not hide them,
    # and constants are folded by other code than a kernel's.
    "pattern_matcher": False,
    "joint_graph_constant_folding": False,
    # Without this, Triton contracts a multiply and an add that share a kernel.
    "emulate_precision_casts": True,
    # Triton's own division is approximate, and ptxas may treat a constant otherwise.
    "eager_numerics.division_rounding": True,
    "cpp.enable_floating_point_contract_flag": "off",
    "cpp.enable_unsafe_math_opt_flag": False,
    # A CPU's vector loop and its scalar remainder have different exp and tanh.
    "cpp.simdlen": 1,
    "use_post_grad_passes": True,
}

# Products are known by name, so that one that PyTorch adds is refused too.
_LIBRARIES = {"aten", "quantized", "_quantized", "mkl", "mkldnn", "onednn", "symm_mem"}
_PRODUCT = re.compile(
    r"(?!.*upsample).*(mm(?![a-z])|mv$|dot$|matmul|linear|conv(?!ert)|_rnn|cdist"
    r"|euclidean|transformer|multi_head)"
)
_REASONS = {
    "grouped_mm": "splitk takes no bias, and offsets only with a matrix on the left",
    "scaled_mm$": "splitk takes one float32 scale for each factor, row or column, "
    "and none for the result",
    "convolution_backward": "splitk has only that of a 1x1 convolution with "
    "stride 1 and no padding",
    "^convolution$": "splitk has no transposed convolution",
    "cdist|euclidean": "PyTorch picks its formula by the number of rows",
}


def is_product(op: Any) -> bool:
    return (
        isinstance(op, torch._ops.OpOverload)
        and op.namespace in _LIBRARIES
        and bool(_PRODUCT.match(op.overloadpacket.__name__))
    )


def get_decompositions() -> dict[Any, Callable[..., Any]]:
    """Inductor's would turn some products into sums, which nothing could refuse."""
    theirs = select_decomp_table()
    divisions = aten.div.Tensor, aten.div.Scalar, torch.ops.prims.div.default
    ours = DECOMPOSITIONS | dict.fromkeys(divisions, _decompose_division)
    return {op: theirs[op] for op in theirs if not is_product(op)} | ours


def refuse_products(graph: Graph) -> None:
    for node in graph.nodes:
        if not is_product(node.target):
            continue
        values = tree_leaves([get_value(x) for x in [*node.all_input_nodes, node]])
        dtypes = [x.dtype for x in values if isinstance(x, Tensor)]
        inexact = [x for x in dtypes if x.is_floating_point or x.is_complex]
        # Integers add up alike in any order.
        if not inexact:
            continue
        name = node.target.overloadpacket.__name__
        reasons = [x for pattern, x in _REASONS.items() if re.search(pattern, name)]
        if inexact[0] not in FLOATS + FLOATS_8:
            reasons = [f"splitk does not multiply {inexact[0]}"]
        reason = reasons[0] if reasons else "splitk has no kernel for it"
        raise NotImplementedError(
            f"{node.target} cannot be made batch-invariant: {reason}. Compile it "
            "without splitk.batch_invariant, or write it with torch.matmul"
        )


def _apply_to_a_row(graph: Graph, node: Node) -> Node:
    """Has a unary op work on one long row, and keeps the layout of its result."""
    x, result = node.args[0], get_value(node)
    order, _ = compute_elementwise_output_logical_to_physical_perm(result)
    with graph.inserting_before(node), result.fake_mode:
        x = call(graph, aten.permute.default, call(graph, CAST, x, result.dtype), order)
        sizes = [
            size if isinstance(size, int) else call(graph, aten.sym_size.int, x, axis)
            for axis, size in enumerate(map(simplify, get_value(x).shape))
        ]
        row = call(graph, node.target, call(graph, aten.reshape.default, x, [1, -1]))
        whole = call(graph, aten.reshape.default, row, sizes)
        whole = call(graph, aten.permute.default, whole, invert_perm(order))
    node.replace_all_uses_with(whole)
    graph.erase_node(node)
    return row


def prepare_anchors(graph: Graph) -> list[Node]:
    """Returns the ops besides products that subgraphs must take."""
    anchors = [*graph.find_nodes(op="call_function", target=add_rows)]
    for node in [x for x in graph.nodes if x.target in FUNCTIONS]:
        x = get_value(node)
        if x.dtype in FLOATS and not find_obstacle(x.device, torch.float32):
            is_ready = find_operands(node) and can_be_result(node)
            anchors.append(node if is_ready else _apply_to_a_row(graph, node))
    return anchors


def find_depths(graph: Graph) -> set[Any]:
    """The symbols in the lengths of sums, which the compiler must know."""
    sums = [x for x in graph.nodes if x.target in (invariant_product, add_rows)]
    lengths = [simplify(get_value(x.args[0]).size(-1)) for x in sums]
    return {x for each in lengths for x in getattr(each, "free_symbols", ())}


def allow_another_compile() -> None:
    """Past either limit, Dynamo would run the frame eagerly with PyTorch's products."""
    current = CompileContext.current_compile_id()
    if current is None or current.frame_compile_id is None:
        return
    config, count = torch._dynamo.config, current.frame_compile_id + 2
    config.recompile_limit = max(config.recompile_limit, count)
    config.accumulated_recompile_limit = max(config.accumulated_recompile_limit, count)


def _multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    return reduce(torch.matmul, tensors)


def _chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    return _multi_dot(matrices) if out is None else out.copy_(_multi_dot(matrices))


def _tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    if not isinstance(dims, Sequence):
        dims = range(-dims, 0), range(dims)
    left, right = list(range(a.ndim)), list(range(a.ndim, a.ndim + b.ndim))
    for first, second in zip(*dims, strict=True):
        right[second] = left[first]
    kept = [axis for axis in left + right if (axis in left) != (axis in right)]
    return torch.einsum(a, left, b, right, kept)


def _inner(input: Tensor, other: Tensor) -> Tensor:
    dims = ([-1], [-1]) if input.ndim and other.ndim else 0
    return _tensordot(input, other, dims)


# PyTorch picks the ops that these are made of by their operands' sizes.
_COMPOSITES: dict[Any, Callable[..., Any]] = {
    torch.linalg.multi_dot: out_wrapper()(_multi_dot),
    torch.chain_matmul: _chain_matmul,
    torch.tensordot: out_wrapper()(_tensordot),
    torch.inner: out_wrapper()(_inner),
}


def rewrite_composites(module: GraphModule) -> None:
    """Works on Dynamo's graph, since autograd never sees these ops whole."""
    for part in module.modules():
        if not isinstance(part, GraphModule):
            continue
        for node in part.graph.nodes:
            if node.op == "call_method" and node.target == "inner":
                node.op, node.target = "call_function", torch.inner
            if node.op == "call_function":
                node.target = _COMPOSITES.get(node.target, node.target)
        part.recompile()


_library = torch.library.Library("splitk", "FRAGMENT")
_library.define("_round(Tensor x) -> Tensor")
_library.impl("_round", torch.clone, "CompositeExplicitAutograd")
_round = torch.ops.splitk._round.default


def _lower_round(x: Any) -> Any:
    """Inductor holds 16-bit floats in f32 and drops casts, but not bit casts."""
    dtype = x.get_dtype()

    def round_value(value: Any) -> Any:
        bits = ops.to_dtype_bitcast(value, torch.int16, dtype)
        return ops.to_dtype_bitcast(bits, dtype, torch.int16)

    return make_pointwise(round_value)(x)


register_lowering(_round, type_promotion_kind=None)(_lower_round)


register_lowering(divide, broadcast=True)(make_pointwise(ops.truediv))


def _decompose_division(a: Any, b: Any) -> Any:
    """On a GPU, Inductor would use the reciprocal of a size only where it is static."""
    kind = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    real, dtype = elementwise_dtypes(a, b, type_promotion_kind=kind)
    if not isinstance(a, Tensor) or dtype not in FLOATS:
        return NotImplemented
    if not isinstance(b, Tensor):
        b = torch.scalar_tensor(b, dtype=real, device=a.device)
    return divide(a.to(real), b.to(real)).to(dtype)


def keep_roundings(graph: Graph) -> None:
    makers = CAST, aten.full.default, aten.scalar_tensor.default
    for node in list(graph.nodes):
        # Inductor's own way would also round constants, and works only on GPUs.
        node.meta.pop("low_precision_pointwise_barrier", None)
        value = get_value(node)
        if getattr(value, "dtype", None) in (torch.bfloat16, torch.float16) and (
            node.target in makers
            or torch.Tag.pointwise in getattr(node.target, "tags", ())
        ):
            with graph.inserting_after(node):
                rounded = graph.call_function(_round, (node,))
            rounded.meta["val"] = value
            node.replace_all_uses_with(rounded)
            rounded.args = (node,)
