"""`torch.vmap` of a product is one product."""

from typing import Any

from torch import Tensor

from .._rules import infer_shape
from ._ops import matmul
from ._quantized_ops import quantized_matmul


def _lead(x: Tensor | None, axis: int | None) -> Any:
    """Puts the mapped axis first, or else one of size one."""
    return x if x is None else x[None] if axis is None else x.movedim(axis, 0)


def _align(x: Tensor, rank: int) -> Tensor:
    """Inserts axes of size one, so that `rank` of them follow the mapped one."""
    return x[(slice(None), *[None] * (rank + 1 - x.ndim))]


@matmul.register_vmap
def _batch(info: Any, axes: tuple[int | None, ...], *arguments: Any) -> Any:
    # The dispatcher leaves out trailing defaults.
    tensors, axes = (*arguments, None, None)[:4], (*axes, None, None)[:4]
    a, b, c, bias = map(_lead, tensors, axes)
    shape = infer_shape(
        tuple(a.shape[1:]),
        tuple(b.shape[1:]),
        c=None if c is None else tuple(c.shape[1:]),
        bias=None if bias is None else tuple(bias.shape[1:]),
    )
    # Vectors become matrices, which gives the result axes of size one.
    units = [-1] * (b.ndim == 2) + [-2] * (a.ndim == 2)
    rank = len(shape) + len(units)
    addends = [None if x is None else _align(x, len(shape)) for x in (c, bias)]
    for unit in units:
        addends = [None if x is None else x.unsqueeze(unit) for x in addends]
    if axes[0] is None and axes[1] is None:
        a = a.expand(info.batch_size, *a.shape[1:])
    b = b.unsqueeze(-1) if b.ndim == 2 else b
    # The gradient of a shared matrix is one product only if it has no batch.
    b = b[0] if axes[1] is None else _align(b, rank)
    d = matmul(_align(a, rank), b, *addends, *arguments[4:])
    return d.reshape(info.batch_size, *shape), 0


@quantized_matmul.register_vmap
def _batch_quantized(info: Any, axes: tuple[Any, ...], *arguments: Any) -> Any:
    *_, has_scale, _ = arguments
    if has_scale or any(axis is not None for axis in axes[1]):
        raise NotImplementedError(
            "torch.vmap takes neither quantized activations nor a mapped quantized "
            "weight"
        )
    a, c, bias = (_lead(arguments[i], axes[i]) for i in (0, 2, 3))
    a = a.expand(info.batch_size, *a.shape[1:])
    addends = [None if x is None else _align(x, a.ndim - 1) for x in (c, bias)]
    return quantized_matmul(a, arguments[1], *addends, *arguments[4:]), 0
