"""The grouped products to time, their routing and their floors."""

import random
from typing import NamedTuple

from ..quantized.cases import LAUNCH_MICROSECONDS

# The depth that one scale serves, and for fp8 also the width.
BLOCK = 128
BYTES_PER_WEIGHT = {"bf16": 2, "fp8": 1 + 4 / BLOCK**2, "int4": 0.5 + 2 / BLOCK}


class Case(NamedTuple):
    """In the suite "layer", N is an expert's width and K the model's."""

    suite: str
    name: str
    format: str
    routing: str
    tokens: int
    n: int
    k: int
    groups: int
    top: int

    def __str__(self) -> str:
        return "/".join(map(str, self[:5]))

    def route(self) -> list[list[int]]:
        """If skewed, group g is chosen in proportion to 1 / (g + 1)."""
        draw, is_skewed = random.Random(self.tokens), self.routing == "skewed"
        routes = []
        for _ in range(self.tokens):
            rates = [1 / (g + 1) if is_skewed else 1 for g in range(self.groups)]
            arrivals = [draw.expovariate(rate) for rate in rates]
            order = sorted(range(self.groups), key=arrivals.__getitem__)
            routes.append(order[: self.top])
        return routes

    def get_floor(self, bytes_per_microsecond: float) -> float:
        """The microseconds in which one kernel could read the active weights."""
        active = len({group for route in self.route() for group in route})
        weights = active * self.n * self.k * (3 if self.suite == "layer" else 1)
        size = weights * BYTES_PER_WEIGHT[self.format]
        return size / bytes_per_microsecond + LAUNCH_MICROSECONDS


def _vary(
    suite: str,
    format_: str,
    counts: list[int],
    shapes: dict[str, tuple[int, int, int, int]],
) -> list[Case]:
    # One token's groups are all different, whatever the routing.
    return [
        Case(suite, name, format_, routing, tokens, *shape)
        for name, shape in shapes.items()
        for tokens in counts
        for routing in ["uniform", "skewed"][: 1 + (tokens > 1)]
    ]


_PRODUCTS = {
    "qwen3_gate_up": (1536, 2048, 128, 8),
    "qwen3_down": (2048, 768, 128, 8),
    "mixtral_gate_up": (28672, 4096, 8, 2),
}
_LAYERS = {"qwen3": (768, 2048, 128, 8), "mixtral": (14336, 4096, 8, 2)}
_ADAPTERS = {f"rank{rank}": (rank, 4096, 32, 1) for rank in (8, 16, 64)}

CASES = [
    *_vary("product", "bf16", [1, 16, 64], _PRODUCTS),
    *_vary("layer", "bf16", [1, 4, 16], _LAYERS),
    *_vary("lora", "bf16", [1, 16, 128], _ADAPTERS),
    *_vary("product", "fp8", [1, 16, 64], _PRODUCTS),
    *_vary("product", "int4", [1, 16, 64], _PRODUCTS),
]


class Tiles(NamedTuple):
    """One way to run the Triton kernel."""

    m: int
    n: int
    k: int
    stages: int
    slices: int = 1


def list_peers(case: Case) -> list[str]:
    if case.suite == "layer":
        return ["splitk", "splitk-unfused", "torch"]
    if case.suite == "lora":
        return ["splitk", "splitk-invariant", "triton"]
    sorted_rows = ["splitk-offsets", "torch"] if case.format == "bf16" else []
    return ["splitk", *sorted_rows, "triton"]


def list_tiles(case: Case) -> list[Tiles]:
    if case.suite == "lora":
        depths = [(64, 64), (128, 32), (128, 16), (256, 16), (256, 8), (256, 4)]
        return [Tiles(16, 16, k, 3, slices) for k, slices in depths]
    return [
        Tiles(16, 32, BLOCK, 6),
        Tiles(16, 64, BLOCK, 3),
        Tiles(16, 64, BLOCK, 5),
        Tiles(16, 128, BLOCK, 4),
        Tiles(32, 64, BLOCK, 4),
        Tiles(64, 128, BLOCK, 4),
    ]
