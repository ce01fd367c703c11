"""The arguments that are not arrays. The compiler judges the values that it gets."""

from typing import Any, TypeAlias

import numpy as np

from ._elements import ELEMENTS
from ._epilogue import ACTIVATIONS

# activation, out_dtype, partitions, combine, batch_invariant and chip. A plain
# tuple is made ten times faster than a named one. `combine` is what `join_pins` gives.
Options: TypeAlias = tuple[str | None, object, int | None, str | None, bool, str | None]


def _is_real(value: object) -> bool:
    if isinstance(value, int | float):
        return True
    if isinstance(value, np.generic):
        return value.dtype.name in ELEMENTS
    # Reading an array would wait for its device and lose its gradient.
    return hasattr(value, "__float__") and not hasattr(value, "shape")


def read_real(name: str, value: Any) -> float:
    if not _is_real(value):
        raise TypeError(f"{name} must be a real number, but is {value!r}")
    try:
        return float(value)
    except OverflowError:
        raise OverflowError(f"{name} does not fit in a float") from None


def read_integer(name: str, value: Any) -> int:
    if isinstance(value, int | np.integer | np.bool):
        return int(value)
    raise TypeError(f"{name} must be an integer, but is {value!r}")


def _check_name(name: str, value: object) -> None:
    if value is None:
        return
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str or None, but is {value!r}")
    if not (value.isascii() and value.isidentifier()):
        raise ValueError(f"{name} must be one word, but is {value!r}")


def join_pins(combine: str | None, plan: str | None) -> str | None:
    """Returns the combine's name, or else all pins but `partitions` as `<fields>`.

    One string then takes them through each op and cache that knows of `combine`.
    """
    if plan is None:
        return combine
    if not isinstance(plan, str):
        raise TypeError(f"plan must be a str or None, but is {plan!r}")
    _check_name("combine", combine)
    fields = [write_plan(None, combine), plan.strip()]
    return "<" + ", ".join([field for field in fields if field]) + ">"


def _is_pins(combine: object) -> bool:
    return isinstance(combine, str) and combine[:1] + combine[-1:] == "<>"


def check_plan(
    partitions: object, combine: object, batch_invariant: object, chip: object
) -> None:
    if partitions is not None:
        read_integer("partitions", partitions)
    if not _is_pins(combine):
        _check_name("combine", combine)
    _check_name("chip", chip)
    if not isinstance(batch_invariant, int | np.bool):
        raise TypeError(f"batch_invariant must be a bool, but is {batch_invariant!r}")


def check_activation(name: str, activation: str | None) -> None:
    _check_name(name, activation)
    if activation is not None and activation not in ACTIVATIONS:
        raise ValueError(
            f"{name} must be one of {', '.join(ACTIVATIONS)}, but is {activation!r}"
        )


def check_options(has_c: bool, beta: float, options: Options) -> None:
    activation, _, partitions, combine, batch_invariant, chip = options
    if beta != 0 and not has_c:
        raise ValueError(f"beta is {beta}, but there is no c")
    check_activation("activation", activation)
    check_plan(partitions, combine, batch_invariant, chip)


def write_plan(partitions: int | None, combine: str | None) -> str:
    """Returns the fields of `#splitk.plan` that the caller has fixed."""
    fields = []
    if partitions is not None:
        fields.append(f"partitions = {int(partitions)}")
    if combine is not None:
        fields.append(combine[1:-1] if _is_pins(combine) else f"combine = {combine}")
    return ", ".join([field for field in fields if field])
