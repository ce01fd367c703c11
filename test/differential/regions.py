"""Writes a region: a chain of scalar ops on its first argument."""

from random import Random

from operands import BITS, Operand, Shape, join


def is_integer(element: str) -> bool:
    return element.startswith("i")


class Region:
    def __init__(self, rng: Random, shape: Shape, first_type: str) -> None:
        self.rng, self.shape, self.first_type = rng, shape, first_type
        #: The arguments ahead of the inputs.
        self.leading = ["%first"]
        self.inputs: list[Operand] = []
        self.lines: list[str] = []
        self.value, self.type = "%first", first_type

    def emit(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def apply(self, op: str, *operands: str) -> str:
        return self.emit(f"{op} {join(list(operands))} : {self.type}")

    def constant(self, value: float) -> str:
        text = str(int(value)) if is_integer(self.type) else f"{value:.9f}"
        return self.apply("arith.constant", text)

    def cast(self, value: str, source: str, target: str) -> str:
        if source == target:
            return value
        if is_integer(source) and not is_integer(target):
            op = "arith.sitofp"
        elif is_integer(target) and not is_integer(source):
            if target == "i64":
                return self.cast(self.cast(value, source, "i32"), "i32", target)
            value, source = self.cast(value, source, "f32"), "f32"
            op = "splitk.saturate"
        elif BITS[source] == BITS[target]:
            return self.cast(self.cast(value, source, "f32"), "f32", target)
        elif BITS[source] < BITS[target]:
            op = "arith.extsi" if is_integer(source) else "arith.extf"
        else:
            op = "arith.trunci" if is_integer(source) else "arith.truncf"
        return self.emit(f"{op} {value} : {source} to {target}")

    def convert(self, target: str) -> None:
        self.value, self.type = self.cast(self.value, self.type, target), target

    def add_argument(self, operand: Operand) -> str:
        self.inputs.append(operand)
        return f"%in{len(self.inputs) - 1}"

    def read(self, operand: Operand) -> str:
        return self.cast(self.add_argument(operand), operand.element, self.type)

    def combine(self, stem: str, other: str) -> None:
        suffix = "i" if is_integer(self.type) else "f"
        self.value = self.apply(f"arith.{stem}{suffix}", self.value, other)

    def get_region(self, terminator: str, *more_arguments: str) -> str:
        arguments = [f"{name}: {self.first_type}" for name in self.leading]
        arguments += [f"%in{i}: {x.region_type}" for i, x in enumerate(self.inputs)]
        lines = [*self.lines, f"{terminator} {self.value} : {self.type}"]
        body = "".join(f"    {line}\n" for line in lines)
        return f"{{\n  ^bb0({join([*arguments, *more_arguments])}):\n{body}  }}"
