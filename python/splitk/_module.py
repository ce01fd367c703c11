"""`compile`, for functions written in MLIR."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._arrays import (
    NUMPY,
    WIDEST_ALIGNMENT,
    Layout,
    Library,
    find_library,
    get_common_device,
    get_row_major_strides,
)
from ._cache import Request
from ._devices import open_device
from ._elements import ELEMENTS, Element
from ._launch import Launch, fetch_kernels, launches, remember
from ._options import check_plan, join_pins, read_integer, read_real, write_plan
from ._sharing import is_common_width, is_dense
from ._tuning import Measurement, Progress, print_progress, tune_request

DEFAULT_CHIP = "sm_90a"


class _ValueType(NamedTuple):
    mlir: str
    is_buffer: bool
    is_written: bool
    sizes: list[int | None]
    strides: list[int | None]

    @property
    def is_packed(self) -> bool:
        return self.mlir in ("i4", "ui4", "f4E2M1FN")

    @property
    def elements(self) -> list[Element]:
        """The types of array that it takes. A result has the first."""
        if self.is_packed:
            return [ELEMENTS["uint8"], ELEMENTS["int8"]]
        if self.mlir.startswith("ui"):
            return [ELEMENTS["uint" + self.mlir[2:]]]
        mlir = "i64" if self.mlir == "index" else self.mlir
        return [element for element in ELEMENTS.values() if element.mlir == mlir]

    def get_bits(self, name: str, number: object) -> int:
        element = self.elements[0]
        if self.mlir == "f4E2M1FN":
            element = Element("float4_e2m1fn", self.mlir, 1, "float")
        if element.is_float:
            real = read_real(name, number)
            with np.errstate(over="ignore"):
                rounded = np.array(real, element.name)
            if math.isfinite(rounded) or not math.isfinite(real):
                return int.from_bytes(rounded.tobytes(), "little")
        else:
            integer = read_integer(name, number)
            bits = (
                1 if self.mlir == "i1" else 4 if self.is_packed else 8 * element.bytes
            )
            least = 0 if self.mlir.startswith("ui") else -(1 << bits - 1)
            if least <= integer < 1 << bits:
                return integer % (1 << bits)
        raise OverflowError(f"{name} is {number}, which does not fit in {self.mlir}")


class Function:
    """Takes an array for each tensor or memref, and a number for each scalar.

    Returns nothing, one new array, or a tuple of them.
    """

    def __init__(self, module: "Module", index: int) -> None:
        self._module, self._index = module, index
        self.name, arguments, results = module._signatures[index]
        self._arguments = [_ValueType(*fields) for fields in arguments]
        self._results = [_ValueType(*fields) for fields in results]
        types = list(enumerate(self._arguments))
        self._names = [f"argument {index} of {self.name!r}" for index, _ in types]
        self._buffers = [index for index, type_ in types if type_.is_buffer]
        self._scalars = [index for index, type_ in types if not type_.is_buffer]
        self._written = [index for index, type_ in types if type_.is_written]
        # A size may be computed from one of these.
        self._integers = [
            index for index in self._scalars if self._arguments[index].mlir[0] in "iu"
        ]

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self._arguments):
            raise TypeError(
                f"{self.name!r} takes {len(self._arguments)} arguments, but got "
                f"{len(arguments)}"
            )
        operands = list(arguments)
        for index in self._scalars:
            type_, name = self._arguments[index], self._names[index]
            operands[index] = type_.get_bits(name, operands[index])
        arrays = tuple([operands[index] for index in self._buffers])
        library = find_library(arrays[0]) if arrays else NUMPY
        for array in arrays:
            library.check_owns(array)

        integers = [operands[index] for index in self._integers]
        key = (self, library, library.identify(arrays), *integers)
        launch = launches.get(key) or remember(key, self._prepare(library, operands))
        for index in self._written:
            if not library.is_writable(operands[index]):
                raise ValueError(
                    f"{self._names[index]} is written, but is read-only or needs a "
                    "gradient"
                )
        results = [allocate() for allocate in launch.allocators]
        launch.run(operands + results)
        for index in self._written:
            library.record_write(operands[index])
        return results[0] if len(results) == 1 else tuple(results) or None

    def _check(self, index: int, layout: Layout) -> Layout:
        """Checks what the runtime cannot see, and counts packed elements singly."""
        type_, what = self._arguments[index], self._names[index]
        if layout.element not in type_.elements:
            names = " or ".join(element.name for element in type_.elements)
            raise TypeError(f"{what} must be {names}, but is {layout.element.name}")
        if type_.is_packed and len(layout.shape) == len(type_.sizes) > 0:
            axis = max((i for i, n in enumerate(type_.strides) if n == 1), default=-1)
            if layout.strides[axis] != 1:
                raise ValueError(f"{what} is packed, so axis {axis} needs stride 1")
            shape, strides = list(layout.shape), [2 * n for n in layout.strides]
            shape[axis], strides[axis] = 2 * shape[axis], 1
            layout = layout._replace(shape=tuple(shape), strides=tuple(strides))
        if len(layout.shape) != len(type_.sizes) or any(
            size not in (None, given)
            for size, given in zip(type_.sizes, layout.shape, strict=True)
        ):
            wanted = str(tuple(type_.sizes)).replace("None", "?")
            raise ValueError(f"{what} must have shape {wanted}, but has {layout.shape}")
        return layout

    def _prepare(self, library: Library, operands: list[Any]) -> Launch:
        layouts = {
            index: self._check(index, library.describe(operands[index]))
            for index in self._buffers
        }
        device = open_device(get_common_device(list(layouts.values())))
        request = self._module._get_request(device.handle.chip)
        attributes = ["{}"] * len(self._arguments)
        for index, layout in layouts.items():
            own = write_attributes(layout, None in self._arguments[index].sizes)
            attributes[index] = f"{{{', '.join(own)}}}"
        if any(text != "{}" for text in attributes):
            lists = ["[]"] * len(self._module._signatures)
            lists[self._index] = f"[{', '.join(attributes)}]"
            request = request._replace(argument_attributes=f"[{', '.join(lists)}]")

        like = operands[min(layouts)] if layouts else None
        arguments = [
            (layouts[i].shape, layouts[i].strides) if i in layouts else operand
            for i, operand in enumerate(operands)
        ]
        launch = Launch(request, self._index, arguments, library, device, like)
        for type_, shape in zip(self._results, launch.call.result_shapes, strict=True):
            if type_.is_packed:
                if not shape or shape[-1] % 2:
                    raise ValueError(f"cannot pack a result of shape {tuple(shape)}")
                shape[-1] //= 2
            allocator = library.get_allocator(tuple(shape), type_.elements[0], like)
            launch.allocators.append(allocator)
        return launch


def _is_compiled_in(stride: int, layout: Layout, is_dynamic: bool) -> bool:
    # Where a size varies, so may the strides.
    if is_dynamic:
        return stride == 1
    axes = zip(layout.shape, layout.strides, strict=True)
    return is_dense(stride, axes) or is_common_width(abs(stride))


def write_attributes(layout: Layout, is_dynamic: bool) -> list[str]:
    """Tells the compiler how an array differs from a row-major, aligned one."""
    if 0 in layout.shape:
        return []
    attributes = []
    if layout.alignment < WIDEST_ALIGNMENT:
        attributes.append(f"splitk.alignment = {layout.alignment}")
    row_major = get_row_major_strides(layout.shape)
    axes = zip(layout.shape, layout.strides, row_major, strict=True)
    if any(size > 1 and given != usual for size, given, usual in axes):
        strides = ", ".join(
            str(stride) if _is_compiled_in(stride, layout, is_dynamic) else "?"
            for stride in layout.strides
        )
        attributes.append(f"bufferization.buffer_layout = strided<[{strides}]>")
    return attributes


class Module:
    """What `compile` returns. Calling it calls its only public function."""

    def __init__(self, request: Request, follows_device: bool) -> None:
        self._request, self._follows_device = request, follows_device
        self._signatures = fetch_kernels(request).module.functions
        functions = [Function(self, i) for i in range(len(self._signatures))]
        self.functions: Mapping[str, Function] = {f.name: f for f in functions}

    def _get_request(self, chip: str) -> Request:
        return (
            self._request._replace(chip=chip) if self._follows_device else self._request
        )

    @property
    def ptx(self) -> str:
        return fetch_kernels(self._request).module.image.decode()

    @property
    def manifest(self) -> Any:
        """The kernels, their launches and their workspace, as parsed JSON."""
        return json.loads(fetch_kernels(self._request).module.manifest)

    def explain(self) -> str:
        """Returns the plan of each product, and the reasons."""
        return self._request.compile().explanation

    def tune(
        self,
        gpu: int = 0,
        *,
        candidates: int | None = None,
        progress: Progress | None = print_progress,
    ) -> list[Measurement]:
        """As `splitk.tune`, for row-major, aligned arguments."""
        device = open_device(read_integer("gpu", gpu))
        request = self._get_request(device.handle.chip)
        return tune_request(request, device, candidates, progress)

    def __call__(self, *arguments: Any) -> Any:
        if len(self.functions) != 1:
            raise TypeError(
                f"the module has the functions {list(self.functions)}: call one as "
                "module.functions[name](...)"
            )
        (function,) = self.functions.values()
        return function(*arguments)


def compile(
    mlir_text: str | bytes,
    chip: str | None = None,
    partitions: int | None = None,
    combine: str | None = None,
    batch_invariant: bool = False,
    plan: str | None = None,
) -> Module:
    """Compiles linalg or splitk IR, as text or bytecode.

    Without a `chip`, `Module.ptx` is for sm_90a and each call compiles for its own
    device. The other options are those of `matmul`.
    """
    if not isinstance(mlir_text, str | bytes):
        raise TypeError(f"expected MLIR as str or bytes, but got {mlir_text!r}")
    source = mlir_text.encode() if isinstance(mlir_text, str) else mlir_text
    check_plan(partitions, combine, batch_invariant, chip)
    plan = write_plan(partitions, join_pins(combine, plan))
    request = Request(source, chip or DEFAULT_CHIP, plan, bool(batch_invariant))
    return Module(request, follows_device=chip is None)
