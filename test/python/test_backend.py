"""`torch.compile(backend="splitk")`."""

import pytest
from test_torch import F, make, torch


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def compile_taking(function, device, options=None):
    """Only on a GPU are products taken unasked."""
    if options is None:
        options = {"splitk.take_all": str(device) == "cpu"}
    return torch.compile(function, backend="splitk", fullgraph=True, options=options)


def run(function, *inputs, options=None):
    """Checks the compiled function, and returns the calls in Inductor's code."""
    from torch._inductor.utils import run_and_get_code

    compiled = compile_taking(function, inputs[0].device, options)
    result, codes = run_and_get_code(compiled, *inputs)
    torch.testing.assert_close(result, function(*inputs), rtol=2e-2, atol=2e-2)
    marks = {
        "splitk": "= torch.ops.splitk._fused.default(",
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
def test_leaves_no_other_kernel(device, name):
    assert run(LAYERS[name], *make_inputs(device)) == {"splitk": 1 + (name == "swiglu")}


def test_stops_fusing_at_a_value_that_is_needed(device):
    def layer(x, w):
        y = F.linear(x, w).relu()
        return y, (y * 2).softmax(-1)

    assert run(layer, *make_inputs(device)[:2]) == {"splitk": 1, "inductor": 1}


def test_stops_fusing_before_the_epilogue_is_too_large(device):
    x, w = make(4, 512, device=device).float(), make(512, 8, device=device).float()
    addends = [make(4, 8, device=device).float() for _ in range(40)]
    calls = run(lambda x, w, *others: sum(others, x @ w), x, w, *addends)
    assert calls == {"splitk": 1, "inductor": 1}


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

    from splitk.torch import _backend

    if device == "cpu":
        monkeypatch.setattr(pad_mm, "check_device", lambda *_: True)
        monkeypatch.setattr(pad_mm, "has_triton", lambda: True)
        monkeypatch.setattr(_backend, "_should_take", lambda *call: call[3] == 512)
    for k, calls in (512, {"splitk": 1}), (64, {"library": 1, "inductor": 2}):
        x, w = make(4, k, device=device), make(16, k, device=device)
        options = {"force_shape_pad": True}
        assert run(lambda x, w: (x @ w.T).relu(), x, w, options=options) == calls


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
        _backend._TakeProducts(takes_all, batch_invariant, [])(graph)
        return [str(x.target) for x in graph.nodes if x.op == "call_function"]

    yield take
    _support.find_obstacle.cache_clear()


@pytest.mark.parametrize(
    ("chip", "dtype", "op"),
    [
        ("sm_90a", torch.bfloat16, "splitk._fused.default"),
        ("sm_75", torch.float16, "splitk._fused.default"),
        ("sm_75", torch.bfloat16, "aten.mm.default"),
        ("sm_70", torch.float16, "aten.mm.default"),
    ],
)
def test_leaves_what_a_gpu_cannot_run(take_on, chip, dtype, op):
    assert take_on(chip, dtype) == [op]


@pytest.fixture
def is_worthwhile(monkeypatch):
    from splitk.torch import _support

    monkeypatch.setattr(_support, "_get_chip", lambda device: device)
    return _support.is_worthwhile


@pytest.mark.parametrize("chip", ["sm_80", "sm_90a"])
def test_takes_the_sizes_where_splitk_leads(is_worthwhile, chip):
    taken = "1x4096x14336 64x16896x512 16x256x7168 16896x16x4096 128x2112x7168"
    left = "509x1360x3520 152x3008x7040 256x4096x4096 16x28672x4096 16x4096x256"
    for size in [*taken.split(), *left.split()]:
        answer = is_worthwhile(chip, *map(int, size.split("x")))
        assert answer == (size in taken.split()), size


@pytest.mark.parametrize(
    ("m", "n", "k", "answer", "guards"),
    [
        ([8], 4096, 4096, True, ["m < 65"]),
        ([100], 256, 7168, False, ["m >= 65"]),
        ([2000], 16, 4096, True, ["m < 16897"]),
        ([8], 28672, 4096, False, []),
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
    assert "splitk._fused.default" in take_on("sm_75", torch.bfloat16, True, True)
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


def test_dynamic_tokens(device):
    compiled = compile_taking(LAYERS["residual"], device)
    for tokens in 2, 3, 5, 0:
        inputs = make_inputs(device, tokens)
        torch.testing.assert_close(compiled(*inputs), LAYERS["residual"](*inputs))


def test_weight_gradient(device, compiles):
    x, grad = make(512, 128, device=device), make(512, 16, device=device)
    layer = torch.nn.Linear(128, 16, bias=False).to(x)
    compile_taking(layer, device)(x).backward(grad)
    torch.testing.assert_close(layer.weight.grad, grad.T @ x)
    assert any(b"memref<16x512xbf16" in request.source for request in compiles)


@pytest.mark.gpu
def test_cuda_graph_mode():
    layer = LAYERS["swiglu"]
    compiled = torch.compile(layer, backend="splitk", mode="reduce-overhead")
    x, *others = make_inputs("cuda")
    for scale in range(1, 6):
        expected = layer(x / scale, *others)
        torch.testing.assert_close(compiled(x / scale, *others), expected)
