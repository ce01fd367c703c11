"""Times whole decode steps of `transformers` models, with and without splitk.

The weights are random. Each case compiles in a process of its own, all side by side,
and then they take turns on the GPU. An error is that of the logits against an f64 run.
"""

import argparse
import copy
import csv
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from .worker import Failure, Worker

PROMPT, REPLAYS, GROUP = 128, 21, 128

_FIELDS = (
    "model_type",
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "vocab_size",
)
_SHAPES = {
    "llama-1b": ("llama", 16, 2048, 8192, 32, 8, 64, 128256),
    "qwen3-8b": ("qwen3", 12, 4096, 12288, 32, 8, 128, 151936),
    "qwen3-moe": ("qwen3_moe", 8, 2048, 6144, 32, 4, 128, 151936),
    "gemma-2b": ("gemma", 18, 2048, 16384, 8, 1, 256, 256000),
    "phi3-mini": ("phi3", 12, 3072, 8192, 32, 32, 96, 32064),
    "gpt2": ("gpt2", 12, 768, 3072, 12, 12, 64, 50257),
}
_EXPERTS = {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}
_TINY = dict(zip(_FIELDS[1:], (2, 128, 256, 2, 2, 64, 96), strict=True))
_TINY_EXPERTS = dict(zip(_EXPERTS, (4, 2, 64), strict=True))


class Case(NamedTuple):
    model: str
    batch: int
    # "stock", or how splitk is used: "splitk", "invariant" or "4-bit".
    variant: str
    options: str = ""

    def __str__(self) -> str:
        return f"{self.model}/{self.batch}/{self.variant} {self.options}".strip()


CASES = [
    Case(*fields)
    for fields in [
        *product(["llama-1b"], [1, 16], ["stock", "splitk", "invariant"]),
        *product(["qwen3-8b"], [1, 16], ["stock", "splitk", "invariant", "4-bit"]),
        *product(["qwen3-moe"], [1, 16], ["stock", "splitk"]),
        *product(["gemma-2b", "phi3-mini", "gpt2"], [1], ["stock", "splitk"]),
    ]
]


class Kernel(NamedTuple):
    start: float
    duration: float
    name: str


class Result(NamedTuple):
    time: float
    error: float
    compile_time: float
    layers: int
    kernels: list[Kernel]


def make_config(name: str, is_tiny: bool = False, layers: int | None = None) -> Any:
    from transformers import AutoConfig

    fields: dict[str, Any] = dict(zip(_FIELDS, _SHAPES[name], strict=True))
    fields |= _TINY if is_tiny else {}
    if "moe" in name:
        fields |= _TINY_EXPERTS if is_tiny else _EXPERTS
    fields["num_hidden_layers"] = layers or fields["num_hidden_layers"]
    tokens = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"])
    return AutoConfig.for_model(**fields, **tokens)


