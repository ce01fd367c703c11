"""Pinning plans, compiling ahead, and eager models."""

import itertools
import re
import shutil

import numpy as np
import pytest

import splitk
from splitk import _cache, _core, _launch


@pytest.fixture
def forbid():
    yield splitk.forbid_compiles
    splitk.forbid_compiles(False)


@pytest.fixture
def torch():
    pytest.importorskip("torch")
    import torch

    import splitk.torch  # noqa: F401

    torch.manual_seed(0)
    return torch


def test_any_field_can_be_pinned(compiles):
    a, b = np.ones((4, 256), np.float16), np.ones((256, 16), np.float16)
    pins = {"plan": "stages = 2, order = m_first", "partitions": 2, "combine": "serial"}
    assert (splitk.matmul(a, b, **pins) == 256).all()
    fields = "partitions = 2, combine = serial, stages = 2, order = m_first"
    assert [request.plan for request in compiles] == [fields]
    assert "order = m_first" in splitk.explain(a, b, **pins)
    module = splitk.compile(compiles[0].source, plan="partitions = 3")
    assert "partitions = 3" in module.explain()
    with pytest.raises(ValueError, match="stags"):
        splitk.matmul(a, b, plan="stags = 2")
    with pytest.raises(ValueError, match=r"swap = True.*swap = true"):
        splitk.matmul(a, b, plan="swap = True")
    with pytest.raises(ValueError, match="partitions"):
        splitk.matmul(a, b, partitions=2, plan="partitions = 4")
    with pytest.raises(TypeError, match="plan must be a str"):
        splitk.matmul(a, b, plan={"stages": 2})


def test_a_grouped_product_can_be_pinned():
    x, w = np.ones((4, 64), np.float16), np.ones((2, 64, 16), np.float16)
    offsets = np.array([1, 4], np.int32)
    for function in splitk.grouped_matmul, splitk.explain_grouped:
        with pytest.raises(ValueError, match="stags"):
            function(x, w, offsets, plan="stags = 2")
    assert (splitk.grouped_matmul(x, w, offsets, plan="stages = 2") == 64).all()


def test_a_warmed_cache_serves_another_install(forbid, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITK_CACHE_DIR", str(tmp_path / "warmed"))
    a, b = np.ones((5, 192), np.float16), np.ones((192, 24), np.float16)
    c, seen = np.ones((5, 24), np.float16), []
    total = splitk.precompile(
        a, b, range(2, 5), c=c, beta=1.0, progress=lambda *x: seen.append(x)
    )
    assert total and seen == [(done + 1, total) for done in range(total)]

    shutil.copytree(tmp_path / "warmed", tmp_path / "shipped")
    monkeypatch.setenv("SPLITK_CACHE_DIR", str(tmp_path / "shipped"))
    monkeypatch.setattr(_core, "__file__", shutil.copy(_core.__file__, tmp_path))
    _cache.identify_compiler.cache_clear()
    _cache._kernels.clear()
    _launch.launches.clear()
    forbid()
    for count in range(2, 5):
        assert (splitk.matmul(a[:count], b, c[:count], beta=1.0) == 193).all()
    with pytest.raises(RuntimeError, match=r"compiles are forbidden.*192x24xf16"):
        splitk.matmul(a, b)


def test_one_row_stands_for_contiguous_rows(forbid):
    a, b = np.ones((2, 320), np.float16), np.ones((320, 8), np.float16)
    splitk.precompile(a[0][None], b, [2], progress=None)
    forbid()
    assert (splitk.matmul(a, b) == 320).all()


def test_one_row_of_an_addend_may_or_may_not_follow(forbid):
    a, b = np.ones((3, 384), np.float16), np.ones((384, 8), np.float16)
    c = np.ones((3, 8), np.float16)
    splitk.precompile(a[:1], b, [3], c=c[:1], beta=1.0, bias=c[:1], progress=None)
    forbid()
    assert (splitk.matmul(a, b, c, beta=1.0, bias=c[:1]) == 386).all()


def test_explain_says_which_rows_each_plan_serves():
    a, b = np.ones((5, 128), np.float16), np.ones((128, 16), np.float16)
    text = splitk.explain(a, b)
    ranges = re.findall(r"serves: +M from (\d+)(?: to (\d+))?", text)
    assert len(ranges) == text.count(" plan: ") > 1
    starts = [0] + [int(last) + 1 for _, last in ranges[:-1]]
    assert [int(first) for first, _ in ranges] == starts and not ranges[-1][1]


def make_model(torch, device):
    layers = [torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 32)]
    model = torch.nn.Sequential(*layers).to(device)
    layers[2].weight = layers[0].weight
    for parameter in model.parameters():
        parameter.data.random_(-2, 3)
    return model


