"""Quantized checkpoints as PyTorch's modules."""

import copy
import json

import pytest
from test_quantized import load, make, read_case
from test_torch import torch

import splitk
from splitk.torch import QuantizedLinear, load_quantized

nn = torch.nn


class Model(nn.Module):
    def __init__(self, k=192, n=32):
        super().__init__()
        self.embed = nn.Embedding(10, k)
        self.layers = nn.ModuleList([nn.Linear(k, n), nn.Linear(n, k, bias=False)])
        self.head = nn.Linear(k, 10, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.layers[1](self.layers[0](self.embed(tokens)).relu()))


def save(folder, case, edit=lambda tensors, config: None):
    """Writes two shards, and returns the dense model that they stand for."""
    save_file = pytest.importorskip("safetensors.torch").save_file
    tensors, config, decoded = read_case(case)
    edit(tensors, config)
    torch.manual_seed(0)
    dense = Model(*decoded.shape).to(decoded.dtype)
    dense.layers[0].weight.data = decoded.T
    others = dense.state_dict()
    del others["layers.0.weight"], others["head.weight"]
    shards = {
        "a.safetensors": {f"layers.0.{k}": x for k, x in tensors.items()},
        "b.safetensors": others,
    }
    for name, shard in shards.items():
        save_file(shard, folder / name)
    index = {"weight_map": {key: name for name in shards for key in shards[name]}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    (folder / "config.json").write_text(json.dumps({"quantization_config": config}))
    return dense


def assert_close(actual, expected):
    error = (actual.float() - expected.float()).norm()
    assert actual.dtype == expected.dtype and error <= expected.float().norm() / 64


@pytest.mark.parametrize(
    "case", ["gptq-4", "packed-4-zeros", "fp8-channel", "nf4-nested"]
)
@pytest.mark.parametrize("start", ["meta", "cpu"])
def test_a_checkpoint_is_loaded(case, start, tmp_path, device):
    dense = save(tmp_path, case).to(device)
    with torch.device(start):
        model = Model(*dense.layers[0].weight.shape[::-1]).to(dense.head.weight.dtype)
    assert load_quantized(model, tmp_path, device=device) is model
    assert [type(x) for x in model.layers] == [QuantizedLinear, nn.Linear]
    assert model.head.weight is model.embed.weight
    tokens = torch.arange(4, device=device)
    assert_close(model(tokens), dense(tokens))


def scatter_groups(tensors, config):
    groups = tensors["weight_scale"].size(1)
    shuffled = torch.randperm(192, generator=torch.Generator().manual_seed(0))
    tensors["weight_g_idx"] = (shuffled % groups).int()


@pytest.mark.parametrize("case", ["gptq-4-act-order", "packed-4-zeros"])
def test_act_order_is_sorted(case, tmp_path, device):
    edit = scatter_groups if "packed" in case else lambda tensors, config: None
    shape = save(tmp_path, case, edit).layers[0].weight.shape[::-1]
    stored, by_group = (
        load_quantized(Model(*shape), tmp_path, device=device, sort_groups=x).layers[0]
        for x in (False, True)
    )
    assert any("g_idx" in name for name in stored.state_dict())
    assert not any("g_idx" in name for name in by_group.state_dict())
    # Each sum has one term, and so no order.
    x = torch.eye(shape[0], device=device, dtype=torch.bfloat16)[::7]
    assert by_group(x).equal(stored(x))
    with pytest.raises(ValueError, match="features"):
        by_group(x.repeat(1, 2))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda x, config: config.update(quant_method="hqq"),
            "layers.0: no known.*hqq",
        ),
        (lambda x, config: config.update(version="gemv"), "must be gemm, but is gemv"),
        (
            lambda x, config: config.update(group_size=32),
            r"scales must have shape \(6,",
        ),
        (
            lambda x, config: config.update(transform_config={"r": 1}),
            "transform_config",
        ),
        (
            lambda x, config: x.pop("qzeros"),
            "layers.0: the checkpoint lacks its qzeros",
        ),
        (lambda x, config: x.update(smooth=make(192)), "has no use for smooth"),
    ],
)
def test_a_bad_checkpoint_changes_nothing(edit, message, tmp_path):
    save(tmp_path, "awq", edit)
    model = Model()
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(ValueError, match=message):
        load_quantized(model, tmp_path)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_groups_without_words_are_refused_before_any_sort(tmp_path):
    save(tmp_path, "int8-channel", scatter_groups)
    with pytest.raises(ValueError, match="has no use for weight_g_idx"):
        load_quantized(Model(), tmp_path, sort_groups=True)


