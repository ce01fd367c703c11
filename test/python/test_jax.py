"""Products under JAX's transformations. Small integers make most results exact."""

import os
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import splitk
from splitk import QuantizedActivations, QuantizedWeight

jax = pytest.importorskip("jax")
jnp = jax.numpy


@pytest.fixture(autouse=True)
def place(device):
    with jax.default_device(jax.devices(device)[0]):
        with jax.default_matmul_precision("highest"):
            yield


def make(*shape, dtype="bfloat16", seed=0):
    values = np.random.default_rng([seed, *shape]).integers(-2, 3, shape)
    return jnp.asarray(values.astype(dtype))


def wide(x):
    return x.astype("float32")


def assert_equal(actual, expected):
    for x, y in zip(*map(jax.tree.leaves, (actual, expected)), strict=True):
        assert x.shape == y.shape
        np.testing.assert_array_equal(wide(x), wide(y.astype(x.dtype)))


def assert_close(actual, expected):
    for x, y in zip(*map(jax.tree.leaves, (actual, expected)), strict=True):
        assert (x.shape, x.dtype) == (y.shape, y.dtype)
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-4)


def pull_back(function, *arguments):
    """Returns the result and every gradient."""

    def run(*arguments):
        result, backward = jax.vjp(function, *arguments)
        return result, backward(make(*result.shape, dtype=result.dtype, seed=9))

    return jax.jit(run)(*arguments)


def fused(a, b, c, bias):
    return splitk.matmul(a, b, c, 2.0, -1.0, bias)


def fused_by_jax(a, b, c, bias):
    return 2 * wide(a) @ wide(b) - wide(c) + wide(bias)


@pytest.mark.parametrize("combine", ["parallel", "last_arriver"])
def test_a_chain_of_products_reuses_dirty_memory(combine):
    # No cluster can add up 17 slices, so they need the workspace.
    multiply = partial(splitk.matmul, partitions=17, combine=combine)

    def chain(multiply, x, w):
        def step(_, x):
            return (multiply(jnp.tile(x, 136), w).astype(int) % 3 - 1).astype(x.dtype)

        return jax.lax.fori_loop(0, 8, step, x, unroll=4)

    compiled, w = jax.jit(partial(chain, multiply)), make(1088, 8, dtype="float16")
    # On a GPU, the later runs replay a CUDA graph.
    for seed in range(3):
        x = make(4, 8, dtype="float16", seed=seed)
        expected = chain(jnp.dot, wide(x), wide(w))
        assert_equal(compiled(x, w), expected)


def test_eager_calls_with_other_scalars_share_no_result():
    a, b = make(4, 64), make(64, 8)
    for alpha in 2.0, 3.0:
        d = splitk.matmul(a, b, alpha=alpha, out_dtype=jnp.float32)
        assert isinstance(d, jax.Array) and d.device == a.device
        assert_equal(d, alpha * wide(a) @ wide(b))
    with jax.disable_jit():
        assert_equal(splitk.matmul(a, b), wide(a) @ wide(b))


def test_transposes_are_read_in_place():
    a, w = make(64, 2, 4), make(8, 64)
    function = jax.jit(lambda a, w: splitk.matmul(a.transpose(1, 2, 0), w.T))
    assert "(%arg0, %arg1)" in function.lower(a, w).as_text()
    assert_equal(function(a, w), jnp.einsum("kbm,nk->bmn", wide(a), wide(w)))
    step = jax.jit(jax.grad(lambda x, w: (splitk.matmul(x, w.T) ** 2).sum()))
    calls = re.findall(r"@splitk\(%\S+, (\S+)\)", step.lower(make(4, 64), w).as_text())
    assert calls == ["%arg1", "%arg1"]


def test_subnormal_numbers_are_kept():
    a, b = np.full((1, 1), 2.0**-100, "float32"), np.full((1, 1), 2.0**-40, "float32")
    d = splitk.matmul(jnp.asarray(a), jnp.asarray(b))
    assert np.asarray(d).view("int32") == 1 << 9