def test_a_swapped_model_keeps_its_state_and_results(torch, device, compiles):
    model = make_model(torch, device)
    x = torch.randint(-2, 3, (2, 2, 32), device=device).float()
    state, expected = model.state_dict(keep_vars=True), model(x)
    gradients = torch.autograd.grad(expected.sum(), model.parameters())
    assert splitk.torch.swap_linears(model) is model
    assert type(model[0]) is type(model[2]) is splitk.torch.Linear
    swapped = model.state_dict(keep_vars=True)
    assert list(swapped) == list(state) and all(swapped[k] is state[k] for k in state)
    assert model(x).equal(expected) and compiles
    own = torch.autograd.grad(model(x).sum(), model.parameters())
    assert all(map(torch.equal, own, gradients))


def make_quantized(torch, device="cpu"):
    codes = torch.randint(-2, 3, (32, 32), dtype=torch.int8, device=device)
    weight = splitk.QuantizedWeight.from_int8(codes, torch.ones(32, device=device))
    return splitk.torch.QuantizedLinear(weight)


def test_a_frozen_layer_does_not_keep_its_input(torch, device):
    model = make_model(torch, device).requires_grad_(False)
    x = torch.randint(-2, 3, (4, 32), device=device).float().requires_grad_()

    def differentiate():
        hidden = x.clone()
        hidden += model[0](hidden)
        return torch.autograd.grad(hidden.sum(), x)[0]

    expected = differentiate()
    splitk.torch.swap_linears(model)
    assert differentiate().equal(expected)


def test_a_gradient_lies_like_its_weight(torch, device):
    layer = splitk.torch.Linear(32, 16, device=device)
    x = torch.randint(-2, 3, (4, 32), device=device).float()
    (gradient,) = torch.autograd.grad(layer(x).sum(), layer.weight)
    assert gradient.is_contiguous() and gradient.equal(x.sum(0).expand(16, 32))


def test_the_last_tokens_of_a_batch_need_no_compile(torch, device, forbid):
    model = make_model(torch, device).append(make_quantized(torch, device))
    splitk.torch.precompile(splitk.torch.swap_linears(model), [2], progress=None)
    forbid()
    last = torch.randint(-2, 3, (2, 5, 32), device=device).float()[:, -1:]
    for layer in model[0], model[3]:
        assert layer(last).equal(layer(last.contiguous()))


def test_invariance_reaches_quantized_layers_and_stays(torch):
    model = make_model(torch, "cpu").append(make_quantized(torch))
    splitk.torch.swap_linears(model, batch_invariant=True)
    splitk.torch.swap_linears(model)
    assert type(model[3]) is splitk.torch.QuantizedLinear
    assert model[0].batch_invariant and model[3].batch_invariant


def test_layers_that_cannot_be_invariant_are_refused(torch):
    model = torch.nn.TransformerEncoderLayer(8, 2)
    with pytest.raises(ValueError, match=r"self_attn\.out_proj batch-invariant"):
        splitk.torch.swap_linears(model, batch_invariant=True)
    assert type(model.linear1) is torch.nn.Linear


def test_batched_gradients_pass_through_a_layer(torch):
    layer, x = torch.nn.Linear(8, 4), torch.ones(2, 3, 8, requires_grad=True)
    layer.weight.data.mul_(8).round_()
    seeds = torch.arange(48.0).reshape(2, 2, 3, 4)

    def differentiate():
        return torch.autograd.grad(layer(x), layer.weight, seeds, is_grads_batched=True)

    (expected,) = differentiate()
    splitk.torch.swap_linears(layer)
    assert differentiate()[0].equal(expected)


