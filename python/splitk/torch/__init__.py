"""Importing this registers `torch.ops.splitk`, and its rules for DTensor."""

import torch
from torch._C import (
    _any_requires_grad,
    _are_functorch_transforms_active,
    _is_any_autocast_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch._C._functorch import is_functorch_wrapped_tensor
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from .._arrays import Array
from .._elements import get_element
from .._grouped import autocast_groups, check_grouped_options, multiply_groups
from .._grouped_rules import Operands, Settings
from .._matmul import multiply, multiply_into
from .._options import Options, check_options
from .._quantized_factors import Quantization
from .._rules import check_out_shape, get_out_dtype
from . import _batching, _grouped_ops, _ops, _quantized_ops  # noqa: F401
from ._autocast import autocast
from ._checkpoint import load_quantized
from ._linear import QuantizedLinear
from ._models import Linear, precompile, swap_linears, tune
from ._tensors import TORCH

if torch.distributed.is_available():
    from . import _sharding  # noqa: F401

__all__ = [
    "Linear",
    "QuantizedLinear",
    "load_quantized",
    "precompile",
    "swap_linears",
    "tune",
]

_PLAIN = (torch.Tensor, torch.nn.Parameter)


def _needs_op(tensors: tuple[Array, ...]) -> bool:
    """The dispatcher costs more than a launch, so only those who need it pay."""
    if is_compiling():
        return True
    for tensor in tensors:
        if tensor is not None and (
            type(tensor) not in _PLAIN
            or tensor.is_neg()
            or is_functorch_wrapped_tensor(tensor)
        ):
            return True
    return bool(
        tensors[0].is_meta
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
        or _is_tracing()
        or forward_ad._current_level >= 0
    )


def _needs_gradient(tensors: tuple[Array, ...]) -> bool:
    return bool(torch.is_grad_enabled() and _any_requires_grad(*tensors))


def _check_tensors(*tensors: Array) -> None:
    for tensor in tensors:
        if not isinstance(tensor, torch.Tensor):
            TORCH.check_owns(tensor)


def _read_dtype(dtype: object) -> torch.dtype | None:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    return getattr(torch, get_element(dtype).name)


def dispatch(
    tensors: tuple[Array, ...],
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None,
) -> Array:
    if quantization and (is_compiling() or _is_any_autocast_enabled()):
        # Autocast leaves the weight as it is.
        a, _, dtype = autocast(tensors[0], tensors[0], options[1])
        tensors, options = (a, *tensors[1:]), (options[0], dtype, *options[2:])
    if not _needs_op(tensors):
        if _is_any_autocast_enabled() and not quantization:
            a, b, dtype = autocast(tensors[0], tensors[1], options[1])
            tensors = (a, b, tensors[2], tensors[3])
            if dtype is not options[1]:
                options = (options[0], dtype, *options[2:])
        if not _needs_gradient(tensors):
            return multiply(TORCH, tensors, alpha, beta, options, quantization)
        if not quantization:
            return _ops.multiply_eagerly(*tensors, alpha, beta, options)
    a, b, c, bias, *others = tensors
    _check_tensors(a, b, *others, *(x for x in (c, bias) if x is not None))
    check_options(c is not None, beta, options)
    activation, dtype, partitions, combine, batch_invariant, chip = options
    plan = partitions, combine, bool(batch_invariant), chip
    arguments = c, bias, _read_dtype(dtype), alpha, beta, activation, *plan
    if quantization:
        return _quantized_ops.quantized_matmul(
            a, [b, *others], *arguments, *quantization
        )
    return _ops.matmul(a, b, *arguments)


def dispatch_into(
    tensors: tuple[Array, ...],
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None,
    out: Array,
) -> None:
    _check_tensors(out)
    every = (*tensors, out)
    if not _needs_op(every) and not _needs_gradient(every):
        if _is_any_autocast_enabled():
            a, b, _ = autocast(tensors[0], tensors[0 if quantization else 1], None)
            tensors = (a, tensors[1] if quantization else b, *tensors[2:])
        multiply_into(TORCH, tensors, alpha, beta, options, quantization, out)
        return
    if torch.is_grad_enabled() and any(
        isinstance(x, torch.Tensor) and x.requires_grad for x in every
    ):
        raise RuntimeError(
            "a product with out= has no gradient, but an argument requires one"
        )
    options = (options[0], get_out_dtype(out.dtype, options[1]), *options[2:])
    d = dispatch(tensors, alpha, beta, options, quantization)
    check_out_shape(tuple(out.shape), tuple(d.shape))
    out.copy_(d)


def dispatch_groups(tensors: Operands[Array], settings: Settings) -> Array:
    if is_compiling() or _is_any_autocast_enabled():
        tensors, settings = autocast_groups(TORCH, tensors, settings)
    every = tensors.flatten()
    if not _needs_op(every) and not _needs_gradient(every):
        return multiply_groups(TORCH, tensors, settings)
    _check_tensors(*every[:2], *(x for x in every[2:] if x is not None))
    check_grouped_options(tensors, settings)
    dtype, is_invariant = (
        _read_dtype(settings.out_dtype),
        bool(settings.batch_invariant),
    )
    settings = settings._replace(out_dtype=dtype, batch_invariant=is_invariant)
    return _grouped_ops.multiply(tensors, settings)
