"""What the gradients of plain and grouped products share."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from .._arrays import Array, Shape

ACTIVATIONS: dict[str | None, Callable[[Array], Array]] = {
    None: lambda x: x,
    "relu": jax.nn.relu,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": partial(jax.nn.gelu, approximate=True),
    "silu": jax.nn.silu,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
}


def differentiate_activation(activation: str | None, grad: Array, x: Array) -> Array:
    return jax.vjp(ACTIVATIONS[activation], x)[1](grad.astype(x.dtype))[0]


def get_gradient_types(a: Array, grad: Array) -> tuple[str, str]:
    """Those of the backward pass's sums, and of its factors."""
    real = "float64" if a.dtype == jnp.float64 else "float32"
    # A gradient does not fit in 8 bits, nor that of a wider result in float16.
    if a.dtype.itemsize == 1:
        return real, "bfloat16"
    is_wide = a.dtype == jnp.float16 and grad.dtype != a.dtype
    return real, "float32" if is_wide else a.dtype.name


def sum_to_shape(x: Array, shape: Shape) -> Array:
    """The gradient of an operand that was broadcast."""
    padded = (1,) * (x.ndim - len(shape)) + shape
    axes = tuple(i for i, size in enumerate(padded) if size != x.shape[i])
    if not axes:
        return x.reshape(shape)
    return x.sum(axes, "float32" if x.dtype.itemsize < 4 else None).reshape(shape)


def differentiate_c(grad: Array, beta: float, shape: Shape) -> Array:
    return sum_to_shape(grad * beta if beta != 0 else jnp.zeros_like(grad), shape)


def refuse_quantized(needs: Iterable[Any]) -> None:
    if any(needs):
        raise NotImplementedError(
            "quantized factors and their scales have no gradient: pass them through "
            "jax.lax.stop_gradient"
        )
