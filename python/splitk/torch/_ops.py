"""`torch.ops.splitk.matmul`, its fake kernel and its gradients."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet

from .._elements import get_element
from .._matmul import multiply
from .._rules import infer_element, infer_shape
from ._autocast import autocast
from ._tensors import TORCH

aten = torch.ops.aten


def refuse_forward_mode() -> None:
    """PyTorch would take the tangent of a custom op for zero."""
    if torch.autograd.forward_ad._current_level >= 0:
        raise NotImplementedError("splitk's products have no forward-mode derivative")


# DTensor caches a rule by the arguments from the first integer on, and a dtype is
# one. So it stands before the activation, on which the rule depends.
@torch.library.custom_op("splitk::matmul", mutates_args=())
def matmul(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    activation: str | None = None,
    partitions: int | None = None,
    combine: str | None = None,
    batch_invariant: bool = False,
    chip: str | None = None,
) -> Tensor:
    refuse_forward_mode()
    options = (activation, out_dtype, partitions, combine, batch_invariant, chip)
    return multiply(TORCH, (a, b, c, bias), alpha, beta, options)


@matmul.register_fake
def infer_result(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    *others: object,
) -> Tensor:
    refuse_forward_mode()
    shape = infer_shape(
        tuple(a.shape),
        tuple(b.shape),
        c=None if c is None else tuple(c.shape),
        bias=None if bias is None else tuple(bias.shape),
    )
    element = infer_element(get_element(a.dtype), get_element(b.dtype), out_dtype)
    return a.new_empty(shape, dtype=getattr(torch, element.name))


AUTOCAST = DispatchKeySet(DispatchKey.AutocastCPU).add(DispatchKey.AutocastCUDA)


def _run_autocast(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    *others: Any,
) -> Any:
    a, b, out_dtype = autocast(a, b, out_dtype)
    with torch._C._ExcludeDispatchKeyGuard(AUTOCAST):
        return matmul(a, b, c, bias, out_dtype, *others)


# `register_autocast` would cast to one fixed type.
_library = torch.library.Library("splitk", "FRAGMENT")
_library.impl("matmul", _run_autocast, "AutocastCPU")
_library.impl("matmul", _run_autocast, "AutocastCUDA")


def add_ranks(x: Any) -> Any:
    """Finishes the sums of a `Partial` DTensor, as is due before they are rounded."""
    placements = getattr(x, "placements", ())
    if not any(placement.is_partial() for placement in placements):
        return x
    whole = torch.distributed.tensor.Replicate()
    return x.redistribute(
        placements=[whole if p.is_partial() else p for p in placements]
    )


def _round(x: Tensor, dtype: torch.dtype) -> Tensor:
    return (add_ranks(x) if dtype.itemsize < x.itemsize else x).to(dtype)


def _sum_for(x: Tensor, shape: torch.Size, dtype: torch.dtype) -> Tensor:
    """The gradient of an operand that was broadcast."""
    if hasattr(x, "placements") and x.itemsize < 4:
        x = x.float()
    return _round(x.sum_to_size(shape), dtype)


def _sum_in_order(x: Tensor, shape: torch.Size) -> Tensor:
    """The order of `sum_to_size` depends on the sizes that it keeps."""
    for axis, size in enumerate((1,) * (x.ndim - len(shape)) + shape):
        if size == 1 and x.size(axis) > 1:
            x = reduce(torch.add, x.split(1, axis))
    return x


def spread(x: Tensor) -> Tensor:
    """Keeps a CPU off its vector loop, whose scalar remainder has other bits."""
    return torch.stack([x, x], -1)[..., 0] if x.is_cpu else x


def _silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    sigmoid = x.sigmoid()
    return grad * sigmoid * (1 + x * (1 - sigmoid))


# Each takes the gradient of the activation's output, and the activation's input.
_BACKWARD: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "relu": lambda grad, x: aten.threshold_backward(grad, x, 0),
    "gelu": aten.gelu_backward,
    "gelu_tanh": partial(aten.gelu_backward, approximate="tanh"),
    "silu": _silu_backward,
    "sigmoid": lambda grad, x: aten.sigmoid_backward(grad, x.sigmoid()),
    "tanh": lambda grad, x: aten.tanh_backward(grad, x.tanh()),
}


def differentiate_activation(
    activation: str, grad: Tensor, x: Tensor, batch_invariant: bool
) -> Tensor:
    grad = grad.to(x.dtype)
    if batch_invariant:
        grad, x = spread(grad), spread(x)
    return _BACKWARD[activation](grad, x)


def get_gradient_types(a: torch.dtype, grad: Tensor) -> tuple[torch.dtype, torch.dtype]:
    """Those of the backward pass's sums, and of its factors."""
    real = torch.float64 if a == torch.float64 else torch.float32
    # A gradient does not fit in 8 bits, nor that of a wider result in float16.
    dtype = a if a.itemsize > 1 else torch.bfloat16
    if dtype == torch.float16 and grad.dtype != dtype:
        dtype = torch.float32
    return real, dtype


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    """An eager call waits for this, so it reads as little as it can."""
    a, b, c, bias, _, ctx.alpha, ctx.beta, ctx.activation, *ctx.plan = inputs
    ctx.factors = a.shape, a.dtype, b.shape, b.dtype
    if c is not None:
        ctx.c = c.shape, c.dtype
    if bias is not None:
        ctx.bias = bias.shape, bias.dtype
    needs = ctx.needs_input_grad
    ctx.b_strides = b.stride() if needs[1] else ()
    if ctx.activation:
        ctx.save_for_backward(a, b, c, bias)
    else:
        # As in PyTorch, a frozen layer keeps no input, which may then be overwritten.
        ctx.save_for_backward(a if needs[1] else None, b if needs[0] else None)


