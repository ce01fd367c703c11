"""Writes the text of a function whose body is one op of splitk."""

from collections.abc import Sequence
from typing import NamedTuple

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


def write_function(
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
) -> bytes:
    """Its arguments are the operands, in this order. `reduce` has no `dimensions`.

    The names of tuning files follow from the text, so its spelling must stay.
    """
    operands = [*factors, *inputs, output]
    loops = ", ".join(dimensions)
    maps = [f"affine_map<({loops}) -> ({', '.join(x.indices)})>" for x in operands]
    attributes = ", ".join(
        form.format(", ".join(map(str, values)))
        for form, values in [
            ("indexing_maps = [{}]", maps if dimensions else ()),
            ("flags = #splitk.flags<{}>", flags),
            ("period = {}", [regions.period] if regions.period else ()),
            ("plan = #splitk.plan<{}>", pins),
            ("splitk.likely_sizes = array<i64: {}>", likely_sizes),
        ]
        if values
    )
    names = [f"%arg{index}" for index in range(len(operands))]
    arguments = ", ".join(
        f"{name}: {x.type}{x.attributes}"
        for name, x in zip(names, operands, strict=True)
    )
    elements = "".join(
        f", %input{index}: {x.element.mlir}"
        for index, x in enumerate(inputs[regions.inputs :])
    )
    return f"""\
func.func @matmul({arguments}) {{
  splitk.{operation} {{{attributes}}}
      ins({", ".join(names[:-1])} : {", ".join(x.type for x in operands[:-1])})
      outs({names[-1]} : {output.type}) {regions.text}{{
  ^bb0(%sum: {sum_type.mlir}{elements}):
    {epilogue}
  }}
  return
}}
""".encode()
