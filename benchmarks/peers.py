"""Each contender's candidates for a problem, and their measurement."""

import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_bool, c_int, c_void_p
from functools import partial

import torch

import splitk

from . import cutlass, kernels
from .bench import LONG_REPLAYS, WORKSPACE_BYTES, Bench, Candidate, open_bench, open_gpu
from .formats import Layout, Shape
from .libraries import CUBLASLT
from .problems import Problem
from .worker import Refusal

# Values of `cudaDataType`.
_CUDA_TYPES = {"f32": 0, "f64": 1, "bf16": 14, "f8E4M3FN": 28}
_TRITON_TILES = "16x32x256 16x64x128 32x32x128 64x64x128 128x128x64"


def _count_tiles(size: Shape, block: Shape) -> int:
    return math.ceil(size.m / block.m) * math.ceil(size.n / block.n)


def _partition_counts(size: Shape, block: Shape, choices: list[int]) -> list[int]:
    """Leaves out those that give very few blocks, or very many."""
    tiles = _count_tiles(size, block)
    return [
        count
        for count in choices
        if tiles * count >= 8
        and (count == 1 or tiles * count <= 1100)
        and size.k >= 2 * count * block.k
        and 8 * count * size.m * size.n <= WORKSPACE_BYTES
    ]


def _splitk(bench: Bench, serialized: bytes) -> Iterator[Candidate]:
    gpu = bench.gpu
    rest = [bench.bias, bench.d] if bench.problem.bias_gelu else [bench.d]
    shapes = [t.shape for t in (*bench.operands[0], *rest)]
    call = kernels.prepare_call(kernels.GPU, serialized, shapes)
    offset = math.ceil(call.ticket_bytes / 256) * 256
    if offset + call.scratch_bytes > WORKSPACE_BYTES:
        raise Refusal(f"the workspace takes more than {WORKSPACE_BYTES} bytes")
    # Each launch leaves the tickets zero, so none of the timed ones clears them.
    gpu.workspace[:offset].zero_()
    tickets = gpu.workspace.data_ptr()

    def launch(a: torch.Tensor, b: torch.Tensor) -> None:
        addresses = [t.data_ptr() for t in (a, b, *rest)]
        with kernels.refusing():
            call.run(addresses, gpu.stream, tickets, tickets + offset)

    yield Candidate("", launch)


def _matmul(bench: Bench) -> Iterator[Candidate]:
    def launch(a: torch.Tensor, b: torch.Tensor) -> None:
        splitk.matmul(bench.as_matrix("a", a), bench.as_matrix("b", b), out=bench.d)

    yield Candidate("", launch)


def warm_matmul(chip: str, problems: Sequence[Problem]) -> None:
    """Compiles side by side what `_matmul` would compile one by one."""
    pool = open_gpu(chip).pool.view(torch.bfloat16)

    def warm(problem: Problem) -> None:
        m, n, k = problem.size
        a, b = pool[: m * k].view(m, k), pool[: n * k].view(n, k)
        splitk.precompile(a, b.T, tokens=[m], progress=None)

    with ThreadPoolExecutor() as compilers:
        list(compilers.map(warm, problems))


def _cublaslt(bench: Bench) -> Iterator[Candidate]:
    gpu, form = bench.gpu, bench.problem.format
    library = ctypes.CDLL(str(CUBLASLT.path(gpu.chip)))
    library.selectProduct.argtypes = [*[c_int] * 5, c_bool, c_bool]
    library.multiply.argtypes = [c_int, *[c_void_p] * 5]
    library.multiply.restype = c_bool

    def launch(algorithm: int, a: torch.Tensor, b: torch.Tensor) -> None:
        addresses = (t.data_ptr() for t in (a, b, bench.d, gpu.workspace))
        if not library.multiply(algorithm, *addresses, gpu.stream):
            raise Refusal("cublasLtMatmul failed")

    count = library.selectProduct(
        *bench.problem.size,
        _CUDA_TYPES[form.input],
        _CUDA_TYPES[form.output],
        form.a is Layout.ROW,
        form.b is Layout.ROW,
    )
    for algorithm in range(count):
        config = f"heuristic {algorithm} of {count}, version {library.getVersion()}"
        yield Candidate(config, partial(launch, algorithm))


def _cutlass(bench: Bench) -> Iterator[Candidate]:
    gpu, problem, size = bench.gpu, bench.problem, bench.problem.size

    def launch(
        gemm: cutlass.Gemm, count: int, a: torch.Tensor, b: torch.Tensor
    ) -> None:
        addresses = (t.data_ptr() for t in (a, b, bench.d, bench.d, gpu.workspace))
        arguments = cutlass.Arguments(
            *size, count, problem.scale, 0, *addresses, gpu.stream
        )
        if not cutlass.load(gemm.library, gpu.chip)(arguments):
            raise Refusal("CUTLASS did not launch")

    for gemm in cutlass.SWEEPS[problem.format]:
        if size.k % gemm.width(problem.format.input):
            continue
        if size.n % gemm.width(problem.format.output):
            continue
        choices = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512]
        counts = _partition_counts(size, gemm.tiling.block, choices)
        # Split, an interleaved product would clamp after each slice.
        for count in [1] if problem.format.is_interleaved else counts:
            yield Candidate(f"{gemm.tiling} S={count}", partial(launch, gemm, count))


