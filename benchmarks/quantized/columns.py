"""splitk and its peers. What they do to rearrange their operands is not timed."""

import importlib
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

import splitk
from splitk import QuantizedActivations, QuantizedWeight

from .cases import FOLDER_VARIABLE, INVARIANT


class Product(NamedTuple):
    # Takes the activations' tensors and then the weight's. It may add rows.
    multiply: Callable[..., Tensor]
    weights: list[Tensor]
    arrange: Callable[..., list[Tensor]] = lambda *tensors: list(tensors)


def _splitk(weight: QuantizedWeight, batch_invariant: bool) -> Product:
    count = len(weight.tensors)
    # The emulator's usual chip has no fp8.
    chip = None if weight.tensors[0].is_cuda else "sm_90a"

    def multiply(*tensors: Tensor) -> Tensor:
        x = (
            tensors[0]
            if len(tensors) == count + 1
            else QuantizedActivations(*tensors[:2])
        )
        return splitk.matmul(
            x,
            QuantizedWeight(weight.description, tensors[-count:]),
            out_dtype=torch.bfloat16,
            batch_invariant=batch_invariant,
            chip=chip,
        )

    return Product(multiply, list(weight.tensors))


def _tinygemm(weight: QuantizedWeight) -> Product:
    words, scales = weight.tensors
    pairs = words.view(torch.uint8)
    tiles = torch._convert_weight_to_int4pack(pairs << 4 | pairs >> 4, 8)
    with_zeros = torch.nn.functional.pad(scales.T[..., None], (0, 1)).contiguous()
    return Product(
        lambda x, w, s: torch._weight_int4pack_mm(x, w, 128, s), [tiles, with_zeros]
    )


@cache
def _load_vllm() -> Any:
    for name in "_C", "_C_stable_libtorch":
        torch.ops.load_library(f"{os.environ[FOLDER_VARIABLE]}/vllm/{name}.abi3.so")
    return torch.ops._C


def _get_unsigned(weight: QuantizedWeight) -> tuple[Tensor, Tensor, int, int]:
    """Words and scales with K first, the bits of a code, and vLLM's id of its type."""
    codes, scales = weight.tensors
    bits = 8 if codes.dtype == torch.int8 else 4
    if bits == 8:
        codes = (codes.view(torch.uint8) ^ 0x80).view(torch.int32)
    mantissa, bias, ieee_nans = bits << 8, 1 << bits - 1 << 17, 1 << 50
    return (
        codes.T,
        scales.T.flatten().view(-1, len(codes)),
        bits,
        mantissa | bias | ieee_nans,
    )


def _marlin(weight: QuantizedWeight) -> Product:
    ops, (k, n) = _load_vllm(), weight.shape
    words, scales, bits, type_ = _get_unsigned(weight)
    no_order = torch.empty(0, dtype=torch.int32)
    tiles = ops.gptq_marlin_repack(words.contiguous(), no_order, k, n, bits, False)
    runs = scales.view((-1, 8, 8) if len(scales) > 1 else (-1, 4, 4, 2))
    scales = runs.transpose(1, 2).contiguous().view(-1, n)
    count = torch.cuda.get_device_properties().multi_processor_count
    locks = torch.zeros(count, dtype=torch.int32)
    # All of K is here, and slices are added in f32, without atomics.
    flags = True, False, True, False

    def multiply(x: Tensor, w: Tensor, s: Tensor) -> Tensor:
        unused = [None] * 5
        return ops.marlin_gemm(
            x, None, w, None, s, *unused, locks, type_, len(x), n, k, *flags
        )

    return Product(multiply, [tiles, scales])


def _machete(weight: QuantizedWeight) -> Product:
    ops, (words, scales, _, type_) = _load_vllm(), _get_unsigned(weight)
    tiles = ops.machete_prepack_B(words, torch.bfloat16, type_, torch.bfloat16)
    group = weight.shape[0] // len(scales)

    def multiply(x: Tensor, w: Tensor, s: Tensor) -> Tensor:
        return ops.machete_mm(x, w, type_, None, s, None, group, None, None, None)

    return Product(multiply, [tiles, scales])


def _arrange_scaled(values: Tensor, scales: Tensor) -> list[Tensor]:
    """Block scales must run along M, which must then be a multiple of 4."""
    if scales.size(1) == 1:
        return [values, scales]
    rows = torch.arange(len(values) + -len(values) % 4).clamp(max=len(values) - 1)
    padded = values.view(torch.uint8)[rows].view(values.dtype)
    return [padded, scales[rows].T.contiguous().T]


def _transpose(weight: QuantizedWeight) -> list[Tensor]:
    codes, scales = weight.tensors
    return [codes.T, scales.view(1, -1) if scales.size(1) == 1 else scales.T]


def _scaled_mm(weight: QuantizedWeight) -> Product:
    def multiply(x: Tensor, x_scales: Tensor, w: Tensor, s: Tensor) -> Tensor:
        return torch._scaled_mm(x, w, x_scales, s, out_dtype=torch.bfloat16)

    codes, scales = _transpose(weight)
    if (blocks := len(scales)) > 1:
        # cuBLAS takes the scales of a column of blocks in fours.
        scales = torch.nn.functional.pad(scales.T, (0, -blocks % 4)).T[:blocks]
    return Product(multiply, [codes, scales], _arrange_scaled)


def _cutlass(weight: QuantizedWeight) -> Product:
    ops = _load_vllm()

    def multiply(x: Tensor, x_scales: Tensor, w: Tensor, s: Tensor) -> Tensor:
        y = x.new_empty((len(x), w.size(1)), dtype=torch.bfloat16)
        ops.cutlass_scaled_mm(y, x, w, x_scales, s, None)
        return y

    return Product(multiply, _transpose(weight), _arrange_scaled)


def _deepgemm(weight: QuantizedWeight) -> Product:
    sys.path.append(os.environ[FOLDER_VARIABLE])
    library = importlib.import_module("deep_gemm")

    def multiply(x: Tensor, x_scales: Tensor, w: Tensor, s: Tensor) -> Tensor:
        y = x.new_empty((len(x), len(w)), dtype=torch.bfloat16)
        library.fp8_gemm_nt((x, x_scales), (w, s), y)
        return y

    def arrange(values: Tensor, scales: Tensor) -> list[Tensor]:
        return [values, library.get_mn_major_tma_aligned_tensor(scales)]

    return Product(multiply, list(weight.tensors), arrange)


COLUMNS: dict[str, Callable[[QuantizedWeight], Product]] = {
    "splitk": partial(_splitk, batch_invariant=False),
    INVARIANT: partial(_splitk, batch_invariant=True),
    "tinygemm": _tinygemm,
    "marlin": _marlin,
    "machete": _machete,
    "scaled_mm": _scaled_mm,
    "cutlass": _cutlass,
    "deepgemm": _deepgemm,
}
