"""The sets of products that the benchmark times."""

import random
from dataclasses import dataclass, replace

from splitk import _ir
from splitk._elements import ELEMENTS, Element
from splitk._epilogue import ACTIVATIONS, Epilogue, Value

from .formats import Format, Layout, Shape

BF16 = Format("bf16", "f32", "bf16")

# By their names in MLIR.
TYPES = {x.mlir: x for x in ELEMENTS.values() if x.kind != "unsigned"}
TYPES["i4"] = Element("int4", "i4", 1, "signed")


def matrix(name: str, form: Format, size: Shape, dynamic: str = "") -> _ir.Operand:
    """`name` is "a", "b" or "d". `dynamic` names dimensions, as in "mk"."""
    outer, inner = axes = indices = list(form.axes(name))
    if form.is_interleaved:
        axes = [inner, outer, "group"]
        indices = [f"{inner} floordiv {form.group}", outer, f"{inner} mod {form.group}"]
    sizes = [
        None if axis in dynamic else extent
        for axis, extent in zip(axes, form.stored_shape(name, size), strict=True)
    ]
    return _ir.buffer(TYPES[form.output if name == "d" else form.input], sizes, indices)


@dataclass(frozen=True)
class Problem:
    name: str
    size: Shape
    format: Format = BF16
    bias_gelu: bool = False
    dynamic_m: bool = False

    @property
    def is_bare(self) -> bool:
        """Otherwise only splitk runs it, and its name is "BARE+FEATURE"."""
        return not (self.bias_gelu or self.dynamic_m)

    @property
    def scale(self) -> float:
        """Keeps most integer results unclamped. A power of two, so it is exact."""
        if not self.format.is_interleaved:
            return 1.0
        return 2.0 ** -(7 + self.size.k.bit_length() // 2)

    @property
    def source(self) -> bytes:
        """A function of A, B, the bias if there is one, and D."""
        form, dynamic = self.format, "m" if self.dynamic_m else ""
        a, b, d = (matrix(name, form, self.size, dynamic) for name in "abd")
        e, total, inputs = Epilogue(), Value("%sum", TYPES[form.sum]), []
        value = e.cast(total, TYPES[form.compute])
        if self.bias_gelu:
            inputs.append(_ir.buffer(d.element, [self.size.n], ["n"]))
            bias = e.cast(e.add_input(d.element), value.element)
            value = ACTIVATIONS["gelu"](e, e.apply("arith.addf", value, bias))
        elif form.is_interleaved:
            value = e.apply("arith.mulf", value, self.scale)
        epilogue = e.finish(e.cast(value, d.element))
        return _ir.write_function([a, b], inputs, d, total.element, epilogue)


def sized(size: str, form: Format = BF16, prefix: str = "") -> Problem:
    return Problem(prefix + size, Shape.parse(size), form)


_MODELS = {
    "decode-8b-o-m1": "1x4096x4096",
    "decode-8b-o-m16": "16x4096x4096",
    "decode-8b-down-m1": "1x4096x14336",
    "decode-8b-down-m16": "16x4096x14336",
    "decode-8b-down-m64": "64x4096x14336",
    "decode-70b-tp8-qkv-m8": "8x1280x8192",
    "decode-70b-tp8-qkv-m32": "32x1280x8192",
    "decode-dsv3-qkva-m16": "16x2112x7168",
    "decode-dsv3-qkva-m128": "128x2112x7168",
    "router-dsv3-m1": "1x256x7168",
    "router-dsv3-m16": "16x256x7168",
    "router-dsv3-m128": "128x256x7168",
    "lora-r16-m32": "32x16x4096",
    "lora-r64-m256": "256x64x14336",
    "deep-32-32k": "32x32x32768",
    "deep-64-16k": "64x64x16384",
    "deep-64-256k": "64x64x262144",
    "deep-128-4k": "128x128x4096",
    "deep-128-64k": "128x128x65536",
    "deep-256-32k": "256x256x32768",
    "wgrad-768-16k": "768x768x16384",
    "deepbench-512x8": "8x512x500000",
}


def _features() -> list[Problem]:
    bare = [sized(f"{m}x4096x4096") for m in (1, 16, 64)]
    return [
        *bare,
        *(replace(p, name=f"{p.name}+dynamic-m", dynamic_m=True) for p in bare),
        replace(bare[1], name=f"{bare[1].name}+bias-gelu", bias_gelu=True),
    ]


# N and K of the attention and feed-forward layers of Llama 3 (1B to 70B), Qwen 2.5 and
# 3, Gemma 2 and 3, Mistral, Phi 3 and DeepSeek-V3.
_LAYERS = """
    512x2048 2048x2048 3072x2048 8192x2048 2048x8192 16384x2048 3072x3072 5120x3072
    8192x3072 3072x8192 9216x3072 1024x4096 4096x4096 6144x4096 12288x4096 4096x12288
    14336x4096 4096x14336 28672x4096 1024x8192 8192x8192 10240x8192 28672x8192
    8192x28672 512x3584 3584x3584 18944x3584 3584x18944 6144x2560 9728x2560 2560x9728
    5120x5120 17920x5120 5120x17920 13824x5120 5120x13824 5376x4096 21504x5376
    5376x21504 2304x9216 1536x7168 2112x7168 7168x2048 24576x1536 7168x16384 8960x1536
"""


def _random(seed: int) -> list[Problem]:
    """Real layers by turns with log-uniform sizes, for up to 512 MB of input."""
    rng = random.Random(seed)
    sizes: dict[Shape, None] = {}
    while len(sizes) < 100:
        m = round(2 ** rng.uniform(0, 9))
        n, k = 8 * round(2 ** rng.uniform(1, 12)), 8 * round(2 ** rng.uniform(6, 15))
        if len(sizes) % 2 == 0:
            n, k = map(int, rng.choice(_LAYERS.split()).split("x"))
        if (m + n) * k <= 2**28:
            sizes[Shape(m, n, k)] = None
    return [sized(str(size)) for size in sizes]


def problem_sets(seed: int = 0) -> dict[str, list[Problem]]:
    int8 = Format.interleaved("i8")
    int8_sizes = "64x64x65536 128x128x16384 32x4096x4096 256x256x8192 1024x1024x1024"
    return {
        "main": [Problem(name, Shape.parse(size)) for name, size in _MODELS.items()],
        "extra": [
            *map(sized, ["4x2112x7168", "1x16x4096", "16x8192x3696", "16x28672x4096"]),
            sized("64x64x177147", replace(BF16, b=Layout.ROW), "row-row-"),
            sized(
                "288x288x73728",
                replace(BF16, a=Layout.COLUMN, b=Layout.ROW),
                "col-row-",
            ),
            sized("16x4096x14336", replace(BF16, input="f8E4M3FN"), "fp8-"),
            sized("5120x4096x4096"),
        ],
        "types": [
            *(sized(size, int8, "i8-") for size in int8_sizes.split()),
            *(sized("64x64x65536", Format(t, t, t), f"{t}-") for t in ("f32", "f64")),
        ],
        "features": _features(),
        "random": _random(seed),
        "tall": [
            sized(f"{m}x{layer}")
            for layer in "256x7168 1024x4096 4096x4096 2560x9728 12288x4096".split()
            for m in (700, 1500, 4096)
        ],
    }
