"""Draws an epilogue: a chain of scalar ops on the sum."""

from operands import Operand, chance, draw_operand
from regions import Region, is_integer


class Epilogue(Region):
    def read_new(self, dims: str) -> str:
        """Adds an input over `dims` and perhaps the batch, or else a scalar."""
        name = f"e{len(self.inputs)}"
        others = ["i8", "i16", "i32", "i64"]
        if not is_integer(self.type):
            others = ["f16", "bf16", "f32", "f64", "f8E4M3FN", "i8"]
        element = self.rng.choice([self.type, *others])
        if not dims:
            return self.read(Operand(name, "i4" if chance(self.rng, 0.05) else element))
        dims = dims.strip("b")
        if chance(self.rng, 0.5):
            dims = self.shape.batched(dims)
        return self.read(draw_operand(self.rng, self.shape, name, element, dims))

    def take_second_sum(self) -> None:
        """A difference shows sums that are exchanged."""
        self.leading.append("%second")
        self.combine("sub", "%second")

    def add_input(self) -> None:
        self.combine("add", self.read_new(self.rng.choice(["n", "m", "mn", "nm"])))

    def scale(self) -> None:
        self.combine(
            "mul", self.read_new(self.rng.choice(["", "n", "m", "n", "m", "b"]))
        )

    def mask(self) -> None:
        name, dims = f"e{len(self.inputs)}", self.rng.choice(["", "m", "mn", "nm"])
        keeps = self.add_argument(draw_operand(self.rng, self.shape, name, "i1", dims))
        other = self.read_new(self.rng.choice(["n", "mn"]))
        self.value = self.apply("arith.select", keeps, self.value, other)

    def relu(self) -> None:
        self.combine("maxs" if is_integer(self.type) else "maximum", self.constant(0))

    def linear_combination(self) -> None:
        alpha = self.read_new("")
        beta = self.read_new(self.rng.choice(["", "", "b", "n"]))
        if chance(self.rng, 0.3):
            beta = self.constant(0)
        c = self.read_new(self.rng.choice(["mn", "nm"]))
        terms = f"{alpha} * {self.value} + {beta} * {c}"
        self.value = self.apply("splitk.linear_combination", terms)

    def activation(self) -> None:
        if is_integer(self.type):
            self.convert("f32")
        self.combine("mul", self.constant(1 / 64))
        op = self.rng.choice(["math.tanh", "math.erf", "math.atan", "math.asinh"])
        self.value = self.apply(op, self.value)

    def lengthen(self) -> None:
        """Makes the epilogue too long to unroll, but keeps it exact."""
        self.add_input()
        one = self.constant(1)
        for _ in range(self.rng.choice([40, 170])):
            self.value = self.apply(
                "math.absi" if is_integer(self.type) else "math.absf", self.value
            )
            self.combine("sub", one)

    def draw_steps(self, shorthands: bool) -> None:
        steps = [self.add_input, self.scale, self.mask, self.relu]
        if shorthands:
            steps.append(self.linear_combination)
        for step in self.rng.choices(steps, k=self.rng.choice([0, 0, 1, 1, 2, 3])):
            step()
        if chance(self.rng, 0.03):
            self.lengthen()
        if chance(self.rng, 0.1):
            self.activation()
