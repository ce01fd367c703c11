"""`torch.compile(backend="splitk")`."""

import json
import logging
from typing import NamedTuple

import pytest
from test_quantized import load
from test_torch import F, make, torch
from torch._inductor.utils import run_and_get_code

import splitk
from splitk._launch import Launch

# For products too shallow to be taken unasked.
TAKE_ALL = {"splitk.take_all": True}


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


class Call(NamedTuple):
    source: str
    kernels: list


@pytest.fixture
def calls(monkeypatch):
    """Lists the functions that splitk runs."""
    seen, original = [], Launch.run

    def record(launch, operands):
        (function,) = json.loads(launch._kernels.module.manifest)["functions"]
        kernels = [x["kernel"] for x in function["launches"]]
        seen.append(Call(launch._kernels._request.source.decode(), kernels))
        original(launch, operands)

    monkeypatch.setattr(Launch, "run", record)
    return seen


def compile_taking(function, device, options=None):
    """Only on a GPU are products taken unasked."""
    if options is None:
        options = {"splitk.take_all": str(device) == "cpu"}
    return torch.compile(function, backend="splitk", fullgraph=True, options=options)


def run(function, *inputs, options=None):
    """Checks the compiled function, and returns the calls in Inductor's code."""
    compiled = compile_taking(function, inputs[0].device, options)
    result, codes = run_and_get_code(compiled, *inputs)
    torch.testing.assert_close(result, function(*inputs), rtol=2e-2, atol=2e-2)
    marks = {
        "splitk": "= torch.ops.splitk._subgraph.default(",
        "library": "extern_kernels.",
        "inductor": "= async_compile.",
    }
    counts = {name: "".join(codes).count(mark) for name, mark in marks.items()}
    return {name: count for name, count in counts.items() if count}


LAYERS = {
    "bias-gelu": lambda x, w, v, bias, skip: F.gelu(F.linear(x, w, bias)),
    "router": lambda x, w, v, bias, skip: F.linear(x, w).float().sigmoid(),
    "upcast-router": lambda x, w, v, bias, skip: F.linear(
        x.float(), w.float()
    ).sigmoid(),
    "residual": lambda x, w, v, bias, skip: skip + 0.5 * F.linear(x, w).relu() * bias,
    "scaled": lambda x, w, v, bias, skip: bias.addmm(x[0], w.T, beta=2, alpha=-3),
    "unread": lambda x, w, v, bias, skip: (bias / 0).addmm(x[0], w.T, beta=0),
    "swiglu": lambda x, w, v, bias, skip: F.silu(F.linear(x, w)) * F.linear(x, v),
}


def make_inputs(device, tokens=2):
    shapes = [(2, tokens, 512), (16, 512), (32, 512), (16,), (2, tokens, 16)]
    x, w, v, bias, skip = (make(*shape, device=device) / 8 for shape in shapes)
    return x, w, v[:16], bias, skip


@pytest.mark.parametrize("name", LAYERS)
def test_leaves_no_other_kernel(device, name, calls):
    assert run(LAYERS[name], *make_inputs(device)) == {"splitk": 1}
    assert all("generic" not in kernel for kernel in calls[0].kernels)


SUBGRAPHS = {
    "siblings": lambda x, w, v, bias, skip: (x @ w.T, F.linear(x, v, bias)),
    "rms-norm": lambda x, w, v, bias, skip: F.rms_norm(x, [512], v[0]) @ w.T,
    "layer-norm": lambda x, w, v, bias, skip: F.layer_norm(x, [512], v[0], v[1]) @ w.T,
    "lora": lambda x, w, v, bias, skip: x @ w.T + x @ v.T @ w[:, :16] * 0.5,
    "gate": lambda x, w, v, bias, skip: (x[..., 256:] * x[..., :256]) @ w[:, 256:].T,
    "two-results": lambda x, w, v, bias, skip: (y := skip + x @ w.T, y.square() @ v),
    "bmm": lambda x, w, v, bias, skip: skip + x.bmm(w.view(2, 256, 16).repeat(1, 2, 1)),
    "baddbmm": lambda x, w, v, bias, skip: bias.baddbmm(x, w.T.expand(2, -1, -1)),
    "mv": lambda x, w, v, bias, skip: w @ v[0],
    "own": lambda x, w, v, bias, skip: splitk.matmul(
        x * 2, w.T, skip, 0.5, 2, bias, "gelu"
    ).neg(),
}


