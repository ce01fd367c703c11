"""Tensors, the op and its gradients, on the emulator and on a GPU."""

import subprocess
import sys

import pytest
from test_compile import ACCUMULATE, LINALG

import splitk

torch = pytest.importorskip("torch")
F = torch.nn.functional

ACTIVATIONS = {
    None: lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
    "sigmoid": F.sigmoid,
    "tanh": F.tanh,
}


def make(*shape, device="cpu", dtype=torch.bfloat16):
    """Small integers, whose sums are exact."""
    generator = torch.Generator().manual_seed(hash(shape) % 2**32)
    return torch.randint(-3, 4, shape, generator=generator).to(device, dtype)


def assert_product(d, a, b):
    expected = (a.double() @ b.double()).to(d.dtype)
    torch.testing.assert_close(d, expected, rtol=0, atol=0)


@pytest.mark.parametrize("m", [1, 5, 32])
def test_views(device, m):
    a, b = make(m, 1040, device=device), make(48, 1040, device=device)
    for start in 0, 1:
        left, right = a[:, start : start + 1024], b[:, :1024].T
        assert_product(splitk.matmul(left, right), left, right)


def test_batches_and_weight_gradients(device):
    a, b = make(2, 1, 4, 256, device=device), make(3, 256, 8, device=device)
    assert_product(splitk.matmul(a, b), a, b)
    x, y = make(1000, 16, device=device), make(1000, 32, device=device)
    assert_product(splitk.matmul(x.T, y, out_dtype=torch.float32), x.T, y)


def test_compiled_module(device):
    a, b = (make(rows, 256, device=device, dtype=torch.half) for rows in (4, 8))
    module = splitk.compile(LINALG)
    assert_product(module(a, b.T), a, b.T)
    with pytest.raises(ValueError, match="resolve_neg"):
        module(torch._neg_view(a), b.T)


def test_lazy_tensors():
    a, b = make(4, 64), make(64, 8)
    assert_product(splitk.matmul(torch._neg_view(a), b), -a, b)
    assert splitk.matmul(a.to("meta"), b.to("meta")).shape == (4, 8)


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (TypeError, r"one library.*numpy\.ndarray", {"b": torch.ones(64, 8).numpy()}),
        (TypeError, "strided, but is torch.sparse_coo", {"b": make(64, 8).to_sparse()}),
        (TypeError, "alpha must be a real number", {"alpha": torch.ones(())}),
        (TypeError, "partitions must be an integer", {"partitions": 2.5}),
    ],
)
@pytest.mark.parametrize("requires_grad", [False, True])
def test_mistakes(error, message, arguments, requires_grad):
    a = make(4, 64).requires_grad_(requires_grad)
    with pytest.raises(error, match=message):
        splitk.matmul(**{"a": a, "b": make(64, 8), **arguments})


@pytest.mark.parametrize("combine", ["parallel", "last_arriver"])
def test_stale_scratch(device, combine, poison):
    a, b = make(4, 1024, device=device), make(1024, 8, device=device)
    for left in a, -a:
        assert_product(splitk.matmul(left, b, partitions=4, combine=combine), left, b)


def test_autograd_learns_of_a_write():
    module = splitk.compile(ACCUMULATE)
    a, c, weight = (make(8, 8, dtype=torch.float32) for _ in range(3))
    loss = (weight.requires_grad_() * c).sum()
    module(a, a, c, c)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(ValueError, match="needs a gradient"):
        module(a, a, c, weight)


def test_forward_mode_is_refused():
    a, b = make(4, 64), make(64, 8)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(lambda x: splitk.matmul(x, b), (a,), (a,))
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(NotImplementedError):
        splitk.matmul(forward_ad.make_dual(a, a), b)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_tensor_that_outlived_a_transform(requires_grad):
    kept = []

    def keep(x):
        kept.append(2 * x)
        return x.sum()

    torch.func.grad(keep)(make(4, 8, dtype=torch.float32))
    b = make(8, 4, dtype=torch.float32).requires_grad_(requires_grad)
    with torch.set_grad_enabled(requires_grad):
        assert torch.equal(splitk.matmul(kept[0], b), kept[0] @ b)


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.*deprecated")
@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="PyTorch has dropped it")
def test_a_trace_holds_the_op():
    a, b = make(4, 64), make(64, 8)
    traced = torch.jit.trace(lambda x: splitk.matmul(x, b) + 0 * x[:, :8], a)
    assert_product(traced(-a), -a, b)


def test_a_wide_gradient_does_not_pass_through_float16():
    a, b = make(4, 64, dtype=torch.half), make(64, 8, dtype=torch.half) / 1024
    grad = make(4, 8, dtype=torch.float32) * 2**20
    splitk.matmul(a.requires_grad_(), b, out_dtype=torch.float32).backward(grad)
    assert_product(a.grad, grad, b.T)


