"""Finds products in which an index picks each row's matrix, and spares their copies.

Models either gather a matrix for each row and call `bmm`, or sort the rows by expert,
call `_grouped_mm` and undo the sort. Both become `routed_product`, on the rows and
the weights as they are.
"""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .._grouped_rules import MOST_GROUPS
from ._nodes import (
    CAST,
    FLOATS,
    RESHAPES,
    are_equal,
    aten,
    call,
    get_arguments,
    get_value,
    is_one,
    is_static,
)
from ._products import routed_product

# Each block reads all indices, so beyond this sorted rows are faster.
_MOST_UNSORTED_ROWS = 512
_IOTA = torch.ops.prims.iota.default
_SORTS = aten.sort.default, aten.sort.stable
_AXIS_VIEWS = (
    aten.unsqueeze.default,
    aten.slice.Tensor,
    aten.split.Tensor,
    aten.split_with_sizes.default,
)

# Is asked about a product's left factor, its rows and its weights.
Judge = Callable[[torch.Tensor, Any, torch.Tensor], bool]


def _get_item(node: Any, ops: Any, index: int) -> Any:
    """The call of one of `ops` of which `node` is that result, if it is one."""
    is_item = node.target is operator.getitem and node.args[1] == index
    return node.args[0] if is_item and node.args[0].target in ops else None


def _get_row_indices(node: Any) -> Any:
    """If the node is `x[indices]`, those integers."""
    if node.target is not aten.index.Tensor or len(node.args[1]) != 1:
        return None
    (indices,) = node.args[1]
    return indices if get_value(indices).dtype in (torch.int32, torch.int64) else None


def _is_below(node: Any, limit: int) -> bool:
    """Whether these integers are surely from 0 to `limit - 1`."""
    if node.target in (*RESHAPES, aten.unsqueeze.default, aten.clone.default):
        return _is_below(node.args[0], limit)
    if source := _get_item(node, _SORTS, 0):
        return _is_below(source.args[0], limit)
    if source := _get_item(node, [aten.topk.default], 1):
        size = get_value(source.args[0]).size(get_arguments(source)["dim"])
        return is_static(size) and size <= limit
    return False


def _suits(w: torch.Tensor) -> bool:
    return (
        w.ndim == 3
        and w.dtype in FLOATS[:3]
        and is_static(*w.shape)
        and 1 < len(w) <= MOST_GROUPS
        and 0 not in w.shape
    )


class _StaysSorted(Exception):
    pass


