"""A token's bits do not depend on the other tokens, in the backend and in gradients."""

import random
from functools import partial
from itertools import pairwise

import pytest
from test_torch import ACTIVATIONS, F, torch

import splitk

OPTIONS = {"splitk.batch_invariant": True}
K, N = 256, 8
F32, F8 = torch.float32, torch.float8_e4m3fn


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def graphs(monkeypatch):
    """Lists Inductor's final graphs, and runs them instead of generating code."""
    from functorch.compile import make_boxed_func
    from torch._inductor import compile_fx
    from torch._inductor.virtualized import V

    from splitk.torch import _backend

    modules = []

    def interpret(module, inputs, **_):
        with V.set_fake_mode(torch._guards.detect_fake_mode(inputs)):
            compile_fx._recursive_post_grad_passes(module)
        modules.extend(module.modules())
        module.recompile()
        return make_boxed_func(module.forward)

    patched = partial(compile_fx.compile_fx, inner_compile=interpret)
    monkeypatch.setattr(_backend, "compile_fx", patched)
    with torch._functorch.config.patch(enable_autograd_cache=False):
        yield modules


def compile_invariant(function, dynamic=False):
    return torch.compile(
        function, backend="splitk", fullgraph=True, dynamic=dynamic, options=OPTIONS
    )


def assert_all_taken(graphs):
    nodes = [node for module in graphs for node in module.graph.nodes]
    for node in nodes:
        # Inductor writes this after a `#`, above each kernel for a GPU.
        assert "\n" not in node.format_node()
        if node.target is torch.ops.splitk.matmul.default:
            assert node.args[10:11] == (True,), "batch_invariant"
    ops = [str(node.target) for node in nodes]
    assert any(op.startswith(("splitk._subgraph", "splitk.matmul")) for op in ops)
    for name in "mm.", "mv.", "dot.", "convolution", "sum.", "mean.", "var.", "div.":
        assert not [op for op in ops if name in op]


def assert_same_bits(first, second):
    assert first.shape == second.shape and first.dtype == second.dtype
    assert first.flatten().tolist() == second.flatten().tolist()


def scaled(x, w, bias, multiply):
    scales = x[:, :1].float().abs(), w[None, :, 0].float().abs()
    return multiply(x.to(F8), w.to(F8).T, *scales, bias, out_dtype=x.dtype)


def branch(x, w, bias):
    return torch.cond(bias[0] > 0, lambda: x @ w.t(), lambda: -x @ w.t())


def pair(x):
    return torch.stack([x, -x])


# Each takes tokens by K, N by K and N, and returns the tokens along its first axis.
SPELLINGS = {
    "mm": lambda x, w, b: x.mm(w.T),
    "tokens-along-n": lambda x, w, b: (w @ x.T).T,
    "addmm": lambda x, w, b: b.addmm(x, w.T, beta=2, alpha=-0.5),
    "in-place": lambda x, w, b: x[:, :N].clone().addmm_(x, w.T),
    "linear": lambda x, w, b: F.linear(x, w, b),
    "strided-linear": lambda x, w, b: F.linear(pair(x).transpose(0, 1), w, b),
    "activation": lambda x, w, b: torch._addmm_activation(b, x, w.T),
    "bmm": lambda x, w, b: x[:, None].bmm(w.T.expand(len(x), K, N)),
    "baddbmm": lambda x, w, b: b.baddbmm(pair(x), pair(w).mT).transpose(0, 1),
    "addbmm": lambda x, w, b: b.addbmm(pair(x), pair(w).mT),
    "mv": lambda x, w, b: x @ w[0],
    "addmv": lambda x, w, b: b[:1].addmv(x, w[0], alpha=2),
    "dot": lambda x, w, b: x[:, 0] * w[0].dot(w[1]),
    "einsum": lambda x, w, b: torch.einsum("tk,nk->nt", x, w).T,
    "einsum-chain": lambda x, w, b: torch.einsum("tk,nk,nj->tj", x, w, w[:, :1]),
    "multi_dot": lambda x, w, b: torch.linalg.multi_dot([x, w.T, w[:, :1]]),
    "tensordot": lambda x, w, b: torch.tensordot(x[:, ::2], w[:1, ::2], ([1], [1])),
    "inner": lambda x, w, b: x[:, ::2].inner(w[0, ::2]),
    "vecdot": lambda x, w, b: torch.linalg.vecdot(x, w[0]),
    "f64": lambda x, w, b: x.double() @ w.double().T,
    "conv-1x1": lambda x, w, b: F.conv2d(x[..., None, None], w[..., None, None], b),
    "conv": lambda x, w, b: F.conv1d(
        x.unflatten(1, (4, 64)), w[:, :6].unflatten(1, (2, 3)), b, 2, 1, 3, groups=2
    ),
    "cond": branch,
    "splitk": lambda x, w, b: splitk.matmul(x, w.T, bias=b, activation="relu"),
    "softmax": lambda x, w, b: x.softmax(-1),
    "layer-norm": lambda x, w, b: F.layer_norm(x, [K], w[0]),
    "rms-norm": lambda x, w, b: F.rms_norm(x, [K], w[0]),
    "std": lambda x, w, b: x.unflatten(1, (2, -1)).std((1, 2), keepdim=True),
    "out_dtype": lambda x, w, b: torch.mm(x, w.T, out_dtype=F32),
    "bmm-out_dtype": lambda x, w, b: torch.bmm(x[None], w.T[None], out_dtype=F32)[0],
    "grouped": lambda x, w, b: torch._grouped_mm(pair(x), pair(w).mT)[0],
    "scaled": partial(scaled, multiply=torch._scaled_mm),
}
# PyTorch cannot run these at every size and on every device.
EQUIVALENTS = {
    "out_dtype": SPELLINGS["mm"],
    "bmm-out_dtype": SPELLINGS["mm"],
    "grouped": SPELLINGS["mm"],
    "scaled": partial(
        scaled, multiply=lambda x, w, s, t, b, **_: x.float() @ w.float() * s * t + b
    ),
}