@pytest.mark.parametrize("name", SUBGRAPHS)
def test_a_subgraph_holds_what_is_around_its_products(device, name):
    expected = {"splitk": 1, "inductor": 1} if name == "bmm" else {"splitk": 1}
    assert run(SUBGRAPHS[name], *make_inputs(device), options=TAKE_ALL) == expected


def test_siblings_are_one_launch(device, calls):
    x, w, v, *_ = make_inputs(device)
    run(lambda x, w, v: (x @ w.T, x @ v.T), x, w, v)
    assert len(calls[0].kernels) == 1


def test_products_of_bytes(device, calls):
    x, w = (make(n, 512, device=device, dtype=torch.int8) for n in (17, 16))
    scale = make(16, device=device, dtype=torch.float32)
    assert run(lambda x, w, s: torch._int_mm(x, w.T) * s, x, w, scale) == {"splitk": 1}
    assert all("gemm" in kernel for kernel in calls[0].kernels)


def test_fp8_with_its_quantization(device, monkeypatch):
    from splitk.torch import _selection, _subgraph

    def layer(x, w, columns, bias, multiply=torch._scaled_mm):
        scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-6) / 448
        codes = (x / scale).clamp(-448, 448).to(w.dtype)
        return multiply(codes, w.T, scale, columns, bias, out_dtype=x.dtype)

    def multiply(a, b, rows, columns, bias, out_dtype):
        return (a.float() @ b.float() * rows * columns + bias).to(out_dtype)

    if device == "cpu":
        request = _subgraph.Request
        monkeypatch.setattr(_selection, "find_obstacle", lambda *_: None)
        monkeypatch.setattr(
            _subgraph, "Request", lambda x, _, *y: request(x, "sm_89", *y)
        )
    x, w, v, bias, _ = make_inputs(device)
    inputs = x[0], w.to(torch.float8_e4m3fn), v[None, :, 0].float().contiguous(), bias
    result, codes = run_and_get_code(compile_taking(layer, device), *inputs)
    torch.testing.assert_close(result, layer(*inputs, multiply), rtol=0.02, atol=0.02)
    assert "extern_kernels." not in codes[0] and "= async_compile." not in codes[0]


@pytest.mark.parametrize("case", ["gptq-4", "awq", "packed-4", "int8-channel"])
def test_quantized_layers_are_siblings(device, case, calls):
    first, second = (load(case, device)[0] for _ in range(2))
    x = make(4, 192, device=device, dtype=torch.float16) / 8

    def layers(x):
        return splitk.matmul(x, first).relu(), splitk.matmul(x, second)

    assert run(layers, x) == {"splitk": 1}
    assert ["gemm" in kernel for kernel in calls[0].kernels] == [True]


def test_leaves_a_norm_to_a_kernel_that_runs_anyway(device, calls):
    def layer(ids, w):
        return F.rms_norm(w[ids], [512]) @ w.T

    ids, w = torch.tensor([3, 1], device=device), make(16, 512, device=device)
    assert run(layer, ids, w) == {"splitk": 1, "inductor": 1}
    assert "rsqrt" not in calls[0].source


def test_an_op_of_inductors_parts_two_subgraphs(device):
    def layers(x, w, v):
        y = x @ w.T
        return (y.cos() @ v) @ w.T + y

    counts = run(layers, *make_inputs(device)[:3], options=TAKE_ALL)
    assert counts == {"splitk": 2, "inductor": 1}


def test_only_what_no_kernel_may_still_write_is_constant(device, calls):
    def layers(x, w, v):
        y = (x @ w.T).cos()
        results = y @ w, y @ v
        v.neg_()
        return results

    compile_taking(layers, device, TAKE_ALL)(*make_inputs(device)[:3])
    before, after = (x.source.partition("\n")[0].split("%arg")[1:] for x in calls)
    assert ["constant" in x for x in before] == [False, False]
    assert ["constant" in x for x in after] == [False, True, False]


