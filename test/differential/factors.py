"""Draws the regions that come before the epilogue: a factor's decoding, and a fold."""

from dataclasses import dataclass
from random import Random

from operands import BITS, Operand, Shape, chance, draw_operand, join
from regions import Region, is_integer

_FP8 = ["f8E4M3FN", "f8E5M2"]


@dataclass(frozen=True)
class Packing:
    """Each `element` holds `count` neighbours along `dim`, in `width` bits each."""

    element: str
    width: int
    dim: str = "k"
    count: int = 1

    @property
    def sharing(self) -> dict[str, int]:
        return {self.dim: self.count} if self.count > 1 else {}


def _draw_words(rng: Random, dim: str, width: int) -> Packing:
    element = rng.choice(["i8", "i8", "i16", "i32", "i32", "i32", "i64"])
    count = BITS[element] // width
    if chance(rng, 0.1):
        count = rng.randint(1, count)
    return Packing(element, width, dim, count)


def draw_packing(rng: Random, name: str, widest: int) -> Packing:
    """For factor `name`, with codes of up to `widest` bits."""
    if chance(rng, 0.25):
        wholes = [x for x in ["i4", "i4", "i8", "i8"] if BITS[x] <= widest]
        element = rng.choice([*wholes, *_FP8, "f16", "f32"])
        return Packing(element, BITS[element])
    width = rng.choice([x for x in [1, 2, 3, 4, 4, 4, 4, 4, 5, 8, 8] if x <= widest])
    return _draw_words(rng, rng.choice(["k", "k", "m" if name == "a" else "n"]), width)


class _FactorRegion(Region):
    def __init__(
        self, rng: Random, shape: Shape, first_type: str, name: str, dims: str
    ) -> None:
        super().__init__(rng, shape, first_type)
        self.name, self.dims = name, dims
        #: The usual numbers of neighbours along K that share an input.
        self.groups = [16, 32, 32, 64, 128, 128]

    def compute(self, op: str, x: str, y: str | int, type_: str = "i32") -> str:
        if isinstance(y, int):
            y = self.emit(f"arith.constant {y} : {type_}")
        return self.emit(f"arith.{op} {x}, {y} : {type_}")

    def get_place(self, dim: str, count: int) -> str:
        """The coordinate along `dim` modulo `count`, as an i32."""
        index = self.emit(f"splitk.index {dim}")
        op, operand = "remui", count
        if count.bit_count() == 1 and chance(self.rng, 0.6):
            op, operand = "andi", count - 1
        if chance(self.rng, 0.3):
            index = self.compute(op, index, operand, "index")
            return self.emit(f"arith.index_castui {index} : index to i32")
        whole = self.emit(f"arith.index_cast {index} : index to i32")
        return self.compute(op, whole, operand)

    def draw_input(self, element: str, sharing: dict[str, int] | None = None) -> str:
        """Adds an input over some of the dimensions, or else a scalar."""
        rng, name = self.rng, f"{self.name}{len(self.inputs)}"
        dims = [x for x in self.dims if x in (sharing or {}) or chance(rng, 0.75)]
        if not dims and chance(rng, 0.7):
            return self.add_argument(Operand(name, element))
        rng.shuffle(dims)
        if "b" in self.shape.sizes and chance(rng, 0.7):
            dims.insert(0, "b")
        usual = {x: rng.choice([1] * 9 + [2, 3, 16, 128]) for x in "mn"}
        usual["k"] = rng.choice([*self.groups, *self.groups, 1, 2, 8, 24, 100, 4096])
        cycles = {x: rng.choice([2, 3, 8]) for x in self.dims if chance(rng, 0.03)}
        sharing = usual | (sharing or {})
        return self.add_argument(
            draw_operand(
                rng, self.shape, name, element, "".join(dims), 0, sharing, cycles
            )
        )

    def read_new(self) -> str:
        others = ["i8", "i16", "i32", "i4"]
        if not is_integer(self.type):
            others = ["f16", "bf16", "f32", "f8E4M3FN"]
        element = self.rng.choice([self.type] * 4 + others)
        return self.cast(self.draw_input(element), element, self.type)

    def read_power(self) -> str:
        """An e8m0 scale, in one of the two ways that it is written."""
        code = self.draw_input("i8")
        if chance(self.rng, 0.6):
            power = self.emit(f"arith.bitcast {code} : i8 to f8E8M0FNU")
            return self.emit(f"arith.extf {power} : f8E8M0FNU to {self.type}")
        bits = self.compute("shli", self.emit(f"arith.extui {code} : i8 to i32"), 23)
        power = self.emit(f"arith.bitcast {bits} : i32 to f32")
        return self.cast(power, "f32", self.type)

    def look_up(self, indices: list[tuple[str, int]], target: str) -> str:
        """Adds a table. Each index is an i32, with the size of its axis."""
        others = ["i8", "i32", "i64"]
        if not is_integer(target):
            others = ["f16", "bf16", "f32", "f64", "f8E4M3FN", "i8"]
        element = self.rng.choice([target] * 3 + others)
        sizes = {dim: size for dim, (_, size) in zip("xy", indices, strict=False)}
        shape = Shape(sizes, set(), self.shape.on_tensors, aligned=False)
        name = f"{self.name}{len(self.inputs)}"
        table = draw_operand(self.rng, shape, name, element, "".join(sizes))
        table.axes.sort(key=lambda axis: axis.index)
        table.is_table = True
        places = [self.emit(f"arith.index_cast {x} : i32 to index") for x, _ in indices]
        argument = self.add_argument(table)
        found = self.emit(
            f"splitk.lookup {argument}[{join(places)}] : {table.region_type}"
        )
        return self.cast(found, element, target)

    def read_indirectly(self) -> str:
        """As in act-order GPTQ, an input says which row of a table to take."""
        row = self.draw_input("i32", {"k": 1})
        if chance(self.rng, 0.3):
            # splitk-run does not see through this, and so goes out of range.
            row = self.compute("xori", row, 1)
        columns = self.rng.choice([2, 5, 64])
        column = self.get_place(self.dims[0], columns)
        return self.look_up(
            [(row, self.rng.randint(1, 9)), (column, columns)], self.type
        )

    def read_coordinate(self) -> str:
        dim = self.rng.choice(self.shape.batched(self.dims))
        return self.cast(self.get_place(dim, self.rng.choice([2, 3])), "i32", self.type)

    def draw_operand_of_step(self) -> str:
        reads = {self.read_new: 10, self.read_indirectly: 1, self.read_coordinate: 1}
        if not is_integer(self.type):
            reads[self.read_power] = 2
        return self.rng.choices(list(reads), list(reads.values()))[0]()


