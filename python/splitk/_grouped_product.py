"""Writes grouped products of strided arrays, and the gradient of their weights."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from . import _ir
from ._arrays import WIDEST_ALIGNMENT, Layout, Shape, get_row_major_strides
from ._elements import ELEMENTS, F32, Element
from ._epilogue import ACTIVATIONS, Epilogue, Value, get_exact_sum_type, get_sum_type
from ._grouped_rules import Operands, Settings
from ._matmul import get_real_type, write_epilogue
from ._product import (
    Extent,
    Indexed,
    Product,
    broadcast_strides,
    get_flags,
    is_stride_dynamic,
)
from ._quantized_factors import Factors
from ._sharing import is_common_count


class _Axis(NamedTuple):
    position: str
    size: int
    stride: int
    counts_tokens: bool = False


class _Use(NamedTuple):
    name: str
    operand: _ir.Operand


class _Function:
    """Unless it `shares` its source with other counts of tokens, it is static."""

    def __init__(self, tokens: int, shares: bool) -> None:
        self._are_tokens_dynamic = shares and not is_common_count(tokens)
        self._shares = shares
        self._arguments: list[_ir.Operand] = []
        self._sizes_and_strides: list[tuple[Shape, Shape]] = []
        self.body = ""

    def add_argument(
        self, source: Layout | Element, axes: Sequence[_Axis] = ()
    ) -> _Use:
        """An element stands for a scalar."""
        extents = [
            Extent(
                x.size,
                x.stride if x.size > 1 else 1,
                x.counts_tokens and self._are_tokens_dynamic,
                is_batch=False,
            )
            for x in axes
        ]
        varies = self._shares and any(x.counts_tokens for x in axes)
        if isinstance(source, Element):
            operand = _ir.scalar(source)
        else:
            operand = _ir.buffer(
                source.element,
                [None if x.is_dynamic else x.size for x in extents],
                [x.position for x in axes if x.position],
                [
                    None if is_stride_dynamic(x, extents, varies) else x.stride
                    for x in extents
                ],
                source.alignment,
            )
        self._arguments.append(operand)
        sizes = tuple(x.size for x in extents)
        self._sizes_and_strides.append((sizes, tuple(x.stride for x in extents)))
        return _Use(_ir.name_argument(len(self._arguments) - 1), operand)

    def count_tokens(self, tokens: int) -> int | None:
        return None if self._are_tokens_dynamic else tokens

    def allocate(self, name: str, operand: _ir.Operand, by_token: _Use) -> _Use:
        """It lies in the workspace. The first axis of `by_token` counts the tokens."""
        size = ""
        if self._are_tokens_dynamic:
            size, like = f"{name}_tokens", by_token.operand.type
            self.body += f"  {name}_axis = arith.constant 0 : index\n"
            self.body += (
                f"  {size} = memref.dim {by_token.name}, {name}_axis : {like}\n"
            )
        self.body += f"  {name} = memref.alloc({size}) : {operand.type}\n"
        return _Use(name, operand)

    def add_op(
        self,
        factors: Sequence[_Use],
        inputs: Sequence[_Use],
        output: _Use,
        sum_type: Element,
        epilogue: str,
        **keywords: Any,
    ) -> None:
        self.body += _ir.write_op(
            [x.name for x in [*factors, *inputs, output]],
            [x.operand for x in factors],
            [x.operand for x in inputs],
            output.operand,
            sum_type,
            epilogue,
            **keywords,
        )

    def finish(self) -> Product:
        return Product(_ir.enclose(self._arguments, self.body), self._sizes_and_strides)


def _index(layout: Layout, indices: str, shape: Shape, tokens: str = "") -> list[_Axis]:
    """Broadcasts `layout` to `shape`, and gives each axis one of the dimensions."""
    strides = broadcast_strides(layout.shape, layout.strides, len(shape))
    return [
        _Axis(index, size, stride, index == tokens)
        for index, size, stride in zip(indices, shape, strides, strict=True)
    ]


def _index_rows(
    layout: Layout, rows: Shape, column: str = "", width: int = 0
) -> list[_Axis]:
    """M counts `rows`, which are the tokens, or the tokens by their experts."""
    shape = (*rows, width) if column else rows
    axes = _index(layout, "mj"[: len(rows)] + column, shape, "m")
    if len(rows) == 1:
        return axes
    tokens, experts, *columns = axes
    top = experts.size
    if top == 1:
        return [tokens, *columns]
    if tokens.size == 1 or tokens.stride == top * experts.stride:
        if experts.stride:
            return [_Axis("m", tokens.size * top, experts.stride, True), *columns]
    tokens = tokens._replace(position=f"m floordiv {top}")
    return [tokens, experts._replace(position=f"m mod {top}"), *columns]


def _index_tokens(layout: Layout, rows: Shape, may_share: bool) -> list[_Axis]:
    """It has an element for each of `rows`, or one that a token's rows all read."""
    if len(layout.shape) == len(rows):
        return _index_rows(layout, rows)
    if may_share:
        return [_Axis(f"m floordiv {rows[1]}", rows[0], layout.strides[0], True)]
    return _index_rows(layout._replace(shape=rows, strides=(*layout.strides, 0)), rows)


