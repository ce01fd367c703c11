"""Asks the compiler which products it can take, and which it should."""

from bisect import bisect_left
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.fx.experimental.symbolic_shapes import guard_or_false

from .._core import CompileError, is_worth_splitting
from .._devices import HOST, open_device
from .._elements import get_element
from .._matmul import explain


def _get_chip(device: torch.device) -> str:
    return open_device(HOST if device.type == "cpu" else device.index).handle.chip


@cache
def find_obstacle(device: torch.device, dtype: torch.dtype) -> str | None:
    """Says why factors of that type cannot be multiplied there, if they cannot."""
    if device.type not in ("cpu", "cuda") or (
        device.type == "cuda" and torch.version.hip
    ):
        return f"{device} is neither a CPU nor an NVIDIA GPU"
    # Only the compiler knows its chips and their instructions.
    try:
        factor = np.zeros((16, 16), get_element(dtype).name)
        explain(factor, factor, chip=_get_chip(device))
    except (CompileError, RuntimeError) as error:
        return str(error).partition("\n")[0].rpartition("error: ")[2]
    return None


def is_worthwhile(
    device: torch.device, m: Any, n: int, k: Any, is_half: bool = False
) -> bool:
    """Guards on a symbolic M or K with one bound, beyond which a new graph starts."""
    chip = _get_chip(device)

    def ask(m: int, n: int, k: int, is_dynamic: bool) -> bool:
        return is_worth_splitting(chip, m, n, k, is_dynamic, is_half)

    if isinstance(m, int) and isinstance(k, int):
        return ask(m, n, k, False)
    sizes = range(1 << 62)
    too_many = bisect_left(sizes, True, key=lambda x: not ask(x, n, sizes[-1], True))
    least_depth = bisect_left(sizes, True, key=lambda x: ask(1, n, x, True))
    conditions = [least_depth in sizes, m < too_many, k >= least_depth]
    # What a static size settles needs no guard.
    if any(condition is False for condition in conditions):
        return False
    return all(map(guard_or_false, conditions))
