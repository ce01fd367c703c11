"""Writes a product of strided arrays as a `splitk.gemm`."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from . import _ir
from ._arrays import WIDEST_ALIGNMENT, Layout, Shape, get_row_major_strides
from ._elements import Element
from ._sharing import (
    LARGEST_HEAD,
    USUAL_DEPTH,
    get_bucket,
    is_common_batch,
    is_common_count,
    is_common_length,
    is_common_width,
    is_dense,
)


class Product(NamedTuple):
    """A function of A, B, the inputs and the output."""

    source: bytes
    sizes_and_strides: list[tuple[Shape, Shape]]


class Indexed(NamedTuple):
    """An array whose last axes are static and have indices of their own."""

    # The other axes, which broadcast to the output.
    layout: Layout
    # Affine expressions of n and k. A table has none.
    indices: tuple[str, ...]
    sizes: Shape
    strides: Shape


Input: TypeAlias = Layout | Indexed | Element


def get_layout(array: Layout | Indexed) -> Layout:
    return array.layout if isinstance(array, Indexed) else array


class _Axis(NamedTuple):
    size: int
    # For A, B, the inputs and the output. It is 0 where one is broadcast.
    strides: Shape


def broadcast_strides(shape: Shape, strides: Shape, rank: int) -> list[int]:
    own = [0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True)]
    return [0] * (rank - len(shape)) + own


def _join(outer: _Axis, inner: _Axis) -> _Axis | None:
    pairs = zip(outer.strides, inner.strides, strict=True)
    if all(far == near * inner.size for far, near in pairs):
        return _Axis(outer.size * inner.size, inner.strides)
    return None


def _find_axes(
    a: Layout, b: Layout, others: Sequence[Layout]
) -> tuple[list[_Axis], _Axis, _Axis, _Axis]:
    """Returns the batch's axes, as few as can be, and M, N and K."""
    shape = others[-1].shape
    rows = [broadcast_strides(x.shape, x.strides, len(shape)) for x in others]
    sizes = list(shape)
    # A vector is a matrix whose axis of size one the output lacks.
    for vector, position in (b, 0), (a, 1):
        if len(vector.shape) == 1:
            for row in rows:
                row.insert(len(row) - position, 0)
            sizes.insert(len(sizes) - position, 1)
    if len(b.shape) == 1:
        b = b._replace(shape=(*b.shape, 1), strides=(*b.strides, 0))
    *a_outer, a_k = broadcast_strides(a.shape, a.strides, len(sizes))
    *b_outer, b_k, b_n = broadcast_strides(b.shape, b.strides, len(sizes))
    columns = zip([*a_outer, 0], [*b_outer, 0, b_n], *rows, strict=True)
    *outer, m, n = map(_Axis, sizes, columns)
    k = _Axis(a.shape[-1], (a_k, b_k) + (0,) * len(others))

    batch: list[_Axis] = []
    for axis in outer:
        if batch and (joined := _join(batch[-1], axis)):
            batch[-1] = joined
        elif axis.size != 1:
            batch.append(axis)
    # Matrices that all meet the same B are just more rows.
    if batch and batch[-1].strides[1] == 0:
        if joined := batch[-1] if m.size == 1 else _join(batch[-1], m):
            batch, m = batch[:-1], joined
    return batch, m, n, k


def _choose_dynamic(m: _Axis, n: _Axis, k: _Axis, batch_invariant: bool) -> set[str]:
    """Names the dimension that counts tokens, unless the count is a common one."""
    name, count = (
        ("k", k.size) if _sums_tokens(m, n, k, batch_invariant) else ("m", m.size)
    )
    return set() if is_common_count(count) else {name}


def _sums_tokens(m: _Axis, n: _Axis, k: _Axis, batch_invariant: bool) -> bool:
    """As a weight gradient does."""
    return m.strides[0] == n.strides[1] == 1 and k.size > 1 and not batch_invariant


def _choose_buckets(
    batch: Sequence[_Axis], m: _Axis, n: _Axis, k: _Axis, batch_invariant: bool
) -> dict[str, int]:
    """Gives the size to plan for in each other dimension of an uncommon size."""
    sizes = {}
    if batch and not is_common_batch(batch[0].size):
        inner = math.prod(axis.size for axis in batch[1:])
        sizes["b"] = min(inner << batch[0].size.bit_length(), 1 << 30)
    if batch_invariant:
        return sizes
    has_keys = n.strides[1] != 1 and k.size <= LARGEST_HEAD
    has_values = (
        k.strides[1] != 1
        and n.size <= LARGEST_HEAD
        and any(axis.strides[1] for axis in batch)
    )
    widths = [("n", n, has_keys), ("k", k, has_values)]
    if _sums_tokens(m, n, k, batch_invariant):
        widths[1] = ("m", m, False)
        if k.size > USUAL_DEPTH and not is_common_count(k.size):
            sizes["k"] = get_bucket(k.size)
    for name, axis, is_length in widths:
        if not (is_common_length if is_length else is_common_width)(axis.size):
            # The tiles and slices of a layer must fill whole waves of blocks.
            is_wide = not is_length and axis.size > LARGEST_HEAD
            steps = 4 if name == "k" else 8
            sizes[name] = get_bucket(axis.size, steps if is_wide else 1)
    return sizes


class Extent(NamedTuple):
    """One axis of one operand."""

    size: int
    stride: int
    is_dynamic: bool
    is_batch: bool


