"""Writes a product as splitk IR."""

from collections.abc import Sequence
from typing import NamedTuple

from .formats import Format, Shape


class Operand(NamedTuple):
    name: str
    type: str
    element: str
    indices: str = ""


def scalar(name: str, element: str) -> Operand:
    return Operand(name, element, element)


def matrix(name: str, form: Format, size: Shape, dynamic: str = "") -> Operand:
    """`name` is one of a, b, c and d. `dynamic` names dimensions, as in "mk"."""
    role = "d" if name == "c" else name
    element = form.output if role == "d" else form.input
    outer, inner = tuple(form.axes(role))
    axes, indices = [outer, inner], f"{outer}, {inner}"
    if form.is_interleaved:
        axes = [inner, outer, "group"]
        indices = f"{inner} floordiv {form.group}, {outer}, {inner} mod {form.group}"
    extents = "x".join(
        "?" if axis in dynamic else str(extent)
        for axis, extent in zip(axes, form.stored_shape(role, size), strict=True)
    )
    return Operand(name, f"memref<{extents}x{element}>", element, indices)


def convert(value: str, source: str, target: str) -> str:
    """Ends an epilogue: rounds `value` to the output's type and yields it."""
    if source == target:
        return f"splitk.yield {value} : {target}"
    operation = "splitk.saturate" if target.startswith("i") else "arith.truncf"
    return (
        f"%out = {operation} {value} : {source} to {target}\n"
        f"splitk.yield %out : {target}"
    )


def function(
    operation: str,
    attributes: str,
    factors: Sequence[Operand],
    inputs: Sequence[Operand],
    output: Operand,
    sum_type: str,
    epilogue: str,
) -> str:
    """The epilogue sees `%sum` and the inputs by their names."""
    operands = [*factors, *inputs]
    arguments = ", ".join(f"%{o.name}_arg: {o.type}" for o in [*operands, output])
    names = ", ".join(f"%{o.name}_arg" for o in operands)
    types = ", ".join(o.type for o in operands)
    elements = "".join(f", %{o.name}: {o.element}" for o in inputs)
    body = "\n    ".join(epilogue.splitlines())
    return f"""\
func.func @main({arguments}) {{
  splitk.{operation} {{{attributes}}}
      ins({names} : {types})
      outs(%{output.name}_arg : {output.type}) {{
  ^bb0(%sum: {sum_type}{elements}):
    {body}
  }}
  return
}}
"""


def gemm(
    form: Format,
    size: Shape,
    dynamic: str,
    inputs: Sequence[Operand],
    epilogue: str,
    attributes: Sequence[str] = (),
) -> str:
    """Returns a function of A, B, the inputs and D."""
    a, b, d = (matrix(name, form, size, dynamic) for name in "abd")
    maps = ", ".join(
        f"affine_map<(m, n, k) -> ({o.indices})>" for o in [a, b, *inputs, d]
    )
    listed = ", ".join([f"indexing_maps = [{maps}]", *attributes])
    return function("gemm", listed, [a, b], inputs, d, form.sum, epilogue)