def differentiate_epilogue(
    ctx: Any,
    grad: Tensor,
    recompute: Callable[[], Tensor],
    needs_c: bool,
    needs_bias: bool,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Returns the gradients of the activation's input, of C and of the bias."""
    *_, batch_invariant, _ = ctx.plan
    if ctx.activation:
        # The activation's input was never stored, so it is computed again.
        x = add_ranks(recompute())
        grad = differentiate_activation(ctx.activation, grad, x, batch_invariant)
    grad_c = None
    if needs_c:
        scaled = grad * ctx.beta if ctx.beta != 0 else torch.zeros_like(grad)
        grad_c = _sum_for(scaled, *ctx.c)
    return grad, grad_c, _sum_for(grad, *ctx.bias) if needs_bias else None


def _differentiate(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b, *addends = ctx.saved_tensors
    c, bias = addends or (None, None)
    needs_a, needs_b, needs_c, needs_bias = (*ctx.needs_input_grad, False, False)[:4]
    *_, batch_invariant, chip = ctx.plan
    a_shape, a_dtype, b_shape, b_dtype = ctx.factors
    real, dtype = get_gradient_types(a_dtype, grad)
    recompute = partial(
        matmul, a, b, c, bias, real, ctx.alpha, ctx.beta, None, *ctx.plan
    )
    grad, grad_c, grad_bias = differentiate_epilogue(
        ctx, add_ranks(grad), recompute, needs_c, needs_bias
    )

    def multiply_to(shape: torch.Size, x: Tensor, y: Tensor, invariant: bool) -> Tensor:
        # Sums that are still to be added up keep the accumulator's type.
        out_dtype = None if grad.shape[:-2] == shape[:-2] else real
        d = matmul(
            x, y, None, None, out_dtype, ctx.alpha, batch_invariant=invariant, chip=chip
        )
        return (_sum_in_order(d, shape) if invariant else d).sum_to_size(shape)

    grad, left_shape, right_shape = grad.to(dtype), a_shape, b_shape
    if len(b_shape) == 1:
        right_shape, grad = torch.Size([*b_shape, 1]), grad.unsqueeze(-1)
    if len(a_shape) == 1:
        left_shape, grad = torch.Size([1, *a_shape]), grad.unsqueeze(-2)
    grad_a = grad_b = None
    if needs_a:
        right = b.to(dtype).reshape(right_shape)
        grad_a = multiply_to(left_shape, grad, right.mT, batch_invariant)
        grad_a = _round(grad_a, a_dtype).reshape(a_shape)
    if needs_b:
        left = a.to(dtype).reshape(left_shape)
        if len(right_shape) == 2:
            # All the tokens of a batch make one deep K.
            tokens = math.prod(left_shape[:-1])
            left, grad = (x.reshape(tokens, x.size(-1)) for x in (left, grad))
        if len(b_shape) == 2 and ctx.b_strides[0] < ctx.b_strides[1]:
            # Autograd would copy a gradient that does not lie like its weight.
            grad_b = multiply_to(right_shape[::-1], grad.mT, left, False).mT
        else:
            grad_b = multiply_to(right_shape, left.mT, grad, False)
        grad_b = _round(grad_b, b_dtype).reshape(b_shape)
    return (grad_a, grad_b, grad_c, grad_bias) + (None,) * 8


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    # `torch.compile` traces this under the forward pass's autocast.
    with torch._C._ExcludeDispatchKeyGuard(AUTOCAST):
        return _differentiate(ctx, grad)


matmul.register_autograd(_backward, setup_context=_save)


class _EagerMatmul(torch.autograd.Function):
    """The op without the dispatcher, for plain tensors that only need a gradient."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        a, b, c, bias, alpha, beta, options = inputs
        d = multiply(TORCH, (a, b, c, bias), alpha, beta, options)
        _save(ctx, (a, b, c, bias, None, alpha, beta, options[0], *options[2:]), d)
        return d

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return _backward(ctx, *grads)[:7]


# `Function.apply` only adds what `torch.func` needs, which goes through the op.
multiply_eagerly = super(torch.autograd.Function, _EagerMatmul).apply