def test_a_model_is_compiled_ahead(torch, device, forbid):
    model = torch.nn.Sequential(torch.nn.Linear(48, 8), torch.nn.Linear(8, 12, False))
    with pytest.raises(ValueError, match="swap_linears"):
        splitk.torch.precompile(model, [1])
    model = splitk.torch.swap_linears(model.to(device).half())
    splitk.torch.precompile(model, [1, 6], progress=None)
    forbid()
    for shape in (1, 1), (2, 3), (6,):
        x = torch.ones(*shape, 48, device=device).half()
        assert model(x).shape == (*shape, 12)


def test_a_quantized_layer_is_compiled_ahead(torch, device, forbid):
    codes = torch.ones(16, 64, dtype=torch.int8, device=device)
    weight = splitk.QuantizedWeight.from_int8(codes, torch.ones(16, 1, device=device))
    layer = splitk.torch.QuantizedLinear(weight)
    splitk.torch.precompile(layer, [3], dtype=torch.float16, progress=None)
    forbid()
    assert (layer(torch.ones(3, 64, device=device).half()) == 64).all()


def test_gradients_alone_skip_the_dispatcher(torch, device, monkeypatch):
    layer = splitk.torch.Linear(32, 32, device=device)
    monkeypatch.setattr(splitk.torch._ops, "matmul", None)
    assert layer(torch.ones(4, 32, device=device)).requires_grad


def test_equal_layers_are_tuned_once(torch, monkeypatch):
    monkeypatch.setattr(splitk.torch._models, "tune_request", lambda x, *_: [x])
    model = splitk.torch.swap_linears(make_model(torch, "cpu"))
    one, four = splitk.torch.tune(model, [4, 1, 4])
    assert b"<1x32xf32" in one.source and b"<4x32xf32" in four.source


@pytest.mark.gpu
def test_a_tuned_model_uses_the_winner(torch, compiles, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITK_CACHE_DIR", str(tmp_path))
    model = splitk.torch.swap_linears(make_model(torch, "cuda"))
    assert splitk.torch.tune(model, [3], candidates=2, progress=None)
    model(torch.ones(3, 32, device="cuda"))
    assert compiles[-1].is_tuned


@pytest.mark.parametrize(
    "shapes",
    [[(2, 8), (8, 4)], [(8,), (8, 4)], [(2, 8), (8,)], [(8,), (8,)], [(8,), (2, 8, 4)]],
)
def test_vmap_is_one_product(torch, shapes, monkeypatch):
    calls = []

    def multiply(library, tensors, *others):
        a, b, _, bias = tensors
        calls.append(a)
        return a @ b + bias

    # Only the rule's shapes are in question, which spares 35 compiles.
    monkeypatch.setattr(splitk.torch._ops, "multiply", multiply)
    shapes = [*shapes, (torch.ones(shapes[0]) @ torch.ones(shapes[1])).shape[-1:]]
    for axes in list(itertools.product([-1, None], repeat=3))[:-1]:
        tensors = [
            torch.randint(-3, 4, shape if axis is None else (*shape, 3)).float()
            for shape, axis in zip(shapes, axes, strict=True)
        ]
        calls.clear()
        d = torch.vmap(lambda a, b, x: splitk.matmul(a, b, bias=x), axes)(*tensors)
        assert d.equal(torch.vmap(lambda a, b, x: a @ b + x, axes)(*tensors))
        assert len(calls) == 1


def test_vmap_has_gradients(torch, device):
    a = torch.randint(-3, 4, (4, 32), device=device).float()
    b = torch.randint(-3, 4, (32, 8), device=device).float().requires_grad_()
    d = torch.vmap(splitk.matmul, (0, None))(a, b)
    assert d.equal(a @ b)
    assert torch.autograd.grad(d.sum(), b)[0].equal(a.sum(0)[:, None].expand(32, 8))


def test_vmap_takes_a_quantized_weight(torch, device):
    codes = torch.randint(-3, 4, (16, 64), dtype=torch.int8, device=device)
    weight = splitk.QuantizedWeight.from_int8(codes, torch.ones(16, 1, device=device))
    a = torch.randint(-3, 4, (2, 64, 4), device=device).half()
    bias = torch.randint(-3, 4, (4, 16), device=device).half()
    d = torch.vmap(lambda a, x: splitk.matmul(a, weight, bias=x), (2, 0))(a, bias)
    assert d.equal(a.movedim(2, 0) @ codes.T.half() + bias[:, None])