class Decode(_FactorRegion):
    def __init__(self, rng: Random, shape: Shape, name: str, packing: Packing) -> None:
        dims = "mk" if name == "a" else "nk"
        super().__init__(rng, shape, packing.element, name, dims)
        self.packing = packing

    def draw_shift(self, packing: Packing) -> str:
        """Where the element's field starts. The fields may be in any order."""
        count = packing.count
        slot = self.get_place(packing.dim, count)
        order = self.rng.choice(["rising"] * 3 + ["falling", "evens first", "turned"])
        if order == "falling":
            slot = self.compute(
                "subi", self.emit(f"arith.constant {count - 1} : i32"), slot
            )
        elif order == "turned":
            slot = self.compute("remui", self.compute("addi", slot, 1), count)
        elif order == "evens first" and count % 2 == 0:
            half = self.compute("muli", self.compute("andi", slot, 1), count // 2)
            slot = self.compute("addi", half, self.compute("shrui", slot, 1))
        return self.compute("muli", slot, packing.width)

    def extend(self, value: str, source: str, is_signed: bool) -> str:
        if is_signed or BITS[source] >= 32:
            return self.cast(value, source, "i32")
        return self.emit(f"arith.extui {value} : {source} to i32")

    def draw_field(self, word: str, packing: Packing, is_signed: bool) -> str:
        """Takes the element's field out of `word`, as an i32."""
        rng, type_, width = self.rng, packing.element, packing.width
        if width == BITS[type_]:
            return self.extend(word, type_, is_signed)
        if BITS[type_] < 32 and chance(rng, 0.6):
            word, type_ = self.extend(word, type_, chance(rng, 0.3)), "i32"
        shift = self.cast(self.draw_shift(packing), "i32", type_)
        truncates = width in (4, 8) and chance(rng, 0.4)
        if is_signed and not truncates:
            rest = BITS[type_] - width
            above = self.emit(f"arith.constant {rest} : {type_}")
            top = self.compute(
                "shli", word, self.compute("subi", above, shift, type_), type_
            )
            return self.cast(self.compute("shrsi", top, rest, type_), type_, "i32")
        low = self.compute(rng.choice(["shrui", "shrsi"]), word, shift, type_)
        if truncates:
            return self.extend(
                self.cast(low, type_, f"i{width}"), f"i{width}", is_signed
            )
        return self.extend(self.compute("andi", low, 2**width - 1, type_), type_, False)

    def draw_zero_point(self) -> str | int:
        rng, width = self.rng, self.packing.width
        if chance(rng, 0.4):
            return rng.choice([2 ** (width - 1), 1, -3])
        if chance(rng, 0.4):
            element = rng.choice(["i4", "i8", "i32"])
            return self.cast(self.draw_input(element), element, "i32")
        words = _draw_words(rng, self.dims[0], width)
        word = self.draw_input(words.element, {words.dim: words.count})
        zero = self.draw_field(word, words, is_signed=False)
        return self.compute("addi", zero, 1) if chance(rng, 0.3) else zero

    def draw_number(self, target: str) -> str:
        """The code is a number, perhaps with a zero point."""
        rng = self.rng
        code = self.draw_field(self.value, self.packing, is_signed=chance(rng, 0.35))
        if chance(rng, 0.4):
            return self.cast(code, "i32", target)
        zero = self.draw_zero_point()
        if isinstance(zero, int):
            zero = self.emit(f"arith.constant {zero} : i32")
        # The difference may wrap in a byte, or be one of floats.
        type_ = rng.choice(["i32", "i32", "i32", "i8", target])
        code, zero = self.cast(code, "i32", type_), self.cast(zero, "i32", type_)
        op = "subi" if is_integer(type_) else "subf"
        return self.cast(self.compute(op, code, zero, type_), type_, target)

    def draw_table_entry(self, target: str) -> str:
        rng, size = self.rng, 2**self.packing.width
        code = self.draw_field(self.value, self.packing, is_signed=chance(rng, 0.1))
        if chance(rng, 0.3):
            code, size = self.compute("xori", code, 1), rng.randint(1, size + 40)
        indices = [(code, size)]
        if chance(rng, 0.15):
            indices.insert(0, (self.get_place(rng.choice(self.dims), 2), 2))
        return self.look_up(indices, target)

    def draw_small_float(self, target: str) -> str:
        bits = f"i{self.packing.width}"
        real = "f4E2M1FN" if bits == "i4" else self.rng.choice(_FP8)
        code = self.cast(self.draw_field(self.value, self.packing, False), "i32", bits)
        value = self.emit(f"arith.bitcast {code} : {bits} to {real}")
        return self.emit(f"arith.extf {value} : {real} to {target}")

    def draw_row_reduction(self) -> None:
        """What is summed are signs, which add up to the same in any order."""
        self.convert(self.rng.choice(["f32"] * 5 + ["f64"]))
        kind = self.rng.choice(
            ["addf"] * 4 + ["maximumf", "minimumf", "maxnumf", "minnumf"]
        )
        if kind != "addf":
            self.combine("sub", self.apply(f"splitk.row_reduce {kind}", self.value))
            return
        # An earlier maxnumf or minnumf may give either zero. Adding 0 makes both +0.
        settled = self.apply("arith.addf", self.value, self.constant(0))
        sign = self.apply("math.copysign", self.constant(1), settled)
        total = self.cast(self.apply("splitk.row_reduce addf", sign), self.type, "i32")
        self.combine("add", self.cast(self.compute("andi", total, 3), "i32", self.type))

    def draw_steps(self, target: str) -> None:
        rng = self.rng
        work = rng.choice([target, "i32"])
        if not is_integer(target):
            work = rng.choice(["f16" if target in _FP8 else target] * 3 + ["f32"])
        if is_integer(self.type):
            ways = {self.draw_number: 5, self.draw_table_entry: 1.5}
            if self.packing.width in (4, 8) and not is_integer(work):
                ways[self.draw_small_float] = 2
            way = rng.choices(list(ways), list(ways.values()))[0]
            self.value, self.type = way(work), work
        self.convert(work)
        for stem, probability in [("mul", 0.7), ("mul", 0.08), ("add", 0.15)]:
            if chance(rng, probability):
                self.combine(stem, self.draw_operand_of_step())
        if self.name == "a":
            for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
                self.draw_row_reduction()
        self.convert(target)


class Fold(_FactorRegion):
    def __init__(self, rng: Random, shape: Shape, sum_type: str, period: int) -> None:
        super().__init__(rng, shape, sum_type, "f", "mnk")
        self.groups = [period] * 5 + [2 * period]

    def draw_operand_of_step(self) -> str:
        self.dims = self.rng.choice(["mk", "mk", "nk", "nk", "mnk", "k"])
        return super().draw_operand_of_step()

    def draw_steps(self) -> None:
        """Sums and maxima show a period that is cut wrongly, or one too many."""
        rng = self.rng
        self.convert(rng.choice([self.type] * 4 + ["f32"] * 4 + ["f64", "i32", "i64"]))
        for stem in rng.choices(["mul", "add", "max"], [6, 2, 1], k=rng.randint(0, 3)):
            if stem == "max":
                stem = "maxs" if is_integer(self.type) else "maximum"
            is_constant = chance(rng, 0.15)
            self.combine(
                stem, self.constant(3) if is_constant else self.draw_operand_of_step()
            )