def is_stride_dynamic(axis: Extent, axes: Sequence[Extent], shares: bool) -> bool:
    others = [other for other in axes if other is not axis]
    if not shares:
        return axis.is_batch and any(other.is_dynamic for other in others)
    if abs(axis.stride) <= 1:
        return False
    if any(x.is_dynamic and 0 < abs(x.stride) <= abs(axis.stride) for x in others):
        return True
    # A window on an array that grows keeps its sizes, but not its strides.
    return not is_dense(axis.stride, [(x.size, x.stride) for x in others]) and (
        axis.is_batch or not is_common_width(abs(axis.stride))
    )


def _hides_misalignment(axes: Sequence[Extent], element: Element) -> bool:
    """Whether only what is dynamic keeps an operand from the widest accesses."""
    amounts = [
        x.size if x.stride == 1 else x.stride
        for x in axes
        if (x.is_dynamic if x.stride == 1 else is_stride_dynamic(x, axes, True))
    ]
    return math.gcd(*amounts) * element.bytes % WIDEST_ALIGNMENT != 0


def _index_batch(batch: Sequence[_Axis]) -> list[tuple[str, _Axis]]:
    indices = []
    for position, axis in enumerate(batch):
        inner = math.prod(later.size for later in batch[position + 1 :])
        modulus = f" mod {axis.size}" if position else ""
        indices.append((f"(b floordiv {inner}){modulus}", axis))
    return indices


def get_flags(a: Layout, b: Layout | Indexed) -> list[str]:
    return [
        f"unsigned_{name}"
        for name, factor in [("a", a), ("b", b)]
        if isinstance(factor, Layout) and factor.element.kind == "unsigned"
    ]


def write_product(
    a: Layout,
    b: Layout | Indexed,
    inputs: Sequence[Input],
    sum_type: Element,
    epilogue: str,
    shape: Shape,
    element: Element,
    batch_invariant: bool,
    regions: _ir.Regions,
    shares: bool,
    out: Layout | None = None,
) -> Product:
    """An input is an array that broadcasts to `shape`, or the type of a scalar.

    Unless it `shares` its source with similar products, only the count of tokens
    may be dynamic. The same goes for N and K if B is `Indexed`.
    """
    d = Layout(a.device, element, shape, get_row_major_strides(shape), WIDEST_ALIGNMENT)
    operands = [a, b, *inputs, out or d]
    layouts = [
        Layout(a.device, x, (), (), 0) if isinstance(x, Element) else get_layout(x)
        for x in operands
    ]
    is_weight = isinstance(b, Indexed)
    if is_weight:
        layouts[1] = layouts[1]._replace(shape=(a.shape[-1], shape[-1]), strides=(0, 0))
    batch, m, n, k = _find_axes(a, layouts[1], layouts[2:])
    buckets = _choose_buckets(batch, m, n, k, batch_invariant) if shares else {}
    if is_weight:
        buckets = {name: size for name, size in buckets.items() if name == "b"}
    dynamic = _choose_dynamic(m, n, k, batch_invariant) | set(buckets)
    if "b" in buckets:
        dynamic.add(_index_batch(batch)[0][0])
    named = {"m": m, "n": n, "k": k}
    # To be updated in place, an input needs the output's axes, even those of size one.
    of_inputs = ["mn" if x == out else "" for x in inputs]
    required = ["mk", "" if is_weight else "kn", *of_inputs, "mn"]

    arguments = []
    sizes_and_strides = []
    # Left to itself, a launch would narrow the accesses of all operands or none.
    narrowing = {0: "alignment_a = 1", 1: "alignment_b = 1"}
    narrowing[len(layouts) - 1] = "alignment_d = 1"
    pins = []
    for index, layout in enumerate(layouts):
        own = list(required[index]) or [x for x in "mn" if named[x].strides[index]]
        axes = [(name, named[name]) for name in own]
        if any(axis.strides[index] for axis in batch):
            axes = _index_batch(batch) + axes
        sizes = tuple(axis.size for _, axis in axes)
        strides = tuple(axis.strides[index] if axis.size > 1 else 1 for _, axis in axes)
        own_axes = [
            Extent(axis.size, stride, name in dynamic, name not in named)
            for (name, axis), stride in zip(axes, strides, strict=True)
        ]
        indices, operand = [name for name, _ in axes], operands[index]
        if isinstance(operand, Indexed):
            indices += operand.indices
            sizes, strides = sizes + operand.sizes, strides + operand.strides
            pairs = zip(operand.sizes, operand.strides, strict=True)
            own_axes += [Extent(*pair, False, False) for pair in pairs]
        sizes_and_strides.append((sizes, strides))

        # Only what a count of tokens moves may change from call to call.
        varies = shares and (bool(axes) or not isinstance(operand, Indexed))
        if varies and index in narrowing:
            if _hides_misalignment(own_axes, layout.element):
                pins.append(narrowing[index])
        argument = _ir.scalar(layout.element)
        if not isinstance(operand, Element):
            argument = _ir.buffer(
                layout.element,
                [None if x.is_dynamic else x.size for x in own_axes],
                indices,
                [
                    None if is_stride_dynamic(x, own_axes, varies) else x.stride
                    for x in own_axes
                ],
                layout.alignment,
            )
        arguments.append(argument)

    source = _ir.write_function(
        arguments[:2],
        arguments[2:-1],
        arguments[-1],
        sum_type,
        epilogue,
        dimensions="bmnk" if batch else "mnk",
        flags=get_flags(a, b),
        pins=pins,
        likely_sizes=[buckets.get(name, 0) for name in "bmnk"] if buckets else (),
        regions=regions,
    )
    return Product(source, sizes_and_strides)
