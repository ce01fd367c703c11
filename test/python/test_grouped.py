"""`grouped_matmul` on NumPy's arrays and those of other libraries."""

import ml_dtypes
import numpy as np
import pytest

import splitk

G, K, N = 5, 64, 24
CHIPS = ["sm_80", "sm_90a"]


def make(*shape, dtype=np.float16, seed=0):
    """Small integers, whose sums are exact."""
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(dtype)


def route(*shape, dtype=np.int32):
    """Some indices are -1."""
    return np.random.default_rng(shape).integers(-1, G, shape).astype(dtype)


def gather(stack, indices):
    """Gives zeros for an index that is out of range."""
    padded = np.concatenate([stack, np.zeros_like(stack[:1])]).astype(np.float64)
    return padded[np.where((indices >= 0) & (indices < len(stack)), indices, -1)]


def multiply_rows(x, w, indices):
    x = x[:, None] if x.ndim == indices.ndim else x
    return (x.astype(np.float64)[..., None, :] @ gather(w, indices))[..., 0, :]


def assert_equal(d, expected):
    assert d.shape == expected.shape
    np.testing.assert_array_equal(d, expected.astype(d.dtype))


W = make(G, N, K).mT
# The offsets of 11 rows, and the group of each.
OFFSETS = {
    "usual": ([2, 3, 7, 9, 11], "00122223344"),
    "empty groups": ([0, 4, 4, 11, 11], "11113333333"),
    "one group": ([0, 0, 0, 0, 11], "44444444444"),
    "rows left over": ([1, 2, 3, 4, 5], "01234------"),
    "no group has rows": ([0, 0, 0, 0, 0], "-----------"),
    "falling": ([6, 2, 8, -5, 10], "0000002244-"),
    "past the end": ([3, 2**31 - 1, 5, 12, 99], "00011111111"),
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_offsets(dtype, chip):
    x = make(11, K)
    for offsets, groups in OFFSETS.values():
        indices = np.array([-1 if each == "-" else int(each) for each in groups])
        d = splitk.grouped_matmul(x, W, np.array(offsets, dtype), chip=chip)
        assert d.dtype == x.dtype
        assert_equal(d, multiply_rows(x, W, indices))


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_indices(dtype, chip):
    x, limits = make(32, K), np.iinfo(dtype)
    # The last would be a group's number if it were cut to 32 bits.
    wild = np.resize([0, -1, G, limits.max, 3, limits.min, limits.min // 2 + 1], 32)
    for indices in route(32), np.full(32, 2), np.full(32, -1), wild:
        d = splitk.grouped_matmul(x, W, indices=indices.astype(dtype), chip=chip)
        assert_equal(d, multiply_rows(x, W, indices))


def test_weights_without_rows_do_not_matter():
    x, w, indices = make(4, K), W.copy(), np.array([1, -1, 3, 1])
    w[::2] = np.nan
    assert_equal(
        splitk.grouped_matmul(x, w, indices=indices), multiply_rows(x, W, indices)
    )


@pytest.mark.parametrize(("tokens", "top"), [(1, 4), (4, 2), (5, 3), (3, 1)])
@pytest.mark.parametrize("shared", [True, False], ids=["shared", "own"])
def test_several_experts_for_a_token(tokens, top, shared):
    x = make(tokens, K) if shared else make(tokens, top, K)
    indices, weights = route(tokens, top), make(tokens, top, dtype=np.float32) / 4
    rows = multiply_rows(x, W, indices)
    assert_equal(splitk.grouped_matmul(x, W, indices=indices), rows)
    d = splitk.grouped_matmul(x, W, indices=indices, routing_weights=weights)
    assert_equal(d, (rows * weights[..., None]).sum(1))


def test_experts_are_added_in_the_order_of_their_indices():
    x, w = np.ones((2, 1), np.float32), np.float32([2**24, 1, -(2**24)])[:, None, None]
    indices, ones = np.array([[0, 1, 2], [0, 2, 1]]), np.ones((2, 3), np.float32)
    d = splitk.grouped_matmul(x, w, indices=indices, routing_weights=ones)
    assert d.tolist() == [[0], [1]]


VIEWS = {
    "transposed": np.asfortranarray,
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "spaced": lambda x: np.stack([x, x], -1)[..., 1],
    "window": lambda x: np.pad(x, 1)[(slice(1, -1),) * x.ndim],
    "repeated": lambda x: np.broadcast_to(x[:1], x.shape),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("tokens", [2, 3])
def test_strides(view, tokens):
    x, gate = make(tokens, 2, K), make(tokens, 2, K, seed=1)
    arrays = x, gate, W, route(tokens, 2), make(tokens, 2), make(G, N), make(tokens, N)
    x, gate, w, indices, weights, bias, c = map(VIEWS[view], arrays)
    keywords = {"routing_weights": weights, "gate": gate, "c": c, "bias": bias}
    d = splitk.grouped_matmul(x, w, indices=indices, beta=1, **keywords)
    rows = multiply_rows(x * gate, w, indices) + gather(bias, indices)
    assert_equal(d, (rows * weights[..., None]).sum(1) + c)


@pytest.mark.parametrize(
    "combine", [None, "parallel", "serial", "last_arriver", "cluster"]
)
@pytest.mark.parametrize("mixes", [False, True], ids=["rows", "mixed"])
def test_options(combine, mixes):
    x, w, bias, indices = make(3, 256), make(G, 256, N), make(G, N), route(3, 2)
    weights = make(3, 2) if mixes else None
    c = make(3, N) if mixes else make(3, 1, N)
    d = splitk.grouped_matmul(
        x,
        w,
        indices=indices,
        routing_weights=weights,
        c=c,
        alpha=0.5,
        beta=-2,
        bias=bias,
        activation="relu",
        out_dtype="float32",
        partitions=2,
        combine=combine,
        chip="sm_90a",
    )
    rows = 0.5 * multiply_rows(x, w, indices) + gather(bias, indices)
    rows = (rows * weights[..., None]).sum(1) if mixes else rows
    assert d.dtype == np.float32
    assert_equal(d, np.maximum(rows - 2 * c, 0))


def test_a_row_without_a_group_gets_no_common_bias():
    x, bias, indices = make(2, K), make(N), np.array([-1, 0])
    d = splitk.grouped_matmul(x, W, indices=indices, bias=bias)
    assert_equal(d, multiply_rows(x, W, indices) + np.outer([0, 1], bias))


@pytest.mark.parametrize("shape", [(3, K), (3, 2, K)], ids=["shared", "own"])
def test_gate(shape):
    x, gate, indices = make(*shape), make(*shape, seed=1), route(3, 2)
    d = splitk.grouped_matmul(
        x, W, indices=indices, gate=gate, gate_activation="silu", out_dtype="float32"
    )
    gated = x * (gate / (1 + np.exp(-gate.astype(np.float64))))
    expected = multiply_rows(gated.astype(x.dtype), W, indices)
    np.testing.assert_allclose(d, expected, rtol=0, atol=1e-4)


def test_a_gate_that_is_not_aligned():
    x, gate, indices = make(2, K), make(2, K + 8)[:, 1 : K + 1], np.array([3, 0])
    d = splitk.grouped_matmul(x, W, indices=indices, gate=gate)
    assert_equal(d, multiply_rows(x * gate, W, indices))


@pytest.mark.parametrize(
    "dtype", ["bfloat16", "float32", "float64", "float8_e4m3fn", "int8", "uint8"]
)
def test_types(dtype):
    x, w = (abs(each).astype(dtype) for each in (make(2, K), W))
    if dtype == "uint8":
        x = x * 80
    indices, weights = route(2, 2), make(2, 2)
    rows = multiply_rows(x, w, indices)
    keywords = {"indices": indices, "chip": "sm_90a"}
    assert_equal(splitk.grouped_matmul(x, w, **keywords), rows)
    d = splitk.grouped_matmul(x, w, routing_weights=weights, alpha=2, **keywords)
    assert_equal(d, (2 * rows * weights[..., None]).sum(1))


def test_empty_arrays():
    x, offsets, indices = make(0, K), np.zeros(G, np.int32), route(0, 2)
    assert splitk.grouped_matmul(x, W, offsets).shape == (0, N)
    assert splitk.grouped_matmul(x, W, indices=indices).shape == (0, 2, N)
    d = splitk.grouped_matmul(x, W, indices=indices, routing_weights=make(0, 2))
    assert d.shape == (0, N)
    bias, indices = make(G, N), route(4)
    d = splitk.grouped_matmul(make(4, 0), W[:, :0], indices=indices, bias=bias)
    assert_equal(d, gather(bias, indices))


def test_one_group():
    x, indices = make(3, K), np.array([0, 1, 0])
    d = splitk.grouped_matmul(x, W[:1], indices=indices)
    assert_equal(d, multiply_rows(x, W[:1], indices))


def test_uncommon_counts_of_tokens_share_a_compile(compiles):
    w = make(G, K, 8)
    for tokens in 3, 7, 37:
        x, indices, weights = make(tokens, K), route(tokens, 2), make(tokens, 2)
        d = splitk.grouped_matmul(x, w, indices=indices, routing_weights=weights)
        assert_equal(d, (multiply_rows(x, w, indices) * weights[..., None]).sum(1))
    assert len(compiles) == 1


@pytest.mark.parametrize("chip", CHIPS)
def test_a_token_depends_on_no_other(chip):
    random = np.random.default_rng(0)
    x, gate = random.normal(size=(2, 40, 1024)).astype(ml_dtypes.bfloat16)
    w = random.normal(size=(G, 8, 1024)).astype(x.dtype).mT
    indices, weights = route(40, 2) % G, random.random((40, 2), np.float32)

    def run(tokens, indices=indices):
        return splitk.grouped_matmul(
            x[tokens],
            w,
            indices=indices[tokens],
            routing_weights=weights[tokens],
            gate=gate[tokens],
            out_dtype="float32",
            batch_invariant=True,
            chip=chip,
        )

    everyone = np.arange(40)
    expected = run(everyone)
    for tokens in [7], [30, 7, 2], everyone[::-5]:
        assert_equal(run(tokens), expected[tokens])
    crowded = np.broadcast_to(indices[33], indices.shape)
    assert_equal(run(everyone, crowded)[33], expected[33])


def test_offsets_and_indices_give_the_same_invariant_bits():
    random = np.random.default_rng(0)
    x, w = (random.normal(size=s).astype(np.float16) for s in [(9, 1024), (3, 1024, 8)])
    keywords = {"out_dtype": "float32", "batch_invariant": True}
    d = splitk.grouped_matmul(x, w, np.array([2, 2, 9]), **keywords)
    alone = splitk.grouped_matmul(x[5:6], w, indices=np.array([2]), **keywords)
    assert_equal(alone, d[5:6])


def test_explain():
    text = splitk.explain_grouped(make(4, K), W, indices=route(4, 2), partitions=2)
    assert f"8x{N}x{K}" in text and "5 groups by indices" in text
    assert "partitions = 2" in text and "source:" not in text.splitlines()[0]


X, ENDS, PAIRS = make(4, K), np.arange(G), route(4, 2)
REFUSED = [
    (TypeError, "either offsets or indices, but got neither", {}),
    (TypeError, "but got both", {"offsets": ENDS, "indices": PAIRS}),
    (ValueError, r"offsets must have shape \(5,\).*\(4,\)", {"offsets": ENDS[1:]}),
    (
        TypeError,
        "offsets must be int32 or int64, but is uint8",
        {"offsets": ENDS.astype("u1")},
    ),
    (ValueError, "x must be T by K", {"x": X[None], "offsets": ENDS}),
    (ValueError, "w must be G by K by N", {"w": W[0], "indices": PAIRS}),
    (ValueError, "G from 1 to 4096", {"w": W[:0], "indices": PAIRS}),
    (ValueError, "x has K = 64, but w has K = 24", {"w": W.mT, "indices": PAIRS}),
    (TypeError, "float16 by float32", {"w": W.astype("f4"), "indices": PAIRS}),
    (TypeError, "but got a list", {"indices": [0, 1, 2, 3]}),
    (ValueError, "indices must be T or T by top", {"indices": PAIRS[..., None]}),
    (ValueError, "a row for each token", {"indices": PAIRS[1:]}),
    (ValueError, "a row for each token", {"x": make(4, 3, K), "indices": PAIRS}),
    (ValueError, "a row for each token", {"x": make(K), "indices": PAIRS}),
    (ValueError, "both be T by top", {"offsets": ENDS, "routing_weights": make(4, 2)}),
    (ValueError, "both be T by top", {"indices": PAIRS, "routing_weights": make(4, 1)}),
    (ValueError, "gate must have the shape of x", {"offsets": ENDS, "gate": X[:1]}),
    (TypeError, "float16 and float32", {"offsets": ENDS, "gate": X.astype("f4")}),
    (ValueError, "there is no gate", {"offsets": ENDS, "gate_activation": "silu"}),
    (
        ValueError,
        "gate_activation must be one of",
        {"offsets": ENDS, "gate": X, "gate_activation": "swish"},
    ),
    (
        ValueError,
        r"bias.*\(4, 24\).*to \(5, 24\)",
        {"offsets": ENDS, "bias": make(4, N)},
    ),
    (ValueError, r"c has.*to \(4, 2, 24\)", {"indices": PAIRS, "c": make(4, N)}),
]


@pytest.mark.parametrize(("error", "message", "keywords"), REFUSED)
def test_refusals(error, message, keywords):
    with pytest.raises(error, match=message):
        splitk.grouped_matmul(**{"x": X, "w": W, **keywords})


def test_jax(device):
    jax = pytest.importorskip("jax")
    x, w, indices, weights = jax.device_put(
        (X, W, PAIRS, make(4, 2)), jax.devices(device)[0]
    )
    d = splitk.grouped_matmul(x, w, indices=indices, routing_weights=weights)
    assert isinstance(d, jax.Array)
    expected = (multiply_rows(X, W, PAIRS) * make(4, 2)[..., None]).sum(1)
    assert_equal(np.asarray(d), expected)


@pytest.mark.gpu
def test_cupy():
    cupy = pytest.importorskip("cupy")
    x, w, indices = map(cupy.asarray, (X, W, PAIRS))
    d = splitk.grouped_matmul(x, w, indices=indices)
    assert_equal(d.get(), multiply_rows(X, W, PAIRS))


def make_bits(*shape, dtype):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype)


def make_scales(*shape, dtype=np.float16):
    return (2.0 ** np.random.default_rng(shape).integers(-2, 1, shape)).astype(dtype)


Weight, FP8 = splitk.QuantizedWeight, ml_dtypes.float8_e4m3fn
# Each has K = 256 and N = 32.
QUANTIZED = {
    "gptq": lambda g_idx=None: Weight.from_gptq(
        make_bits(G, 32, 32, dtype=np.int32),
        make_scales(G, 2, 32),
        make_bits(G, 2, 4, dtype=np.int32),
        g_idx,
    ),
    "act-order": lambda: QUANTIZED["gptq"](make(G, 256, dtype=np.int32) % 2),
    "awq": lambda: Weight.from_awq(
        make_bits(G, 256, 4, dtype=np.int32),
        make_scales(G, 2, 32),
        make_bits(G, 2, 4, dtype=np.int32),
    ),
    "int8 zero points": lambda: Weight.from_int8(
        make_bits(G, 32, 256, dtype=np.int8),
        make_scales(G, 32, 1),
        make_bits(G, 32, 1, dtype=np.int8),
    ),
    "fp8 channels": lambda: Weight.from_fp8(
        make(G, 32, 256, dtype=FP8), make_scales(G, 32, 1, dtype=np.float32)
    ),
    "fp8 blocks": lambda: Weight.from_fp8_blocks(
        make(G, 32, 256, dtype=FP8), make_scales(G, 1, 2, dtype=np.float32)
    ),
    "mxfp4": lambda: Weight.from_mxfp4(
        make_bits(G, 32, 8, 16, dtype=np.uint8),
        (make(G, 32, 8) + 125).astype(np.uint8),
    ),
    "nvfp4": lambda: Weight.from_nvfp4(
        make_bits(G, 32, 128, dtype=np.uint8),
        make_scales(G, 32, 16, dtype=FP8),
        weight_global_scale=make_scales(G, dtype=np.float32),
    ),
}


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize("name", QUANTIZED)
def test_quantized_weights(name, chip):
    w = QUANTIZED[name]()
    x, gate, dense = make(3, 256), make(3, 256, seed=1), w.dequantize("float32")
    options = {"out_dtype": "float32", "chip": chip}
    d = splitk.grouped_matmul(x, w, np.array([0, 1, 1, 1, 2]), **options)
    assert_equal(d, multiply_rows(x, dense, np.array([1, 4, -1])))

    indices, weights = np.array([[4, 0], [-1, 2], [0, 3]]), make(3, 2)
    bias = make(G, 32)
    d = splitk.grouped_matmul(
        x, w, indices=indices, routing_weights=weights, gate=gate, bias=bias, **options
    )
    rows = multiply_rows(x * gate, dense, indices) + gather(bias, indices)
    assert_equal(d, (rows * weights[..., None]).sum(1))


@pytest.mark.parametrize("rows", [(3,), (3, 2)], ids=["shared", "own"])
@pytest.mark.parametrize(("name", "blocks"), [("fp8 channels", 1), ("fp8 blocks", 2)])
def test_quantized_activations(name, blocks, rows):
    w, indices = QUANTIZED[name](), np.array([[4, 0], [-1, 2], [0, 3]])
    values, scale = make(*rows, 256, dtype=FP8), make_scales(*rows, blocks, dtype="f4")
    x = splitk.QuantizedActivations(values, scale)
    d = splitk.grouped_matmul(x, w, indices=indices, chip="sm_90a")
    real = values.astype(np.float32) * scale.repeat(256 // blocks, -1)
    assert d.dtype == np.float32
    assert_equal(d, multiply_rows(real, w.dequantize("float32"), indices))


@pytest.mark.parametrize(("name", "blocks"), [("fp8 channels", 1), ("fp8 blocks", 2)])
def test_the_scale_of_a_row_without_a_group_does_not_matter(name, blocks):
    w, indices = QUANTIZED[name](), np.array([0, 4, -1, G])
    values, scale = make(4, 256, dtype=FP8), np.ones((4, blocks), np.float32)
    scale[2], scale[3] = np.inf, np.nan
    x = splitk.QuantizedActivations(values, scale)
    expected = multiply_rows(values, w.dequantize("float32"), indices)
    for groups in {"indices": indices}, {"offsets": np.int32([1, 1, 1, 1, 2])}:
        assert_equal(splitk.grouped_matmul(x, w, **groups, chip="sm_90a"), expected)


def test_quantized_refusals():
    x = splitk.QuantizedActivations(make(4, K, dtype=FP8), make_scales(4, 1))
    with pytest.raises(TypeError, match="must be a QuantizedWeight"):
        splitk.grouped_matmul(x, W, indices=PAIRS)
    with pytest.raises(ValueError, match=r"G by K by N.*\(256, 32\)"):
        splitk.grouped_matmul(make(4, 256), QUANTIZED["awq"]()[0], indices=PAIRS)


def test_experts_whose_tensors_are_all_looked_up():
    """With an odd K, even the bytes of NF4 cross rows."""
    w = Weight.from_nf4(
        make_bits(G, 33 * 4, 1, dtype=np.uint8),
        make_scales(G, 5, dtype=np.float32),
        np.arange(16, dtype=np.float32),
        {"shape": [8, 33], "blocksize": 64},
    )
    x, indices, dense = make(4, 33), np.array([4, 0, G, 2]), w.dequantize()
    d = splitk.grouped_matmul(x, w, indices=indices, out_dtype="float32")
    assert_equal(d, multiply_rows(x, dense, indices))
    assert_equal(splitk.matmul(x, w[4], out_dtype="float32"), x @ dense[4])
