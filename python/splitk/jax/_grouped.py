"""`grouped_matmul` under `jax.grad`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
from jax import lax

from .._arrays import Array
from .._elements import get_element
from .._format import parse_shape
from .._grouped import list_grouped_operands, pose_groups, pose_sums_by_group
from .._grouped_rules import Operands, Settings
from .._matmul import Problem
from ._gradients import (
    ACTIVATIONS,
    differentiate_activation,
    differentiate_c,
    get_gradient_types,
    refuse_quantized,
    sum_to_shape,
)
from ._matmul import Matmul, transpose
from ._primitive import apply
from ._product import Arrays, Product, ScaledProduct


def _name(values: Sequence[Any]) -> Operands[Any]:
    """Undoes `Operands.flatten`."""
    count = len(Operands._fields) - 1
    return Operands(*values[:count])._replace(others=values[count:])


def _multiply(arrays: Operands[Array], settings: Settings) -> Array:
    return apply(GroupedMatmul(settings), *arrays.flatten())


def _find_indices(offsets: Array, rows: int) -> Array:
    """A row's group is the first whose end is above it. It is G if there is none."""
    return (jnp.arange(rows)[:, None] >= lax.cummax(offsets)).sum(1, dtype="int32")


def _clear_ungrouped(
    saved: Operands[Array], groups: int, values: Array, rank: int
) -> Array:
    """The first `rank` axes of `values` count the rows, or the tokens that share them."""
    if saved.offsets is not None:
        kept = jnp.arange(len(values)) < saved.offsets.max()
    elif saved.indices is not None:
        kept = (saved.indices >= 0) & (saved.indices < groups)
    kept = kept.any(1) if kept.ndim > rank else kept
    return jnp.where(kept[..., None] if values.ndim > rank else kept, values, 0)


def _count_groups(w: Array, settings: Settings) -> int:
    return (parse_shape(settings.description) if settings.description else w.shape)[0]


@dataclass(frozen=True)
class _SumsByGroup(Product):
    """Of a, b and indices: for each group g, `a[indices == g].T @ b[indices == g]`."""

    groups: int
    out_dtype: str
    chip: str | None

    def pose(self, layouts: Arrays) -> Problem:
        a, b, indices = layouts
        element = get_element(self.out_dtype)
        return pose_sums_by_group(a, b, indices, self.groups, element, self.chip)

    def list_operands(self, arrays: Arrays) -> list[Any]:
        return [*arrays, arrays[-1]]

    def differentiate(
        self, arrays: Arrays, needs: Sequence[bool], grad: Array
    ) -> dict[int, Array]:
        a, b, indices = arrays
        grad, settings = grad.astype(a.dtype), Settings(chip=self.chip)
        return {
            i: _multiply(Operands(x, w, indices=indices), settings)
            for i, (x, w) in enumerate([(b, transpose(grad)), (a, grad)])
            if needs[i]
        }


@dataclass(frozen=True)
class GroupedMatmul(ScaledProduct):
    """Its arrays are those of `Operands.flatten`."""

    settings: Settings

    def get_alpha(self) -> float:
        return self.settings.alpha

    def pose(self, layouts: Arrays) -> Problem:
        return pose_groups(lambda x: x, _name(layouts), self.settings)

    def list_operands(self, arrays: Arrays) -> list[Any]:
        alpha, beta = self.settings.alpha, self.settings.beta
        return list_grouped_operands(_name(arrays), alpha, beta)

    def differentiate(
        self, arrays: Arrays, needs: Sequence[bool], grad: Array
    ) -> dict[int, Array]:
        grads = _differentiate(_name(arrays), _name(needs), self.settings, grad)
        return {Operands._fields.index(name): x for name, x in grads.items()}


def _differentiate(
    saved: Operands[Array], needs: Operands[bool], settings: Settings, grad: Array
) -> dict[str, Array]:
    if settings.description:
        is_x_quantized = saved.x.dtype.itemsize == 1
        refuse_quantized([needs.x and is_x_quantized, needs.w, *needs.others])
    real, dtype = get_gradient_types(saved.x, grad)
    # Neither the activation's input nor the rows that were mixed were ever stored.
    linear = settings._replace(out_dtype=real, activation=None)
    if settings.activation:
        before = _multiply(saved, linear)
        grad = differentiate_activation(settings.activation, grad, before)
    grads = {}
    if needs.c and saved.c is not None:
        grads["c"] = differentiate_c(grad, settings.beta, saved.c.shape)
    if saved.routing_weights is not None:
        grad, groups = grad.astype(real), _count_groups(saved.w, settings)
        if needs.routing_weights:
            unmixed = saved._replace(routing_weights=None, c=None)
            rows = _multiply(unmixed, linear._replace(beta=0.0))
            dot = Matmul(batch_invariant=settings.batch_invariant, chip=settings.chip)
            dots = apply(dot, rows, grad[..., None], None, None)
            grads["routing_weights"] = _clear_ungrouped(saved, groups, dots[..., 0], 2)
        weights = _clear_ungrouped(saved, groups, saved.routing_weights.astype(real), 2)
        grad = grad[:, None] * weights[..., None]
    return grads | _differentiate_rows(saved, needs, settings, grad.astype(dtype), real)


def _differentiate_rows(
    saved: Operands[Array],
    needs: Operands[bool],
    settings: Settings,
    grad: Array,
    real: str,
) -> dict[str, Array]:
    """Takes a gradient for each row, and gives those of x, the gate, w and the bias."""
    x, w, offsets, indices, _, gate, _, bias, others = saved
    description, chip = settings.description, settings.chip
    shares_rows = x.ndim < grad.ndim
    grads, factor, groups = {}, x, _count_groups(w, settings)
    if gate is not None:
        x, gate = (_clear_ungrouped(saved, groups, y, x.ndim - 1) for y in (x, gate))
        opened = ACTIVATIONS[settings.gate_activation](gate.astype(real))
        factor = (opened * x.astype(real)).astype(x.dtype)

    if needs.x or needs.gate:
        ones = jnp.ones(grad.shape[:2], grad.dtype) if shares_rows else None
        transposed = w if description else transpose(w.astype(grad.dtype))
        grads["x"] = grad_factor = _multiply(
            Operands(grad, transposed, offsets, indices, ones, others=others),
            Settings(
                None if gate is None else real,
                settings.alpha,
                batch_invariant=settings.batch_invariant,
                chip=chip,
                description=description,
                transposes=bool(description) and not settings.transposes,
            ),
        )
        if gate is not None:
            grads["x"] = grad_factor * opened
            grads["gate"] = differentiate_activation(
                settings.gate_activation,
                grad_factor * x.astype(real),
                gate.astype(real),
            )

    if needs.w or needs.bias:
        flat = _find_indices(offsets, len(x)) if indices is None else indices.ravel()
        rows = lax.collapse(grad, 0, -1)
    if needs.w:
        if shares_rows:
            factor = jnp.broadcast_to(factor[:, None], (*grad.shape[:2], x.shape[-1]))
        factor = lax.collapse(factor.astype(grad.dtype), 0, -1)
        dtype = grad.dtype.name if settings.alpha == 1 else real
        sums = apply(_SumsByGroup(groups, dtype, chip), factor, rows, flat)
        grads["w"] = sums * settings.alpha
    if needs.bias and bias is not None:
        ones = jnp.ones((len(rows), 1), rows.dtype)
        sums = apply(_SumsByGroup(groups, real, chip), ones, rows, flat)
        grads["bias"] = sum_to_shape(sums.squeeze(1), bias.shape)
    return grads
