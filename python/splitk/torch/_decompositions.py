"""Writes each product and each sum along axes as an op that a subgraph must take.

These take the place of Inductor's decompositions, so they see every op of the
forward graph, the backward graph and their subgraphs before anything rewrites it.
None may choose by a size that could count tokens. One that returns `NotImplemented`
leaves its op in the graph, where `_invariance.py` refuses it if it is a product.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from .._grouped_rules import Operands, Settings
from . import _grouped_ops
from ._grouped_ops import find_indices, split_arguments, sum_by_group
from ._nodes import FLOATS, FLOATS_8
from ._products import has_plain_scales, invariant_product
from ._support import find_obstacle
from ._translation import add_rows

aten, prims = torch.ops.aten, torch.ops.prims

DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {}


def _decomposes(*ops: Any, dtypes: Sequence[torch.dtype] = FLOATS) -> Any:
    """Registers a function for those calls whose first operand has such a type."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        def decompose(first: Tensor, *others: Any, **keywords: Any) -> Any:
            if first.dtype not in dtypes:
                return NotImplemented
            return function(first, *others, **keywords)

        DECOMPOSITIONS.update(dict.fromkeys(ops, decompose))
        return function

    return register


def _widen(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def _require_kernels(device: torch.device, dtype: torch.dtype) -> None:
    if obstacle := find_obstacle(device, dtype):
        raise NotImplementedError(f"no product can be batch-invariant: {obstacle}")


def _multiply(
    a: Tensor,
    b: Tensor,
    dtype: torch.dtype | None = None,
    c: Tensor | None = None,
    alpha: float = 1,
    beta: float = 1,
) -> Tensor:
    """Takes two matrices, or two batches of one size."""
    dtype = dtype or a.dtype
    if find_obstacle(a.device, a.dtype):
        a, b = _widen(a), _widen(b)
    _require_kernels(a.device, a.dtype)
    real = torch.promote_types(dtype, torch.float32) if alpha != 1 else dtype
    d: Tensor = invariant_product(a, b, real)
    if alpha != 1:
        d = (d * alpha).to(dtype)
    if c is None or beta == 0:
        return d
    # The product is rounded before C is added. `linear` is `addmm` for contiguous
    # tokens and `matmul` and `add` for others, and one token is always contiguous.
    if beta == 1 and c.dtype == dtype:
        return d + c
    return (_widen(d) + _widen(c) * beta).to(dtype)


@_decomposes(aten.mm.default, aten.mm.dtype, aten.bmm.default, aten.bmm.dtype)
def _mm(a: Tensor, b: Tensor, out_dtype: torch.dtype | None = None) -> Tensor:
    return _multiply(a, b, out_dtype)


@_decomposes(
    aten.addmm.default, aten.addmm.dtype, aten.baddbmm.default, aten.baddbmm.dtype
)
def _addmm(
    c: Tensor, a: Tensor, b: Tensor, out_dtype: torch.dtype | None = None, **scales: Any
) -> Tensor:
    return _multiply(a, b, out_dtype, c, **scales)


@_decomposes(aten._addmm_activation.default)
def _addmm_activation(
    c: Tensor, a: Tensor, b: Tensor, use_gelu: bool = False, **scales: Any
) -> Any:
    d = _addmm(c, a, b, **scales)
    approximate = "tanh" if d.is_cuda else "none"
    return aten.gelu(d, approximate=approximate) if use_gelu else d.relu()


@_decomposes(aten.addbmm.default)
def _addbmm(c: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Tensor:
    return _addmm(c, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **scales)


@_decomposes(aten.mv.default)
def _mv(a: Tensor, b: Tensor) -> Tensor:
    return _multiply(a, b.unsqueeze(1)).squeeze(1)


@_decomposes(aten.addmv.default)
def _addmv(c: Tensor, a: Tensor, b: Tensor, **scales: Any) -> Tensor:
    return _addmm(c.unsqueeze(-1), a, b.unsqueeze(1), **scales).squeeze(1)


@_decomposes(aten.dot.default, aten.vdot.default)
def _dot(a: Tensor, b: Tensor) -> Tensor:
    return _mv(a.unsqueeze(0), b).squeeze(0)


@_decomposes(aten._grouped_mm.default)
def _grouped_mm(
    a: Tensor,
    b: Tensor,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
) -> Any:
    if bias is not None:
        return NotImplemented
    if offs is None:
        return _multiply(a, b, out_dtype)
    if a.ndim != 2:
        return NotImplemented
    if b.ndim == 3:
        return _grouped_ops.multiply(
            Operands(a, b, offs), Settings(out_dtype, batch_invariant=True)
        )
    # The groups cut K, as in the gradient of the weights.
    indices = find_indices(offs, b.size(0))
    return sum_by_group(a.T, b, indices, offs.size(0), out_dtype or a.dtype, None)


@_decomposes(aten._scaled_mm.default, dtypes=FLOATS_8)
def _scaled_mm(
    a: Tensor,
    b: Tensor,
    scale_a: Tensor,
    scale_b: Tensor,
    bias: Tensor | None = None,
    scale_result: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    use_fast_accum: bool = False,
) -> Any:
    if scale_result is not None or not has_plain_scales(a, b, scale_a, scale_b):
        return NotImplemented
    d = _multiply(a, b, torch.float32) * scale_a * scale_b
    if bias is not None:
        d = d + bias
    limits = torch.finfo(out_dtype or a.dtype)
    # cuBLASLt saturates, and PyTorch's product on a CPU does not.
    if limits.bits == 8 and d.is_cuda:
        d = d.clamp(limits.min, limits.max)
    return d.to(out_dtype or a.dtype)


def _to_groups(x: Tensor, groups: int) -> Tensor:
    """From (batch, channels, *image) to (groups, pixels, channels of a group)."""
    return x.movedim(1, -1).flatten(0, -2).unflatten(1, (groups, -1)).transpose(0, 1)


def _from_groups(d: Tensor, pixels: Sequence[int], *operands: Tensor) -> Tensor:
    d = d.transpose(0, 1).flatten(1).unflatten(0, pixels).movedim(-1, 1)
    # Later views may rely on the layout that PyTorch's own result has.
    formats = {suggest_memory_format(x) for x in operands} - {torch.contiguous_format}
    return d.contiguous(memory_format=next(iter(formats), torch.contiguous_format))


@_decomposes(aten.convolution.default)
def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Any:
    if transposed:
        return NotImplemented
    rank = x.ndim - 2
    stride, padding, dilation = (
        each * (rank // len(each)) for each in (stride, padding, dilation)
    )
    windows = aten.constant_pad_nd(x, [p for p in padding[::-1] for _ in range(2)])
    for axis, taps in enumerate(weight.shape[2:]):
        span = dilation[axis] * (taps - 1) + 1
        windows = windows.unfold(2 + axis, span, stride[axis])[..., :: dilation[axis]]
    windows = windows.movedim(1, 1 + rank).flatten(1 + rank).movedim(-1, 1)
    b = weight.flatten(1).unflatten(0, (groups, -1)).mT
    c = None if bias is None else bias.unflatten(0, (groups, 1, -1))
    d = _multiply(_to_groups(windows, groups), b, c=c)
    return _from_groups(d, (x.size(0), *windows.shape[2:]), x, weight)


@_decomposes(aten.convolution_backward.default)
def _convolution_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    bias_sizes: list[int] | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    output_mask: list[bool],
) -> Any:
    if transposed or any(padding) or any(n != 1 for n in (*weight.shape[2:], *stride)):
        return NotImplemented
    rows = _to_groups(grad, groups)
    grad_x = _multiply(rows, weight.flatten(1).unflatten(0, (groups, -1)))
    gradients = (
        _from_groups(grad_x, (x.size(0), *x.shape[2:]), x, weight),
        _multiply(rows.mT, _to_groups(x, groups)).reshape(weight.shape),
        rows.sum(1).flatten(),
    )
    return tuple(g if n else None for g, n in zip(gradients, output_mask, strict=True))


def _add_up(x: Tensor, dim: Sequence[int], keepdim: bool, dtype: torch.dtype) -> Tensor:
    summed = sorted(axis % x.ndim for axis in dim)
    kept = [axis for axis in range(x.ndim) if axis not in summed]
    m, k = (math.prod(x.size(axis) for axis in axes) for axes in (kept, summed))
    _require_kernels(x.device, torch.float32)
    d: Tensor = add_rows(x.permute(*kept, *summed).reshape(m, k), dtype)
    sizes = [1 if axis in summed else size for axis, size in enumerate(x.shape)]
    return d.reshape(sizes if keepdim else [sizes[axis] for axis in kept])


def _count(x: Tensor, dim: Sequence[int]) -> int:
    return math.prod(x.size(axis) for axis in dim)


def _reduce(
    x: Tensor,
    dim: Sequence[int] | None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    averages: bool = False,
) -> Any:
    dtype = dtype or x.dtype
    # A sum of everything belongs to no token.
    if not dim or x.ndim == 0 or dtype not in FLOATS:
        return NotImplemented
    if not averages:
        return _add_up(x.to(dtype), dim, keepdim, dtype)
    real = torch.promote_types(dtype, torch.float32)
    return (_add_up(x.to(dtype), dim, keepdim, real) / _count(x, dim)).to(dtype)


DECOMPOSITIONS[aten.sum.dim_IntList] = _reduce
DECOMPOSITIONS[aten.mean.dim] = partial(_reduce, averages=True)


@_decomposes(prims.sum.default)
def _sum(x: Tensor, dims: list[int], output_dtype: torch.dtype | None = None) -> Any:
    return _reduce(x, dims, dtype=output_dtype)


@_decomposes(aten.var_mean.correction)
def _var_mean(
    x: Tensor,
    dim: list[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> Any:
    if not dim or x.ndim == 0:
        return NotImplemented
    mean = _widen(x).mean(dim, keepdim=True)
    squares = (x - mean).square().sum(dim, keepdim)
    freedom = _count(x, dim) - (1 if correction is None else correction)
    variance = squares / torch.sym_max(freedom, 0)
    return variance.to(x.dtype), mean.reshape(variance.shape).to(x.dtype)


@_decomposes(aten.var.correction)
def _var(x: Tensor, *dim: Any, **keywords: Any) -> Any:
    both = _var_mean(x, *dim, **keywords)
    return both if both is NotImplemented else both[0]


def _make_quantized_invariant(*arguments: Any) -> Any:
    """Its weight holds no tokens, so the planner's own slices will do."""
    *others, batch_invariant, chip, description, block, transposes = arguments
    if batch_invariant:
        return NotImplemented
    return _QUANTIZED(*others, True, chip, description, block, transposes)


_QUANTIZED = torch.ops.splitk.quantized_matmul.default
DECOMPOSITIONS[_QUANTIZED] = _make_quantized_invariant


def _count_slices(a: Tensor) -> Any:
    """How many slices of K a batch-invariant product has. It may be symbolic.

    The planner would go by N too, but a graph may have its tokens along N.
    """
    tiles = a.size(-1) * a.itemsize // 256
    slices = torch.sym_max(torch.sym_min(tiles // 2, 8), tiles // 64)
    return torch.sym_max(torch.sym_min(slices, 128), 1)


def _make_invariant(*arguments: Any) -> Any:
    op = torch.ops.splitk.matmul.default
    defaults = [x.default_value for x in op._schema.arguments[len(arguments) :]]
    *others, partitions, combine, batch_invariant, chip = *arguments, *defaults
    if batch_invariant:
        return NotImplemented
    if partitions is None:
        # The combine was chosen for the planner's slices, and may not suit these.
        partitions, combine = _count_slices(arguments[0]), None
    return op(*others, partitions, combine, True, chip)


def _make_groups_invariant(*arguments: Any) -> Any:
    tensors, settings = split_arguments(arguments)
    if settings.batch_invariant:
        return NotImplemented
    return _grouped_ops.multiply(tensors, settings._replace(batch_invariant=True))


DECOMPOSITIONS[torch.ops.splitk.matmul.default] = _make_invariant
DECOMPOSITIONS[torch.ops.splitk.grouped_matmul.default] = _make_groups_invariant
