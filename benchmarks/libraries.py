"""The peers, and the CUDA C++ that each needs. This file needs no PyTorch."""

from collections.abc import Iterator

from . import cutlass
from .nvcc import Library
from .problems import BF16, Problem

SUPPORT = Library("Support.cu")
CUBLASLT = Library("CublasLt.cu", flags=("-lcublasLt",))

PEERS = (
    "splitk-matmul",
    "cublaslt",
    "cublaslt-best",
    "cutlass",
    "triton",
    "decompose-k",
    "floor",
)


def applies(peer: str, problem: Problem) -> bool:
    form = problem.format
    return problem.is_bare and {
        "cutlass": form in cutlass.SWEEPS,
        "splitk-matmul": form == BF16,
        "triton": form.input == "bf16",
        "decompose-k": form.input == "bf16" and problem.size.k % 2 == 0,
        "floor": True,
    }.get(peer, not form.is_interleaved)


def needed_by(peer: str, problem: Problem) -> Iterator[Library]:
    yield SUPPORT
    if peer.startswith("cublaslt"):
        yield CUBLASLT
    if peer == "cutlass":
        yield from (gemm.library for gemm in cutlass.SWEEPS[problem.format])
