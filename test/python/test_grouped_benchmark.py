"""`python -m benchmarks.grouped` on the emulator, with a clock that stands still."""

import csv
import sys
from types import SimpleNamespace

import pytest
from test_torch import torch

from benchmarks.grouped import run as command
from benchmarks.grouped.cases import CASES, Case
from benchmarks.worker import Failure, Refusal

pytest.importorskip("triton")
from benchmarks.grouped import measure, peers

SMALL = [
    Case("product", "small", "bf16", "skewed", 3, 16, 128, 4, 2),
    Case("layer", "small", "bf16", "uniform", 2, 32, 128, 4, 2),
    Case("lora", "small", "bf16", "uniform", 4, 8, 256, 3, 1),
    Case("product", "small", "int4", "uniform", 1, 16, 256, 4, 2),
]


def call_here(timeout, function, *arguments):
    try:
        return function(*arguments)
    except Refusal as refusal:
        return Failure(str(refusal))


@pytest.fixture
def run(monkeypatch, tmp_path):
    def time_graph(launch, operands, flush, replays):
        launch(*operands[-1])
        return 2.6

    pool = torch.empty(1 << 18, dtype=torch.uint8), torch.zeros(256)
    worker = SimpleNamespace(call=call_here, stop=lambda: None)
    for owner, name, value in [
        (command, "CASES", SMALL),
        (command, "Worker", lambda: worker),
        (command, "starmap", lambda f, calls, *_: [call_here(0, f, *x) for x in calls]),
        (measure, "DEVICE", "cpu"),
        (measure, "time_graph", time_graph),
        (measure, "_open_pool", lambda: pool),
        (torch.cuda, "synchronize", lambda: None),
        (torch.cuda, "get_device_name", lambda: "NVIDIA H100"),
    ]:
        monkeypatch.setattr(owner, name, value)

    def run(*arguments):
        path = tmp_path / "rows.csv"
        monkeypatch.setattr(sys, "argv", ["grouped", "-o", str(path), *arguments])
        return command.main(), list(csv.DictReader(path.read_text().splitlines()))

    yield run
    measure._fill_pool.cache_clear()
    measure._open_case.cache_clear()


def test_every_peer_gives_the_expected_result(run):
    status, rows = run("splitk", "torch")
    assert status == 0 and len(rows) == 9
    assert {row["us"] for row in rows} == {"2.60"}
    assert "mma" in rows[0]["note"]


def test_a_wrong_result_costs_only_its_row(run, monkeypatch):
    monkeypatch.setattr(peers, "_run_torch_layer", lambda o, top: o.x)
    status, rows = run("layer")
    assert status == 1 and [row["us"] for row in rows] == ["2.60", "2.60", ""]
    assert "wrong result" in rows[2]["note"]


def test_the_floor_counts_only_active_groups():
    one, uniform, skewed = CASES[:3]
    assert one.get_floor(3.1e6) == pytest.approx(8 * 1536 * 2048 * 2 / 3.1e6 + 1.3)
    assert one.get_floor(3.1e6) < skewed.get_floor(3.1e6) < uniform.get_floor(3.1e6)
    assert all(len(set(route)) == 8 for route in skewed.route())
