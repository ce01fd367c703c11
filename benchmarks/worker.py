"""Runs functions in other processes, so that a crash or a hang costs one case."""

import multiprocessing
import queue
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Refusal(Exception):
    """A failure after which the process and its GPU context are still sound."""


class Failure(NamedTuple):
    reason: str


def _serve(pipe: Connection) -> None:
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), True))
        except Refusal as refusal:
            pipe.send((Failure(str(refusal)), True))
        except Exception as error:
            traceback.print_exc()
            pipe.send((Failure(f"{type(error).__name__}: {error}"), False))


class Worker:
    """One process, which is started again after anything but a `Refusal`."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(
        self, timeout: float, function: Callable[..., T], *arguments: object
    ) -> T | Failure:
        process, pipe = self._running or self._start()
        result: T | Failure = Failure(f"no answer in {timeout:g} s")
        is_sound = False
        try:
            pipe.send((function, arguments))
            if pipe.poll(timeout):
                result, is_sound = pipe.recv()
        except (EOFError, ConnectionError):
            process.join()
            result = Failure(f"the process ended with status {process.exitcode}")
        if not is_sound:
            self.stop()
        return result

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self._running = process, ours
        return self._running

    def stop(self) -> None:
        if self._running:
            process, _ = self._running
            process.kill()
            process.join()
            self._running = None


def starmap(
    function: Callable[..., T],
    calls: Iterable[tuple[Any, ...]],
    jobs: int,
    timeout: float,
) -> Iterator[T | Failure]:
    """Spreads the calls over `jobs` workers, and yields the results in order."""
    workers = [Worker() for _ in range(jobs)]
    idle: queue.LifoQueue[Worker] = queue.LifoQueue()
    for worker in workers:
        idle.put(worker)

    def call(arguments: tuple[Any, ...]) -> T | Failure:
        worker = idle.get()
        try:
            return worker.call(timeout, function, *arguments)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(call, calls)
    for worker in workers:
        worker.stop()