class _Unsorter:
    """Computes values in the rows' first order, given them in the order of a sort.

    Each rule is an op that treats all rows alike, and so commutes with a permutation.
    """

    def __init__(self, graph: Graph, sort: Node, judge: Judge) -> None:
        self._graph, self._sort, self._judge = graph, sort, judge
        self._keys: Any = sort.args[0]
        self._rows = get_value(self._keys).size(0)
        self._known: dict[Node, Node] = {}
        # The grouped products, and what has been computed from them.
        self.replaced: set[Node] = set()

    def _call(self, target: Any, *arguments: Any, **keywords: Any) -> Node:
        return call(self._graph, target, *arguments, **keywords)

    def _is_order(self, node: Node) -> bool:
        return _get_item(node, _SORTS, 1) is self._sort

    def _find_tokens(self, node: Any) -> Any:
        """If the node is `x[order // top]` and uses all of `x`, returns `x`."""
        quotient = _get_row_indices(node)
        if not (quotient and quotient.target is aten.div.Tensor_mode):
            return None
        (order, top), x = quotient.args, node.args[0]
        is_floored = quotient.kwargs["rounding_mode"] in ("floor", "trunc")
        if not (self._is_order(order) and is_floored and isinstance(top, int)):
            return None
        return x if are_equal([get_value(x).size(0) * top], [self._rows]) else None

    def _drop_masks(self, node: Any) -> Any:
        """Skips each `where(keys >= limit, ..., x)` that no key can meet."""
        while node.target is aten.where.self:
            mask, _, kept = node.args
            while mask.target is aten.unsqueeze.default:
                mask = mask.args[0]
            if not (mask.target is aten.ge.Scalar and isinstance(mask.args[1], int)):
                break
            x, result = get_value(kept), get_value(node)
            is_same = x.dtype == result.dtype and are_equal(x.shape, result.shape)
            if not (is_same and _is_below(*mask.args)):
                break
            node = kept
        return node

    def _counts_keys(self, offsets: Any, groups: int) -> bool:
        """Whether they are `cumsum(histc(keys))`, with a bin for each key."""
        if not (offsets and offsets.target is aten.cumsum.default):
            return False
        counts = offsets.args[0]
        if counts.target is not aten.histc.default:
            return False
        keys, *bins = get_arguments(counts).values()
        if keys.target is CAST and get_value(keys).itemsize >= 4:
            keys = keys.args[0]
        is_keys = keys is self._keys or _get_item(keys, _SORTS, 0) is self._sort
        return is_keys and bins == [groups, 0, groups - 1] and _is_below(keys, groups)

    def _unsort_product(self, node: Node) -> Node:
        a, w, offsets, *options = get_arguments(node).values()
        x, weights = get_value(a), get_value(w)
        if not (
            x.ndim == 2
            and _suits(weights)
            and not any(options)
            and self._counts_keys(offsets, len(weights))
            and guard_or_false(self._rows <= _MOST_UNSORTED_ROWS)
            and self._judge(x, self._rows, weights)
        ):
            raise _StaysSorted
        rows = self._find_tokens(self._drop_masks(a)) or self.unsort(a)
        self.replaced.add(node)
        return self._call(routed_product, rows, w, self._keys)

    def _unsort_op(self, node: Any) -> Node:
        if (kept := self._drop_masks(node)) is not node:
            return self.unsort(kept)
        if _get_item(node, _SORTS, 0) is self._sort:
            return self._keys
        if self._is_order(node):
            rows = self._call(aten.sym_size.int, self._keys, 0)
            like = {"dtype": torch.int64, "device": get_value(node).device}
            return self._call(_IOTA, rows, start=0, step=1, requires_grad=False, **like)
        if node.target is aten._grouped_mm.default:
            return self._unsort_product(node)
        if indices := _get_row_indices(node):
            table = node.args[0]
            if not self._is_order(indices):
                return self._call(node.target, table, [self.unsort(indices)])
            if are_equal([get_value(table).size(0)], [self._rows]):
                return table
        elif node.target in _AXIS_VIEWS or node.target is operator.getitem:
            if node.target is operator.getitem or self._keeps_rows(node):
                return self._call(
                    node.target, self.unsort(node.args[0]), *node.args[1:]
                )
        elif torch.Tag.pointwise in getattr(
            node.target, "tags", ()
        ) and torch.is_tensor(get_value(node)):
            rank = get_value(node).ndim

            def read(operand: Node) -> Node:
                x = get_value(operand)
                has_rows = (
                    torch.is_tensor(x) and x.ndim == rank and not is_one(x.size(0))
                )
                return self.unsort(operand) if has_rows else operand

            arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), read)
            return self._call(node.target, *arguments, **keywords)
        raise _StaysSorted

    @staticmethod
    def _keeps_rows(node: Node) -> bool:
        rank = get_value(node.args[0]).ndim + (node.target is aten.unsqueeze.default)
        return bool(get_arguments(node)["dim"] % rank) and not node.kwargs

    def unsort(self, node: Node) -> Node:
        if node not in self._known:
            self._known[node] = self._unsort_op(node)
            if self.replaced.intersection(node.all_input_nodes):
                self.replaced.add(node)
        return self._known[node]


