"""Draws a plan that is likely to be legal, and pins some of its fields."""

from dataclasses import dataclass
from math import prod
from random import Random

from operands import BITS, chance

Pins = dict[str, object]

#: How often to go to the edge of what the verifier accepts.
RARE = 0.05


@dataclass(frozen=True)
class Arithmetic:
    a: str
    b: str
    sum: str
    #: The oldest chip that can do it.
    first_chip: int = 75
    #: The oldest chip for each mma.sync shape.
    instructions: tuple[tuple[tuple[int, int, int], int], ...] = ()
    has_simt: bool = False
    has_wgmma: bool = False
    flags: tuple[str, ...] = ()


_HALF = (((16, 8, 8), 75), ((16, 8, 16), 80))
_BF16 = (((16, 8, 8), 80), ((16, 8, 16), 80))
_TF32 = (((16, 8, 4), 80), ((16, 8, 8), 80))
_F64 = (((8, 8, 4), 80), ((16, 8, 4), 90), ((16, 8, 8), 90))
_I8 = (((8, 8, 16), 75), ((16, 8, 16), 80), ((16, 8, 32), 80))
_I4 = (((8, 8, 32), 75), ((16, 8, 32), 80), ((16, 8, 64), 80))
_FP8 = (((16, 8, 32), 89),)

#: With how often to draw each.
ARITHMETICS = {
    Arithmetic("f16", "f16", "f32", 75, _HALF, True, True): 5,
    Arithmetic("bf16", "bf16", "f32", 80, _BF16, True, True): 5,
    Arithmetic("f16", "f16", "f16", 75, _HALF, True): 1,
    Arithmetic("f32", "f32", "f32", has_simt=True): 2,
    Arithmetic("f16", "f32", "f32", has_simt=True): 0.5,
    Arithmetic("f32", "f32", "f32", 80, _TF32, flags=("tf32",)): 1.5,
    Arithmetic("f64", "f64", "f64", 75, _F64, True): 1.5,
    Arithmetic("i8", "i8", "i32", 75, _I8, True, True): 4,
    Arithmetic("i8", "i8", "i64", 75, _I8, True, True): 0.7,
    Arithmetic("i32", "i32", "i32", has_simt=True): 0.5,
    Arithmetic("f32", "f16", "f64", has_simt=True): 0.2,
    Arithmetic("bf16", "f16", "f32", 80, has_simt=True): 0.2,
    Arithmetic("i16", "i8", "i32", has_simt=True): 0.2,
    Arithmetic("i8", "i32", "i64", has_simt=True): 0.2,
    Arithmetic("i64", "i64", "i64", has_simt=True): 0.2,
    Arithmetic("i4", "i4", "i32", 75, _I4): 2,
    Arithmetic("f8E4M3FN", "f8E4M3FN", "f32", 89, _FP8, False, True): 1.5,
    Arithmetic("f8E5M2", "f8E4M3FN", "f32", 89, _FP8, False, True): 0.7,
    Arithmetic("f8E4M3FN", "f8E5M2", "f32", 89, _FP8, False, True): 0.4,
    Arithmetic("f8E5M2", "f8E5M2", "f32", 89, _FP8, False, True): 0.4,
}


def get_version(chip: str) -> int:
    return int(chip.removeprefix("sm_").removesuffix("a"))


