"""The types and layouts of a product's matrices, and its tiles."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

BITS = {
    "i4": 4,
    "i8": 8,
    "f8E4M3FN": 8,
    "f16": 16,
    "bf16": 16,
    "i32": 32,
    "f32": 32,
    "f64": 64,
}
DIMENSIONS = {"a": "mk", "b": "kn", "d": "mn"}


class Layout(StrEnum):
    ROW = "row"
    COLUMN = "col"
    INTERLEAVED = "interleaved"


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    @classmethod
    def parse(cls, text: str) -> "Shape":
        return cls(*map(int, text.split("x")))

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"


@dataclass(frozen=True)
class Format:
    """Types are spelled as in MLIR. By default K is contiguous in A and B."""

    input: str
    sum: str
    output: str
    a: Layout = Layout.ROW
    b: Layout = Layout.COLUMN
    d: Layout = Layout.ROW

    @classmethod
    def interleaved(cls, element: str) -> "Format":
        return cls(element, "i32", element, *[Layout.INTERLEAVED] * 3)

    @property
    def is_interleaved(self) -> bool:
        return self.d is Layout.INTERLEAVED

    @property
    def group(self) -> int:
        """The interleaving factor."""
        return 256 // BITS[self.input]

    @property
    def compute(self) -> str:
        """The type of alpha and beta."""
        return "f32" if self.sum == "i32" else self.sum

    def axes(self, matrix: str) -> str:
        """The dimensions of "a", "b" or "d"; the second lies along memory."""
        dimensions = DIMENSIONS[matrix]
        if self.is_interleaved:
            return "nk" if matrix == "b" else dimensions
        return dimensions if getattr(self, matrix) is Layout.ROW else dimensions[::-1]

    def stored_shape(self, matrix: str, size: Shape) -> tuple[int, ...]:
        outer, inner = (getattr(size, axis) for axis in self.axes(matrix))
        if self.is_interleaved:
            return inner // self.group, outer, self.group
        return outer, inner

    def shuffled_positions(self, columns: int) -> list[int]:
        """Where CUTLASS's interleaved kernels expect each column of B."""
        return [
            first + 8 * pair + 2 * thread + half
            for first in range(0, columns, self.group)
            for thread in range(4)
            for pair in range(self.group // 8)
            for half in range(2)
        ]

    def __str__(self) -> str:
        layouts = self.d if self.is_interleaved else f"{self.a}-{self.b}-{self.d}"
        return f"{self.input}-{self.sum}-{self.output}-{layouts}"


@dataclass(frozen=True)
class Tiling:
    chip: int
    block: Shape
    warp: Shape
    instruction: Shape
    stages: int

    @classmethod
    def parse(cls, chip: int, shapes: str, stages: int) -> "Tiling":
        """`shapes` holds the block, the warp and the instruction."""
        block, warp, instruction = map(Shape.parse, shapes.split())
        return cls(chip, block, warp, instruction, stages)

    @property
    def is_simt(self) -> bool:
        return self.instruction == (1, 1, 1)

    def __str__(self) -> str:
        return (
            f"sm{self.chip}-{self.block}-{self.warp}-{self.instruction}-{self.stages}"
        )
