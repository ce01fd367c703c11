"""Draws the layout of one operand."""

from dataclasses import dataclass, field
from random import Random

BITS = {
    "i1": 8,
    "i4": 4,
    "i16": 16,
    "i64": 64,
    "i8": 8,
    "i32": 32,
    "f8E4M3FN": 8,
    "f8E5M2": 8,
    "f16": 16,
    "bf16": 16,
    "f32": 32,
    "f64": 64,
}


@dataclass
class Shape:
    """The sizes of a case, by dimension: b, m, n, k, and s for slices."""

    sizes: dict[str, int]
    dynamic: set[str]
    on_tensors: bool
    #: Whether every operand must be aligned to 16 bytes, as TMA needs.
    aligned: bool

    #: "offsets" or "indices" if b counts groups, and not a batch.
    grouping: str = ""

    def batched(self, dims: str) -> str:
        return "b" + dims if "b" in self.sizes else dims

    def ungrouped(self, dims: str) -> str:
        """For A and the results, which a batch indexes but groups do not."""
        return dims if self.grouping else self.batched(dims)


@dataclass
class Axis:
    index: str
    size: int
    is_dynamic: bool = False
    stride: int = 0
    has_dynamic_stride: bool = False


@dataclass
class Operand:
    name: str
    element: str
    axes: list[Axis] = field(default_factory=list)
    #: "tensor", "memref", or "" for a scalar.
    container: str = ""
    offset: int = 0
    has_dynamic_offset: bool = False
    alignment: int | None = None
    #: Whether a region takes it whole.
    is_table: bool = False
    #: Its elements, if splitk-run is not to make them up.
    values: list[int] = field(default_factory=list)

    @property
    def type(self) -> str:
        if not self.container:
            return self.element
        text = "".join("?x" if a.is_dynamic else f"{a.size}x" for a in self.axes)
        text += self.element
        if self.container == "memref":
            strides = ["?" if a.has_dynamic_stride else a.stride for a in self.axes]
            offset = "?" if self.has_dynamic_offset else self.offset
            text += f", strided<[{join(strides)}], offset: {offset}>"
        return f"{self.container}<{text}>"

    @property
    def argument(self) -> str:
        """Declares it, with what splitk-run needs to make it."""
        attributes = []
        if any(axis.is_dynamic for axis in self.axes):
            sizes = join([axis.size for axis in self.axes])
            attributes.append(f"splitk.shape = array<i64: {sizes}>")
        if any(axis.has_dynamic_stride for axis in self.axes):
            strides = join([axis.stride for axis in self.axes])
            attributes.append(f"splitk.strides = array<i64: {strides}>")
        if self.alignment:
            attributes.append(f"splitk.alignment = {self.alignment}")
        if self.values:
            values = f"dense<{self.values}> : tensor<{len(self.values)}x{self.element}>"
            attributes.append(f"splitk.input = {values}")
        suffix = f" {{{join(attributes)}}}" if attributes else ""
        return f"%{self.name}: {self.type}{suffix}"

    @property
    def region_type(self) -> str:
        return f"!splitk.table<{self.element}>" if self.is_table else self.element

    def get_map(self, dims: str) -> str:
        indices = join([axis.index for axis in self.axes if not self.is_table])
        return f"affine_map<({join(list(dims))}) -> ({indices})>"


def join(items: list) -> str:
    return ", ".join(map(str, items))


def chance(rng: Random, probability: float) -> bool:
    return rng.random() < probability


def _draw_odd_stride(rng: Random, operand: Operand, least: int, aligned: bool) -> None:
    """Reverses an axis, or lets an input repeat or overlap along one."""
    axis = rng.choice(operand.axes[:-1] if least > 1 else operand.axes)
    # Only the launch can turn away from TMA, and only for a dynamic stride.
    axis.has_dynamic_stride |= aligned and chance(rng, 0.7)
    if operand.name == "d" or chance(rng, 0.4):
        operand.offset += axis.stride * max(axis.size - 1, 0)
        operand.has_dynamic_offset = chance(rng, 0.5)
        axis.stride *= -1
    else:
        axis.stride = rng.choice([0, least])


def _get_axis(shape: Shape, dim: str, divisor: int = 1, modulus: int = 0) -> Axis:
    index = dim if divisor == 1 else f"{dim} floordiv {divisor}"
    if modulus:
        return Axis(f"{index} mod {modulus}", modulus)
    return Axis(index, -(-shape.sizes[dim] // divisor), dim in shape.dynamic)


def draw_operand(
    rng: Random,
    shape: Shape,
    name: str,
    element: str,
    dims: str,
    interleave: int = 0,
    sharing: dict[str, int] | None = None,
    cycles: dict[str, int] | None = None,
) -> Operand:
    """The last of `dims` lies along memory, in runs of `interleave` if given.

    So many neighbours along a dimension share an element as `sharing` says, and its
    elements repeat after as many as `cycles` says.
    """
    divisors = {dim: (sharing or {}).get(dim, 1) for dim in dims}
    axes = [_get_axis(shape, x, divisors[x], (cycles or {}).get(x, 0)) for x in dims]
    if interleave:
        last = dims[-1]
        axes[-1] = _get_axis(shape, last, divisors[last], interleave)
        axes.insert(-2, _get_axis(shape, last, divisors[last] * interleave))
    if shape.on_tensors:
        return Operand(name, element, axes, "tensor")

    operand = Operand(name, element, axes, "memref")
    vector = 128 // BITS[element]
    least = vector if shape.aligned else 2 if element == "i4" else 1
    unit = max(least, rng.choice([1, 2, 4, vector, vector]))
    stride = 2 if least == 1 and chance(rng, 0.03) else 1
    # Strides of i4 must be even, which only static ones can promise.
    is_open = False
    for axis in reversed(axes):
        axis.stride, axis.has_dynamic_stride = stride, is_open
        is_open |= axis.is_dynamic or chance(rng, 0.04)
        is_open &= element != "i4"
        stride *= max(axis.size, 1)
        if chance(rng, 0.3) or stride % least:
            stride += -stride % unit + unit * rng.randrange(3)
    if chance(rng, 0.2):
        operand.offset = unit * rng.randint(1, 3)
    operand.has_dynamic_offset = chance(rng, 0.08)
    if not shape.aligned and chance(rng, 0.08):
        operand.alignment = max(BITS[element] // 8, rng.choice([1, 2, 4, 8]))
    if len(axes) > 1 and chance(rng, 0.08):
        _draw_odd_stride(rng, operand, least, shape.aligned)
    # A transpose may be in the strides as well as in the map.
    if not interleave and dims[:1] != "s" and chance(rng, 0.3):
        rng.shuffle(axes)
    return operand
