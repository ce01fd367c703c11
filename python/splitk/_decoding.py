"""Writes a format's regions, for a product or for the decoded matrix itself."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from . import _ir
from ._arrays import Layout, Shape, get_row_major_strides
from ._elements import ELEMENTS, F32, Element
from ._epilogue import Epilogue, Scale, Value, get_sum_type
from ._format import Format, Part, Term
from ._product import Indexed

# A fold spans at least one 8-bit instruction, and at most what a warp takes of K.
SHORTEST_PERIOD, LONGEST_PERIOD = 32, 128

_F16 = ELEMENTS["float16"]
# Narrow types that hold numbers beyond the range of f16.
_FAR_REACHING = ("bfloat16", "float8_e8m0fnu")

_EXCHANGE = str.maketrans("nk", "kn")
_INDEX = re.compile(r"splitk\.index\s+([bnk])\b")
_LOOKUP = re.compile(
    r"(%[\w.$-]+)\s*=\s*splitk\.lookup\s+%(\w+)\s*\[([^]]*)\]\s*:\s*!splitk\.table<\w+>"
)


def check_parts(format_: Format, layouts: Sequence[Layout]) -> None:
    """A tensor may have been replaced since its format was read."""
    for part, layout in zip(format_.parts, layouts, strict=True):
        if layout.element != part.element:
            raise TypeError(
                f"{part.name} must be {part.element.name}, but is {layout.element.name}"
            )
        if layout.shape != part.shape:
            raise ValueError(
                f"{part.name} must have shape {part.shape}, but has {layout.shape}"
            )


def index_part(part: Part, layout: Layout, transposes: bool = False) -> Indexed:
    exchange = _EXCHANGE if transposes else {}
    indices = [] if part.is_table else [str(x.position) for x in part.axes]
    return Indexed(
        layout._replace(shape=(), strides=()),
        tuple(index.translate(exchange) for index in indices),
        tuple(x.size for x in part.axes),
        tuple(
            layout.strides[x.source] * x.step if x.size > 1 else 1 for x in part.axes
        ),
    )


def _split_scale(e: Epilogue, scale: Value) -> tuple[Value, Value]:
    """Two f16 factors, of which only the second rounds a whole or E2M1 code.

    From 2**17 on, every code but zero overflows.
    """
    size = wide = e.cast(scale, F32)
    bounded = e.apply("arith.minimumf", wide, 2.0**17)
    if scale.element.name != "float8_e8m0fnu":
        size, bounded = (
            e.apply("math.absf", wide),
            e.apply("arith.maximumf", bounded, -(2.0**17)),
        )
    test = f"arith.cmpf olt, {size.name}, {e.constant(2.0**-8, F32).name} : f32"
    is_small = e.define(test, ELEMENTS["bool"])

    def choose(small: float, large: float, element: Element) -> Value:
        x, y = (e.cast(e.constant(each, F32), element).name for each in (small, large))
        return e.define(
            f"arith.select {is_small.name}, {x}, {y} : {element.mlir}", element
        )

    rest = e.apply("arith.mulf", bounded, choose(2.0**23, 0.25, F32))
    return choose(2.0**-23, 4.0, _F16), e.cast(rest, _F16)


def _write_weight(format_: Format, scales: Sequence[Term], target: Element) -> str:
    """The body of a `decode_b` that applies `scales` to the code."""
    e = Epilogue(prefix="%weight.")
    terms = [format_.code, *scales]
    elements = [term.value.element for term in terms]
    is_narrow = len(scales) < 2 and not any(
        x.is_float and x.bytes > 2 for x in elements
    )
    exceeds = target == _F16 and any(x.name in _FAR_REACHING for x in elements[1:])
    # An fp8 code spans too much of f16's range to take a part of the scale.
    if exceeds and elements[0].is_float and elements[0].bytes == 1:
        is_narrow = False
    real = target if is_narrow or not scales else F32
    weight = e.cast(format_.code.value, real)
    if exceeds and is_narrow:
        for factor in _split_scale(e, scales[0].value):
            weight = e.apply("arith.mulf", weight, factor)
    elif scales:
        scale = e.cast(scales[0].value, real)
        for term in scales[1:]:
            scale = e.scale(scale, term.value, term.divides)
        weight = e.scale(weight, scale, scales[0].divides)
    text = "\n    ".join(
        [*(term.text for term in terms if term.text), e.finish(e.cast(weight, target))]
    )

    tables = [x.name for x in format_.parts if x.is_table and x.get_indices("b")]
    for name in tables:
        text = re.sub(rf"(lookup\s+%{name}\s*\[)", r"\1%weight.expert, ", text)
    return "%weight.expert = splitk.index b\n    " + text if tables else text


def _declare(part: Part) -> str:
    mlir = part.element.mlir
    return f"%{part.name}: " + (f"!splitk.table<{mlir}>" if part.is_table else mlir)


def _write_region(name: str, arguments: Sequence[str], body: str) -> str:
    return f"{name} {{\n  ^bb0({', '.join(arguments)}):\n    {body}\n  }} "


class Decoding(NamedTuple):
    """The operands are the format's parts in their order, and then A's scale."""

    regions: _ir.Regions
    # The last operands, by which the epilogue scales the sum.
    scales: list[Scale]


def _split_scales(format_: Format, transposes: bool) -> tuple[list[Term], list[Term]]:
    """Those that apply along K, and those that can wait for the epilogue."""
    inner, outer = list(format_.scales), list[Term]()
    while inner and inner[-1].suits_epilogue and not transposes:
        outer.insert(0, inner.pop())
    return inner, outer


def write_linalg_decoding(format_: Format, a: Element) -> tuple[Term, list[Term]]:
    """A weight, in loops k and n, and the scales that it leaves to the epilogue."""
    inner, outer = _split_scales(format_, transposes=False)
    body = _INDEX.sub(
        lambda x: f"linalg.index {'kn'.index(x[1])} : index",
        _write_weight(format_, inner, a),
    )
    parts = tuple(part for term in (format_.code, *inner) for part in term.parts)
    return Term(parts, body, Value("", a)), outer


def write_decoding(
    format_: Format,
    a: Element,
    a_scale: Element | None = None,
    a_block: int = 0,
    transposes: bool = False,
) -> Decoding:
    """A's scale serves `a_block` elements of K, or all if that is 0.

    If it `transposes`, the product sums over the weight's N.
    """
    is_stored = not format_.code.text and format_.code.value.element.bytes == 1
    inner, outer = _split_scales(format_, transposes)
    # To scale the sums of a block costs less than to scale each of its weights.
    sharing = math.gcd(a_block, *(x.depth_sharing or LONGEST_PERIOD for x in inner))
    period = math.gcd(sharing, LONGEST_PERIOD)
    folds = is_stored and sharing > 0 and period >= SHORTEST_PERIOD and not transposes
    if a.bytes == 1 and not (is_stored and (folds or not sharing)):
        raise TypeError(
            f"{a.name} activations need 8-bit weights without zero points, whose "
            f"scales each serve a multiple of {SHORTEST_PERIOD} inputs, but the "
            f"weight is {format_.name}"
        )

    scales = [Scale(term.value.element, term.divides) for term in outer]
    scales += [Scale(a_scale)] if a_scale else []
    text, inputs = "", 0
    if a.bytes > 1:
        decoded = [] if folds else inner
        parts = [part for term in (format_.code, *decoded) for part in term.parts]
        body = _write_weight(format_, decoded, a)
        if transposes:
            body = _INDEX.sub(
                lambda x: f"splitk.index {x[1].translate(_EXCHANGE)}", body
            )
        text, inputs = (
            _write_region("decode_b", [*map(_declare, parts)], body),
            len(parts) - 1,
        )
    if folds:
        folded = [Scale(term.value.element, term.divides) for term in inner]
        if a_block:
            folded, scales = folded + scales, []
        text, inputs = text + _write_fold(a, folded), inputs + len(folded)
    return Decoding(_ir.Regions(text, inputs, period if folds else None), scales)


def _write_fold(a: Element, scales: Sequence[Scale]) -> str:
    e = Epilogue()
    values = [e.add_input(scale.element) for scale in scales]
    factor = e.cast(values[0], F32)
    for value, scale in zip(values[1:], scales[1:], strict=True):
        factor = e.scale(factor, value, scale.divides)
    sum_ = Value("%sum", get_sum_type(a))
    scaled = e.scale(e.cast(sum_, F32), factor, scales[0].divides)
    arguments = [f"{x.name}: {x.element.mlir}" for x in (sum_, *values)]
    return _write_region("fold", arguments, e.finish(scaled))


def _write_load(result: str, part: Part, table: str, indices: Sequence[str]) -> str:
    """What `splitk.lookup` does, in upstream's ops."""
    name, mlir = f"%load.{result[1:]}", part.element.mlir
    lines = [
        f"{name}.fits0 = arith.constant true",
        f"{name}.first = arith.constant 0 : index",
        f"{name}.zero = arith.constant 0{'.0' * part.element.is_float} : {mlir}",
    ]
    for i, (index, axis) in enumerate(zip(indices, part.axes, strict=True)):
        lines += [
            f"{name}.size{i} = arith.constant {axis.size} : index",
            f"{name}.in{i} = arith.cmpi ult, {index}, {name}.size{i} : index",
            f"{name}.fits{i + 1} = arith.andi {name}.fits{i}, {name}.in{i} : i1",
            f"{name}.at{i} = arith.select {name}.in{i}, {index}, {name}.first : index",
        ]
    at = ", ".join(f"{name}.at{i}" for i in range(len(indices)))
    lines += [
        f"{name} = memref.load %table.{part.name}[{at}] : {table}",
        f"{result} = arith.select {name}.fits{len(indices)}, {name}, {name}.zero : {mlir}",
    ]
    return "\n    ".join(lines)


