"""Keeps a model's residual stream in float32 from one product to the next.

Inductor drops the roundings within a kernel, and computes such sums again in each
norm. To round the stream twice in each layer would be less accurate than that.
"""

from collections.abc import Container
from typing import Any

import torch
from torch.fx import Graph, Node

from ._nodes import CAST, RESHAPES, are_equal, aten, call, get_value, is_widening


def _is_narrow_sum(node: Node) -> bool:
    if node.target is not aten.add.Tensor or node.kwargs:
        return False
    result = get_value(node)
    return result.dtype in (torch.bfloat16, torch.float16) and all(
        isinstance(x, Node)
        and torch.is_tensor(value := get_value(x))
        and value.dtype == result.dtype
        and are_equal(value.shape, result.shape)
        for x in node.args
    )


def _is_product(node: Any, products: Container[Node]) -> bool:
    while node.target in RESHAPES:
        node = node.args[0]
    return node in products


def widen_residuals(graph: Graph, products: Container[Node]) -> None:
    """A sum stays wide if all that reads it is a further sum, or widens it anyway."""
    wide: dict[Any, Node] = {}
    for node in list(filter(_is_narrow_sum, graph.nodes)):
        continues = any(x in wide for x in node.args)
        stays_wide = (
            (continues or any(_is_product(x, products) for x in node.args))
            and any(map(is_widening, node.users))
            and all(is_widening(x) or _is_narrow_sum(x) for x in node.users)
        )
        if not (continues or stays_wide):
            continue
        result = get_value(node)
        with graph.inserting_before(node), result.fake_mode:
            terms = [
                wide.get(x) or call(graph, CAST, x, torch.float32) for x in node.args
            ]
            total = call(graph, aten.add.Tensor, *terms)
            if not stays_wide:
                node.replace_all_uses_with(call(graph, CAST, total, result.dtype))
                continue
        wide[node] = total
        for user in list(filter(is_widening, node.users)):
            if get_value(user).dtype == torch.float32:
                user.replace_all_uses_with(total)
            else:
                user.replace_input_with(node, total)
    graph.eliminate_dead_code()
