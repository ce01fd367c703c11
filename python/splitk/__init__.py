"""Matrix products whose output is too small to fill a GPU."""

from . import _core
from ._ahead import precompile
from ._cache import forbid_compiles
from ._core import CompileError
from ._grouped import explain_grouped, grouped_matmul, tune_grouped
from ._matmul import explain, matmul, tune
from ._module import Module, compile
from ._quantized import QuantizedActivations, QuantizedWeight
from ._tuning import Measurement, autotune

__all__ = [
    "CompileError",
    "Measurement",
    "Module",
    "QuantizedActivations",
    "QuantizedWeight",
    "autotune",
    "compile",
    "explain",
    "explain_grouped",
    "forbid_compiles",
    "grouped_matmul",
    "matmul",
    "precompile",
    "tune",
    "tune_grouped",
]
__version__: str = _core.version
