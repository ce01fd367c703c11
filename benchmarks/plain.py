"""Times the kernels of ops that are not products against Inductor's.

Each function compiles in processes of its own, and then they are timed in turn.
"""

import argparse
import contextlib
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from multiprocessing.connection import Connection
from statistics import geometric_mean

import torch
import torch._dynamo
from torch import Tensor

import splitk

from .bench import time_graph

DECODE = ((1, 2048), (16, 4096), (64, 8192))
LARGE = ((4096, 4096),)
REPLAYS, MOST_COPIES, FLUSH_BYTES = 9, 40, 256 << 20
EPSILON, TOP_K, FP8_MOST = 1e-6, 8, 448.0
DTYPES = {"bf16": torch.bfloat16, "f32": torch.float32}
# The combining op, and what it starts from.
SUM, MAX = ("addf", "0.0"), ("maximumf", "0xFF800000")


@dataclass(frozen=True)
class Value:
    name: str
    # A letter for each axis, which names its loop.
    axes: str
    type: str


class Source:
    """Writes a function with one linalg op for each step, as front ends do."""

    def __init__(self, rows: int, columns: int) -> None:
        self.sizes = {"m": rows, "k": TOP_K, "n": columns}
        self.arguments: list[Value] = []
        self.lines: list[str] = []

    def get_shape(self, value: Value) -> list[int]:
        return [self.sizes[axis] for axis in value.axes]

    def spell(self, value: Value) -> str:
        return f"tensor<{'x'.join([*map(str, self.get_shape(value)), value.type])}>"

    def argument(self, axes: str, type_: str = "bf16") -> Value:
        self.arguments.append(Value(f"%arg{len(self.arguments)}", axes, type_))
        return self.arguments[-1]

    def define(self, text: str, axes: str, type_: str) -> Value:
        value = Value(f"%{len(self.lines)}", axes, type_)
        self.lines.append(f"{value.name} = {text.replace('RESULT', self.spell(value))}")
        return value

    def constant(self, text: str) -> Value:
        return self.define(f"arith.constant dense<{text}> : RESULT", "", "f32")

    def generic(self, inputs: Sequence[Value], output: Value, body: str) -> Value:
        loops = max((value.axes for value in (output, *inputs)), key=len)
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(value.axes)})>"
            for value in (*inputs, output)
        )
        kinds = ", ".join(
            '"parallel"' if loop in output.axes else '"reduction"' for loop in loops
        )
        scalars = "".join(f"%x{i}: {value.type}, " for i, value in enumerate(inputs))
        return self.define(
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
            f" ins({', '.join(value.name for value in inputs)} :"
            f" {', '.join(map(self.spell, inputs))}) outs({output.name} : RESULT) {{"
            f" ^bb0({scalars}%old: {output.type}): %new = {body}"
            f" linalg.yield %new : {output.type} }} -> RESULT",
            output.axes,
            output.type,
        )

    def apply(self, op: str, *inputs: Value) -> Value:
        axes, type_ = max((value.axes for value in inputs), key=len), inputs[0].type
        operands = ", ".join(f"%x{i}" for i in range(len(inputs)))
        empty = self.define("tensor.empty() : RESULT", axes, type_)
        return self.generic(inputs, empty, f"{op} {operands} : {type_}")

    def cast(self, x: Value, type_: str = "f32") -> Value:
        op = "extf" if type_ == "f32" else "truncf"
        empty = self.define("tensor.empty() : RESULT", x.axes, type_)
        return self.generic([x], empty, f"arith.{op} %x0 : {x.type} to {type_}")

    def reduce(self, kind: tuple[str, str], x: Value, kept: str = "m") -> Value:
        start = self.define(f"arith.constant {kind[1]} : f32", "", "f32")
        empty = self.define("tensor.empty() : RESULT", kept, "f32")
        filled = self.define(
            f"linalg.fill ins({start.name} : f32) outs({empty.name} : RESULT)"
            " -> RESULT",
            kept,
            "f32",
        )
        return self.generic([x], filled, f"arith.{kind[0]} %x0, %old : f32")

    def mean(self, x: Value) -> Value:
        count = self.constant(f"{self.sizes['n']}.0")
        return self.apply("arith.divf", self.reduce(SUM, x), count)

    def normalize(self, x: Value) -> Value:
        squares = self.mean(self.apply("arith.mulf", x, x))
        padded = self.apply("arith.addf", squares, self.constant(f"{EPSILON:e}"))
        return self.apply("arith.mulf", x, self.apply("math.rsqrt", padded))

    def finish(self, results: Sequence[Value]) -> str:
        arguments = ", ".join(f"{x.name}: {self.spell(x)}" for x in self.arguments)
        types = ", ".join(map(self.spell, results))
        names = ", ".join(result.name for result in results)
        lines = [*self.lines, f"return {names} : {types}", "}"]
        return "\n".join([f"func.func @f({arguments}) -> ({types}) {{", *lines])


