"""The kernels of ops that are not products."""

import numpy as np
import pytest

import splitk


def add_as_documented(row):
    """The order in docs/arithmetic.md, for a static length."""
    lanes = min(512, 1 << max(0, (len(row) // 16).bit_length() - 1))
    sums = np.zeros(lanes, np.float32)
    for index, term in enumerate(row):
        sums[index // 8 % lanes] += term
    while len(sums) > 1:
        sums = sums[::2] + sums[1::2]
    return sums[0]


def compile_sum(rows, columns, transposed):
    shape = f"{columns}x{rows}" if transposed else f"{rows}x{columns}"
    x, sums = f"tensor<{shape}xf32>", f"tensor<{rows}xf32>"
    return splitk.compile(f"""
        func.func @sum(%x: {x}, %start: {sums}) -> {sums} {{
          %0 = linalg.reduce {{ arith.addf }} ins(%x : {x}) outs(%start : {sums})
              dimensions = [{int(not transposed)}]
          return %0 : {sums}
        }}""")


@pytest.mark.parametrize("columns", [24, 200, 2052])
def test_a_sum_ignores_its_rows_and_their_layout(columns):
    x = np.random.default_rng(0).standard_normal((12, columns), np.float32)
    start = np.zeros(12, np.float32)
    expected = np.array([add_as_documented(row) for row in x])
    misaligned = np.empty(x.size + 1, np.float32)[1:].reshape(x.shape)
    misaligned[:] = x

    any_rows = compile_sum("?", columns, transposed=False)
    for rows in x, misaligned, np.asfortranarray(x):
        np.testing.assert_array_equal(any_rows(rows, start), expected)
    by_column = compile_sum(12, columns, transposed=True)
    np.testing.assert_array_equal(by_column(x.T.copy(), start), expected)
    one_row = compile_sum(1, columns, transposed=False)
    np.testing.assert_array_equal(one_row(x[:1], start[:1]), expected[:1])


def test_the_benchmarks_functions_are_right_and_one_kernel_each():
    pytest.importorskip("torch")
    from benchmarks import plain

    for name in plain.FUNCTIONS:
        case = plain.Case(name, 3, 264, "cpu")
        module = splitk.compile(case.text)
        case.add(module)
        assert module.ptx.count(".entry") == 1, name


@pytest.mark.gpu
@pytest.mark.parametrize("columns", [200, 5120, 40000])
def test_a_gpu_adds_in_the_same_order(columns):
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(0).standard_normal((4, columns), np.float32)
    expected = np.array([add_as_documented(row) for row in x])
    start = torch.zeros(4, device="cuda")
    for transposed in False, True:
        rows = torch.from_numpy(x.T.copy() if transposed else x).cuda()
        sums = compile_sum(4, columns, transposed)(rows, start)
        np.testing.assert_array_equal(sums.cpu().numpy(), expected)
