"""What the primitive needs from each kind of product."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .._arrays import Array
from .._matmul import Problem

# Each product has its own order, with None for an array that was not given.
Arrays: TypeAlias = tuple[Array, ...]


class Product(ABC):
    """All about a call but its arrays. JAX hashes and compares it."""

    @abstractmethod
    def pose(self, layouts: Arrays) -> Problem: ...

    @abstractmethod
    def list_operands(self, arrays: Arrays) -> list[Any]:
        """The arguments of what `pose` writes, but for the output."""

    @abstractmethod
    def differentiate(
        self, arrays: Arrays, needs: Sequence[bool], grad: Array
    ) -> dict[int, Array]:
        """Returns the gradient of each array that needs one, in any float type."""

    def batch(self, arrays: Arrays, mapped: Sequence[bool]) -> Array | None:
        """Maps over the first axis of some arrays in one product, if there is one."""
        return None


@dataclass(frozen=True)
class ScaledProduct(Product):
    """An alpha of -0.0 equals 0.0, but must not get that one's cached program."""

    _sign: float = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_sign", math.copysign(1, self.get_alpha()))

    @abstractmethod
    def get_alpha(self) -> float: ...