def test_says_what_it_takes_and_leaves(caplog):
    x, w = make(2, 512), make(16, 512)
    with caplog.at_level(logging.INFO, "splitk"):
        run(lambda x, w: (x @ w.T, x.double() @ w.double().T), x, w)
    assert "took mm(bfloat16[2, 512], bfloat16[512, 16])" in caplog.text
    assert "left mm_1(float64[2, 512], float64[512, 16]): it multiplies" in caplog.text


def test_stops_fusing_at_a_value_that_is_needed(device):
    def layer(x, w):
        y = F.linear(x, w).relu()
        return y, (y * 2).softmax(-1)

    assert run(layer, *make_inputs(device)[:2]) == {"splitk": 1, "inductor": 1}


def test_a_chain_may_be_longer_than_an_epilogue(device):
    x, w = make(4, 512, device=device).float(), make(512, 8, device=device).float()
    addends = [make(4, 8, device=device).float() for _ in range(40)]
    calls = run(lambda x, w, *others: sum(others, x @ w), x, w, *addends)
    assert calls == {"splitk": 1}


def test_reads_inputs_before_they_are_overwritten(device):
    def layer(x, w, skip):
        y = F.linear(x, w)
        x.neg_()
        return skip.add_(y)

    ours, theirs = (make_inputs(device)[::4] for _ in range(2))
    w = make_inputs(device)[1]
    compile_taking(layer, device)(ours[0], w, ours[1])
    layer(theirs[0], w, theirs[1])
    torch.testing.assert_close(ours, theirs)


def test_batch_invariance_takes_a_single_row(device):
    x, w = make(1, 500, device=device), make(128, 500, device=device)
    options = {"splitk.batch_invariant": True, "coordinate_descent_tuning": True}
    assert run(lambda x, w: x @ w.T, x, w, options=options) == {"splitk": 1}


def test_leaves_large_products_unless_asked(device):
    x, w = make(128, 64, device=device), make(128, 64, device=device)
    assert run(lambda x, w: x @ w.T, x, w, options={}) == {"library": 1}
    options = {"splitk.take_all": True}
    assert run(lambda x, w: x @ w.T, x, w, options=options) == {"splitk": 1}


def test_inductor_pads_only_the_products_that_it_keeps(device, monkeypatch):
    from torch._inductor.fx_passes import pad_mm

    from splitk.torch import _selection

    if device == "cpu":
        # The backend wraps this, so the test needs no other private name.
        monkeypatch.setattr(pad_mm, "can_pad", lambda a, *_: a.size(1) % 8 != 0)
        monkeypatch.setattr(_selection, "find_objection", lambda *call: call[4] < 512)
    # Only padding needs a kernel of Inductor's.
    for k, calls in (515, {"splitk"}), (63, {"library", "inductor"}):
        x, w = make(4, k, device=device), make(16, k, device=device)
        options = {"force_shape_pad": True}
        assert {*run(lambda x, w: x @ w.T, x, w, options=options)} == calls


def test_leaves_the_cpu_unless_asked():
    x, w = make(2, 512), make(16, 512)
    assert run(lambda x, w: x @ w.T, x, w, options={}) == {"library": 1}


@pytest.fixture
def take_on(monkeypatch):
    """Returns the ops of a thin product's graph on a GPU that need not exist."""
    from torch.fx.experimental.proxy_tensor import make_fx

    from splitk.torch import _backend, _support

    def take(chip, dtype, takes_all=False, batch_invariant=False):
        monkeypatch.setattr(_support, "_get_chip", lambda device: chip)
        _support.find_obstacle.cache_clear()
        table = _backend._invariance.get_decompositions() if batch_invariant else {}
        with torch._subclasses.FakeTensorMode():
            a, b = (
                torch.empty(shape, dtype=dtype, device="cuda:0")
                for shape in [(2, 512), (512, 16)]
            )
            graph = make_fx(lambda a, b: a.mm(b), table)(a, b).graph
        _backend.take_subgraphs(graph, takes_all, batch_invariant)
        return [str(x.target) for x in graph.nodes if x.op == "call_function"]

    yield take
    _support.find_obstacle.cache_clear()


