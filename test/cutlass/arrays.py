"""NumPy arrays as the bytes that kernels read and write."""

from typing import NamedTuple

import numpy as np

from benchmarks.formats import DIMENSIONS, Format

DTYPES = {
    "i4": np.int8,
    "i8": np.int8,
    "i32": np.int32,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
}
INTEGER_LIMITS = {"i4": (-8, 7), "i8": (-128, 127)}


class Value(NamedTuple):
    """A buffer in memory order, or a scalar. Here an i4 takes a whole byte."""

    element: str
    array: np.ndarray

    @classmethod
    def of(cls, element: str, values: np.ndarray | float) -> "Value":
        """Rounds to nearest even, and saturates narrow integers."""
        if element in INTEGER_LIMITS:
            values = np.clip(np.rint(values), *INTEGER_LIMITS[element])
        return cls(element, np.asarray(values).astype(DTYPES[element]))

    def to_bytes(self) -> bytes:
        if self.element != "i4":
            return self.array.tobytes()
        nibbles = self.array.ravel().view(np.uint8) & 15
        return (nibbles[0::2] | nibbles[1::2] << 4).tobytes()

    def with_bytes(self, data: bytes) -> "Value":
        values = np.frombuffer(data, DTYPES[self.element])
        if self.element == "i4":
            values = np.stack([values << 4 >> 4, values >> 4], axis=1)
        return self._replace(array=values.reshape(self.array.shape))


def store(form: Format, name: str, matrix: np.ndarray) -> Value:
    """Lays out the matrix "a", "b" or "d"."""
    if form.axes(name) != DIMENSIONS[name]:
        matrix = matrix.T
    if form.is_interleaved:
        matrix = matrix.reshape(len(matrix), -1, form.group).swapaxes(0, 1)
    return Value.of(form.output if name == "d" else form.input, matrix)


def describe_difference(got: Value, expected: Value) -> str:
    """Empty if the bits are equal."""
    bits = f"u{got.array.itemsize}"
    differs = got.array.view(bits) != expected.array.view(bits)
    if not differs.any():
        return ""
    first = tuple(np.argwhere(differs)[0].tolist())
    gap = np.abs(got.array.astype(float) - expected.array).max()
    return (
        f"{differs.sum()} of {differs.size} elements differ, by up to {gap:.3g}; "
        f"at {list(first)} got {got.array[first]}, expected {expected.array[first]}"
    )
