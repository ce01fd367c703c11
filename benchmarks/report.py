"""Turns the benchmark's CSV into a summary, a Markdown table and a plot."""

import argparse
import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean, mean

from .formats import BITS, Shape

COLUMNS = (
    "gpu set name m n k format peer back_to_back_us mixed_us predicted_us config error"
).split()
RIVALS = ("cublaslt", "cublaslt-best", "cutlass", "triton", "decompose-k")
SMALL_BYTES = 10e6


@dataclass
class Result:
    """One problem's times in microseconds, and its errors, by peer."""

    gpu: str
    set: str
    name: str
    size: Shape
    input: str
    back_to_back: dict[str, float] = field(default_factory=dict)
    mixed: dict[str, float] = field(default_factory=dict)
    predicted: dict[str, float] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def is_small(self) -> bool:
        m, n, k = self.size
        return (m + n) * k * BITS[self.input] / 8 < SMALL_BYTES

    def speed_up(
        self, peer: str, others: Sequence[str], mixed: bool = False
    ) -> float | None:
        """Over the fastest of `others`; None if a time is missing."""
        times = self.mixed if mixed else self.back_to_back
        known = [times[other] for other in others if other in times]
        return min(known) / times[peer] if known and peer in times else None


def read(path: Path) -> list[Result]:
    results: dict[tuple[str, str], Result] = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            size = Shape(*(int(row[axis]) for axis in "mnk"))
            element = row["format"].partition("-")[0]
            fresh = Result(row["gpu"], row["set"], row["name"], size, element)
            result = results.setdefault((row["set"], row["name"]), fresh)
            if row["error"]:
                result.errors[row["peer"]] = row["error"]
            else:
                result.back_to_back[row["peer"]] = float(row["back_to_back_us"])
                result.mixed[row["peer"]] = float(row["mixed_us"])
                if row["predicted_us"]:
                    result.predicted[row["peer"]] = float(row["predicted_us"])
    return list(results.values())


def _markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _peers(results: Sequence[Result]) -> list[str]:
    """In the file's order, without the numbered columns of `--plans`."""
    listed = dict.fromkeys(peer for r in results for peer in r.back_to_back)
    return [peer for peer in listed if not peer.removeprefix("splitk-").isdigit()]


@dataclass(frozen=True)
class Figure:
    """The speed-up over `others` on the problems of one set that pass `keep`."""

    title: str
    set: str
    others: Sequence[str] = ("cublaslt",)
    keep: Callable[[Result], bool] = lambda result: True
    mixed: bool = False

    def cell(self, results: Sequence[Result], peer: str) -> str:
        """The geometric mean and, in brackets, the worst case."""
        chosen = [r for r in results if r.set == self.set and self.keep(r)]
        found = (r.speed_up(peer, self.others, self.mixed) for r in chosen)
        ratios = [ratio for ratio in found if ratio and ratio > 0]
        if not ratios or self.others == [peer]:
            return ""
        partial = f", only {len(ratios)} of {len(chosen)}" * (len(ratios) < len(chosen))
        return f"{geometric_mean(ratios):.2f} ({min(ratios):.2f}){partial}"


def _is_decode(result: Result) -> bool:
    return result.name.startswith(("decode", "router")) and result.size.m <= 64


FIGURES = (
    Figure("over cuBLASLt", "main"),
    Figure("over cuBLASLt, small", "main", keep=lambda r: r.is_small),
    Figure("over cuBLASLt, large", "main", keep=lambda r: not r.is_small),
    Figure("over cuBLASLt, mixed", "main", mixed=True),
    Figure(
        "over cuBLASLt, small, mixed", "main", keep=lambda r: r.is_small, mixed=True
    ),
    Figure("over cuBLASLt, M ≤ 16", "main", keep=lambda r: r.size.m <= 16),
    Figure("over cuBLASLt, decode and router, M ≤ 64", "main", keep=_is_decode),
    Figure("over cuBLASLt's best heuristic", "main", ["cublaslt-best"]),
    Figure("over CUTLASS", "main", ["cutlass"]),
    Figure("over CUTLASS, M ≤ 16", "main", ["cutlass"], lambda r: r.size.m <= 16),
    Figure("over Triton", "main", ["triton"]),
    Figure("over decompose-K", "main", ["decompose-k"]),
    Figure("over each shape's best peer", "main", RIVALS),
    Figure("over each shape's best peer, mixed", "main", RIVALS, mixed=True),
    Figure("over the read floor", "main", ["floor"]),
    Figure("over the read floor, small", "main", ["floor"], lambda r: r.is_small),
    Figure(
        "over the default plan, M ≤ 64", "main", ["splitk"], lambda r: r.size.m <= 64
    ),
    Figure("extra: over cuBLASLt", "extra", keep=lambda r: r.size.m < 4096),
    Figure("extra: over cuBLASLt, unsplit", "extra", keep=lambda r: r.size.m >= 4096),
    Figure("types: over CUTLASS", "types", ["cutlass"]),
    Figure("random: over cuBLASLt", "random"),
    Figure("random: over cuBLASLt, mixed", "random", mixed=True),
    Figure(
        "random: over cuBLASLt, M ≤ 64, mixed",
        "random",
        keep=lambda r: r.size.m <= 64,
        mixed=True,
    ),
    Figure(
        "random: over cuBLASLt, M > 64, mixed",
        "random",
        keep=lambda r: r.size.m > 64,
        mixed=True,
    ),
    Figure(
        "random: over the read floor, small", "random", ["floor"], lambda r: r.is_small
    ),
    Figure(
        "random: over the tuned plan, mixed", "random", ["splitk-tuned"], mixed=True
    ),
    Figure("tall: over cuBLASLt, mixed", "tall", mixed=True),
    Figure("given: over cuBLASLt", "given"),
)