@pytest.mark.parametrize(
    ("chip", "dtype", "op"),
    [
        ("sm_90a", torch.bfloat16, "splitk._subgraph.default"),
        ("sm_75", torch.float16, "splitk._subgraph.default"),
        ("sm_75", torch.bfloat16, "aten.mm.default"),
        ("sm_70", torch.float16, "aten.mm.default"),
    ],
)
def test_leaves_what_a_gpu_cannot_run(take_on, chip, dtype, op):
    assert take_on(chip, dtype)[0] == op


@pytest.fixture
def is_worthwhile(monkeypatch):
    from splitk.torch import _support

    monkeypatch.setattr(_support, "_get_chip", lambda device: device)
    return _support.is_worthwhile


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_takes_the_sizes_where_splitk_leads(is_worthwhile, chip):
    taken = "1x4096x14336 64x16896x512 16x256x7168 16896x16x4096 1x128256x2048"
    left = "509x1360x3520 152x3008x7040 256x4096x4096 28672x16x4096 16x4096x256"
    for size in [*taken.split(), *left.split()]:
        answer = is_worthwhile(chip, *map(int, size.split("x")))
        assert answer == (size in taken.split()), size


def test_takes_more_rows_of_16_bits_on_hopper(is_worthwhile):
    assert is_worthwhile("sm_90a", 256, 4096, 4096, is_half=True)
    assert not is_worthwhile("sm_90a", 257, 4096, 4096, is_half=True)
    assert not is_worthwhile("sm_80", 256, 4096, 4096, is_half=True)


@pytest.mark.parametrize(
    ("m", "n", "k", "answer", "guards"),
    [
        ([8], 4096, 4096, True, ["m < 65"]),
        ([100], 256, 7168, False, ["m >= 65"]),
        ([2000], 16, 4096, True, ["m < 16897"]),
        ([8], 28672, 4096, True, ["m < 65"]),
        ([8], 4096, 256, False, []),
        (16, 4096, [2000], True, ["k >= 512"]),
        (256, 256, [8192], False, []),
    ],
)
def test_guards_once_on_a_symbolic_size(is_worthwhile, m, n, k, answer, guards):
    """A size in brackets is symbolic."""
    from torch._dynamo.source import ConstantSource
    from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

    shapes, name = ShapeEnv(), "m" if isinstance(m, list) else "k"
    (hint,) = m if name == "m" else k
    symbol = shapes.create_symbol(hint, ConstantSource(name), DimDynamic.DYNAMIC)
    sizes = {"m": m, "k": k, name: shapes.create_symintnode(symbol, hint=hint)}
    assert is_worthwhile("sm_90a", n=n, **sizes) == answer
    assert [str(x.expr).replace(str(symbol), name) for x in shapes.guards] == guards


def test_batch_invariance_on_older_gpus(take_on):
    assert "splitk._subgraph.default" in take_on("sm_75", torch.bfloat16, True, True)
    with pytest.raises(NotImplementedError, match=r"batch-invariant.*sm_70"):
        take_on("sm_70", torch.float16, True, True)


@pytest.mark.parametrize("count", [None, 0, 2])
def test_runs_the_callers_passes_first(count):
    seen = []

    def look(graph):
        seen.append(torch.ops.aten.mm.default in [x.target for x in graph.nodes])

    passes = look if count is None else [look] * count
    options = {"splitk.take_all": True, "post_grad_custom_pre_pass": passes}
    x, w = make(2, 512), make(16, 512)
    assert run(lambda x, w: x @ w.T, x, w, options=options) == {"splitk": 1}
    assert seen == [True] * (1 if count is None else count)


@pytest.mark.parametrize("name", ["residual", "rms-norm", "two-results", "baddbmm"])
def test_dynamic_tokens(device, name, calls):
    layer = (LAYERS | SUBGRAPHS)[name]
    compiled = compile_taking(layer, device)
    for tokens in 2, 3, 5, 4, 0:
        inputs = make_inputs(device, tokens)
        torch.testing.assert_close(
            compiled(*inputs), layer(*inputs), rtol=0.02, atol=0.02
        )
    assert calls[1] == calls[2]
    assert ["?x" in x.source for x in calls] == [False, True, True, False]


