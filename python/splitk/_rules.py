"""The shapes and types that `matmul` takes and gives."""

from collections.abc import Sequence
from itertools import zip_longest

from ._arrays import Shape
from ._elements import ELEMENTS, Element, get_element
from ._epilogue import get_sum_type

# A and B must both be in one of these groups.
_FACTORS = [
    {"bfloat16"},
    {"float16"},
    {"float32"},
    {"float64"},
    {"float8_e4m3fn", "float8_e5m2"},
    {"int8", "uint8"},
]
_OUTPUTS = [
    name
    for name, element in ELEMENTS.items()
    if (element.is_float or element.bytes <= 4)
    and name not in ("bool", "float8_e8m0fnu")
]


def _broadcast(first: Sequence[int], second: Sequence[int]) -> Shape | None:
    """Unlike NumPy's, this also takes PyTorch's symbolic sizes."""
    pairs = list(zip_longest(first[::-1], second[::-1], fillvalue=1))[::-1]
    if any(x != 1 and y != 1 and x != y for x, y in pairs):
        return None
    return tuple(y if x == 1 else x for x, y in pairs)


def can_broadcast(shape: Shape, target: Shape) -> bool:
    return _broadcast(shape, target) == target


def infer_shape(a: Shape, b: Shape, **addends: Shape | None) -> Shape:
    """Follows `numpy.matmul`. Each addend must broadcast to the result."""

    def refuse(reason: str) -> ValueError:
        return ValueError(f"cannot multiply shapes {a} and {b}: {reason}")

    if not a or not b:
        raise refuse("each needs at least one dimension")
    depth = b[-2] if len(b) > 1 else b[0]
    if a[-1] != depth:
        raise refuse(f"a has K = {a[-1]}, but b has K = {depth}")
    batch = _broadcast(a[:-2], b[:-2])
    if batch is None:
        raise refuse(f"the batches {a[:-2]} and {b[:-2]} do not broadcast")
    shape = batch + a[-2:-1] + (b[-1:] if len(b) > 1 else ())
    for name, addend in addends.items():
        if addend is not None and not can_broadcast(addend, shape):
            raise ValueError(
                f"{name} has shape {addend}, which does not broadcast to the "
                f"product's shape {shape}"
            )
    return shape


def check_out_shape(out: Shape, shape: Shape) -> None:
    if out != shape:
        raise ValueError(f"out has shape {out}, but the product has shape {shape}")


def get_out_dtype(out: object, out_dtype: object) -> object:
    if out_dtype is not None and get_element(out_dtype) != get_element(out):
        raise TypeError(
            f"out_dtype is {get_element(out_dtype).name}, but out is "
            f"{get_element(out).name}"
        )
    return out


def infer_element(a: Element, b: Element, out_dtype: object) -> Element:
    if not any({a.name, b.name} <= group for group in _FACTORS):
        raise TypeError(
            f"cannot multiply {a.name} by {b.name}: both must be bfloat16, float16, "
            "float32 or float64, 8-bit floats, or 8-bit integers"
        )
    if out_dtype is None:
        return a if a.bytes > 1 else get_sum_type(a)
    element = get_element(out_dtype)
    if element.name not in _OUTPUTS:
        raise TypeError(
            f"out_dtype, or the type of out, must be one of {', '.join(_OUTPUTS)}, "
            f"but is {element.name}"
        )
    return element
