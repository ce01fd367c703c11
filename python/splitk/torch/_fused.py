"""`torch.ops.splitk._fused`, the product with any epilogue that the backend emits."""

from typing import Any

import torch
from torch import Tensor

from .._elements import get_element
from .._launch import launches, remember
from .._matmul import pose
from ._tensors import TORCH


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
        left, right, *others = map(TORCH.describe, tensors)
        shape, element = (len(a), b.size(1)), get_element(dtype)
        problem = pose((left, right), others, epilogue, shape, element, batch_invariant)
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
    return a.new_empty((a.size(0), b.size(1)), dtype=dtype)


# Only graphs past autograd call it, and `custom_op` would add microseconds.
_library = torch.library.Library("splitk", "FRAGMENT")
_library.define(
    "_fused(Tensor a, Tensor b, Tensor[] inputs, str epilogue, ScalarType dtype, "
    "bool batch_invariant) -> Tensor"
)
_library.impl("_fused", _run, "CompositeExplicitAutograd")
torch.library.register_fake("splitk::_fused", _infer, lib=_library)

fused = torch.ops.splitk._fused.default
