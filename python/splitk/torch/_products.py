"""Reads each op that multiplies matrices as one form of product."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.fx import Node

from .._decoding import write_decoding
from .._elements import get_element
from .._format import Format, parse_format
from ._nodes import (
    FLOATS,
    FLOATS_8,
    are_equal,
    aten,
    broadcasts,
    get_arguments,
    get_value,
    is_matrix,
    is_number,
    is_static,
    spell_shape,
)


def _infer_product(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    return a.new_empty((*a.shape[:-1], b.size(-1)), dtype=dtype)


def _infer_routed(x: Tensor, w: Tensor, indices: Tensor) -> Tensor:
    return x.new_empty((indices.size(0), w.size(2)))


# These two have no kernels, since a subgraph takes each of them.
_library = torch.library.Library("splitk", "FRAGMENT")
# A batch-invariant `mm` or `bmm`.
_library.define("_product(Tensor a, Tensor b, ScalarType dtype) -> Tensor")
torch.library.register_fake("splitk::_product", _infer_product, lib=_library)
invariant_product = torch.ops.splitk._product.default
# Row r is `x[r // top] @ w[indices[r]]`, where each row of `x` has `top` indices.
_library.define("_routed_product(Tensor x, Tensor w, Tensor indices) -> Tensor")
torch.library.register_fake("splitk::_routed_product", _infer_routed, lib=_library)
routed_product = torch.ops.splitk._routed_product.default


class Product(NamedTuple):
    """`activation(alpha * a @ b * scales + beta * c + bias)`, rounded once."""

    a: Node
    # One matrix, or the parts of a quantized one.
    b: Sequence[Node]
    scales: Sequence[Node] = ()
    alpha: float = 1
    beta: float = 0
    c: Node | None = None
    bias: Node | None = None
    activation: str | None = None
    format: Format | None = None
    is_batched: bool = False
    # For each row of the result, which matrix of `b` it meets.
    indices: Node | None = None
    # Whether it is splitk's already, whatever the sizes.
    is_own: bool = False

    @property
    def stored(self) -> list[Node]:
        """The operands that are no matrices, and so come from memory as they are."""
        if self.is_batched:
            return [self.a, *self.b]
        return (
            [*self.b, self.indices] if self.indices else [*self.b] * bool(self.format)
        )

    @property
    def matrices(self) -> list[Node]:
        factors = [] if self.is_batched else [self.a]
        return factors + ([] if self.stored else [*self.b]) + self.addends

    @property
    def addends(self) -> list[Node]:
        c = self.c if self.beta else None
        return [x for x in (*self.scales, c, self.bias) if x is not None]


class Unsuited(Exception):
    """Says why no subgraph can hold a product."""


def _read_matmul(node: Node) -> Product:
    a, b = [x for x in node.args if isinstance(x, Node)][-2:]
    given = get_arguments(node)
    return Product(
        a,
        [b],
        alpha=given.get("alpha", 1),
        beta=given.get("beta", 0),
        c=given["self"] if "beta" in given else None,
        is_batched=get_value(a).ndim == 3,
        is_own=node.target is invariant_product,
    )


def has_plain_scales(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor) -> bool:
    """Whether those of a `_scaled_mm` are for each tensor, row or column."""
    return all(
        scale.dtype == torch.float32
        and (are_equal([scale.numel()], [1]) or are_equal(scale.shape, shape))
        for scale, shape in [(scale_a, (a.size(0), 1)), (scale_b, (1, b.size(1)))]
    )


def _read_scaled(node: Node) -> Product:
    given = get_arguments(node)
    a, b, *scales = (given[x] for x in ("self", "mat2", "scale_a", "scale_b"))
    if given["scale_result"] or not has_plain_scales(*map(get_value, (a, b, *scales))):
        raise Unsuited("its scales are not one float32 for each factor, row or column")
    return Product(a, [b], scales, bias=given["bias"])


def _read_routed(node: Node) -> Product:
    x, w, indices = get_arguments(node).values()
    return Product(x, [w], indices=indices, is_own=True)


def _read_own(node: Node) -> Product:
    given = get_arguments(node)
    if any(given[x] for x in ("partitions", "combine", "batch_invariant", "chip")):
        raise Unsuited("it has options for its own plan")
    a, b, format_ = given["a"], given.get("tensors") or [given["b"]], None
    dtype = get_value(a).dtype
    if dtype not in FLOATS or not is_matrix(get_value(a)):
        raise Unsuited("its left factor is no matrix of 16 bits or more")
    if "description" in given:
        format_ = parse_format(given["description"])
        if (
            given["transposes"]
            or any(part.is_table for part in format_.parts)
            or write_decoding(format_, get_element(dtype)).regions.period
        ):
            raise Unsuited("its weight is transposed, or has a table or scaled sums")
        # Run by itself, the op says what is wrong.
        for part, x in zip(format_.parts, map(get_value, b), strict=True):
            if get_element(x.dtype) != part.element or not are_equal(
                x.shape, part.shape
            ):
                raise Unsuited(f"its weight's {part.name} has been replaced")
    elif get_value(b[0]).ndim != 2:
        raise Unsuited("its right factor is no matrix")
    epilogue = {x: given[x] for x in ("alpha", "beta", "c", "bias", "activation")}
    return Product(a, b, format=format_, is_own=True, **epilogue)


OWN_PRODUCTS = (
    torch.ops.splitk.matmul.default,
    torch.ops.splitk.quantized_matmul.default,
)
_MATMULS = aten.mm, aten.bmm, aten.addmm, aten.baddbmm
_READERS: dict[Any, Callable[[Node], Product]] = {
    **{op: _read_matmul for each in _MATMULS for op in (each.default, each.dtype)},
    aten._int_mm.default: _read_matmul,
    aten._scaled_mm.default: _read_scaled,
    invariant_product: _read_matmul,
    routed_product: _read_routed,
    **dict.fromkeys(OWN_PRODUCTS, _read_own),
}


def is_product(node: Node) -> bool:
    return node.op == "call_function" and node.target in _READERS


def read_product(node: Node) -> Product:
    product, result = _READERS[node.target](node), get_value(node)
    if node.target is invariant_product:
        return product
    a, b = get_value(product.a), get_value(product.b[0])
    if a.dtype not in (*FLOATS[:3], *FLOATS_8, torch.int8) or (
        a.itemsize == 1 and b.dtype not in (*FLOATS_8, torch.int8)
    ):
        raise Unsuited(f"it multiplies {a.dtype} by {b.dtype}")
    if result.dtype not in (FLOATS[:3] if a.is_floating_point() else [torch.int32]):
        raise Unsuited(f"its result is {result.dtype}")
    if not (is_static(result.size(-1)) and result.size(-1) > 0):
        raise Unsuited("its N is symbolic or zero")
    if result.ndim > 2 and not spell_shape(node):
        raise Unsuited("several of its sizes are computed from symbols")
    if not (is_number(product.alpha) and is_number(product.beta)):
        raise Unsuited("its alpha or beta is no constant within float32's range")
    for x in map(get_value, product.addends):
        if x.dtype not in FLOATS[:3] or not broadcasts(x, result):
            raise Unsuited(f"an addend is {x.dtype} of shape {tuple(x.shape)}")
    return product


def get_sizes(node: Node, product: Product) -> tuple[Any, Any, Any, Any]:
    """The batch, M, N and K."""
    *outer, n = get_value(node).shape
    batch = outer.pop(0) if product.is_batched else 1
    return batch, math.prod(outer), n, get_value(product.a).size(-1)
