"""The parts of the benchmarks that need the package, but no GPU."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import splitk
from benchmarks import builds, kernels, run
from benchmarks.formats import Format
from benchmarks.problems import sized
from benchmarks.worker import Failure
from splitk._devices import HOST


@pytest.fixture
def command(monkeypatch):
    def set_arguments(*arguments):
        common = ["benchmarks", "--jobs", "1", "--sets", "--sizes", "4x16x512"]
        monkeypatch.setattr(sys, "argv", [*common, *map(str, arguments)])

    return set_arguments


def test_a_peer_that_does_not_build_is_an_error(command, capfd):
    command("--build-for", "sm_1", "--peers", "floor")
    assert run.main() == 1
    assert "cannot build Support.cu: " in capfd.readouterr().err


def test_another_build_gets_a_column(command, tmp_path):
    file = tmp_path / "kernels.json"
    package = Path(splitk.__file__).parents[1]
    command("--build-for", "sm_90a", "--save", package, file)
    assert run.main() == 0

    command("8x16x512", "--peers", "splitk", "--load", "other", file)
    jobs = list(run._list_jobs(run._parse_arguments(), "sm_90a", run.LARGEST_CLUSTER))
    assert [job.peer for job in jobs] == ["splitk", "splitk-other"] * 2
    modules = run._compile(jobs, "sm_90a", 1)
    ours, theirs, _, missing = map(modules.get, jobs)
    assert isinstance(ours, builds.Compiled) and theirs == ours
    assert missing == Failure(f"{file} lacks this problem for sm_90a")


def test_this_build_does_not_stand_in_for_another(command, tmp_path, capfd):
    command("--build-for", "sm_90a", "--save", tmp_path, tmp_path / "kernels.json")
    assert run.main() == 1
    assert "holds no build of splitk" in capfd.readouterr().err
    assert not (tmp_path / "kernels.json").exists()


@pytest.mark.skipif(not shutil.which("ptxas"), reason="there is no ptxas")
def test_compiles_cubins():
    options = kernels.Options("sm_80", as_cubin=True)
    assert b"\x7fELF" in kernels.compile_source(sized("4x16x64").source, options)[0]


@pytest.mark.parametrize(
    "problem",
    [
        replace(sized("3x16x256"), bias_gelu=True),
        replace(sized("3x16x256"), dynamic_m=True),
        sized("8x64x256", Format.interleaved("i8")),
    ],
    ids=["bias-gelu", "dynamic-m", "interleaved"],
)
def test_launches_pass_the_benchmarks_check(problem, monkeypatch):
    torch = pytest.importorskip("torch")
    from benchmarks import bench, peers

    monkeypatch.setattr(kernels, "GPU", HOST)
    monkeypatch.setattr(bench, "DEVICE", "cpu")
    monkeypatch.setattr(bench, "POOL_BYTES", 1 << 16)
    gpu = SimpleNamespace(stream=0, _element="")
    gpu.pool, gpu.workspace = torch.full((2, 1 << 16), 0xFF, dtype=torch.uint8)
    gpu.fill_pool = lambda element: bench.Gpu.fill_pool(gpu, element)
    buffers = bench.Bench(gpu, problem)

    # The emulator cannot be lent tickets that its caller keeps.
    plan = "partitions = 2, combine = parallel"
    options = kernels.Options("sm_80", plan, for_emulator=True)
    module = kernels.compile_source(problem.source, options)
    (candidate,) = peers._splitk(buffers, module.serialized)
    buffers.check(candidate.launch, buffers.expected)


def test_quantized_products_are_checked_before_they_are_timed(
    monkeypatch, tmp_path, capsys
):
    torch = pytest.importorskip("torch")
    from benchmarks.quantized import cases, columns, measure, run

    class Worker:
        def call(self, timeout, function, *arguments):
            return function(*arguments)

        def stop(self):
            pass

    def time_graph(launch, operands, flush, replays):
        assert len({each[1].data_ptr() for each in operands}) == len(operands)
        assert torch.equal(launch(*operands[0]), launch(*operands[-1]))
        return 1.0 if launch.__name__ == "<lambda>" else 3.0

    def imitate(scale):
        def make(weight):
            matrix = weight.dequantize() * scale
            return columns.Product(lambda x, w: x @ w, [matrix])

        return make

    monkeypatch.setattr(run, "Worker", Worker)
    monkeypatch.setattr(
        run, "list_layers", lambda _: [cases.Layer("main", "x", 128, 256)]
    )
    monkeypatch.setattr(measure, "DEVICE", "cpu")
    monkeypatch.setattr(measure, "_open_gpu", lambda: torch.zeros(1))
    monkeypatch.setattr(measure, "_finish", lambda: None)
    monkeypatch.setattr(measure, "time_graph", time_graph)
    monkeypatch.setitem(columns.COLUMNS, "tinygemm", imitate(1))
    monkeypatch.setitem(columns.COLUMNS, "marlin", imitate(1.1))
    monkeypatch.setenv(cases.FOLDER_VARIABLE, "")
    arguments = f"x --bandwidth 3.1 --tokens 2 --jobs 1 -o {tmp_path}/x.csv"
    arguments += f" --peers-folder {tmp_path} --columns splitk tinygemm marlin"
    monkeypatch.setattr(sys, "argv", arguments.split())
    assert run.main() == 1

    summary, errors = capsys.readouterr()
    failures = [line for line in errors.splitlines() if "row(s)" in line]
    assert failures[0].startswith("1 row(s): marlin, packed: wrong result")
    assert len(failures) == 2 and "marlin, int8" in failures[1]
    rows = [line.split() for line in summary.splitlines() if line.startswith("main")]
    assert [row[2] for row in rows] == list(cases.FORMATS)
    assert rows[0] == ["main", "<=16", "packed", "1", "2.30", "0.77", "-", "3.00"]
