"""Translates ATen's ops to linalg, with each rounding that the graph has.

It works on Inductor's graph after autograd, where activations and norms are already
broken into arithmetic. What is fused with what is the compiler's business.
"""

import math
import operator
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from .._decoding import write_linalg_decoding
from .._elements import F32, F64, Element, get_element
from .._epilogue import ACTIVATIONS, Epilogue, Value
from .._format import Format, Part, Term
from ._linalg import Access, Matrix, Writer
from ._nodes import (
    CAST,
    FLOATS,
    FLOATS_8,
    are_equal,
    aten,
    broadcasts,
    count_columns,
    find_first_column,
    get_arguments,
    get_value,
    is_matrix,
    is_matrix_view,
    is_number,
    is_static,
    is_transpose,
    simplify,
)
from ._products import Product, is_product, read_product
from ._subgraph import Argument, Program, Size, Symbol


def _infer_row_sum(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.new_empty((x.size(0), 1), dtype=dtype)


# The batch-invariant mode's own ops. A subgraph takes each sum.
_library = torch.library.Library("splitk", "FRAGMENT")
_library.define("_add_rows(Tensor x, ScalarType dtype) -> Tensor")
_library.define("_divide(Tensor a, Tensor b) -> Tensor")
_library.impl("_divide", torch.div, "CompositeExplicitAutograd")
torch.library.register_fake("splitk::_add_rows", _infer_row_sum, lib=_library)
torch.library.register_fake("splitk::_divide", torch.div, lib=_library)
add_rows, divide = torch.ops.splitk._add_rows.default, torch.ops.splitk._divide.default


def _apply(operation: str) -> Callable[..., Value]:
    return lambda e, *operands: e.apply(operation, *operands)


# These have unary forms only, and other libraries round them otherwise.
FUNCTIONS: dict[Any, Callable[..., Value]] = {
    aten.exp.default: _apply("math.exp"),
    aten.erf.default: _apply("math.erf"),
    aten.sqrt.default: _apply("math.sqrt"),
    aten.rsqrt.default: _apply("math.rsqrt"),
    aten.reciprocal.default: lambda e, x: e.apply("arith.divf", 1.0, x),
    aten.tanh.default: ACTIVATIONS["tanh"],
    aten.sigmoid.default: ACTIVATIONS["sigmoid"],
}
POINTWISE: dict[Any, Callable[..., Value]] = {
    **FUNCTIONS,
    **{
        op: _apply(f"arith.{name}f")
        for name in ("add", "sub", "mul", "div")
        for op in (getattr(aten, name).Tensor, getattr(aten, name).Scalar)
    },
    divide: _apply("arith.divf"),
    aten.neg.default: _apply("arith.negf"),
    aten.abs.default: _apply("math.absf"),
    aten.relu.default: ACTIVATIONS["relu"],
    aten.maximum.default: _apply("arith.maximumf"),
    aten.minimum.default: _apply("arith.minimumf"),
    aten.clamp_min.default: _apply("arith.maximumf"),
    aten.clamp_max.default: _apply("arith.minimumf"),
}
_POWER = aten.pow.Tensor_Scalar
_REDUCTIONS = aten.sum.dim_IntList, aten.mean.dim, aten.amax.default
_READABLE = (*FLOATS, *FLOATS_8, torch.int8, torch.uint8, torch.int32)


def _read_constant(node: Any) -> float | None:
    """The value of a tensor that has one element, which the graph states."""
    position = {aten.full.default: 1, aten.scalar_tensor.default: 0}.get(node.target)
    if position is None or not is_number(number := node.args[position]):
        return None
    x = get_value(node)
    is_scalar = x.dtype in FLOATS and is_static(*x.shape) and x.numel() == 1
    return float(number) if is_scalar else None


def is_pointwise(node: Node) -> bool:
    return node.op == "call_function" and node.target in (*POINTWISE, CAST, _POWER)


def _find_pointwise_operands(node: Node) -> list[Node] | None:
    result, given = get_value(node), node.args
    if node.target is CAST or node.target is _POWER:
        if node.target is _POWER and given[1] not in (2, 3):
            return None
        given = given[:1]
    dtypes = FLOATS + FLOATS_8 if node.target is CAST else FLOATS
    if node.kwargs or len(given) > 2 or result.dtype not in dtypes:
        return None
    operands = []
    for operand in given:
        if not isinstance(operand, Node):
            if not is_number(operand):
                return None
            continue
        x = get_value(operand)
        if not broadcasts(x, result) or x.dtype not in _READABLE:
            return None
        # Libraries differ in whether they first round such an operand.
        if node.target is not CAST and x.itemsize > result.itemsize:
            return None
        if _read_constant(operand) is None:
            operands.append(operand)
    return operands or None


def is_variance(node: Node) -> bool:
    """Whether its two results, which `getitem` takes apart, can be translated."""
    return node.target is aten.var_mean.correction and _reduces_rows(node)


def _reduces_rows(node: Node) -> bool:
    x, given = get_value(node.args[0]), get_arguments(node)
    return (
        is_matrix(x)
        and x.dtype in FLOATS
        and x.ndim > 0
        and is_static(x.size(-1))
        and x.size(-1) > (given.get("correction") or 1)
        and [*(given["dim"] or ())] in ([-1], [x.ndim - 1])
        and given["keepdim"]
        and not given.get("dtype")
    )


def find_operands(node: Node) -> list[Node] | None:
    """The tensors that a pointwise op or a reduction reads, if it can be translated."""
    source: Any = node.args[0] if node.op == "call_function" and node.args else None
    if is_pointwise(node):
        return _find_pointwise_operands(node)
    if node.target is add_rows or (node.target in _REDUCTIONS and _reduces_rows(node)):
        return [source]
    if node.target is operator.getitem and is_variance(source):
        return [source.args[0]]
    return None


def _get_real(*dtypes: torch.dtype) -> Element:
    return F64 if torch.float64 in dtypes else F32


class Translator:
    """Writes the function that computes some nodes from what they read."""

    def __init__(
        self,
        inner: Collection[Node],
        is_constant: Callable[[Node], bool],
        depths: Collection[Any] | None,
    ) -> None:
        """`depths` are the symbols in the lengths of batch-invariant sums, if any."""
        self._inner, self._is_constant, self._depths = inner, is_constant, depths
        self._writer = Writer()
        self._values: dict[object, Matrix] = {}
        self._symbols: dict[Any, str] = {}
        # For each argument, its node, and whether that must be made a matrix.
        self.inputs: list[tuple[Node, bool]] = []

    def finish(self, results: Sequence[Node]) -> Program:
        # In the graph's order, so that no recursion is deep.
        for node in sorted(self._inner):
            if not (is_matrix_view(node) or is_variance(node)):
                self._translate(node)
        values = [self._values[node] for node in results]
        return self._writer.finish(values, self._depths is not None)

    def _name_size(self, size: Any, axis: int) -> Size:
        """That is an axis of the next argument."""
        if isinstance(size := simplify(size), int):
            return size
        if size not in self._symbols:
            is_compiled_in = size.free_symbols <= set(self._depths or ())
            symbol = Symbol([(len(self.inputs), axis)], is_compiled_in)
            self._symbols[size] = self._writer.add_symbol(symbol)
        return self._symbols[size]

    def _add_input(self, node: Node, shape: Sequence[Any], steps: Any = None) -> Matrix:
        x, axes = get_value(node), range(-len(shape), 0)
        sizes = [self._name_size(*pair) for pair in zip(shape, axes, strict=True)]
        self.inputs.append((node, steps is None and x.ndim > len(shape)))
        steps = [(axis, 1) for axis in axes] if steps is None else steps
        argument = Argument(sizes, steps, self._is_constant(node))
        return self._writer.add_argument(argument, get_element(x.dtype))

    def _read(self, node: Any) -> Matrix:
        return self._writer.flatten(self._translate(node))

    def _read_whole(self, node: Node) -> Matrix:
        if (node, "whole") not in self._values:
            self._values[node, "whole"] = self._add_input(node, get_value(node).shape)
        return self._values[node, "whole"]

    def _translate(self, node: Node) -> Matrix:
        if node in self._values:
            return self._values[node]
        x = get_value(node)
        if node not in self._inner:
            value = self._add_input(node, (math.prod(x.shape[:-1]), count_columns(x)))
        elif is_matrix_view(node):
            value = self._translate_view(node)
        elif is_product(node):
            value = self._translate_product(read_product(node), get_element(x.dtype))
        elif is_pointwise(node):
            value = self._translate_pointwise(node)
        else:
            value = self._writer.cast(self._reduce(node), get_element(x.dtype))
        self._values[node] = value
        return value

    def _translate_view(self, node: Node) -> Matrix:
        source: Any = node.args[0]
        x = self._read(source.args[0] if node.target is operator.getitem else source)
        if (first := find_first_column(node)) is not None:
            return self._writer.take_columns(x, first, int(get_value(node).size(-1)))
        return x.transpose() if is_transpose(node) else x

    def _translate_pointwise(self, node: Node) -> Matrix:
        operands, dtype = find_operands(node) or [], get_value(node).dtype
        element = get_element(dtype)
        real = _get_real(dtype, *(get_value(x).dtype for x in operands))

        def compute(e: Epilogue, *elements: Value) -> Value:
            def read(operand: Any) -> Value:
                if not isinstance(operand, Node):
                    return e.constant(float(operand), real)
                if (number := _read_constant(operand)) is None:
                    return e.cast(elements[operands.index(operand)], real)
                own = get_element(get_value(operand).dtype)
                return e.cast(e.cast(e.constant(number, real), own), real)

            if node.target is CAST and elements[0].element.is_float:
                return e.cast(elements[0], element)
            value = first = read(node.args[0])
            if node.target is _POWER:
                for _ in range(int(get_arguments(node)["exponent"]) - 1):
                    value = e.apply("arith.mulf", value, first)
            elif node.target is not CAST:
                value = POINTWISE[node.target](e, first, *map(read, node.args[1:]))
            return e.cast(value, element)

        return self._writer.map(compute, *map(self._read, operands))

    def _reduce(self, node: Node) -> Matrix:
        w, (source,) = self._writer, find_operands(node) or []
        x = w.cast(self._read(source), _get_real(get_value(source).dtype))
        if node.target is aten.amax.default:
            return w.reduce("arith.maximumf", x)
        if node.target in (add_rows, aten.sum.dim_IntList):
            return w.reduce("arith.addf", x)

        def average(terms: Matrix, correction: float = 0) -> Matrix:
            count = float(terms.shape[1]) - correction
            total = w.reduce("arith.addf", terms)
            return w.map(lambda e, value: e.apply("arith.divf", value, count), total)

        mean = average(x)
        if node.target is aten.mean.dim or node.args[1] == 1:
            return mean
        both: Any = node.args[0]
        correction = get_arguments(both)["correction"]
        gaps = w.map(_apply("arith.subf"), x, mean)
        squares = w.map(_apply("arith.mulf"), gaps, gaps)
        return average(squares, 1 if correction is None else correction)

    def _decode(self, product: Product, format_: Format) -> tuple[Matrix, list[Any]]:
        """Returns the weight, and each other scale with whether it divides."""
        nodes = dict(zip(format_.parts, product.b, strict=True))

        def access(part: Part) -> Access:
            steps = [(x.source, x.step) for x in part.axes]
            tensor = self._add_input(nodes[part], [x.size for x in part.axes], steps)
            return tensor, [str(x.position) for x in part.axes]

        def decode(term: Term, body: str, rows: int) -> Matrix:
            parts = {part.name: access(part) for part in term.parts}
            return self._writer.decode(
                parts, body, term.value.element, (rows, format_.n)
            )

        a = get_element(get_value(product.a).dtype)
        weight, scales = write_linalg_decoding(format_, a)
        return decode(weight, weight.text, format_.k), [
            (decode(x, Epilogue().finish(x.value), 1), x.divides) for x in scales
        ]

    def _route(self, product: Product, a: Matrix, element: Element) -> Matrix:
        w, indices = map(self._read_whole, product.stored)
        rows, tokens = (get_value(x).size(0) for x in (product.indices, product.a))
        top = simplify(rows // tokens) if not are_equal([rows], [tokens]) else 1
        sums = self._writer.multiply_rows(a, self._writer.gather(w, indices), top)
        return self._writer.cast(sums, element)

    def _translate_product(self, product: Product, element: Element) -> Matrix:
        read = self._read_whole if product.is_batched else self._read
        a, scales = read(product.a), [(self._read(x), False) for x in product.scales]
        if product.indices:
            return self._route(product, a, element)
        if product.format:
            b, scales = self._decode(product, product.format)
        else:
            b = read(product.b[0])
        sums = self._writer.multiply(a, b)
        addends = [self._read(x) for x in product.addends[len(product.scales) :]]
        if not (scales or addends or product.activation) and product.alpha == 1:
            return self._writer.cast(sums, element)
        finish = partial(_finish_product, product, [x for _, x in scales], element)
        operands = self._writer.flatten(sums), *(x for x, _ in scales), *addends
        return self._writer.map(finish, *operands)


def _finish_product(
    product: Product,
    divides: Sequence[bool],
    element: Element,
    e: Epilogue,
    value: Value,
    *inputs: Value,
) -> Value:
    """The inputs are the scales, and then C and the bias if there are any."""
    others = [e.cast(x, value.element) for x in inputs]
    for each in divides:
        value = e.scale(value, others.pop(0), each)
    if product.alpha != 1:
        value = e.apply("arith.mulf", value, float(product.alpha))
    if product.beta not in (0, 1):
        value = e.apply("math.fma", others.pop(0), float(product.beta), value)
    for addend in others:
        value = e.apply("arith.addf", value, addend)
    if product.activation:
        value = ACTIVATIONS[product.activation](e, value)
    return e.cast(value, element)
