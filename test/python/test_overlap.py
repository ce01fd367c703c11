"""A call whose arrays overlap is right, or is refused before it writes."""

import numpy as np
import pytest
from test_compile import ACCUMULATE
from test_matmul import make

import splitk

TYPES = "!square = memref<8x8xf32, strided<[?, ?]>>\n"
REDUCE = """
!slices = memref<2x8x8xf32>
func.func @f(%partials: !slices, %c: !square, %d: !square) {
  splitk.reduce ins(%partials, %c : !slices, !square) outs(%d : !square) {
  ^bb0(%sum: f32, %addend: f32):
    %total = arith.addf %sum, %addend : f32
    splitk.yield %total : f32
  }
  return
}
"""
ADD = """
func.func @f(%x: !square, %y: !square, %d: !square) {
  linalg.generic {iterator_types = ["parallel", "parallel"], indexing_maps = [
      affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>,
      affine_map<(i, j) -> (i, j)>]}
      ins(%x, %y : !square, !square) outs(%d : !square) {
  ^bb0(%a: f32, %b: f32, %old: f32):
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  }
  return
}
"""
ADD_IN_A_LOOP = """
func.func @f(%x: !square, %y: !square, %d: !square) {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  scf.parallel (%i, %j) = (%0, %0) to (%8, %8) step (%1, %1) {
    %a = memref.load %x[%i, %j] : !square
    %b = memref.load %y[%j, %i] : !square
    %sum = arith.addf %a, %b : f32
    memref.store %sum, %d[%i, %j] : !square
  }
  return
}
"""
GATHER = """
func.func @f(%x: !square, %y: !square, %d: !square) {
  linalg.map ins(%x : !square) outs(%d : !square) (%a: f32, %old: f32) {
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %b = memref.load %y[%j, %i] : !square
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  }
  return
}
"""
SHIFT = """
!half = memref<8x8xf32, strided<[16, 1], offset: ?>>
func.func @f(%x: memref<8x16xf32>, %from: index, %to: index) {
  %source = memref.subview %x[0, %from] [8, 8] [1, 1] : memref<8x16xf32> to !half
  %target = memref.subview %x[0, %to] [8, 8] [1, 1] : memref<8x16xf32> to !half
  linalg.copy ins(%source : !half) outs(%target : !half)
  return
}
"""
TWO_STEPS = """
func.func @f(%first: !square, %second: !square, %d: !square, %fills: i1) {
  %one = arith.constant 1.0 : f32
  scf.if %fills {
    linalg.fill ins(%one : f32) outs(%first : !square)
  }
  linalg.copy ins(%second : !square) outs(%d : !square)
  return
}
"""


_random = np.random.default_rng(0)


def make_square():
    return _random.integers(-3, 4, (8, 8)).astype(np.float32)


def refuses(message, module, *arguments):
    before = [np.copy(x) for x in arguments]
    with pytest.raises(ValueError, match=message):
        module(*arguments)
    np.testing.assert_equal(list(arguments), before)


def test_a_product_updates_only_c_in_place():
    module = splitk.compile(ACCUMULATE, partitions=1)
    memory = make(9, 16, dtype=np.float32)
    a, b, c = memory[:8, :8], make_square(), memory[:8, 8:]
    expected = a @ b + c
    module(a, b, c, c)
    np.testing.assert_array_equal(c, expected)
    for d, other in (
        (a, 0),
        (b, 1),
        (memory[:8, 7:15], 0),
        (memory[1:, 8:], 2),
        (c.T, 2),
    ):
        message = f"argument 3 is written, but overlaps argument {other}"
        refuses(message, module, a, b, c, d)


def test_a_second_kernel_may_overwrite_a_factor():
    module = splitk.compile(ACCUMULATE, partitions=2, combine="parallel")
    a, b, c = make_square(), make_square().T, make_square()
    expected = a @ b + c
    module(a, b, c, a)
    np.testing.assert_array_equal(a, expected)


def test_a_reduction():
    module = splitk.compile(TYPES + REDUCE)
    partials, c = make(2, 8, 8, dtype=np.float32), make_square()
    expected = partials.sum(0) + c
    module(partials, c, c)
    np.testing.assert_array_equal(c, expected)
    refuses("argument 2 .* overlaps argument 0", module, partials, c, partials[1])


@pytest.mark.parametrize(
    "source", [ADD, ADD_IN_A_LOOP, GATHER], ids=["linalg", "scf", "gather"]
)
def test_a_plain_kernel(source):
    module = splitk.compile(TYPES + source)
    x, y = make_square(), make_square()
    expected = x + y.T
    module(x, y, x)
    np.testing.assert_array_equal(x, expected)
    refuses("argument 2 .* overlaps argument 1", module, x, y, y)
    refuses("argument 2 .* overlaps argument 0", module, x, y, x[::-1])


def test_two_views_of_one_argument():
    module = splitk.compile(SHIFT)
    x = make(8, 16, dtype=np.float32)
    refuses("a view of argument 0 is written, but overlaps another", module, x, 0, 7)
    expected = np.tile(x[:, 8:], 2)
    module(x, 3, 3)
    module(x, 8, 0)
    np.testing.assert_array_equal(x, expected)


def test_a_later_kernel_sees_a_memref_change():
    x, d = make_square(), make_square()
    splitk.compile(TYPES + TWO_STEPS)(x, x.T, d, True)
    assert (d == 1).all()


def test_a_tensor_never_changes():
    source = TWO_STEPS.replace("%second: !square", "%value: tensor<8x8xf32>").replace(
        "linalg.copy ins(%second : !square) outs(%d : !square)",
        "bufferization.materialize_in_destination %value in writable %d"
        " : (tensor<8x8xf32>, !square) -> ()",
    )
    module = splitk.compile(TYPES + source)
    x, d = make_square(), np.zeros((8, 8), np.float32)
    refuses("argument 0 .* overlaps argument 1", module, x, x, d, True)
    module(x, x, d, False)
    np.testing.assert_array_equal(d, x)


@pytest.mark.parametrize("size", [0, 255])
def test_a_tensor_whose_storage_was_freed_or_shrunk(size, device):
    torch = pytest.importorskip("torch")
    module = splitk.compile(ACCUMULATE, partitions=1)
    a, c = torch.ones(8, 8, device=device), torch.zeros(8, 8, device=device)
    weight = torch.ones(9, 8, device=device)[1:]
    calls = [
        lambda: splitk.matmul(a, weight),
        lambda: torch.ops.splitk.matmul(a, weight),
        lambda: module(a, a, c, weight),
    ]
    # A warm call must notice too.
    for call in calls:
        call()
    weight.untyped_storage().resize_(size and size + 32)
    for call in calls:
        with pytest.raises(ValueError, match="needs 288 bytes of storage"):
            call()


def test_matmul_names_its_own_arguments():
    a, b, c = (np.ones((8, 8), np.float32) for _ in range(3))
    for name, out in ("a", a), ("b", b), ("c", c[::-1]):
        with pytest.raises(ValueError, match=f"out is written, but overlaps {name}$"):
            splitk.matmul(a, b, c, alpha=2.0, beta=1.0, out=out)