def _add_slices(partials: torch.Tensor, slices: int, d: torch.Tensor) -> None:
    from .triton_kernels import add_slices

    rows = next(rows for rows in (8, 32, 128) if slices <= rows)
    block = 2048 // rows
    grid = (math.ceil(d.numel() / block),)
    add_slices[grid](partials, d, d.numel(), slices, rows, block)


def _triton(bench: Bench) -> Iterator[Candidate]:
    from .triton_kernels import multiply_slices

    size, partials = bench.problem.size, bench.gpu.workspace.view(torch.float32)

    def multiply(
        block: Shape, count: int, a: torch.Tensor, b: torch.Tensor, warmup: bool = False
    ) -> None:
        strides = (*bench.as_matrix("a", a).stride(), *bench.as_matrix("b", b).stride())
        multiply_slices.run(
            *(a, b, partials if count > 1 else bench.d, *size, *strides, *block),
            grid=(math.ceil(size.m / block.m), math.ceil(size.n / block.n), count),
            warmup=warmup,
            num_stages=4,
            num_warps=8 if block.m > 64 else 4,
        )

    def launch(block: Shape, count: int, a: torch.Tensor, b: torch.Tensor) -> None:
        multiply(block, count, a, b)
        if count > 1:
            _add_slices(partials, count, bench.d)

    blocks = [
        block
        for block in map(Shape.parse, _TRITON_TILES.split())
        if block.m < 2 * max(size.m, 16) and (size.m <= 16 * block.m or block.m == 128)
    ]
    # This launch sets up Triton's driver, which threads must not race to do.
    _add_slices(partials, 2, bench.d)
    with ThreadPoolExecutor() as compilers:
        for block in blocks:
            for count in (1, 2):
                compilers.submit(
                    multiply, block, count, *bench.operands[0], warmup=True
                )
    for block in blocks:
        for count in _partition_counts(size, block, [2**i for i in range(8)]):
            yield Candidate(f"{block} S={count}", partial(launch, block, count))


def _decompose_k(bench: Bench) -> Iterator[Candidate]:
    """A batched product and a Triton sum, which is what Inductor emits."""
    m, n, k = bench.problem.size

    def launch(count: int, a: torch.Tensor, b: torch.Tensor) -> None:
        left = bench.as_matrix("a", a).unflatten(1, (count, -1)).transpose(0, 1)
        right = bench.as_matrix("b", b).unflatten(0, (count, -1))
        _add_slices(torch.bmm(left, right, out_dtype=torch.float32), count, bench.d)

    for count in (2**i for i in range(1, 8)):
        if k % count == 0 and 4 * count * m * n <= WORKSPACE_BYTES:
            yield Candidate(f"S={count}", partial(launch, count))


def _floor(bench: Bench) -> Iterator[Candidate]:
    """Only reads the operands, where B follows A."""

    def launch(blocks: int, overlap: bool, a: torch.Tensor, b: torch.Tensor) -> None:
        bench.gpu.read(a.data_ptr(), bench.operand_bytes, blocks, overlap)

    major, _ = torch.cuda.get_device_capability()
    for overlap in (False, True) if major >= 9 else (False,):
        for blocks in (33, 132, 264, 528, 1056):
            config = f"{blocks} blocks" + ", overlapped" * overlap
            yield Candidate(config, partial(launch, blocks, overlap))


def measure(
    chip: str, problem: Problem, peer: str, serialized: bytes
) -> tuple[float, float, str]:
    """Returns the time back to back, the mixed time and what won the sweep."""
    bench = open_bench(chip, problem)
    sweeps: dict[str, Callable[[Bench], Iterator[Candidate]]] = {
        "splitk-matmul": _matmul,
        "cublaslt": _cublaslt,
        "cublaslt-best": _cublaslt,
        "cutlass": _cutlass,
        "triton": _triton,
        "decompose-k": _decompose_k,
        "floor": _floor,
    }
    sweep = sweeps[peer](bench) if peer in sweeps else _splitk(bench, serialized)
    candidates = list(sweep)[: 1 if peer == "cublaslt" else None]

    expected = None if peer == "floor" else bench.expected
    if peer == "cutlass" and problem.format.is_interleaved:
        # CUTLASS takes the stored B for a shuffled one.
        expected = bench.expected[:, problem.format.shuffled_positions(problem.size.n)]
    config, launch = bench.pick(candidates, expected)
    return bench.time(launch, LONG_REPLAYS), bench.time_mixed(launch), config
