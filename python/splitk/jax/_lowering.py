"""Compiles a product while JAX lowers it, and leaves a custom call to its kernels."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.mlir import ir

from .. import _core
from .._arrays import WIDEST_ALIGNMENT, Layout, Shape, get_row_major_strides
from .._devices import HOST
from .._elements import get_element
from .._launch import fetch_kernels
from .._matmul import Problem, drop_locations
from ._product import Product

_TARGET = "splitk"
jax.ffi.register_ffi_target(_TARGET, _core.xla_cpu_handler, platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _core.xla_cuda_handler, platform="CUDA")


def describe(aval: Any, ordinal: int = HOST, strides: Shape | None = None) -> Layout:
    strides = strides or get_row_major_strides(aval.shape)
    element = get_element(aval.dtype)
    return Layout(ordinal, element, aval.shape, strides, WIDEST_ALIGNMENT)


class _Buffer(NamedTuple):
    """An operand, as a view of a row-major `value`."""

    aval: Any
    value: Any
    strides: Shape


def _skip_transposes(aval: Any, value: Any) -> _Buffer:
    """XLA would copy the `w.T` of each call, though a kernel takes any strides."""
    axes = list(range(aval.ndim))
    while (
        not isinstance(value.owner, ir.Block)
        and (op := value.owner.operation).name == "stablehlo.transpose"
    ):
        permutation = list(ir.DenseI64ArrayAttr(op.attributes["permutation"]))
        axes, value = [permutation[axis] for axis in axes], op.operands[0]
    strides = get_row_major_strides(ir.ShapedType(value.type).shape)
    return _Buffer(aval, value, tuple(strides[axis] for axis in axes))


def _load(problem: Problem) -> tuple[_core.Call, bytes]:
    """Also returns a digest of the code."""
    kernels = fetch_kernels(problem.request, problem.device)
    try:
        loaded, _ = kernels.load(problem.device)
    except _core.CompileError as error:
        raise _core.CompileError(drop_locations(str(error))) from None
    kernels.keep_for_good()
    call = _core.Call(loaded, 0, problem.sizes_and_strides)
    return call, hashlib.sha256(kernels.module.serialize()).digest()


def _register(problems: Sequence[Problem], scalars: list[float]) -> tuple[str, int]:
    """Returns the key of the calls, and the bytes of workspace that serve each."""
    calls, digests = zip(*map(_load, problems), strict=True)
    # With nothing of this process in it, the persistent cache finds its program.
    contents = sorted(set(digests)), problems[0].sizes_and_strides, scalars
    key = hashlib.sha256(repr(contents).encode()).hexdigest()
    for problem, call in zip(problems, calls, strict=True):
        _core.register_xla_call(key, problem.device.ordinal, call, scalars)
    return key, max(call.ticket_bytes + call.scratch_bytes for call in calls)


def list_ordinals(platform: str) -> list[int]:
    """Which of them will run a program is not known while it is lowered."""
    if platform == "cpu":
        return [HOST]
    return [device.local_hardware_id for device in jax.local_devices(backend=platform)]


def lower(
    platform: str, context: Any, *values: Any, product: Product, tree: Any
) -> list[Any]:
    buffers = list(map(_skip_transposes, context.avals_in, values))
    problems = [
        product.pose(tree.unflatten(describe(x.aval, i, x.strides) for x in buffers))
        for i in list_ordinals(platform)
    ]
    operands = product.list_operands(tree.unflatten(buffers))
    key, size = _register(problems, [x for x in operands if type(x) is float])
    buffers = [x for x in operands if type(x) is not float]
    # An empty buffer need have no address in XLA.
    workspace = jax.core.ShapedArray((max(size, 1),), np.uint8)
    context = context.replace(
        avals_in=[x.aval for x in buffers], avals_out=[*context.avals_out, workspace]
    )
    rule = jax.ffi.ffi_lowering(_TARGET)
    return [rule(context, *(x.value for x in buffers), key=key)[0]]
