"""PyTorch's tensors, which the extension reads by itself."""

from functools import partial

import torch
from torch._C._dynamo.guards import _empty_strided_cpu, _empty_strided_cuda

from .. import _core
from .._arrays import (
    Allocator,
    Array,
    Layout,
    Library,
    Shape,
    get_alignment,
    get_row_major_strides,
)
from .._devices import HOST
from .._elements import Element, get_element
from ._autocast import autocast


class Torch(Library):
    allocates_for_graphs = True
    # These two are on the path of every call.
    identify = staticmethod(_core.identify)
    run = staticmethod(_core.Call.run)

    autocast = staticmethod(autocast)

    def describe(self, array: Array) -> Layout:
        self.check_owns(array)
        return Layout(
            HOST if array.is_cpu else array.get_device(),
            get_element(array.dtype),
            tuple(array.shape),
            array.stride(),
            get_alignment(self.get_address(array)),
        )

    def check_owns(self, array: Array) -> None:
        super().check_owns(array)
        if not (array.is_cpu or array.is_cuda):
            raise ValueError(f"{array.device} is neither a CPU nor a CUDA GPU")
        if array.layout is not torch.strided or array.is_nested:
            layout = "nested" if array.is_nested else array.layout
            raise TypeError(f"a tensor must be strided, but is {layout}")
        # The dispatcher resolves these for `matmul`, but not for a module.
        if array._python_dispatch:
            raise TypeError(f"a {type(array).__name__} has no memory of its own")
        if array.is_neg():
            raise ValueError("a tensor's negation is pending: call its resolve_neg()")

    def get_address(self, array: Array) -> int:
        return int(array.data_ptr())

    def is_writable(self, array: Array) -> bool:
        return not (array.requires_grad and torch.is_grad_enabled())

    def record_write(self, array: Array) -> None:
        torch.autograd.graph.increment_version(array)

    def get_allocator(self, shape: Shape, element: Element, like: Array) -> Allocator:
        # Inductor's allocators take a quarter of the time of `torch.empty`.
        layout = shape, get_row_major_strides(shape), getattr(torch, element.name)
        if like.is_cpu:
            return partial(_empty_strided_cpu, *layout)
        device, get_current_device = like.get_device(), torch._C._cuda_getDevice

        def allocate() -> Array:
            if get_current_device() == device:
                return _empty_strided_cuda(*layout)
            with torch.cuda.device(device):
                return _empty_strided_cuda(*layout)

        return allocate

    def copy_from_host(self, values: Array, like: Array) -> Array:
        return torch.tensor(values, device=like.device)

    def get_stream(self, device: int) -> int:
        # The public `current_stream` takes longer than a launch.
        return 0 if device == HOST else torch._C._cuda_getCurrentRawStream(device)


TORCH = Torch()