def quantize(layers: Any) -> None:
    """Gives each linear layer random 4-bit weights, as GPTQ stores them."""
    import torch

    from splitk import QuantizedWeight
    from splitk.torch import QuantizedLinear

    for name, layer in list(layers.named_modules()):
        if isinstance(layer, torch.nn.Linear):
            n, k = layer.weight.shape
            codes = layer.weight.new_empty(k // 8, n, dtype=torch.int32)
            codes.random_(-(2**31), 2**31)
            scales = layer.weight.new_empty(k // GROUP, n).uniform_(0.003, 0.005)
            weight = QuantizedWeight.from_gptq(codes, scales, None, bits=4)
            layers.set_submodule(name, QuantizedLinear(weight, layer.bias))


class Step:
    """Until its turn, matrices of one shape share memory, so that all cases fit."""

    def __init__(self, case: Case, arguments: argparse.Namespace) -> None:
        import torch
        from torch.nn.modules.module import register_module_parameter_registration_hook
        from transformers import AutoModelForCausalLM, StaticCache

        self.is_emulated = arguments.emulate
        device, length = ("cpu", 2) if self.is_emulated else ("cuda", PROMPT)
        config = make_config(case.model, self.is_emulated, arguments.layers)
        shared: dict[object, Any] = {}

        def share(module: object, name: str, parameter: Any) -> None:
            if parameter is not None and parameter.ndim > 1:
                parameter.data = shared.setdefault(parameter.shape, parameter.data)

        torch.manual_seed(0)
        torch.set_grad_enabled(False)
        with torch.device(device), register_module_parameter_registration_hook(share):
            self.prompt = torch.randint(config.vocab_size, (case.batch, length))
            self.token = torch.randint(config.vocab_size, (case.batch, 1))
            self.position = torch.full((case.batch, 1), length)
            self.model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        self.model.eval()
        if case.variant == "4-bit":
            quantize(self.model.model.layers)
        self.cache = StaticCache(config=config, max_cache_len=2 * PROMPT)
        self.prefill()
        torch.cuda.empty_cache()

        options = json.loads(case.options or "{}")
        if case.variant != "stock":
            options["splitk.batch_invariant"] = case.variant == "invariant"
            options.setdefault("splitk.take_all", self.is_emulated)
        backend = "inductor" if case.variant == "stock" else "splitk"
        began = time.monotonic()
        self.compiled = torch.compile(
            self.run, backend=backend, fullgraph=True, options=options
        )
        self.compiled()
        self.compile_time = time.monotonic() - began

    def prefill(self) -> None:
        self.cache.reset()
        self.model(self.prompt, past_key_values=self.cache, logits_to_keep=1)

    def run(self) -> Any:
        inputs = {"position_ids": self.position, "past_key_values": self.cache}
        return self.model(self.token, **inputs).logits

    def capture(self) -> Callable[[], Any]:
        import torch

        if self.is_emulated:
            return partial(self.compiled)
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            self.compiled()
        with torch.cuda.graph(graph, stream=stream):
            logits = self.compiled()

        def replay() -> Any:
            graph.replay()
            return logits

        return replay

    def time(self, replay: Callable[[], Any]) -> float:
        from .events import let_host_get_ahead, time_replays

        if self.is_emulated:
            return float("nan")
        let_host_get_ahead()
        return time_replays(replay, REPLAYS)

    def list_kernels(self, replay: Callable[[], Any]) -> list[Kernel]:
        """Where there is no GPU, ops stand for kernels."""
        import torch

        kind = "CPU" if self.is_emulated else "CUDA"
        activity = getattr(torch.profiler.ProfilerActivity, kind)
        with torch.profiler.profile(activities=[activity], acc_events=True) as profile:
            replay().cpu()
        return sorted(
            Kernel(x.time_range.start, x.time_range.elapsed_us(), x.name)
            for x in profile.events()
            if x.device_type.name == kind and "DtoH" not in x.name
        )

    def run_in_f64(self) -> Any:
        """Widens one module at a time. The model is of no other use afterwards."""

        def widen(module: Any, *_: object) -> None:
            module.narrow = module._parameters
            module._parameters = {
                name: x if x is None else x.double()
                for name, x in module.narrow.items()
            }

        def restore(module: Any, *_: object) -> None:
            module._parameters = module.narrow

        def multiply(weight: Any, x: Any) -> Any:
            return x @ weight.dequantize("float32").double()

        for module in self.model.modules():
            module.register_forward_pre_hook(widen)
            module.register_forward_hook(restore)
            if hasattr(module, "quantized_weight"):
                module.forward = partial(multiply, module.quantized_weight)
        for layer in self.cache.layers:
            layer.keys, layer.values = layer.keys.double(), layer.values.double()
        self.model.set_experts_implementation("eager")
        return self.run()

    def measure(self) -> Result:
        import torch

        torch.manual_seed(1)
        for parameter in self.model.parameters():
            if parameter.ndim > 1:
                parameter.data = torch.empty_like(parameter).normal_(std=0.02)
        with torch.compiler.set_stance("fail_on_recompile"):
            replay = self.capture()
            self.prefill()
            before = copy.deepcopy(self.cache)
            logits = replay().double()
            duration, kernels = self.time(replay), self.list_kernels(replay)
        self.cache = before
        expected = self.run_in_f64()
        error = float((logits - expected).norm() / expected.norm())
        layers = self.model.config.num_hidden_layers
        return Result(duration, error, self.compile_time, layers, kernels)


# The one step of a worker's process.
_steps: list[Step] = []


def prepare(case: Case, arguments: argparse.Namespace) -> None:
    _steps.append(Step(case, arguments))


def measure() -> Result:
    return _steps.pop().measure()


def print_profile(case: Case, result: Result) -> None:
    """Shows a layer's worth of kernels from the middle, and then the step's totals."""
    kernels, count = result.kernels, len(result.kernels) // result.layers + 1
    shown = kernels[(len(kernels) - count) // 2 :][:count]
    print(f"\n{case}\n   start duration      end")
    for start, duration, name in shown:
        start -= shown[0].start
        print(f"{start:8.1f} {duration:8.1f} {start + duration:8.1f}  {name[:70]}")
    # Kernels overlap, so each is charged for the time by which it ends later.
    totals, counts, end = Counter[str](), Counter[str](), kernels[0].start
    for start, duration, name in kernels:
        name = name.rstrip("_0123456789")[:70]
        totals[name] += round(max(start + duration - end, 0) * 1000)
        counts[name] += 1
        end = max(end, start + duration)
    print("   count  adds us")
    for name, total in totals.most_common(12):
        print(f"{counts[name]:8} {total / 1000:8.1f}  {name}")


def choose_cases(arguments: argparse.Namespace) -> list[Case]:
    chosen = [x for x in CASES if any(fnmatch(str(x), y) for y in arguments.only)]
    stock = [x._replace(variant="stock") for x in chosen]
    return [
        case._replace(options=options)
        for case in CASES
        for options in ["", *arguments.options]
        if case in chosen or (case in stock and not options)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    names = ", ".join(map(str, CASES))
    add("--only", nargs="+", default=["*"], help=f"globs over {names}")
    add(
        "--options",
        nargs="+",
        default=[],
        metavar="JSON",
        help="runs those cases again with each set of options for torch.compile",
    )
    add("--layers", type=int, help="in place of each model's own number")
    add("--profile", action="store_true", help="prints a layer's timeline, in us")
    add("--emulate", action="store_true", help="checks tiny models without a GPU")
    add("--timeout", type=float, default=400, help="for compiling")
    arguments = parser.parse_args()
    if not (cases := choose_cases(arguments)):
        parser.error(f"no case matches {' '.join(arguments.only)}")

    # The cases already fill the cores.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    workers = {case: Worker() for case in cases}

    def start(case: Case) -> Failure | None:
        return workers[case].call(arguments.timeout, prepare, case, arguments)

    with ThreadPoolExecutor(len(cases)) as pool:
        failures = list(pool.map(start, cases))
    rows = csv.writer(sys.stdout)
    rows.writerow(["case", "us", "speed-up", "error", "kernels", "compile_s"])
    results: dict[Case, Result] = {}
    for case, failure in zip(cases, failures, strict=True):
        result: Result | Failure = failure or workers[case].call(60, measure)
        workers[case].stop()
        if isinstance(result, Failure):
            print(f"{case} failed: {result.reason[:500]}", file=sys.stderr)
            continue
        results[case] = result
        stock = results.get(Case(case.model, case.batch, "stock"))
        ratio = f"{stock.time / result.time:.3f}" if stock else ""
        figures = f"{result.time:.0f}", ratio, f"{result.error:.5f}"
        rows.writerow([case, *figures, len(result.kernels), round(result.compile_time)])
        sys.stdout.flush()
    if arguments.profile:
        for case, result in results.items():
            print_profile(case, result)
    return int(len(results) < len(cases))


if __name__ == "__main__":
    sys.exit(main())
