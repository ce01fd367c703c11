"""`torch.ops.splitk.grouped_matmul`, its fake kernel and its gradients."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._elements import get_element
from .._grouped import multiply_groups, pose_sums_by_group
from .._grouped_rules import Operands, Settings, infer_result
from .._launch import launches, remember
from ._ops import (
    AUTOCAST,
    differentiate_activation,
    get_gradient_types,
    matmul,
    refuse_forward_mode,
    spread,
)
from ._tensors import TORCH


@torch.library.custom_op("splitk::grouped_matmul", mutates_args=())
def grouped_matmul(
    x: Tensor,
    w: Tensor,
    offsets: Tensor | None,
    indices: Tensor | None,
    routing_weights: Tensor | None,
    gate: Tensor | None,
    c: Tensor | None,
    bias: Tensor | None,
    others: Sequence[Tensor],
    out_dtype: torch.dtype | None,
    alpha: float,
    beta: float,
    gate_activation: str | None,
    activation: str | None,
    partitions: int | None,
    combine: str | None,
    batch_invariant: bool,
    chip: str | None,
    description: str,
    block: int,
    transposes: bool,
) -> Tensor:
    """Takes the fields of `Operands`, and then those of `Settings`."""
    refuse_forward_mode()
    tensors = Operands(x, w, offsets, indices, routing_weights, gate, c, bias, others)
    epilogue = out_dtype, alpha, beta, gate_activation, activation
    plan = partitions, combine, batch_invariant, chip
    settings = Settings(*epilogue, *plan, description, block, transposes)
    return multiply_groups(TORCH, tensors, settings)


def join_arguments(tensors: Operands[Any], settings: Settings) -> tuple[Any, ...]:
    return (*tensors[:-1], list(tensors.others), *settings)


def split_arguments(arguments: Sequence[Any]) -> tuple[Operands[Any], Settings]:
    count = len(Operands._fields)
    return Operands(*arguments[:count]), Settings(*arguments[count:])


def multiply(tensors: Operands[Tensor], settings: Settings) -> Tensor:
    return grouped_matmul(*join_arguments(tensors, settings))


@grouped_matmul.register_fake
def _infer_result(*arguments: Any) -> Tensor:
    refuse_forward_mode()
    tensors, settings = split_arguments(arguments)
    shapes = tensors.map(lambda x: tuple(x.shape))
    elements = tensors.map(lambda x: get_element(x.dtype))
    shape, element = infer_result(shapes, elements, settings)
    return tensors.x.new_empty(shape, dtype=getattr(torch, element.name))


@torch.library.custom_op("splitk::_sum_by_group", mutates_args=())
def sum_by_group(
    a: Tensor,
    b: Tensor,
    indices: Tensor,
    groups: int,
    out_dtype: torch.dtype,
    chip: str | None,
) -> Tensor:
    """For each group g, `a[indices == g].T @ b[indices == g]`."""
    refuse_forward_mode()
    tensors = (a, b, indices)
    key = (sum_by_group, TORCH.identify(tensors), groups, out_dtype, chip)
    launch = launches.get(key)
    if launch is None:
        if a.numel() == 0 or b.numel() == 0:
            return _infer_sums(a, b, indices, groups, out_dtype).zero_()
        left, right, by_row = map(TORCH.describe, tensors)
        problem = pose_sums_by_group(
            left, right, by_row, groups, get_element(out_dtype), chip
        )
        launch = remember(key, problem.prepare(TORCH, a))
    d = launch.allocators[0]()
    launch.run([*tensors, indices, d])
    return d


@sum_by_group.register_fake
def _infer_sums(
    a: Tensor, b: Tensor, indices: Tensor, groups: int, out_dtype: torch.dtype, *_: Any
) -> Tensor:
    return a.new_empty((groups, a.size(1), b.size(1)), dtype=out_dtype)


def _save_sums(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:3])
    ctx.chip = inputs[-1]


def _differentiate_sums(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b, indices = ctx.saved_tensors
    grad, settings = grad.to(a.dtype), Settings(chip=ctx.chip)
    grad_a = grad_b = None
    if ctx.needs_input_grad[0]:
        grad_a = multiply(Operands(b, grad.mT, indices=indices), settings)
    if ctx.needs_input_grad[1]:
        grad_b = multiply(Operands(a, grad, indices=indices), settings)
    return grad_a, grad_b, None, None, None, None


sum_by_group.register_autograd(_differentiate_sums, setup_context=_save_sums)


def find_indices(offsets: Tensor, rows: int) -> Tensor:
    """A row's group is the first whose end is above it. It is G if there is none."""
    count = offsets.size(0)
    row = torch.arange(rows, device=offsets.device).unsqueeze(1)
    group = torch.arange(count, device=offsets.device)
    return torch.where(row < offsets, group, count).amin(1)


def _clear_ungrouped(saved: Operands[Tensor], values: Tensor, rank: int) -> Tensor:
    """The first `rank` axes of `values` count the rows, or the tokens that share them."""
    if saved.offsets is not None:
        rows = torch.arange(values.size(0), device=values.device)
        kept = rows < saved.offsets.max()
    elif saved.indices is not None:
        kept = (saved.indices >= 0) & (saved.indices < saved.w.size(0))
    kept = kept.any(1) if kept.ndim > rank else kept
    return torch.where(kept.unsqueeze(-1) if values.ndim > rank else kept, values, 0)