Results = tuple[Tensor, ...]


def write_rms_norm(s: Source, x: Value | None = None) -> list[Value]:
    normal = s.cast(s.normalize(s.cast(x or s.argument("mn"))), "bf16")
    return [s.apply("arith.mulf", normal, s.argument("n"))]


def rms_norm(x: Tensor, weight: Tensor) -> Results:
    wide = x.float()
    scale = torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + EPSILON)
    return ((wide * scale).to(x.dtype) * weight,)


def write_add_norm(s: Source) -> list[Value]:
    total = s.apply("arith.addf", s.argument("mn"), s.argument("mn"))
    return [total, *write_rms_norm(s, total)]


def add_norm(x: Tensor, residual: Tensor, weight: Tensor) -> Results:
    total = x + residual
    return total, *rms_norm(total, weight)


def write_layer_norm(s: Source) -> list[Value]:
    x = s.cast(s.argument("mn"))
    normal = s.normalize(s.apply("arith.subf", x, s.mean(x)))
    scaled = s.apply("arith.mulf", normal, s.cast(s.argument("n")))
    return [s.cast(s.apply("arith.addf", scaled, s.cast(s.argument("n"))), "bf16")]


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Results:
    return (torch.nn.functional.layer_norm(x, x.shape[1:], weight, bias, EPSILON),)


def write_softmax(s: Source) -> list[Value]:
    x = s.cast(s.argument("mn"))
    powers = s.apply("math.exp", s.apply("arith.subf", x, s.reduce(MAX, x)))
    return [s.cast(s.apply("arith.divf", powers, s.reduce(SUM, powers)), "bf16")]


def softmax(x: Tensor) -> Results:
    return (x.softmax(-1),)


def write_quantize(s: Source) -> list[Value]:
    x, most = s.cast(s.argument("mn")), s.constant(f"{FP8_MOST}")
    scale = s.apply("arith.divf", s.reduce(MAX, s.apply("math.absf", x)), most)
    below = s.apply("arith.minimumf", s.apply("arith.divf", x, scale), most)
    within = s.apply("arith.maximumf", below, s.constant(f"{-FP8_MOST}"))
    return [s.cast(within, "f8E4M3FN"), scale]


def quantize(x: Tensor) -> Results:
    scale = x.float().abs().amax(-1) / FP8_MOST
    within = (x.float() / scale[:, None]).clamp(-FP8_MOST, FP8_MOST)
    return within.to(torch.float8_e4m3fn), scale


def write_top_k_sum(s: Source) -> list[Value]:
    terms = s.apply("arith.mulf", s.cast(s.argument("mkn")), s.argument("mk", "f32"))
    total = s.cast(s.reduce(SUM, terms, "mn"), "bf16")
    return [s.apply("arith.addf", total, s.argument("mn"))]


def top_k_sum(experts: Tensor, weights: Tensor, residual: Tensor) -> Results:
    return ((experts * weights[:, :, None]).sum(1).to(residual.dtype) + residual,)


def write_gate(s: Source) -> list[Value]:
    x = s.cast(s.argument("mn"))
    power = s.apply("math.exp", s.apply("arith.negf", x))
    silu = s.apply("arith.divf", x, s.apply("arith.addf", power, s.constant("1.0")))
    return [s.apply("arith.mulf", s.cast(silu, "bf16"), s.argument("mn"))]


def gate(x: Tensor, up: Tensor) -> Results:
    return (torch.nn.functional.silu(x) * up,)


def write_add(s: Source) -> list[Value]:
    return [s.apply("arith.addf", s.argument("mn"), s.argument("mn"))]


def add(x: Tensor, y: Tensor) -> Results:
    return (x + y,)


def write_sum(kept: str, s: Source) -> list[Value]:
    return [s.reduce(SUM, s.cast(s.argument("mn")), kept)]


def row_sum(x: Tensor) -> Results:
    return (x.sum(1, dtype=torch.float32),)


def column_sum(x: Tensor) -> Results:
    return (x.sum(0, dtype=torch.float32),)


def full_sum(x: Tensor) -> Results:
    return (x.sum(dtype=torch.float32),)


FUNCTIONS: dict[str, tuple[Callable[[Source], list[Value]], Callable[..., Results]]] = {
    "rms_norm": (write_rms_norm, rms_norm),
    "add_norm": (write_add_norm, add_norm),
    "layer_norm": (write_layer_norm, layer_norm),
    "softmax": (write_softmax, softmax),
    "quantize": (write_quantize, quantize),
    "top_k_sum": (write_top_k_sum, top_k_sum),
    "gate": (write_gate, gate),
    "add": (write_add, add),
    "row_sum": (partial(write_sum, "m"), row_sum),
    "column_sum": (partial(write_sum, "n"), column_sum),
    "full_sum": (partial(write_sum, ""), full_sum),
}


