"""Importing this registers splitk's handlers with XLA, and its types as pytrees."""

import jax

from .._arrays import Array
from .._elements import get_element
from .._grouped import check_grouped_options
from .._grouped_rules import Operands, Settings
from .._options import Options, check_options
from .._quantized import QuantizedActivations, QuantizedWeight
from .._quantized_factors import Quantization
from ._arrays import JAX
from ._grouped import GroupedMatmul
from ._matmul import Matmul
from ._primitive import apply
from ._product import Arrays, Product

jax.tree_util.register_pytree_node(
    QuantizedWeight, lambda x: (x.tensors, x.description), QuantizedWeight
)
jax.tree_util.register_pytree_node(
    QuantizedActivations,
    lambda x: ((x.values, x.scale), x.block),
    lambda block, arrays: QuantizedActivations(arrays[0], arrays[1], block),
)

# It skips all rules once it is warm, but would hide the transposes before it.
_apply_eagerly = jax.jit(apply, static_argnums=0)


def _get_name(dtype: object) -> str | None:
    return None if dtype is None else get_element(dtype).name


def _check_and_apply(product: Product, arrays: Arrays) -> Array:
    JAX.check_owns(arrays[1])
    for array in arrays[2:]:
        if array is not None:
            JAX.check_owns(array)
    if any(isinstance(x, jax.core.Tracer) for x in arrays):
        return apply(product, *arrays)
    return _apply_eagerly(product, *arrays)


def dispatch(
    arrays: Arrays,
    alpha: float,
    beta: float,
    options: Options,
    quantization: Quantization | None,
) -> Array:
    check_options(arrays[2] is not None, beta, options)
    activation, dtype, *_ = options
    product = Matmul(
        _get_name(dtype), alpha, beta, activation, *options[2:], quantization
    )
    return _check_and_apply(product, arrays)


def dispatch_groups(arrays: Operands[Array], settings: Settings) -> Array:
    check_grouped_options(arrays, settings)
    settings = settings._replace(out_dtype=_get_name(settings.out_dtype))
    return _check_and_apply(GroupedMatmul(settings), arrays.flatten())
