"""`matmul` on NumPy arrays. Small integers make every sum exact."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import splitk

BF16 = ml_dtypes.bfloat16


def make(*shape, dtype=np.float16, low=-3):
    return np.random.default_rng(shape).integers(low, 4, shape).astype(dtype)


A, B = make(4, 64), make(64, 8)


def ones(*shape):
    return np.broadcast_to(np.float16(1), shape)


def wide(array):
    return array.astype(np.float64)


def check(a, b, **keywords):
    d = splitk.matmul(a, b, out_dtype=np.float32, **keywords)
    np.testing.assert_array_equal(
        d, (wide(a) @ wide(b)).astype(np.float32), strict=True
    )


@pytest.mark.parametrize(
    ("a_type", "b_type", "d_type"),
    [
        (BF16, BF16, BF16),
        (np.float16, np.float16, np.float16),
        (np.float32, np.float32, np.float32),
        (np.float64, np.float64, np.float64),
        (np.int8, np.int8, np.int32),
        (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float32),
    ],
)
def test_types(a_type, b_type, d_type):
    a, b = make(4, 256, dtype=a_type), make(16, 256, dtype=b_type).T
    d = splitk.matmul(a, b, chip="sm_89")
    assert d.dtype == d_type
    np.testing.assert_array_equal(wide(d), wide((wide(a) @ wide(b)).astype(d_type)))


@pytest.mark.parametrize("b_type", [np.int8, np.uint8])
def test_unsigned_factors(b_type):
    a, b = make(4, 64, dtype=np.uint8, low=0) * 80, make(8, 64, dtype=np.int8).T
    check(a, b.astype(b_type))


VIEWS = {
    "row-major": lambda: (make(8, 128), make(128, 24)),
    "column-major": lambda: (make(128, 8).T, make(24, 128).T),
    "offset": lambda: (make(8, 136)[:, 1:129], make(24, 136)[:, 4:132].T),
    "stepped": lambda: (make(16, 384)[::2, ::3], make(128, 48)[:, ::2]),
    "reversed": lambda: (make(8, 128)[::-1, ::-1], make(24, 128)[::-1].T),
    "broadcast": lambda: (np.broadcast_to(make(128), (8, 128)), make(128, 24)),
    "overlapping": lambda: (sliding_window_view(make(184), 128)[::8], make(128, 24)),
    "constant": lambda: (make(8, 128), np.broadcast_to(np.float16(2), (128, 24))),
    "subclass": lambda: (make(8, 128).view(np.recarray), make(128, 24)),
    "units": lambda: (make(1, 1, 1), make(1, 1)),
    "odd": lambda: (make(3, 131), make(131, 5)),
    "vector-matrix": lambda: (make(128), make(2, 128, 24)),
    "matrix-vector": lambda: (make(2, 8, 128), make(128)),
    "vectors": lambda: (make(128), make(128)),
    "batch": lambda: (make(3, 4, 64), make(3, 64, 8)),
    "batch-of-a": lambda: (make(2, 2, 4, 64), make(64, 8)),
    "batch-with-gaps": lambda: (make(3, 5, 64)[:, :4], make(64, 8)),
    "crossed-batches": lambda: (make(2, 1, 4, 64), make(3, 64, 8)),
    "no-rows": lambda: (make(0, 64), make(64, 8)),
    "no-columns": lambda: (make(4, 64), make(64, 0)),
    "no-batch": lambda: (make(2, 0, 4, 64), make(64, 8)),
    "no-depth": lambda: (make(4, 0), make(0, 8)),
}


@pytest.mark.parametrize("view", VIEWS)
def test_views(view):
    check(*VIEWS[view]())


@pytest.mark.parametrize(
    "view", ["row-major", "offset", "reversed", "broadcast", "overlapping", "batch"]
)
def test_views_on_hopper(view):
    check(*VIEWS[view](), chip="sm_90a")


def test_same_shape_at_another_alignment():
    buffer, b = make(1032), make(128, 8)
    for start in 0, 1:
        check(buffer[start : start + 1024].reshape(8, 128), b)


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_odd_rows_are_read_within_their_extent(dtype):
    # The emulator is lent only the bytes from a view's first element to its last.
    buffer = make(1024, dtype=dtype)
    for start in range(16):
        a = buffer[start : start + 9 * 67].reshape(9, 67)
        check(a, a[::-1].T)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_offsets_beyond_32_bits(chip):
    # Only the pages under the rows are ever touched.
    a = as_strided(np.zeros((8 << 28) + 64, np.int8), (9, 64), (1 << 28, 1))
    a[:] = make(9, 64, dtype=np.int8)
    check(a, a[::-1].T, chip=chip)


@pytest.mark.parametrize("combine", ["parallel", "last_arriver", "cluster", "serial"])
def test_pins(combine):
    a, b = make(4, 1024), make(16, 1024).T
    pins = {"partitions": 4, "combine": combine, "chip": "sm_90a"}
    check(a, b, **pins)
    check(-a, b, **pins)
    explanation = splitk.explain(a, b, **pins)
    assert "partitions = 4" in explanation and f"combine = {combine}" in explanation


def test_scalars_are_not_compiled_in(compiles):
    a, b, c, bias = make(4, 512), make(512, 8), make(8, 4).T, make(8, dtype=np.float32)
    for alpha, beta in (2, -1), (0.5, 3):
        d = splitk.matmul(a, b, c, alpha, beta, bias, partitions=3)
        np.testing.assert_array_equal(d, alpha * wide(a) @ wide(b) + beta * c + bias)
    assert len(compiles) == 1


@pytest.mark.parametrize("shape", [(), (4, 1), (2, 1, 8)])
def test_bias_broadcasts(shape):
    a, b, bias = make(2, 4, 64), make(64, 8), np.asarray(make(*shape) + 5)
    np.testing.assert_array_equal(splitk.matmul(a, b, bias=bias), a @ b + bias)


@pytest.mark.parametrize("beta", [0, -0.0, False])
def test_zero_beta_ignores_c(beta):
    check(make(8, 128), make(128, 24), c=np.full((8, 24), np.nan), beta=beta)


@pytest.mark.parametrize(
    "alpha", [np.nan, np.inf, -0.0, True, 1 << 100, np.int8(2), BF16(2), Fraction(1, 2)]
)
def test_any_real_alpha(alpha):
    d = splitk.matmul(A, B, alpha=alpha, out_dtype=np.float32)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(d, float(alpha) * (wide(A) @ wide(B)))


def test_one_array_in_every_role():
    x = make(8, 8)
    np.testing.assert_array_equal(splitk.matmul(x, x, x, 1, 1, x), x @ x + 2 * x)


def test_wide_addends_keep_their_bits():
    d = splitk.matmul(A, B, np.full((4, 8), 2.0**200), beta=2.0**-200)
    np.testing.assert_array_equal(d, A @ B + 1)
    a, bias = np.full((8, 2047), 127, np.int8), np.full(8, -33016062, np.int32)
    assert (splitk.matmul(a, a.T, bias=bias, out_dtype=np.float32) == 1).all()


ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5)),
    "gelu_tanh": lambda x: (
        x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    ),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
}


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activation(name):
    a, b = make(4, 256) / 64, make(256, 8)
    d = splitk.matmul(a, b, activation=name, out_dtype="float32", partitions=2)
    np.testing.assert_allclose(d, ACTIVATIONS[name](wide(a) @ wide(b)), atol=2e-6)


def test_integer_sum_stays_exact():
    a = np.full((8, 2047), 127, np.int8)
    d = splitk.matmul(a, a.T, bias=np.full(8, 2, np.int32), activation="relu")
    np.testing.assert_array_equal(d, np.full((8, 8), 33016065, np.int32), strict=True)


def test_integer_output_saturates():
    a, b = make(4, 256, dtype=np.int8), make(8, 256, dtype=np.int8).T
    d = splitk.matmul(a, b, alpha=2, out_dtype=np.int8)
    np.testing.assert_array_equal(d, np.clip(2 * wide(a) @ wide(b), -128, 127))


def test_token_counts_share_kernels(compiles):
    b = make(24, 64).T
    for m in 3, 5, 6, 7, 20, 100:
        check(make(m, 64), b)
    assert len(compiles) == 1
    for k in 33, 70, 100:
        check(make(k, 8).T, make(k, 16))
    assert len(compiles) == 2


def test_batch_invariance():
    random = np.random.default_rng(0)
    a = random.standard_normal((100, 2048)).astype(BF16)
    b = random.standard_normal((16, 2048)).astype(BF16).T
    rows = [
        splitk.matmul(x, b, out_dtype=np.float32, batch_invariant=True)[row].tobytes()
        for x, row in [(a[5:6], 0), (a[:7], 5), (a[2:18], 3), (a, 5)]
    ]
    assert len(set(rows)) == 1


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (ValueError, r"\(4, 64\) and \(8, 64\)", {"b": B.T}),
        (
            ValueError,
            r"batches \(2,\) and \(3,\)",
            {"a": make(2, 4, 64), "b": make(3, 64, 8)},
        ),
        (ValueError, "at least one dimension", {"a": np.zeros((), np.float16)}),
        (ValueError, r"bias has shape \(7,\).*\(4, 8\)", {"bias": make(7)}),
        (ValueError, "no c", {"beta": 1}),
        (ValueError, "one of relu.*'swish'", {"activation": "swish"}),
        (ValueError, r"one of \[parallel.*atomic", {"combine": "atomic"}),
        (ValueError, "combine must be one word", {"combine": "serial, stages = 2"}),
        (ValueError, "chip must be one word", {"chip": "sm_80\0"}),
        (ValueError, "chip must be one word", {"chip": ""}),
        (ValueError, r"partitions must be from 1 to \d+, got 0", {"partitions": 0}),
        (
            ValueError,
            r"^[^\n]*K is 2147483648, above the limit of \d+$",
            {"a": ones(1 << 31), "b": ones(1 << 31)},
        ),
        (
            ValueError,
            "too large",
            {"a": ones(1 << 40, 1, 4, 64), "b": ones(1 << 40, 64, 8)},
        ),
        (OverflowError, r"1e\+300 does not fit in a float32", {"alpha": 1e300}),
        (OverflowError, "beta does not fit", {"beta": 10**400}),
        (TypeError, "alpha must be a real number", {"alpha": np.complex64(2 + 1j)}),
        (TypeError, "alpha must be a real number", {"alpha": np.ones(2)}),
        (TypeError, "beta must be a real number, but is '0'", {"beta": "0"}),
        (TypeError, "chip must be a str or None, but is 90", {"chip": 90}),
        (TypeError, r"activation must be a str.*\[\]", {"activation": []}),
        (TypeError, "batch_invariant must be a bool", {"batch_invariant": "False"}),
        (TypeError, "masked", {"b": np.ma.masked_less(B, 0)}),
        (
            ValueError,
            "multiples of 2",
            {"a": np.zeros(513, np.uint8)[1:].view(np.float16)},
        ),
        (TypeError, "an integer, but is 2.5", {"partitions": 2.5}),
        (TypeError, "float16 by float32", {"b": B.astype(np.float32)}),
        (TypeError, "complex64", {"a": A.astype(np.complex64)}),
        (TypeError, ">f2 has the wrong byte order", {"a": A.astype(">f2")}),
        (TypeError, "out_dtype.*int64", {"out_dtype": np.int64}),
        (TypeError, "got a list", {"b": [[1.0]]}),
        (TypeError, "got a NoneType", {"b": None}),
        (splitk.CompileError, "sm_13", {"chip": "sm_13"}),
        (splitk.CompileError, "cluster", {"combine": "cluster", "partitions": 2}),
    ],
)
def test_mistakes(error, message, arguments):
    with pytest.raises(error, match=message):
        splitk.matmul(**{"a": A, "b": B, **arguments})


def test_the_emulator_cannot_be_tuned():
    with pytest.raises(RuntimeError, match="needs a GPU"):
        splitk.tune(A, B)


@pytest.mark.parametrize(
    ("left", "right", "depth"),
    [
        (np.int8(-128), np.int8(-128), 131_072),
        (np.int8(-128), np.int8(-128), 140_001),
        (np.uint8(255), np.uint8(255), 33_026),
        (np.uint8(255), np.int8(-128), 65_794),
    ],
)
def test_long_integer_sums_do_not_wrap(left, right, depth):
    a, b = np.full((2, depth), left), np.full((8, depth), right).T
    exact = int(left) * int(right) * depth
    assert not -(2**31) <= exact < 2**31
    assert (splitk.matmul(a, b, out_dtype=np.float64) == exact).all()
    assert (splitk.matmul(a, b) == np.clip(exact, -(2**31), 2**31 - 1)).all()


def test_long_integer_sums_stay_on_tensor_cores():
    a = np.zeros((8, 140_000), np.int8)
    assert "main_loop = mma" in splitk.explain(a, a.T, out_dtype=np.float32)


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_e4m3_saturates(chip):
    sums = [448, 464, 465, 60_000, np.inf, -465, -np.inf, np.nan, 0.5]
    a, b = np.ones((1, 1), np.float16), np.array([sums], np.float16)
    d = splitk.matmul(a, b, out_dtype=ml_dtypes.float8_e4m3fn, chip=chip)
    np.testing.assert_array_equal(wide(d)[0], np.clip(sums, -448, 448))