def _index_factor(x: Layout, rows: Shape) -> list[_Axis]:
    outer = x._replace(shape=x.shape[:-1], strides=x.strides[:-1])
    return [*_index_tokens(outer, rows, True), _Axis("k", x.shape[-1], x.strides[-1])]


def _make_output(like: Layout, shape: Shape, element: Element) -> Layout:
    strides = get_row_major_strides(shape)
    return Layout(like.device, element, shape, strides, WIDEST_ALIGNMENT)


def _write_decode(name: str, stored: Element, other: Element, body: str) -> str:
    arguments = f"%stored: {stored.mlir}, %input0: {other.mlir}"
    return f"{name} {{\n  ^bb0({arguments}):\n    {body}\n  }} "


def _write_gate(element: Element, activation: str | None) -> str:
    e, real = Epilogue(), get_sum_type(element)
    gate = e.cast(e.add_input(element), real)
    if activation:
        gate = ACTIVATIONS[activation](e, gate)
    product = e.apply("arith.mulf", gate, e.cast(Value("%stored", element), real))
    return _write_decode(
        "decode_a", element, element, e.finish(e.cast(product, element))
    )


def _write_has_group(e: Epilogue, given: Value, count: int | None) -> Value:
    """Takes the row's index among `count` groups, or else its group's offset.

    That is above the row's number, but reads as zero if there is no group.
    """
    mlir = given.element.mlir
    bound = e.define(f"arith.constant {count or 0} : {mlir}", given.element)
    test = f"arith.cmpi {'ult' if count else 'ne'}, {given.name}, {bound.name} : {mlir}"
    return e.define(test, ELEMENTS["bool"])


def _guard_factors(
    epilogue: str,
    guarded: Sequence[Value],
    real: Element,
    given: Value,
    count: int | None,
) -> str:
    """Makes `epilogue` read the `guarded` inputs as `real`, and as 1 without a group.

    Such a row's sum is zero, which an infinite factor would turn into NaN.
    """
    e = Epilogue(prefix="%guard")
    has_group, one = _write_has_group(e, given, count), e.constant(1.0, real)
    for factor in guarded:
        choices = f"{has_group.name}, {e.cast(factor, real).name}, {one.name}"
        chosen = e.define(f"arith.select {choices} : {real.mlir}", real)
        epilogue = re.sub(rf"{factor.name}\b", chosen.name, epilogue)
    return e.precede(epilogue)


def _flatten_indices(f: _Function, indices: _Use, rows: Shape) -> _Use:
    """A product takes its indices along one axis, so a small kernel copies others."""
    if len(indices.operand.indices) == 1:
        return indices
    element, tokens = indices.operand.element, f.count_tokens(rows[0])
    dense = f.allocate("%dense", _ir.buffer(element, [tokens, rows[1]]), indices)
    flat = _ir.buffer(element, [tokens and tokens * rows[1]], ["m"])
    f.body += f"""\
  linalg.copy ins({indices.name} : {indices.operand.type}) outs(%dense : {dense.operand.type})
  %flat = memref.collapse_shape %dense [[0, 1]] : {dense.operand.type} into {flat.type}
"""
    return _Use("%flat", flat)


def _allocate_terms(
    f: _Function, output: _Use, top: int, shape: Shape, real: Element
) -> _Use:
    """A slice for each of a token's experts, as `splitk.reduce` takes them."""
    sizes = [top, f.count_tokens(shape[0]), shape[1]]
    rows = [f"m mod {top}", f"m floordiv {top}"] if top > 1 else ["0", "m"]
    return f.allocate("%terms", _ir.buffer(real, sizes, [*rows, "n"]), output)


def _add_stored(f: _Function, array: Indexed, rows: Shape, may_share: bool) -> _Use:
    """Takes a tensor of a quantized weight, or the scale of x."""
    layout, axes = array.layout, list[_Axis]()
    if layout.shape:
        own = layout._replace(shape=layout.shape[:-1], strides=layout.strides[:-1])
        axes = _index_tokens(own, rows, may_share)
    # A table has axes, but no indices.
    indices = array.indices or [""] * len(array.sizes)
    axes += map(_Axis, indices, array.sizes, array.strides)
    return f.add_argument(layout, axes)


