"""Grouped products of tensors: gradients, the backend, graphs and the examples."""

import json
from functools import partial

import pytest
from test_backend import compile_taking, fresh_dynamo  # noqa: F401
from test_invariance import assert_same_bits, compile_invariant, graphs  # noqa: F401
from test_torch import ACTIVATIONS, make, torch

import splitk
from splitk._launch import Launch

G, K, N = 4, 32, 16


def run_reference(x, w, offsets=None, indices=None, **options):
    """`grouped_matmul`, in f64 and with ops that autograd knows."""
    get = options.get
    if offsets is not None:
        rows = torch.arange(len(x), device=x.device)
        indices = torch.searchsorted(offsets.cummax(0).values, rows, right=True)
    x = x.double()
    if get("gate") is not None:
        x = x * ACTIVATIONS[get("gate_activation")](get("gate").double())
    x = x[:, None] if x.ndim == indices.ndim else x
    groups = indices.clamp(0, len(w) - 1)
    y = get("alpha", 1) * (x[..., None, :] @ w.double()[groups])[..., 0, :]
    if get("bias") is not None:
        y = y + get("bias").double().expand(len(w), -1)[groups]
    y = y * (groups == indices)[..., None]
    if get("routing_weights") is not None:
        y = (y * get("routing_weights").double()[..., None]).sum(1)
    if get("c") is not None:
        y = y + get("beta") * get("c").double()
    return ACTIVATIONS[get("activation")](y)


def route(*shape, groups=G, seed=0):
    """Some indices are out of range, on either side."""
    generator = torch.Generator().manual_seed(seed)
    return torch.randint(-1, groups + 1, shape, generator=generator)


def differentiate(function, arguments, device):
    arguments = {
        name: x.to(device, copy=True).requires_grad_(x.is_floating_point())
        if torch.is_tensor(x)
        else x
        for name, x in arguments.items()
    }
    y = function(**arguments)
    leaves = [x for x in arguments.values() if getattr(x, "requires_grad", False)]
    grad = make(*y.shape, device=device, dtype=y.dtype)
    return [y, *torch.autograd.grad(y, leaves, grad)]


def assert_equal(results, references):
    for result, reference in zip(results, references, strict=True):
        torch.testing.assert_close(result, reference.to(result.dtype), rtol=0, atol=0)


W = make(G, N, K).mT
ENDS = torch.tensor([2, 2, 6, 7], dtype=torch.int32)
EXACT = {
    "offsets": {"x": make(7, K), "offsets": ENDS},
    "bad offsets": {"x": make(7, K), "offsets": torch.tensor([3, 1, 5, -2])},
    "indices": {"x": make(7, K), "indices": route(7), "bias": make(G, N)},
    "shared rows": {"x": make(3, K), "indices": route(3, 2), "alpha": 0.5},
    "mixed": {
        "x": make(4, 3, K),
        "indices": route(4, 3).int(),
        "routing_weights": make(4, 3, dtype=torch.float32),
        "bias": make(N),
    },
    "no experts": {
        "x": make(3, K),
        "gate": make(3, K),
        "indices": route(3, 0),
        "bias": make(G, N),
    },
    "no rows": {"x": make(0, K), "offsets": ENDS, "bias": make(G, N)},
}


@pytest.mark.parametrize("name", EXACT)
def test_gradients_are_exact(device, name, poison):
    arguments = {"w": W, **EXACT[name]}
    results = differentiate(splitk.grouped_matmul, arguments, device)
    assert_equal(results, differentiate(run_reference, arguments, device))


def make_everything(tokens, dtype):
    shapes = {
        "x": (tokens, K),
        "w": (G, K, N),
        "gate": (tokens, K),
        "routing_weights": (tokens, 2),
        "c": (N,),
        "bias": (G, N),
    }
    torch.manual_seed(0)
    arguments = {name: torch.randn(x, dtype=dtype) / 2 for name, x in shapes.items()}
    options = {"gate_activation": "silu", "activation": "tanh", "alpha": 0.5, "beta": 2}
    return {**arguments, **options, "indices": route(tokens, 2)}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_gradients_of_every_operand(device, dtype):
    arguments = make_everything(5, dtype)
    results = differentiate(splitk.grouped_matmul, arguments, device)
    references = differentiate(run_reference, arguments, device)
    for result, reference in zip(results, references, strict=True):
        torch.testing.assert_close(result, reference.to(dtype))