def write_dequantize(
    format_: Format, layouts: Sequence[Layout], element: Element
) -> tuple[bytes, list[tuple[Shape, Shape]]]:
    """A function of the parts and the matrix, with their sizes and strides."""
    dimensions = "bkn"[-len(format_.shape) :]
    views = [*map(index_part, format_.parts, layouts)]
    operands = {
        part: _ir.buffer(
            part.element, x.sizes, x.indices, x.strides, x.layout.alignment
        )
        for part, x in zip(format_.parts, views, strict=True)
    }
    tables = {part.name: part for part in operands if part.is_table}

    def load(match: re.Match[str]) -> str:
        part = tables.get(match[2])
        indices = [index.strip() for index in match[3].split(",")]
        if not part or len(indices) != len(part.axes):
            raise ValueError(f"{match[0]!r} needs a table and an index for each axis")
        return _write_load(match[1], part, operands[part].type, indices)

    body = _LOOKUP.sub(load, _write_weight(format_, format_.scales, element))
    body = _INDEX.sub(lambda x: f"linalg.index {dimensions.index(x[1])} : index", body)
    output = _ir.buffer(element, format_.shape, list(dimensions))
    inputs = {part: x for part, x in operands.items() if not part.is_table}
    maps = ", ".join(
        f"affine_map<({', '.join(dimensions)}) -> ({', '.join(x.indices)})>"
        for x in [*inputs.values(), output]
    )
    arguments = ", ".join(
        f"%{'table' if part.is_table else 'input'}.{part.name}: {x.type}{x.attributes}"
        for part, x in operands.items()
    )
    names = ", ".join(f"%input.{part.name}" for part in inputs)
    types = ", ".join(x.type for x in inputs.values())
    kinds = ", ".join(['"parallel"'] * len(dimensions))
    elements = ", ".join([*map(_declare, inputs), f"%output.old: {element.mlir}"])
    source = f"""\
func.func @dequantize({arguments}, %output.all: {output.type}) {{
  linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      {f"ins({names} : {types})" if inputs else ""} outs(%output.all : {output.type}) {{
  ^bb0({elements}):
    {body.replace("splitk.yield", "linalg.yield")}
  }}
  return
}}
"""
    shape = format_.shape
    arrays = [(x.sizes, x.strides) for x in views]
    return source.encode(), [*arrays, (shape, get_row_major_strides(shape))]
