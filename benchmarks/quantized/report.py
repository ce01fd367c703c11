"""Sums up the CSV of a run."""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from .cases import FORMATS, INVARIANT

FIELDS = ["set", "layer", "m", "n", "k", "format", "column", "us", "floor_us", "error"]


class _Shape(NamedTuple):
    set: str
    layer: str
    m: int


class _Result(NamedTuple):
    """Ratios of times, or None where one is missing."""

    over_floor: float
    invariant: float | None
    peer_over_floor: float | None
    over_peer: float | None


def _read(path: Path) -> dict[str, dict[_Shape, _Result]]:
    times: dict[tuple[str, _Shape], dict[str, float]] = defaultdict(dict)
    floors = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            key = row["format"], _Shape(row["set"], row["layer"], int(row["m"]))
            if row["us"]:
                times[key][row["column"]] = float(row["us"])
                floors[key] = float(row["floor_us"])
    results: dict[str, dict[_Shape, _Result]] = defaultdict(dict)
    for (name, shape), own in times.items():
        if ours := own.get("splitk"):
            rival = FORMATS[name].rival
            rivals = times.get((rival, shape), {})
            best = min(
                (rivals[x] for x in FORMATS[rival].peers if x in rivals), default=None
            )
            results[name][shape] = _Result(
                ours / floors[name, shape],
                own[INVARIANT] / ours if INVARIANT in own else None,
                best and best / floors[rival, shape],
                best and ours / best,
            )
    return {name: results[name] for name in FORMATS if name in results}


def _mean(values: Iterable[float | None]) -> str:
    known = [value for value in values if value]
    return f"{geometric_mean(known):.2f}" if known else "-"


def _tabulate(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def summarize(path: Path) -> str:
    results = _read(path)
    means = [
        ["set", "M", "format", "shapes", "splitk", "best peer", "invariant", "worst"]
    ]
    groups: dict[tuple[str, str, str], list[_Result]] = defaultdict(list)
    for name, own in results.items():
        for shape, result in own.items():
            groups[shape.set, "<=16" if shape.m <= 16 else ">16", name].append(result)
    for key in sorted(groups, key=lambda key: key[:2]):
        ours, invariant, peers, over_peer = zip(*groups[key], strict=True)
        worst = max(filter(None, over_peer), default=None)
        figures = map(_mean, [ours, peers, invariant, [worst]])
        means.append([*key, str(len(ours)), *figures])

    shapes = [["layer", "M", *results]]
    for shape in sorted({shape for own in results.values() for shape in own}):
        cells = (
            [own[shape].over_peer] if shape in own else [] for own in results.values()
        )
        shapes.append([shape.layer, str(shape.m), *map(_mean, cells)])
    return (
        f"splitk's time over that of the best peer\n{_tabulate(shapes)}\n\n"
        "Geometric means of time over floor, and of batch-invariant over default.\n"
        f"The last column is the largest figure above.\n{_tabulate(means)}"
    )


if __name__ == "__main__":
    print(summarize(Path(sys.argv[1])))
