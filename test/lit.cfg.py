"""Configures lit. `config` and `lit_config` are supplied by lit itself."""

import os
import shutil

import lit.formats

config.name = "splitk"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "unit"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.splitk_binary_dir, "test")
config.environment["PATH"] = os.pathsep.join(
    [
        # `--param tools=DIR` tests the tools of an installation.
        lit_config.params.get("tools", os.path.join(config.splitk_binary_dir, "bin")),
        config.llvm_tools_dir,
        os.path.join(config.splitk_source_dir, "build", "venv", "bin"),
        os.environ["PATH"],
    ]
)
if "-fsanitize" in config.cxx_flags:
    config.available_features.add("sanitized")
if shutil.which("ptxas", path=config.environment["PATH"]):
    config.available_features.add("ptxas")
if shutil.which("torch-mlir-opt", path=config.environment["PATH"]):
    config.available_features.add("torch-mlir")
if os.path.exists("/usr/local/cuda/include/cuda.h"):
    config.available_features.add("cuda-headers")
config.substitutions += [
    ("%mock-gpu", f"env LD_LIBRARY_PATH={config.splitk_binary_dir}/mock"),
    ("%root", config.splitk_source_dir),
    ("%build", config.splitk_binary_dir),
    ("%cmake", config.cmake),
    (
        "%compilers",
        f"-DCMAKE_C_COMPILER={config.c_compiler}"
        f" -DCMAKE_CXX_COMPILER={config.cxx_compiler}"
        f" '-DCMAKE_CXX_FLAGS={config.cxx_flags}'",
    ),
    # A program that loads a sanitized library must be sanitized too.
    ("%cc", f"{config.c_compiler} {config.cxx_flags}"),
    ("%cxx", f"{config.cxx_compiler} {config.cxx_flags}"),
    ("%llvm_lib", os.path.join(os.path.dirname(config.llvm_tools_dir), "lib")),
    ("%mlir_include", config.mlir_include_dir),
    ("%models", os.path.join(config.splitk_source_dir, "examples", "models")),
]