def _feature_costs(results: Sequence[Result]) -> Iterator[str]:
    times = {
        r.name: r.back_to_back["splitk"]
        for r in results
        if r.set == "features" and "splitk" in r.back_to_back
    }
    for name, time in times.items():
        bare, _, feature = name.partition("+")
        if feature and bare in times:
            yield f"{feature} at {bare} costs {time / times[bare] - 1:+.1%}\n"


def _prediction_errors(results: Sequence[Result]) -> str:
    """The model is fitted to runs that are half mixed."""
    errors = [
        abs(2 * r.predicted[peer] / (r.back_to_back[peer] + r.mixed[peer]) - 1)
        for r in results
        if r.set == "random" and (peer := "splitk") in r.predicted
    ]
    if not errors:
        return ""
    return (
        f"random: predictions are off by {mean(errors):.0%} in the mean "
        f"and {max(errors):.0%} at worst\n"
    )


def summarize(results: Sequence[Result]) -> str:
    ours = [peer for peer in _peers(results) if peer.startswith("splitk")]
    named = [x for x in ours if x not in ("splitk", "splitk-tuned", "splitk-invariant")]
    figures = [*FIGURES, *(Figure(f"over {peer}", "main", [peer]) for peer in named)]
    rows = [[f.title, *(f.cell(results, peer) for peer in ours)] for f in figures]
    header = ["speed-up: geometric mean (worst)", *ours]
    failed = [f"FAILED: {r.name} {peer}\n" for r in results for peer in r.errors]
    sections = [
        ", ".join(dict.fromkeys(result.gpu for result in results)) + "\n",
        _markdown(header, [row for row in rows if any(row[1:])]),
        "".join(_feature_costs(results)),
        _prediction_errors(results),
        "".join(failed),
    ]
    return "\n".join(filter(None, sections))


def tabulate(results: Sequence[Result]) -> str:
    peers = _peers(results)

    def cell(result: Result, peer: str) -> str:
        if peer not in result.back_to_back:
            return "failed" * (peer in result.errors)
        return f"{result.back_to_back[peer]:.2f} / {result.mixed[peer]:.2f}"

    rows = [[r.name, str(r.size), *(cell(r, peer) for peer in peers)] for r in results]
    return _markdown(["µs, back to back / mixed", "MxNxK", *peers], rows)


def plot(results: Sequence[Result], path: Path) -> None:
    """Draws a point for each problem of the set `random`."""
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas(figsize=(8, 3.2), layout="constrained")
    axes = canvas.subplots()
    peer = "splitk-matmul" if "splitk-matmul" in _peers(results) else "splitk"
    for label, marker, has_many in (
        ("1 to 64 rows", "o", False),
        ("more rows", "^", True),
    ):
        points = [
            (r.mixed["cublaslt"], ratio)
            for r in results
            if r.set == "random" and (r.size.m > 64) == has_many
            if (ratio := r.speed_up(peer, ["cublaslt"], mixed=True))
        ]
        if points:
            axes.scatter(*zip(*points, strict=True), 18, marker=marker, label=label)
    axes.axhline(1, color="gray", linewidth=1, zorder=0)
    axes.set_xscale("log")
    axes.set_yscale("log")
    times, ratios = [3, 10, 30, 100, 300], [0.75, 1, 1.5, 2, 3]
    axes.set_xticks(times, map(str, times))
    axes.set_yticks(ratios, [f"{ratio:g}\N{MULTIPLICATION SIGN}" for ratio in ratios])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.set_xlabel(f"cuBLASLt's time in µs, on {results[0].gpu}")
    axes.set_ylabel("splitk's speed-up, mixed")
    axes.legend()
    canvas.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python3 -m benchmarks.report", description=__doc__
    )
    parser.add_argument("csv", type=Path)
    parser.add_argument("--plot", type=Path, metavar="IMAGE", help="such as plot.svg")
    arguments = parser.parse_args()
    results = read(arguments.csv)
    print(summarize(results), tabulate(results), sep="\n", end="")
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