def test_unread_c_may_change_and_has_no_gradient():
    c = make(4, 8).requires_grad_()
    d = splitk.matmul(make(4, 64), make(64, 8), c, beta=0)
    c.detach().add_(1)
    d.backward(torch.full_like(d, torch.inf))
    assert not c.grad.any()


def test_opcheck(device):
    a, b, c, bias = (
        make(*shape, device=device, dtype=torch.float32).requires_grad_()
        for shape in [(4, 64), (64, 8), (4, 8), (8,)]
    )
    splitk.matmul(a, b)
    op = torch.ops.splitk.matmul.default
    torch.library.opcheck(op, (a, b))
    torch.library.opcheck(op, (a, b, c, bias), {"beta": 2.0, "activation": "relu"})


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "activation"),
    [
        *(((2, 2, 64), (64, 8), name) for name in ACTIVATIONS),
        ((64,), (2, 64, 8), None),
        ((8, 64), (64,), None),
    ],
)
def test_gradients(device, a_shape, b_shape, activation):
    def differentiate(function):
        inputs = [
            (make(*shape, device=device, dtype=torch.float64) / 8).requires_grad_()
            for shape in [a_shape, b_shape, (1,), (8,)]
        ]
        d = function(*inputs)
        return d, torch.autograd.grad(d, inputs, make(*d.shape).to(d))

    torch.testing.assert_close(
        differentiate(
            lambda a, b, c, bias: splitk.matmul(a, b, c, 0.5, 3, bias, activation)
        ),
        differentiate(
            lambda a, b, c, bias: ACTIVATIONS[activation](0.5 * a @ b + 3 * c + bias)
        ),
    )


def test_traces_without_a_break():
    def layer(a, b):
        return splitk.matmul(
            a, b, alpha=len(a) // 4, out_dtype=torch.float32, combine="serial"
        )

    compiled = torch.compile(layer, backend="aot_eager", fullgraph=True, dynamic=True)
    a, b = make(4, 64), make(64, 8)
    assert_product(compiled(a, b), a, b)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("compiled", [False, True])
def test_autocast(device, dtype, compiled):
    def multiply(a, b, c, bias):
        return splitk.matmul(a, b, c, beta=2, bias=bias)

    def differentiate(function):
        inputs = [
            make(*shape, device=device, dtype=torch.float32).requires_grad_()
            for shape in [(4, 16), (16, 8), (4, 8), (8,)]
        ]
        with torch.autocast(device, dtype):
            # Only a product in f32 would see the difference.
            d = function(inputs[0] * (1 + 2**-14), *inputs[1:])
        return d, torch.autograd.grad(d, inputs, make(4, 8).to(d))

    if compiled:
        multiply = torch.compile(multiply, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(
        differentiate(multiply),
        differentiate(lambda a, b, c, bias: (bias + 2 * c).addmm(a, b)),
        rtol=0,
        atol=0,
    )


@pytest.mark.parametrize("requires_grad", [False, True])
def test_what_autocast_casts(device, requires_grad):
    a, b = (make(*s, device=device, dtype=torch.float32) for s in [(4, 16), (16, 8)])
    blurred = (a * (1 + 2**-14)).requires_grad_(requires_grad)
    with torch.autocast(device, torch.bfloat16):
        for left, right in (blurred, b), (blurred.half(), b), (a.double(), b.double()):
            torch.testing.assert_close(splitk.matmul(left, right), left @ right)
        assert splitk.matmul(blurred, b, out_dtype="float32").equal(
            (a.double() @ b.double()).float()
        )
        assert splitk.matmul(a.char(), b.char()).dtype == torch.int32
        assert splitk.explain(a, b) == splitk.explain(a.bfloat16(), b.bfloat16())
        narrow = [x.to(torch.float8_e4m3fn) for x in (blurred, b)]
        d = splitk.matmul(*narrow, chip="sm_89" if device == "cpu" else None)
        torch.testing.assert_close(d, a @ b)
        with torch.autocast(device, enabled=False):
            assert splitk.matmul(blurred, b).dtype == torch.float32


FIRST_CALL = """
import sys, types, torch, splitk

class Lazy(types.ModuleType):
    def __getattribute__(self, name):
        sys.modules[f"loaded{len(sys.modules)}"] = types
        return super().__getattribute__(name)

a = torch.ones(4, 16)
multiply = torch.compile(splitk.matmul, backend="aot_eager", fullgraph=True)
sys.modules["lazy"] = Lazy("lazy")
assert multiply(a, a.T).equal(a @ a.T)
"""


def test_a_first_call_is_traced_beside_a_lazy_module():
    subprocess.run([sys.executable, "-c", FIRST_CALL], check=True)
