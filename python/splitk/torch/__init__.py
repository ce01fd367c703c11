"""Importing this registers `torch.ops.splitk`, and its rules for DTensor."""

import torch
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack
from torch.compiler import is_compiling

from .._arrays import Array
from .._elements import get_element
from .._matmul import Options, multiply
from . import _ops
from ._tensors import TORCH

if torch.distributed.is_available():
    from . import _sharding  # noqa: F401

__all__: list[str] = []

_PLAIN = (torch.Tensor, torch.nn.Parameter)


def _needs_op(tensors: tuple[Array, ...]) -> bool:
    """The dispatcher costs more than a launch, so only those who need it pay."""
    if is_compiling():
        return True
    for tensor in tensors:
        if tensor is None:
            continue
        if type(tensor) not in _PLAIN:
            if not isinstance(tensor, torch.Tensor):
                TORCH.check_owns(tensor)
            return True
        if (tensor.requires_grad and torch.is_grad_enabled()) or tensor.is_neg():
            return True
    return bool(
        tensors[0].is_meta
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
    )


def dispatch(
    tensors: tuple[Array, Array, Array | None, Array | None],
    alpha: float,
    beta: float,
    options: Options,
) -> Array:
    if not _needs_op(tensors):
        return multiply(TORCH, tensors, alpha, beta, options)
    a, b, c, bias = tensors
    activation, dtype, partitions, combine, batch_invariant, chip = options
    if dtype is not None and not isinstance(dtype, torch.dtype):
        dtype = getattr(torch, get_element(dtype).name)
    return _ops.matmul(
        a,
        b,
        c,
        bias,
        dtype,
        alpha,
        beta,
        activation,
        partitions,
        combine,
        batch_invariant,
        chip,
    )