@pytest.mark.parametrize(("m", "k"), [(0, 8), (4, 0)])
def test_empty_factors(m, k):
    arrays = make(m, k), make(k, 8)
    assert_equal(pull_back(splitk.matmul, *arrays), pull_back(jnp.dot, *arrays))


@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 4, 32), (32, 8), (4, 1), (8,)],
        [(32,), (2, 32, 8), (2, 8), ()],
        [(4, 32), (32,), (4,), (1,)],
    ],
)
def test_gradients(shapes):
    arrays = [make(*shape, seed=i) for i, shape in enumerate(shapes)]
    assert_equal(pull_back(fused, *arrays), pull_back(fused_by_jax, *arrays))


def test_the_gradient_of_a_python_number():
    a, b = jnp.ones((4, 16)), jnp.ones((16, 8))
    assert jax.grad(lambda x: splitk.matmul(a, b, bias=x).sum())(1.0) == 32


def test_second_derivatives_through_an_activation():
    def differentiate(multiply):
        first = jax.grad(lambda a, b: multiply(a, b).sum())
        return jax.grad(lambda a, b: (first(a, b) ** 2).sum(), (0, 1))

    arrays = make(8, 8, dtype="float32") / 4, make(8, 8, dtype="float32", seed=1) / 4
    assert_close(
        differentiate(partial(splitk.matmul, activation="gelu"))(*arrays),
        differentiate(lambda a, b: jax.nn.gelu(a @ b, approximate=False))(*arrays),
    )


@pytest.mark.parametrize(
    ("shapes", "axes"),
    [
        ([(3, 32), (32, 8), (3, 8), (8,)], (0, None, 0, None)),
        ([(32,), (32, 3, 8), (8,), (3,)], (None, 1, None, 0)),
        ([(4, 3, 32), (2, 32, 8), (4, 1), (8, 3)], (1, None, None, 1)),
        ([(2, 4, 32), (3, 32), (3, 4), (2, 1)], (None, 0, 0, None)),
        ([(3, 32), (3, 32), (), (3,)], (0, 0, None, 0)),
        ([(4, 32), (32, 8), (4, 8), (3, 8)], (None, None, None, 0)),
    ],
)
def test_vmap_is_one_product(shapes, axes):
    arrays = [make(*shape, seed=i) for i, shape in enumerate(shapes)]
    function = jax.jit(jax.vmap(fused, axes))
    assert_equal(function(*arrays), jax.vmap(fused_by_jax, axes)(*arrays))
    assert "while" not in function.lower(*arrays).as_text()


def test_gradients_for_each_example():
    def differentiate(multiply):
        return jax.vmap(jax.grad(lambda w, x: multiply(x, w).sum()), (None, 0))

    arrays = make(32, 8), make(3, 4, 32)
    assert_equal(differentiate(splitk.matmul)(*arrays), differentiate(jnp.dot)(*arrays))


def test_gradients_through_scan_checkpoint_and_vmap():
    def run(multiply, x, layers):
        layer = jax.checkpoint(jax.vmap(multiply, (0, None)))
        return jax.lax.scan(lambda x, w: (layer(x, w), None), x, layers)[0]

    arrays = make(8, 8, dtype="float32"), make(2, 8, 8, dtype="float32")
    assert_equal(
        pull_back(partial(run, splitk.matmul), *arrays),
        pull_back(partial(run, jnp.dot), *arrays),
    )


def make_weight(*experts):
    codes = make(*experts, 16, 64, dtype="int8")
    scales = make(*experts, 16, 1, dtype="float32")
    return QuantizedWeight.from_int8(codes, scales), (wide(codes) * scales).mT


