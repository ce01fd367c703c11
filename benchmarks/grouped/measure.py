"""What a worker does with a grouped case: compile it, or check and time it."""

import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache

import torch
from torch import Tensor

import splitk

from ..bench import FLUSH_BYTES, MAX_LAUNCHES, time_graph
from ..worker import Refusal
from . import peers
from .cases import Case, Tiles, list_tiles

DEVICE = "cuda"
POOL_BYTES = 16 << 30
SHORT_REPLAYS, LONG_REPLAYS = 3, 9
# For the norm of the error over the norm of the result.
TOLERANCE = 1e-2


@contextmanager
def _refusing() -> Iterator[None]:
    """Keeps the worker alive, unless its context is lost."""
    try:
        yield
    except Exception as error:
        torch.cuda.synchronize()
        raise Refusal(f"{type(error).__name__}: {error}") from None


def _prepare(
    case: Case, peer: str, tiles: Tiles | None, sets: list[peers.Operands]
) -> list[peers.Launch]:
    if tiles:
        return peers.prepare_triton(case, tiles, sets)
    return [peers.prepare(case, peer, each) for each in sets]


def compile_kernels(case: Case, peer: str, tiles: Tiles | None) -> str:
    """Fills the caches of splitk, Triton and the driver. Returns splitk's plan."""
    with _refusing():
        torch.cuda.empty_cache()
        weights = torch.empty(peers.count_bytes(case), dtype=torch.uint8, device=DEVICE)
        operands = peers.make_operands(case, weights)
        _prepare(case, peer, tiles, [operands])[0]()
        torch.cuda.synchronize()
        if tiles or case.suite == "layer":
            return ""
        text = peers.prepare(case, peer, operands, splitk.explain_grouped)()
    return "; ".join(re.findall(r"kernel: +(.*)", text))


@cache
def _open_pool() -> tuple[Tensor, Tensor]:
    """Returns the memory for weights, and what flushes L2."""
    torch.cuda.set_stream(torch.cuda.Stream())
    pool = torch.empty(POOL_BYTES, dtype=torch.uint8, device=DEVICE)
    return pool, torch.zeros(FLUSH_BYTES // 4, device=DEVICE)


def open_gpu() -> str:
    """Returns its name. What the first case would wait for happens here."""
    square = _open_pool()[1][:256].view(16, 16)
    torch.mm(square, square)
    return str(torch.cuda.get_device_name())


@lru_cache(maxsize=1)
def _fill_pool(format_: str) -> Tensor:
    pool, _ = _open_pool()
    peers.fill_weights(pool, format_)
    return pool


@lru_cache(maxsize=1)
def _open_case(case: Case) -> tuple[list[peers.Operands], Tensor]:
    """Returns the operands of each launch in a graph, and the first one's result."""
    pool, size = _fill_pool(case.format), peers.count_bytes(case)
    torch.cuda.empty_cache()
    count = min(len(pool) // size, MAX_LAUNCHES)
    first, *others = pool[: count * size].split(size)
    operands = peers.make_operands(case, first)
    copies = [peers.copy_operands(operands, weights) for weights in others]
    return [operands, *copies], peers.compute_expected(case, operands)


def time_peer(case: Case, peer: str) -> tuple[float, str]:
    """Returns the microseconds, and for Triton the tiles that were fastest."""
    with _refusing():
        sets, expected = _open_case(case)
        if peers.has_sorted_rows(case, peer):
            expected = expected[peers.sort_rows(sets[0].indices, case.groups)[0]]

        def run(tiles: Tiles | None, replays: int) -> float:
            launches = _prepare(case, peer, tiles, sets)
            difference = launches[0]().float().reshape(expected.shape) - expected
            error = float(difference.norm() / expected.norm())
            if not error <= TOLERANCE:
                raise Refusal(f"wrong result: the relative error is {error:.3g}")
            flush = _open_pool()[1].sum
            return time_graph(operator.call, [[x] for x in launches], flush, replays)

        if peer != "triton":
            return run(None, LONG_REPLAYS), ""
        times, failure = {}, None
        for tiles in list_tiles(case):
            try:
                times[tiles] = run(tiles, SHORT_REPLAYS)
            except Exception as error:
                failure = error
        if failure and not times:
            raise failure
        best = min(times, key=times.__getitem__)
        return run(best, LONG_REPLAYS), str(best)