def test_training(device):
    def layer(x, w, v):
        y = F.rms_norm(x, [512])
        return x + (F.silu(y @ w.T) * (y @ v.T)) @ w

    def differentiate(function):
        inputs = [x.float().requires_grad_() for x in make_inputs(device)[:3]]
        return torch.autograd.grad(function(*inputs).sum(), inputs)

    ours, theirs = differentiate(compile_taking(layer, device)), differentiate(layer)
    torch.testing.assert_close(ours, theirs, rtol=1e-3, atol=1e-2)


def test_weight_gradient(device, compiles):
    x, grad = make(512, 128, device=device), make(512, 16, device=device)
    layer = torch.nn.Linear(128, 16, bias=False).to(x)
    compile_taking(layer, device)(x).backward(grad)
    torch.testing.assert_close(layer.weight.grad, grad.T @ x)
    assert any(b"tensor<16x128xbf16" in request.source for request in compiles)


@pytest.mark.gpu
def test_cuda_graph_mode():
    layer = LAYERS["swiglu"]
    compiled = torch.compile(layer, backend="splitk", mode="reduce-overhead")
    x, *others = make_inputs("cuda")
    for scale in range(1, 6):
        expected = layer(x / scale, *others)
        torch.testing.assert_close(compiled(x / scale, *others), expected)


@pytest.mark.parametrize("emulates", [False, True])
def test_a_residual_stream_is_rounded_only_on_request(device, emulates):
    def add_twice(x, w, skip):
        stream = skip + F.linear(x, w)
        scale = stream.float().amax(-1, keepdim=True)
        return (stream + F.linear(x, w)).float(), scale

    x = torch.ones(2, 512, device=device, dtype=torch.bfloat16)
    w = torch.eye(64, 512, device=device, dtype=torch.bfloat16)
    skip = torch.full((2, 64), 256, device=device, dtype=torch.bfloat16)
    options = {"splitk.take_all": True, "emulate_precision_casts": emulates}
    total, scale = compile_taking(add_twice, device, options)(x, w, skip)
    assert total.unique().tolist() == [256 if emulates else 258]
    assert scale.unique().tolist() == [256 if emulates else 257]


@pytest.mark.parametrize("largest", [False, True])
def test_a_routers_top_k_takes_the_first_of_equals(device, largest):
    def route(x, w):
        return F.linear(x, w).topk(3, largest=largest)

    x = torch.ones(2, 512, device=device, dtype=torch.bfloat16)
    w = torch.eye(16, 512, device=device, dtype=torch.bfloat16)
    w *= torch.arange(16, device=device).unsqueeze(1) % 8
    values, indices = compile_taking(route, device)(x, w)
    assert values.tolist() == [[7, 7, 6] if largest else [0, 0, 1]] * 2
    assert indices.tolist() == [[7, 15, 6] if largest else [0, 8, 1]] * 2


@pytest.mark.parametrize("rewritten", ["residual", "cast", "topk"])
def test_a_product_may_read_what_was_rewritten(device, rewritten):
    def layer(x, w, v, bias, skip):
        stream, square = skip[0] + x[0] @ w.T, v[:, :16]
        if rewritten == "cast":
            return stream.float() @ square.float()
        if rewritten == "residual":
            return (stream + stream) @ square, stream.float()
        return stream.topk(16).values @ square + stream

    counts = run(layer, *make_inputs(device), options=TAKE_ALL)
    assert counts["splitk"] == (2 if rewritten == "topk" else 1)


def test_an_offset_may_depend_on_data(device):
    def layer(x, w, first):
        first = first.item()
        torch._check(first >= 0)
        torch._check(first <= 2)
        return x.narrow(0, first, 2) @ w.T

    x, w = make(4, 512, device=device), make(16, 512, device=device)
    assert run(layer, x, w, torch.tensor(1))["splitk"] == 1
