"""Prints random functions of reductions and elementwise ops: SEED COUNT.

They compute on integers, so every order gives the oracle's result exactly.
"""

import random
import sys
from dataclasses import dataclass, replace

TYPES = ["i8", "i16", "i32", "i32", "i64"]
COMBINERS = ["addi", "addi", "maxsi", "minui", "xori", "subi"]
# Around the lengths of a run, a chunk, a warp's part and a block's.
LONG = [1, 2, 7, 8, 12, 31, 32, 40, 64, 129, 256, 520, 1024, 1030, 2048, 4100]
SHORT = [1, 1, 2, 3, 4, 8, 9, 16]


@dataclass(frozen=True)
class Value:
    name: str
    axes: str
    type: str
    layout: str = ""


class Function:
    """Its axes are a, b and c. Axis d is b and c collapsed."""

    def __init__(self, rng):
        self.rng = rng
        self.kind = rng.choice(["tensor", "memref"])
        sizes = [rng.choice(SHORT), rng.choice(SHORT), rng.choice(LONG)]
        if rng.random() < 0.3:
            rng.shuffle(sizes)
        self.sizes = dict(zip("abc", sizes, strict=True))
        self.dynamic = rng.choice(["", "", "", "a", "a", "c", "abc"])
        if self.dynamic and rng.random() < 0.1:
            self.sizes[rng.choice(self.dynamic)] = 0
        self.sizes["d"] = self.sizes["b"] * self.sizes["c"]
        self.arguments, self.lines, self.values = [], [], []
        self.first = self.add_argument("abc")
        self.values.append(self.first)

    def spell(self, x):
        sizes = ["?" if a in self.dynamic else str(self.sizes[a]) for a in x.axes]
        return f"{self.kind}<{'x'.join([*sizes, x.type])}{x.layout}>"

    def add_argument(self, axes):
        rng = self.rng
        x = Value(f"%arg{len(self.arguments)}", axes, rng.choice(TYPES))
        attributes = []
        if axes:
            shape = ", ".join(str(self.sizes[a]) for a in axes)
            attributes.append(f"splitk.shape = array<i64: {shape}>")
        if rng.random() < 0.15:
            attributes.append(f"splitk.alignment = {int(x.type[1:]) // 8}")
        if self.kind == "memref" and axes and rng.random() < 0.3:
            strides = ", ".join(["?"] * (len(axes) - 1) + [rng.choice("11?")])
            x = replace(x, layout=f", strided<[{strides}], offset: {rng.choice('0?')}>")
        self.arguments.append(f"{x.name}: {self.spell(x)} {{{', '.join(attributes)}}}")
        return x

    def define(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def add_destination(self, axes):
        rng = self.rng
        old = [x for x in self.values if x.axes == axes]
        if old and rng.random() < 0.2:
            return rng.choice(old)
        if rng.random() < 0.2:
            return self.add_argument(axes)
        sizes = [
            self.define(
                f"{self.kind}.dim %arg0, %c{'abc'.index(a)} : {self.spell(self.first)}"
            )
            for a in axes
            if a in self.dynamic
        ]
        x = Value("", axes, rng.choice(TYPES))
        op = "tensor.empty" if self.kind == "tensor" else "memref.alloc"
        x = replace(x, name=self.define(f"{op}({', '.join(sizes)}) : {self.spell(x)}"))
        start = self.define(f"arith.constant {rng.randrange(-9, 9)} : {x.type}")
        return self.write(f"linalg.fill ins({start} : {x.type})", x, "")

    def write(self, head, x, body):
        text = f"{head} outs({x.name} : {self.spell(x)}) {body}"
        if self.kind == "tensor":
            return replace(x, name=self.define(f"{text} -> {self.spell(x)}"))
        self.lines.append(text)
        return x

    def add_reshape(self):
        x = self.values[-1]
        if x.layout or "c" in self.dynamic or x.axes not in ("abc", "ad"):
            return
        y = replace(x, axes="ad" if x.axes == "abc" else "abc")
        op, shape = "collapse_shape", ""
        if x.axes == "ad":
            rows = self.sizes["a"]
            if self.dynamic:
                rows = self.define(f"{self.kind}.dim {x.name}, %c0 : {self.spell(x)}")
            op = "expand_shape"
            shape = f"output_shape [{rows}, {self.sizes['b']}, {self.sizes['c']}]"
        text = f"{self.kind}.{op} {x.name} [[0], [1, 2]] {shape} : {self.spell(x)}"
        name = self.define(f"{text} into {self.spell(y)}")
        self.values.append(replace(y, name=name))

    def add_op(self):
        rng = self.rng
        main = rng.choice(self.values[-2:] + self.values)
        loops, kept = main.axes, main.axes
        if loops and rng.random() < 0.4:
            kept = rng.choice([loops[:-1]] * 4 + [loops[:1], loops[1:], loops[::2], ""])
        elif rng.random() < 0.1:
            kept = loops[::-1]
        inputs = [main]
        within = [x for x in self.values if set(x.axes) <= set(loops)]
        for _ in range(rng.randrange(3)):
            if rng.random() < 0.2:
                inputs.append(self.add_argument(loops[rng.randrange(3) :]))
            else:
                inputs.append(rng.choice(within[-2:] + within))
        out = self.add_destination(kept)

        body, term = [], "%zero"
        body.append(f"%zero = arith.constant 0 : {out.type}")
        for i, x in enumerate(inputs):
            name = f"%x{i}"
            if x.type != out.type:
                op = "extsi" if int(x.type[1:]) < int(out.type[1:]) else "trunci"
                body.append(f"%y{i} = arith.{op} {name} : {x.type} to {out.type}")
                name = f"%y{i}"
            op = rng.choice(["subi", "xori", "addi"])
            body.append(f"%t{i} = arith.{op} {name}, {term} : {out.type}")
            term = f"%t{i}"
        if loops and rng.random() < 0.2:
            body.append(f"%i = linalg.index {rng.randrange(len(loops))} : index")
            body.append(f"%j = arith.index_cast %i : index to {out.type}")
            body.append(f"%k = arith.muli %j, {term} : {out.type}")
            term = "%k"
        if len(kept) < len(loops) or rng.random() < 0.2:
            op = rng.choice(COMBINERS)
            body.append(f"%new = arith.{op} {term}, %old : {out.type}")
            term = "%new"

        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(x.axes)})>"
            for x in [*inputs, out]
        )
        kinds = ", ".join('"parallel"' if a in kept else '"reduction"' for a in loops)
        head = (
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
            f" ins({', '.join(x.name for x in inputs)} :"
            f" {', '.join(map(self.spell, inputs))})"
        )
        scalars = "".join(f"%x{i}: {x.type}, " for i, x in enumerate(inputs))
        body = [f"{{ ^bb0({scalars}%old: {out.type}):", *body]
        body.append(f"linalg.yield {term} : {out.type} }}")
        self.values.append(self.write(head, out, "\n".join(body)))

    def finish(self, name):
        results = [x for x in self.values[1:-1] if self.rng.random() < 0.2]
        results.append(self.values[-1])
        if self.kind == "memref":
            for x in results:
                y = self.add_argument(x.axes)
                self.write(f"linalg.copy ins({x.name} : {self.spell(x)})", y, "")
            results = []
        types = ", ".join(map(self.spell, results))
        names = ", ".join(x.name for x in results)
        return "\n".join(
            [
                f"func.func @{name}({', '.join(self.arguments)}) -> ({types}) {{",
                *(f"%c{i} = arith.constant {i} : index" for i in range(3)),
                *self.lines,
                f"return {names} : {types} }}" if results else "return }",
            ]
        )


def write_function(seed):
    rng = random.Random(seed)
    function = Function(rng)
    for _ in range(rng.randrange(1, 7)):
        if rng.random() < 0.2:
            function.add_reshape()
        function.add_op()
    return function.finish(f"seed{seed}")


first, count = map(int, sys.argv[1:])
print("\n// -----\n".join(map(write_function, range(first, first + count))))
