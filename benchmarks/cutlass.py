"""Configurations of CUTLASS's kernels, and their splitk plans."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import nvcc
from .formats import BITS, Format, Layout, Shape, Tiling

# Where `pip install --target build/cutlass nvidia-cutlass` puts the headers.
INCLUDE = Path(
    os.environ.get(
        "CUTLASS_INCLUDE", nvcc.ROOT / "build/cutlass/cutlass_library/source/include"
    )
)

_TYPES = {
    "i4": "int4b_t",
    "i8": "int8_t",
    "f16": "half_t",
    "bf16": "bfloat16_t",
    "f32": "float",
    "f64": "double",
}
_LAYOUTS = {Layout.ROW: "layout::RowMajor", Layout.COLUMN: "layout::ColumnMajor"}


class Arguments(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("m", "n", "k", "partitions")),
        *((name, ctypes.c_double) for name in ("alpha", "beta")),
        *((name, ctypes.c_void_p) for name in "a b c d workspace stream".split()),
    )


def _instantiate(template: str, *parameters: object) -> nvcc.Library:
    spelled = ", ".join(
        f"GemmShape<{p.m}, {p.n}, {p.k}>" if isinstance(p, Shape) else str(p)
        for p in parameters
    )
    body = f"return {template}<{spelled}>(args);"
    return nvcc.Library(
        "Cutlass.cuh", f'extern "C" bool run(const Arguments &args) {{ {body} }}\n'
    )


@cache
def load(library: nvcc.Library, chip: str) -> Callable[[Arguments], bool]:
    run = ctypes.CDLL(str(library.path(chip))).run
    run.argtypes, run.restype = [ctypes.POINTER(Arguments)], ctypes.c_bool
    return run


@dataclass(frozen=True)
class Reduction:
    """ReduceSplitK over f32 partial sums."""

    output: str
    width: int
    rows: int
    columns: int

    @property
    def library(self) -> nvcc.Library:
        output = _TYPES[self.output]
        return _instantiate("runReduction", output, self.width, self.rows, self.columns)

    @property
    def plan(self) -> str:
        return (
            f"reduce_rows = {self.rows}, reduce_columns = {self.columns}, "
            f"reduce_width = {self.width}, partitions_per_stage = 4"
        )

    def __str__(self) -> str:
        return f"{self.output}-by{self.width}-{self.rows}x{self.columns}"


@dataclass(frozen=True)
class Gemm:
    """GemmSplitKParallel, or device::Gemm if the format is interleaved."""

    format: Format
    tiling: Tiling

    def width(self, element: str) -> int:
        """Elements in one access to global memory."""
        return 1 if self.tiling.is_simt or element == "f64" else 128 // BITS[element]

    @property
    def library(self) -> nvcc.Library:
        form, tiling = self.format, self.tiling
        arch = f"arch::Sm{tiling.chip}"
        tiles = (tiling.block, tiling.warp, tiling.instruction, tiling.stages)
        if form.is_interleaved:
            return _instantiate("runInterleaved", _TYPES[form.input], arch, *tiles)
        types = (form.input, form.sum, form.output)
        return _instantiate(
            "runSplitK",
            *(_TYPES[element] for element in types),
            *(_LAYOUTS[layout] for layout in (form.a, form.b, form.d)),
            "arch::OpClassSimt" if tiling.is_simt else "arch::OpClassTensorOp",
            arch,
            *tiles,
            *map(self.width, types),
        )

    def plan(self, partitions: int) -> str:
        form, tiling = self.format, self.tiling
        width = self.width(form.input)
        common = (
            f'chip = "sm_{tiling.chip}", '
            f"main_loop = {'simt' if tiling.is_simt else 'mma'}, "
            f"swap = {'true' if form.d is Layout.COLUMN else 'false'}, "
            f"block = {tiling.block}, warp = {tiling.warp}, "
            f"instruction = {tiling.instruction}, stages = {tiling.stages}, "
            f"alignment_a = {width}, alignment_b = {width}, slicing = cutlass, "
            f"partitions = {partitions}, combine = parallel, swizzle = 1"
        )
        if form.is_interleaved:
            return (
                f"{common}, order = m_first, alignment_d = {form.group // 4}, "
                "row_major_accumulators = true"
            )
        width = self.width(form.output)
        reduction = Reduction(form.output, width, 4, 32 * width)
        return f"{common}, order = n_first, {reduction.plan}"

    def __str__(self) -> str:
        return f"{self.format}-{self.tiling}"


def _gemms(form: Format, *tilings: tuple[int, str, int]) -> tuple[Format, list[Gemm]]:
    return form, [Gemm(form, Tiling.parse(*tiling)) for tiling in tilings]


# What the benchmark sweeps.
SWEEPS = dict(
    [
        _gemms(
            Format("bf16", "f32", "bf16"),
            (80, "16x128x64 16x32x64 16x8x16", 5),
            (80, "64x64x64 32x32x64 16x8x16", 5),
            (80, "128x128x64 64x64x64 16x8x16", 3),
        ),
        _gemms(
            Format.interleaved("i8"),
            (75, "32x64x64 16x32x64 8x8x16", 2),
            (80, "64x64x64 32x32x64 16x8x32", 6),
            (80, "128x64x64 64x32x64 16x8x32", 4),
            (80, "128x128x64 64x64x64 16x8x32", 3),
            (80, "128x256x64 64x64x64 16x8x32", 3),
        ),
        _gemms(
            Format("f32", "f32", "f32"),
            (75, "32x32x8 16x32x8 1x1x1", 2),
            (75, "64x64x8 32x32x8 1x1x1", 2),
            (80, "32x64x8 32x32x8 1x1x1", 4),
            (80, "64x64x8 32x32x8 1x1x1", 4),
        ),
        _gemms(
            Format("f64", "f64", "f64"),
            (75, "32x32x8 16x16x8 1x1x1", 2),
            (75, "64x64x8 32x32x8 1x1x1", 2),
            (80, "32x32x16 16x16x16 8x8x4", 4),
            (80, "64x64x16 32x32x16 8x8x4", 4),
        ),
    ]
)
