"""Sizes that keep changing share kernels, and those of layers have their own."""

import numpy as np
import pytest
from test_compile import LINALG
from test_matmul import check, make, wide

import splitk
from splitk._arrays import NUMPY
from splitk._matmul import pose_matmul


def empty(*shape):
    return np.empty(shape, np.float16)


def pose(a, b, batch_invariant=False):
    options = (None, None, None, None, batch_invariant, None)
    return pose_matmul(NUMPY.describe, (a, b, None, None), 1.0, 0.0, options)


GROWING = {
    "keys": lambda n: (empty(4, 128), empty(n, 128).T),
    "heads of keys": lambda n: (empty(8, 4, 128), empty(8, n, 128).mT),
    "heads of values": lambda n: (empty(8, 4, n), empty(8, n, 128)),
    "window": lambda n: (empty(8, 4, 128), empty(8, n, 128)[:, -64:].mT),
    "batch": lambda n: (empty(n, 4, 64), empty(n, 64, 8)),
    "tokens by columns": lambda n: (empty(64, n).T, empty(8, 64).T),
    "columns": lambda n: (empty(4, 1024), empty(1024, n)),
    "depth": lambda n: (empty(4, n), empty(512, n).T),
}


@pytest.mark.parametrize("name", GROWING)
def test_a_growing_size_takes_few_kernels(name):
    sources = {pose(*GROWING[name](n)).request.source for n in range(513, 1025)}
    assert len(sources) <= {"columns": 24, "depth": 16}.get(name, 5)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("keys", [65, 67, 127]),
        ("heads of values", [17, 19, 30]),
        ("batch", [5, 6, 7]),
        ("window", [65, 66, 70]),
        ("tokens by columns", [3, 21, 70]),
    ],
)
def test_a_shared_kernel_is_right(name, sizes, compiles):
    for size in sizes:
        a, b = GROWING[name](size)
        a[...], b[...] = make(*a.shape), make(*b.shape)
        check(a, b)
    assert len(compiles) == 1


def test_one_odd_operand_does_not_narrow_the_others():
    explanation = splitk.explain(*GROWING["heads of keys"](1001))
    assert "alignment_a = 8, alignment_b = 8, alignment_d = 1" in explanation


@pytest.mark.parametrize("n", [8, 60, 128, 160, 256, 576, 2880, 11008, 151936])
def test_layers_have_kernels_of_their_own(n):
    for k in 576, 896, 2880, 4096, 14336:
        for strides in (2, 2 * k), (2 * n, 2):
            weight = np.lib.stride_tricks.as_strided(empty(8), (k, n), strides)
            assert b"?" not in pose(empty(8, k), weight).request.source


def test_a_batch_invariant_product_keeps_its_n_and_k():
    source = pose(empty(3, 4, 101), empty(3, 101, 99), True).request.source
    assert b"memref<?x101x99xf16" in source


def test_what_was_tuned_for_one_size_is_used_for_it_alone():
    tuned, other = (empty(2, 32), empty(32, 201)), (empty(2, 32), empty(32, 203))
    exact = pose(*tuned).exact_request
    assert pose(*tuned).request == pose(*other).request != exact
    exact.tuning_file.parent.mkdir(exist_ok=True)
    exact.tuning_file.write_text("splitk-tuning 1\n")
    assert pose(*tuned).request == exact != pose(*other).request


def test_a_module_shares_a_kernel_among_uncommon_strides(compiles):
    module, b = splitk.compile(LINALG), make(256, 8)
    compiles.clear()
    for width in 257, 264, 301:
        a = make(4, width)[:, :256]
        np.testing.assert_array_equal(module(a, b), wide(a) @ wide(b))
    assert len(compiles) == 1
