"""Draws a whole function. A case depends only on its number and its chip."""

import math
from dataclasses import dataclass, replace
from random import Random

from epilogues import Epilogue
from factors import Decode, Fold, Packing, draw_packing
from groups import draw_groups
from layers import draw_layer
from operands import BITS, Operand, Shape, chance, draw_operand, join
from plans import (
    ARITHMETICS,
    Pins,
    draw_period,
    draw_pins,
    draw_reduce_pins,
    fit_to_regions,
    get_version,
)
from regions import Region, is_integer

#: The most multiply-adds in a case, and in one of the few large ones.
MAX_WORK = 3_000_000
MAX_LARGE_WORK = 100_000_000


@dataclass(frozen=True)
class Case:
    number: int
    chip: str
    text: str
    #: The value of splitk-run's --inputs.
    inputs: str
    is_batch_invariant: bool
    #: Only a case that pins part of its plan may be refused.
    has_pins: bool


def _draw_size(rng: Random, most: int, multiple: int) -> int:
    size = round(most ** rng.random())
    if chance(rng, 0.35):
        size = 2 ** size.bit_length() // 2 + rng.choice([-1, 0, 0, 0, 1])
    size = max(size, 1)
    return size + -size % multiple


class _Drawer:
    def __init__(self, number: int, chip: str) -> None:
        rng = self.rng = Random(number)
        self.number, self.chip = number, chip
        self.kind = rng.choices(
            ["gemm", "linalg", "partial_gemm", "reduce"], [15, 2, 1.5, 1]
        )[0]
        known = {
            arithmetic: weight
            for arithmetic, weight in ARITHMETICS.items()
            if arithmetic.first_chip <= get_version(chip)
            and not (self.kind == "linalg" and arithmetic.flags)
        }
        self.math = rng.choices(list(known), list(known.values()))[0]
        self.wgmma = chip == "sm_90a" and self.math.has_wgmma and chance(rng, 0.7)
        bits = BITS[self.math.a]
        interleaves = bits <= 8 and self.kind == "gemm" and not self.wgmma
        self.interleave = 256 // bits if interleaves and chance(rng, 0.3) else 0
        if self.kind == "gemm" and not self.wgmma and chance(rng, 0.04):
            self.interleave = rng.choice([2, 4, 6, 8, 24, 64])
        self.flags = list(self.math.flags)
        self.pins: Pins = {}
        self.draw_features()
        self.shape = self.draw_shape()

    def draw_features(self) -> None:
        """Decides on the groups, the fold and the factors that are decoded."""
        rng, math = self.rng, self.math
        self.grouping, self.period = "", 0
        self.sums = 2 if self.kind == "gemm" and chance(rng, 0.15) else 1
        self.packings: dict[str, Packing] = {}
        if self.kind != "linalg" and chance(rng, 0.25):
            self.grouping = rng.choice(["offsets", "indices"])
        if self.kind in ("linalg", "reduce"):
            return
        if chance(rng, 0.2):
            self.period = draw_period(rng, math, self.chip)
        if BITS[math.a] >= 8 and chance(rng, 0.45):
            names = rng.choice(["a", "b", "b", "b", "b", "ab"])
            # Narrower codes keep sums with fewer bits to spare exact.
            is_tight = names == "ab" or self.period or math.a.startswith("f8")
            widest = 2 if math.sum == "f16" else 4 if is_tight else 8
            self.packings = {x: draw_packing(rng, x, widest) for x in names}

    def draw_shape(self) -> Shape:
        rng, bits = self.rng, BITS[self.math.a]
        aligned = self.wgmma or chance(rng, 0.3)
        multiple = 128 // bits if aligned else 2 if bits == 4 else 1
        dims = "bmnk" if self.grouping or chance(rng, 0.2) else "mnk"
        # Sums of f16 are exact only while they are small.
        most = {
            "b": rng.choice([8, 40, 40, 300]) if self.grouping else 4,
            "m": 200,
            "n": 300,
            "k": 600 if self.math.sum == "f16" else 6000,
        }
        limit = MAX_WORK
        if self.math.has_wgmma and self.kind == "gemm" and chance(rng, 0.08):
            limit = MAX_LARGE_WORK
            most |= {"m": 1500, "n": 5000, "k": 30000}
        multiples = {
            "b": 1,
            "m": rng.choice([1, multiple]),
            "n": self.interleave or rng.choice([1, multiple, multiple]),
            "k": self.interleave or multiple,
        }
        # TMA takes only lines of whole vectors, however the factors are packed.
        for name, packing in self.packings.items() if aligned else []:
            for dim in ("m" if name == "a" else "n") + "k":
                vector = 128 // BITS[packing.element] * packing.sharing.get(dim, 1)
                if dim == packing.dim or chance(rng, 0.5):
                    multiples[dim] = math.lcm(multiples[dim], vector)
        # If no operand has an element for each k, then A's words give K.
        if (packing := self.packings.get("a")) and "b" in self.packings:
            multiples["k"] = math.lcm(multiples["k"], packing.sharing.get("k", 1))
        limit = max(limit, 4 * math.prod(multiples.values()))
        sizes = {"k": limit + 1}
        while self.count_work(sizes) > limit:
            sizes = {dim: _draw_size(rng, most[dim], multiples[dim]) for dim in dims}
            if chance(rng, 0.5):
                sizes["k"] = max(sizes["k"], _draw_size(rng, most["k"], multiples["k"]))
        dynamic = {dim for dim in dims if chance(rng, 0.1)}
        if bits == 4:
            dynamic.discard("k")
        if chance(rng, 0.025):
            empty = rng.choice(dims + "k")
            sizes[empty] = 0
            if bits > 4 and chance(rng, 0.5):
                dynamic.add(empty)
        if self.grouping:
            sizes["b"] = max(sizes["b"], 1)
            dynamic.discard("b")
        sizes["s"] = rng.choice([1, 2, 3, 5, 8, 17])
        on_tensors = self.kind == "linalg" or chance(rng, 0.2)
        return Shape(sizes, dynamic, on_tensors, aligned, self.grouping)

    def count_work(self, sizes: dict[str, int]) -> int:
        work = self.sums * math.prod(sizes.values())
        if self.grouping and "b" in sizes:
            work //= min(sizes["b"], sizes["m"])
        return work

    def draw_factor(self, name: str, element: str, side: str) -> Operand:
        bits = BITS[element]
        may_transpose = bits > 4 and not self.interleave
        if self.wgmma:
            may_transpose = bits == 16 and self.shape.sizes[side] % 8 == 0
        dims = "k" + side if may_transpose and chance(self.rng, 0.4) else side + "k"
        if (name == "a" and self.kind == "linalg") or chance(self.rng, 0.85):
            dims = (self.shape.ungrouped if name == "a" else self.shape.batched)(dims)
        interleave = self.interleave if chance(self.rng, 0.8) else 0
        sharing = {}
        if name == "a" and self.grouping and chance(self.rng, 0.35):
            sharing["m"] = self.rng.choice([2, 3, 4, 8])
        if packing := self.packings.get(name):
            element, sharing = packing.element, sharing | packing.sharing
            sizes, vector = self.shape.sizes, 128 // BITS[element]
            if chance(self.rng, 0.3):
                dims = dims[:-2] + dims[:-3:-1]
            if self.wgmma and sizes[dims[-1]] % (vector * sharing.get(dims[-1], 1)):
                dims = dims[:-2] + dims[:-3:-1]
            spreads = len(self.packings) == 1 and chance(self.rng, 0.1)
            interleave = self.rng.choice([4, 16]) if spreads else 0
        return draw_operand(
            self.rng, self.shape, name, element, dims, interleave, sharing
        )

    def draw_factors(self) -> list[Operand]:
        if is_integer(self.math.a) and self.kind != "linalg":
            flags = ["unsigned_a", "unsigned_b"]
            # Only tensor cores saturate, and they sum whole instructions in i32.
            folds_singly = self.period and (self.period < 16 or self.math.sum == "i64")
            if self.math.instructions and not folds_singly:
                flags.append("saturate")
            bits = BITS[self.math.b]
            has_groups = bits <= 8 and self.interleave == 256 // bits
            if has_groups and "n" not in self.shape.dynamic and not self.packings:
                flags.append("shuffled_b")
            self.flags += [flag for flag in flags if chance(self.rng, 0.2)]
        return [
            self.draw_factor("a", self.math.a, "m"),
            self.draw_factor("b", self.math.b, "n"),
        ]

    def draw_output(self, epilogue: Epilogue) -> Operand:
        """Ends `epilogue` with a conversion to the output's type."""
        rng, shape = self.rng, self.shape
        dims = "nm" if not self.interleave and chance(rng, 0.3) else "mn"
        choices = [epilogue.type] * 3
        if is_integer(epilogue.type):
            choices += ["i8", "i16", "i64", "f32"]
        else:
            choices += ["f16", "bf16", "bf16", "f32", "f64", "f8E5M2"]
        element = rng.choice(choices)
        if self.kind != "linalg" and chance(rng, 0.5 if self.interleave else 0.1):
            packs = shape.sizes[dims[1]] % 2 == 0 and dims[1] not in shape.dynamic
            # Two rows of one byte could be in different groups.
            packs &= not (self.grouping and dims[1] == "m")
            element = rng.choice(["i8", "i4"] if packs else ["i8"])
            epilogue.convert("f32")
            epilogue.combine("mul", epilogue.constant(2 ** -rng.randint(0, 12)))
        output = draw_operand(
            rng, shape, "d", element, shape.ungrouped(dims), self.interleave
        )
        if not shape.on_tensors and chance(rng, 0.1):
            epilogue.combine("add", epilogue.read(output))
        epilogue.convert(element)
        return output

    def get_attributes(self, operands: list[Operand]) -> str:
        dims = self.shape.batched("mn" if self.kind == "reduce" else "mnk")
        maps = join([operand.get_map(dims) for operand in operands])
        attributes = [f"indexing_maps = [{maps}]"]
        if self.flags and self.kind != "reduce":
            attributes.append(f"flags = #splitk.flags<{join(self.flags)}>")
        if self.period:
            attributes.append(f"period = {self.period}")
        if self.sums > 1:
            attributes.append(f"sums = {self.sums}")
        if self.grouping:
            attributes.append(f"grouping = #splitk.grouping<{self.grouping}>")
        if self.kind == "reduce" and chance(self.rng, 0.3):
            start = "-3" if is_integer(self.math.sum) else "-3.0"
            attributes.append(f"initial = {start} : {self.math.sum}")
        if self.pins:
            pins = join([f"{name} = {value}" for name, value in self.pins.items()])
            attributes.append(f"plan = #splitk.plan<{pins}>")
        return f"{{{join(attributes)}}}"

    def write_function(self, operands: list[Operand], body: str) -> str:
        """The last operand is the output. With tensors, `body` defines %result."""
        arguments = ",\n    ".join({x.name: x.argument for x in operands}.values())
        head = f"func.func @case_{self.number}(\n    {arguments})"
        if not self.shape.on_tensors:
            return f"{head} {{\n  {body}\n  return\n}}\n"
        result = operands[-1].type
        return f"{head} -> {result} {{\n  {body}\n  return %result : {result}\n}}\n"

    def write_op(
        self, op: str, attributes: str, ins: list[Operand], out: Operand, region: str
    ) -> str:
        names, types = join([f"%{x.name}" for x in ins]), join([x.type for x in ins])
        text = (
            f"{op} {attributes}\n      ins({names} : {types})\n"
            f"      outs(%{out.name} : {out.type}) {region}"
        )
        if not self.shape.on_tensors:
            return text
        return f"%{'result' if out.name == 'd' else 'sums'} = {text} -> {out.type}"

    def draw_plan(self, splits: bool) -> None:
        if chance(self.rng, 0.8):
            self.pins = draw_pins(self.rng, self.math, self.chip, self.wgmma, splits)
        if self.packings or self.period:
            fit_to_regions(self.rng, self.pins, "".join(self.packings), self.period)

    def draw_factor_regions(self) -> dict[str, Region]:
        regions: dict[str, Region] = {}
        for name, packing in self.packings.items():
            regions[f"decode_{name}"] = decode = Decode(
                self.rng, self.shape, name, packing
            )
            decode.draw_steps(self.math.a if name == "a" else self.math.b)
        if self.period:
            regions["fold"] = fold = Fold(
                self.rng, self.shape, self.math.sum, self.period
            )
            fold.draw_steps()
        return regions

    def draw_splitk(self) -> str:
        rng, shape = self.rng, self.shape
        regions = self.draw_factor_regions()
        total = regions["fold"].type if self.period else self.math.sum
        epilogue = Epilogue(rng, shape, total)
        slices = "s" + shape.ungrouped(rng.choice(["mn", "mn", "nm"]))
        if self.kind == "reduce":
            element = self.math.sum
            if chance(rng, 0.2):
                element = "i8" if is_integer(element) else "f16"
            ins = [self.draw_slices("p", slices, element)]
            self.pins = draw_reduce_pins(rng, 0.4)
        else:
            ins = self.draw_factors()
            self.draw_plan(splits=self.kind == "gemm")
        if self.grouping:
            ins.append(draw_groups(rng, shape))
        ins += [operand for region in regions.values() for operand in region.inputs]
        if self.sums > 1:
            own = [ins[1]]
            for name in ["decode_b", "fold"]:
                own += regions[name].inputs if name in regions else []
            ins += [replace(x, name=f"second_{x.name}") for x in own]
            epilogue.take_second_sum()
        if self.kind == "partial_gemm":
            out, mapped = self.draw_slices("d", slices, total), ins
        else:
            epilogue.draw_steps(shorthands=True)
            out = self.draw_output(epilogue)
            ins += epilogue.inputs
            mapped = [*ins[self.kind == "reduce" :], out]
        region = epilogue.get_region("splitk.yield")
        if (
            self.kind == "reduce"
            and ins[0].element == self.math.sum
            and chance(rng, 0.3)
        ):
            region = f"combiner {self.draw_combiner()} {region}"
        for name, earlier in reversed(regions.items()):
            region = f"{name} {earlier.get_region('splitk.yield')} {region}"
        attributes = self.get_attributes(mapped)
        op = self.write_op(f"splitk.{self.kind}", attributes, ins, out, region)
        return self.write_function([*ins, out], op)

    def draw_combiner(self) -> str:
        """Subtraction and the maximum both show a slice taken wrongly."""
        combiner = Region(self.rng, self.shape, self.math.sum)
        largest = "maxs" if is_integer(self.math.sum) else "maximum"
        combiner.combine(self.rng.choice(["sub", largest]), "%next")
        return combiner.get_region("splitk.yield", f"%next: {self.math.sum}")

    def draw_slices(self, name: str, dims: str, element: str) -> Operand:
        """These have no map, so only strides can transpose them."""
        if self.shape.on_tensors:
            dims = "s" + self.shape.ungrouped("mn")
        operand = draw_operand(self.rng, self.shape, name, element, dims)
        operand.axes.sort(key=lambda axis: "sbmn".index(axis.index))
        return operand

    def draw_linalg(self) -> str:
        rng, shape = self.rng, self.shape
        factors = self.draw_factors()
        dims = shape.batched("mn")
        initial = draw_operand(rng, shape, "c", self.math.sum, dims)
        epilogue = Epilogue(rng, shape, self.math.sum)
        epilogue.draw_steps(shorthands=False)
        out = self.draw_output(epilogue)
        operands = [*factors, initial, *epilogue.inputs, out]

        lines = []
        if chance(rng, 0.7):
            zero = "0" if is_integer(initial.element) else "0.0"
            lines += [
                f"%zero = arith.constant {zero} : {initial.element}",
                f"%zeros = linalg.fill ins(%zero : {initial.element})"
                f" outs(%c : {initial.type}) -> {initial.type}",
            ]
            initial = Operand("zeros", initial.element, initial.axes, "tensor")
        maps = self.get_attributes([*factors, initial])[1:-1]
        lines.append(self.write_op("linalg.contract", maps, factors, initial, ""))

        ins = [Operand("sums", initial.element, initial.axes, "tensor")]
        ins += epilogue.inputs
        maps = join([operand.get_map(dims) for operand in [*ins, out]])
        iterators = join(['"parallel"'] * len(dims))
        attributes = f"{{indexing_maps = [{maps}], iterator_types = [{iterators}]}}"
        region = epilogue.get_region("linalg.yield", f"%old: {out.element}")
        lines.append(self.write_op("linalg.generic", attributes, ins, out, region))
        return self.write_function(operands, "\n  ".join(lines))


def draw_case(number: int, chip: str) -> Case:
    if chance(rng := Random(f"layer {number}"), 0.08):
        text = draw_layer(rng, number, chip)
        return Case(number, chip, text, "integers", chance(rng, 0.1), has_pins=False)
    drawer = _Drawer(number, chip)
    text = drawer.draw_linalg() if drawer.kind == "linalg" else drawer.draw_splitk()
    # Fractions reach the low bits. They need a tolerance, which suits only
    # outputs that are many and that no later step rounds to an integer.
    sizes = drawer.shape.sizes
    suits_fractions = sizes["m"] * sizes["n"] >= 64 and "saturate " not in text
    # Whole codes times large integers would overflow a sum of f16.
    suits_fractions &= not (drawer.packings and drawer.math.sum == "f16")
    inputs = "random" if suits_fractions and chance(drawer.rng, 0.25) else "integers"
    is_static = not drawer.shape.dynamic & {"n", "k"}
    is_invariant = is_static and chance(drawer.rng, 0.03 if drawer.pins else 0.2)
    is_invariant &= "row_reduce" not in text
    return Case(number, chip, text, inputs, is_invariant, bool(drawer.pins))
