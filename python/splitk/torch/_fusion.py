"""Turns a matrix product and the pointwise ops after it into one splitk op.

It works on Inductor's graph after autograd, where activations are already broken
into arithmetic. So it knows no activation: whatever it can translate, it fuses.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from .._elements import F32, get_element
from .._epilogue import ACTIVATIONS, Epilogue, Value
from .._grouped_rules import MOST_GROUPS, Operands, Settings
from ._fused import fused, write_epilogue
from ._grouped_ops import join_arguments

aten = torch.ops.aten
CAST = torch.ops.prims.convert_element_type.default
RESHAPES = (aten.view.default, aten.reshape.default, aten._unsafe_view.default)
PRODUCTS = (aten.mm.default, aten.addmm.default)
FLOATS = (torch.bfloat16, torch.float16, torch.float32)
# Each op adds at most one input, so this keeps an epilogue within its limits.
LONGEST_CHAIN = 32


def _apply(operation: str) -> Callable[..., Value]:
    return lambda e, *operands: e.apply(operation, *operands)


POINTWISE: dict[Any, Callable[..., Value]] = {
    aten.add.Tensor: _apply("arith.addf"),
    aten.sub.Tensor: _apply("arith.subf"),
    aten.mul.Tensor: _apply("arith.mulf"),
    aten.div.Tensor: _apply("arith.divf"),
    aten.neg.default: _apply("arith.negf"),
    aten.exp.default: _apply("math.exp"),
    aten.erf.default: _apply("math.erf"),
    aten.tanh.default: ACTIVATIONS["tanh"],
    aten.relu.default: ACTIVATIONS["relu"],
    aten.sigmoid.default: ACTIVATIONS["sigmoid"],
}


def get_value(node: Any) -> Any:
    """The fake tensor that stands for what `node` computes."""
    return node.meta.get("val")


def _are_equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and statically_known_true(sym_eq(first, second))


def _is_row(tensor: torch.Tensor) -> bool:
    return all(statically_known_true(size == 1) for size in tensor.shape[:-1])


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 2.0**127


def _can_read(operand: object, result: torch.Tensor) -> bool:
    """Whether an epilogue can read `operand`, whose ops see the result as M by N."""
    if not isinstance(operand, Node):
        return _is_number(operand)
    tensor = get_value(operand)
    return (
        isinstance(tensor, torch.Tensor)
        and tensor.dtype in FLOATS
        and tensor.device == result.device
        and (
            _is_row(tensor)
            or (
                _are_equal(tensor.shape, result.shape)
                and (tensor.ndim == 2 or tensor.is_contiguous())
            )
        )
    )


def _can_fuse(node: Node, members: set[Node], product: torch.Tensor) -> bool:
    result = get_value(node)
    if (
        node.kwargs
        or not isinstance(result, torch.Tensor)
        or result.dtype not in FLOATS
        or not result.is_contiguous()
        or not _are_equal(result.shape[-1:], product.shape[-1:])
        or not statically_known_true(result.numel() == product.numel())
    ):
        return False
    if node.target in RESHAPES:
        return True
    # Only a reshape may change the shape: it says how to restore it.
    if not all(
        _are_equal(get_value(x).shape, result.shape)
        for x in node.all_input_nodes
        if x in members
    ):
        return False
    if node.target not in POINTWISE:
        return node.target is CAST
    return all(x in members or _can_read(x, result) for x in node.args)


def _find_chain(product: Node) -> list[Node]:
    """The longest run of ops from `product` on of which only the last is seen."""
    chain, members, best = [product], {product}, 1
    users = set(product.users)
    while users and len(chain) < LONGEST_CHAIN:
        node = min(users)
        if not _can_fuse(node, members, get_value(product)):
            break
        chain.append(node)
        members.add(node)
        users.remove(node)
        if not users and node.target not in RESHAPES:
            best = len(chain)
        users.update(node.users)
    return chain[:best]


def get_factors(product: Node) -> list[list[Node]]:
    """Each factor, as a tensor and then the views to take of it.

    Casts from 16 bits to f32 are left out, since the products are exact anyway.
    """
    given: list[Any] = list(product.args[-2:])
    narrow = []
    for node in given:
        views: list[Node] = []
        while node.target in (aten.permute.default, *RESHAPES):
            views.insert(0, node)
            node = node.args[0]
        if node.target is CAST and get_value(node).dtype == torch.float32:
            narrow.append([node.args[0], *views])
    dtypes = [get_value(path[0]).dtype for path in narrow]
    if dtypes in ([torch.bfloat16] * 2, [torch.float16] * 2):
        return narrow
    return [[node] for node in given]


def can_multiply(like: torch.Tensor) -> bool:
    """Takes a product's result or its right factor, which have its type and its N."""
    columns = like.size(-1)
    is_matrix = like.ndim == 2 and isinstance(columns, int) and columns > 0
    return is_matrix and like.dtype in FLOATS


