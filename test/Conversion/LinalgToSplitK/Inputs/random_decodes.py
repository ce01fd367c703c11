"""Prints products whose weights come from codes through seeded random chains of ops.

Usage: random_decodes.py FIRST_SEED COUNT

Each chain is built backwards from the shape that it must have. All values are small
integers, so the sums are exact.
"""

import math
import random
import sys

Shape = tuple[int, ...]


def tensor(shape: Shape, element: str = "i8") -> str:
    return f"tensor<{''.join(f'{size}x' for size in shape)}{element}>"


def put(shape: Shape, axis: int, *sizes: int) -> Shape:
    return shape[:axis] + sizes + shape[axis + 1 :]


def join(axis: int, rank: int) -> list[list[int]]:
    return (
        [[a] for a in range(axis)]
        + [[axis, axis + 1]]
        + [[a] for a in range(axis + 2, rank)]
    )


class Function:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.lines: list[str] = []
        self.arguments: list[str] = []

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def argument(self, shape: Shape, element: str, low: int, high: int) -> str:
        def nest(rest: Shape) -> object:
            if rest:
                return [nest(rest[1:]) for _ in range(rest[0])]
            number = self.random.randint(low, high)
            return number if element[0] == "i" else float(number)

        name, kind = f"%a{len(self.arguments)}", tensor(shape, element)
        self.arguments.append(
            f"{name}: {kind} {{splitk.input = dense<{nest(shape)}> : {kind}}}"
        )
        return name

    def generic(
        self,
        shape: Shape,
        inputs: list[tuple[str, list[int], str]],
        body: str,
        element: str = "i8",
    ) -> str:
        """Each input is a value, the loops that index it, and its element type."""
        loops = list(range(len(shape)))
        maps = ", ".join(
            f"affine_map<({', '.join(f'd{a}' for a in loops)}) -> "
            f"({', '.join(f'd{a}' for a in axes)})>"
            for axes in [axes for _, axes, _ in inputs] + [loops]
        )
        types = ", ".join(
            tensor(tuple(shape[a] for a in axes), e) for _, axes, e in inputs
        )
        scalars = "".join(f"%x{i}: {e}, " for i, (_, _, e) in enumerate(inputs))
        kinds, result = ", ".join(['"parallel"'] * len(shape)), tensor(shape, element)
        room = self.emit(f"tensor.empty() : {result}")
        return self.emit(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
            f"ins({', '.join(value for value, _, _ in inputs)} : {types}) "
            f"outs({room} : {result}) {{ ^bb0({scalars}%out: {element}):\n"
            f"{body}\nlinalg.yield %y : {element} }} -> {result}"
        )

    def make(self, shape: Shape, depth: int) -> str:
        if depth == 0:
            return self.argument(shape, "i8", -128, 127)
        steps = [
            self.collapse,
            self.collapse,
            self.expand,
            self.transpose,
            self.combine,
        ]
        steps += [self.cut, self.unpack, self.interleave, self.gather, self.count]
        axis = self.random.randrange(len(shape))
        return self.random.choice(steps)(shape, axis, depth - 1) or self.make(
            shape, depth
        )

    def divisor(self, size: int) -> int:
        return self.random.choice([d for d in (1, 2, 2, 3, 4, 8, 16) if size % d == 0])

    def collapse(self, shape: Shape, axis: int, depth: int) -> str:
        minor = self.divisor(shape[axis])
        source = put(shape, axis, shape[axis] // minor, minor)
        return self.emit(
            f"tensor.collapse_shape {self.make(source, depth)} {join(axis, len(source))} "
            f": {tensor(source)} into {tensor(shape)}"
        )

    def expand(self, shape: Shape, axis: int, depth: int) -> str | None:
        if axis + 1 == len(shape):
            return None
        source = (*shape[:axis], math.prod(shape[axis : axis + 2]), *shape[axis + 2 :])
        return self.emit(
            f"tensor.expand_shape {self.make(source, depth)} {join(axis, len(shape))} "
            f"output_shape {list(shape)} : {tensor(source)} into {tensor(shape)}"
        )

    def transpose(self, shape: Shape, axis: int, depth: int) -> str:
        axes = self.random.sample(range(len(shape)), len(shape))
        source = self.make(tuple(shape[a] for a in axes), depth)
        return self.generic(
            shape, [(source, axes, "i8")], "%y = arith.addi %x0, %x0 : i8"
        )

    def combine(self, shape: Shape, axis: int, depth: int) -> str:
        every = list(range(len(shape)))
        some = [a for a in every if a != axis] or every
        x, y = (
            self.make(shape, depth),
            self.make(tuple(shape[a] for a in some), depth // 2),
        )
        return self.generic(
            shape, [(x, every, "i8"), (y, some, "i8")], "%y = arith.subi %x0, %x1 : i8"
        )

    def cut(self, shape: Shape, axis: int, depth: int) -> str:
        pick = self.random.choice
        offset, stride = pick([0, 0, 3, 8]), pick([1, 1, 2])
        size = offset + shape[axis] * stride
        source, rank = put(shape, axis, size + -size % pick([1, 8, 16])), len(shape)
        return self.emit(
            f"tensor.extract_slice {self.make(source, depth)}"
            f"{list(put((0,) * rank, axis, offset))} {list(shape)} "
            f"{list(put((1,) * rank, axis, stride))} : {tensor(source)} to {tensor(shape)}"
        )

    def nibbles(self, half: Shape, depth: int) -> list[str]:
        words = [(self.make(half, depth), list(range(len(half))), "i8")]
        return [
            self.generic(
                half,
                words,
                f"%c = arith.constant {c} : i8\n%y = arith.{op} %x0, %c : i8",
            )
            for op, c in [("andi", 15), ("shrui", 4)]
        ]

    def unpack(self, shape: Shape, axis: int, depth: int) -> str | None:
        if shape[axis] % 2:
            return None
        half = put(shape, axis, shape[axis] // 2)
        return self.emit(
            f"tensor.concat dim({axis}) {', '.join(self.nibbles(half, depth))} "
            f": ({tensor(half)}, {tensor(half)}) -> {tensor(shape)}"
        )

    def interleave(self, shape: Shape, axis: int, depth: int) -> str | None:
        if shape[axis] % 2:
            return None
        half, rank = put(shape, axis, shape[axis] // 2), len(shape)
        whole = self.emit(f"tensor.empty() : {tensor(shape)}")
        for offset, part in enumerate(self.nibbles(half, depth)):
            whole = self.emit(
                f"tensor.insert_slice {part} into {whole}{list(put((0,) * rank, axis, offset))} "
                f"{list(half)} {list(put((1,) * rank, axis, 2))} "
                f": {tensor(half)} into {tensor(shape)}"
            )
        return whole

    def gather(self, shape: Shape, axis: int, depth: int) -> str:
        source = put(shape, axis, self.random.choice([2, 5, 8]))
        table = self.make(source, depth)
        picks = self.argument((shape[axis],), "i32", 0, source[axis] - 1)
        body = [f"%i{a} = linalg.index {a} : index" for a in range(len(shape))]
        body[axis] = f"%i{axis} = arith.index_cast %x0 : i32 to index"
        place = ", ".join(f"%i{a}" for a in range(len(shape)))
        body.append(f"%y = tensor.extract {table}[{place}] : {tensor(source)}")
        return self.generic(shape, [(picks, [axis], "i32")], "\n".join(body))

    def count(self, shape: Shape, axis: int, depth: int) -> str:
        """Adds an element of a constant, or of a table, that a coordinate picks."""
        period = self.random.choice([2, 3, 8, 40])
        divides = self.random.random() < 0.5
        size = -(-shape[axis] // period) if divides else period
        entries = [self.random.randrange(8) for _ in range(size)]
        table = self.emit(f"arith.constant dense<{entries}> : {tensor((size,))}")
        if self.random.random() < 0.5:
            table = self.make((size,), depth // 2)
        body = (
            f"%i = linalg.index {axis} : index\n%c = arith.constant {period} : index\n"
            f"%j = arith.{'divsi' if divides else 'remsi'} %i, %c : index\n"
            f"%t = tensor.extract {table}[%j] : {tensor((size,))}\n%y = arith.addi %x0, %t : i8"
        )
        return self.generic(
            shape, [(self.make(shape, depth), list(range(len(shape))), "i8")], body
        )

    def write(self) -> str:
        pick = self.random.choice
        sizes = {"b": pick([1, 1, 3]), "m": pick([1, 4]), "n": pick([6, 16, 24])}
        sizes["k"] = pick([24, 32, 50])
        factors = []
        for axes, is_coded in [
            ("bmk", self.random.random() < 0.2),
            (pick(["bnk", "bkn"]), True),
        ]:
            shape = tuple(sizes[a] for a in axes)
            if is_coded:
                codes = [(self.make(shape, self.random.randint(1, 5)), [0, 1, 2], "i8")]
                value = self.generic(
                    shape, codes, "%y = arith.sitofp %x0 : i8 to f16", "f16"
                )
            else:
                value = self.argument(shape, "f16", -2, 2)
            factors.append((value, axes, tensor(shape, "f16")))
        self.random.shuffle(factors)
        values, orders, types = zip(*factors, strict=True)
        maps = ", ".join(
            f"affine_map<(b, m, n, k) -> ({', '.join(o)})>" for o in (*orders, "bmn")
        )
        result = tensor(tuple(sizes[a] for a in "bmn"), "f32")
        zeros = self.emit(f"arith.constant dense<0.0> : {result}")
        product = self.emit(
            f"linalg.contract indexing_maps = [{maps}] ins({', '.join(values)} : "
            f"{', '.join(types)}) outs({zeros} : {result}) -> {result}"
        )
        head = f"func.func @seed{self.seed}({', '.join(self.arguments)}) -> {result} {{"
        return "\n".join([head, *self.lines, f"return {product} : {result}", "}"])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(Function(seed).write())
