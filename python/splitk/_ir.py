"""Writes the text of a function whose body is one op of splitk."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._elements import Element


class Operand(NamedTuple):
    element: Element
    type: str
    # For each axis, an affine expression of the op's dimensions.
    indices: Sequence[str] = ()
    attributes: str = ""


class Regions(NamedTuple):
    """Those ahead of the epilogue, and how many of the first inputs they take."""

    text: str = ""
    inputs: int = 0
    period: int | None = None


NO_REGIONS = Regions()


def _spell(extent: int | None) -> str:
    return "?" if extent is None else str(extent)


def scalar(element: Element) -> Operand:
    return Operand(element, element.mlir)


def buffer(
    element: Element,
    sizes: Sequence[int | None],
    indices: Sequence[str] = (),
    strides: Sequence[int | None] | None = None,
    alignment: int | None = None,
) -> Operand:
    """None is a dynamic size or stride. By default it is row-major and aligned."""
    extents = "".join(f"{_spell(size)}x" for size in sizes)
    layout = attributes = ""
    if strides is not None:
        layout = f", strided<[{', '.join(map(_spell, strides))}]>"
    if alignment is not None:
        attributes = f" {{splitk.alignment = {alignment}}}"
    type_ = f"memref<{extents}{element.mlir}{layout}>"
    return Operand(element, type_, indices, attributes)


def write_op(
    names: Sequence[str],
    factors: Sequence[Operand],
    inputs: Sequence[Operand],
    output: Operand,
    sum_type: Element,
    epilogue: str,
    *,
    operation: str = "gemm",
    dimensions: str = "mnk",
    flags: Sequence[str] = (),
    pins: Sequence[str] = (),
    likely_sizes: Sequence[int] = (),
    regions: Regions = NO_REGIONS,
    grouping: str = "",
) -> str:
    """`factors` are the operands that come before the inputs."""
    operands = [*factors, *inputs, output]
    loops = ", ".join(dimensions)
    maps = [
        f"affine_map<({loops}) -> ({', '.join(x.indices)})>"
        for x in (operands[1:] if operation == "reduce" else operands)
    ]
    attributes = ", ".join(
        form.format(", ".join(map(str, values)))
        for form, values in [
            ("indexing_maps = [{}]", maps if dimensions else ()),
            ("flags = #splitk.flags<{}>", flags),
            ("grouping = #splitk.grouping<{}>", [grouping] if grouping else ()),
            ("period = {}", [regions.period] if regions.period else ()),
            ("plan = #splitk.plan<{}>", pins),
            ("splitk.likely_sizes = array<i64: {}>", likely_sizes),
        ]
        if values
    )
    elements = "".join(
        f", %input{index}: {x.element.mlir}"
        for index, x in enumerate(inputs[regions.inputs :])
    )
    return f"""\
  splitk.{operation} {{{attributes}}}
      ins({", ".join(names[:-1])} : {", ".join(x.type for x in operands[:-1])})
      outs({names[-1]} : {output.type}) {regions.text}{{
  ^bb0(%sum: {sum_type.mlir}{elements}):
    {epilogue}
  }}
"""


def name_argument(position: int) -> str:
    return f"%arg{position}"


def enclose(arguments: Sequence[Operand], body: str) -> bytes:
    signature = ", ".join(
        f"{name_argument(i)}: {x.type}{x.attributes}" for i, x in enumerate(arguments)
    )
    return f"func.func @matmul({signature}) {{\n{body}  return\n}}\n".encode()


def write_function(
    factors: Sequence[Operand],
    inputs: Sequence[Operand],
    output: Operand,
    sum_type: Element,
    epilogue: str,
    **keywords: Any,
) -> bytes:
    """One op, whose operands are the arguments. `reduce` needs no `dimensions`.

    The names of tuning files follow from the text, so its spelling must stay.
    """
    operands = [*factors, *inputs, output]
    names = [name_argument(i) for i in range(len(operands))]
    op = write_op(names, factors, inputs, output, sum_type, epilogue, **keywords)
    return enclose(operands, op)
