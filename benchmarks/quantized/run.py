"""Times quantized products and their peers on one GPU, and writes a CSV."""

import argparse
import csv
import os
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from splitk import _core

from ..worker import Failure, Worker
from . import report
from .cases import (
    BANDWIDTHS,
    FOLDER_VARIABLE,
    FORMATS,
    INVARIANT,
    OUTSIDE_PEERS,
    Job,
    get_floor,
    list_layers,
)

# The part of the time before the deadline in which checks may begin.
CHECKING_SHARE = 0.65
# For a job that began in time.
GRACE_SECONDS = 5
LATE = "the deadline came first"


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 -m benchmarks.quantized", description=__doc__
    )
    add = parser.add_argument
    peers = dict.fromkeys(peer for x in FORMATS.values() for peer in x.peers)
    columns = ["splitk", *peers, INVARIANT]
    add("-o", "--output", type=Path, default=Path("build/quantized.csv"))
    add("--sets", nargs="+", choices=["main", "random"], default=["main", "random"])
    add("--only", nargs="+", default=["*"], metavar="GLOB", help="layers to keep")
    add("--seed", type=int, default=0, help="of the random set")
    add("--tokens", nargs="+", type=int, default=[1, 16, 64], metavar="M")
    add("--formats", nargs="+", choices=list(FORMATS), default=list(FORMATS))
    add("--columns", nargs="+", choices=columns, default=columns)
    add("--peers-folder", type=Path, help="holds vllm/*.so and deep_gemm/")
    add("--bandwidth", type=float, metavar="TB/S", help="for the floor")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 16), help="processes")
    add("--timeout", type=float, default=120, help="seconds for one job")
    add("--deadline", type=float, default=float("inf"), help="seconds for all of them")
    arguments = parser.parse_args()
    if arguments.peers_folder and not arguments.peers_folder.is_dir():
        parser.error(f"there is no folder {arguments.peers_folder}")
    return arguments


def _list_jobs(arguments: argparse.Namespace) -> list[Job]:
    """Those that a deadline should cut come last."""
    rivals = dict.fromkeys(FORMATS[name].rival for name in arguments.formats)
    pairs = [
        *((name, peer) for name in rivals for peer in FORMATS[name].peers),
        *((name, x) for x in ("splitk", INVARIANT) for name in arguments.formats),
    ]
    jobs = [
        Job(layer, name, column)
        for name, column in pairs
        if column in arguments.columns
        if arguments.peers_folder or column not in OUTSIDE_PEERS
        for layer in list_layers(arguments.seed)
        if layer.set in arguments.sets
        if any(fnmatch(layer.name, glob) for glob in arguments.only)
    ]
    return sorted(jobs, key=lambda job: (job.column == INVARIANT, job.layer.set))


def _call(function: str, *arguments: object) -> Any:
    """Only the workers import PyTorch, which takes seconds."""
    from . import measure

    return getattr(measure, function)(*arguments)


def _check_all(
    jobs: Sequence[Job],
    workers: Sequence[Worker],
    tokens: Sequence[int],
    get_timeout: Callable[[], float],
    is_late: Callable[[], bool],
) -> dict[Job, tuple[Worker, dict[int, str]]]:
    """Each job stays with the worker that has its kernels loaded."""
    # DeepGEMM's compiles take longest.
    waiting = deque(sorted(jobs, key=lambda job: job.column != "deepgemm"))
    checked = {job: (workers[0], dict.fromkeys(tokens, LATE)) for job in jobs}

    def serve(worker: Worker) -> None:
        with suppress(IndexError):
            while not is_late():
                job = waiting.popleft()
                errors = worker.call(get_timeout(), _call, "check", job, tokens)
                if isinstance(errors, Failure):
                    errors = dict.fromkeys(tokens, errors.reason)
                checked[job] = worker, errors

    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(serve, workers))
    return checked


def _measure(
    arguments: argparse.Namespace, workers: Sequence[Worker]
) -> Iterator[tuple[Job, int, float | str]]:
    start, tokens = time.monotonic(), arguments.tokens

    def get_timeout(share: float = 1) -> float:
        left = start + share * arguments.deadline - time.monotonic()
        return float(min(arguments.timeout, max(left, 0) + GRACE_SECONDS))

    def is_late(share: float = 1) -> bool:
        return bool(time.monotonic() - start > share * arguments.deadline)

    jobs = _list_jobs(arguments)
    checked = _check_all(
        jobs,
        workers,
        tokens,
        partial(get_timeout, CHECKING_SHARE),
        partial(is_late, CHECKING_SHARE),
    )
    print(f"checked in {time.monotonic() - start:.0f} s", file=sys.stderr)
    for job, (worker, errors) in checked.items():
        times: Any = Failure(LATE)
        if (right := [m for m in tokens if m not in errors]) and not is_late():
            times = worker.call(get_timeout(), _call, "time", job, right)
        if isinstance(times, Failure):
            times = dict.fromkeys(right, times.reason)
        for m in tokens:
            yield job, m, errors[m] if m in errors else times[m]
    print(f"done in {time.monotonic() - start:.0f} s", file=sys.stderr)


def _find_bandwidth() -> float:
    name = _core.Device.open_gpu(0).name
    print(name, file=sys.stderr)
    for part, bandwidth in BANDWIDTHS.items():
        if part in name:
            return bandwidth
    sys.exit(f"the bandwidth of {name} is not known: give --bandwidth")


def main() -> int:
    arguments = _parse_arguments()
    bandwidth = arguments.bandwidth * 1e6 if arguments.bandwidth else _find_bandwidth()
    if arguments.peers_folder:
        os.environ[FOLDER_VARIABLE] = str(arguments.peers_folder.resolve())
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    workers, failures = [Worker() for _ in range(arguments.jobs)], Counter[str]()
    with arguments.output.open("w", newline="", buffering=1) as file:
        writer = csv.writer(file)
        writer.writerow(report.FIELDS)
        for job, m, result in _measure(arguments, workers):
            us, error = (
                ("", result) if isinstance(result, str) else (f"{result:.3f}", "")
            )
            floor = f"{get_floor(job, m, bandwidth):.3f}"
            set_, layer, n, k = job.layer
            writer.writerow([set_, layer, m, n, k, *job[1:], us, floor, error])
            if error:
                failures[
                    error if error == LATE else f"{job.column}, {job.format}: {error}"
                ] += 1
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(Worker.stop, workers))
    for reason, count in failures.items():
        print(f"{count} row(s): {reason}", file=sys.stderr)
    print(report.summarize(arguments.output))
    return 1 if failures else 0
