"""What splitk needs from each library of arrays."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._devices import HOST, open_device
from ._elements import Element, get_element

Array: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]
Allocator: TypeAlias = Callable[[], Array]

WIDEST_ALIGNMENT = 16


class Layout(NamedTuple):
    """All about an array that a kernel may depend on. Strides count elements."""

    device: int
    element: Element
    shape: Shape
    strides: Shape
    alignment: int


def get_alignment(address: int) -> int:
    return math.gcd(address, WIDEST_ALIGNMENT)


def get_row_major_strides(shape: Sequence[int]) -> Shape:
    sizes = [max(size, 1) for size in shape]
    return tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(shape)))


def get_common_device(layouts: Sequence[Layout]) -> int:
    devices = [layout.device for layout in layouts]
    if len(set(devices)) > 1:
        names = ", ".join("cpu" if d == HOST else f"cuda:{d}" for d in devices)
        raise ValueError(f"the arrays must be on one device, but are on {names}")
    return devices[0] if devices else HOST


class Library(ABC):
    # Whether memory that is allocated during a capture stays the graph's.
    allocates_for_graphs = False
    is_jax = False

    @abstractmethod
    def describe(self, array: Array) -> Layout: ...

    @abstractmethod
    def get_address(self, array: Array) -> int: ...

    @abstractmethod
    def get_allocator(self, shape: Shape, element: Element, like: Array) -> Allocator:
        """The arrays are row-major, aligned, and on the device of `like`."""

    @abstractmethod
    def copy_from_host(self, values: Array, like: Array) -> Array:
        """Puts an array of NumPy on the device of `like`."""

    def autocast(self, a: Array, b: Array, out_dtype: Any) -> tuple[Array, Array, Any]:
        """Applies the library's rules for mixed precision to a product."""
        return a, b, out_dtype

    def is_writable(self, array: Array) -> bool:
        return True

    def record_write(self, array: Array) -> None:  # noqa: B027
        """Tells the library that a kernel changes the array."""

    def get_stream(self, device: int) -> int:
        return 0

    def identify(self, arrays: tuple[Array | None, ...], /) -> Hashable:
        """Returns a key that is equal only for arrays with equal layouts."""
        return tuple(None if x is None else self.describe(x) for x in arrays)

    def run(
        self,
        call: _core.Call,
        operands: list[Any],
        stream: int,
        tickets: int,
        workspace: Array,
        /,
    ) -> None:
        *values, memory = (
            x if type(x) in (int, float) else self.get_address(x)
            for x in [*operands, workspace]
        )
        call.run(values, stream, tickets, memory)

    def check_owns(self, array: Array) -> None:
        if find_library(array) is not self:
            raise TypeError(
                "the arrays must come from one library, but one is a "
                f"{_get_type_name(array)} and the first is not"
            )


class _ByteStrided(Library):
    """Reads attributes, since DLPack there lacks bfloat16 or negative strides."""

    @abstractmethod
    def get_device(self, array: Array) -> int: ...

    def describe(self, array: Array) -> Layout:
        self.check_owns(array)
        element = get_element(array.dtype)
        address = self.get_address(array)
        if array.size and any(n % element.bytes for n in (address, *array.strides)):
            raise ValueError(
                f"the address {address:#x} and the byte strides {array.strides} of "
                f"a {element.name} array must be multiples of {element.bytes}"
            )
        return Layout(
            self.get_device(array),
            element,
            array.shape,
            tuple(stride // element.bytes for stride in array.strides),
            get_alignment(address),
        )


class NumPy(_ByteStrided):
    def get_device(self, array: Array) -> int:
        return HOST

    def get_address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def get_allocator(self, shape: Shape, element: Element, like: Array) -> Allocator:
        return partial(np.empty, shape, element.name)

    def copy_from_host(self, values: Array, like: Array) -> Array:
        return values

    def is_writable(self, array: Array) -> bool:
        return bool(array.flags.writeable)


class CuPy(_ByteStrided):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def get_device(self, array: Array) -> int:
        return int(array.device.id)

    def get_address(self, array: Array) -> int:
        return int(array.data.ptr)

    def get_allocator(self, shape: Shape, element: Element, like: Array) -> Allocator:
        ordinal, dtype = like.device.id, np.dtype(element.name)

        def allocate() -> Array:
            with self._cupy.cuda.Device(ordinal):
                return self._cupy.empty(shape, dtype)

        return allocate

    def copy_from_host(self, values: Array, like: Array) -> Array:
        with like.device:
            return self._cupy.asarray(values)

    def get_stream(self, device: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device).ptr)