def _find_inverted_sort(inverse: Any) -> Any:
    """The sort of a vector whose order these indices undo, if there is one."""
    order = None
    if again := _get_item(inverse, _SORTS, 1):
        order = None if get_arguments(again)["descending"] else again.args[0]
    elif inverse.target is aten.index_put.default:
        target, indices, values, accumulates = get_arguments(inverse).values()
        if (
            values.target is _IOTA
            and (values.kwargs["start"], values.kwargs["step"]) == (0, 1)
            and are_equal(get_value(target).shape, get_value(values).shape)
            and len(indices) == 1
            and not accumulates
        ):
            (order,) = indices
    sort = order and _get_item(order, _SORTS, 1)
    if not sort or get_arguments(sort)["descending"]:
        return None
    shape = get_value(order).shape
    is_vector = len(shape) == 1 and not is_one(shape[0])
    return sort if is_vector and are_equal(shape, get_value(inverse).shape) else None


def _drop_sort(graph: Graph, node: Any, judge: Judge) -> Node | None:
    inverse = _get_row_indices(node)
    if not (sort := inverse and _find_inverted_sort(inverse)):
        return None
    if not are_equal(get_value(node.args[0]).shape, get_value(node).shape):
        return None
    unsorter = _Unsorter(graph, sort, judge)
    try:
        result = unsorter.unsort(node.args[0])
    except _StaysSorted:
        return None
    # A backward pass needs the sorted rows, which would then be multiplied twice.
    users = {user for x in unsorter.replaced for user in x.users}
    return result if users - unsorter.replaced == {node} else None


def _find_gather(node: Any) -> tuple[Any, bool]:
    """Looks through views of `w[indices]`, and says whether they transpose."""
    transposes = False
    while node.target in (*RESHAPES, aten.expand.default, aten.permute.default):
        if len(node.users) > 1:
            break
        shape, source = get_value(node).shape, get_value(node.args[0])
        if node.target is aten.permute.default:
            *outer, row, column = (axis % len(shape) for axis in node.args[1])
            if outer != [*range(len(outer))]:
                break
            transposes ^= row > column
        elif not are_equal(
            [source.numel(), *source.shape[-2:]], [shape.numel(), *shape[-2:]]
        ):
            break
        node = node.args[0]
    is_gather = _get_row_indices(node) and _suits(get_value(node.args[0]))
    return node if is_gather and len(node.users) == 1 else None, transposes


def _drop_gather(graph: Graph, node: Any, judge: Judge) -> Node | None:
    """One of the factors of this `bmm` may be gathered, and the other vectors."""
    for side in 1, 0:
        gather, transposes = _find_gather(node.args[side])
        vectors, result = node.args[1 - side], get_value(node)
        if not (gather and is_one(result.size(2 - side))):
            continue
        w, (indices,) = gather.args
        # PyTorch lets indices on the CPU pick from a GPU's tensor.
        if get_value(indices).device != result.device:
            continue
        if transposes == bool(side):
            w = call(graph, aten.permute.default, w, [0, 2, 1])
        if not judge(get_value(vectors), result.size(0), get_value(w)):
            continue
        groups = len(get_value(w))
        if not _is_below(indices, groups):
            is_negative = call(graph, aten.lt.Scalar, indices, 0)
            wrapped = call(graph, aten.add.Tensor, indices, groups)
            indices = call(graph, aten.where.self, is_negative, wrapped, indices)
        indices = call(graph, aten.reshape.default, indices, [-1])
        rows = call(
            graph, aten.reshape.default, vectors, [-1, int(get_value(w).size(1))]
        )
        rows = call(graph, routed_product, rows, w, indices)
        return call(graph, aten.unsqueeze.default, rows, 2 - side)
    return None


def route_products(graph: Graph, judge: Judge) -> None:
    rules = {aten.index.Tensor: _drop_sort, aten.bmm.default: _drop_gather}
    for node in [x for x in graph.nodes if x.target in rules]:
        with graph.inserting_before(node), get_value(node).fake_mode:
            result = rules[node.target](graph, node, judge)
        if result:
            node.replace_all_uses_with(result)
    # This also removes what a rule had built before it gave up.
    graph.eliminate_dead_code()
