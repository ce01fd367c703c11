"""Times splitk and its peers on one GPU, and writes a CSV."""

import argparse
import csv
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from . import builds, cutlass, kernels, libraries, nvcc, report
from .builds import Compiled
from .kernels import Options
from .problems import Problem, problem_sets, sized
from .worker import Failure, Worker, starmap

# Importing PyTorch from a cold disk is slow.
START_SECONDS = 180
COMPILE_SECONDS = 120
# Without a GPU to ask, as many as an H100 has room for.
LARGEST_CLUSTER = 16


class Job(NamedTuple):
    set: str
    problem: Problem
    peer: str
    # For this build's columns.
    options: Options | None = None
    # For another build's: the file of its kernels.
    saved: Path | None = None


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m benchmarks", description=__doc__)
    add = parser.add_argument
    peers = ["splitk", *libraries.PEERS]
    add("-o", "--output", type=Path, default=Path("build/benchmark.csv"))
    add("--sets", nargs="*", choices=list(problem_sets()), default=["main"])
    add("--only", nargs="+", default=["*"], metavar="GLOB", help="names to keep")
    add(
        "--sizes",
        nargs="+",
        type=sized,
        default=[],
        metavar="MxNxK",
        help="more bf16 problems",
    )
    add("--seed", type=int, default=0, help="of the random set")
    add("--peers", nargs="*", choices=peers, default=peers)
    add("--tuning-file", default="", help="adds the column splitk-tuned")
    add("--tune", action="store_true", help="fill the tuning file first")
    add("--batch-invariant", action="store_true", help="adds splitk-invariant")
    add("--pin", nargs=2, action="append", default=[], metavar=("NAME", "FIELDS"),
        help="adds splitk-NAME, with these fields of the plan pinned")  # fmt: skip
    add(
        "--plans",
        type=Path,
        help='a file of lines "GLOB FIELDS", each timed as splitk-LINE',
    )
    add("--load", nargs=2, action="append", default=[], metavar=("NAME", "FILE"),
        help="adds splitk-NAME, with the kernels that --save wrote")  # fmt: skip
    add("--jobs", type=int, default=os.cpu_count(), help="compilers to run at once")
    add("--timeout", type=float, default=60, help="seconds to time or tune one")
    add(
        "--deadline",
        type=float,
        default=float("inf"),
        help="seconds for all of them, and as many for tuning",
    )
    add("--build-for", metavar="CHIP", help="only compile, which needs no GPU")
    add("--save", nargs=2, type=Path, metavar=("DIRECTORY", "FILE"),
        help="compile with the build of splitk in DIRECTORY, into FILE")  # fmt: skip
    arguments = parser.parse_args()
    if arguments.save and not arguments.build_for:
        parser.error("--save needs --build-for")
    for _, file in arguments.load:
        if not os.path.isfile(file):
            parser.error(f"there is no file {file}")
    if arguments.tune and not arguments.tuning_file:
        parser.error("--tune needs --tuning-file")
    return arguments


def _list_problems(arguments: argparse.Namespace) -> Iterator[tuple[str, Problem]]:
    """Yields each with the name of its set."""
    sets = {**problem_sets(arguments.seed), "given": arguments.sizes}
    for name in [*arguments.sets, "given"]:
        for problem in sets[name]:
            if any(fnmatch(problem.name, glob) for glob in arguments.only):
                yield name, problem


def _list_jobs(
    arguments: argparse.Namespace, chip: str, max_cluster_size: int
) -> Iterator[Job]:
    # Cubins are assembled in parallel, whereas the driver takes PTX one by one.
    # But another build's are PTX, and all must go through the same assembler.
    as_cubin = not arguments.load
    default = Options(chip, max_cluster_size=max_cluster_size, as_cubin=as_cubin)
    columns = [("splitk", "*", default)] if "splitk" in arguments.peers else []
    if arguments.tuning_file:
        tuned = replace(default, tuning_file=arguments.tuning_file)
        columns.append(("splitk-tuned", "*", tuned))
    if arguments.batch_invariant:
        columns.append(
            ("splitk-invariant", "*", replace(default, batch_invariant=True))
        )
    for name, fields in arguments.pin:
        columns.append((f"splitk-{name}", "*", replace(default, plan=fields)))
    lines = arguments.plans.read_text().splitlines() if arguments.plans else []
    for number, line in enumerate(lines, 1):
        glob, _, fields = line.strip().partition(" ")
        columns.append((f"splitk-{number}", glob, replace(default, plan=fields)))

    for name, problem in _list_problems(arguments):
        for peer in libraries.PEERS:
            if peer in arguments.peers and libraries.applies(peer, problem):
                yield Job(name, problem, peer)
        for column, glob, options in columns:
            if fnmatch(problem.name, glob):
                yield Job(name, problem, column, options)
        for build, file in arguments.load:
            yield Job(name, problem, f"splitk-{build}", saved=Path(file))


# These two run in the worker, so that only it imports PyTorch and holds the GPU.
def _start(chip: str) -> None:
    from .bench import open_gpu

    open_gpu(chip)


def _measure(chip: str, job: Job, serialized: bytes) -> tuple[float, float, str]:
    from .peers import measure

    return measure(chip, job.problem, job.peer, serialized)


def _warm_matmul(chip: str, problems: list[Problem]) -> None:
    from .peers import warm_matmul

    warm_matmul(chip, problems)


