"""Measures plans on a GPU, and keeps the winners for later compiles."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from . import _core
from ._arrays import Library
from ._cache import Request
from ._devices import Device
from ._fork import make_process_local
from ._launch import launches
from ._options import read_integer


class Measurement(NamedTuple):
    """The time of plan number `done` of `total`, or None if the plan failed."""

    problem: str
    plan: str
    done: int
    total: int
    microseconds: float | None


Progress: TypeAlias = Callable[[Measurement], object]


def print_progress(measurement: Measurement) -> None:
    problem, plan, done, total, microseconds = measurement
    if done == 1:
        print(f"tuning {problem}", file=sys.stderr)
    time = "failed" if microseconds is None else f"{microseconds:.2f} us"
    print(f"[{done}/{total}] {time}: {plan}", file=sys.stderr, flush=True)


def _check_candidates(candidates: int | None) -> None:
    if candidates is not None and read_integer("candidates", candidates) < 1:
        raise ValueError(f"candidates must be at least 1, but is {candidates}")


def tune_request(
    request: Request, device: Device, candidates: int | None, progress: Progress | None
) -> list[Measurement]:
    _check_candidates(candidates)
    winners = []

    def report(
        problem: str, plan: str, done: int, total: int, time: float, won: bool
    ) -> None:
        measurement = Measurement(
            problem, plan, done, total, time if time >= 0 else None
        )
        if won:
            winners.append(measurement)
        elif progress:
            progress(measurement)

    path = request.tuning_file
    if path is None:
        raise RuntimeError(
            "there is no home directory in which to keep the winners: set "
            "SPLITK_CACHE_DIR"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    options = request.get_options(device, path)
    try:
        _core.tune(device.handle, request.source, options, int(candidates or 0), report)
    finally:
        launches.clear()
    return winners


class _Autotuner:
    def __init__(self, candidates: int | None, progress: Progress | None) -> None:
        self._candidates, self._progress = candidates, progress
        # Two contests at once would spoil each other's times.
        self._lock = threading.RLock()
        self._seen: set[tuple[Request, Device]] = set()
        self.winners: list[Measurement] = []

    def tune(self, request: Request, device: Device, stream: int) -> None:
        with self._lock:
            if (request, device) in self._seen:
                return
            if device.handle.get_capture(stream):
                raise RuntimeError(
                    "cannot tune while a CUDA graph is captured: run the call once "
                    "before the capture"
                )
            # Nor should the work that the caller has queued run beside it.
            device.handle.synchronize(stream)
            try:
                self.winners += tune_request(
                    request, device, self._candidates, self._progress
                )
            except (ValueError, RuntimeError) as error:
                # Only the compiler knows whether it leaves all to plain kernels.
                if "there is no matrix product to tune" not in str(error):
                    raise
            self._seen.add((request, device))


# The open blocks, in order. They serve all threads, since autograd has its own.
_autotuners: dict[_Autotuner, None] = make_process_local()


def is_autotuning() -> bool:
    return bool(_autotuners)


def tune_if_asked(request: Request, device: Device, library: Library) -> bool:
    """Comes before a call's first launch. Says whether it has winners to use."""
    if not (blocks := list(_autotuners)):
        return False
    blocks[-1].tune(request, device, library.get_stream(device.ordinal))
    return request.is_tuned


@contextmanager
def autotune(
    *, candidates: int | None = None, progress: Progress | None = print_progress
) -> Iterator[list[Measurement]]:
    """Tunes each distinct call that any thread makes in the block, before it runs.

    That covers `matmul`, `grouped_matmul`, their gradients, and the subgraphs of the
    `torch.compile` backend, but not JAX. It gives a list that fills with the winners,
    which the same calls use from then on, in other processes too.
    """
    _check_candidates(candidates)
    tuner = _Autotuner(candidates, progress)
    _autotuners[tuner] = None
    # A warm call would not come by.
    launches.clear()
    try:
        yield tuner.winners
    finally:
        _autotuners.pop(tuner, None)
    if not tuner.winners:
        warnings.warn(
            "nothing was tuned: the block ran no product of splitk's, other than in "
            "JAX or in the replay of a CUDA graph",
            stacklevel=3,
        )
