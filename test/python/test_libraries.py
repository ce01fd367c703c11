"""JAX and CuPy."""

import numpy as np
import pytest
from test_compile import LINALG
from test_matmul import make, wide

import splitk

A, B = make(4, 256), make(256, 8)
EXPECTED = wide(A) @ wide(B)


def test_a_module_takes_jax_arrays(device):
    jax = pytest.importorskip("jax")
    place = jax.devices(device)[0]
    d = splitk.compile(LINALG)(*jax.device_put((A, B), place))
    assert isinstance(d, jax.Array) and d.device == place
    np.testing.assert_array_equal(d, EXPECTED)


@pytest.mark.gpu
def test_cupy():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        a, b = cupy.asarray(A), cupy.asarray(B)
        d = splitk.matmul(a[::-1], b, partitions=2, combine="last_arriver")
        np.testing.assert_array_equal(d.get(), EXPECTED[::-1])
        np.testing.assert_array_equal(splitk.compile(LINALG)(a, b).get(), EXPECTED)


@pytest.mark.gpu
@pytest.mark.parametrize("combine", ["parallel", "last_arriver"])
def test_a_cupy_graph_writes_no_later_array(combine):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        a, b = cupy.asarray(A), cupy.asarray(B)
        splitk.matmul(a, b, partitions=3, combine=combine)
        stream.begin_capture()
        d = splitk.matmul(a, b, partitions=3, combine=combine)
        graph = stream.end_capture()
        # These take every small block that the pool has for this stream.
        later = [cupy.full(512, 7, cupy.uint8) for _ in range(4096)]
        graph.launch(stream)
        np.testing.assert_array_equal(d.get(), EXPECTED)
        assert all((x.get() == 7).all() for x in later)