def can_replace(node: Node) -> bool:
    if node.target not in PRODUCTS or not all(map(_is_number, node.kwargs.values())):
        return False
    return can_multiply(get_value(node))


def _call(graph: Graph, target: Any, *arguments: Any) -> Node:
    node = graph.call_function(target, arguments)
    node.meta["val"] = target(*torch.fx.map_arg(arguments, get_value))
    return node


def can_replace_groups(node: Node) -> bool:
    """Takes a `_grouped_mm` whose offsets cut the rows, and which has no options."""
    if (
        node.target is not aten._grouped_mm.default
        or len(node.args) != 3
        or node.kwargs
    ):
        return False
    a, b = map(get_value, node.args[:2])
    is_static = all(isinstance(size, int) for size in b.shape)
    return (a.ndim, b.ndim) == (2, 3) and is_static and 0 < len(b) <= MOST_GROUPS


def replace_groups(graph: Graph, product: Node) -> None:
    with graph.inserting_before(product), get_value(product).fake_mode:
        arguments = join_arguments(Operands(*product.args), Settings())
        result = _call(graph, torch.ops.splitk.grouped_matmul.default, *arguments)
    product.replace_all_uses_with(result)
    graph.erase_node(product)


def replace(graph: Graph, product: Node) -> None:
    chain = _find_chain(product)
    last = chain[-1]
    columns = get_value(product).size(1)
    e = Epilogue()
    inputs: list[Node] = []
    # Values are held in f32, but rounded wherever the graph rounds them.
    values: dict[Node, Value] = {}

    def read(operand: Any) -> Value | float:
        if not isinstance(operand, Node):
            return float(operand)
        if operand not in values:
            tensor, matrix = get_value(operand), operand
            if tensor.ndim > 2:
                shape = (
                    [-1, columns] if _are_equal(tensor.shape[-1:], [columns]) else []
                )
                matrix = _call(graph, aten.reshape.default, operand, shape)
            inputs.append(matrix)
            values[operand] = e.add_input(get_element(tensor.dtype))
        return e.cast(values[operand], F32)

    def finish_addmm(value: Value, c: Any, alpha: Any = 1, beta: Any = 1) -> Value:
        if alpha != 1:
            value = e.apply("arith.mulf", value, alpha)
        if beta == 1:
            return e.apply("arith.addf", value, read(c))
        return e.apply("math.fma", read(c), beta, value) if beta else value

    def take_view(node: Node, view: Node) -> Node:
        target = aten.reshape.default if view.target in RESHAPES else view.target
        return _call(graph, target, node, *view.args[1:])

    with graph.inserting_before(last), get_value(product).fake_mode:
        for node in chain:
            value: Any = Value("%sum", F32)
            if node.target is aten.addmm.default:
                value = finish_addmm(value, node.args[0], **node.kwargs)
            elif node.target in POINTWISE:
                value = POINTWISE[node.target](e, *map(read, node.args))
            elif node is not product:
                value = read(node.args[0])
            values[node] = e.cast(value, get_element(get_value(node).dtype))

        a, b = (reduce(take_view, path) for path in get_factors(product))
        epilogue, dtype = write_epilogue(e, values[last]), get_value(last).dtype
        result = _call(graph, fused, a, b, inputs, epilogue, dtype, False)
        # The last op has the shape of a reshape before it, or the product's.
        origin = last
        while origin is not product and origin.target not in RESHAPES:
            origin = next(x for x in origin.all_input_nodes if x in chain)
        if origin is not product:
            result = _call(graph, aten.reshape.default, result, origin.args[1])
    last.replace_all_uses_with(result)
    for node in reversed(chain):
        graph.erase_node(node)
