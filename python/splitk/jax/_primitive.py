"""One primitive for all products, and its rules for JAX's transformations."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir, xla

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
@lru_cache(maxsize=1024)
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


def _pick(arrays: Arrays, chosen: Sequence[bool]) -> Arrays:
    return tuple(x if y else None for x, y in zip(arrays, chosen, strict=True))


def _fill(some: Arrays, arrays: Arrays) -> Arrays:
    return tuple(y if x is None else x for x, y in zip(some, arrays, strict=True))


def _batch(
    given: Sequence[Array], axes: Sequence[int | None], *, product: Product, tree: Any
) -> tuple[Array, int]:
    pairs = list(zip(given, axes, strict=True))
    arrays = tree.unflatten(x if i is None else jnp.moveaxis(x, i, 0) for x, i in pairs)
    mapped = tree.unflatten(axis is not None for axis in axes)
    if (result := product.batch(arrays, mapped)) is not None:
        return result, 0
    stacks = _pick(arrays, mapped)
    return jax.lax.map(lambda x: _bind(product, *_fill(x, arrays)), stacks), 0


batching.primitive_batchers[_primitive] = _batch


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def _reversible(product: Product, needs: tuple[bool, ...], arrays: Arrays) -> Array:
    return _bind(product, *arrays)


def _forward(product: Product, needs: tuple[bool, ...], arrays: Arrays) -> Any:
    return _bind(product, *arrays), arrays


def _backward(
    product: Product, needs: tuple[bool, ...], arrays: Arrays, grad: Array
) -> tuple[Arrays | None]:
    if grad.dtype == jax.dtypes.float0:
        return (None,)
    # What JAX saves of a Python number is a number again.
    arrays = jax.tree.map(jnp.asarray, arrays)
    grads = product.differentiate(arrays, needs, grad)
    each = enumerate(arrays)
    return (tuple(grads[i].astype(x.dtype) if needs[i] else None for i, x in each),)


_reversible.defvjp(_forward, _backward)


def _differentiate(
    given: Sequence[Array], tangents: Sequence[Any], *, product: Product, tree: Any
) -> Any:
    """Only now is the primitive wrapped, which could hide the transposes before it."""
    arrays = tree.unflatten(given)
    tangents = tree.unflatten(
        None if isinstance(x, ad.Zero) or x.dtype == jax.dtypes.float0 else x
        for x in tangents
    )
    needs = tuple(x is not None for x in tangents)

    def run(varied: Arrays) -> Array:
        return _reversible(product, needs, _fill(varied, arrays))

    return jax.jvp(run, (_pick(arrays, needs),), (tangents,))


ad.primitive_jvps[_primitive] = _differentiate


def _vary_alike(arrays: Arrays) -> Arrays:
    """Under `shard_map`, the gradient of what all devices share is then summed."""

    def get_axes(x: Array) -> frozenset[Any]:
        return frozenset(jax.typeof(x).manual_axis_type.varying)

    def vary(x: Array) -> Array:
        missing = tuple(every - get_axes(x))
        return jax.lax.pcast(x, missing, to="varying") if missing else x

    every = frozenset().union(*map(get_axes, jax.tree.leaves(arrays)))
    return tuple(jax.tree.map(vary, arrays))


def apply(product: Product, *arrays: Array) -> Array:
    return _bind(product, *_vary_alike(arrays))