def _format(shape: list[int] | tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


def _draw_tiles(rng: Random, math: Arithmetic, chip: str, wgmma: bool) -> Pins:
    shapes = [shape for shape, first in math.instructions if first <= get_version(chip)]
    is_uneven = wgmma and chance(rng, 0.25)
    if wgmma:
        loop = rng.choice(["wgmma", "wgmma", "wgmma_rs"])
        columns = range(24, 256, 8) if is_uneven else [8, 8, 16, 32, 64, 128, 256]
        instruction = (64, rng.choice(columns), 256 // BITS[math.a])
        warp = [64, instruction[1], instruction[2] * rng.choice([1, 2, 4, 4, 8, 16])]
    elif not shapes or (math.has_simt and chance(rng, 0.15)):
        loop, instruction = "simt", (1, 1, 1)
        warp = [2 ** rng.randint(0, 5), 2 ** rng.randint(0, 4), 2 ** rng.randint(0, 4)]
        warp[1] = max(warp[1], 32 // warp[0])
    else:
        loop, instruction = "mma", rng.choice(shapes)
        warp = [size * rng.choice([1, 1, 1, 2, 2, 2, 4, 4, 8]) for size in instruction]
    if chance(rng, RARE):
        warp[2 if wgmma else rng.randrange(3)] *= rng.choice([4, 8, 16])
    warp = [min(extent, 1024) for extent in warp]
    block = list(warp)
    for _ in range(rng.randint(0, rng.choice([2, 2, 3] if wgmma else [3, 5]))):
        block[0 if is_uneven else rng.randrange(3)] *= 2
    block = [min(extent, 1024) for extent in block]
    tiles: Pins = {
        "main_loop": loop,
        "block": _format(block),
        "warp": _format(warp),
        "instruction": _format(instruction),
    }
    if loop == "mma" and warp[1] > 8 and chance(rng, 0.2):
        tiles["n_partitions"] = rng.choice([2, warp[1] // 8])
    if chance(rng, 0.1):
        tiles["period"] = min(warp[2], instruction[2] << rng.randint(0, 2))
    return tiles


def _draw_split(rng: Random, chip: str, wgmma: bool) -> Pins:
    has_clusters = get_version(chip) == 90
    kinds = ["parallel", "last_arriver", "serial", "stream_k"]
    kind = rng.choice(kinds + ["cluster"] * has_clusters)
    if kind == "stream_k":
        blocks = [132, 65536] if chance(rng, RARE) else [1, 2, 3, 5, 7, 16, 33]
        return {"slicing": kind, "blocks": rng.choice(blocks)}
    partitions = rng.choice([1, 2, 2, 3, 4, 5, 7, 8, 16, 37])
    if chance(rng, RARE / 2):
        partitions = rng.choice([129, 300])
    pins: Pins = {"combine": kind, "partitions": partitions}
    if kind == "cluster":
        pins["partitions"] = rng.randint(1, 16)
    elif kind != "serial" and has_clusters and chance(rng, 0.4):
        size = rng.choice([2, 2, 2, 3, 4, 4, 5, 7, 8, 13, 16])
        pins |= {"cluster_size": size, "partitions": size * rng.randint(1, 5)}
    elif chance(rng, 0.2):
        del pins[rng.choice(["combine", "partitions"])]
    if not wgmma and chance(rng, 0.2):
        pins["slicing"] = "cutlass"
    return pins


def _draw_grid(rng: Random, pins: Pins, has_tma: bool) -> Pins:
    """Clusters of tiles, and blocks that take their tiles in turn."""
    if pins.get("slicing") == "stream_k":
        return {}
    grid: dict[str, int] = {}
    if has_tma and chance(rng, 0.3):
        m, n = rng.choice([(2, 1), (2, 1), (1, 2), (1, 2), (2, 2), (4, 1), (1, 4)])
        grid = {"multicast_m": m, "multicast_n": n}
    is_cluster = "cluster_size" in pins or pins.get("combine") == "cluster"
    if is_cluster or not chance(rng, 0.15):
        return {**grid}
    blocks = rng.choice([1, 2, 3, 5, 16]) * prod(grid.values())
    return {**grid, "slicing": pins.get("slicing", "balanced"), "blocks": blocks}


def _draw_some(rng: Random, choices: dict[str, list], probability: float) -> Pins:
    return {
        name: rng.choice(values)
        for name, values in choices.items()
        if chance(rng, probability)
    }


def draw_reduce_pins(rng: Random, probability: float) -> Pins:
    choices = {
        "reduce_rows": [1, 1, 2, 2, 4, 8, 64, 1024],
        "reduce_columns": [1, 2, 4, 16, 32, 32, 128, 1024],
        "reduce_width": [1, 1, 1, 2, 4],
        "partitions_per_stage": [1, 2, 3, 8, 128],
    }
    return _draw_some(rng, choices, probability)


def fit_to_regions(rng: Random, pins: Pins, decoded: str, period: int) -> None:
    """Mends most pins that the `decoded` factors or a fold's period would refuse."""
    if chance(rng, RARE):
        return
    if pins.get("slicing") == "cutlass":
        pins["slicing"] = "balanced"
    if decoded and str(pins.get("main_loop")).startswith("wgmma"):
        pins |= {"main_loop": "wgmma_rs", "swap": str(decoded == "b").lower()}
    if not period:
        return
    pins.pop("period", None)
    pins.pop("promote", None)
    if int(str(pins.get("instruction", "1x1x1")).split("x")[2]) > period:
        del pins["instruction"]
    for name in {"block", "warp"} & pins.keys():
        m, n, k = map(int, str(pins[name]).split("x"))
        pins[name] = _format([m, n, max(k, period)])


def draw_period(rng: Random, math: Arithmetic, chip: str) -> int:
    """A fold cannot cut an instruction in two."""
    depths = [k for (_, _, k), first in math.instructions if first <= get_version(chip)]
    period = 2 ** rng.choice([0, 2, 3, 4, 4, 5, 5, 5, 6, 6, 7, 7, 7, 8])
    return period if math.has_simt else max(period, min(depths))


def draw_pins(
    rng: Random, math: Arithmetic, chip: str, wgmma: bool, splits: bool
) -> Pins:
    """Unless it `splits`, the op has its own slices, whose number is fixed."""
    switch = ["true", "false"]
    pins = _draw_some(rng, {"swap": switch, "stages": [1, 2, 2, 2, 3, 3, 4, 5, 9]}, 0.4)
    if chance(rng, RARE):
        pins["stages"] = rng.choice([13, 17, 32])
    tiles = _draw_tiles(rng, math, chip, wgmma)
    if wgmma and chance(rng, 0.25):
        # Operands that suit wgmma suit TMA, which may feed any family.
        tiles = _draw_tiles(rng, math, chip, wgmma=False)
        pins["fill"] = "tma"
    elif get_version(chip) >= 90 and chance(rng, 0.2):
        pins["fill"] = "threads" if wgmma else "tma"
    if chance(rng, 0.5):
        pins |= tiles
    elif chance(rng, 0.4):
        pins.update([rng.choice(list(tiles.items()))])
    if splits and chance(rng, 0.85):
        pins |= _draw_split(rng, chip, wgmma)
    if pins.get("combine") == "parallel":
        pins |= draw_reduce_pins(rng, 0.2)
    choices = {
        "order": ["m_first", "n_first"],
        "swizzle": [1, 2, 3, 8, 1024],
        "promote": switch,
        "row_major_accumulators": switch,
        "alignment_d": [1, 1, 2, 2, 4, 8],
    }
    if "period" in pins:
        del choices["promote"]
    has_tma = pins.get("fill", "tma" if wgmma else "threads") == "tma"
    pins |= _draw_grid(rng, pins, has_tma and get_version(chip) == 90)
    if not has_tma:
        choices |= {"alignment_a": [1, 1, 2, 4], "alignment_b": [1, 1, 2, 4]}
    else:
        choices |= {"evict_b": switch}
    if get_version(chip) >= 90:
        choices |= {"overlap": ["none", "early", "late"], "constant_b": ["true"]}
    return pins | _draw_some(rng, choices, 0.1)
