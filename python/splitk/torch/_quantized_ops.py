"""`torch.ops.splitk.quantized_matmul`, its fake kernel and its gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._elements import get_element
from .._format import parse_format, parse_shape
from .._matmul import multiply
from .._quantized_factors import infer_factor
from .._rules import infer_element, infer_shape
from ._ops import differentiate_epilogue, refuse_forward_mode
from ._tensors import TORCH

# Dynamo cannot trace the parsing of JSON.
torch.compiler.assume_constant_result(parse_shape)


@torch.library.custom_op("splitk::quantized_matmul", mutates_args=())
def quantized_matmul(
    a: Tensor,
    tensors: Sequence[Tensor],
    c: Tensor | None,
    bias: Tensor | None,
    out_dtype: torch.dtype | None,
    alpha: float,
    beta: float,
    activation: str | None,
    partitions: int | None,
    combine: str | None,
    batch_invariant: bool,
    chip: str | None,
    description: str,
    block: int,
    transposes: bool,
) -> Tensor:
    """`tensors` are the weight's, and then the scale of `a` if `block` is not 0."""
    refuse_forward_mode()
    options = (activation, out_dtype, partitions, combine, batch_invariant, chip)
    arrays = (a, tensors[0], c, bias, *tensors[1:])
    return multiply(
        TORCH, arrays, alpha, beta, options, (description, block, transposes)
    )


@quantized_matmul.register_fake
def _infer_result(
    a: Tensor,
    tensors: Sequence[Tensor],
    c: Tensor | None,
    bias: Tensor | None,
    out_dtype: torch.dtype | None,
    *others: Any,
) -> Tensor:
    refuse_forward_mode()
    *_, description, block, transposes = others
    own, quantization = get_element(a.dtype), (description, block, transposes)
    b, element, result = infer_factor(parse_format(description), own, quantization)
    shape = infer_shape(
        tuple(a.shape),
        b,
        c=None if c is None else tuple(c.shape),
        bias=None if bias is None else tuple(bias.shape),
    )
    element = infer_element(own, element, result if out_dtype is None else out_dtype)
    return a.new_empty(shape, dtype=getattr(torch, element.name))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, tensors, c, bias, _, ctx.alpha, ctx.beta, ctx.activation, *others = inputs
    ctx.plan, ctx.quantization, ctx.dtype = others[:4], others[4:], a.dtype
    if any(x.requires_grad for x in tensors) or (a.requires_grad and a.itemsize == 1):
        raise NotImplementedError(
            "quantized factors and their scales have no gradient: detach them"
        )
    ctx.c, ctx.bias = (None if x is None else (x.shape, x.dtype) for x in (c, bias))
    # A frozen layer need not keep its input.
    ctx.save_for_backward(*((a, c, bias) if ctx.activation else [None] * 3), *tensors)


def _backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    a, c, bias, *tensors = ctx.saved_tensors
    needs_a, _, needs_c, needs_bias = ctx.needs_input_grad[:4]
    *_, batch_invariant, chip = ctx.plan
    description, _, transposes = ctx.quantization
    # The gradient of a wider result does not fit in float16.
    is_wide = ctx.dtype == torch.float16 and grad.dtype != ctx.dtype

    def recompute() -> Any:
        epilogue = c, bias, torch.float32, ctx.alpha, ctx.beta, None
        return quantized_matmul(a, tensors, *epilogue, *ctx.plan, *ctx.quantization)

    grad, grad_c, grad_bias = differentiate_epilogue(
        ctx, grad, recompute, needs_c, needs_bias
    )
    grad_a = None
    if needs_a:
        grad = grad.to(torch.float32 if is_wide else ctx.dtype)
        epilogue = None, None, ctx.dtype, ctx.alpha, 0.0, None
        plan = None, None, batch_invariant, chip
        grad_a = quantized_matmul(
            grad, tensors, *epilogue, *plan, description, 0, not transposes
        )
    return (grad_a, [None] * len(tensors), grad_c, grad_bias) + (None,) * 11


quantized_matmul.register_autograd(_backward, setup_context=_save)