def make_operands(device, tokens=3, n=N, k=K, dtype=torch.bfloat16):
    x, w, bias = torch.randn(tokens, k), torch.randn(n, k) / k**0.5, torch.randn(n)
    return [each.to(device, dtype) for each in (x, w, bias)]


@pytest.mark.parametrize("name", SPELLINGS)
def test_no_spelling_escapes(device, name, graphs):
    x, w, bias = make_operands(device, n=16 if "scaled" in name else N)
    compiled = compile_invariant(SPELLINGS[name])
    result = compiled(x, w, bias)
    expected = EQUIVALENTS.get(name, SPELLINGS[name])(x, w, bias)
    torch.testing.assert_close(result, expected.to(result), rtol=3e-2, atol=3e-2)
    assert_same_bits(compiled(x[2:], w, bias), result[2:])
    assert_all_taken(graphs)


@pytest.mark.parametrize("name", ["addmm", "baddbmm"])
def test_an_addend_and_an_out_dtype(device, name):
    """PyTorch 2.11 cannot trace these overloads, so they are decomposed by hand."""
    from torch.fx.experimental.proxy_tensor import make_fx

    from splitk.torch._decompositions import DECOMPOSITIONS

    op, (x, w, bias) = getattr(torch.ops.aten, name), make_operands(device)
    a, b = (x, w.T) if name == "addmm" else (pair(x), pair(w).mT)
    decompose = partial(DECOMPOSITIONS[op.dtype], beta=2, alpha=-0.5)

    def multiply(c, a, b, dtype):
        trace = make_fx(lambda *x: decompose(*x, dtype), tracing_mode="fake")
        return compile_invariant(trace(c, a, b))(c, a, b)

    result = multiply(bias, a, b, F32)
    expected = op(bias.double(), a.double(), b.double(), beta=2, alpha=-0.5)
    torch.testing.assert_close(result, expected.float())
    assert_same_bits(multiply(bias, a[..., 2:, :], b, F32), result[..., 2:, :])


def test_a_scaled_product_overflows_as_pytorchs_does(device, graphs):
    def layer(x, w, one):
        return torch._scaled_mm(x.to(F8), w.to(F8).T, one, one, out_dtype=F8).float()

    x, w, one = (torch.ones(s, device=device) for s in [(16, 512), (16, 512), ()])
    w[1], w[2] = -1, 0.5
    result = compile_invariant(layer)(x, w, one)
    torch.testing.assert_close(result, layer(x, w, one), rtol=0, atol=0, equal_nan=True)


def test_symbolic_sizes_share_a_graph(device, graphs):
    compiled = compile_invariant(lambda x, w: x @ w.T, dynamic=True)
    for n, k in (16, 1024), (24, 600):
        x, w, _ = make_operands(device, 9, n, k, F32)
        result = compiled(x, w)
        for tokens in 0, 1:
            assert_same_bits(compiled(x[:tokens], w), result[:tokens])
    assert len(graphs) == 3
    assert_all_taken(graphs)


def test_a_size_divides_alike_whether_it_is_static_or_symbolic(device):
    x = torch.randn(64, 7)
    for dynamic in False, True:
        torch.compiler.reset()
        compiled = compile_invariant(lambda x: x / x.size(1), dynamic)
        assert_same_bits(compiled(x.to(device)), x / 7)


