"""Describes how tensors store a quantized matrix. It holds none of their data."""

import json
import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from ._elements import Element
from ._epilogue import Value

_INDEX = re.compile(r"([bnk])(?: floordiv ([1-9]\d*))?(?: mod ([1-9]\d*))?")


class Index(NamedTuple):
    """`dimension // divisor % modulus`, where a modulus of 0 stands for none.

    The dimensions are n, k and the expert b.
    """

    dimension: str
    divisor: int = 1
    modulus: int = 0

    @staticmethod
    def parse(text: str) -> "Index":
        match = _INDEX.fullmatch(" ".join(text.split()))
        if not match:
            raise ValueError(
                "an index must be n or k, with or without floordiv and mod by "
                f"constants, as in 'k floordiv 2 mod 16', but is {text.strip()!r}"
            )
        return Index(match[1], int(match[2] or 1), int(match[3] or 0))

    def __str__(self) -> str:
        quotient = f" floordiv {self.divisor}" if self.divisor > 1 else ""
        remainder = f" mod {self.modulus}" if self.modulus else ""
        return self.dimension + quotient + remainder

    def get_size(self, extent: int) -> int:
        return self.modulus or -(-extent // self.divisor)


class Axis(NamedTuple):
    """A kernel's view of a tensor: `size` steps of `step` along its axis `source`."""

    # None for an axis of a table.
    position: Index | None
    size: int
    source: int
    step: int = 1


class Part(NamedTuple):
    """One tensor. A region calls its element, or the table, `%name`."""

    name: str
    element: Element
    shape: tuple[int, ...]
    axes: tuple[Axis, ...]

    @property
    def is_table(self) -> bool:
        return any(axis.position is None for axis in self.axes)

    def get_indices(self, dimension: str) -> list[Index]:
        indices = [axis.position for axis in self.axes]
        return [x for x in indices if x and x.dimension == dimension]


class Term(NamedTuple):
    """A number that some ops compute from `parts`.

    They may hold `splitk.index` of n and k, and lookups that leave out the expert.
    """

    parts: tuple[Part, ...]
    text: str
    value: Value
    # For a scale: whether the weight is divided by it.
    divides: bool = False

    @property
    def depth_sharing(self) -> int:
        """The aligned run of K over which it is surely the same, or 0 for all."""
        if self.text:
            return 1
        return math.gcd(*(x.divisor for x in self.parts[0].get_indices("k")))

    @property
    def suits_epilogue(self) -> bool:
        """An epilogue's input has an element for each column, or one for all."""
        columns = self.parts[0].get_indices("n")
        return not self.depth_sharing and all(x.divisor == 1 for x in columns)


class Format(NamedTuple):
    """weight[k, n] = code * (scales[0] * scales[1] ...).

    Only the first scale may vary along K.
    """

    name: str
    k: int
    n: int
    experts: int | None
    # What the format's own library decodes to.
    element: Element
    code: Term
    scales: tuple[Term, ...] = ()

    @property
    def parts(self) -> list[Part]:
        return [part for term in (self.code, *self.scales) for part in term.parts]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*([] if self.experts is None else [self.experts]), self.k, self.n)

    def drop_experts(self) -> "Format":
        def drop(part: Part) -> Part:
            if not part.get_indices("b"):
                return part
            axes = tuple(x._replace(source=x.source - 1) for x in part.axes[1:])
            return part._replace(shape=part.shape[1:], axes=axes)

        code, *scales = (
            term._replace(parts=tuple(map(drop, term.parts)))
            for term in (self.code, *self.scales)
        )
        return self._replace(experts=None, code=code, scales=tuple(scales))

    def serialize(self) -> str:
        """One line, which PyTorch's ops can take and dictionaries find quickly."""
        return json.dumps(self, separators=(",", ":"))


def _read_part(name: str, element: Any, shape: Any, axes: Any) -> Part:
    own = (Axis(index and Index(*index), *others) for index, *others in axes)
    return Part(name, Element(*element), tuple(shape), tuple(own))


def _read_term(parts: Any, text: str, value: Any, divides: bool) -> Term:
    own = tuple(_read_part(*part) for part in parts)
    return Term(own, text, Value(value[0], Element(*value[1])), divides)


@lru_cache(maxsize=1024)
def parse_format(description: str) -> Format:
    name, k, n, experts, element, code, scales = json.loads(description)
    terms = tuple(_read_term(*scale) for scale in scales)
    return Format(name, k, n, experts, Element(*element), _read_term(*code), terms)


def parse_shape(description: str) -> tuple[int, ...]:
    return parse_format(description).shape
