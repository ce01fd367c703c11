"""Draws a layer in linalg as a front end writes it, with one op for each step."""

from dataclasses import dataclass
from random import Random

from operands import chance, join
from plans import get_version
from regions import is_integer


@dataclass(frozen=True)
class Tensor:
    name: str
    #: A letter for each axis, or 1 for one that a reduction has kept.
    axes: str
    element: str


class _Writer:
    def __init__(self, rng: Random, sizes: dict[str, int], is_dynamic: bool) -> None:
        self.rng, self.sizes, self.is_dynamic = rng, sizes | {"1": 1}, is_dynamic
        self.arguments: list[str] = []
        self.lines: list[str] = []

    def get_sizes(self, axes: str, dynamic: str = "%tokens") -> list[int | str]:
        return [
            dynamic if x == "m" and self.is_dynamic else self.sizes[x] for x in axes
        ]

    def type(self, x: Tensor) -> str:
        shape = "".join(f"{size}x" for size in self.get_sizes(x.axes, "?"))
        return f"tensor<{shape}{x.element}>"

    def argument(self, axes: str, element: str, values: str = "") -> Tensor:
        x = Tensor(f"%a{len(self.arguments)}", axes, element)
        attributes = [f"splitk.input = {values}"] if values else []
        if self.is_dynamic and "m" in axes:
            sizes = join([self.sizes[axis] for axis in axes])
            attributes.append(f"splitk.shape = array<i64: {sizes}>")
        self.arguments.append(f"{x.name}: {self.type(x)} {{{join(attributes)}}}")
        return x

    def emit(self, text: str, axes: str, element: str) -> Tensor:
        """The op's text ends in its result's type."""
        x = Tensor(f"%t{len(self.lines)}", axes, element)
        self.lines.append(f"{x.name} = {text} {self.type(x)}")
        return x

    def empty(self, axes: str, element: str) -> Tensor:
        sizes = "%tokens" * (self.is_dynamic and "m" in axes)
        return self.emit(f"tensor.empty({sizes}) :", axes, element)

    def generic(self, ins: list[Tensor], out: Tensor, body: str) -> Tensor:
        """`body` makes %y from %x0, %x1 and so on, and from %old."""
        loops = dict.fromkeys("".join(x.axes for x in [out, *ins]).replace("1", ""))
        maps = [
            f"affine_map<({join(list(loops))}) -> ({join(list(x.axes.replace('1', '0')))})>"
            for x in [*ins, out]
        ]
        kinds = ['"parallel"' if x in out.axes else '"reduction"' for x in loops]
        arguments = [f"%x{i}: {x.element}" for i, x in enumerate(ins)]
        names, types = join([x.name for x in ins]), join([self.type(x) for x in ins])
        text = (
            f"linalg.generic {{indexing_maps = [{join(maps)}],"
            f" iterator_types = [{join(kinds)}]}}\n"
            f"      ins({names} : {types}) "
            f"outs({out.name} : {self.type(out)}) {{\n"
            f"  ^bb0({join([*arguments, f'%old: {out.element}'])}):\n"
            f"    {body}\n    linalg.yield %y : {out.element}\n  }} ->"
        )
        return self.emit(text, out.axes, out.element)

    def fill(self, axes: str, element: str, value: int) -> Tensor:
        number = value if is_integer(element) else float(value)
        scalar, room = f"%c{len(self.lines)}", self.empty(axes, element)
        self.lines.append(f"{scalar} = arith.constant {number} : {element}")
        operands = f"ins({scalar} : {element}) outs({room.name} : {self.type(room)})"
        return self.emit(f"linalg.fill {operands} ->", axes, element)

    def combine(self, stem: str, x: Tensor, y: Tensor) -> Tensor:
        body = f"%y = arith.{stem}f %x0, %x1 : {x.element}"
        return self.generic([x, y], self.empty(x.axes, x.element), body)

    def cast(self, x: Tensor, element: str) -> Tensor:
        if x.element == element:
            return x
        op = "extf" if element == "f32" else "truncf"
        if is_integer(x.element) or is_integer(element):
            op = "fptosi" if is_integer(element) else "sitofp"
        body = f"%y = arith.{op} %x0 : {x.element} to {element}"
        return self.generic([x], self.empty(x.axes, element), body)

    def wrap(self, x: Tensor, modulus: int) -> Tensor:
        """Keeps whole numbers small, and still shows any error in them."""
        body = (
            f"%whole = arith.fptosi %x0 : {x.element} to i32\n"
            f"    %modulus = arith.constant {modulus} : i32\n"
            "    %rest = arith.remsi %whole, %modulus : i32\n"
            f"    %y = arith.sitofp %rest : i32 to {x.element}"
        )
        return self.generic([x], self.empty(x.axes, x.element), body)

    def reduce(self, stem: str, x: Tensor, axes: str, first: int) -> Tensor:
        operands = self.rng.choice(["%x0, %old", "%old, %x0"])
        body = f"%y = arith.{stem}f {operands} : {x.element}"
        return self.generic([x], self.fill(axes, x.element, first), body)

    def multiply(self, x: Tensor, y: Tensor, axes: str) -> Tensor:
        total, op = ("i32", "i") if is_integer(x.element) else ("f32", "f")
        lines, factors = [], ["%x0", "%x1"]
        if x.element != total:
            extend = "extsi" if is_integer(total) else "extf"
            lines = [
                f"{z}w = arith.{extend} {z} : {x.element} to {total}" for z in factors
            ]
            factors = [f"{z}w" for z in factors]
        lines.append(f"%term = arith.mul{op} {join(factors)} : {total}")
        lines.append(f"%y = arith.add{op} %old, %term : {total}")
        return self.generic([x, y], self.fill(axes, total, 0), "\n    ".join(lines))

    def reshape(self, x: Tensor, old: str, new: str) -> Tensor:
        """Cuts one axis in two, or joins two."""
        axes, place = x.axes.replace(old, new), x.axes.index(old)
        groups = [[i] for i in range(max(len(axes), len(x.axes)))]
        groups[place : place + 2] = [[place, place + 1]]
        text = f"tensor.collapse_shape {x.name} {groups}"
        if len(new) > len(old):
            shape = join(self.get_sizes(axes))
            text = f"tensor.expand_shape {x.name} {groups} output_shape [{shape}]"
        return self.emit(f"{text} : {self.type(x)} into", axes, x.element)

    def slice(self, x: Tensor, offset: int, stride: int) -> Tensor:
        """Takes n of the last axis."""
        axes, rest = x.axes[:-1] + "n", len(x.axes) - 1
        ranges = [[0] * rest + [offset], self.get_sizes(axes), [1] * rest + [stride]]
        text = " ".join(f"[{join(numbers)}]" for numbers in ranges)
        text = f"tensor.extract_slice {x.name}{text} : {self.type(x)} to"
        return self.emit(text, axes, x.element)