_FORWARD: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": torch.relu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    tensors, ctx.settings = split_arguments(inputs)
    x, w, *_, others = tensors
    frozen = [w, *others, *([x] if x.itemsize == 1 else [])]
    if ctx.settings.description and any(each.requires_grad for each in frozen):
        raise NotImplementedError(
            "quantized factors and their scales have no gradient: detach them"
        )
    ctx.save_for_backward(*tensors.flatten())


def _differentiate_rows(
    saved: Operands[Tensor], needs: Operands[Any], settings: Settings, grad: Tensor
) -> dict[str, Tensor]:
    """Takes a gradient for each row, and gives those of x, the gate, w and the bias."""
    x, w, offsets, indices, _, gate, _, bias, others = saved
    is_invariant, chip = settings.batch_invariant, settings.chip
    real = torch.promote_types(grad.dtype, torch.float32)
    shares_rows = x.ndim < grad.ndim
    grads, factor = {}, x
    if gate is not None:
        x, gate = (_clear_ungrouped(saved, each, x.ndim - 1) for each in (x, gate))
        opened = spread(gate.to(real)) if is_invariant else gate.to(real)
        opened = _FORWARD[settings.gate_activation](opened)
        factor = (opened * x).to(x.dtype)

    if needs.x or needs.gate:
        # Routing weights add up a token's rows, but only if it has some.
        mixes = shares_rows and grad.size(1) > 0
        ones = grad.new_ones(()).expand(*grad.shape[:2]) if mixes else None
        transposed = w if settings.description else w.to(grad.dtype).mT
        grad_factor = multiply(
            Operands(grad, transposed, offsets, indices, ones, others=others),
            Settings(
                None if gate is None else real,
                settings.alpha,
                batch_invariant=is_invariant,
                chip=chip,
                description=settings.description,
                transposes=bool(settings.description) and not settings.transposes,
            ),
        )
        if shares_rows and not mixes:
            grad_factor = grad_factor.sum(1)
        grads["x"] = grad_factor if gate is None else grad_factor * opened
        if needs.gate and gate is not None:
            grads["gate"] = grad_factor * x
            if settings.gate_activation:
                grads["gate"] = differentiate_activation(
                    settings.gate_activation, grads["gate"], gate.to(real), is_invariant
                )

    if needs.w or needs.bias:
        groups = w.size(0)
        flat = (
            find_indices(offsets, x.size(0)) if indices is None else indices.flatten()
        )
        rows = grad.flatten(0, -2)
    if needs.w:
        if shares_rows:
            factor = factor.unsqueeze(1).expand(*grad.shape[:2], -1)
        factor = factor.to(grad.dtype).flatten(0, -2)
        dtype = grad.dtype if settings.alpha == 1 else real
        sums = sum_by_group(factor, rows, flat, groups, dtype, chip)
        grads["w"] = sums if settings.alpha == 1 else sums * settings.alpha
    if needs.bias and bias is not None:
        sums = sum_by_group(
            rows.new_ones(rows.size(0), 1), rows, flat, groups, real, chip
        )
        grads["bias"] = sums.squeeze(1).sum_to_size(bias.shape)
    return grads


def _differentiate(
    saved: Operands[Tensor], needs: Operands[Any], settings: Settings, grad: Tensor
) -> dict[str, Tensor]:
    real, dtype = get_gradient_types(saved.x.dtype, grad)
    is_invariant, beta = settings.batch_invariant, settings.beta
    # Neither the activation's input nor the rows that were mixed were ever stored.
    linear = settings._replace(out_dtype=real, activation=None)
    if settings.activation:
        before = multiply(saved, linear)
        grad = differentiate_activation(settings.activation, grad, before, is_invariant)
    grads = {}
    if needs.c and saved.c is not None:
        scaled = grad * beta if beta != 0 else torch.zeros_like(grad)
        grads["c"] = scaled.sum_to_size(saved.c.shape)
    if saved.routing_weights is not None:
        grad = grad.to(real)
        if needs.routing_weights:
            unmixed = saved._replace(routing_weights=None, c=None)
            rows = multiply(unmixed, linear._replace(beta=0.0))
            dots = matmul(
                rows,
                grad.unsqueeze(2),
                batch_invariant=is_invariant,
                chip=settings.chip,
            )
            grads["routing_weights"] = _clear_ungrouped(saved, dots.squeeze(2), 2)
        weights = _clear_ungrouped(saved, saved.routing_weights.to(real), 2)
        grad = grad.unsqueeze(1) * weights.unsqueeze(2)
    return grads | _differentiate_rows(saved, needs, settings, grad.to(dtype))


def _backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
    tensors, count = ctx.saved_tensors, len(Operands._fields) - 1
    saved = Operands(*tensors[:count])._replace(others=tensors[count:])
    needs = Operands(*ctx.needs_input_grad[:count])
    # `torch.compile` traces this under the forward pass's autocast.
    with torch._C._ExcludeDispatchKeyGuard(AUTOCAST):
        grads = _differentiate(saved, needs, ctx.settings, grad)
    rounded = [
        grads[name].to(tensor.dtype) if name in grads else None
        for name, tensor in zip(Operands._fields[:count], tensors, strict=False)
    ]
    return (*rounded, [None] * len(saved.others), *[None] * len(ctx.settings))


grouped_matmul.register_autograd(_backward, setup_context=_save)