class DLPack(Library):
    """Any library of the array API standard.

    These have no current stream. So kernels run on the default one, for which
    `__dlpack__` readies an array, and have finished when a call returns.
    """

    CPU, CUDA = 1, 2

    def __init__(self, namespace: Any) -> None:
        self._namespace = namespace

    def _get_device(self, array: Array) -> int:
        kind, ordinal = array.__dlpack_device__()
        if kind not in (self.CPU, self.CUDA):
            raise ValueError(f"{array.device} is neither a CPU nor a CUDA GPU")
        return HOST if kind == self.CPU else int(ordinal)

    def describe(self, array: Array) -> Layout:
        self.check_owns(array)
        address, shape, strides = _core.read_capsule(array.__dlpack__())
        return Layout(
            self._get_device(array),
            get_element(array.dtype),
            tuple(shape),
            tuple(strides) or get_row_major_strides(shape),
            get_alignment(address),
        )

    def get_address(self, array: Array) -> int:
        return _core.read_capsule(array.__dlpack__())[0]

    def get_allocator(self, shape: Shape, element: Element, like: Array) -> Allocator:
        dtype = getattr(self._namespace, element.name)
        empty = partial(self._namespace.empty, shape, dtype=dtype, device=like.device)

        def allocate() -> Array:
            array = empty()
            # JAX narrows 64-bit types unless it is told not to.
            if get_element(array.dtype) != element:
                raise TypeError(f"asked for {element.name}, but got {array.dtype}")
            return array

        return allocate

    def copy_from_host(self, values: Array, like: Array) -> Array:
        return self._namespace.asarray(values, device=like.device)

    def run(
        self,
        call: _core.Call,
        operands: list[Any],
        stream: int,
        tickets: int,
        workspace: Array,
        /,
    ) -> None:
        super().run(call, operands, stream, tickets, workspace)
        array = next(x for x in operands if type(x) not in (int, float))
        open_device(self._get_device(array)).handle.synchronize(stream)


NUMPY = NumPy()
_get_cupy = cache(CuPy)
_get_dlpack = cache(DLPack)


def _get_type_name(value: object) -> str:
    name = f"{type(value).__module__}.{type(value).__qualname__}"
    return name.removeprefix("builtins.")


_libraries: dict[type, Library] = {}


def find_library(array: Array) -> Library:
    if type(array) not in _libraries:
        _libraries[type(array)] = _choose_library(array)
    return _libraries[type(array)]


def _choose_library(array: Array) -> Library:
    if isinstance(array, np.ndarray):
        if isinstance(array, np.ma.MaskedArray):
            raise TypeError("the mask of a masked array would be lost: call filled()")
        return NUMPY
    # Tensors come first, so that Dynamo never has to trace `sys.modules`.
    if hasattr(array, "__torch_dispatch__"):
        from torch import Tensor

        from .torch._tensors import TORCH

        if isinstance(array, Tensor):
            return TORCH
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return _get_cupy()
    if "jax" in sys.modules:
        jax = sys.modules["jax"]
        if isinstance(array, (jax.Array, jax.core.Tracer)):
            from .jax._arrays import JAX

            return JAX
    if hasattr(array, "__dlpack__") and hasattr(array, "__array_namespace__"):
        return _get_dlpack(array.__array_namespace__())
    raise TypeError(
        "expected an array of NumPy, PyTorch, CuPy, JAX or another library with "
        f"DLPack and the array API, but got a {_get_type_name(array)}"
    )
