"""What the wheel holds."""

import ctypes
import subprocess
import sys
import sysconfig
from importlib import metadata, resources
from pathlib import Path

import pytest
from test_compile import LINALG

import splitk


def run_tool(name, *arguments, source=LINALG):
    command = [Path(sysconfig.get_path("scripts"), name), "-", *arguments]
    return subprocess.run(command, input=source, text=True, capture_output=True)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["splitk-opt", "--convert-linalg-to-splitk"], "splitk.gemm"),
        (["splitk-compile", "--chip", "sm_90a"], ".target sm_90a"),
        (["splitk-run", "--device", "emulator", "--check"], "emulator"),
    ],
)
def test_tools(command, expected):
    result = run_tool(*command)
    assert result.returncode == 0 and expected in result.stdout
    result = run_tool(*command, source="nonsense")
    assert result.returncode == 1 and "error" in result.stderr


def test_version_and_types():
    assert splitk.__version__ == metadata.version("splitk")
    for name in "py.typed", "_core.pyi":
        assert (resources.files("splitk") / name).is_file()


def test_host_runtime_is_beside_its_header():
    root = resources.files("splitk")
    assert "splitkHostSetStream" in (root / "include/splitk-c/Host.h").read_text()
    for name in "libsplitk_host.so", "libsplitk_host.so.0":
        assert ctypes.CDLL(str(root / "lib" / name)).splitkHostSetStream


def test_metadata_has_readme_and_licence():
    distribution = metadata.distribution("splitk")
    assert distribution.metadata["Description"].startswith("# splitk")
    assert "Apache License" in distribution.read_text("licenses/LICENSE")
    notices = distribution.read_text("licenses/THIRD-PARTY-NOTICES")
    assert "Wenzel Jakob" in notices and "Zstandard" in notices


def test_imports_neither_torch_nor_a_shared_llvm():
    script = "import splitk, sys; print(*sys.modules, open('/proc/self/maps').read())"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "splitk._core" in loaded
    assert not any(
        name in loaded for name in ["torch._C", "libLLVM", "libMLIR", "libcud"]
    )