class _Layer(_Writer):
    """Tokens run along b and m, and k has g groups of j. A w is two n."""

    def __init__(self, rng: Random, chip: str) -> None:
        n, groups = rng.choice([1, 8, 16, 24, 37, 64, 136]), rng.randint(2, 9)
        sizes = {"b": rng.choice([1, 1, 2]), "m": rng.choice([1, 1, 1, 2, 3, 4, 8, 21])}
        sizes |= {"n": n, "w": 2 * n, "e": 3, "g": groups, "j": 32, "k": groups * 32}
        super().__init__(rng, sizes, is_dynamic=chance(rng, 0.15))
        self.weights = rng.choice(["dense"] * 3 + ["codes", "blocks"])
        if self.weights == "dense" and chance(rng, 0.4):
            self.sizes["k"] = rng.randint(2, 700)
        self.real = rng.choice(["f16", "f32", "bf16" if chip != "sm_75" else "f16"])
        self.factor = self.real
        if self.weights != "codes" and chance(rng, 0.25):
            self.factor = rng.choice(
                ["i8", "f8E4M3FN" if get_version(chip) >= 89 else "i8"]
            )
        self.transposed = chance(rng, 0.25)
        self.weight_first = chance(rng, 0.15)
        self.results: list[Tensor] = []
        self.experts = None
        has_experts = chance(rng, 0.2) and not self.is_dynamic
        self.tokens = "m" if has_experts else rng.choice(["m", "bm"])
        self.input = self.argument(self.tokens + "k", self.real)
        if self.is_dynamic:
            self.lines += [
                f"%axis = arith.constant {len(self.tokens) - 1} : index",
                f"%tokens = tensor.dim %a0, %axis : {self.type(self.input)}",
            ]
        if has_experts:
            picks = [rng.randrange(3) for _ in range(sizes["m"])]
            values = f"dense<{picks}> : tensor<{len(picks)}xi64>"
            self.experts = self.argument("m", "i64", values)

    def leak(self, x: Tensor) -> Tensor:
        """Now and then a value is needed elsewhere too, and must not be fused away."""
        if chance(self.rng, 0.04):
            self.results.append(x)
        return x

    def draw_statistic(self, x: Tensor) -> Tensor:
        rng = self.rng
        stem = rng.choice(["add"] * 4 + ["maximum", "minimum", "maxnum", "minnum"])
        if chance(rng, 0.5):
            x = self.combine("mul", x, x)
        first = (
            rng.choice([0, 0, 0, 2])
            if stem == "add"
            else -999
            if "max" in stem
            else 999
        )
        axes = self.tokens + rng.choice(["", "1"])
        return self.leak(self.wrap(self.reduce(stem, x, axes, first), 3))

    def draw_prologue(self) -> Tensor:
        rng, x = self.rng, self.input
        if chance(rng, 0.6):
            x = self.cast(x, "f32")
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            if chance(rng, 0.5):
                x = self.combine("sub", x, self.draw_statistic(x))
            else:
                axes = rng.choice(["k", self.tokens, self.tokens + "k"])
                other = self.cast(self.argument(axes, self.real), x.element)
                x = self.combine(rng.choice(["add", "maximum"]), x, other)
            self.leak(x)
        return self.leak(self.cast(x, self.factor))

    def draw_weight(self, columns: str) -> Tensor:
        def draw(depth: str, element: str) -> Tensor:
            axes = depth + columns if self.transposed else columns + depth
            if not self.experts:
                return self.argument(axes, element)
            stack = self.argument("e" + axes, element)
            lines = [f"%{x} = linalg.index {i + 1} : index" for i, x in enumerate(axes)]
            lines.append("%e = arith.index_cast %x0 : i64 to index")
            place = join([f"%{x}" for x in stack.axes])
            lines.append(
                f"%y = tensor.extract {stack.name}[{place}] : {self.type(stack)}"
            )
            room = self.empty("m" + axes, element)
            return self.generic([self.experts], room, "\n    ".join(lines))

        if self.weights != "codes":
            return draw("gj" if self.weights == "blocks" else "k", self.factor)
        codes = self.wrap(self.cast(draw("gj", "i8"), self.real), 4)
        return self.reshape(self.combine("mul", codes, draw("g", self.real)), "gj", "k")

    def draw_linear(self, x: Tensor, columns: str) -> Tensor:
        rng, axes = self.rng, self.tokens + columns
        has_blocks = self.weights == "blocks"
        factors = [self.reshape(x, "k", "gj") if has_blocks else x]
        factors.insert(not self.weight_first, self.draw_weight(columns))
        y = self.cast(self.multiply(*factors, "g" * has_blocks + axes), "f32")
        if has_blocks:
            y = self.combine("mul", y, self.argument(columns + "g", "f32"))
            y = self.reduce("add", y, axes, 0)
        if chance(rng, 0.4):
            y = self.combine(
                "add", y, self.argument(rng.choice([columns, axes]), "f32")
            )
        return self.leak(y)

    def draw_results(self) -> list[Tensor]:
        rng, x = self.rng, self.draw_prologue()
        form = rng.choice(["one", "siblings", "two", "two", "halves", "alternating"])
        if form in ("one", "siblings"):
            columns = "n" if form == "one" else "wnn"
            return [self.draw_linear(x, axis) for axis in columns]
        if form == "two":
            pair = [self.draw_linear(x, "n") for _ in range(2)]
        else:
            both = self.draw_linear(x, "w")
            step, stride = (self.sizes["n"], 1) if form == "halves" else (1, 2)
            pair = [self.slice(both, half * step, stride) for half in range(2)]
        rng.shuffle(pair)
        gate, up = pair
        y = self.combine(rng.choice(["mul", "sub"]), up, self.leak(self.wrap(gate, 5)))
        if chance(rng, 0.3):
            y = self.combine("sub", y, gate)
        return [y]


def draw_layer(rng: Random, number: int, chip: str) -> str:
    layer = _Layer(rng, chip)
    results = layer.draw_results()
    results = list(dict.fromkeys(results + layer.results))
    types = join([layer.type(x) for x in results])
    arguments = ",\n    ".join(layer.arguments)
    lines = [*layer.lines, f"return {join([x.name for x in results])} : {types}"]
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func @case_{number}(\n    {arguments}) -> ({types}) {{\n{body}}}\n"
