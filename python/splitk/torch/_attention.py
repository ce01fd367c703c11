"""Drops the needless kernels around PyTorch's attention, which itself stays."""

from typing import Any

import torch
from torch._inductor.inductor_prims import force_stride_order
from torch.fx import Graph, Node

from ._nodes import RESHAPES, are_equal, aten, call, get_arguments, get_value, is_static

# These take fewer heads of keys and values than of queries.
_SHARING = (
    aten._scaled_dot_product_cudnn_attention.default,
    aten._scaled_dot_product_flash_attention.default,
    aten._scaled_dot_product_flash_attention_for_cpu.default,
)
_ALL = (*_SHARING, aten._scaled_dot_product_efficient_attention.default)
# A mask is a few ops away from what all layers share.
_MASK_DEPTH = 8


def _find_unrepeated(heads: Node) -> Node | None:
    """Undoes `x[:, :, None].expand(...).flatten(1, 2)`."""
    node: Any = heads
    for targets in RESHAPES, [aten.clone.default], [aten.expand.default]:
        # One head is repeated without a copy.
        if node.target in targets:
            node = node.args[0]
    if node is heads or node.target is not aten.unsqueeze.default:
        return None
    source: Node = node.args[0]
    x, repeated = get_value(source), get_value(heads)
    if node.args[1] != 2 or x.ndim != 4 or not x.is_contiguous():
        return None
    expanded = get_value(heads.args[0]).shape
    keeps_the_rest = (
        len(expanded) == 5
        and are_equal([*expanded[:2], *expanded[3:]], x.shape)
        and are_equal(
            [repeated.size(0), *repeated.shape[2:]], [x.size(0), *x.shape[2:]]
        )
    )
    return source if keeps_the_rest else None


def _share_heads(attention: Node) -> None:
    factors: Any = attention.args[1:3]
    if len(factors) < 2 or get_arguments(attention)["dropout_p"]:
        return
    key, value = map(_find_unrepeated, factors)
    if not (key and value):
        return
    if are_equal(get_value(key).shape[:2], get_value(value).shape[:2]):
        attention.update_arg(1, key)
        attention.update_arg(2, value)


def _describe(value: Any, depth: int) -> Any:
    """Two values with equal descriptions are equal."""
    if isinstance(value, list | tuple):
        return tuple(_describe(x, depth) for x in value)
    if not isinstance(value, Node):
        return repr(value)
    target = value.target
    if (
        not depth
        or not isinstance(target, torch._ops.OpOverload)
        or target.namespace not in ("aten", "prims")
        or target._schema.is_mutable
        or torch.Tag.nondeterministic_seeded in target.tags
        or "seed" in target.name()
        or "random" in target.name()
    ):
        return value
    return target, _describe([value.args, *value.kwargs.items()], depth - 1)


def _store_once(graph: Graph, mask: Any) -> None:
    """Inductor would compute a cheap mask again for each attention."""
    while isinstance(mask.target, torch._ops.OpOverload) and mask.target.is_view:
        mask = mask.args[0]
    value = get_value(mask)
    if mask.op == "call_function" and value.is_contiguous() and is_static(*value.shape):
        with graph.inserting_after(mask), value.fake_mode:
            stored = call(graph, force_stride_order, mask, [*value.stride()])
        mask.replace_all_uses_with(stored, lambda user: user is not stored)


def trim_attention(graph: Graph) -> None:
    """Keys and values are read where they are, and layers share their mask."""
    masks: dict[Any, Node] = {}
    shared: dict[Node, None] = {}
    for node in [node for node in graph.nodes if node.target in _ALL]:
        if node.target in _SHARING:
            _share_heads(node)
        given = get_arguments(node)
        if mask := given.get("attn_bias") or given.get("attn_mask"):
            first = masks.setdefault(_describe(mask, _MASK_DEPTH), mask)
            node.replace_input_with(mask, first)
            if first is not mask:
                shared[first] = None
    for mask in shared:
        _store_once(graph, mask)
    graph.eliminate_dead_code()
