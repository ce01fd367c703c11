"""Reads the formats of checkpoints from their tensors' shapes and types."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._arrays import Array, Library, Shape, find_library, get_common_device
from ._elements import ELEMENTS, F32, I32, Element, get_element
from ._epilogue import Value
from ._format import Axis, Format, Index, Part, Term
from ._options import read_integer

_REALS = ("float16", "bfloat16", "float32")
_E2M1 = Element("float4_e2m1fn", "f4E2M1FN", 0, "float")
_E8M0 = Element("float8_e8m0fnu", "f8E8M0FNU", 1, "float")
_BF16 = ELEMENTS["bfloat16"]

Stored = tuple[Format, tuple[Array, ...]]


class _Reader:
    """Checks each tensor against the matrix, and collects them for the format."""

    k: int
    n: int

    def __init__(self, library: Library, leading: Sequence[int]) -> None:
        self.library, self._leading = library, tuple(leading)
        self.experts = leading[0] if leading else None
        self._arrays: dict[str, Array] = {}

    @staticmethod
    def start(name: str, matrix: Array) -> "_Reader":
        """Learns from one of the tensors whether there are experts."""
        library, shape = find_library(matrix), tuple(matrix.shape)
        if len(shape) not in (2, 3) or 0 in shape:
            raise ValueError(
                f"{name} must have 2 axes, or 3 for experts, and none empty, but has "
                f"shape {shape}"
            )
        return _Reader(library, shape[:-2])

    def get_shape(self, name: str, array: Array, rank: int) -> Shape:
        """Leaves out the experts."""
        self.library.check_owns(array)
        shape, count = tuple(array.shape), len(self._leading)
        if len(shape) != count + rank or shape[:count] != self._leading or 0 in shape:
            wanted = ", ".join([*map(str, self._leading), *"?" * rank])
            raise ValueError(f"{name} must have shape ({wanted}), but has {shape}")
        return shape[count:]

    def _add(
        self,
        name: str,
        array: Array,
        dtypes: Iterable[str],
        shape: Shape,
        axes: Sequence[Axis],
        why: str,
        is_common: bool = False,
    ) -> Part:
        """`shape` and `axes` leave out the experts, which may share a common one."""
        self.library.check_owns(array)
        element = get_element(array.dtype)
        if element.name not in dtypes:
            raise TypeError(
                f"{name} must be {' or '.join(dtypes)}, but is {element.name}"
            )
        if self.experts and not (is_common and tuple(array.shape) == shape):
            shape = (self.experts, *shape)
            moved = [axis._replace(source=axis.source + 1) for axis in axes]
            axes = [Axis(Index("b"), self.experts, 0), *moved]
        if tuple(array.shape) != shape:
            raise ValueError(
                f"{name} must have shape {shape} for K = {self.k}, N = {self.n} and "
                f"{why}, but has {tuple(array.shape)}"
            )
        self._arrays[name] = array
        return Part(name, element, shape, tuple(axes))

    def _get_axes(self, indices: str) -> list[Axis]:
        parsed = [Index.parse(text) for text in indices.split(",") if indices.strip()]
        extents = {"k": self.k, "n": self.n}
        if any(x.dimension not in extents for x in parsed):
            raise ValueError(f"the indices {indices!r} must leave out the expert")
        return [
            Axis(x, x.get_size(extents[x.dimension]), i) for i, x in enumerate(parsed)
        ]

    def add(self, name: str, array: Array, dtypes: Iterable[str], indices: str) -> Part:
        axes = self._get_axes(indices)
        shape = tuple(axis.size for axis in axes)
        # What all of a dimension shares is not indexed by it.
        axes = [
            x for x in axes if x.size > 1 or (x.position and x.position.divisor == 1)
        ]
        return self._add(name, array, dtypes, shape, axes, f"the indices [{indices}]")

    def add_number(self, name: str, array: Array, dtypes: Iterable[str]) -> Part:
        self.library.check_owns(array)
        ones = (1,) * max(array.ndim - len(self._leading), 0)
        is_common = math.prod(array.shape) == 1
        shape = tuple(array.shape) if is_common else ones
        return self._add(name, array, dtypes, shape, [], "one number", is_common)

    def add_table(
        self, name: str, array: Array, dtypes: Iterable[str], shape: Shape, why: str
    ) -> Part:
        axes = [Axis(None, size, i) for i, size in enumerate(shape)]
        return self._add(name, array, dtypes, shape, axes, why, is_common=True)

    def add_flat(
        self, name: str, array: Array, dtypes: Iterable[str], run: int, ones: Shape = ()
    ) -> tuple[Part, str]:
        """Each element serves a `run` of the flattened N by K matrix.

        Also returns the ops that make it `%name.value`, from the row's flat `%start`
        and the `%column`.
        """
        size, why = -(-self.n * self.k // run), f"one element for each {run} weights"
        self.library.check_owns(array)
        mlir = get_element(array.dtype).mlir
        text = f"%{name}.value = arith.bitcast %{name} : {mlir} to {mlir}"
        if self.k % run == 0:
            across = self.k // run
            axes = [
                Axis(Index("n"), self.n, 0, across),
                Axis(Index("k", run), across, 0),
            ]
        elif run % self.k == 0:
            axes = [Axis(Index("n", run // self.k), size, 0)]
        else:
            axes = [Axis(None, size, 0)]
            # Counting in whole blocks shows that a block needs only one lookup.
            block = math.gcd(self.k, run)
            text = f"""\
    %{name}.block = arith.constant {block} : index
    %{name}.run = arith.constant {run // block} : index
    %{name}.above = arith.divui %start, %{name}.block : index
    %{name}.left = arith.divui %column, %{name}.block : index
    %{name}.before = arith.addi %{name}.above, %{name}.left : index
    %{name}.at = arith.divui %{name}.before, %{name}.run : index
    %{name}.value = splitk.lookup %{name}[%{name}.at] : !splitk.table<{mlir}>"""
        return self._add(name, array, dtypes, (size, *ones), axes, why), text

    def add_experts(self, array: Array) -> Part:
        """A product counts its groups by what they index, and tables have no map."""
        dtype, shape = get_element(array.dtype).name, tuple(array.shape[1:])
        return self._add("experts", array, [dtype], shape, [], "its experts")

    def finish(self, name: str, element: Element, code: Term, *scales: Term) -> Stored:
        format_ = Format(name, self.k, self.n, self.experts, element, code, scales)
        arrays = tuple(self._arrays[part.name] for part in format_.parts)
        get_common_device([self.library.describe(array) for array in arrays])
        return format_, arrays


def _as_term(part: Part, divides: bool = False) -> Term:
    return Term((part,), "", Value(f"%{part.name}", part.element), divides)


def _read_positive(name: str, value: object) -> int:
    if (number := read_integer(name, value)) < 1:
        raise ValueError(f"{name} must be positive, but is {number}")
    return number


def _find_group(name: str, extent: int, groups: int, given: int | None) -> int:
    """How many elements share a scale. The last group may be partial."""
    if given is not None:
        return extent if given == -1 else _read_positive(name, given)
    if groups == 1:
        return extent
    sizes = {1 << (-(-extent // groups) - 1).bit_length(), extent // groups or 1}
    fitting = sorted(size for size in sizes if -(-extent // size) == groups)
    if len(fitting) != 1:
        raise ValueError(
            f"{name} must be given, since {groups} scales for {extent} elements fit "
            + (f"both {fitting[0]} and {fitting[1]}" if fitting else "no usual size")
        )
    return fitting[0]


def _write_field(result: str, word: str, bits: int, dimension: str) -> str:
    """Takes the fields of an i32 in order along `dimension`, the lowest first."""
    return f"""\
    {result}.index = splitk.index {dimension}
    {result}.position = arith.index_cast {result}.index : index to i32
    {result}.bits = arith.constant {bits} : i32
    {result}.offset = arith.muli {result}.position, {result}.bits : i32
    {result}.last = arith.constant 31 : i32
    {result}.shift = arith.andi {result}.offset, {result}.last : i32
{_write_bits(result, word, bits, f"{result}.shift")}"""


def _write_bits(result: str, word: str, bits: int, shift: str) -> str:
    return f"""\
    {result}.low = arith.shrui {word}, {shift} : i32
    {result}.mask = arith.constant {(1 << bits) - 1} : i32
    {result} = arith.andi {result}.low, {result}.mask : i32
"""


def _write_nibble(byte: str, position: str) -> str:
    """Makes `%nibble` the high half of `byte` if the index `position` is odd."""
    return f"""\
    %word = arith.extui {byte} : i8 to i32
    %position = arith.index_cast {position} : index to i32
    %four = arith.constant 4 : i32
    %offset = arith.muli %position, %four : i32
    %shift = arith.andi %offset, %four : i32
{_write_bits("%nibble", "%word", 4, "%shift")}"""


def _read_groups(
    reader: _Reader, name: str, array: Array, groups: int, size: int | None
) -> tuple[Part | None, int]:
    """Returns the tensor that scatters the groups, or else their size."""
    part = reader.add(name, array, ["int32", "int64"], "k")
    indices = np.array(array.tolist())
    if (outside := np.argwhere((indices < 0) | (indices >= groups))).size:
        raise ValueError(
            f"{name}{outside[0].tolist()} is {indices[tuple(outside[0])]}, but there "
            f"are scales for the groups 0 to {groups - 1}"
        )
    size = size or max(int((indices.reshape(-1, reader.k)[0] == 0).sum()), 1)
    size = reader.k if size == -1 else _read_positive("group_size", size)
    return (None if (indices == np.arange(reader.k) // size).all() else part), size


def _read_packed(
    reader: _Reader,
    tensors: Mapping[str, Array | None],
    bits: int,
    group_size: int | None,
    is_k_major: bool,
    zero_offset: int,
    name: str,
) -> Stored:
    """`tensors` are the words, the scales, the zero points and each k's group."""
    (words_name, words), (scale_name, scale), (zeros_name, zeros), (g_name, g_idx) = (
        tensors.items()
    )
    if read_integer("bits", bits) not in (2, 4, 8):
        raise ValueError(f"{name} must have 2, 4 or 8 bits, but has {bits}")
    per_word, order = 32 // bits, -1 if is_k_major else 1
    groups = reader.get_shape(scale_name, scale, 2)[::order][0]

    def join(k: str, n: str) -> str:
        return ", ".join([k, n][::order])

    parts = [
        reader.add(words_name, words, ["int32"], join(f"k floordiv {per_word}", "n"))
    ]
    text = _write_field("%field", f"%{words_name}", bits, "k")
    scattered = None
    if g_idx is None:
        group = _find_group("group_size", reader.k, groups, group_size)
    else:
        scattered, group = _read_groups(reader, g_name, g_idx, groups, group_size)
    if scattered:
        parts.append(scattered)
        text += f"""\
    %group = arith.index_cast %{g_name} : {scattered.element.mlir} to index
    %column = splitk.index n
    %per_word = arith.constant {per_word} : index
    %columns = arith.divui %column, %per_word : index
"""

    def read(name: str, array: Array, dtypes: Sequence[str], run: int) -> Term:
        if not scattered:
            indices = join(
                f"k floordiv {group}", f"n floordiv {run}" if run > 1 else "n"
            )
            return _as_term(reader.add(name, array, dtypes, indices))
        shape = (groups, -(-reader.n // run))[::order]
        part = reader.add_table(name, array, dtypes, shape, f"{groups} groups")
        at = join("%group", "%columns" if run > 1 else "%column")
        lookup = f"splitk.lookup %{name}[{at}] : !splitk.table<{part.element.mlir}>"
        value = Value(f"%{name}.value", part.element)
        return Term((part,), f"    {value.name} = {lookup}\n", value)

    scales = read(scale_name, scale, _REALS, 1)
    if zeros is None:
        text += f"    %zero = arith.constant {1 << bits - 1} : i32\n"
    else:
        points = read(zeros_name, zeros, ["int32"], per_word)
        parts += points.parts
        text += f"""{points.text}{_write_field("%point", points.value.name, bits, "n")}\
    %offset = arith.constant {zero_offset} : i32
    %zero = arith.addi %point, %offset : i32
"""
    text += "    %code = arith.subi %field, %zero : i32"
    code = Term(tuple(parts), text, Value("%code", I32))
    grouping = "scattered groups" if scattered else f"groups of {group}"
    title = f"{bits}-bit {name} in {grouping}"
    return reader.finish(title, scales.value.element, code, scales)


def read_gptq(
    qweight: Array,
    scales: Array,
    qzeros: Array | None,
    g_idx: Array | None,
    bits: int | None,
    group_size: int | None,
    checkpoint_format: str,
) -> Stored:
    offsets = {"gptq": 1, "gptq_v2": 0}
    if checkpoint_format not in offsets:
        raise ValueError(
            f"checkpoint_format must be gptq or gptq_v2, but is {checkpoint_format!r}"
        )
    reader = _Reader.start("qweight", qweight)
    rows, reader.n = qweight.shape[-2:]
    if bits is None:
        if qzeros is None:
            raise ValueError("bits must be given if there are no qzeros")
        columns = reader.get_shape("qzeros", qzeros, 2)[1]
        bits, rest = divmod(32 * columns, reader.n)
        if rest:
            raise ValueError(
                f"qzeros has {columns} words for the N = {reader.n} columns of qweight, "
                "which is no whole number of bits for each"
            )
    reader.k = rows * 32 // _read_positive("bits", bits)
    tensors = {"qweight": qweight, "scales": scales, "qzeros": qzeros, "g_idx": g_idx}
    offset = offsets[checkpoint_format]
    return _read_packed(reader, tensors, bits, group_size, False, offset, "GPTQ")


def read_pack_quantized(
    packed: Array,
    scale: Array,
    shape: Any,
    zero_point: Array | None,
    g_idx: Array | None,
    bits: int | None,
    group_size: int | None,
) -> Stored:
    reader = _Reader.start("weight_packed", packed)
    sizes = np.array(shape.tolist() if hasattr(shape, "tolist") else shape)
    if (
        sizes.shape[-1:] != (2,)
        or not sizes.size
        or (sizes != sizes.reshape(-1, 2)[0]).any()
    ):
        raise ValueError(f"weight_shape must hold N and K, but is {sizes.tolist()}")
    reader.n, reader.k = (_read_positive("weight_shape", x) for x in sizes.flat[:2])
    if bits is None:
        words = packed.shape[-1]
        fitting = [x for x in (2, 4, 8) if -(-reader.k * x // 32) == words]
        if len(fitting) != 1:
            raise ValueError(
                f"weight_packed has {words} words for K = {reader.k}, which fits "
                + (
                    "several widths: give num_bits"
                    if fitting
                    else "neither 2, 4 nor 8 bits"
                )
            )
        (bits,) = fitting
    tensors = {
        "weight_packed": packed,
        "weight_scale": scale,
        "weight_zero_point": zero_point,
        "weight_g_idx": g_idx,
    }
    return _read_packed(reader, tensors, bits, group_size, True, 0, "pack-quantized")


def read_awq(
    qweight: Array, scales: Array, qzeros: Array, group_size: int | None
) -> Stored:
    reader = _Reader.start("qweight", qweight)
    reader.k, reader.n = qweight.shape[-2], 8 * qweight.shape[-1]
    groups = reader.get_shape("scales", scales, 2)[0]
    group = _find_group("group_size", reader.k, groups, group_size)
    words = reader.add("qweight", qweight, ["int32"], "k, n floordiv 8")
    scale = reader.add("scales", scales, _REALS, f"k floordiv {group}, n")
    zeros = reader.add("qzeros", qzeros, ["int32"], f"k floordiv {group}, n floordiv 8")
    # A word holds the even columns of eight, and then the odd ones.
    text = f"""\
    %index = splitk.index n
    %column = arith.index_cast %index : index to i32
    %c1 = arith.constant 1 : i32
    %c4 = arith.constant 4 : i32
    %c6 = arith.constant 6 : i32
    %odd = arith.andi %column, %c1 : i32
    %half = arith.shli %odd, %c4 : i32
    %pair = arith.andi %column, %c6 : i32
    %within = arith.shli %pair, %c1 : i32
    %shift = arith.ori %half, %within : i32
{_write_bits("%field", "%qweight", 4, "%shift")}\
{_write_bits("%zero", "%qzeros", 4, "%shift")}\
    %code = arith.subi %field, %zero : i32"""
    code = Term((words, zeros), text, Value("%code", I32))
    title = f"AWQ in groups of {group}"
    return reader.finish(title, scale.element, code, _as_term(scale))


def read_bytes(
    weight: Array,
    name: str,
    scale: Array,
    dtypes: Sequence[str],
    block: Sequence[int | None] | None,
    zero_point: Array | None = None,
) -> Stored:
    """The scale is one number, or a matrix with one for each `block` of N by K.

    Each scale may have a zero point.
    """
    reader = _Reader.start("weight", weight)
    reader.n, reader.k = weight.shape[-2:]
    codes = reader.add("weight", weight, dtypes, "n, k")
    reader.library.check_owns(scale)
    own = tuple(scale.shape)[weight.ndim - 2 :]
    if block is None and math.prod(own) == 1:
        indices, title = None, "per tensor"
    elif block is None and len(own) == 1:
        indices, title = "n", "per channel"
    else:
        if block is not None and np.asarray(block).shape != (2,):
            raise ValueError(f"a block must have a size along N and K, but is {block}")
        sizes = reader.n, reader.k
        counts = reader.get_shape(name, scale, 2)
        if block is None and counts == (1, reader.n):
            raise ValueError(
                f"{name} must have shape {counts[::-1]} for a scale in each channel, but "
                f"has {counts}; if those are groups along K, give their block"
            )
        n, k = map(_find_group, ["block"] * 2, sizes, counts, block or [None, None])
        # With a divisor of 1, a scale would count as one that varies along K.
        indices = f"n floordiv {n}, k floordiv {2 if reader.k == 1 else k}"
        title = "per channel" if (n, k) == (1, reader.k) else f"in blocks of {n} by {k}"

    def add(name: str, array: Array, dtypes: Sequence[str]) -> Part:
        if indices is None:
            return reader.add_number(name, array, dtypes)
        return reader.add(name, array, dtypes, indices)

    part, code = add(name, scale, _REALS), _as_term(codes)
    title = f"{codes.element.name} {title}"
    if zero_point is not None:
        points = add("weight_zero_point", zero_point, ["int8"])
        text = """\
    %field = arith.extsi %weight : i8 to i32
    %zero = arith.extsi %weight_zero_point : i8 to i32
    %code = arith.subi %field, %zero : i32"""
        code = Term((codes, points), text, Value("%code", I32))
        title += " with zero points"
    return reader.finish(title, part.element, code, _as_term(part))


def _decode_e2m1(part: Part) -> Term:
    text = f"""\
    %index = splitk.index k
{_write_nibble(f"%{part.name}", "%index")}\
    %bits = arith.trunci %nibble : i32 to i4
    %code = arith.bitcast %bits : i4 to f4E2M1FN"""
    return Term((part,), text, Value("%code", _E2M1))


def read_mxfp4(blocks: Array, scales: Array) -> Stored:
    reader = _Reader.start("scales", scales)
    reader.n, reader.k = scales.shape[-2], 32 * scales.shape[-1]
    reader.library.check_owns(blocks)
    inner = "k floordiv 2"
    if blocks.ndim > scales.ndim:
        inner = "k floordiv 32, k floordiv 2 mod 16"
    codes = reader.add("blocks", blocks, ["uint8"], f"n, {inner}")
    exponents = reader.add("scales", scales, ["uint8"], "n, k floordiv 32")
    text = "    %power = arith.bitcast %scales : i8 to f8E8M0FNU"
    scale = Term((exponents,), text, Value("%power", _E8M0))
    return reader.finish("MXFP4", _BF16, _decode_e2m1(codes), scale)


def read_nvfp4(
    weight: Array, scale: Array, scale_2: Array | None, global_scale: Array | None
) -> Stored:
    if (scale_2 is None) == (global_scale is None):
        raise TypeError("NVFP4 needs one of weight_scale_2 and weight_global_scale")
    reader = _Reader.start("weight", weight)
    reader.n, reader.k = weight.shape[-2], 2 * weight.shape[-1]
    codes = reader.add("weight", weight, ["uint8"], "n, k floordiv 2")
    inner = reader.add("weight_scale", scale, ["float8_e4m3fn"], "n, k floordiv 16")
    if global_scale is None:
        outer = _as_term(reader.add_number("weight_scale_2", scale_2, _REALS))
    else:
        part = reader.add_number("weight_global_scale", global_scale, _REALS)
        outer = _as_term(part, divides=True)
    return reader.finish("NVFP4", F32, _decode_e2m1(codes), _as_term(inner), outer)


def _read_state(state: Any) -> list[dict[str, Any]]:
    """Takes JSON as bytes in an array, or parsed; a list has one for each expert."""
    if hasattr(state, "tolist"):
        rows = np.array(state.tolist(), np.uint8, ndmin=2)
        try:
            state = [json.loads(row.tobytes()) for row in rows]
        except ValueError as error:
            raise ValueError(f"quant_state must hold JSON: {error}") from None
    states = list(state) if isinstance(state, Sequence) else [state]
    for one in states or [None]:
        if not isinstance(one, Mapping):
            raise TypeError(f"quant_state must be a dict or its JSON, but is {state!r}")
    return [dict(one) for one in states]


def read_nf4(
    weight: Array,
    absmax: Array,
    quant_map: Array,
    quant_state: Any,
    nested_absmax: Array | None,
    nested_quant_map: Array | None,
) -> Stored:
    reader, states = _Reader.start("weight", weight), _read_state(quant_state)

    def get(key: str) -> Any:
        values = [state.get(key) for state in states]
        if None in values or any(value != values[0] for value in values):
            raise ValueError(f"quant_state must hold one {key}, but has {values}")
        return values[0]

    if len(get("shape")) != 2:
        raise ValueError(f"quant_state's shape must be N and K, but is {get('shape')}")
    reader.n, reader.k = (_read_positive("shape", size) for size in get("shape"))
    block = _read_positive("blocksize", get("blocksize"))
    codes, byte = reader.add_flat("weight", weight, ["uint8"], 2, ones=(1,))
    values = reader.add_table("quant_map", quant_map, ["float32"], (16,), "4 bits")
    # The high nibble comes first.
    text = f"""\
    %row = splitk.index n
    %column = splitk.index k
    %width = arith.constant {reader.k} : index
    %start = arith.muli %row, %width : index
    %flat = arith.addi %start, %column : index
    %one = arith.constant 1 : index
    %other = arith.xori {"%flat" if reader.k % 2 else "%column"}, %one : index
{byte}
{_write_nibble("%weight.value", "%other")}\
    %entry = arith.index_castui %nibble : i32 to index
    %code = splitk.lookup %quant_map[%entry] : !splitk.table<f32>"""
    code = Term((codes, values), text, Value("%code", F32))

    if (nested_absmax is None) != (nested_quant_map is None):
        raise TypeError("nested_absmax and nested_quant_map must be given together")
    if nested_absmax is None:
        largest, text = reader.add_flat("absmax", absmax, ["float32"], block)
        scale = Term((largest,), text, Value("%absmax.value", F32))
    else:
        run = block * _read_positive("nested_blocksize", get("nested_blocksize"))
        offsets = np.array([x.get("nested_offset", np.nan) for x in states], np.float32)
        if np.isnan(offsets).any():
            raise ValueError("quant_state must hold a nested_offset")
        largest, inner = reader.add_flat("absmax", absmax, ["uint8"], block)
        nested, outer = reader.add_flat(
            "nested_absmax", nested_absmax, ["float32"], run
        )
        table = reader.add_table(
            "nested_quant_map", nested_quant_map, ["float32"], (256,), "8 bits"
        )
        # As a constant, it would give each layer a kernel of its own.
        array = reader.library.copy_from_host(offsets, weight)
        offset = reader.add_number("nested_offset", array, ["float32"])
        text = f"""{inner}
{outer}
    %step = arith.index_castui %absmax.value : i8 to index
    %fraction = splitk.lookup %nested_quant_map[%step] : !splitk.table<f32>
    %centred = arith.mulf %fraction, %nested_absmax.value : f32
    %scale = arith.addf %centred, %nested_offset : f32"""
        scale = Term((largest, nested, table, offset), text, Value("%scale", F32))
    if reader.experts and codes.is_table:
        code = code._replace(parts=(*code.parts, reader.add_experts(absmax)))
    element = get_element(states[0].get("dtype", "float32"))
    return reader.finish(f"NF4 in blocks of {block}", element, code, scale)


def read_region(
    shape: Sequence[int], decode: str, tensors: Mapping[str, tuple[Array, str | None]]
) -> Stored:
    if len(shape) not in (2, 3):
        raise ValueError(f"shape must be (K, N) or (experts, K, N), but is {shape}")
    sizes = [_read_positive("shape", size) for size in shape]
    ending = re.search(r"splitk\.yield\s+(%[\w.$-]+)\s*:\s*(\w+)\s*$", decode)
    elements = {ELEMENTS[name].mlir: ELEMENTS[name] for name in _REALS}
    if not ending or ending[2] not in elements:
        raise ValueError("decode must end in a splitk.yield of an f16, bf16 or f32")
    if re.search(r"splitk\.index\s+[bm]\b", decode):
        raise ValueError("decode may take only the splitk.index of n and of k")
    if not tensors:
        raise ValueError("a weight needs at least one tensor")
    if len(shape) == 3 and all(indices is None for _, indices in tensors.values()):
        raise ValueError("a tensor of experts needs indices, since tables are shared")
    reader = _Reader(find_library(next(iter(tensors.values()))[0]), sizes[:-2])
    reader.k, reader.n = sizes[-2:]
    parts = []
    for name, (array, indices) in tensors.items():
        if indices is None:
            own = tuple(array.shape)
            parts.append(reader.add_table(name, array, ELEMENTS, own, "a table"))
        else:
            parts.append(reader.add(name, array, ELEMENTS, indices))
    value = Value(ending[1], elements[ending[2]])
    code = Term(tuple(parts), decode[: ending.start()], value)
    return reader.finish("a format of its own", value.element, code)
