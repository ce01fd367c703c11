"""The operands of a grouped case, and each peer's way to multiply them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import silu

import splitk
from examples import expert_layer

from .. import triton_kernels
from .cases import BLOCK, Case, Tiles

HALF, FP8 = torch.bfloat16, torch.float8_e4m3fn

# Returns a row for each token and group, or for a layer one for each token.
Launch = Callable[[], Any]


class Operands(NamedTuple):
    """Weights are G by N by K, as checkpoints store them."""

    x: Tensor
    w: Tensor
    indices: Tensor
    # These are only read by the formats and the suites that have them.
    x_scales: Tensor
    w_scales: Tensor
    logits: Tensor
    down: Tensor


def count_bytes(case: Case) -> int:
    bits = {"bf16": 16, "fp8": 8, "int4": 4}[case.format]
    return (
        case.groups * case.n * case.k * (3 if case.suite == "layer" else 1) * bits // 8
    )


def fill_weights(pool: Tensor, format_: str) -> None:
    for part in pool.split(1 << 30):
        if format_ == "bf16":
            part.view(HALF).uniform_(-1 / 32, 1 / 32)
        else:
            # An e4m3 without its highest bit of exponent is no NaN.
            part.random_().bitwise_and_(0xBF if format_ == "fp8" else 0xFF)


def make_operands(case: Case, weights: Tensor) -> Operands:
    """`weights` are the bytes that `count_bytes` asks for."""
    _, _, format_, _, tokens, n, k, groups, top = case
    device, steps = weights.device, k // BLOCK
    x = torch.randn(tokens, k, device=device).to(FP8 if format_ == "fp8" else HALF)
    w = down = weights.view({"bf16": HALF, "fp8": FP8, "int4": torch.uint8}[format_])
    if case.suite == "layer":
        w, down = w[: 2 * groups * n * k], w[2 * groups * n * k :].view(groups, k, n)
    w = w.view(groups, -1, k // 2 if format_ == "int4" else k)

    def make_scales(*shape: int) -> Tensor:
        return (torch.rand(shape, device=device) + 0.5) / 64

    w_scales = make_scales(groups, n // BLOCK, steps)
    if format_ == "int4":
        w_scales = make_scales(groups, n, steps).to(HALF)
    indices = torch.tensor(case.route(), device=device)
    # No two chosen logits are equal, so that every top-k agrees.
    chosen = (-torch.arange(top, device=device) / 4).expand(tokens, top)
    logits = torch.full((tokens, groups), -8.0, device=device).scatter(
        1, indices, chosen
    )
    x_scales = make_scales(tokens, steps)
    return Operands(x, w, indices.int(), x_scales, w_scales, logits.bfloat16(), down)


def copy_operands(operands: Operands, weights: Tensor) -> Operands:
    """The same values at other addresses, but for the weights, which are these."""
    x, w, indices, x_scales, w_scales, logits, down = operands
    x, indices, x_scales, w_scales, logits = (
        each.clone() for each in (x, indices, x_scales, w_scales, logits)
    )
    weights = weights.view(w.dtype)
    w, down = (
        weights[: w.numel()].view(w.shape),
        weights[-down.numel() :].view(down.shape),
    )
    return Operands(x, w, indices, x_scales, w_scales, logits, down)


def _spread(scales: Tensor, rows: int) -> Tensor:
    return scales.float().repeat_interleave(rows, 0).repeat_interleave(BLOCK, 1)


def compute_expected(case: Case, o: Operands) -> Tensor:
    if case.suite == "layer":
        return expert_layer.run_reference(o.x, o.logits, o.w.mT, o.down.mT, case.top)
    x = o.x.float() * (_spread(o.x_scales, 1) if case.format == "fp8" else 1)
    d = x.new_zeros(case.tokens, case.top, case.n)
    for group in o.indices.unique().tolist():
        w = o.w[group]
        if case.format == "int4":
            codes = torch.stack([w & 15, w >> 4], -1).flatten(1)
            w = (codes.float() - 8) * _spread(o.w_scales[group], 1)
        elif case.format == "fp8":
            w = w.float() * _spread(o.w_scales[group], BLOCK)
        tokens, ranks = torch.where(o.indices == group)
        d[tokens, ranks] = x[tokens] @ w.float().T
    return d.flatten(0, 1)


def sort_rows(indices: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """Returns the rows in the order of their groups, and where each group ends."""
    ordered, order = indices.flatten().sort(stable=True)
    every = torch.arange(groups, device=indices.device, dtype=indices.dtype)
    return order, torch.searchsorted(ordered, every, right=True, out_int32=True)


def _run_torch_layer(o: Operands, top: int) -> Tensor:
    best, indices = o.logits.topk(top)
    weights = best.softmax(-1, dtype=torch.float32).to(HALF)
    order, offsets = sort_rows(indices, len(o.w))
    gate, up = torch._grouped_mm(o.x[order // top], o.w.mT, offsets).chunk(2, -1)
    rows = torch._grouped_mm(silu(gate) * up, o.down.mT, offsets)
    rows = torch.empty_like(rows).index_copy_(0, order, rows).unflatten(0, (-1, top))
    return (weights.unsqueeze(1) @ rows).squeeze(1)


def _run_unfused_layer(o: Operands, top: int) -> Any:
    """The gate and the up projection are two products, so SiLU is an epilogue."""
    indices, weights = expert_layer.compile_router(len(o.w), top)(o.logits)
    w_gate, w_up = o.w.mT.chunk(2, -1)
    gate = splitk.grouped_matmul(o.x, w_gate, indices=indices, activation="silu")
    up = splitk.grouped_matmul(o.x, w_up, indices=indices)
    return splitk.grouped_matmul(
        up, o.down.mT, indices=indices, gate=gate, routing_weights=weights
    )


def _list_tile_rows(case: Case, height: int) -> tuple[list[int], list[int]]:
    """There are as many tiles as the worst routing needs, as in a CUDA graph."""
    flat = [group for route in case.route() for group in route]
    rows, groups = list[int](), list[int]()
    for group in sorted(set(flat)):
        own = [row for row, each in enumerate(flat) if each == group]
        rows += own + [-1] * (-len(own) % height)
        groups += [group] * math.ceil(len(own) / height)
    most = min(len(flat), (len(flat) + case.groups * (height - 1)) // height)
    spare = most - len(groups)
    return rows + [-1] * (spare * height), groups + [-1] * spare


def prepare_triton(case: Case, tiles: Tiles, sets: list[Operands]) -> list[Launch]:
    """Listing each tile's rows is not timed. Zeroing the sums of atomics is."""
    device, is_atomic = sets[0].x.device, tiles.slices > 1
    rows, groups = (
        torch.tensor(each, dtype=torch.int32, device=device)
        for each in _list_tile_rows(case, tiles.m)
    )
    grid = math.ceil(case.n / tiles.n), len(groups), tiles.slices
    make = (
        partial(torch.zeros, dtype=torch.float32)
        if is_atomic
        else partial(torch.empty, dtype=HALF)
    )

    def launch(o: Operands) -> Tensor:
        d = make(case.tokens * case.top, case.n, device=device)
        arrays = o.x, o.w, o.x_scales, o.w_scales, d, rows, groups
        constants = case.format, is_atomic, tiles.m, tiles.n, tiles.k
        triton_kernels.multiply_groups[grid](
            *arrays, case.n, case.k, case.top, *constants, num_stages=tiles.stages
        )
        return d

    return [partial(launch, each) for each in sets]


