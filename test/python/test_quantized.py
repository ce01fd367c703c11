"""Quantized weights, against what each format's own library decodes."""

import json
import re
from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from test_torch import torch

import splitk
from splitk import QuantizedActivations, QuantizedWeight
from splitk.torch._checkpoint import read_weight

HERE = Path(__file__).parent
LAYERS = np.load(HERE / "quantized" / "layers.npz")
CASES = [key.split("/")[0] for key in LAYERS if key.endswith("/config")]
MATRICES = [case for case in CASES if case != "mxfp4-experts"]


def read_case(case, device="cpu"):
    """Returns the checkpoint's tensors, its configuration and the K by N matrix."""
    tensors = {}
    for key in LAYERS:
        if match := re.fullmatch(f"{case}/(.*):(.*)", key):
            bits = torch.tensor(LAYERS[key], device=device)
            tensors[match[1]] = bits.view(getattr(torch, match[2]))
    decoded = tensors.pop("decoded").mT
    return tensors, json.loads(str(LAYERS[f"{case}/config"])), decoded


@cache
def get_documented_reader():
    text = (HERE.parents[1] / "docs" / "quantized.md").read_text()
    names = {"splitk": splitk, "torch": torch}
    exec(re.search(r"(?s)```python\n(def from_q4_0.*?)```", text)[1], names)
    return names["from_q4_0"]


def load(case, device="cpu"):
    tensors, config, decoded = read_case(case, device)
    if case == "gguf-q4_0":
        return get_documented_reader()(tensors["weight"]), decoded
    if case == "mxfp4-experts":
        return QuantizedWeight.from_mxfp4(**tensors), decoded
    return read_weight(tensors, config), decoded


def make(*shape, dtype=torch.bfloat16, device="cpu"):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-3, 4, shape, generator=generator).to(dtype).to(device)


def assert_near(actual, x, matrix, tolerance):
    """Each weight may be off by `tolerance`, relative to itself."""
    x, matrix = x.detach().double(), matrix.double()
    error = (actual.double() - x @ matrix).abs()
    assert (error <= tolerance * (x.abs() @ matrix.abs())).all()


def get_activation_type(decoded):
    return torch.float16 if decoded.dtype == torch.float16 else torch.bfloat16


@pytest.mark.parametrize("case", CASES)
def test_dequantize_equals_the_library(case, device):
    weight, decoded = load(case, device)
    assert weight.shape == decoded.shape
    # NVFP4's tensors do not say which type the model had.
    matrix = weight.dequantize(decoded.dtype if "nvfp4" in case else None)
    torch.testing.assert_close(matrix, decoded, rtol=0, atol=0)


@pytest.mark.parametrize("case", MATRICES)
def test_each_weight_reaches_the_product(case, device):
    weight, decoded = load(case, device)
    dtype = get_activation_type(decoded)
    x = torch.eye(weight.shape[0], dtype=dtype, device=device)
    # compressed-tensors and ModelOpt round NVFP4's two scales to one first.
    tolerance = 2**-7 if "nvfp4" in case else 0
    product = splitk.matmul(x, weight)
    torch.testing.assert_close(product, decoded.to(dtype), rtol=tolerance, atol=0)


