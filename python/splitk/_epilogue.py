"""Writes the region that turns a finished sum into an output."""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

from ._elements import ELEMENTS, F32, F64, I32, Element


class Value(NamedTuple):
    name: str
    element: Element


class Scale(NamedTuple):
    """An input by which a sum is multiplied, or divided."""

    element: Element
    divides: bool = False
    # If so, it is zero for a row without a group.
    is_by_group: bool = False


class Epilogue:
    """The region's arguments are `%sum`, `%input0`, `%input1` and so on."""

    def __init__(self, prefix: str = "%v") -> None:
        self._prefix = prefix
        self._lines: list[str] = []
        self._inputs = 0

    def add_input(self, element: Element) -> Value:
        self._inputs += 1
        return Value(f"%input{self._inputs - 1}", element)

    def define(self, text: str, element: Element) -> Value:
        value = Value(f"{self._prefix}{len(self._lines)}", element)
        self._lines.append(f"{value.name} = {text}")
        return value

    def constant(self, number: float, element: Element) -> Value:
        bits = struct.pack(">d" if element == F64 else ">f", number).hex()
        return self.define(f"arith.constant 0x{bits} : {element.mlir}", element)

    def apply(self, operation: str, *operands: Value | float) -> Value:
        """Numbers take the type of the other operands, which is f32 or f64."""
        element = next(x.element for x in operands if isinstance(x, Value))
        names = ", ".join(
            (x if isinstance(x, Value) else self.constant(x, element)).name
            for x in operands
        )
        return self.define(f"{operation} {names} : {element.mlir}", element)

    def cast(self, value: Value, target: Element) -> Value:
        """Casts to a float, or from f32 or f64 to an integer with saturation."""
        source = value.element
        if source == target:
            return value
        if source.is_float and target.is_float and source.bytes == target.bytes:
            return self.cast(self.cast(value, F32), target)
        if not target.is_float:
            operation = "splitk.saturate" + " unsigned" * (target.kind == "unsigned")
        elif not source.is_float:
            operation = "arith.sitofp" if source.kind == "signed" else "arith.uitofp"
        else:
            operation = "arith.extf" if source.bytes < target.bytes else "arith.truncf"
        text = f"{operation} {value.name} : {source.mlir} to {target.mlir}"
        return self.define(text, target)

    def scale(self, value: Value, scale: Value, divides: bool) -> Value:
        operation = "arith.divf" if divides else "arith.mulf"
        return self.apply(operation, value, self.cast(scale, value.element))

    def replace_zero(self, value: Value, number: float) -> Value:
        zero, mlir = self.constant(0.0, value.element), value.element.mlir
        test = f"arith.cmpf oeq, {value.name}, {zero.name} : {mlir}"
        is_zero = self.define(test, ELEMENTS["bool"])
        other = self.constant(number, value.element)
        choice = f"arith.select {is_zero.name}, {other.name}, {value.name} : {mlir}"
        return self.define(choice, value.element)

    def saturate(self, value: Value, target: Element) -> Value:
        """As `cast`, but clamps to a float type that has no infinity either."""
        if target == ELEMENTS["float8_e4m3fn"]:
            value = self.apply("arith.minimumf", value, 448.0)
            value = self.apply("arith.maximumf", value, -448.0)
        return self.cast(value, target)

    def precede(self, text: str) -> str:
        return "\n    ".join([*self._lines, text])

    def finish(self, value: Value) -> str:
        return self.precede(f"splitk.yield {value.name} : {value.element.mlir}")


def get_sum_type(factor: Element) -> Element:
    return F64 if factor == F64 else F32 if factor.is_float else I32


def get_exact_sum_type(a: Element, b: Element, depth: int) -> Element:
    """The usual type, or a wider one if `depth` integer products could wrap it."""
    if a.is_float:
        return get_sum_type(a)
    largest = math.prod(128 if x.kind == "signed" else 255 for x in (a, b))
    return I32 if depth * largest < 2**31 else ELEMENTS["int64"]


def _relu(e: Epilogue, x: Value) -> Value:
    return e.apply("arith.maximumf", x, 0.0)


def _tanh(e: Epilogue, x: Value) -> Value:
    return e.apply("math.tanh", x)


def _one_plus_exp_of_minus(e: Epilogue, x: Value) -> Value:
    return e.apply("arith.addf", e.apply("math.exp", e.apply("arith.negf", x)), 1.0)


def _sigmoid(e: Epilogue, x: Value) -> Value:
    return e.apply("arith.divf", 1.0, _one_plus_exp_of_minus(e, x))


def _silu(e: Epilogue, x: Value) -> Value:
    return e.apply("arith.divf", x, _one_plus_exp_of_minus(e, x))


def _gate(e: Epilogue, x: Value, step: Value) -> Value:
    half = e.apply("arith.mulf", x, 0.5)
    return e.apply("arith.mulf", half, e.apply("arith.addf", step, 1.0))


def _gelu(e: Epilogue, x: Value) -> Value:
    return _gate(e, x, e.apply("math.erf", e.apply("arith.mulf", x, math.sqrt(0.5))))


def _gelu_tanh(e: Epilogue, x: Value) -> Value:
    cube = e.apply("arith.mulf", e.apply("arith.mulf", x, x), x)
    inner = e.apply("math.fma", cube, 0.044715, x)
    return _gate(e, x, _tanh(e, e.apply("arith.mulf", inner, math.sqrt(2 / math.pi))))


ACTIVATIONS: dict[str, Callable[[Epilogue, Value], Value]] = {
    "relu": _relu,
    "gelu": _gelu,
    "gelu_tanh": _gelu_tanh,
    "silu": _silu,
    "sigmoid": _sigmoid,
    "tanh": _tanh,
}
