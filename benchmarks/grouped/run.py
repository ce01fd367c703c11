"""Times grouped products, whole expert layers and LoRA's shrink on a GPU.

Each result is checked first. Then one CUDA graph holds up to 40 launches on
different weights, and L2 is flushed before each replay. splitk runs its default
plans. The floor is the time to read the active groups' weights, and one launch.
"""

import argparse
import csv
import importlib
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TextIO

from ..quantized.cases import BANDWIDTHS
from ..worker import Failure, Refusal, Worker, starmap
from .cases import CASES, Case, Tiles, list_peers, list_tiles

# For one call of a worker, which may have to start first.
TIMEOUT = 60


def _call(deadline: float, function: str, *arguments: object) -> Any:
    """Runs in a worker, so that only those wait for PyTorch to load."""
    if time.time() > deadline:
        raise Refusal("the deadline has passed")
    module = importlib.import_module(".measure", __package__)
    return getattr(module, function)(*arguments)


def _list_compiles(
    jobs: list[tuple[Case, str]],
) -> list[tuple[Case, str, Tiles | None]]:
    """No kernel depends on the routing, nor Triton's on more than N's alignment."""
    compiles: dict[object, tuple[Case, str, Tiles | None]] = {}
    for case, peer in jobs:
        if peer == "triton":
            for tiles in list_tiles(case):
                key = case.format, case.n % 16, tiles._replace(slices=tiles.slices > 1)
                compiles.setdefault(key, (case, peer, tiles))
        elif peer != "torch":
            compiles.setdefault((case._replace(routing=""), peer), (case, peer, None))
    return list(compiles.values())


def _compile(
    jobs: list[tuple[Case, str]], workers: int, deadline: float
) -> dict[tuple[Case, str], str]:
    """Returns splitk's plans. What fails here fails again when it is timed."""
    compiles = _list_compiles(jobs)
    calls = [(deadline, "compile_kernels", *each) for each in compiles]
    plans = list(starmap(_call, calls, workers, TIMEOUT))
    return {
        (case._replace(routing=""), peer): plan
        for (case, peer, _), plan in zip(compiles, plans, strict=True)
        if isinstance(plan, str)
    }


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.grouped", description=__doc__
    )
    parser.add_argument(
        "filters",
        nargs="*",
        type=re.compile,
        help="regular expressions, of which one must be found in a row's name, such "
        "as product/qwen3_down/fp8/skewed/16/triton",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=argparse.FileType("w"),
        default=os.devnull,
        help="where to write the rows",
    )
    parser.add_argument(
        "--deadline", type=float, default=300, help="seconds after which nothing starts"
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=min(os.cpu_count() or 1, 15),
        help="processes that compile",
    )
    parser.add_argument(
        "--bandwidth", type=float, help="in TB/s; known for an H100 and an H200"
    )
    return parser.parse_args()


def _write_row(file: TextIO, *fields: object) -> None:
    csv.writer(file).writerow(fields)
    file.flush()


def main() -> int:
    arguments, start = _parse_arguments(), time.time()
    deadline = start + arguments.deadline
    jobs = [
        (case, peer)
        for case in CASES
        for peer in list_peers(case)
        if any(re.search(x, f"{case}/{peer}") for x in arguments.filters or [""])
    ]
    if not jobs:
        sys.exit("no row matches the filters")

    timer = Worker()
    with ThreadPoolExecutor(1) as pool:
        opening = pool.submit(timer.call, TIMEOUT, _call, deadline, "open_gpu")
        plans = _compile(jobs, arguments.jobs, deadline)
        gpu = opening.result()
    if isinstance(gpu, Failure):
        sys.exit(f"cannot open the GPU: {gpu.reason}")
    known = [rate for name, rate in BANDWIDTHS.items() if name in gpu]
    if arguments.bandwidth:
        known = [arguments.bandwidth * 1e6]
    if not known:
        sys.exit(f"the floor on an {gpu} needs --bandwidth")
    print(f"{gpu}; compiled in {time.time() - start:.0f} s", flush=True)

    _write_row(
        arguments.output, *Case._fields, "peer", "floor_us", "us", "over_floor", "note"
    )
    failures = 0
    for case, peer in jobs:
        floor = case.get_floor(known[0])
        left = min(TIMEOUT, deadline - time.time())
        result: tuple[float, str] | Failure = Failure("the deadline has passed")
        if left > 0:
            result = timer.call(left, _call, deadline, "time_peer", case, peer)
        if isinstance(result, Failure):
            failures += 1
            figures, note = ["", ""], " ".join(result.reason.split())[:300]
        else:
            figures = [f"{result[0]:.2f}", f"{result[0] / floor:.3f}"]
            note = result[1] or plans.get((case._replace(routing=""), peer), "")
        _write_row(arguments.output, *case, peer, f"{floor:.2f}", *figures, note)
        summary = "{:>8} us {:>6} x floor".format(*figures) if figures[0] else note
        print(f"{case!s:40} {peer:17}{summary}", flush=True)
    timer.stop()
    print(f"{failures} of {len(jobs)} rows failed; {time.time() - start:.0f} s in all")
    return int(failures > 0)
