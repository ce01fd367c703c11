"""`matmul` into an array of the caller's."""

import numpy as np
import pytest

import splitk

RANDOM = np.random.default_rng(0)
A = RANDOM.integers(-3, 4, (2, 5, 64)).astype(np.float16)
B = RANDOM.integers(-3, 4, (64, 8)).astype(np.float16)
VIEWS = {
    "window": lambda x: x[:2, 1:6, 3:11],
    "columns": lambda x: x[:2, :8, :5].transpose(0, 2, 1),
    "backwards": lambda x: x[1::-1, 9::-2, 15::-2],
    "batch last": lambda x: x[:5, :8, :2].transpose(2, 0, 1),
}


@pytest.mark.parametrize("combine", [None, "parallel"])
@pytest.mark.parametrize("view", VIEWS)
def test_only_the_view_is_written(view, combine):
    memory, expected = np.full((2, 5, 10, 16), 99, np.float32)
    out, partitions = VIEWS[view](memory), combine and 2
    assert splitk.matmul(A, B, out=out, combine=combine, partitions=partitions) is out
    VIEWS[view](expected)[...] = A @ B
    np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize(
    ("a", "b"), [(A[0], B), (A[0, :1], B), (A[0, 0], B), (A[0], B[:, :1])]
)
def test_c_is_updated_in_place(a, b):
    c = np.ones_like(a @ b)
    for _ in range(2):
        splitk.matmul(a, b, c, beta=1.0, out=c)
    np.testing.assert_array_equal(c, 2 * a @ b + 1)


def test_a_bad_out_is_refused():
    out = np.zeros((2, 5, 8), np.float16)
    strided = np.lib.stride_tricks.as_strided
    for error, message, bad in [
        (ValueError, r"out has shape \(5, 8\)", out[0]),
        (ValueError, "overlap", strided(out, strides=(0, 16, 2))),
        (ValueError, "elements apart", strided(out, strides=(80, 8, 2))),
        (ValueError, "read-only", strided(out, writeable=False)),
        (TypeError, "expected an array", [0]),
    ]:
        with pytest.raises(error, match=message):
            splitk.matmul(A, B, out=bad)
    with pytest.raises(TypeError, match="out_dtype is float32, but out is float16"):
        splitk.matmul(A, B, out=out, out_dtype="float32")
    a = A.copy()
    with pytest.raises(ValueError, match="overlap"):
        splitk.matmul(a, B, out=a[..., :8], partitions=1)
    assert not out.any()


def test_pytorch_sees_the_write(device):
    torch = pytest.importorskip("torch")
    a, b = (torch.tensor(x, device=device) for x in (A[0], B))
    out = torch.zeros(8, 5, device=device).T
    splitk.matmul(a, b, out=out)
    assert out._version == 1 and out.equal((a @ b).float())

    def into(a, out):
        return splitk.matmul(a, b, out=out, plan="partitions = 2")

    torch.compile(into, backend="aot_eager", fullgraph=True)(2 * a, out)
    assert out.equal(2 * (a @ b).float())
    with pytest.raises(RuntimeError, match="out= has no gradient"):
        into(a.requires_grad_(), out)


def test_jax_has_no_out():
    jnp = pytest.importorskip("jax.numpy")
    with pytest.raises(TypeError, match="cannot be written"):
        splitk.matmul(jnp.asarray(A), jnp.asarray(B), out=jnp.zeros((2, 5, 8)))