@pytest.mark.parametrize("case", MATRICES)
def test_product_and_gradient_in_the_other_type(case, device):
    weight, decoded = load(case, device)
    dtype = {torch.float16, torch.bfloat16} - {get_activation_type(decoded)}
    x = make(3, weight.shape[0], dtype=dtype.pop(), device=device).requires_grad_()
    y = splitk.matmul(x, weight)
    assert_near(y, x, decoded, 2**-7)
    # Each row of the gradient is then one column of the weight.
    columns = [0, weight.shape[1] // 2, -1]
    y.backward(torch.eye(weight.shape[1], dtype=x.dtype, device=device)[columns])
    assert torch.equal(x.grad, weight.dequantize(x.dtype).T[columns])


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("case", ["gptq-4", "awq", "fp8-blocks", "nvfp4-modelopt"])
def test_the_options_of_matmul(case, chip):
    weight, decoded = load(case)
    k, n = weight.shape
    x = make(2, 9, k, dtype=get_activation_type(decoded))[:, 2:7]
    c, bias = make(5, n), make(n, dtype=torch.float32)
    keywords = {"out_dtype": torch.float32, "chip": chip}
    plain = splitk.matmul(x, weight, **keywords)
    assert_near(plain, x, decoded, 2**-8)
    for combine in "parallel", "last_arriver":
        y = splitk.matmul(
            x, weight, c, 2, -1, bias, "relu", partitions=2, combine=combine, **keywords
        )
        torch.testing.assert_close(y, (2 * plain - c + bias).relu(), rtol=0, atol=1e-3)


@pytest.mark.parametrize("case", ["gptq-4", "fp8-blocks", "nvfp4-modelopt"])
def test_tensors_that_are_barely_aligned(case, device):
    """A safetensors file is mapped as it is."""
    weight, _ = load(case, device)
    shifted = [
        x.new_empty(x.numel() + 1)[1:].view(x.shape).copy_(x) for x in weight.tensors
    ]
    x = make(4, weight.shape[0], device=device)
    y = splitk.matmul(x, QuantizedWeight(weight.description, shifted))
    assert_near(y, x, weight.dequantize(x.dtype), 2**-7)


def test_a_vector_no_rows_and_float32(device):
    weight, decoded = load("packed-4-zeros", device)
    x = make(192, dtype=torch.float32, device=device)
    assert_near(splitk.matmul(x, weight), x, weight.dequantize("float32"), 2**-20)
    assert splitk.matmul(x.expand(0, -1), weight).shape == (0, decoded.shape[1])


def test_uncommon_counts_of_tokens_share_a_compile(compiles, device):
    weight, decoded = load("gptq-8", device)
    for m in 3, 5, 37:
        x = make(m, 192, dtype=torch.float16, device=device)
        assert_near(splitk.matmul(x, weight, out_dtype="float32"), x, decoded, 2**-20)
    assert len(compiles) == 1


def test_layers_of_nf4_share_a_kernel(compiles):
    tensors, config, _ = read_case("nf4-nested")
    name = "weight.quant_state.bitsandbytes__nf4"
    state = json.loads(tensors[name].numpy().tobytes())
    x, results = make(2, 192), []
    for offset in 1.0, 2.0:
        own = {**tensors, name: {**state, "nested_offset": offset}}
        results.append(splitk.matmul(x, read_weight(own, config)))
    assert len(compiles) == 1 and not torch.equal(*results)


@pytest.mark.parametrize("case", ["gptq-4", "fp8-blocks"])
def test_batch_invariance(case, device):
    weight, _ = load(case, device)
    x = torch.randn(37, weight.shape[0], dtype=torch.bfloat16, device=device)
    keywords = {"out_dtype": "float32", "batch_invariant": True}
    whole = splitk.matmul(x, weight, **keywords)
    for rows in slice(4, 5), slice(20, 36):
        assert torch.equal(splitk.matmul(x[rows], weight, **keywords), whole[rows])


@pytest.mark.parametrize("columns", [None, 1, 2], ids=["tensor", "rows", "blocks"])
@pytest.mark.parametrize(
    "case", ["fp8-tensor", "fp8-channel", "fp8-partial-blocks", "int8-channel"]
)
def test_quantized_activations(case, columns, device):
    if device == "cuda" and torch.cuda.get_device_capability() < (8, 9):
        pytest.skip("the GPU has no fp8")
    weight, _ = load(case, device)
    k = weight.shape[0]
    values = make(2, 3, k, dtype=weight.tensors[0].dtype, device=device)
    scale = torch.rand((2, 3, columns) if columns else (), device=device) + 0.5
    spread = scale.repeat_interleave(128, -1)[..., :k] if columns == 2 else scale
    chip = "sm_90a" if device == "cpu" else None
    y = splitk.matmul(QuantizedActivations(values, scale), weight, chip=chip)
    assert y.dtype == torch.float32
    # Hopper sums fp8 in about 14 bits.
    assert_near(y, values.float() * spread, weight.dequantize("float32"), 2**-11)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int8])
def test_blocks_that_span_all_of_k(dtype):
    codes, scales = make(40, 64, dtype=torch.int8), torch.tensor([[0.5], [2], [4]])
    weight = QuantizedWeight.from_int8(codes, scales, block=(16, 128))
    x = make(3, 64, dtype=dtype)
    y = splitk.matmul(x, weight, out_dtype="float32")
    assert_near(y, x, (codes * scales.repeat_interleave(16, 0)[:40]).T, 0)


