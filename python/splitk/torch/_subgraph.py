"""`torch.ops.splitk._subgraph`, which runs a function of linalg that the backend wrote."""

import base64
import json
import math
import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import torch
from torch import Tensor

from .._arrays import Layout, Shape, get_common_device
from .._cache import Request
from .._devices import Device, open_device
from .._elements import ELEMENTS
from .._launch import Launch, launches, remember
from .._module import write_attributes
from .._sharing import is_common_count
from .._tuning import tune_if_asked
from ._tensors import TORCH

# A number, or `$i` for symbol i of the program.
Size: TypeAlias = int | str


class Symbol(NamedTuple):
    # The arguments and their axes, counted from the end, whose sizes multiply to it.
    factors: Sequence[tuple[int, int]]
    # Whether each of its values gets kernels of its own.
    is_compiled_in: bool
    coefficient: int = 1


class Argument(NamedTuple):
    sizes: Sequence[Size]
    # For each size, which axis of the tensor it steps along, and how far.
    steps: Sequence[tuple[int, int]]
    is_constant: bool


class Result(NamedTuple):
    sizes: Sequence[Size]
    element: str


class Program(NamedTuple):
    """A function's body, in which `$i` and `%size{i}` stand for a symbol."""

    body: str
    symbols: Sequence[Symbol]
    arguments: Sequence[Argument]
    results: Sequence[Result]
    batch_invariant: bool

    def serialize(self) -> str:
        """Each call copies and hashes this, and Inductor pastes it into comments."""
        return base64.b64encode(zlib.compress(json.dumps(self).encode())).decode()

    def evaluate_symbols(self, shapes: Sequence[Sequence[Any]]) -> dict[Size, Any]:
        return {
            f"${i}": coefficient * math.prod(shapes[j][axis] for j, axis in factors)
            for i, (factors, _, coefficient) in enumerate(self.symbols)
        }


@lru_cache(maxsize=256)
def parse_program(text: str) -> Program:
    fields = json.loads(zlib.decompress(base64.b64decode(text)))
    body, symbols, arguments, results, batch_invariant = fields
    return Program(
        body,
        [Symbol(*x) for x in symbols],
        [Argument(*x) for x in arguments],
        [Result(*x) for x in results],
        batch_invariant,
    )


def write_type(sizes: Sequence[Size], mlir: str) -> str:
    return f"tensor<{''.join(f'{size}x' for size in sizes)}{mlir}>"


def _write_symbol(i: int, symbol: Symbol, types: Sequence[str]) -> list[str]:
    """Defines `%size{i}`, from arguments of those types."""
    is_axis = len(symbol.factors) == symbol.coefficient == 1
    lines, operands = [], []
    for j, (index, axis) in enumerate(symbol.factors):
        name, type_ = f"%size{i}" if is_axis else f"%factor{i}.{j}", types[index]
        lines.append(
            f"  %axis{i}.{j} = arith.constant {type_.count('x') + axis} : index"
        )
        lines.append(f"  {name} = tensor.dim %arg{index}, %axis{i}.{j} : {type_}")
        operands.append(name)
    if is_axis:
        return lines
    if len(operands) == 1:
        operands.append(f"%coefficient{i}")
        lines.append(f"  {operands[1]} = arith.constant {symbol.coefficient} : index")
    return [*lines, f"  %size{i} = arith.muli {', '.join(operands)} : index"]


def _write_function(
    program: Program, layouts: Sequence[Layout], known: dict[Size, int]
) -> str:
    """The symbols that are not `known` are dynamic."""
    # A kernel that was counted on to come before may have had nothing to do.
    has_constants = all(0 not in layout.shape for layout in layouts)
    types, arguments = [], []
    for index, layout in enumerate(layouts):
        sizes, _, is_constant = program.arguments[index]
        types.append(write_type(sizes, layout.element.mlir))
        is_dynamic = any(isinstance(x, str) and x not in known for x in sizes)
        attributes = write_attributes(layout, is_dynamic)
        attributes += ["splitk.constant"] * (is_constant and has_constants)
        arguments.append(f"%arg{index}: {types[-1]} {{{', '.join(attributes)}}}")
    results = [write_type(x.sizes, ELEMENTS[x.element].mlir) for x in program.results]
    lines = [
        f"func.func @subgraph({', '.join(arguments)}) -> ({', '.join(results)}) {{"
    ]
    for i, symbol in enumerate(program.symbols):
        if f"${i}" not in known:
            lines += _write_symbol(i, symbol, types)
    text = "\n".join([*lines, program.body, "}\n"])
    text = re.sub(r"\$\d+", lambda x: str(known.get(x[0], "?")), text)
    text = re.sub(r"%size(\d+)", lambda x: str(known.get(f"${x[1]}", x[0])), text)
    # Only dynamic sizes are operands of `tensor.empty`.
    return re.sub(
        r"(?<=tensor\.empty\()[^)]+",
        lambda x: ", ".join(re.findall(r"%\w+", x[0])),
        text,
    )