def test_another_model_is_refused(tmp_path):
    save(tmp_path, "awq")
    with pytest.raises(ValueError, match=r"are \(192, 16\), but .* \(192, 32\)"):
        load_quantized(Model(n=16), tmp_path)
    model = Model()
    model.norm = nn.RMSNorm(192)
    with pytest.raises(ValueError, match=r"the checkpoint lacks norm\.weight"):
        load_quantized(model, tmp_path)
    assert type(model.layers[0]) is nn.Linear
    assert (
        type(load_quantized(model, tmp_path, strict=False).layers[0]) is QuantizedLinear
    )


def test_a_cast_spares_the_weight():
    weight, _ = load("nvfp4-modelopt")
    layer = QuantizedLinear(weight, make(32)).half()
    assert layer.bias.dtype == torch.float16
    assert [x.data_ptr() for x in layer.buffers()] == [
        x.data_ptr() for x in weight.tensors
    ]
    assert torch.equal(layer.quantized_weight.dequantize(), weight.dequantize())


class Adapted(nn.Module):
    """A frozen layer and its LoRA."""

    def __init__(self, base):
        super().__init__()
        self.base = base
        self.down, self.up = (
            nn.Parameter(make(192, 4) / 8),
            nn.Parameter(make(4, 32) / 8),
        )

    def forward(self, x):
        return self.base(x) + x @ self.down @ self.up


@pytest.mark.parametrize("backend", ["inductor", "splitk"])
def test_compiled_training(backend, device):
    torch._dynamo.reset()
    weight, decoded = load("nf4")
    dense = nn.Linear(192, 32)
    dense.weight.data, dense.bias.data = decoded.T, make(32)
    reference = Adapted(dense).to(device)
    model = Adapted(QuantizedLinear(weight, make(32))).to(device)
    compiled = torch.compile(model, backend=backend, fullgraph=True, dynamic=True)
    for m in 3, 5:
        results = []
        for run, bias in (compiled, model.base.bias), (reference, dense.bias):
            x = make(m, 192, device=device).requires_grad_()
            y = run(x)
            grad = make(m, 32, device=device)
            results.append([y, *torch.autograd.grad(y, [x, bias, run.down], grad)])
        for actual, expected in zip(*results, strict=True):
            assert_close(actual, expected)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_traced_function_reads_the_shape_of_each_weight(dynamic):
    torch._dynamo.reset()

    @torch.compile(backend="aot_eager", fullgraph=True, dynamic=dynamic)
    def into_rows(x, weight):
        return x.reshape(-1, weight.shape[0])

    for k in 192, 128:
        codes = make(32, k).to(torch.int8)
        weight = splitk.QuantizedWeight.from_int8(codes, make(32, 1))
        assert into_rows(make(768), weight).shape == (768 // k, k)


def test_the_gradients_of_an_epilogue(device):
    weight, decoded = load("packed-4", device)
    x, c, bias = (
        make(*s, device=device).requires_grad_() for s in [(2, 3, 192), (3, 32), (32,)]
    )
    y = splitk.matmul(x, weight, c, 0.5, 2.0, bias, "silu")
    wide = x.float() @ decoded.float() / 2 + 2 * c + bias
    expected = nn.functional.silu(wide).bfloat16()
    grad = make(2, 3, 32, device=device)
    gradients = (torch.autograd.grad(z, [x, c, bias], grad) for z in (y, expected))
    for actual, wanted in zip(*gradients, strict=True):
        assert_close(actual, wanted)


def test_a_scale_has_no_gradient():
    weight, _ = load("awq")
    weight.tensors[-1].requires_grad_()
    with pytest.raises(NotImplementedError, match="have no gradient"):
        splitk.matmul(make(2, 192), weight)


@pytest.mark.parametrize("backend", [None, "aot_eager"])
def test_autocast_and_quantized_activations(backend):
    weight, _ = load("int8-channel")

    def run(x, scale):
        quantized = splitk.QuantizedActivations(x.to(torch.int8), scale)
        with torch.autocast("cpu", torch.bfloat16):
            return splitk.matmul(x, weight), splitk.matmul(quantized, weight)

    run = torch.compile(run, backend=backend, fullgraph=True) if backend else run
    x = make(4, 192, dtype=torch.float32)
    y, doubled = run(x, torch.tensor(2.0))
    assert torch.equal(y, splitk.matmul(x.bfloat16(), weight))
    assert torch.equal(doubled.bfloat16(), 2 * y)


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["graph", "reduce-overhead"])
def test_cuda_graphs(mode):
    layer = QuantizedLinear(load("gptq-4", "cuda")[0])
    x = make(4, 192, device="cuda")
    if mode == "graph":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = layer(x)
    compiled = torch.compile(layer, mode="reduce-overhead", fullgraph=True)
    for _ in range(4):
        x.add_(1)
        if mode == "graph":
            graph.replay()
        else:
            y = compiled(x)
        assert torch.equal(y, layer(x))
