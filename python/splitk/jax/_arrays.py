"""JAX's arrays, for all that needs their memory at once."""

import jax

from .._arrays import Array, DLPack, Layout


class Jax(DLPack):
    is_jax = True

    def describe(self, array: Array) -> Layout:
        if isinstance(array, jax.core.Tracer):
            raise TypeError(
                "of splitk's functions, only matmul and grouped_matmul take traced "
                f"arrays, but another got {array}: call it outside jax.jit, jax.grad "
                "and jax.vmap"
            )
        return super().describe(array)

    def is_writable(self, array: Array) -> bool:
        return False


JAX = Jax(jax.numpy)
