"""Turns a router's `topk`, which takes two slow kernels, into a sort that fuses."""

import operator

import torch
from torch.fx import Graph

from ._nodes import aten, call, get_arguments, get_value, is_static

# Inductor sorts rows up to twice as long within a block.
_LONGEST_ROW = 256


def sort_short_rows(graph: Graph) -> None:
    """Of equal values, the first is taken."""
    for node in graph.find_nodes(op="call_function", target=aten.topk.default):
        given = get_arguments(node)
        x, count = get_value(node.args[0]), given["k"]
        if not (
            x.ndim
            and given["dim"] in (-1, x.ndim - 1)
            and isinstance(count, int)
            and is_static(x.size(-1))
            and x.size(-1) <= _LONGEST_ROW
        ):
            continue
        with graph.inserting_before(node), x.fake_mode:
            order = {"stable": True, "descending": given["largest"]}
            both = call(graph, aten.sort.stable, node.args[0], **order)
            for user in list(node.users):
                row = call(graph, operator.getitem, both, user.args[1])
                top = call(graph, aten.slice.Tensor, row, -1, 0, count)
                packed = {"memory_format": torch.contiguous_format}
                user.replace_all_uses_with(
                    call(graph, aten.clone.default, top, **packed)
                )
    graph.eliminate_dead_code()
