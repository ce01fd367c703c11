"""Turns quantized factors into the operands and regions of a product."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from . import _ir
from ._arrays import Array, Layout, Shape
from ._decoding import SHORTEST_PERIOD, check_parts, index_part, write_decoding
from ._elements import Element
from ._epilogue import Scale
from ._format import Format, parse_format
from ._options import read_integer
from ._product import Indexed
from ._quantized import QuantizedActivations, QuantizedWeight
from ._rules import infer_shape

# The weight's description, the block of A's scale or 0 if it has none, and whether
# the weight is transposed.
Quantization: TypeAlias = tuple[str, int, bool]


class Factors(NamedTuple):
    b: Layout | Indexed
    # Of the matrix that is multiplied.
    shape: Shape
    element: Element
    # The name of the result's default type, if it is not the usual one.
    result: str | None = None
    inputs: Sequence[Indexed] = ()
    regions: _ir.Regions = _ir.NO_REGIONS
    scales: Sequence[Scale] = ()


def unpack(
    a: Array, b: object, c: Array | None, bias: Array | None
) -> tuple[tuple[Array, ...], Quantization]:
    """Returns the arguments of `multiply`."""
    if not isinstance(b, QuantizedWeight):
        raise TypeError(
            "the weight of quantized activations must be a QuantizedWeight, but is a "
            f"{type(b).__name__}"
        )
    tensors = b.tensors
    if not isinstance(a, QuantizedActivations):
        return (a, tensors[0], c, bias, *tensors[1:]), (b.description, 0, False)
    block = read_integer("block", a.block)
    if block < 1 or block % SHORTEST_PERIOD:
        raise ValueError(
            f"block must be a positive multiple of {SHORTEST_PERIOD}, but is {block}"
        )
    arrays = (a.values, tensors[0], c, bias, *tensors[1:], a.scale)
    return arrays, (b.description, block, False)


def infer_factor(
    format_: Format, a: Element, quantization: Quantization
) -> tuple[Shape, Element, str | None]:
    """The shape and the type that B is multiplied in, and the default result."""
    _, has_scale, transposes = quantization
    if format_.experts is not None:
        raise ValueError(
            f"the weight has {format_.experts} experts, but matmul takes one: weight[i]"
        )
    shape = format_.shape[:: -1 if transposes else 1]
    if a.is_float and a.bytes in (2, 4) and not has_scale:
        return shape, a, None
    code = format_.code.value.element
    if a.bytes != 1:
        wanted = "have 8 bits" if has_scale else "be float16, bfloat16 or float32"
        kind = (
            "quantized activations" if has_scale else "a quantized weight's activations"
        )
        raise TypeError(f"{kind} must {wanted}, but are {a.name}")
    if format_.code.text or code.is_float != a.is_float:
        raise TypeError(f"cannot multiply {a.name} activations by {format_.name}")
    return shape, code, "float32"


def _index_scale(a: Shape, scale: Layout, block: int) -> Indexed:
    if not scale.element.is_float:
        raise TypeError(
            f"the activations' scale must be a float, but is {scale.element.name}"
        )
    if all(size == 1 for size in scale.shape):
        return Indexed(scale._replace(shape=(), strides=()), (), (), ())
    blocks = -(-a[-1] // block)
    if scale.shape not in ((*a[:-1], 1), (*a[:-1], blocks)):
        raise ValueError(
            f"the scale of activations of shape {a} must be one number, or have the "
            f"shape {(*a[:-1], 1)} or, in blocks of {block}, {(*a[:-1], blocks)}, but "
            f"has {scale.shape}"
        )
    rows = scale._replace(shape=(*a[:-1], 1))
    if scale.shape[-1] == 1:
        return Indexed(rows, (), (), ())
    return Indexed(rows, (f"k floordiv {block}",), (blocks,), scale.strides[-1:])


def pose_factors(
    quantization: Quantization, a: Layout, layouts: Sequence[Layout]
) -> Factors:
    """`layouts` are those of the weight's tensors, and then of A's scale."""
    description, block, transposes = quantization
    format_ = parse_format(description)
    shape, element, result = infer_factor(format_, a.element, quantization)
    infer_shape(a.shape, shape)
    own = layouts[:-1] if block else layouts
    check_parts(format_, own)
    pairs = zip(format_.parts, own, strict=True)
    b, *inputs = (index_part(part, layout, transposes) for part, layout in pairs)
    scale_type = None
    if block:
        inputs.append(scale := _index_scale(a.shape, layouts[-1], block))
        scale_type, block = scale.layout.element, block if scale.indices else 0
    decoding = write_decoding(format_, a.element, scale_type, block, transposes)
    return Factors(b, shape, element, result, inputs, *decoding)
