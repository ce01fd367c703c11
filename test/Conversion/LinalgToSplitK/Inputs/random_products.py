"""Prints seeded random products among views and elementwise ops.

Usage: random_products.py FIRST_SEED COUNT

The arithmetic is in integers, so any two correct lowerings agree exactly. @main
runs every product and returns one checksum.
"""

import math
import random
import sys
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Tensor:
    shape: list[int]
    dynamic: list[bool]
    element: str = "i32"
    name: str = ""

    @property
    def type(self) -> str:
        sizes = [
            "?" if d else str(n) for n, d in zip(self.shape, self.dynamic, strict=False)
        ]
        return f"tensor<{'x'.join([*sizes, self.element])}>"

    def pick(self, axes: list[int]) -> "Tensor":
        shape = [self.shape[a] for a in axes]
        return Tensor(shape, [self.dynamic[a] for a in axes], self.element)


def join(items: Iterable[object]) -> str:
    return ", ".join(str(item) for item in items)


def affine_map(loops: int, axes: list[int]) -> str:
    dims = join(f"d{d}" for d in range(loops))
    return f"affine_map<({dims}) -> ({join(f'd{a}' for a in axes)})>"


def group_at(rank: int, axis: int) -> str:
    """The reassociation that joins `axis` and the next into one of `rank` axes."""
    return str([[a, a + 1] if a == axis else [a + (a > axis)] for a in range(rank)])


