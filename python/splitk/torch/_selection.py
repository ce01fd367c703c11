"""Chooses the products that the backend takes, and says why it leaves the others."""

import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.fx_passes import pad_mm
from torch.fx import Graph, Node

from .._grouped_rules import MOST_GROUPS, Operands, Settings
from ._experts import route_products
from ._grouped_ops import join_arguments
from ._nodes import FLOATS, aten, call, get_arguments, get_value, is_static
from ._partition import find_factor
from ._products import Product, Unsuited, get_sizes, is_product, read_product
from ._support import find_obstacle, is_worthwhile

log = logging.getLogger("splitk.torch")


def find_objection(
    factor: Tensor,
    batch: Any,
    m: Any,
    n: Any,
    k: Any,
    takes_all: bool,
    is_grouped: bool = False,
) -> str | None:
    if not (takes_all or factor.is_cuda):
        return "it is not on a GPU"
    may_use_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    if factor.dtype == torch.float32 and may_use_tf32 and not takes_all:
        return "PyTorch may use tf32"
    if obstacle := find_obstacle(factor.device, factor.dtype):
        return obstacle
    if takes_all:
        return None
    is_alone = not is_grouped and is_static(batch) and batch == 1
    is_half = is_alone and factor.dtype in (torch.bfloat16, torch.float16)
    # A batch has as many tiles as if its matrices lay along their longer side.
    if is_static(m) and (m > n or not is_static(batch)):
        m, n = max(m, n) * batch, min(m, n)
    else:
        n *= batch
    if is_static(n) and is_worthwhile(factor.device, m, int(n), k, is_half):
        return None
    return "an ordinary kernel is expected to be as fast"


def _will_take(a: Tensor, b: Tensor, takes_all: bool) -> bool:
    """Takes the factors of an `mm` or a `bmm`."""
    n, batch = b.size(-1), a.size(0) if a.ndim == 3 else 1
    if a.dtype not in FLOATS[:3] or not is_static(n) or n == 0:
        return False
    return not find_objection(a, batch, a.size(-2), int(n), a.size(-1), takes_all)


def pad_only_others(takes_all: bool) -> AbstractContextManager[Any]:
    """Inductor would pad a product before splitk sees it, if cuBLAS ran it faster so.

    That adds a copy, and a slice that nothing can be fused across.
    """
    original = pad_mm.can_pad

    def can_pad(a: Tensor, b: Tensor, *others: Any) -> bool:
        return original(a, b, *others) and not _will_take(a, b, takes_all)

    return patch.object(pad_mm, "can_pad", can_pad)


def decompose_only_others(takes_all: bool) -> dict[Any, Callable[..., Any]]:
    """Inductor would turn some products of one row or column into reductions."""
    theirs: dict[Any, Callable[..., Any]] = select_decomp_table()

    def keep(op: Any, first: int) -> Callable[..., Any]:
        def decompose(*arguments: Any, **keywords: Any) -> Any:
            if _will_take(arguments[first], arguments[first + 1], takes_all):
                return NotImplemented
            return theirs[op](*arguments, **keywords)

        return decompose

    def decompose_mv(a: Tensor, b: Tensor) -> Any:
        if _will_take(a, b.unsqueeze(1), takes_all):
            return a.mm(b.unsqueeze(1)).squeeze(1)
        return theirs[aten.mv.default](a, b)

    firsts = {aten.mm.default: 0, aten.bmm.default: 0, aten.addmm.default: 1}
    ours = {op: keep(op, first) for op, first in firsts.items()}
    return theirs | ours | {aten.mv.default: decompose_mv}


def _report(node: Node, objection: str | None) -> None:
    if log.isEnabledFor(logging.INFO):
        tensors = [
            x for x in map(get_value, node.all_input_nodes) if torch.is_tensor(x)
        ]
        operands = ", ".join(f"{str(x.dtype)[6:]}{[*x.shape]}" for x in tensors)
        if objection:
            log.info("left %s(%s): %s", node.name, operands, objection)
        else:
            log.info("took %s(%s)", node.name, operands)


def choose_products(graph: Graph, takes_all: bool) -> dict[Node, Product]:
    """A product that is worth taking brings along those with the same left factor."""
    families: dict[Node, dict[Node, Product]] = defaultdict(dict)
    for node in filter(is_product, graph.nodes):
        try:
            product = read_product(node)
        except Unsuited as error:
            _report(node, str(error))
        else:
            families[find_factor(product.a)][node] = product

    def object_to(node: Node, product: Product) -> str | None:
        if product.is_own:
            return None
        batch, m, n, k = get_sizes(node, product)
        return find_objection(get_value(product.a), batch, m, int(n), k, takes_all)

    chosen = {}
    for family in families.values():
        objections = {node: object_to(node, x) for node, x in family.items()}
        is_taken = any(not (objections[x] or y.is_own) for x, y in family.items())
        for node, product in family.items():
            _report(node, None if is_taken else objections[node])
            if is_taken or not objections[node]:
                chosen[node] = product
    return chosen


def _object_to_rows(a: Tensor, rows: Any, w: Tensor, takes_all: bool) -> str | None:
    """Takes the rows to be spread evenly over the matrices of `w`."""
    groups, k, n = map(int, w.shape)
    return find_objection(
        a, 1, (rows + groups - 1) // groups, n, k, takes_all, is_grouped=True
    )


def _object_to_groups(node: Node, takes_all: bool) -> str | None:
    given = get_arguments(node)
    a, b = map(get_value, node.args[:2])
    if (a.ndim, b.ndim) != (2, 3) or not given["offs"]:
        return "its offsets do not cut the rows"
    if given["bias"] or given["out_dtype"] not in (None, a.dtype):
        return "it has a bias or an out_dtype"
    if not (is_static(*b.shape) and 0 < len(b) <= MOST_GROUPS):
        return f"its weights are not 1 to {MOST_GROUPS} matrices of static shape"
    return _object_to_rows(a, a.size(0), b, takes_all)


def take_groups(graph: Graph, takes_all: bool) -> None:
    route_products(graph, lambda a, m, w: not _object_to_rows(a, m, w, takes_all))
    for node in graph.find_nodes(op="call_function", target=aten._grouped_mm.default):
        _report(node, objection := _object_to_groups(node, takes_all))
        if objection:
            continue
        operands = Operands(node.args[0], node.args[1], get_arguments(node)["offs"])
        with graph.inserting_before(node), get_value(node).fake_mode:
            arguments = join_arguments(operands, Settings())
            result = call(graph, torch.ops.splitk.grouped_matmul.default, *arguments)
        node.replace_all_uses_with(result)
        graph.erase_node(node)
