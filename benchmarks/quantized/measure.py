"""What a worker process does with a job."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor

from ..bench import DEVICE, FLUSH_BYTES, MAX_LAUNCHES, POOL_BYTES, time_graph
from .cases import Job
from .columns import COLUMNS
from .operands import WEIGHTS, make_activations

REPLAYS = 9
# For the norm of the error over the norm of the result.
TOLERANCE = 1e-2


@cache
def _open_gpu() -> Tensor:
    """Returns a buffer to flush L2 with. The default stream cannot be captured."""
    torch.cuda.set_stream(torch.cuda.Stream())
    buffer = torch.zeros(FLUSH_BYTES // 4, device=DEVICE)
    buffer.sum()
    return buffer


@contextmanager
def _making_operands() -> Iterator[None]:
    _open_gpu()
    torch.manual_seed(0)
    with torch.device(DEVICE):
        yield


def _finish() -> None:
    """After a fault this raises, and so the process is replaced."""
    torch.cuda.synchronize()
    # The other workers need the memory.
    torch.cuda.empty_cache()


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"


def _find_errors(job: Job, tokens: Sequence[int]) -> dict[int, str]:
    weight = WEIGHTS[job.format](job.layer.n, job.layer.k)
    try:
        product = COLUMNS[job.column](weight.stored)
    except Exception as error:
        return dict.fromkeys(tokens, _describe(error))
    matrix, errors = weight.decode(), {}
    for m in tokens:
        tensors, numbers = make_activations(job.format, m, job.layer.k)
        try:
            result = product.multiply(*product.arrange(*tensors), *product.weights)
        except Exception as error:
            errors[m] = _describe(error)
            continue
        expected = numbers @ matrix.T
        distance = float((result[:m] - expected).norm() / expected.norm())
        if not distance <= TOLERANCE:
            errors[m] = f"wrong result: the relative error is {distance:.3g}"
    return errors


def check(job: Job, tokens: Sequence[int]) -> dict[int, str]:
    """Compiles and runs the job. Says why any count of tokens must not be timed."""
    with _making_operands():
        errors = _find_errors(job, tokens)
    _finish()
    return errors


def copy_operands(tensors: Sequence[Tensor], count: int) -> list[tuple[Tensor, ...]]:
    """Each copy has the strides and the alignment of its original."""
    stacks = []
    for x in tensors:
        span = 1 + sum(
            (n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True)
        )
        # Peers read whole lines, so the padding is defined too.
        flat = x.new_zeros((count, span + -span % 512))
        stack = flat.as_strided((count, *x.shape), (flat.size(1), *x.stride()))
        stacks.append(stack.copy_(x).unbind())
    return list(zip(*stacks, strict=True))


def _time(job: Job, tokens: Sequence[int]) -> dict[int, float]:
    with _making_operands():
        weight = WEIGHTS[job.format](job.layer.n, job.layer.k)
        product = COLUMNS[job.column](weight.stored)
        inputs = {
            m: product.arrange(*make_activations(job.format, m, job.layer.k)[0])
            for m in tokens
        }
    size = sum(x.nbytes for x in product.weights)
    count = min(max(POOL_BYTES // size, 2), MAX_LAUNCHES)
    weights, times = copy_operands(product.weights, count), {}
    for m, tensors in inputs.items():
        pairs = zip(copy_operands(tensors, count), weights, strict=True)
        operands = [x + w for x, w in pairs]
        product.multiply(*operands[0])
        times[m] = time_graph(product.multiply, operands, _open_gpu().sum, REPLAYS)
    return times


def time(job: Job, tokens: Sequence[int]) -> dict[int, float]:
    times = _time(job, tokens)
    _finish()
    return times
