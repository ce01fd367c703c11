"""Times the replays of a CUDA graph."""

import statistics
from collections.abc import Callable

import torch


def let_host_get_ahead() -> None:
    """Holds the GPU up, so that what is timed next holds none of the host's time."""
    torch.cuda._sleep(20_000_000)


def time_replays(
    replay: Callable[[], object], count: int, flush: Callable[[], object] = lambda: None
) -> float:
    """The median in microseconds. `flush` runs before each replay, untimed."""
    spans = [
        (torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True))
        for _ in range(count)
    ]
    for start, end in spans:
        flush()
        start.record()
        replay()
        end.record()
    torch.cuda.synchronize()
    times: list[float] = [start.elapsed_time(end) for start, end in spans]
    return statistics.median(times) * 1000
