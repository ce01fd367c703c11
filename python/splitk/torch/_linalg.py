"""Writes a program of linalg on tensors, one small op at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._elements import Element
from .._epilogue import Epilogue, Value, get_sum_type
from ._subgraph import Argument, Program, Result, Size, Symbol, write_type


class Matrix(NamedTuple):
    """A tensor of the function. It may have a batch too, or be a quantized part."""

    name: str
    element: Element
    # As it is stored.
    sizes: tuple[Size, ...]
    is_transposed: bool = False

    @property
    def type(self) -> str:
        return write_type(self.sizes, self.element.mlir)

    @property
    def shape(self) -> tuple[Size, ...]:
        return self.orient(self.sizes)

    def orient(self, values: Sequence[Any]) -> tuple[Any, ...]:
        """From the order of the last two axes that its users see to its own, or back."""
        *batch, row, column = values
        return (*batch, column, row) if self.is_transposed else (*batch, row, column)

    def transpose(self) -> "Matrix":
        return self._replace(is_transposed=not self.is_transposed)


# An operand, and an affine expression for each of its axes.
Access = tuple[Matrix, Sequence[str]]


def _list_operands(sizes: Sequence[Size]) -> str:
    return ", ".join(str(size).replace("$", "%size") for size in sizes)


class Writer:
    def __init__(self) -> None:
        self.arguments: list[Argument] = []
        self.symbols: list[Symbol] = []
        # Each op's text and its result's name. Equal ops are written once.
        self._ops: dict[str, str] = {}

    def add_symbol(self, symbol: Symbol) -> str:
        if symbol not in self.symbols:
            self.symbols.append(symbol)
        return f"${self.symbols.index(symbol)}"

    def add_argument(self, argument: Argument, element: Element) -> Matrix:
        self.arguments.append(argument)
        return Matrix(f"%arg{len(self.arguments) - 1}", element, tuple(argument.sizes))

    def _define(self, text: str) -> str:
        return self._ops.setdefault(text, f"%{len(self._ops)}")

    def _make(self, text: str, element: Element, sizes: Sequence[Size]) -> Matrix:
        """`text` is followed by the result's type."""
        name = self._define(f"{text} {write_type(sizes, element.mlir)}")
        return Matrix(name, element, tuple(sizes))

    def _empty(self, element: Element, sizes: Sequence[Size]) -> Matrix:
        return self._make(f"tensor.empty({_list_operands(sizes)}) :", element, sizes)

    def _fill(self, literal: str, element: Element, sizes: Sequence[Size]) -> Matrix:
        value = self._define(f"arith.constant {literal} : {element.mlir}")
        empty = self._empty(element, sizes)
        operands = f"ins({value} : {element.mlir}) outs({empty.name} : {empty.type})"
        return self._make(f"linalg.fill {operands} ->", element, sizes)

    def _generic(
        self,
        loops: str,
        inputs: Sequence[Access],
        output: Access,
        body: str,
        names: Sequence[str] = (),
    ) -> Matrix:
        """Each loop is a letter, and those that the output lacks are reductions."""
        result, indices = output
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>"
            for _, each in [*inputs, output]
        )
        kinds = ", ".join(
            '"parallel"' if x in indices else '"reduction"' for x in loops
        )
        operands = [x for x, _ in inputs]
        names = names or [f"input{i}" for i in range(len(inputs))]
        arguments = "".join(
            f"%{name}: {x.element.mlir}, "
            for name, x in zip(names, operands, strict=True)
        )
        text = f"""\
linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      ins({", ".join(x.name for x in operands)} : {", ".join(x.type for x in operands)})
      outs({result.name} : {result.type}) {{
  ^bb0({arguments}%output: {result.element.mlir}):
    {body.replace("splitk.yield", "linalg.yield")}
  }} ->"""
        return self._make(text, result.element, result.sizes)

    def map(self, compute: Callable[..., Value], *operands: Matrix) -> Matrix:
        """`compute` takes an `Epilogue` and an element of each operand, which broadcast."""
        columns = zip(*(x.shape for x in operands), strict=True)
        sizes = [next((size for size in each if size != 1), 1) for each in columns]
        loops = "bmn"[-len(sizes) :]

        def access(x: Matrix) -> Access:
            axes = zip(loops, x.shape, sizes, strict=True)
            return x, x.orient(
                ["0" if own == 1 != size else i for i, own, size in axes]
            )

        e = Epilogue()
        value = compute(e, *(e.add_input(x.element) for x in operands))
        output = self._empty(value.element, sizes), [*loops]
        return self._generic(loops, [*map(access, operands)], output, e.finish(value))

    def cast(self, x: Matrix, element: Element) -> Matrix:
        if x.element == element:
            return x
        return self.map(lambda e, value: e.cast(value, element), x)

    def reduce(self, operation: str, x: Matrix) -> Matrix:
        """Combines each row of floats into a column of one."""
        e = Epilogue()
        value = e.apply(operation, e.add_input(x.element), Value("%output", x.element))
        infinity = "7FF0000000000000" if x.element.bytes == 8 else "7F800000"
        first = {"arith.addf": "0.0", "arith.maximumf": f"0xF{infinity[1:]}"}[operation]
        output = self._fill(first, x.element, (x.shape[0], 1)), ["m", "0"]
        return self._generic("mk", [(x, x.orient("mk"))], output, e.finish(value))

    def _contract(
        self, loops: str, a: Access, b: Access, sizes: Sequence[Size]
    ) -> Matrix:
        """The last loop is summed."""
        e, sum_type = Epilogue(), get_sum_type(a[0].element)
        factors = [e.add_input(x.element) for x, _ in (a, b)]
        kind, zero = ("f", "0.0") if sum_type.is_float else ("i", "0")
        widen = f"arith.extsi {{}} : i8 to {sum_type.mlir}".format
        wide = [
            e.cast(x, sum_type)
            if sum_type.is_float
            else e.define(widen(x.name), sum_type)
            for x in factors
        ]
        term = e.apply(f"arith.mul{kind}", *wide)
        value = e.apply(f"arith.add{kind}", Value("%output", sum_type), term)
        output = self._fill(zero, sum_type, sizes), [*loops[:-1]]
        return self._generic(loops, [a, b], output, e.finish(value))

    def multiply(self, a: Matrix, b: Matrix) -> Matrix:
        """Returns the sums, in their own type."""
        batch, sizes = "b" * (len(a.sizes) - 2), (*a.shape[:-1], b.shape[-1])
        factors = (a, a.orient(batch + "mk")), (b, b.orient(batch + "kn"))
        return self._contract(batch + "mnk", *factors, sizes)

    def gather(self, w: Matrix, indices: Matrix) -> Matrix:
        body = f"""%group = arith.index_cast %input0 : {indices.element.mlir} to index
    %k = linalg.index 1 : index
    %n = linalg.index 2 : index
    %weight = tensor.extract {w.name}[%group, %k, %n] : {w.type}
    linalg.yield %weight : {w.element.mlir}"""
        output = self._empty(w.element, (*indices.sizes, *w.sizes[1:])), [*"mkn"]
        return self._generic("mkn", [(indices, ["m"])], output, body)

    def multiply_rows(self, a: Matrix, b: Matrix, top: int) -> Matrix:
        """Each row of `a` meets its own `top` matrices of `b`, and gives as many rows."""
        rows, k, n = b.sizes
        if top == 1:
            return self._contract("mnk", (a, a.orient("mk")), (b, "mkn"), (rows, n))
        sizes = a.shape[0], top, k, n
        split = f"{b.name} [[0, 1], [2], [3]] output_shape [{_list_operands(sizes)}]"
        b = self._make(f"tensor.expand_shape {split} : {b.type} into", b.element, sizes)
        sums = self._contract("mjnk", (a, a.orient("mk")), (b, "mjkn"), (*sizes[:2], n))
        return self._collapse(sums, rows)

    def decode(
        self,
        parts: dict[str, Access],
        body: str,
        element: Element,
        sizes: tuple[int, int],
    ) -> Matrix:
        """Makes a K by N matrix. `body` knows the parts by their names."""
        output = self._empty(element, sizes), ["k", "n"]
        return self._generic("kn", [*parts.values()], output, body, [*parts])

    def take_columns(self, x: Matrix, first: int, count: int) -> Matrix:
        offsets, sizes = x.orient([0, first]), x.orient([x.shape[0], count])
        window = f"[{_list_operands(offsets)}] [{_list_operands(sizes)}] [1, 1]"
        text = f"tensor.extract_slice {x.name}{window} : {x.type} to"
        part = self._make(text, x.element, sizes)
        return part._replace(is_transposed=x.is_transposed)

    def flatten(self, x: Matrix) -> Matrix:
        """Makes a batch of matrices one."""
        if len(x.sizes) == 2:
            return x
        outer = x.sizes[:2]
        rows: Size = math.prod(size for size in outer if isinstance(size, int))
        if own := [self.symbols[int(s[1:])] for s in outer if isinstance(s, str)]:
            factors = [factor for symbol in own for factor in symbol.factors]
            is_compiled_in = all(symbol.is_compiled_in for symbol in own)
            rows = self.add_symbol(Symbol(factors, is_compiled_in, int(rows)))
        return self._collapse(x, rows)

    def _collapse(self, x: Matrix, rows: Size) -> Matrix:
        text = f"tensor.collapse_shape {x.name} [[0, 1], [2]] : {x.type} into"
        return self._make(text, x.element, (rows, x.sizes[2]))

    def finish(self, results: Sequence[Matrix], batch_invariant: bool) -> Program:
        lines = [f"  {name} = {text}" for text, name in self._ops.items()]
        names, types = zip(*((x.name, x.type) for x in results), strict=True)
        lines.append(f"  return {', '.join(names)} : {', '.join(types)}")
        return Program(
            "\n".join(lines),
            self.symbols,
            self.arguments,
            [Result(x.sizes, x.element.name) for x in results],
            batch_invariant,
        )