def test_second_derivatives(device):
    indices = route(5).to(device)

    def run(function):
        x, w = (
            make(*s, device=device).double().requires_grad_() for s in [(5, K), W.shape]
        )
        loss = function(x, w, indices=indices).square().sum()
        (grad,) = torch.autograd.grad(loss, w, create_graph=True)
        return torch.autograd.grad(grad.square().sum(), [x, w])

    assert_equal(run(splitk.grouped_matmul), run(run_reference))


def test_an_infinity_stays_in_its_group(device):
    x, w = make(3, K, device=device), W.to(device, copy=True).requires_grad_()
    grad, indices = make(3, N, device=device), torch.tensor([0, 1, -1], device=device)
    x[1:], grad[1:] = torch.inf, torch.nan
    splitk.grouped_matmul(x, w, indices=indices).backward(grad)
    assert w.grad[0].equal(x[:1].T @ grad[:1]) and not w.grad[2:].any()


@pytest.mark.parametrize("form", ["offsets", "shared", "own"])
def test_padding_may_hold_anything(device, form):
    """The last token has no group, and the second lacks one of its two."""
    arguments = {"offsets": torch.tensor([1, 1, 2, 0])}
    if form != "offsets":
        indices = torch.tensor([[0, 3], [G, 1], [-1, -1]])
        arguments = {"indices": indices, "routing_weights": make(3, 2)}
    x = make(3, 2, K) if form == "own" else make(3, K)
    arguments |= {"x": x, "w": W, "gate": x.flip(0), "bias": make(G, N)}
    expected = differentiate(splitk.grouped_matmul, arguments, device)
    arguments["x"][2], arguments["gate"][2] = torch.inf, torch.nan
    if form != "offsets":
        arguments["routing_weights"][1:, 0] = torch.inf
        arguments["routing_weights"][2, 1] = torch.nan

    def run(**arguments):
        y = splitk.grouped_matmul(**arguments)
        y.register_hook(lambda grad: torch.cat([grad[:2], grad[2:] * torch.nan]))
        return y

    assert_equal(differentiate(run, arguments, device), expected)


def test_a_gradient_depends_on_no_other_token(device):
    arguments = make_everything(9, torch.float32) | {"batch_invariant": True}
    by_token = ["x", "gate", "routing_weights", "indices"]

    def run(tokens):
        own = {name: arguments[name][tokens] for name in by_token}
        moved = {
            k: x.to(device) if torch.is_tensor(x) else x
            for k, x in (arguments | own).items()
        }
        leaves = [moved[name].requires_grad_() for name in by_token[:3]]
        return torch.autograd.grad(
            splitk.grouped_matmul(**moved).square().sum(), leaves
        )

    for among, alone in zip(run(list(range(9))), run([4]), strict=True):
        assert alone.any()
        assert_same_bits(among[4:5], alone)


def test_the_op_is_well_formed():
    from splitk._grouped_rules import Operands, Settings
    from splitk.torch._grouped_ops import join_arguments

    x, w = make(7, K).requires_grad_(), W.clone().requires_grad_()
    arguments = join_arguments(Operands(x, w, ENDS), Settings())
    torch.library.opcheck(torch.ops.splitk.grouped_matmul, arguments)


@pytest.mark.parametrize("needs_grad", [False, True])
def test_autocast(device, needs_grad):
    x, w = make(7, K, device=device).float(), W.to(device).float()
    x.requires_grad_(needs_grad)
    with torch.autocast(device, torch.bfloat16):
        y = splitk.grouped_matmul(x, w, ENDS.to(device), gate=x)
    assert y.dtype == torch.bfloat16
    assert_equal([y], [run_reference(x, w, ENDS.to(device), gate=x)])


