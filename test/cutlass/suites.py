"""The configurations and sizes of CUTLASS's own unit tests."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from cases import GemmCase, ReductionCase
from warp_cases import WarpCase

from benchmarks.cutlass import Gemm, Reduction
from benchmarks.formats import Format, Layout, Shape, Tiling

Case = GemmCase | ReductionCase | WarpCase
ROW, COLUMN = Layout.ROW, Layout.COLUMN

SPLIT_K_SIZES = [
    Shape(8, 8, 2048),
    Shape(8, 8, 2056),
    Shape(264, 72, 520),
    Shape(264, 520, 120),
    Shape(264, 520, 264),
]
SPLIT_K_PARTITIONS = [1, 2, 4, 5, 7]


def split_k_gemms() -> Iterator[tuple[str, Gemm]]:
    """Volta's entries take Turing's instruction, so they repeat six others."""
    for element, layouts, block in [
        ("f32", (COLUMN, ROW, ROW), "128x128x8"),
        ("f32", (COLUMN, COLUMN, COLUMN), "128x128x8"),
        ("f64", (COLUMN, COLUMN, ROW), "64x128x8"),
        ("f64", (ROW, ROW, COLUMN), "64x64x8"),
    ]:
        tiling = Tiling.parse(75, f"{block} 32x64x8 1x1x1", 2)
        yield "simt", Gemm(Format(element, element, element, *layouts), tiling)
    for total, output, a, b, tiles in [
        ("f32", "f32", COLUMN, ROW, "64x64x32 64x64x32"),
        ("f32", "f32", ROW, COLUMN, "128x256x32 64x64x32"),
        ("f32", "f16", COLUMN, ROW, "128x128x32 64x64x32"),
        ("f32", "f16", ROW, COLUMN, "128x128x32 64x64x32"),
        ("f16", "f16", COLUMN, ROW, "64x128x32 32x64x32"),
        ("f16", "f16", ROW, COLUMN, "64x128x32 32x64x32"),
    ]:
        form = Format("f16", total, output, a, b)
        tiling = Tiling.parse(75, f"{tiles} 16x8x8", 2)
        yield "turing", Gemm(form, tiling)
        yield "turing", Gemm(replace(form, d=COLUMN), tiling)
        yield "volta", Gemm(form, tiling)


REDUCTION_SIZES = [(8, 8), (136, 72), (248, 232)]
REDUCTION_PARTITIONS = [1, 3, 4, 5, 11]
REDUCTIONS = [
    Reduction("f32", 1, 1, 32),
    Reduction("f32", 2, 4, 64),
    Reduction("f16", 2, 4, 64),
    Reduction("f16", 8, 4, 64),
]


def interleaved_gemms() -> Iterator[Gemm]:
    large = ["128x128/64x64", "256x128/64x64", "128x256/64x64"]
    narrow = ["128x64/64x32", "64x128/32x64"]
    for element, chip, instruction, stages, entries in [
        ("i8", 75, "8x8x16", 2, ["32x64/16x32", "64x64/32x32", *narrow, *large]),
        ("i8", 80, "16x8x32", 6, ["64x64/32x32"]),
        ("i8", 80, "16x8x32", 4, narrow),
        ("i8", 80, "16x8x32", 3, [*large, "64x256/64x64", "256x64/64x64"]),
        ("i4", 75, "8x8x32", 2, ["64x128/32x64", *large]),
        ("i4", 80, "16x8x64", 4, ["64x128/32x64"]),
        ("i4", 80, "16x8x64", 3, large),
    ]:
        form = Format.interleaved(element)
        for entry in entries:
            tiles = " ".join(f"{tile}x{2 * form.group}" for tile in entry.split("/"))
            yield Gemm(form, Tiling.parse(chip, f"{tiles} {instruction}", stages))


def interleaved_sizes(gemm: Gemm) -> list[Shape]:
    group, tiling = gemm.format.group, gemm.tiling
    if tiling.chip == 75:
        sides = depths = [group, 256 + group, 512 + group]
    else:
        sides = [group, 512 + group]
        depths = [group, tiling.stages * tiling.block.k + group]
    return [Shape(*size) for size in itertools.product(sides, sides, depths)]


def warp_cases() -> Iterator[WarpCase]:
    def sizes(tiles: str, *depths: int) -> list[str]:
        return [f"{tile}x{depth}" for tile in tiles.split() for depth in depths]

    every, square = "64x64 64x32 32x32 32x16 16x16", "64x64 32x32"
    for element, total, chip, instruction, crosswise, congruous in [
        ("f16", "f32", 75, "16x8x8", sizes(every, 32, 64),
         ["32x128x8", *sizes(square, 32)]),
        ("f16", "f32", 80, "16x8x16", sizes(every, 32, 64),
         ["16x16x32", *sizes(square, 32, 64)]),
        ("f32", "f32", 80, "16x8x8", sizes(every, 16, 32), sizes(square, 16, 32)),
        ("i8", "i32", 75, "8x8x16", sizes(every, 64), []),
        ("i8", "i32", 80, "16x8x16", sizes(every, 64), []),
        ("i8", "i32", 80, "16x8x32", sizes(every, 64, 128), []),
        ("i4", "i32", 75, "8x8x32", sizes(every, 128), []),
        ("i4", "i32", 80, "16x8x64", sizes(every, 128, 256), []),
        ("f64", "f64", 80, "8x8x4",
         ["32x32x8", *sizes("16x16 32x32 64x32 32x64", 16)],
         ["32x32x8", *sizes("16x16 32x16 32x32 32x64", 4)]),
    ]:  # fmt: skip
        for layouts, listed in [((ROW, COLUMN), crosswise), ((COLUMN, ROW), congruous)]:
            form = Format(element, total, total, *layouts)
            shape = Shape.parse(instruction)
            for size in listed:
                yield WarpCase(form, chip, shape, Shape.parse(size))
            if element == "f32":
                yield WarpCase(form, chip, shape, Shape(64, 64, 32), rounds=True)


def all_cases() -> Iterator[Case]:
    for suite, gemm in split_k_gemms():
        for count, size in itertools.product(SPLIT_K_PARTITIONS, SPLIT_K_SIZES):
            yield GemmCase(suite, gemm, size, count)
    for reduction, count, (m, n) in itertools.product(
        REDUCTIONS, REDUCTION_PARTITIONS, REDUCTION_SIZES
    ):
        yield ReductionCase("reduction", reduction, Shape(m, n, 0), count)
    # CUTLASS itself takes only a shuffled B.
    for suite, gemm in itertools.product(
        ["interleaved", "plain-b"], interleaved_gemms()
    ):
        for size in interleaved_sizes(gemm):
            yield GemmCase(suite, gemm, size, shuffled_b=suite == "interleaved")
    yield from warp_cases()
