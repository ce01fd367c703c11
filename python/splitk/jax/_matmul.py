"""`matmul` under `jax.grad` and `jax.vmap`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
from jax import lax

from .._arrays import Array, Shape
from .._matmul import Problem, list_operands, pose_matmul
from .._quantized_factors import Quantization
from ._gradients import (
    differentiate_activation,
    differentiate_c,
    get_gradient_types,
    refuse_quantized,
    sum_to_shape,
)
from ._primitive import apply
from ._product import Arrays, ScaledProduct

_A, _B, _C, _BIAS = range(4)


def transpose(x: Array) -> Array:
    """Unlike `mT`, it is no function call, which the lowering cannot see through."""
    return x.transpose(*range(x.ndim - 2), -1, -2)


def _align(x: Array, is_mapped: bool, rank: int, units: Shape = ()) -> Array:
    """Broadcasts to a mapped axis and `rank` more, and then inserts `units`."""
    outer, inner = (x.shape[0], x.shape[1:]) if is_mapped else (1, x.shape)
    return jnp.expand_dims(x.reshape(outer, *[1] * (rank - len(inner)), *inner), units)


@dataclass(frozen=True)
class Matmul(ScaledProduct):
    """Its arrays are those of `multiply`."""

    out_dtype: str | None = None
    alpha: float = 1.0
    beta: float = 0.0
    activation: str | None = None
    partitions: int | None = None
    combine: str | None = None
    batch_invariant: bool = False
    chip: str | None = None
    quantization: Quantization | None = None

    def get_alpha(self) -> float:
        return self.alpha

    def pose(self, layouts: Arrays) -> Problem:
        plan = self.partitions, self.combine, self.batch_invariant, self.chip
        options = self.activation, self.out_dtype, *plan
        return pose_matmul(
            lambda x: x, layouts, self.alpha, self.beta, options, self.quantization
        )

    def list_operands(self, arrays: Arrays) -> list[Any]:
        return list_operands(arrays, self.alpha, self.beta)

    def batch(self, arrays: Arrays, mapped: Sequence[bool]) -> Array | None:
        a, b, c, bias, *others = arrays
        has_scale = bool(self.quantization and self.quantization[1])
        if self.quantization and any(
            [mapped[_B], *mapped[4 : len(mapped) - has_scale]]
        ):
            return None
        size = next(x.shape[0] for x, y in zip(arrays, mapped, strict=True) if y)
        is_a_mapped = mapped[_A] or not mapped[_B]
        if is_a_mapped and not mapped[_A]:
            a = jnp.broadcast_to(a, (size, *a.shape))
        a_rank = a.ndim - is_a_mapped
        b_rank = 2 if self.quantization else b.ndim - mapped[_B]
        # Vectors become matrices, which gives the result axes of size one.
        units = (-1,) * (b_rank == 1) + (-2,) * (a_rank == 1)
        rank = max(a_rank, b_rank, 2)
        if has_scale and (mapped[-1] or others[-1].size > 1):
            scale = others[-1]
            if mapped[-1] and scale.size == size:
                scale = scale.reshape(size)
            scale = _align(scale, mapped[-1], a_rank)
            scale = jnp.broadcast_to(scale, (*a.shape[:-1], scale.shape[-1]))
            others[-1] = _align(scale, True, rank)
        a = _align(a, True, rank) if is_a_mapped else a
        b = b[..., None] if b_rank == 1 else b
        if mapped[_B]:
            b = _align(b, True, rank)
            a = a[None] if a.ndim == 1 else a
        c, bias = (
            None if x is None else _align(x, y, rank - len(units), units)
            for x, y in [(c, mapped[_C]), (bias, mapped[_BIAS])]
        )
        return apply(self, a, b, c, bias, *others).squeeze(units)

    def differentiate(
        self, arrays: Arrays, needs: Sequence[bool], grad: Array
    ) -> dict[int, Array]:
        a, b, c, bias, *others = arrays
        real, dtype = get_gradient_types(a, grad)
        if self.activation:
            # The activation's input was never stored, so it is computed again.
            x = apply(replace(self, out_dtype=real, activation=None), *arrays)
            grad = differentiate_activation(self.activation, grad, x)
        grads = {}
        if needs[_C]:
            grads[_C] = differentiate_c(grad, self.beta, c.shape)
        if needs[_BIAS]:
            grads[_BIAS] = sum_to_shape(grad, bias.shape)
        grad = grad.astype(dtype)
        if not self.quantization:
            return grads | self._differentiate_factors(a, b, needs, grad, real)

        refuse_quantized([needs[_A] and a.dtype.itemsize == 1, needs[_B], *needs[4:]])
        if needs[_A]:
            description, _, transposes = self.quantization
            product = replace(
                self._make_backward(a.dtype.name, self.batch_invariant),
                quantization=(description, 0, not transposes),
            )
            grads[_A] = apply(product, grad, b, None, None, *others)
        return grads

    def _make_backward(self, out_dtype: str | None, is_invariant: bool) -> "Matmul":
        return Matmul(
            out_dtype, self.alpha, batch_invariant=is_invariant, chip=self.chip
        )

    def _differentiate_factors(
        self, a: Array, b: Array, needs: Sequence[bool], grad: Array, real: str
    ) -> dict[int, Array]:
        def multiply_for(shape: Shape, x: Array, y: Array, is_invariant: bool) -> Array:
            # Sums that are still to be added up keep the accumulator's type.
            dtype = None if grad.shape[:-2] == shape[:-2] else real
            product = self._make_backward(dtype, is_invariant)
            return sum_to_shape(apply(product, x, y, None, None), shape)

        left, right = a.astype(grad.dtype), b.astype(grad.dtype)
        if b.ndim == 1:
            right, grad = right[:, None], grad[..., None]
        if a.ndim == 1:
            left, grad = left[None], grad[..., None, :]
        grads = {}
        if needs[_A]:
            d = multiply_for(left.shape, grad, transpose(right), self.batch_invariant)
            grads[_A] = d.reshape(a.shape)
        if needs[_B]:
            if right.ndim == 2:
                # All the tokens of a batch make one deep K.
                left, grad = (lax.collapse(x, 0, -1) for x in (left, grad))
            d = multiply_for(right.shape, transpose(left), grad, False)
            grads[_B] = d.reshape(b.shape)
        return grads