@pytest.mark.parametrize("name", ["offsets", "mixed"])
def test_traces_with_any_count_of_tokens(device, name):
    compiled = torch.compile(
        splitk.grouped_matmul, backend="aot_eager", fullgraph=True, dynamic=True
    )
    arguments = {"w": W, **EXACT[name]}
    results = differentiate(compiled, arguments, device)
    assert_equal(results, differentiate(run_reference, arguments, device))


@pytest.mark.parametrize("compiles", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("kind", ["fp8", "int4"])
def test_gradients_pass_a_quantized_weight(device, kind, compiles):
    scales = make(G, 128, 2, device=device).abs() / 2
    if kind == "fp8":
        codes = make(G, 128, 256, device=device).to(torch.float8_e4m3fn)
        w = splitk.QuantizedWeight.from_fp8_blocks(codes, scales[:, :1].float())
    else:
        codes = make(G, 128, 32, device=device, dtype=torch.int32) * 0x1357_9BDF
        w = splitk.QuantizedWeight.from_compressed_tensors(codes, scales, (128, 256))
    function = splitk.grouped_matmul
    if compiles:
        function = torch.compile(function, backend="aot_eager", fullgraph=True)
    arguments = {"x": make(3, 256), "indices": route(3, 2), "bias": make(G, 128)}
    arguments["routing_weights"] = make(3, 2)
    results = differentiate(function, {"w": w, **arguments}, device)
    reference = partial(run_reference, w=w.dequantize())
    assert_equal(results, differentiate(reference, arguments, device))


def list_ops(modules):
    return [str(node.target) for module in modules for node in module.graph.nodes]


def use_pytorch(x, w, offsets):
    return torch._grouped_mm(x, w, offsets)


def test_means_what_pytorch_means(device):
    arguments = make(7, K, device=device), W.to(device), ENDS.to(device)
    assert_equal([splitk.grouped_matmul(*arguments)], [use_pytorch(*arguments)])


def test_the_backend_takes_grouped_mm(device):
    from torch._inductor.utils import run_and_get_code

    w, offsets = make(G, N, 2048, device=device).mT, ENDS.to(device)
    compiled = compile_taking(lambda x: torch._grouped_mm(x, w, offs=offsets), device)
    x = make(9, 2048, device=device)
    torch._dynamo.mark_dynamic(x, 0)
    y, codes = run_and_get_code(compiled, x)
    assert "= torch.ops.splitk.grouped_matmul.default(" in codes[0]
    assert_equal([y], [run_reference(x, w, offsets)])


def test_the_backend_leaves_large_groups(graphs, monkeypatch):  # noqa: F811
    from splitk.torch import _selection

    def find_objection(factor, batch, m, n, k, takes_all, is_grouped):
        assert is_grouped
        return None if _selection.is_worthwhile(factor.device, m, 4096, k) else "large"

    monkeypatch.setattr(_selection, "find_objection", find_objection)
    compiled, w = compile_taking(use_pytorch, "cpu"), make(G, N, 512).mT
    for tokens in 7, 9, 64 * G, 64 * G + 1:
        compiled(make(tokens, 512), w, ENDS)
    taken = ["splitk.grouped_matmul.default" in list_ops([each]) for each in graphs]
    assert taken == [True, True, False]


def test_the_backend_leaves_other_forms(graphs):  # noqa: F811
    x, offsets = make(2, 8, K), torch.tensor([8, 16], dtype=torch.int32)
    compile_taking(use_pytorch, "cpu")(x, W[0], offsets)
    assert "aten._grouped_mm.default" in list_ops(graphs)


@pytest.mark.parametrize("function", [use_pytorch, splitk.grouped_matmul])
@pytest.mark.parametrize("dynamic", [False, True])
def test_the_invariant_backend(device, function, dynamic, graphs):  # noqa: F811
    arguments = {"x": make(8, K), "w": W, "offsets": ENDS + 1}
    results = differentiate(compile_invariant(function, dynamic), arguments, device)
    assert_equal(results, differentiate(run_reference, arguments, device))
    assert "aten._grouped_mm.default" not in list_ops(graphs)
    op = torch.ops.splitk.grouped_matmul.default
    nodes = [x for module in graphs for x in module.graph.nodes if x.target is op]
    assert [node.args[16] for node in nodes] == [True, True], "batch_invariant"


def test_the_expert_layer(device, monkeypatch):
    from examples.expert_layer import run_experts, run_reference

    kernels, run = [], Launch.run

    def record(launch, operands):

        (function,) = json.loads(launch._kernels.module.manifest)["functions"]
        kernels.extend(function["launches"])
        run(launch, operands)

    monkeypatch.setattr(Launch, "run", record)
    torch.manual_seed(0)
    shapes = [(4, 64), (4, 12), (12, 64, 64), (12, 32, 64)]
    x, logits, gate_up, down = (
        torch.randn(s, device=device).bfloat16() for s in shapes
    )
    # One token has only negative logits, and another only ties.
    logits[0], logits[1] = -logits[0].abs(), 1
    arguments = x / 8, logits, gate_up, down, 3
    y, expected = run_experts(*arguments), run_reference(*arguments)
    assert ((y - expected).norm(dim=1) < 0.01 * expected.norm(dim=1)).all()
    assert len(kernels) == 4


@pytest.mark.parametrize("name", ["expert_layer", "lora_adapters"])
def test_an_example_runs(name, capsys):
    torch.manual_seed(0)
    pytest.importorskip(f"examples.{name}").main()
    assert float(capsys.readouterr().out.removeprefix("relative error: ")) < 0.01


@pytest.mark.gpu
@pytest.mark.parametrize("tokens", [1, 16, 50])
@pytest.mark.parametrize("form", ["offsets", "mixed"])
def test_one_graph_serves_every_routing(form, tokens, poison):
    groups, rows = 24, tokens * 4
    x = make(rows if form == "offsets" else tokens, 1024, device="cuda")
    w = make(groups, 192, 1024, device="cuda").mT
    routings = [route(tokens, 4, groups=groups, seed=seed) for seed in range(4)]
    routings += [torch.full((tokens, 4), each) for each in (5, -1)]
    if form == "offsets":
        ends = [(x.view(-1, 1) <= torch.arange(groups)).sum(0) for x in routings]
        routings = [*ends, ends[0].flip(0), ends[0] * 3 - 2]
    given = routings[0].to("cuda", torch.int32)
    keywords = {"offsets": given}
    if form == "mixed":
        keywords = {"indices": given, "routing_weights": make(tokens, 4, device="cuda")}
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = splitk.grouped_matmul(x, w, **keywords)
    for routing in routings:
        given.copy_(routing)
        graph.replay()
        assert_equal([y], [run_reference(x, w, **keywords)])


@pytest.mark.gpu
def test_inductors_graphs_serve_every_routing():
    x, w = make(8, 2048, device="cuda"), make(G, N, 2048, device="cuda").mT
    compiled = torch.compile(use_pytorch, backend="splitk", mode="reduce-overhead")
    for ends in [2, 4, 6, 8], [0, 0, 8, 8], [1, 1, 2, 5], [3, 8, 8, 8]:
        offsets = torch.tensor(ends, dtype=torch.int32, device="cuda")
        assert_equal([compiled(x, w, offsets)], [run_reference(x, w, offsets)])


@pytest.mark.gpu
def test_the_host_never_waits():
    arguments = {k: x.cuda() for k, x in {"w": W, **EXACT["offsets"]}.items()}
    leaves = [arguments[name].requires_grad_() for name in "xw"]
    torch.cuda.set_sync_debug_mode("error")
    try:
        grads = torch.autograd.grad(splitk.grouped_matmul(**arguments).sum(), leaves)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_equal(grads, torch.autograd.grad(run_reference(**arguments).sum(), leaves))


@pytest.mark.gpu
def test_tune():
    x, w = make(4, 2048, device="cuda"), make(G, 64, 2048, device="cuda").mT
    indices = route(4, 2).cuda()
    (winner,) = splitk.tune_grouped(x, w, indices=indices, candidates=2, progress=None)
    assert winner.microseconds > 0
    assert "tuning file" in splitk.explain_grouped(x, w, indices=indices)
    y = splitk.grouped_matmul(x, w, indices=indices)
    assert_equal([y], [run_reference(x, w, indices=indices)])
