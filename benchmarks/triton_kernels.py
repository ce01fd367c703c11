"""Split-K in Triton, as two kernels.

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