def test_a_quantized_weight():
    (weight, matrix), x = make_weight(), make(4, 64)
    assert_equal(jax.jit(splitk.matmul)(x, weight), wide(x) @ matrix)
    assert_equal(
        pull_back(lambda x: splitk.matmul(x, weight), x),
        pull_back(lambda x: wide(x) @ matrix, x),
    )
    assert_equal(jax.vmap(splitk.matmul, (0, None))(x, weight), wide(x) @ matrix)
    stacked = jax.tree.map(lambda x: jnp.stack([x, x[::-1]]), weight)
    assert_equal(
        jax.vmap(splitk.matmul, (None, 0))(x, stacked),
        wide(x) @ jnp.stack([matrix, matrix[:, ::-1]]),
    )


@pytest.mark.parametrize(("shape", "axis"), [((3,), 0), ((4, 1), None)])
def test_quantized_activations(shape, axis):
    weight, matrix = make_weight()
    x, scale = make(3, 4, 64, dtype="int8"), make(*shape, dtype="float32", seed=2)
    axes = QuantizedActivations(0, axis), None
    assert_equal(
        jax.jit(jax.vmap(splitk.matmul, axes))(QuantizedActivations(x, scale), weight),
        jax.vmap(lambda x, scale: wide(x) * scale @ matrix, (0, axis))(x, scale),
    )


def gather(stack, indices):
    return jnp.where((indices >= 0)[..., None, None], wide(stack)[indices], 0)


def test_a_mixture_and_its_gradients():
    indices = jnp.array([[0, 2], [1, -1], [2, 1], [2, 0]])

    def mix(x, w, weights, gate, c, bias):
        routing = {"indices": indices, "routing_weights": weights}
        epilogue = {"c": c, "alpha": 2, "beta": 3, "bias": bias, "activation": "relu"}
        gating = {"gate": gate, "gate_activation": "silu"}
        return splitk.grouped_matmul(x, w, **routing, **gating, **epilogue)

    def mix_by_jax(x, w, weights, gate, c, bias):
        rows = jnp.einsum("tk,tjkn->tjn", jax.nn.silu(gate) * x, gather(w, indices))
        rows = 2 * rows + gather(bias[:, None], indices)[:, :, 0]
        return jax.nn.relu((rows * weights[..., None]).sum(1) + 3 * c)

    shapes = (4, 32), (3, 32, 8), (4, 2), (4, 32), (8,), (3, 8)
    arrays = [make(*x, dtype="float32", seed=i) for i, x in enumerate(shapes)]
    assert_close(pull_back(mix, *arrays), pull_back(mix_by_jax, *arrays))


def test_offsets_under_grad_and_vmap():
    offsets, indices = jnp.array([2, 1, 3]), jnp.array([0, 0, 2, -1])
    multiply = partial(splitk.grouped_matmul, offsets=offsets)

    def multiply_by_jax(x, w):
        return jnp.einsum("...tk,tkn->...tn", wide(x), gather(w, indices))

    x, w = make(2, 4, 64), make(3, 64, 16)
    assert_equal(pull_back(multiply, x[0], w), pull_back(multiply_by_jax, x[0], w))
    assert_equal(jax.vmap(multiply, (0, None))(x, w), multiply_by_jax(x, w))
    weight, matrices = make_weight(3)
    assert_equal(
        pull_back(lambda x: multiply(x, weight), x[0]),
        pull_back(lambda x: multiply_by_jax(x, matrices), x[0]),
    )


