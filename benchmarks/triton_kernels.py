"""Split-K in Triton, as two kernels, and a grouped product.

Annotating a stride as `int` would stop Triton from specialising on a stride of 1.
"""

import triton
import triton.language as tl


@triton.jit(do_not_specialize=["m"])
def multiply_slices(
    a: tl.tensor,
    b: tl.tensor,
    partials: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    a_row_stride: tl.tensor,
    a_depth_stride: tl.tensor,
    b_depth_stride: tl.tensor,
    b_column_stride: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    """The grid's third axis counts the slices, which take K tiles in turn."""
    rows = (tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    columns = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    a_rows = a + rows * a_row_stride
    b_columns = b + columns * b_column_stride
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for tile in range(tl.program_id(2), tl.cdiv(k, BLOCK_K), tl.num_programs(2)):
        depths = tile * BLOCK_K + tl.arange(0, BLOCK_K)
        across, down = depths[None, :], depths[:, None]
        left = tl.load(a_rows + across * a_depth_stride, (rows < m) & (across < k), 0.0)
        right = tl.load(
            b_columns + down * b_depth_stride, (down < k) & (columns < n), 0.0
        )
        total = tl.dot(left, right, total)
    offsets = (tl.program_id(2) * m + rows) * n + columns
    tl.store(partials + offsets, total, (rows < m) & (columns < n))


@triton.jit(do_not_specialize=["slices"])
def add_slices(
    partials: tl.tensor,
    d: tl.tensor,
    count: tl.tensor,
    slices: tl.tensor,
    BLOCK_SLICES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    elements = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    rows = tl.arange(0, BLOCK_SLICES)[:, None]
    mask = (rows < slices) & (elements[None, :] < count)
    values = tl.load(partials + rows * count + elements[None, :], mask, 0.0)
    tl.store(d + elements, tl.sum(values, 0), elements < count)


@triton.jit(do_not_specialize=["top"])
def multiply_groups(
    x: tl.tensor,
    w: tl.tensor,
    x_scales: tl.tensor,
    w_scales: tl.tensor,
    d: tl.tensor,
    tile_rows: tl.tensor,
    tile_groups: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    top: tl.tensor,
    FORMAT: tl.constexpr,
    ATOMIC: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    """Each tile along M has a group and a list of rows, in which -1 is none.

    `w` is G by N by K. BLOCK_K divides K, and is the block of any scales.
    """
    group = tl.load(tile_groups + tl.program_id(1)).to(tl.int64)
    if group < 0:
        return
    rows = tl.load(tile_rows + tl.program_id(1) * BLOCK_M + tl.arange(0, BLOCK_M))
    columns = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    tokens, lines = tl.maximum(rows, 0) // top, group * n + columns % n
    depths, steps = tl.arange(0, BLOCK_K), k // BLOCK_K
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for step in range(tl.program_id(2), steps, tl.num_programs(2)):
        across = step * BLOCK_K + depths[None, :]
        left = tl.load(x + tokens[:, None] * k + across, rows[:, None] >= 0, 0.0)
        if FORMAT == "int4":
            pairs = tl.arange(0, BLOCK_K // 2)[None, :]
            codes = tl.load(
                w + (lines[:, None] * steps + step) * (BLOCK_K // 2) + pairs
            )
            right = tl.interleave(codes & 15, codes >> 4).to(left.dtype) - 8
            scale = tl.load(w_scales + lines * steps + step).to(tl.float32)
            total += tl.dot(left, right.T) * scale[None, :]
        elif FORMAT == "fp8":
            right = tl.load(w + lines[:, None] * k + across)
            block = (group * n + tl.program_id(0) * BLOCK_N) // BLOCK_K
            scale = tl.load(x_scales + tokens * steps + step)
            scale *= tl.load(w_scales + block * steps + step)
            total += tl.dot(left, right.T) * scale[:, None]
        else:
            total = tl.dot(left, tl.load(w + lines[:, None] * k + across).T, total)
    places = d + rows[:, None] * n + columns[None, :]
    mask = (rows[:, None] >= 0) & (columns[None, :] < n)
    if ATOMIC:
        tl.atomic_add(places, total, mask, sem="relaxed")
    else:
        tl.store(places, total, mask)
