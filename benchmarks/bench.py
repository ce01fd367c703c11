"""The buffers of one problem on the GPU, and how a launch is checked and timed."""

import ctypes
import math
from collections.abc import Callable, Sequence
from ctypes import c_bool, c_int, c_size_t, c_void_p
from functools import cache, lru_cache
from typing import NamedTuple

import torch

from .events import time_replays
from .formats import BITS, DIMENSIONS
from .libraries import SUPPORT
from .problems import Problem
from .worker import Refusal

DEVICE = "cuda"
POOL_BYTES = 1536 << 20
WORKSPACE_BYTES = 512 << 20
# Several times the size of L2, and slow enough to hide the host's next call.
FLUSH_BYTES = 256 << 20
MAX_LAUNCHES = 40
SHORT_REPLAYS, LONG_REPLAYS = 3, 15

DTYPES = {
    "i8": torch.int8,
    "f8E4M3FN": torch.float8_e4m3fn,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}
# For the norm of the error over the norm of the result. tf32 fails as f32.
TOLERANCES = {"i8": 0.0, "bf16": 6e-3, "f32": 5e-5, "f64": 1e-12}

# Takes A and B as they are stored, and writes `Bench.d`.
Launch = Callable[[torch.Tensor, torch.Tensor], object]


class Candidate(NamedTuple):
    config: str
    launch: Launch


def time_graph(
    launch: Callable[..., object],
    operands: Sequence[Sequence[torch.Tensor]],
    flush: Callable[[], object],
    replays: int,
) -> float:
    """Microseconds for one of a graph's launches, each on its own operands."""
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(capture_error_mode="relaxed")
    try:
        for each in operands:
            launch(*each)
    finally:
        graph.capture_end()
    # The first replay uploads the graph.
    graph.replay()
    return time_replays(graph.replay, replays, flush) / len(operands)


class Gpu:
    """What all problems share."""

    def __init__(self, chip: str) -> None:
        self.chip = chip
        stream = torch.cuda.Stream()
        torch.cuda.set_stream(stream)
        self.stream: int = stream.cuda_stream
        self.pool, self.workspace, self._flush = (
            torch.zeros(size, dtype=torch.uint8, device=DEVICE)
            for size in (POOL_BYTES, WORKSPACE_BYTES, FLUSH_BYTES)
        )
        self._activations = torch.ones(4096, device=DEVICE)
        self._element = ""
        self._support = ctypes.CDLL(str(SUPPORT.path(chip)))
        self._support.readBytes.argtypes = [c_void_p, c_size_t, c_int, c_bool, c_void_p]
        self._support.halveValues.argtypes = [c_void_p, c_int, c_void_p]
        self._support.readBytes.restype = self._support.halveValues.restype = c_bool
        # A kernel is loaded at its first launch, which must not be timed.
        self.flush()
        self.run_ordinary_kernel()

    def fill_pool(self, element: str) -> None:
        if element == self._element:
            return
        self._element = element
        torch.manual_seed(0)
        for part in self.pool.view(DTYPES[element]).chunk(8):
            if element == "i8":
                part.random_(-127, 128)
            else:
                part.copy_(torch.rand(len(part), device=DEVICE) * 2 - 1)

    def read(self, address: int, size: int, blocks: int, overlap: bool) -> None:
        if not self._support.readBytes(address, size, blocks, overlap, self.stream):
            raise RuntimeError("the kernel that reads memory did not launch")

    def flush(self) -> None:
        self.read(self._flush.data_ptr(), FLUSH_BYTES, 528, False)

    def run_ordinary_kernel(self) -> None:
        values = self._activations
        if not self._support.halveValues(values.data_ptr(), len(values), self.stream):
            raise RuntimeError("the kernel between products did not launch")


class Bench:
    def __init__(self, gpu: Gpu, problem: Problem) -> None:
        self.gpu, self.problem = gpu, problem
        form, size = problem.format, problem.size
        gpu.fill_pool(form.input)

        shapes = [form.stored_shape(matrix, size) for matrix in "ab"]
        lengths = [math.prod(shape) * BITS[form.input] // 8 for shape in shapes]
        spans = [-(-length // 1024) * 1024 for length in lengths]
        self.operand_bytes = sum(spans)
        if self.operand_bytes > POOL_BYTES:
            raise Refusal(f"the operands take more than {POOL_BYTES} bytes")

        def carve(start: int, index: int) -> torch.Tensor:
            raw = gpu.pool[start : start + lengths[index]]
            return raw.view(DTYPES[form.input]).view(shapes[index])

        starts = range(0, POOL_BYTES - self.operand_bytes + 1, self.operand_bytes)
        self.operands = [
            (carve(start, 0), carve(start + spans[0], 1))
            for start in starts[:MAX_LAUNCHES]
        ]
        output = DTYPES[form.output]
        self.d = torch.empty(form.stored_shape("d", size), dtype=output, device=DEVICE)
        self.bias = torch.randn(size.n, device=DEVICE).to(output)
        self.expected = self._compute_expected()

    def as_matrix(self, name: str, stored: torch.Tensor) -> torch.Tensor:
        """A view, unless the matrix is interleaved."""
        form = self.problem.format
        if form.is_interleaved:
            stored = stored.transpose(0, 1).flatten(1)
        return stored if form.axes(name) == DIMENSIONS[name] else stored.T

    def _compute_expected(self) -> torch.Tensor:
        a, b = self.operands[0]
        product = self.as_matrix("a", a.double()) @ self.as_matrix("b", b.double())
        if self.problem.bias_gelu:
            return torch.nn.functional.gelu(product + self.bias.double())
        if self.problem.format.is_interleaved:
            scaled = product.float() * self.problem.scale
            return scaled.round().clamp(-128, 127).double()
        return product

    def check(self, launch: Launch, expected: torch.Tensor) -> None:
        self.d.view(torch.uint8).fill_(0xFF)
        launch(*self.operands[0])
        difference = self.as_matrix("d", self.d.double()) - expected
        error = float(difference.norm() / expected.norm())
        if not error <= TOLERANCES[self.problem.format.output]:
            raise Refusal(f"wrong result: the relative error is {error:.3g}")

    def time(self, launch: Launch, replays: int) -> float:
        return time_graph(launch, self.operands, self.gpu.flush, replays)

    def time_mixed(self, launch: Launch) -> float:
        """As `time`, with an ordinary kernel before each launch, less its cost."""

        def both(a: torch.Tensor, b: torch.Tensor) -> None:
            self.gpu.run_ordinary_kernel()
            launch(a, b)

        alone = self.time(lambda a, b: self.gpu.run_ordinary_kernel(), LONG_REPLAYS)
        return self.time(both, LONG_REPLAYS) - alone

    def pick(
        self, candidates: Sequence[Candidate], expected: torch.Tensor | None
    ) -> Candidate:
        """The fastest in a short run, among those that give `expected`."""
        correct, refusal = [], Refusal("no kernel takes this problem")
        for candidate in candidates:
            try:
                if expected is not None:
                    self.check(candidate.launch, expected)
                correct.append(candidate)
            except Refusal as reason:
                refusal = reason
        if not correct:
            raise refusal
        if len(correct) == 1:
            return correct[0]
        return min(correct, key=lambda c: self.time(c.launch, SHORT_REPLAYS))


@cache
def open_gpu(chip: str) -> Gpu:
    return Gpu(chip)


@lru_cache(maxsize=1)
def open_bench(chip: str, problem: Problem) -> Bench:
    torch.cuda.empty_cache()
    return Bench(open_gpu(chip), problem)