@pytest.mark.parametrize("kind", ["mxfp4", "gptq", "fp8"])
def test_scales_beyond_the_range_of_float16(kind, device):
    exponents = torch.tensor([1, *range(88, 150), 240], device=device)[:, None]
    scales = (2.0 ** (exponents - 127) * (-1) ** exponents * 171 / 128).bfloat16()
    codes = (torch.arange(32, device=device) * 0x11 % 256).byte().repeat(64, 1)
    if kind == "mxfp4":
        weight = QuantizedWeight.from_mxfp4(codes[:, :16], exponents.byte())
    elif kind == "gptq":
        words = (codes + 128).view(torch.int32).T
        weight = QuantizedWeight.from_gptq(words, scales.T.repeat(2, 1), None, bits=8)
    else:
        codes = (codes & 0xFE).view(torch.float8_e4m3fn)
        weight = QuantizedWeight.from_fp8(codes, scales.repeat(1, 2))
    expected = weight.dequantize("float32").half()
    assert torch.equal(weight.dequantize("float16"), expected)
    x = torch.eye(32, dtype=torch.float16, device=device)
    finite = expected.isfinite().all(0)
    assert torch.equal(splitk.matmul(x, weight)[:, finite], expected[:, finite])


@pytest.mark.parametrize("rows", [1, 4], ids=["channels", "blocks"])
def test_one_input_of_8_bits(rows, device):
    codes, x = (make(n, 1, dtype=torch.int8, device=device) for n in (8, 3))
    weight = QuantizedWeight.from_int8(codes, make(8 // rows, 1, device=device))
    assert_near(splitk.matmul(x, weight), x, weight.dequantize(), 0)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float8_e4m3fn], ids=str)
@pytest.mark.parametrize("names", ["a", "ab"])
def test_unpacked_groups_have_the_size_of_the_configuration(dtype, names):
    codes, scales = make(8, 192, dtype=dtype), make(8, 2)
    config = {"config_groups": {x: {"weights": {"group_size": 128}} for x in names}}
    weight = read_weight({"weight": codes, "weight_scale": scales}, config)
    expected = codes.bfloat16() * scales.repeat_interleave(128, 1)[:, :192]
    assert torch.equal(weight.dequantize(), expected.T)