class Function:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.dynamic_odds = self.random.choice([0, 0, 0.3])
        self.lines: list[str] = []
        self.arguments: list[Tensor] = []

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def define(self, like: Tensor, text: str) -> Tensor:
        return Tensor(like.shape, like.dynamic, like.element, self.emit(text))

    def index(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index")

    def flip(self) -> bool:
        return self.random.random() < self.dynamic_odds

    def shuffled(self, items: Iterable[int]) -> list[int]:
        result = list(items)
        self.random.shuffle(result)
        return result

    def sizes(self, t: Tensor) -> str:
        return join(
            self.index(n) if d else n for n, d in zip(t.shape, t.dynamic, strict=False)
        )

    def empty(self, t: Tensor) -> Tensor:
        sizes = [
            self.emit(f"tensor.dim {t.name}, {self.index(axis)} : {t.type}")
            if t.name
            else self.index(t.shape[axis])
            for axis in range(len(t.shape))
            if t.dynamic[axis]
        ]
        return self.define(t, f"tensor.empty({join(sizes)}) : {t.type}")

    def generic(
        self, inputs: list[Tensor], out: Tensor, maps: list[list[int]], body: str
    ) -> Tensor:
        loops = len({loop for axes in maps for loop in axes})
        kinds = ['"parallel"' if d in maps[-1] else '"reduction"' for d in range(loops)]
        arguments = join(f"%x{i}: {t.element}" for i, t in enumerate([*inputs, out]))
        return self.define(
            out,
            f"linalg.generic {{iterator_types = [{join(kinds)}], "
            f"indexing_maps = [{join(affine_map(loops, m) for m in maps)}]}} "
            f"ins({join(t.name for t in inputs)} : {join(t.type for t in inputs)}) "
            f"outs({out.name} : {out.type}) {{\n^bb0({arguments}):\n{body}\n}} -> {out.type}",
        )

    def copy(self, source: Tensor, axes: list[int], out: Tensor) -> Tensor:
        maps = [axes, list(range(len(out.shape)))]
        body = f"linalg.yield %x0 : {out.element}"
        if source.element != out.element:
            cast = self.random.choice(["extsi", "extui"])
            body = f"%y = arith.{cast} %x0 : {source.element} to {out.element}\n"
            body += f"linalg.yield %y : {out.element}"
        return self.generic([source], self.empty(out), maps, body)

    def split(self, t: Tensor, axis: int) -> Tensor:
        size = t.shape[axis]
        minor = self.random.choice([d for d in range(1, size + 1) if size % d == 0])
        flags = [False, False]
        if t.dynamic[axis]:
            flags = self.random.choice([[True, False], [False, True], [True, True]])
        shape = [*t.shape[:axis], size // minor, minor, *t.shape[axis + 1 :]]
        return Tensor(
            shape, t.dynamic[:axis] + flags + t.dynamic[axis + 1 :], t.element
        )

    def merge(self, t: Tensor, axis: int) -> Tensor:
        pair = slice(axis, axis + 2)
        shape, dynamic = list(t.shape), list(t.dynamic)
        shape[pair], dynamic[pair] = [math.prod(shape[pair])], [any(dynamic[pair])]
        return Tensor(shape, dynamic, t.element)

    def reshape(self, source: Tensor, axis: int, out: Tensor) -> Tensor:
        groups = group_at(min(len(source.shape), len(out.shape)), axis)
        if len(out.shape) < len(source.shape):
            text = f"collapse_shape {source.name} {groups}"
        else:
            text = (
                f"expand_shape {source.name} {groups} output_shape [{self.sizes(out)}]"
            )
        return self.define(out, f"tensor.{text} : {source.type} into {out.type}")

    def slice(self, t: Tensor, depth: int) -> Tensor:
        offsets = [self.random.randrange(2) for _ in t.shape]
        strides = [self.random.choice([1, 1, 2]) for _ in t.shape]
        shape = [o + n * s for o, n, s in zip(offsets, t.shape, strides, strict=False)]
        source = self.produce(Tensor(shape, t.dynamic, t.element), depth)
        return self.define(
            t,
            f"tensor.extract_slice {source.name}{offsets} [{self.sizes(t)}] {strides}"
            f" : {source.type} to {t.type}",
        )

    def produce(self, t: Tensor, depth: int) -> Tensor:
        """Makes a value like `t` from an argument, through up to `depth` ops."""
        rank = len(t.shape)
        if depth == 0 or rank == 0:
            name = f"%a{len(self.arguments)}"
            self.arguments.append(Tensor(t.shape, t.dynamic, t.element, name))
            return self.arguments[-1]
        depth -= 1
        axis = self.random.randrange(rank)
        kind = self.random.choice("ttbwwceesm")
        if kind in "tbw":
            axes = self.shuffled(range(rank))[kind == "b" :]
            source = t.pick(axes)
            if kind == "w":
                source.element = "i16" if t.element == "i32" and depth else "i8"
            return self.copy(self.produce(source, depth), axes, t)
        if kind == "c":
            return self.reshape(self.produce(self.split(t, axis), depth), axis, t)
        if kind == "e" and axis + 1 < rank:
            return self.reshape(self.produce(self.merge(t, axis), depth), axis, t)
        if kind == "m" and t.element == "i32":
            return self.combine(self.produce(t, depth), [])
        return self.slice(t, depth) if kind == "s" else self.produce(t, depth)

    def combine(self, t: Tensor, earlier: list[Tensor]) -> Tensor:
        everything = list(range(len(t.shape)))
        axes = self.shuffled(a for a in everything if self.random.random() < 0.7)
        alike = [e for e in earlier if e.shape == t.shape]
        if alike and self.random.random() < 0.3:
            other, axes = self.random.choice(alike), everything
        else:
            other = self.produce(t.pick(axes), self.random.randrange(3))
        out = t if self.random.random() < 0.2 else self.empty(t)
        operation = self.random.choice(["subi", "xori", "muli"])
        body = f"%y = arith.{operation} %x0, %x1 : i32\nlinalg.yield %y : i32"
        return self.generic([t, other], out, [everything, axes, everything], body)

    def consume(self, t: Tensor, earlier: list[Tensor]) -> Tensor:
        rank = len(t.shape)
        kind, axis = self.random.choice("mmtce"), self.random.randrange(max(rank, 1))
        if kind == "t":
            axes = self.shuffled(range(rank))
            return self.copy(t, [axes.index(a) for a in range(rank)], t.pick(axes))
        if kind == "c" and axis + 1 < rank:
            return self.reshape(t, axis, self.merge(t, axis))
        if kind == "e" and rank:
            return self.reshape(t, axis, self.split(t, axis))
        return self.combine(t, earlier)

    def product(self) -> Tensor:
        pick = self.random.choice
        roles = "b" * pick([0, 0, 1]) + "m" * pick([0, 1, 1, 2])
        roles += "n" * pick([0, 1, 1, 2]) + "k" * pick([1, 1, 2])
        space = Tensor(
            [pick([1, 2, 3, 4, 6]) for _ in roles], [self.flip() for _ in roles]
        )
        maps = [
            self.shuffled(i for i, role in enumerate(roles) if role in wanted)
            for wanted in ("bmk", "bnk", "bmn")
        ]
        inputs = [
            self.produce(space.pick(m), self.random.randrange(5)) for m in maps[:2]
        ]
        body = "%p = arith.muli %x0, %x1 : i32\n%y = arith.addi %p, %x2 : i32"
        if self.random.random() < 0.2:
            maps[2:2] = [[], [i for i in maps[2] if roles[i] == "n"]]
            inputs += [self.produce(space.pick(m), 0) for m in maps[2:4]]
            body = "%l = arith.subi %x0, %x2 : i32\n%r = arith.subi %x1, %x3 : i32\n"
            body += "%p = arith.muli %l, %r : i32\n%y = arith.addi %x4, %p : i32"
        out = space.pick(maps[-1])
        if self.random.random() < 0.3:
            out = self.produce(out, self.random.randrange(3))
        else:
            start, empty = (
                self.emit(f"arith.constant {pick([0, 0, 5])} : i32"),
                self.empty(out),
            )
            text = f"linalg.fill ins({start} : i32) outs({empty.name} : {out.type})"
            out = self.define(out, f"{text} -> {out.type}")
        return self.generic(inputs, out, maps, f"{body}\nlinalg.yield %y : i32")

    def build(self) -> list[Tensor]:
        values = [self.product()]
        for _ in range(self.random.randrange(6)):
            values.append(self.consume(values[-1], values))
        extra = [self.random.choice(values)] if self.random.random() < 0.2 else []
        return [values[-1], *extra]


HELPERS = """
func.func private @mix(%hash: i32, %x: i32) -> i32 {
  %prime = arith.constant 16777619 : i32
  %shift = arith.constant 15 : i32
  %0 = arith.addi %hash, %x : i32
  %1 = arith.muli %0, %prime : i32
  %2 = arith.shrui %1, %shift : i32
  %3 = arith.xori %1, %2 : i32
  return %3 : i32
}"""


def make_input(main: Function, t: Tensor) -> str:
    fixed = Tensor(t.shape, [False] * len(t.shape), t.element)
    values = bytes(main.random.randrange(256) for _ in range(math.prod(t.shape)))
    width = int(t.element[1:]) // 8
    data = "".join(f"{byte:02X}" * width for byte in values)
    name = main.emit(f'arith.constant dense<"0x{data}"> : {fixed.type}')
    return main.emit(f"tensor.cast {name} : {fixed.type} to {t.type}")


def main(first: int, count: int) -> None:
    driver = Function(first)
    checksum = driver.emit("arith.constant dense<1> : tensor<i32>")
    total = Tensor([], [], name=checksum)
    for seed in range(first, first + count):
        function = Function(seed)
        results = function.build()
        types = join(t.type for t in results)
        arguments = join(f"{t.name}: {t.type}" for t in function.arguments)
        print(f"func.func @seed{seed}({arguments}) -> ({types}) {{")
        print("\n".join(function.lines))
        print(f"return {join(t.name for t in results)} : {types}\n}}")

        inputs = join([make_input(driver, t) for t in function.arguments])
        signature = f"({join(t.type for t in function.arguments)}) -> ({types})"
        driver.lines.append(
            f"%r{seed}:{len(results)} = call @seed{seed}({inputs}) : {signature}"
        )
        for index, t in enumerate(results):
            result = Tensor(t.shape, t.dynamic, name=f"%r{seed}#{index}")
            body = "%y = func.call @mix(%x1, %x0) : (i32, i32) -> i32\nlinalg.yield %y : i32"
            total = driver.generic(
                [result], total, [list(range(len(t.shape))), []], body
            )
    checksum = driver.emit(f"tensor.extract {total.name}[] : tensor<i32>")
    print(HELPERS, "func.func @main() -> i32 {", *driver.lines, sep="\n")
    print(f"return {checksum} : i32\n}}")


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
