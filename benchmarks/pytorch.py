"""Times small PyTorch layers with and without splitk, and a call's time on the host.

Each case compiles in a process of its own, and then they are timed in turn.
"""

import argparse
import csv
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch.nn.functional import linear

import splitk

from .events import let_host_get_ahead, time_replays

DEVICE = "cuda"
BACKENDS = ("inductor", "splitk")
REPLAYS, COPIES = 15, 40
FLUSH_BYTES = 256 << 20

# Each figure's name, and a function that measures it in microseconds.
Timers = dict[str, Callable[[], float]]


def make(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device=DEVICE, dtype=torch.bfloat16)


def check(result: torch.Tensor, expected: torch.Tensor) -> None:
    error = (result.float() - expected.float()).norm() / expected.float().norm()
    if not error < 0.05:
        raise RuntimeError(f"wrong result: the relative error is {error:.3g}")


def capture(run: Callable[[], object]) -> Callable[[], float]:
    """Returns a function that times `run` in a CUDA graph, with L2 flushed."""
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()

    def measure(owner: object) -> float:
        flush = torch.zeros(FLUSH_BYTES // 4, device=DEVICE)
        graph.replay()
        let_host_get_ahead()
        return time_replays(graph.replay, REPLAYS, flush.sum)

    # The graph refers to tensors that only `run` may be keeping alive.
    return partial(measure, run)


def route(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return linear(x, weight).float().sigmoid()


def route_in_f32(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """As the DeepSeek-V3 of `transformers` does it."""
    return linear(x.float(), weight.float()).sigmoid()


def project(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return linear(x, weight)


LAYERS = {
    "router m1": (route, 1, 256, 7168),
    "router m16": (route, 16, 256, 7168),
    "f32 router m16": (route_in_f32, 16, 256, 7168),
    "lora m1": (project, 1, 16, 4096),
    "lora m32": (project, 32, 16, 4096),
}


def prepare_layer(layer: Any, m: int, n: int, k: int, backend: str) -> Timers:
    operands = [(make(m, k), make(n, k) / k**0.5) for _ in range(COPIES)]
    compiled = torch.compile(layer, backend=backend, dynamic=False, fullgraph=True)
    check(compiled(*operands[0]), layer(*operands[0]))
    values = torch.ones(4096, device=DEVICE)
    products = capture(lambda: [compiled(*pair) for pair in operands])
    both = capture(lambda: [(values.neg_(), compiled(*pair)) for pair in operands])
    others = capture(lambda: [values.neg_() for _ in operands])
    return {
        "back to back": lambda: products() / COPIES,
        "mixed": lambda: (both() - others()) / COPIES,
    }


def prepare_layers(backend: str) -> Timers:
    return {
        f"{name}, {figure}": timer
        for name, layer in LAYERS.items()
        for figure, timer in prepare_layer(*layer, backend).items()
    }


def prepare_host(backend: str) -> Timers:
    multiply = splitk.matmul if backend == "splitk" else torch.mm

    def measure(a: torch.Tensor, b: torch.Tensor) -> float:
        torch.set_grad_enabled(b.requires_grad)
        times = []
        # Few enough calls at a time that the GPU's queue never fills.
        for _ in range(50):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(100):
                multiply(a, b)
            times.append((time.perf_counter() - start) / 100)
        return statistics.median(times) * 1e6

    timers: Timers = {}
    for m, n, k in (1, 4096, 4096), (32, 4096, 14336), (16, 256, 7168), (5, 16, 4096):
        a, b = make(m, k), make(n, k).T
        check(multiply(a, b), a @ b)
        timers[f"{m}x{n}x{k}"] = partial(measure, a, b)
        trained = b.detach().requires_grad_()
        timers[f"{m}x{n}x{k} with gradients"] = partial(measure, a, trained)
    return timers


CASES: dict[str, Callable[[str], Timers]] = {
    "layers": prepare_layers,
    "host": prepare_host,
}


def serve(case: str, backend: str, parent: Connection) -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    timers = CASES[case](backend)
    torch.cuda.synchronize()
    parent.send(list(timers))
    while True:
        parent.send(timers[parent.recv()]())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", help=f"a glob over {', '.join(CASES)}")
    parser.add_argument("--timeout", type=float, default=600, help="for compiling")
    arguments = parser.parse_args()
    deadline = time.monotonic() + arguments.timeout

    context = multiprocessing.get_context("spawn")
    cases = [case for case in CASES if fnmatch(case, arguments.only)]
    children, pipes = {}, {}
    for key in [(case, backend) for case in cases for backend in BACKENDS]:
        pipes[key], pipe = context.Pipe()
        children[key] = context.Process(target=serve, args=(*key, pipe))
        children[key].start()
        pipe.close()

    rows = csv.writer(sys.stdout)
    rows.writerow(["case", "figure", "torch_us", "splitk_us", "speed-up"])
    try:
        figures = {}
        for key, pipe in pipes.items():
            try:
                if not pipe.poll(max(0, deadline - time.monotonic())):
                    raise EOFError
                figures[key] = pipe.recv()
            except EOFError:
                print(*key, "failed or ran out of time", file=sys.stderr)
                children[key].kill()
        done = [
            c for c in cases if all((c, backend) in figures for backend in BACKENDS)
        ]
        for case in done:
            for figure in figures[case, "splitk"]:
                times = []
                for backend in BACKENDS:
                    pipes[case, backend].send(figure)
                    times.append(pipes[case, backend].recv())
                ratio = times[0] / times[1]
                rows.writerow([case, figure, *(f"{x:.2f}" for x in [*times, ratio])])
    finally:
        for child in children.values():
            child.kill()
    return int(done != cases)


if __name__ == "__main__":
    sys.exit(main())
