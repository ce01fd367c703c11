"""Decides which sizes and strides a kernel is compiled for, and which it is passed.

Common ones get kernels of their own, and all others share a few. No choice may
depend on earlier calls, or the result's bits would.
"""

from collections.abc import Iterable

# B's rows are as short as this when they are the keys or values of attention.
LARGEST_HEAD = 256
# What the planner takes a dynamic K to be.
USUAL_DEPTH = 4096


def _get_odd_part(size: int) -> int:
    return size // (size & -size) if size else 1


def is_common_count(tokens: int) -> bool:
    return tokens % 256 == 0 or _get_odd_part(tokens) == 1


def is_common_batch(batch: int) -> bool:
    return _get_odd_part(batch) == 1


def is_common_width(size: int) -> bool:
    """Takes the sizes of layers, routers and heads."""
    return size < 16 or size % 64 == 0 or (size % 4 == 0 and _get_odd_part(size) < 16)


def is_common_length(size: int) -> bool:
    """For a cache of keys or values, which passes through every size."""
    return _get_odd_part(size) < (8 if size % 256 == 0 else 2)


def get_bucket(size: int, steps: int = 1) -> int:
    """The size to plan for, out of `steps` from one power of two to the next.

    It is the bucket's largest, so the grid is never too large.
    """
    unit = max((1 << (size - 1).bit_length()) // (2 * steps), 16)
    return min(-(-size // unit) * unit, 1 << 30) or unit


def is_dense(stride: int, axes: Iterable[tuple[int, int]]) -> bool:
    """Whether it follows from one of these sizes and strides, or is trivial."""
    return abs(stride) <= 1 or any(
        size > 1 and abs(stride) == size * abs(step) for size, step in axes
    )