def write_grouped_product(
    layouts: Operands[Layout],
    factors: Factors,
    settings: Settings,
    shape: Shape,
    element: Element,
    shares: bool,
) -> Product:
    """Its arguments are those that there are of x, w, the offsets or indices, the
    gate, the others, alpha, beta, C, the bias, the routing weights and the output.
    """
    x, w, offsets, indices, weights, gate, c, bias, _ = layouts
    rows = indices.shape if indices else x.shape[:1]
    has_alpha, activation = settings.alpha != 1, settings.activation
    regions = factors.regions
    sum_type = get_exact_sum_type(x.element, factors.element, x.shape[-1])
    sum_type = F32 if regions.period else sum_type
    real = get_real_type(sum_type, element, c, bias)

    f = _Function(rows[0], shares)
    first = [f.add_argument(x, _index_factor(x, rows))]
    if isinstance(factors.b, Indexed):
        first.append(_add_stored(f, factors.b, rows, True))
    else:
        first.append(f.add_argument(w, _index(w, "bkn", w.shape)))
    if offsets:
        first.append(f.add_argument(offsets, _index(offsets, "b", offsets.shape)))
    if indices:
        given = f.add_argument(indices, _index_rows(indices, rows))
        first.append(_flatten_indices(f, given, rows))
    if gate:
        first.append(f.add_argument(gate, _index_factor(gate, rows)))
        decode_a = _write_gate(x.element, settings.gate_activation)
        regions = regions._replace(text=decode_a + regions.text)
    inputs = [
        _add_stored(f, each, rows, may_share=position < regions.inputs)
        for position, each in enumerate(factors.inputs)
    ]
    scales = [
        scale._replace(is_by_group="b" in each.operand.indices)
        for scale, each in zip(factors.scales, inputs[regions.inputs :], strict=True)
    ]
    guarded = [i for i, scale in enumerate(scales) if not scale.is_by_group]
    for i in guarded:
        scales[i] = scales[i]._replace(element=real)
    if has_alpha:
        inputs.append(f.add_argument(real))
    addend = []
    if c:
        addend.append(f.add_argument(real))
        addend.append(f.add_argument(c, _index_rows(c, shape[:-1], "n", shape[-1])))
    if not weights:
        inputs += addend
    if bias:
        inputs.append(
            f.add_argument(bias, _index(bias, "bn", (factors.shape[0], shape[-1])))
        )
    if weights:
        guarded.append(len(inputs) - regions.inputs)
        inputs.append(f.add_argument(weights, _index_rows(weights, rows)))
    if guarded:
        # The epilogue reads the offsets or indices too.
        inputs.append(first[2])
    d = _make_output(x, shape, element)
    output = f.add_argument(d, _index_rows(d, shape[:-1], "n", shape[-1]))

    multiply = partial(
        f.add_op,
        first,
        inputs,
        sum_type=sum_type,
        dimensions="bmnk",
        flags=get_flags(x, factors.b),
        regions=regions,
        grouping="indices" if indices else "offsets",
    )
    finish = partial(write_epilogue, sum_type, has_alpha, bias=bias, scales=scales)
    if weights:
        weight = weights._replace(element=real)
        epilogue, _ = finish(None, activation=None, output=real, weight=weight)
    else:
        epilogue, _ = finish(c, activation=activation, output=element)
    if guarded:
        e, count = Epilogue(), factors.shape[0] if indices else None
        own = [e.add_input(each.operand.element) for each in inputs[regions.inputs :]]
        epilogue = _guard_factors(
            epilogue, [own[i] for i in guarded], real, own[-1], count
        )
    if not weights:
        multiply(output, epilogue=epilogue)
        return f.finish()
    terms = _allocate_terms(f, output, rows[1], shape, real)
    multiply(terms, epilogue=epilogue)
    last, _ = write_epilogue(real, False, c, None, activation, element)
    f.add_op([terms], addend, output, real, last, operation="reduce", dimensions="mn")
    return f.finish()


def _write_mask(name: str, element: Element, index: Element) -> str:
    body = f"""\
%group = splitk.index b
    %wanted = arith.index_cast %group : index to {index.mlir}
    %matches = arith.cmpi eq, %input0, %wanted : {index.mlir}
    %zero = arith.constant 0.0 : {element.mlir}
    %kept = arith.select %matches, %stored, %zero : {element.mlir}
    splitk.yield %kept : {element.mlir}"""
    return _write_decode(name, element, index, body)


def write_sums_by_group(
    a: Layout, b: Layout, indices: Layout, shape: Shape, element: Element, shares: bool
) -> Product:
    """A batch of products that each see zeros for the rows of all other groups.

    Both factors are masked, so that an infinity stays in its own group. The
    arguments are A, B, the indices twice, and the output.
    """
    f = _Function(a.shape[0], shares)
    factors = [
        f.add_argument(x, _index(x, axes, x.shape, tokens="k"))
        for x, axes in [(a, "km"), (b, "kn"), (indices, "k"), (indices, "k")]
    ]
    d = _make_output(a, shape, element)
    output = f.add_argument(d, _index(d, "bmn", shape))
    masks = [
        _write_mask(x, a.element, indices.element) for x in ("decode_a", "decode_b")
    ]
    sum_type = get_sum_type(a.element)
    epilogue, _ = write_epilogue(sum_type, False, None, None, None, element)
    f.add_op(
        factors,
        [],
        output,
        sum_type,
        epilogue,
        dimensions="bmnk",
        regions=_ir.Regions("".join(masks)),
    )
    return f.finish()
