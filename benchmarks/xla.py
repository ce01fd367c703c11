"""Times `splitk.matmul` beside `jnp.dot` under `jax.jit`, in bf16.

One program multiplies by many weights in turn. That spreads JAX's time on the host
over them, and keeps each from staying in L2.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

import splitk

SIZES = ["16x4096x4096", "16x1024x8192", "16x4096x14336", "16x256x7168", "64x64x65536"]
TRIALS, CALLS = 7, 10


def run_layers(multiply: Callable[..., Any], x: Any, weights: Sequence[Any]) -> Any:
    results = []
    for weight in weights:
        # As in a model, XLA may neither merge the products nor overlap them.
        x, d = jax.lax.optimization_barrier((x, multiply(x, weight.T)))
        results.append(d)
    # Each result of a program costs the host some microseconds.
    return jnp.stack(results)


def check(results: Sequence[Any], x: Any, weights: Sequence[Any]) -> None:
    for d, weight in zip(results, weights, strict=True):
        expected = x.astype("float32") @ weight.astype("float32").T
        error = jnp.linalg.norm(d - expected) / jnp.linalg.norm(expected)
        if not error < 0.01:
            raise RuntimeError(f"wrong result: the relative error is {error:.3g}")


def measure(run: Callable[[], object]) -> float:
    """Returns the microseconds of one run, among several that are queued."""
    times = []
    for _ in range(TRIALS):
        start = time.perf_counter()
        for _ in range(CALLS):
            result = run()
        jax.block_until_ready(result)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6 / CALLS


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="MxNxK")
    parser.add_argument("--layers", type=int, default=64)
    options = parser.parse_args(arguments)
    print(f"microseconds for each product on {jax.devices()[0].device_kind}")
    print(f"{'MxNxK':>16}{'jnp.dot':>10}{'splitk':>10}{'speedup':>10}")
    for size in options.sizes:
        m, n, k = map(int, size.split("x"))
        first, *keys = jax.random.split(jax.random.key(0), options.layers + 1)
        x = jax.random.normal(first, (m, k), "bfloat16")
        weights = [jax.random.normal(key, (n, k), "bfloat16") for key in keys]
        times = []
        for multiply in jnp.dot, splitk.matmul:
            run = partial(jax.jit(partial(run_layers, multiply)), x, weights)
            check(run(), x, weights)
            times.append(measure(run) / options.layers)
        peer, own = times
        print(f"{size:>16}{peer:10.2f}{own:10.2f}{peer / own:10.2f}")


if __name__ == "__main__":
    main()
