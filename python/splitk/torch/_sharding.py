"""How a product of DTensors may be sharded, along one dimension of a mesh."""

from typing import Any

import torch
from torch.distributed.tensor import Partial, Placement, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from .._rules import infer_shape


@register_sharding(torch.ops.splitk.matmul.default)
def _list_shardings(
    a: Any,
    b: Any,
    c: Any = None,
    bias: Any = None,
    out_dtype: torch.dtype | None = None,
    alpha: float = 1.0,
    beta: float = 0.0,
    activation: str | None = None,
    *plan: object,
) -> list[tuple[list[Placement], list[Placement]]]:
    shape = infer_shape(tuple(a.shape), tuple(b.shape))
    addends = [x for x in (c, bias) if x is not None]
    has_m, has_n = a.ndim > 1, b.ndim > 1
    batch_rank = len(shape) - has_m - has_n

    def follow(operand: Any, axis: int, size: int) -> Placement:
        is_broadcast = axis < 0 or operand.shape[axis] != size
        return Replicate() if is_broadcast else Shard(axis)

    shardings: list[tuple[list[Placement], list[Placement]]]
    shardings = [([Replicate()], [Replicate()] * (2 + len(addends)))]
    for axis, size in enumerate(shape):
        factors: list[Placement]
        if axis < batch_rank:
            factors = [follow(x, axis - batch_rank + x.ndim - 2, size) for x in (a, b)]
        elif has_m and axis == batch_rank:
            factors = [Shard(a.ndim - 2), Replicate()]
        else:
            factors = [Replicate(), Shard(b.ndim - 1)]
        others = [follow(x, axis - len(shape) + x.ndim, size) for x in addends]
        shardings.append(([Shard(axis)], factors + others))

    # Each rank's slice of K gives a partial sum, if all that follows is linear:
    # there is no activation, and nothing is rounded to an integer.
    dtypes = [out_dtype or a.tensor_meta.dtype, *(x.tensor_meta.dtype for x in addends)]
    is_exact = alpha == 1 and not addends and out_dtype in (None, torch.int32)
    if activation is None and (
        all(dtype.is_floating_point for dtype in dtypes)
        or (is_exact and not a.tensor_meta.dtype.is_floating_point)
    ):
        factors = [Shard(a.ndim - 1), Shard(max(b.ndim - 2, 0))]
        shardings.append(([Partial()], factors + [Partial()] * len(addends)))
    return shardings