def test_nothing_runs_eagerly_past_the_limit_of_recompiles(graphs):
    x, w, _ = make_operands("cpu", 4, dtype=F32)
    compiled = torch.compile(
        lambda x: x @ w.T, backend="splitk", dynamic=False, options=OPTIONS
    )
    with torch._dynamo.config.patch(recompile_limit=1, accumulated_recompile_limit=2):
        result = compiled(x)
        for tokens in 1, 2:
            assert_same_bits(compiled(x[:tokens]), result[:tokens])
    assert len(graphs) == 3


def test_tokens_along_n_keep_their_slices(device, graphs):
    """The planner would give a wide product fewer slices."""
    x, w, _ = make_operands(device, 1100 if device == "cpu" else 20000, 1, 2048)
    compiled = compile_invariant(lambda x, w: torch.mm(w, x.T, out_dtype=F32).T)
    assert_same_bits(compiled(x[:1], w), compiled(x, w)[:1])


def test_a_count_of_tokens_that_depends_on_data(device, graphs):
    def expert(x, w, bias):
        return F.linear(x[x[:, 0] > 0], w, bias)

    x, w, bias = make_operands(device)
    x[:, 0] = torch.tensor([1, -1, 1])
    compiled = compile_invariant(expert)
    assert_same_bits(compiled(x[:2], w, bias), compiled(x, w, bias)[:1])
    assert compiled(x * 0, w, bias).shape == (0, N)
    assert_all_taken(graphs)


@pytest.mark.parametrize("name", ["linear", "conv-1x1", "splitk"])
def test_the_backward_graph(device, name, graphs):
    def layer(*operands):
        return torch.utils.checkpoint.checkpoint(
            lambda *operands: SPELLINGS[name](*operands).square(),
            *operands,
            use_reentrant=False,
        )

    def differentiate(function, *operands):
        inputs = [x.clone().requires_grad_() for x in operands]
        d = function(*inputs)
        return torch.autograd.grad(d, inputs, torch.ones_like(d))

    x, w, bias = make_operands(device, dtype=F32)
    compiled = compile_invariant(layer)
    gradients = differentiate(compiled, x, w, bias)
    expected = differentiate(layer, x.double(), w.double(), bias.double())
    torch.testing.assert_close(gradients, [each.float() for each in expected])
    assert_same_bits(differentiate(compiled, x[:1], w, bias)[0], gradients[0][:1])
    assert not any(each.any() for each in differentiate(compiled, x[:0], w, bias))
    assert_all_taken(graphs)


