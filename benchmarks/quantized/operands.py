"""Random operands in each format, with the numbers that they stand for."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from splitk import QuantizedWeight

FP8 = torch.float8_e4m3fn
_E2M1 = [sign * x for sign in (1, -1) for x in (0, 0.5, 1, 1.5, 2, 3, 4, 6)]


class Weight(NamedTuple):
    stored: QuantizedWeight
    # Computes the N by K matrix in f32, without splitk.
    decode: Callable[[], Tensor]


def _draw_codes(bits: int, *shape: int) -> Tensor:
    return torch.randint(1 << bits, shape, dtype=torch.uint8)


def _draw_scales(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return ((torch.rand(shape) + 0.5) / 16).to(dtype)


def _spread(scales: Tensor, like: Tensor) -> Tensor:
    """Repeats each over its block of a matrix."""
    for axis, size in enumerate(like.shape):
        scales = scales.repeat_interleave(size // scales.size(axis), axis)
    return scales


def _pack(codes: Tensor, dtype: torch.dtype = torch.int32) -> Tensor:
    """Along the last axis, the first nibble lowest."""
    return (codes[..., ::2] | codes[..., 1::2] << 4).contiguous().view(dtype)


def _make_integers(format_: str, n: int, k: int) -> Weight:
    codes, zeros = _draw_codes(4, n, k), _draw_codes(3, n, k // 128) + 4
    scales = _draw_scales(n, k // 128, dtype=torch.bfloat16)
    groups = torch.arange(k, dtype=torch.int32) // 128
    if format_ == "packed":
        zeros.fill_(8)
        stored = QuantizedWeight.from_compressed_tensors(_pack(codes), scales, (n, k))
    elif format_ == "awq":
        qweight, qzeros = (
            _pack(x.T.unflatten(1, (-1, 4, 2)).mT.flatten(1)) for x in (codes, zeros)
        )
        stored = QuantizedWeight.from_awq(qweight, scales.T.contiguous(), qzeros)
    else:
        groups = groups[torch.randperm(k)] if format_ == "act-order" else groups
        tensors = _pack(codes).T.contiguous(), scales.T.contiguous(), _pack(zeros.T - 1)
        stored = QuantizedWeight.from_gptq(*tensors, groups)
    return Weight(
        stored, lambda: (codes.float() - zeros[:, groups]) * scales[:, groups]
    )


def _make_bytes(format_: str, n: int, k: int) -> Weight:
    if format_ == "int8":
        codes = _draw_codes(8, n, k).view(torch.int8)
        scales = _draw_scales(n, 1, dtype=torch.bfloat16)
        stored = QuantizedWeight.from_int8(codes, scales)
    elif format_ == "fp8-blocks":
        codes, scales = torch.randn(n, k).to(FP8), _draw_scales(n // 128, k // 128)
        stored = QuantizedWeight.from_fp8_blocks(codes, scales)
    else:
        codes, scales = torch.randn(n, k).to(FP8), _draw_scales(n, 1)
        stored = QuantizedWeight.from_fp8(codes, scales)
    return Weight(stored, lambda: codes.float() * _spread(scales, codes))


def _make_nibbles(format_: str, n: int, k: int) -> Weight:
    codes, table = _draw_codes(4, n, k), torch.tensor(_E2M1)
    packed = _pack(codes, torch.uint8)
    if format_ == "mxfp4":
        exponents = _draw_codes(2, n, k // 32) + 122
        scales = torch.exp2(exponents.float() - 127)
        stored = QuantizedWeight.from_mxfp4(packed.view(n, -1, 16), exponents)
    elif format_ == "nvfp4":
        inner, outer = _draw_scales(n, k // 16, dtype=FP8), _draw_scales()
        scales = inner.float() * outer
        stored = QuantizedWeight.from_nvfp4(packed, inner, outer)
    else:
        table, scales = torch.randn(16), _draw_scales(n * k // 64)
        state = {"shape": [n, k], "blocksize": 64, "dtype": "bfloat16"}
        absmax, nested = scales, []
        if format_ == "nf4-nested":
            state |= {"nested_blocksize": 256, "nested_offset": 0.0625}
            absmax = _draw_codes(8, len(scales))
            nested = [_draw_scales(len(scales) // 256), torch.linspace(-1, 1, 256)]
            scales = nested[1][absmax.int()] * nested[0].repeat_interleave(256) + 0.0625
        high_first = (packed << 4 | packed >> 4).view(-1, 1)
        stored = QuantizedWeight.from_nf4(high_first, absmax, table, state, *nested)
    return Weight(
        stored, lambda: table[codes.int()] * _spread(scales.view(n, -1), codes)
    )


WEIGHTS: dict[str, Callable[[int, int], Weight]] = {
    name: partial(make, name)
    for make, names in [
        (_make_integers, ["packed", "gptq", "awq", "act-order"]),
        (_make_bytes, ["int8", "fp8", "fp8-rows", "fp8-blocks"]),
        (_make_nibbles, ["mxfp4", "nvfp4", "nf4", "nf4-nested"]),
    ]
    for name in names
}


def make_activations(format_: str, m: int, k: int) -> tuple[list[Tensor], Tensor]:
    """Returns their tensors, and their numbers in f32."""
    if format_ not in ("fp8-rows", "fp8-blocks"):
        values = torch.randn(m, k, dtype=torch.bfloat16)
        return [values], values.float()
    values = torch.randn(m, k).to(FP8)
    scales = _draw_scales(m, k // 128 if format_ == "fp8-blocks" else 1)
    return [values, scales], values.float() * _spread(scales, values)