@pytest.mark.parametrize("shape", [(1, 1), (8, 1), (8, 2)], ids=str)
def test_int8_with_zero_points(shape, device):
    codes = make(8, 64, dtype=torch.int8, device=device) * 42
    scales = make(*shape, device=device).abs() + 1
    points = 40 * scales.to(torch.int8) + 88
    tensors = {"weight": codes, "weight_scale": scales, "weight_zero_point": points}
    weight = read_weight(dict(tensors), {})
    scale, point = (x.repeat_interleave(64 // shape[1], 1) for x in (scales, points))
    decoded = ((codes.bfloat16() - point) * scale).T
    assert torch.equal(weight.dequantize(), decoded)
    x = torch.eye(64, dtype=torch.bfloat16, device=device).requires_grad_()
    y = splitk.matmul(x, weight)
    y.backward(x.detach()[:, :8])
    assert torch.equal(y, decoded) and torch.equal(x.grad[:8], decoded.T)
    with pytest.raises(TypeError, match=r"int8 activations by .* with zero points"):
        splitk.matmul(codes, weight)

    points.zero_()
    assert len(read_weight(tensors, {}).tensors) == 2 and not tensors


def test_gptq_version_2_and_symmetry():
    tensors, _, decoded = read_case("gptq-4")
    qzeros = tensors.pop("qzeros")
    for weight in [
        QuantizedWeight.from_gptq(**tensors, qzeros=None, bits=4),
        QuantizedWeight.from_gptq(
            **tensors, qzeros=qzeros + 0x11111111, checkpoint_format="gptq_v2"
        ),
    ]:
        assert torch.equal(weight.dequantize(), decoded)


def test_pack_quantized_with_scattered_groups(device):
    tensors, _, decoded = read_case("gptq-4-act-order", device)
    qweight, scales, qzeros = (tensors[x].T for x in ("qweight", "scales", "qzeros"))
    weight = QuantizedWeight.from_compressed_tensors(
        qweight, scales, (32, 192), qzeros + 0x11111111, tensors["g_idx"]
    )
    x = torch.eye(192, dtype=torch.float16, device=device)
    assert torch.equal(splitk.matmul(x, weight), decoded)


def test_no_copy_is_made_and_groups_in_order_are_dropped():
    tensors, _, _ = read_case("gptq-8")
    weight = QuantizedWeight.from_gptq(**tensors)
    del tensors["g_idx"]
    assert set(map(id, weight.tensors)) == set(map(id, tensors.values()))
    assert weight.description == QuantizedWeight.from_gptq(**tensors).description
    assert "B decoded from 32 bits" in splitk.explain(make(4, 192), weight)


@pytest.mark.parametrize("case", [x for x in MATRICES if x != "gguf-q4_0"])
def test_experts(case):
    tensors, config, _ = read_case(case)
    first = read_weight(dict(tensors), config).dequantize()
    # The other expert has the same codes, but smaller scales.
    varied = next(
        x
        for x in ("scales", "weight.absmax", "weight_scale_inv", "weight_scale")
        if x in tensors
    )
    other = {**tensors, varied: (tensors[varied].float() / 2).to(tensors[varied].dtype)}
    stacked = {name: torch.stack([x, other[name]]) for name, x in tensors.items()}
    second = read_weight(other, config).dequantize()
    weight = read_weight(stacked, config)
    assert not torch.equal(first, second)
    assert torch.equal(weight.dequantize(), torch.stack([first, second]))
    assert torch.equal(weight[-1].dequantize(), second)


@pytest.mark.parametrize(
    ("library", "place"),
    [
        ("numpy", "cpu"),
        ("jax", "cpu"),
        pytest.param("jax", "cuda", marks=pytest.mark.gpu),
        pytest.param("cupy", "cuda", marks=pytest.mark.gpu),
    ],
)
def test_other_libraries(library, place):
    module = pytest.importorskip(library)

    def convert(x):
        if library == "jax":
            return module.device_put(x.numpy(), module.devices(place)[0])
        return module.asarray(x.numpy())

    for case in "gptq-4-act-order", "nf4-nested":
        tensors, config, _ = read_case(case)
        expected = read_weight(dict(tensors), config).dequantize("float16")
        weight = read_weight({name: convert(x) for name, x in tensors.items()}, config)
        x = convert(torch.eye(192, dtype=torch.float16)[:4])
        assert splitk.matmul(x, weight).tolist() == expected[:4].tolist()
        assert weight.dequantize("float16").tolist() == expected.tolist()


def test_a_table_in_a_region():
    codes = np.array([[0, 1, 2, 3, 200] * 4] * 3, np.uint8)
    weight = QuantizedWeight.from_region(
        (20, 3),
        """%i = arith.index_castui %code : i8 to index
           %w = splitk.lookup %values[%i] : !splitk.table<f16>
           splitk.yield %w : f16""",
        code=(codes, "n, k"),
        values=(np.array([5, 6, 7, 8], np.float16), None),
    )
    expected = np.array([[5, 6, 7, 8, 0] * 4] * 3).T
    np.testing.assert_array_equal(weight.dequantize(), expected)
    x = np.eye(20, dtype=ml_dtypes.bfloat16)
    np.testing.assert_array_equal(splitk.matmul(x, weight), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("m", [1, 16, 70])
def test_a_large_layer(m):
    k, n = 4096, 1024
    words = torch.randint(-(2**31), 2**31, (k // 8 + k // 128, n), device="cuda").int()
    scales = torch.rand(k // 128, n, device="cuda").bfloat16()
    weight = QuantizedWeight.from_gptq(
        words[: k // 8], scales, words[k // 8 :, : n // 8]
    )
    x = make(m, k, device="cuda")
    assert_near(
        splitk.matmul(x, weight, out_dtype="float32"), x, weight.dequantize(), 2**-18
    )
    if m == 16:
        assert splitk.tune(x, weight, candidates=2, progress=None)


def change(case, **changes):
    tensors, config, _ = read_case(case)
    for name, edit in changes.items():
        (key,) = (key for key in tensors if key.endswith(name))
        tensors[key] = edit(tensors[key])
    return read_weight(tensors, config)


def multiply(x, case):
    return splitk.matmul(x, load(case)[0])


def gptq(k, groups, **keywords):
    words = torch.zeros(k // 8, 8, dtype=torch.int32)
    return QuantizedWeight.from_gptq(
        words, make(groups, 8), None, **{"bits": 4, **keywords}
    )


def region(indices="n, k", decode="splitk.yield %w : bf16"):
    return QuantizedWeight.from_region((8, 4), decode, w=(make(4, 8), indices))


FP8 = make(2, 192, dtype=torch.float8_e4m3fn)
# fmt: off
REFUSALS = [
    (TypeError, "qweight must be int32, but is int64", lambda: change("awq", qweight=torch.Tensor.long)),
    (TypeError, "scales must be float16 or .*int32", lambda: change("awq", scales=torch.Tensor.int)),
    (TypeError, "one library", lambda: change("awq", scales=torch.Tensor.numpy)),
    (ValueError, r"scales must have shape \(3, 32\).*k floordiv 64.*\(2, 32\)", lambda: change("awq", scales=lambda x: x[:2])),
    (ValueError, r"qweight must have 2 axes.*\(768,\)", lambda: change("awq", qweight=torch.flatten)),
    (ValueError, r"g_idx\[128\] is 2, .* groups 0 to 1", lambda: change("gptq-4", g_idx=lambda x: 2 * x)),
    (ValueError, r"g_idx\[0\] is -1", lambda: change("gptq-4", g_idx=lambda x: x - 1)),
    (ValueError, "2, 4 or 8 bits, but has 3", lambda: change("gptq-4", qzeros=lambda x: x[:, :3])),
    (ValueError, "group_size must be given.*both 96 and 128", lambda: gptq(192, 2)),
    (ValueError, r"scales must have shape \(3, 8\)", lambda: gptq(192, 2, group_size=64)),
    (ValueError, "group_size must be positive", lambda: gptq(192, 2, group_size=0)),
    (ValueError, "gptq or gptq_v2, but is 'marlin'", lambda: gptq(256, 2, checkpoint_format="marlin")),
    (ValueError, r"weight_packed must have shape \(33, 25\)", lambda: change("packed-4", weight_shape=lambda x: x + 1)),
    (ValueError, r"weight_scale_2 must have shape \(1,\)", lambda: change("nvfp4-modelopt", scale_2=lambda x: x.expand(2))),
    (ValueError, r"absmax must have shape \(96,\)", lambda: change("nf4", absmax=lambda x: x[1:])),
    (ValueError, "quant_state must hold JSON", lambda: change("nf4", nf4=lambda x: x[1:])),
    (ValueError, "a has K = 8, but b has K = 192", lambda: multiply(make(2, 8), "awq")),
    (ValueError, "has 2 experts", lambda: multiply(make(2, 192), "mxfp4-experts")),
    (TypeError, "activations must be .* but are float64", lambda: multiply(make(2, 192).double(), "awq")),
    (TypeError, "cannot multiply float8_e4m3fn activations by AWQ", lambda: multiply(FP8, "awq")),
    (TypeError, "must have 8 bits, but are bfloat16", lambda: multiply(QuantizedActivations(make(2, 192), make(1)), "fp8-tensor")),
    (ValueError, r"\(2, 1\) or, in blocks of 128, \(2, 2\), but has \(2,\)", lambda: multiply(QuantizedActivations(FP8, make(2)), "fp8-tensor")),
    (ValueError, "multiple of 32, but is 48", lambda: multiply(QuantizedActivations(FP8, make(2, 4), 48), "fp8-tensor")),
    (TypeError, "must be a QuantizedWeight", lambda: splitk.matmul(QuantizedActivations(FP8, make(1)), FP8.T)),
    (TypeError, "dtype must be .*, not int8", lambda: load("awq")[0].dequantize("int8")),
    (ValueError, "an index must be n or k.*'k [+] 1'", lambda: region("n, k + 1")),
    (ValueError, "only the splitk.index of n", lambda: region(decode="%m = splitk.index m splitk.yield %w : bf16")),
    (ValueError, r"\(32, 1\) for a scale in each channel", lambda: change("fp8-channel", scale=torch.t)),
    (ValueError, "needs indices, since tables are shared", lambda: QuantizedWeight.from_region((2, 8, 4), "splitk.yield %w : bf16", t=(make(4), None))),
    (ValueError, "a size along N and K, but is 128", lambda: QuantizedWeight.from_fp8(FP8, make(1, 2), block=128)),
    (ValueError, "must end in a splitk.yield", lambda: region(decode="")),
    (splitk.CompileError, "undeclared SSA value", lambda: region(decode="splitk.yield %x : f32").dequantize()),
]
# fmt: on


@pytest.mark.parametrize(
    ("error", "message", "call"), REFUSALS, ids=range(len(REFUSALS))
)
def test_refusals(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_a_tensor_that_was_replaced_is_refused():
    weight, _ = load("awq")
    weight.tensors = (weight.tensors[0][:96], *weight.tensors[1:])
    with pytest.raises(ValueError, match=r"qweight must have shape \(192, 4\)"):
        splitk.matmul(make(2, 192), weight)