class Call(NamedTuple):
    request: Request
    # What tuning measures: the same, for these sizes alone.
    exact_request: Request
    device: Device
    sizes_and_strides: list[tuple[Shape, Shape]]
    result_shapes: list[Shape]

    @property
    def is_empty(self) -> bool:
        return all(0 in shape for shape in self.result_shapes)


def pose(program: Program, tensors: Sequence[Layout]) -> Call:
    """As in `matmul`, counts of tokens share kernels unless common or tuned."""
    values = program.evaluate_symbols([x.shape for x in tensors])
    pairs = zip(values.items(), program.symbols, strict=True)
    known = {name: value for (name, value), symbol in pairs if symbol.is_compiled_in}
    if all(name in known or is_common_count(x) for name, x in values.items()):
        known = values

    def evaluate(sizes: Sequence[Size]) -> Shape:
        return tuple(values.get(size, size) for size in sizes)

    layouts = []
    for (sizes, steps, _), tensor in zip(program.arguments, tensors, strict=True):
        shape = evaluate(sizes)
        strides = [1] * len(shape)
        for i in reversed(range(len(shape))):
            if shape[i] > 1:
                strides[i] = tensor.strides[steps[i][0]] * steps[i][1]
            elif i + 1 < len(shape):
                strides[i] = max(shape[i + 1] * strides[i + 1], 1)
        layouts.append(tensor._replace(shape=shape, strides=tuple(strides)))
    device = open_device(get_common_device(tensors))
    source = _write_function(program, layouts, values).encode()
    request = exact = Request(source, device.handle.chip, "", program.batch_invariant)
    if known != values and not exact.is_tuned:
        source = _write_function(program, layouts, known).encode()
        request = exact._replace(source=source)
    return Call(
        request,
        exact,
        device,
        [(x.shape, x.strides) for x in layouts],
        [evaluate(x.sizes) for x in program.results],
    )


def _run(inputs: list[Tensor], text: str) -> list[Tensor]:
    key = (TORCH.identify(tuple(inputs)), text)
    launch = launches.get(key)
    if launch is None:
        program, like = parse_program(text), inputs[0]
        call = pose(program, [*map(TORCH.describe, inputs)])
        if call.is_empty:
            return _infer(inputs, text)
        request = call.request
        if tune_if_asked(call.exact_request, call.device, TORCH):
            request = call.exact_request
        launch = Launch(request, 0, call.sizes_and_strides, TORCH, call.device, like)
        launch.allocators = [
            TORCH.get_allocator(shape, ELEMENTS[result.element], like)
            for shape, result in zip(call.result_shapes, program.results, strict=True)
        ]
        remember(key, launch)
    results = [allocate() for allocate in launch.allocators]
    launch.run(inputs + results)
    return results


def _infer(inputs: list[Tensor], text: str) -> list[Tensor]:
    program = parse_program(text)
    values = program.evaluate_symbols([x.shape for x in inputs])
    return [
        inputs[0].new_empty(
            [values.get(x, x) for x in sizes], dtype=getattr(torch, name)
        )
        for sizes, name in program.results
    ]


# Only graphs past autograd call it, and `custom_op` would add microseconds.
_library = torch.library.Library("splitk", "FRAGMENT")
_library.define("_subgraph(Tensor[] inputs, str program) -> Tensor[]")
_library.impl("_subgraph", _run, "CompositeExplicitAutograd")
torch.library.register_fake("splitk::_subgraph", _infer, lib=_library)

subgraph = torch.ops.splitk._subgraph.default
