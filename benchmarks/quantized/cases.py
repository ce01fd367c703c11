"""What is measured, and the least time that it can take."""

import random
from typing import NamedTuple

# Bytes in a microsecond, by a part of the GPU's name.
BANDWIDTHS = {"H100": 3.1e6, "H200": 4.3e6}
LAUNCH_MICROSECONDS = 1.3
INVARIANT = "splitk-invariant"


class Layer(NamedTuple):
    set: str
    name: str
    n: int
    k: int


class Format(NamedTuple):
    # The format in which the peers do the same work.
    rival: str
    # For each weight, with its share of the scales and zero points.
    bits: float
    activation_bytes: int = 2
    peers: tuple[str, ...] = ()


FORMATS = {
    "packed": Format("packed", 4 + 16 / 128, peers=("tinygemm", "marlin", "machete")),
    "gptq": Format("packed", 4 + 20 / 128),
    "awq": Format("packed", 4 + 20 / 128),
    "int8": Format("int8", 8, peers=("marlin", "machete")),
    "fp8": Format("int8", 8),
    "fp8-rows": Format("fp8-rows", 8, 1, ("scaled_mm", "cutlass")),
    "fp8-blocks": Format("fp8-blocks", 8, 1, ("deepgemm", "scaled_mm", "cutlass")),
    "mxfp4": Format("packed", 4 + 8 / 32),
    "nvfp4": Format("packed", 4 + 8 / 16),
    "nf4": Format("packed", 4 + 32 / 64),
    "nf4-nested": Format("packed", 4 + 8 / 64),
    "act-order": Format("packed", 4 + 20 / 128),
}
# These are not PyTorch's own.
OUTSIDE_PEERS = ("marlin", "machete", "cutlass", "deepgemm")
# Tells the worker processes where they are.
FOLDER_VARIABLE = "SPLITK_BENCHMARK_PEERS"


class Job(NamedTuple):
    layer: Layer
    format: str
    column: str


def list_layers(seed: int) -> list[Layer]:
    """Those of Llama 3, and as many others whose sizes all peers take."""
    sizes = {
        "o": (4096, 4096),
        "qkv": (6144, 4096),
        "gate_up": (28672, 4096),
        "down": (4096, 14336),
        "kv": (1024, 4096),
        "o_70b": (8192, 8192),
    }
    generator = random.Random(seed)
    drawn = [[128 * round(2 ** generator.uniform(3, 7)) for _ in "nk"] for _ in sizes]
    return [
        *(Layer("main", name, n, k) for name, (n, k) in sizes.items()),
        *(Layer("random", f"{n}x{k}", n, k) for n, k in drawn),
    ]


def get_floor(job: Job, m: int, bandwidth: float) -> float:
    """Microseconds to read the weight and the activations, and write the result."""
    format_, (_, _, n, k) = FORMATS[job.format], job.layer
    size = n * k * format_.bits / 8 + m * (k * format_.activation_bytes + 2 * n)
    return size / bandwidth + LAUNCH_MICROSECONDS