REFUSED = {
    "aten.mm.*complex64": lambda x, w: x.cfloat() @ w.cfloat().T,
    "aten.convolution.*transposed": lambda x, w: F.conv_transpose1d(
        x[..., None], w.T[..., None]
    ),
    "aten._grouped_mm.*a matrix on the left": lambda x, w: torch._grouped_mm(
        pair(x), w.T, x[0, :2].int()
    ),
    "aten._cdist_forward.*number of rows": lambda x, w: torch.cdist(
        x.float(), w.float()
    ),
    "aten._trilinear.*no kernel": lambda x, w: F.bilinear(x[:, :N], x, w[None]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(device, message, graphs):
    with pytest.raises(RuntimeError, match=message):
        compile_invariant(REFUSED[message])(*make_operands(device)[:2])


def test_integer_products_are_exact_as_they_are(graphs):
    x, w = ((each * 9).to(torch.int8) for each in make_operands("cpu")[:2])
    assert compile_invariant(torch._int_mm)(x, w.T).equal(x.int() @ w.int().T)


def make_model(seed, device):
    """Returns a random function of tokens, and their width and type."""
    choose = random.Random(seed).choice
    dtype = [torch.bfloat16, torch.float16, F32][seed % 3]
    widths = [choose([1, 7, 16, 65, 520]) for _ in range(3)]
    layers = []
    for k, n in pairwise(widths):
        _, w, bias = make_operands(device, 0, n, k, dtype)
        product = choose(
            [
                lambda x, w, b: F.linear(x, w, b),
                lambda x, w, b: x @ w.T * x[..., :1] + b,
                lambda x, w, b: (w @ x.mT).mT - b,
                lambda x, w, b: torch.einsum("...k,nk->...n", x, w),
            ]
        )
        layers.append(partial(product, w=w, b=bias))
        layers.extend(
            choose(
                [
                    F.gelu,
                    F.silu,
                    lambda x: x * x.tanh() + x * 0.3,
                    lambda x: x.float().contiguous().to(dtype) / 3,
                    lambda x: x + F.layer_norm(x, x.shape[-1:]),
                    lambda x: x * x.softmax(-1),
                ]
            )
            for _ in range(2)
        )

    def model(x):
        for layer in layers:
            x = layer(x)
        return x

    return model, widths[0], dtype


def check_model(seed, device, batches):
    model, width, dtype = make_model(seed, device)
    x = torch.randn(*batches[0], width).to(device, dtype)
    result = compile_invariant(model, dynamic=seed % 2 == 1)(x)
    torch.testing.assert_close(result, model(x), rtol=0.1, atol=0.1)
    for sequences, tokens in batches[1:]:
        part = (slice(sequences), slice(batches[0][1] - tokens, None))
        assert_same_bits(compile_invariant(model)(x[part]), result[part])


@pytest.mark.parametrize("seed", range(2))
def test_random_models(seed):
    check_model(seed, "cpu", [(2, 3), (1, 1), (2, 0)])


@pytest.mark.gpu
@pytest.mark.parametrize("seed", range(6))
def test_random_models_on_a_gpu(seed):
    check_model(seed, "cuda", [(3, 171), (1, 1), (2, 16), (2, 0)])


def test_pointwise_ops_round_whatever_they_are_fused_with(device):
    def layer(x, w, scale, skip):
        return (x @ w.T * scale + skip) * 0.1

    x, w, _ = make_operands(device, n=64)
    scale, skip = x[:, :1], x[:, :64]
    product = splitk.matmul(x, w.T, partitions=1, batch_invariant=True)
    expected = (product * scale + skip) * 0.1
    compiled = compile_invariant(layer)
    for rows in slice(1), slice(3):
        assert_same_bits(compiled(x[rows], w, scale[rows], skip[rows]), expected[rows])


@pytest.mark.parametrize("norm", [F.rms_norm, F.layer_norm])
def test_a_norm_has_the_same_bits_in_any_subgraph(device, norm, graphs):
    """If the graph returns the normalized tokens, they cannot fuse into the product."""

    def layer(x, w, returns_both):
        y = norm(x, [1024], w[0] * 32)
        z = F.silu(y @ w.T) * (y @ w.flip(0).T)
        return (z, y) if returns_both else (z,)

    dtype = torch.float16
    x, w, _ = make_operands(device, 256 if device == "cuda" else 48, 32, 1024, dtype)
    compiled = compile_invariant(layer)
    (expected,) = compiled(x, w, False)
    assert_same_bits(compiled(x, w, True)[0], expected)
    assert_same_bits(compiled(x[:1], w, False)[0], expected[:1])


def test_a_function_keeps_any_layout(device, graphs):
    x = torch.randn(3, 4, 5, device=device)
    result = compile_invariant(lambda x: x.permute(2, 0, 1).exp(), dynamic=True)(x)
    assert result.stride() == (1, 20, 5)
    assert_same_bits(result.permute(1, 2, 0), compile_invariant(torch.exp)(x))
    assert "aten.exp.default" not in [str(x.target) for x in graphs[0].graph.nodes]


@pytest.mark.parametrize(
    ("activation", "batch"), [*((name, ()) for name in ACTIVATIONS), (None, (40,))]
)
def test_eager_input_gradient(device, activation, batch):
    def differentiate(x, grad):
        x = x.clone().requires_grad_()
        d = splitk.matmul(x, w, activation=activation, batch_invariant=True)
        return d, *torch.autograd.grad(d, x, grad)

    x, w, grad = (
        torch.randn(shape, device=device)
        for shape in [(32, 3), (*batch, 3, 15), (*batch, 32, 15)]
    )
    whole = differentiate(x, grad)
    for rows in slice(0), *(slice(row, row + 1) for row in range(2 if batch else 32)):
        parts = differentiate(x[rows], grad[..., rows, :])
        for part, expected in zip(parts, whole, strict=True):
            assert_same_bits(part, expected[..., rows, :])


def test_a_quantized_layer_is_made_invariant(graphs):
    codes = torch.randint(-8, 8, (N, K), dtype=torch.int8)
    weight = splitk.QuantizedWeight.from_int8(codes, torch.rand(N, 1))
    x = torch.randn(3, K, dtype=torch.bfloat16, requires_grad=True)
    y = compile_invariant(lambda x: splitk.matmul(x, weight))(x)
    y.sum().backward()
    assert torch.equal(y, splitk.matmul(x, weight, batch_invariant=True))
    op = torch.ops.splitk.quantized_matmul.default
    nodes = [x for module in graphs for x in module.graph.nodes if x.target is op]
    assert [node.args[10] for node in nodes] == [True, True]