def check(results: Tensor | Results, expected: Results) -> None:
    results = (results,) if isinstance(results, Tensor) else results
    for result, wanted in zip(results, expected, strict=True):
        error = (result.float() - wanted.float()).norm() / wanted.float().norm()
        if not error < 0.02:
            raise RuntimeError(f"wrong result: the relative error is {error:.3g}")


class Case:
    """A function at one size, compiled by splitk and checked."""

    def __init__(self, name: str, rows: int, columns: int, device: str) -> None:
        self.name, self.size, self.device = name, f"{rows}x{columns}", device
        write, self.function = FUNCTIONS[name]
        self.source = Source(rows, columns)
        self.text = self.source.finish(write(self.source))
        self.launches: list[Callable[..., Tensor | Results]] = []

    def make_arguments(self) -> list[Tensor]:
        return [
            torch.randn(
                self.source.get_shape(x), dtype=DTYPES[x.type], device=self.device
            )
            for x in self.source.arguments
        ]

    def add(self, launch: Callable[..., Tensor | Results]) -> None:
        arguments = self.make_arguments()
        check(launch(*arguments), self.function(*arguments))
        self.launches.append(launch)

    def time(self, flush: Tensor) -> list[float]:
        """Microseconds for each launcher, on inputs that are not in L2."""
        size = sum(x.nbytes for x in self.make_arguments())
        copies = max(2, min(MOST_COPIES, FLUSH_BYTES // size))
        operands = [self.make_arguments() for _ in range(copies)]

        def empty_l2() -> None:
            flush.sum()
            # Lets the host get ahead, so that no span holds its time.
            torch.cuda._sleep(200_000)

        return [time_graph(each, operands, empty_l2, REPLAYS) for each in self.launches]


def work(share: Sequence[tuple[str, int, int]], pipe: Connection) -> None:
    torch.cuda.set_stream(torch.cuda.Stream())
    torch._dynamo.config.recompile_limit = len(share) + 1
    cases = [Case(*each, "cuda") for each in share]
    for case in cases:
        case.add(splitk.compile(case.text))
        case.add(splitk.compile(case.text, plan="overlap = none"))
        case.add(torch.compile(case.function, dynamic=False, fullgraph=True))
    torch.cuda.synchronize()
    pipe.send(None)
    pipe.recv()
    flush = torch.zeros(FLUSH_BYTES // 4, device="cuda")
    pipe.send([(case.name, case.size, *case.time(flush)) for case in cases])
    # Tearing down a process that is done would disturb the next one's times.
    with contextlib.suppress(EOFError):
        pipe.recv()


def parse_size(text: str) -> tuple[int, int]:
    rows, columns = text.split("x")
    return int(rows), int(columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="*", help="a glob for the functions' names")
    parser.add_argument(
        "--sizes", nargs="+", type=parse_size, default=DECODE + LARGE, metavar="MxN"
    )
    parser.add_argument("--jobs", type=int, default=15, help="processes that compile")
    options = parser.parse_args()
    names = [name for name in FUNCTIONS if fnmatch(name, options.only)]
    if not names:
        parser.error(f"--only matches none of {', '.join(FUNCTIONS)}")
    cases = [(name, *size) for name in names for size in options.sizes]

    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    pipes = []
    for job in range(min(options.jobs, len(cases))):
        pipe, other = multiprocessing.Pipe()
        multiprocessing.get_context("spawn").Process(
            target=work, args=(cases[job :: options.jobs], other), daemon=True
        ).start()
        other.close()
        pipes.append(pipe)
    rows = []
    try:
        for pipe in pipes:
            pipe.recv()
        for pipe in pipes:
            pipe.send(None)
            rows += pipe.recv()
    except EOFError:
        sys.exit("a process has failed, with the error above")

    order = [(name, f"{m}x{n}") for name, m, n in cases]
    rows.sort(key=lambda row: order.index(row[:2]))
    print("function    size        splitk  no overlap  inductor  ratio  no overlap")
    for name, size, ours, alone, theirs in rows:
        print(
            f"{name:11} {size:10} {ours:7.2f} {alone:11.2f} {theirs:9.2f}"
            f" {ours / theirs:6.2f} {alone / theirs:11.2f}"
        )
    ratios = [ours / theirs for _, _, ours, _, theirs in rows]
    print(
        f"Times are in microseconds. splitk takes {geometric_mean(ratios):.2f} of"
        f" Inductor's time on average, and {max(ratios):.2f} at worst."
    )


if __name__ == "__main__":
    main()
