"""The arguments of `grouped_matmul`, and the shape and type of its result."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from ._arrays import Shape
from ._elements import Element
from ._format import Format, parse_format, parse_shape
from ._quantized_factors import infer_factor
from ._rules import can_broadcast, infer_element

T = TypeVar("T")
U = TypeVar("U")

# The compiler's limit.
MOST_GROUPS = 4096


class Operands(NamedTuple, Generic[T]):
    """The arrays of a grouped product, or one fact about each."""

    x: T
    w: T
    offsets: T | None = None
    indices: T | None = None
    routing_weights: T | None = None
    gate: T | None = None
    c: T | None = None
    bias: T | None = None
    # Of quantized factors: the weight's tensors after its first, and the scale of x.
    others: Sequence[T] = ()

    def flatten(self) -> tuple[Any, ...]:
        return (*self[:-1], *self.others)

    def map(self, function: Callable[[T], U]) -> "Operands[U]":
        each: list[Any] = [x if x is None else function(x) for x in self[2:-1]]
        each.append([function(x) for x in self.others])
        return Operands(function(self.x), function(self.w), *each)


class Settings(NamedTuple):
    """All else about a call. The last three are a `Quantization`, or else empty."""

    out_dtype: Any = None
    alpha: float = 1.0
    beta: float = 0.0
    gate_activation: str | None = None
    activation: str | None = None
    partitions: int | None = None
    combine: str | None = None
    batch_invariant: bool = False
    chip: str | None = None
    description: str = ""
    block: int = 0
    transposes: bool = False


def _infer_rows(shapes: Operands[Shape]) -> Shape:
    x, indices = shapes.x, shapes.indices
    if (shapes.offsets is None) == (indices is None):
        given = "neither" if indices is None else "both"
        raise TypeError(f"expected either offsets or indices, but got {given}")
    if indices is None:
        if shapes.offsets != shapes.w[:1]:
            raise ValueError(
                f"offsets must have shape {shapes.w[:1]}, with the end of each group, "
                f"but has {shapes.offsets}"
            )
        if len(x) != 2:
            raise ValueError(f"with offsets, x must be T by K, but has shape {x}")
        return x[:1]
    if len(indices) not in (1, 2):
        raise ValueError(f"indices must be T or T by top, but has shape {indices}")
    if x[:-1] != indices[: max(len(x) - 1, 1)]:
        raise ValueError(
            f"x has shape {x}, but needs a row for each token or each index of "
            f"indices, which has shape {indices}"
        )
    return indices


def _infer_shape(shapes: Operands[Shape]) -> Shape:
    x, w, _, indices, routing_weights, gate, c, bias, _ = shapes
    if len(w) != 3 or not 0 < w[0] <= MOST_GROUPS:
        raise ValueError(
            f"w must be G by K by N with G from 1 to {MOST_GROUPS}, but has shape {w}"
        )
    rows = _infer_rows(shapes)
    if x[-1] != w[1]:
        raise ValueError(
            f"cannot multiply shapes {x} and {w}: x has K = {x[-1]}, but w has "
            f"K = {w[1]}"
        )
    if gate is not None and gate != x:
        raise ValueError(f"gate must have the shape of x, {x}, but has {gate}")
    if routing_weights is not None:
        if routing_weights != indices or len(rows) != 2 or rows[1] == 0:
            raise ValueError(
                "routing_weights and indices must both be T by top with top above 0, "
                f"but have shapes {routing_weights} and {indices}"
            )
        rows = rows[:1]
    shape = (*rows, w[2])
    for name, addend, target in ("c", c, shape), ("bias", bias, (w[0], w[2])):
        if addend is not None and not can_broadcast(addend, target):
            raise ValueError(
                f"{name} has shape {addend}, which does not broadcast to {target}"
            )
    return shape


def _check_elements(elements: Operands[Element]) -> None:
    """Checks all but the factors'."""
    for name, groups in ("offsets", elements.offsets), ("indices", elements.indices):
        if groups and groups.name not in ("int32", "int64"):
            raise TypeError(f"{name} must be int32 or int64, but is {groups.name}")
    x, gate = elements.x, elements.gate
    if gate and not (gate == x and x.is_float and x.bytes > 1):
        raise TypeError(
            "x and gate must be floats of one type with at least 16 bits, but are "
            f"{x.name} and {gate.name}"
        )


def get_expert_format(description: str) -> Format:
    """One expert's, but for its tensors, which keep their index b."""
    return parse_format(description)._replace(experts=None)


def infer_result(
    shapes: Operands[Shape], elements: Operands[Element], settings: Settings
) -> tuple[Shape, Element]:
    """Also takes PyTorch's symbolic sizes."""
    factor, dtype = elements.w, settings.out_dtype
    if settings.description:
        quantization = settings.description, settings.block, settings.transposes
        expert = get_expert_format(settings.description)
        matrix, factor, default = infer_factor(expert, elements.x, quantization)
        groups = parse_shape(settings.description)[:-2]
        shapes = shapes._replace(w=(*groups, *matrix))
        dtype = default if dtype is None else dtype
    shape = _infer_shape(shapes)
    _check_elements(elements)
    return shape, infer_element(elements.x, factor, dtype)