def test_refusals():
    a, b, (weight, _) = make(4, 64), make(64, 8), make_weight()
    with pytest.raises(TypeError, match=r"one library.*numpy\.ndarray"):
        splitk.matmul(a, np.asarray(b))
    with pytest.raises(TypeError, match="float64 needs JAX's option"):
        splitk.matmul(a, b, out_dtype="float64")
    with pytest.raises(ValueError, match="a has K = 64, but b has K = 4"):
        jax.jit(splitk.matmul)(a, a)
    with pytest.raises(splitk.CompileError, match="sm_1"):
        splitk.matmul(a, b, chip="sm_1")
    with pytest.raises(OverflowError, match="float32"):
        splitk.matmul(a, b, alpha=1e300)
    with pytest.raises(TypeError, match="only matmul and grouped_matmul take traced"):
        jax.jit(QuantizedWeight.dequantize)(weight)
    with pytest.raises(NotImplementedError, match="stop_gradient"):
        jax.grad(lambda w: splitk.matmul(a, w).sum(), allow_int=True)(weight)
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(splitk.matmul, (a, b), (a, b))
    unknown = jax.ffi.ffi_call("splitk", [jax.ShapeDtypeStruct((1,), "uint8")] * 2)
    with pytest.raises(RuntimeError, match="lowered in the process that runs it"):
        jax.block_until_ready(unknown(a, key="gone"))


def test_the_benchmark_checks_its_results(monkeypatch, capsys):
    from benchmarks import xla

    monkeypatch.setattr(xla, "TRIALS", 1)
    arguments = ["--sizes", "4x8x64", "--layers", "2"]
    xla.main(arguments)
    assert "4x8x64" in capsys.readouterr().out
    monkeypatch.setattr(splitk, "matmul", lambda a, b: -a @ b)
    with pytest.raises(RuntimeError, match="wrong result"):
        xla.main(arguments)


PROGRAM = """
import sys, jax, jax.numpy as jnp, splitk
hits = []
jax.monitoring.register_event_listener(lambda name, **_: hits.append(name))
mesh = jax.sharding.Mesh(jax.devices(), "rows")
specs = {"in_specs": (jax.P("rows"), jax.P()), "out_specs": jax.P("rows")}
x, w = jnp.arange(32.0).reshape(4, 8), jnp.ones((8, 8))
for alpha in map(float, sys.argv[1:]):
    f = jax.shard_map(lambda x, w: splitk.matmul(x, w, alpha=alpha), mesh=mesh, **specs)
    hits.clear()
    loss, grad = jax.jit(jax.value_and_grad(lambda w: f(x, w).sum()))(w)
    print(loss, grad.tolist()[0][0], any(x.endswith("cache_hits") for x in hits))
"""


def test_two_devices_and_the_persistent_cache(device, tmp_path):
    if device != "cpu":
        pytest.skip("only a CPU can stand for two devices")
    settings = {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "2",
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }

    def run(*alphas):
        command = [sys.executable, "-c", PROGRAM, *alphas]
        return subprocess.check_output(command, env=os.environ | settings, text=True)

    assert run("2") == "7936.0 96.0 False\n"
    assert run("3", "2") == "11904.0 144.0 False\n7936.0 96.0 True\n"


@pytest.mark.parametrize("mixes", [False, True], ids=["offsets", "mixed"])
def test_padding_may_hold_anything(mixes):
    def run(x, gate, weights, w):
        groups = {"offsets": jnp.array([1, 2])}
        if mixes:
            groups = {"indices": jnp.array([[0], [1], [2]]), "routing_weights": weights}
        return splitk.grouped_matmul(x, w, gate=gate, **groups)

    by_token, w = [make(3, 32), make(3, 32, seed=1), make(3, 1)], make(2, 32, 8)
    spoiled = [each.at[2].set(jnp.inf) for each in by_token]
    assert_equal(pull_back(run, *spoiled, w), pull_back(run, *by_token, w))


@pytest.mark.parametrize("is_grouped", [False, True])
def test_alpha_keeps_the_sign_of_its_zero(is_grouped):
    a, b = jnp.ones((2, 16)), jnp.ones((1, 16, 8))
    grouped = partial(splitk.grouped_matmul, indices=jnp.zeros(2, "int32"))
    multiply = grouped if is_grouped else splitk.matmul
    signs = [jnp.signbit(multiply(a, b, alpha=x)).all() for x in (0.0, -0.0)]
    assert signs == [False, True]
