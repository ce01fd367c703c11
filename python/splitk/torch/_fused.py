"""`torch.ops.splitk._fused`, the product with any epilogue that the backend emits."""

from typing import Any

import torch
from torch import Tensor

from .._elements import get_element
from .._epilogue import Epilogue, Value, get_sum_type
from .._launch import launches, remember
from .._matmul import pose
from .._options import write_plan
from ._tensors import TORCH


def count_slices(a: Tensor) -> Any:
    """How many slices of K a batch-invariant product has. It may be symbolic.

    The planner would go by N too, but a graph may have its tokens along N.
    """
    tiles = a.size(-1) * a.itemsize // 256
    slices = torch.sym_max(torch.sym_min(tiles // 2, 8), tiles // 64)
    return torch.sym_max(torch.sym_min(slices, 128), 1)


def write_epilogue(e: Epilogue, result: Value) -> str:
    """It is one line, since Inductor pastes an op's arguments into `#` comments."""
    return e.finish(result).replace("\n", ";")


def _run(
    a: Tensor,
    b: Tensor,
    inputs: list[Tensor],
    epilogue: str,
    dtype: torch.dtype,
    batch_invariant: bool,
) -> Tensor:
    tensors = (a, b, *inputs)
    key = (TORCH.identify(tensors), epilogue, dtype, batch_invariant)
    launch = launches.get(key)
    if launch is None:
        d = _infer(a, b, inputs, epilogue, dtype)
        if d.numel() == 0:
            return d
        left, right, *others = map(TORCH.describe, tensors)
        shape, element = tuple(d.shape), get_element(dtype)
        plan = write_plan(count_slices(a) if batch_invariant else None, None)
        problem = pose(
            (left, right),
            others,
            get_sum_type(left.element),
            epilogue.replace(";", "\n"),
            shape,
            element,
            batch_invariant,
            plan,
        )
        launch = remember(key, problem.prepare(TORCH, a))
    d = launch.allocators[0]()
    launch.run([*tensors, d])
    return d


def _infer(
    a: Tensor,
    b: Tensor,
    inputs: list[Tensor],
    epilogue: str,
    dtype: torch.dtype,
    *_: Any,
) -> Tensor:
    return a.new_empty((*a.shape[:-1], b.size(-1)), dtype=dtype)


# Only graphs past autograd call it, and `custom_op` would add microseconds.
_library = torch.library.Library("splitk", "FRAGMENT")
_library.define(
    "_fused(Tensor a, Tensor b, Tensor[] inputs, str epilogue, ScalarType dtype, "
    "bool batch_invariant) -> Tensor"
)
_library.impl("_fused", _run, "CompositeExplicitAutograd")
torch.library.register_fake("splitk::_fused", _infer, lib=_library)

fused = torch.ops.splitk._fused.default