def _build_peers(jobs: list[Job], chip: str, processes: int) -> bool:
    needed = (lib for job in jobs for lib in libraries.needed_by(job.peer, job.problem))
    return nvcc.build_missing(needed, chip, cutlass.INCLUDE, processes)


def _compile(
    jobs: list[Job], chip: str, processes: int
) -> dict[Job, Compiled | Failure]:
    ours = [job for job in jobs if job.options]
    calls = [(job.problem.source, job.options) for job in ours]
    compiled = starmap(kernels.compile_source, calls, processes, COMPILE_SECONDS)
    modules = dict(zip(ours, compiled, strict=True))
    saved = {file: builds.load(file, chip) for file in {j.saved for j in jobs} if file}
    for job in jobs:
        if job.saved:
            missing = Failure(f"{job.saved} lacks this problem for {chip}")
            modules[job] = saved[job.saved].get(job.problem.source, missing)
    return modules


def _describe_plan(explanation: str) -> dict[str, str]:
    patterns = {"config": r"  plan: +(.*)", "predicted_us": r"  predicted: +(\S+)"}
    matches = {name: re.search(text, explanation) for name, text in patterns.items()}
    return {name: match[1] for name, match in matches.items() if match}


def _run(
    worker: Worker,
    job: Job,
    module: Compiled | Failure | None,
    chip: str,
    timeout: float,
) -> dict[str, str]:
    if isinstance(module, Failure):
        return {"error": module.reason}
    row = _describe_plan(module.explanation) if module else {}
    serialized = module.serialized if module else b""
    if failure := worker.call(START_SECONDS, _start, chip):
        sys.exit(f"error: {failure.reason}")
    result = worker.call(timeout, _measure, chip, job, serialized)
    if isinstance(result, Failure):
        return {**row, "error": result.reason}
    back_to_back, mixed, config = result
    times = {"back_to_back_us": f"{back_to_back:.3f}", "mixed_us": f"{mixed:.3f}"}
    return {"config": config, **row, **times}


def _tune_all(worker: Worker, jobs: list[Job], arguments: argparse.Namespace) -> None:
    deadline = time.monotonic() + arguments.deadline
    for _, problem, peer, options, _ in jobs:
        if peer == "splitk-tuned" and time.monotonic() < deadline:
            failure = worker.call(
                arguments.timeout, kernels.tune, problem.source, options
            )
            outcome = failure.reason if failure else "tuned"
            print(f"{problem.name:28} {outcome}", flush=True)


def _save(arguments: argparse.Namespace) -> int:
    (package, file), chip = arguments.save, arguments.build_for
    names = {problem.source: problem.name for _, problem in _list_problems(arguments)}
    calls = [(package.resolve(), source, chip, LARGEST_CLUSTER) for source in names]
    compiled = starmap(builds.compile_with, calls, arguments.jobs, COMPILE_SECONDS)
    modules = {}
    for source, module in zip(names, compiled, strict=True):
        if isinstance(module, Failure):
            print(f"{names[source]}: {module.reason}", file=sys.stderr)
        else:
            modules[source] = module
    if modules:
        builds.save(file, chip, modules)
    return int(len(modules) < len(names))


def _build_only(arguments: argparse.Namespace) -> int:
    chip = arguments.build_for
    jobs = list(_list_jobs(arguments, chip, LARGEST_CLUSTER))
    has_peers = _build_peers(jobs, chip, arguments.jobs)
    modules = _compile(jobs, chip, arguments.jobs)
    failed = {job: m for job, m in modules.items() if isinstance(m, Failure)}
    for job, failure in failed.items():
        print(f"{job.problem.name} {job.peer}: {failure.reason}", file=sys.stderr)
    return int(bool(failed) or not has_peers)


def main() -> int:
    arguments = _parse_arguments()
    if arguments.build_for:
        return _save(arguments) if arguments.save else _build_only(arguments)
    worker = Worker()
    device = worker.call(arguments.timeout, kernels.describe_device, kernels.GPU)
    if isinstance(device, Failure):
        sys.exit(f"error: {device.reason}")
    gpu, chip, max_cluster_size = device

    jobs = list(_list_jobs(arguments, chip, max_cluster_size))
    if arguments.tune:
        _tune_all(worker, jobs, arguments)
    _build_peers(jobs, chip, arguments.jobs)
    modules = _compile(jobs, chip, arguments.jobs)
    if called := [job.problem for job in jobs if job.peer == "splitk-matmul"]:
        worker.call(START_SECONDS + COMPILE_SECONDS, _warm_matmul, chip, called)

    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    failures, deadline = 0, time.monotonic() + arguments.deadline
    with arguments.output.open("w", newline="") as file:
        writer = csv.DictWriter(file, report.COLUMNS, lineterminator="\n")
        writer.writeheader()
        for job in jobs:
            row = {"error": "past the deadline"}
            if time.monotonic() < deadline:
                row = _run(worker, job, modules.get(job), chip, arguments.timeout)
            problem = job.problem
            row |= {"gpu": gpu, "set": job.set, "name": problem.name, "peer": job.peer}
            writer.writerow({**row, **problem.size._asdict(), "format": problem.format})
            file.flush()
            failures += "error" in row
            outcome = row.get("back_to_back_us") or row["error"].partition("\n")[0]
            print(f"{problem.name:28} {job.peer:18} {outcome}", flush=True)
    worker.stop()
    print(report.summarize(report.read(arguments.output)))
    return int(failures > 0)
