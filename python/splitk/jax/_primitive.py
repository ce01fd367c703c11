"""One primitive for all products, and its rules for JAX's transformations."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero, custom_vjp_primal_tree_values
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir, xla

from .._arrays import Array
from ._lowering import describe, lower
from ._product import Arrays, Product

# Its operands are the arrays that were given, and `tree` puts the Nones back.
_primitive = Primitive("splitk")
_primitive.def_impl(partial(xla.apply_primitive, _primitive))
for _platform in "cpu", "cuda":
    # A cached rule would not see the transposes before it.
    mlir.register_lowering(
        _primitive, partial(lower, _platform), _platform, cacheable=False
    )


@_primitive.def_abstract_eval
def _infer_result(*avals: Any, product: Product, tree: Any) -> Any:
    problem = product.pose(tree.unflatten(map(describe, avals)))
    dtype = jnp.dtype(problem.element.name)
    if jax.dtypes.canonicalize_dtype(dtype) != dtype:
        raise TypeError(f"a result of {dtype} needs JAX's option jax_enable_x64")
    whole = avals[0].sharding.update(spec=jax.P())
    return avals[0].update(
        shape=problem.shape, dtype=dtype, weak_type=False, sharding=whole
    )


def _bind(product: Product, *arrays: Array) -> Array:
    given, tree = jax.tree.flatten(arrays)
    result = _infer_result(*map(jax.typeof, given), product=product, tree=tree)
    if math.prod(result.shape) == 0:
        return jnp.zeros_like(given[0], result.dtype, result.shape)
    return _primitive.bind(*given, product=product, tree=tree)


def _batch(
    given: Sequence[Array], axes: Sequence[int | None], *, product: Product, tree: Any
) -> tuple[Array, int]:
    pairs = list(zip(given, axes, strict=True))
    arrays = tree.unflatten(x if i is None else jnp.moveaxis(x, i, 0) for x, i in pairs)
    mapped = tree.unflatten(axis is not None for axis in axes)
    if (result := product.batch(arrays, mapped)) is not None:
        return result, 0

    def run(slices: Arrays) -> Array:
        each = zip(slices, arrays, strict=True)
        return _bind(product, *(whole if x is None else x for x, whole in each))

    stacks = [x if y else None for x, y in zip(arrays, mapped, strict=True)]
    return jax.lax.map(run, stacks), 0


batching.primitive_batchers[_primitive] = _batch


def _save(product: Product, *primals: Any) -> tuple[Array, Any]:
    arrays = custom_vjp_primal_tree_values(primals)
    # Residuals hold only arrays, but the keys of a dictionary are static.
    needed = {i: None for i, x in enumerate(primals) if x is not None and x.perturbed}
    return _differentiable(product, *arrays), (arrays, needed)


def _backward(product: Product, saved: Any, grad: Array) -> Arrays:
    arrays, needed = saved
    if isinstance(grad, SymbolicZero) or grad.dtype == jax.dtypes.float0:
        return (None,) * len(arrays)
    needs = [
        i in needed and jnp.issubdtype(x.dtype, jnp.floating)
        for i, x in enumerate(arrays)
    ]
    grads = product.differentiate(arrays, needs, grad)
    return tuple(
        grads[i].astype(x.dtype) if needs[i] else None for i, x in enumerate(arrays)
    )


_differentiable = jax.custom_vjp(_bind, nondiff_argnums=(0,))
_differentiable.defvjp(_save, _backward, symbolic_zeros=True)


def _vary_alike(arrays: Arrays) -> Arrays:
    """Under `shard_map`, the gradient of what all devices share is then summed."""

    def get_axes(x: Array) -> frozenset[Any]:
        return frozenset(jax.typeof(x).manual_axis_type.varying)

    def vary(x: Array) -> Array:
        missing = tuple(every - get_axes(x))
        return jax.lax.pcast(x, missing, to="varying") if missing else x

    every = frozenset().union(*map(get_axes, jax.tree.leaves(arrays)))
    return tuple(jax.tree.map(vary, arrays))


@partial(jax.jit, static_argnums=0, inline=True)
def apply(product: Product, *arrays: Array) -> Array:
    """An eager call is a program of its own, so it too returns without waiting."""
    return _differentiable(product, *_vary_alike(arrays))
