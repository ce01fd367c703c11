"""`compile`, and the modules that it returns."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from test_matmul import make, wide

import splitk
from splitk._cache import Request

LINALG = """
func.func @product(%a: tensor<4x256xf16>, %b: tensor<256x8xf16>) -> tensor<4x8xf32> {
  %zero = arith.constant dense<0.0> : tensor<4x8xf32>
  %d = linalg.matmul ins(%a, %b : tensor<4x256xf16>, tensor<256x8xf16>)
                     outs(%zero : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %d : tensor<4x8xf32>
}
"""
IN_PLACE = """
func.func @scaled(%a: memref<4x64xi4>, %b: memref<64x8xi4, strided<[1, 64]>>,
                  %scale: i32, %d: memref<4x8xi32>) {
  splitk.gemm
      ins(%a, %b, %scale : memref<4x64xi4>, memref<64x8xi4, strided<[1, 64]>>, i32)
      outs(%d : memref<4x8xi32>) {
  ^bb0(%sum: i32, %factor: i32):
    %scaled = arith.muli %sum, %factor : i32
    splitk.yield %scaled : i32
  }
  return
}
"""
ACCUMULATE = """
!square = memref<8x8xf32, strided<[?, ?]>>
func.func @accumulate(%a: !square, %b: !square, %c: !square, %d: !square) {
  splitk.gemm ins(%a, %b, %c : !square, !square, !square) outs(%d : !square) {
  ^bb0(%sum: f32, %addend: f32):
    %total = arith.addf %sum, %addend : f32
    splitk.yield %total : f32
  }
  return
}
"""
FILL = """
func.func @fill(%x: TYPE) -> tensor<1xTYPE> {
  %empty = tensor.empty() : tensor<1xTYPE>
  %full = linalg.fill ins(%x : TYPE) outs(%empty : tensor<1xTYPE>) -> tensor<1xTYPE>
  return %full : tensor<1xTYPE>
}
"""
A, B = make(4, 256), make(256, 8)


def test_ptx_and_call():
    module = splitk.compile(LINALG, chip="sm_90a", partitions=2)
    assert ".target sm_90a" in module.ptx
    assert module.manifest["functions"][0]["name"] == "product"
    assert "partitions = 2" in module.explain()
    np.testing.assert_array_equal(module(A, B), wide(A) @ wide(B))


@pytest.mark.parametrize(
    ("a", "b"),
    [(A, make(8, 256).T), (make(4, 260)[::-1, 1:257], make(256, 16)[:, ::2])],
    ids=["transposed", "scattered"],
)
def test_views(a, b):
    np.testing.assert_array_equal(splitk.compile(LINALG)(a, b), wide(a) @ wide(b))


def test_exported_model_with_dynamic_tokens():
    path = Path(__file__).parents[2] / "examples/models/torch_dynamic_tokens.mlir"
    module = splitk.compile(path.read_bytes())
    weight = make(1024, 4096, dtype=ml_dtypes.bfloat16)
    x, bias = weight[:6:2], weight[0, :1024]
    expected = wide(x) @ wide(weight).T + wide(bias)
    np.testing.assert_allclose(wide(module(x, weight, bias)), expected, 2**-7, 2)


def pack(array):
    return (array[:, 0::2] & 15 | array[:, 1::2] << 4).astype(np.uint8)


def test_scalar_and_packed_arguments_and_a_written_one():
    a, b = make(4, 64, dtype=np.int32), make(8, 64, dtype=np.int32)
    d = np.zeros((4, 8), np.int32)
    module = splitk.compile(IN_PLACE + LINALG, chip="sm_80")
    scaled = module.functions["scaled"]
    assert scaled(pack(a), pack(b).T, -3, d) is None
    np.testing.assert_array_equal(d, -3 * a @ b.T)

    with pytest.raises(TypeError, match=r"\['scaled', 'product'\]"):
        module(A, B)
    with pytest.raises(OverflowError, match="i32"):
        scaled(pack(a), pack(b).T, 1 << 32, d)
    d.flags.writeable = False
    with pytest.raises(ValueError, match=r"argument 3 .* read-only"):
        scaled(pack(a), pack(b).T, -3, d)


@pytest.mark.parametrize(
    ("type_", "good", "error", "bad"),
    [
        ("f16", -np.inf, OverflowError, 1e5),
        ("f32", 3, TypeError, np.complex64(1j)),
        ("i1", np.True_, TypeError, 0.5),
        ("ui8", 255, OverflowError, -1),
    ],
)
def test_scalars(type_, good, error, bad):
    module = splitk.compile(FILL.replace("TYPE", type_))
    assert module(good) == good
    with pytest.raises(error, match="argument 0 of 'fill'"):
        module(bad)


@pytest.mark.parametrize(
    ("error", "message", "arguments"),
    [
        (TypeError, "takes 2 arguments, but got 1", [A]),
        (TypeError, "argument 1 .* float16, but is float64", [A, wide(B)]),
        (TypeError, "got a float", [A, 1.0]),
        (ValueError, r"shape \(256, 8\), but has \(8, 256\)", [A, B.T]),
    ],
)
def test_wrong_arguments(error, message, arguments):
    with pytest.raises(error, match=message):
        splitk.compile(LINALG)(*arguments)


def test_diagnostics_have_a_location():
    with pytest.raises(
        splitk.CompileError, match=r"source:4:\d+: error: use of undeclared"
    ):
        splitk.compile(LINALG.replace("ins(%a", "ins(%missing"))


def test_diagnostics_quote_any_bytes():
    with pytest.raises(splitk.CompileError, match=r"nonsense // caf\\xe9"):
        splitk.compile(b"nonsense // caf\xe9")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ("[[", "an array for each public function"),
        ("[[{}, {}, {}]]", "a dictionary for each argument"),
        ("[[{bufferization.buffer_layout = strided<[1]>}]]", "wrong rank"),
        ("[[{splitk.alignment = 3}]]", "splitk.alignment"),
    ],
)
def test_the_c_api_refuses_bad_argument_attributes(attributes, message):
    with pytest.raises(splitk.CompileError, match=message):
        Request(LINALG.encode(), "sm_80", "", False, attributes).compile()


def test_unsigned_arguments_and_results():
    module = splitk.compile("""
func.func @f(%x: tensor<2xui8>) -> tensor<2xui16> {
  %bytes = tensor.bitcast %x : tensor<2xui8> to tensor<2xi8>
  %wide = arith.extsi %bytes : tensor<2xi8> to tensor<2xi16>
  %y = builtin.unrealized_conversion_cast %wide : tensor<2xi16> to tensor<2xui16>
  return %y : tensor<2xui16>
}""")
    result = module(np.array([1, 255], np.uint8))
    assert result.dtype == np.uint16 and result.tolist() == [1, 65535]
    with pytest.raises(TypeError, match="must be uint8"):
        module(np.zeros(2, np.int8))


def test_unused_globals_are_ignored():
    module = splitk.compile(f"""
ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
llvm.mlir.global @counter(1 : i32) : i32
{LINALG}""")
    np.testing.assert_array_equal(module(A, B), wide(A) @ wide(B))


def test_e2m1_is_packed_and_e8m0_is_not():
    module = splitk.compile("""
func.func @f(%x: tensor<4xf4E2M1FN>, %y: f4E2M1FN, %scales: tensor<4xf8E8M0FNU>)
    -> tensor<4xf32> {
  %values = arith.extf %x : tensor<4xf4E2M1FN> to tensor<4xf32>
  %powers = arith.extf %scales : tensor<4xf8E8M0FNU> to tensor<4xf32>
  %addend = arith.extf %y : f4E2M1FN to f32
  %addends = tensor.splat %addend : tensor<4xf32>
  %scaled = arith.mulf %values, %powers : tensor<4xf32>
  %sum = arith.addf %scaled, %addends : tensor<4xf32>
  return %sum : tensor<4xf32>
}""")
    scales = np.array([2, 0.25, 1, 8], ml_dtypes.float8_e8m0fnu)
    result = module(np.array([0x71, 0x3D], np.uint8), -1.5, scales)
    assert result.tolist() == [-0.5, 0, -4.5, 10.5]
