"""The element types, by the names that array libraries and MLIR give them."""

from typing import Literal, NamedTuple

import ml_dtypes  # noqa: F401 - it teaches NumPy the names of the narrow floats.
import numpy as np


class Element(NamedTuple):
    name: str
    mlir: str
    bytes: int
    kind: Literal["float", "signed", "unsigned"]

    @property
    def is_float(self) -> bool:
        return self.kind == "float"


ELEMENTS = {
    element.name: element
    for element in [
        Element("float64", "f64", 8, "float"),
        Element("float32", "f32", 4, "float"),
        Element("float16", "f16", 2, "float"),
        Element("bfloat16", "bf16", 2, "float"),
        Element("float8_e4m3fn", "f8E4M3FN", 1, "float"),
        Element("float8_e5m2", "f8E5M2", 1, "float"),
        Element("float8_e8m0fnu", "f8E8M0FNU", 1, "float"),
        *(Element(f"int{8 * n}", f"i{8 * n}", n, "signed") for n in (1, 2, 4, 8)),
        *(Element(f"uint{8 * n}", f"i{8 * n}", n, "unsigned") for n in (1, 2, 4, 8)),
        Element("bool", "i1", 1, "unsigned"),
    ]
}
F32, F64, I32 = ELEMENTS["float32"], ELEMENTS["float64"], ELEMENTS["int32"]


def get_element(dtype: object) -> Element:
    """Takes a name, or a dtype of NumPy, PyTorch, JAX or CuPy."""
    if isinstance(dtype, type):
        dtype = np.dtype(dtype)
    if isinstance(dtype, np.dtype) and not dtype.isnative:
        raise TypeError(f"{dtype} has the wrong byte order")
    name = str(dtype).rpartition(".")[2]
    if name not in ELEMENTS:
        raise TypeError(f"{dtype} is not one of the types {', '.join(ELEMENTS)}")
    return ELEMENTS[name]
