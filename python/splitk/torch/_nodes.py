"""Reads the nodes of Inductor's graph, whose tensors subgraphs see as matrices.

The last axis of a tensor holds its columns, and all others together its rows.
"""

import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

aten = torch.ops.aten
CAST = torch.ops.prims.convert_element_type.default
RESHAPES = (aten.view.default, aten.reshape.default, aten._unsafe_view.default)
_SPLITS = (aten.split.Tensor, aten.split_with_sizes.default)
FLOATS = (torch.bfloat16, torch.float16, torch.float32, torch.float64)
FLOATS_8 = (torch.float8_e4m3fn, torch.float8_e5m2)


def get_value(node: Any) -> Any:
    """The fake tensor that stands for what `node` computes."""
    return node.meta.get("val")


def get_arguments(node: Node) -> dict[str, Any]:
    """By the names in the op's schema, and with its defaults."""
    target: Any = node.target
    defaults = {x.name: x.default_value for x in target._schema.arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def call(graph: Graph, target: Any, *arguments: Any, **keywords: Any) -> Node:
    """Adds a node with its fake value. The caller has entered the fake mode."""
    node = graph.call_function(target, arguments, keywords)
    values, named = torch.fx.map_arg((arguments, keywords), get_value)
    node.meta["val"] = target(*values, **named)
    return node


def simplify(size: Any) -> Any:
    """An int if the size is static, and otherwise its expression."""
    if isinstance(size, int):
        return size
    expression = size.node.expr
    return int(expression) if expression.is_number else expression


def is_static(*sizes: Any) -> bool:
    return all(isinstance(simplify(size), int) for size in sizes)


def are_equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and statically_known_true(sym_eq(first, second))


def is_one(size: Any) -> bool:
    return bool(statically_known_true(size == 1))


def is_number(value: object) -> bool:
    """One that float32 can hold, if only roughly."""
    return isinstance(value, int | float) and not 2.0**127 <= abs(value) < float("inf")


def count_columns(x: Tensor) -> Any:
    return x.size(-1) if x.ndim else 1


def is_matrix(x: object) -> bool:
    """Whether it is one, or a view makes it one."""
    if not isinstance(x, Tensor) or x.layout != torch.strided:
        return False
    if x.ndim <= 2:
        return True
    axes = [(n, x.stride(i)) for i, n in enumerate(x.shape[:-1]) if not is_one(n)]
    return (
        is_static(x.size(-1))
        and x.size(-1) > 0
        and all(
            statically_known_true(far == size * near)
            for (_, far), (size, near) in pairwise(axes)
        )
    )


def broadcasts(x: object, result: Tensor) -> bool:
    """Whether it has the result's rows or one row, which is all that matrices know."""
    if not isinstance(x, Tensor) or not is_matrix(x) or x.device != result.device:
        return False
    shape = [1] * (result.ndim - x.ndim) + [*x.shape]
    return (
        all(map(is_one, shape[:-1])) or are_equal(shape[:-1], result.shape[:-1])
    ) and (is_one(count_columns(x)) or are_equal(shape[-1:], result.shape[-1:]))


def is_transpose(node: Node) -> bool:
    return node.target is aten.permute.default and [*get_arguments(node)["dims"]] in (
        [1, 0],
        [-1, -2],
    )


def _is_split(node: Any) -> bool:
    if node.target not in _SPLITS:
        return False
    x = get_value(node.args[0])
    return (
        is_matrix(x)
        and get_arguments(node)["dim"] in (-1, x.ndim - 1)
        and is_static(*(part.size(-1) for part in get_value(node)))
    )


def find_first_column(node: Node) -> int | None:
    """If the node takes a run of its operand's columns, says where that starts."""
    source: Any = node.args[0]
    if node.target is operator.getitem and _is_split(source):
        return sum(int(x.size(-1)) for x in get_value(source)[: node.args[1]])
    if node.target is not aten.slice.Tensor:
        return None
    x, given = get_value(source), get_arguments(node)
    if (
        is_matrix(x)
        and given["dim"] in (-1, x.ndim - 1)
        and given["step"] == 1
        and is_static(x.size(-1), get_value(node).size(-1))
        and not isinstance(given["start"], Node)
    ):
        return slice(given["start"], None).indices(int(x.size(-1)))[0]
    return None


def is_matrix_view(node: Node) -> bool:
    """Whether it is the same matrix as its operand, its transpose, or some columns."""
    if node.op != "call_function" or not node.args:
        return False
    if _is_split(node) or is_transpose(node) or find_first_column(node) is not None:
        return True
    result = get_value(node)
    keeps_order = node.target in (*RESHAPES, aten.unsqueeze.default) or (
        node.target is aten.permute.default
        and [*get_arguments(node)["dims"]] == [*range(result.ndim)]
    )
    if not keeps_order:
        return False
    x = get_value(node.args[0])
    return is_matrix(x) and are_equal([count_columns(x)], [count_columns(result)])


def is_widening(node: Node) -> bool:
    if node.target is not CAST:
        return False
    x, result = get_value(node.args[0]), get_value(node)
    is_float = x.dtype in FLOATS and result.dtype in FLOATS
    return is_float and x.itemsize < result.itemsize and is_matrix(x)


def spell_shape(node: Node) -> list[Any] | None:
    """Its shape as an argument of `reshape`, from the graph's inputs."""
    shape = [*map(simplify, get_value(node).shape)]
    unknown = [i for i, size in enumerate(shape) if not isinstance(size, int)]
    for each in node.graph.find_nodes(op="placeholder") if len(unknown) > 1 else ():
        if isinstance(value := get_value(each), torch.SymInt):
            for i in [i for i in unknown if shape[i] == simplify(value)]:
                shape[i] = each
                unknown.remove(i)
    if len(unknown) > 1 or (unknown and 0 in shape):
        return None
    return [-1 if i in unknown else size for i, size in enumerate(shape)]