def has_sorted_rows(case: Case, peer: str) -> bool:
    return case.suite == "product" and peer in ("torch", "splitk-offsets")


def prepare(
    case: Case,
    peer: str,
    o: Operands,
    multiply: Callable[..., Any] = splitk.grouped_matmul,
) -> Launch:
    """For a peer that takes offsets, sorting the rows is not timed."""
    if case.suite == "layer":
        if peer == "splitk":
            arguments = o.x, o.logits, o.w.mT, o.down.mT, case.top
            return partial(expert_layer.run_experts, *arguments)
        run = _run_torch_layer if peer == "torch" else _run_unfused_layer
        return partial(run, o, case.top)
    if has_sorted_rows(case, peer):
        order, offsets = sort_rows(o.indices, case.groups)
        function = torch._grouped_mm if peer == "torch" else multiply
        return partial(function, o.x[order // case.top], o.w.mT, offsets)

    x, w = o.x, o.w.mT
    if case.format == "fp8":
        x = splitk.QuantizedActivations(o.x, o.x_scales)
        w = splitk.QuantizedWeight.from_fp8_blocks(o.w, o.w_scales)
    elif case.format == "int4":
        w = splitk.QuantizedWeight.from_compressed_tensors(
            o.w.view(torch.int32), o.w_scales, (case.n, case.k), group_size=BLOCK
        )
    return partial(
        multiply,
        x,
        w,
        indices=o.indices,
        out_dtype=torch.float32 if case.suite == "lora" else HALF,
        batch_invariant=peer == "splitk-invariant",
    )
