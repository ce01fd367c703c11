"""Compiles products before their first call."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeAlias, Unpack

from ._arrays import Array, Layout
from ._cache import Request
from ._core import CompileError
from ._devices import Device
from ._launch import fetch_kernels
from ._matmul import Arguments, Keywords, Problem, drop_locations, read_arguments
from ._options import read_integer

# Takes the number of compiles that are done, and of all.
Counter: TypeAlias = Callable[[int, int], object]


def print_count(done: int, total: int) -> None:
    print(f"[{done}/{total}] compiled", file=sys.stderr, flush=True)


def _set_tokens(call: Arguments, count: int) -> Iterator[Arguments]:
    a, b, c, bias, *others = call.layouts
    assert a

    def resize(x: Layout | None) -> Layout | None:
        if not (x and len(x.shape) == 2 and x.shape[0] == a.shape[0]):
            return x
        (rows, columns), (far, near) = x.shape, x.strides
        # The stride of a single row may be anything, such as NumPy's 0 in `x[None]`.
        far = max(far, columns * abs(near)) if rows == 1 else far
        return x._replace(shape=(count, columns), strides=(far, near))

    if len(a.shape) != 2:
        raise ValueError(f"a must have a row for each token, but has shape {a.shape}")
    if call.quantization and call.quantization[1]:
        others[-1] = resize(others[-1])
    # Beside a single token, an addend's one row may be a token's or serve them all.
    readings = (
        dict.fromkeys([resize(x), x] if a.shape[0] == 1 else [resize(x)])
        for x in (c, bias)
    )
    for addends in itertools.product(*readings):
        layouts = resize(a), b, *addends, *others
        yield call._replace(layouts=layouts, out=resize(call.out))


def list_problems(
    calls: Iterable[Arguments], tokens: Iterable[int]
) -> Iterator[Problem]:
    """Poses each distinct call for each distinct count."""
    counts = sorted({read_integer("a count of tokens", count) for count in tokens})
    if counts and counts[0] < 0:
        raise ValueError(f"a count of tokens cannot be negative, but is {counts[0]}")
    for call in dict.fromkeys(calls):
        for count in counts:
            problems = (x.pose() for x in _set_tokens(call, count))
            yield from (x for x in problems if 0 not in x.shape)


def _load(request: Request, device: Device) -> None:
    try:
        fetch_kernels(request, device).load(device)
    except CompileError as error:
        raise CompileError(drop_locations(str(error))) from None


def compile_problems(problems: Iterable[Problem], progress: Counter | None) -> int:
    return compile_requests(((x.request, x.device) for x in problems), progress)


def compile_requests(
    requests: Iterable[tuple[Request, Device]], progress: Counter | None = None
) -> int:
    """Compiles and loads each distinct one, on all cores."""
    jobs = dict.fromkeys(requests)
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        futures = [pool.submit(_load, *job) for job in jobs]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            if progress:
                progress(done, len(jobs))
    finally:
        # An error or Ctrl-C should not wait for the rest.
        pool.shutdown(wait=False, cancel_futures=True)
    return len(jobs)


def precompile(
    a: Array,
    b: Array,
    tokens: Iterable[int],
    *,
    progress: Counter | None = print_count,
    **keywords: Unpack[Keywords],
) -> int:
    """Compiles and loads what `matmul` needs if `a` has any of `tokens` rows.

    Other matrices with as many rows as `a`, but for `b`, are taken to follow it.
    No array is read or written. Returns the number of compiles that serve these
    calls, including those that the cache had.
    """
    call = read_arguments(a, b, keywords)
    return compile_problems(list_problems([call], tokens), progress)
