"""Decode steps of `transformers` models under the backend, and their benchmark."""

import argparse
import sys

import pytest
from test_backend import calls, fresh_dynamo  # noqa: F401
from test_invariance import graphs  # noqa: F401
from test_torch import torch

from benchmarks import decode

pytest.importorskip("transformers")


@pytest.fixture(autouse=True)
def restore_gradients():
    with torch.enable_grad():
        yield


@pytest.mark.parametrize(
    ("model", "batch", "variant", "launches"),
    [
        ("llama-1b", 1, "splitk", 4),
        ("llama-1b", 2, "invariant", 6),
        ("qwen3-8b", 2, "splitk", 4),
        ("qwen3-8b", 1, "4-bit", 4),
        ("gemma-2b", 1, "splitk", 4),
        ("phi3-mini", 1, "splitk", 4),
        ("gpt2", 2, "splitk", 4),
    ],
)
def test_a_layer_is_one_subgraph(model, batch, variant, launches, calls, graphs):  # noqa: F811
    arguments = argparse.Namespace(emulate=True, layers=4)
    step = decode.Step(decode.Case(model, batch, variant), arguments)
    calls.clear()
    step.compiled()
    first, second, _ = calls[-3:]
    assert first == second
    assert len(first.kernels) == launches
    assert "splitk.constant" in first.source
    assert not [x for x in graphs[0].graph.nodes if "mm." in str(x.target)]
    assert step.measure().error < 0.01


@pytest.mark.parametrize("batch", [1, 3])
def test_experts_need_no_sort(batch, calls, graphs):  # noqa: F811
    arguments = argparse.Namespace(emulate=True, layers=1)
    step = decode.Step(decode.Case("qwen3-moe", batch, "splitk"), arguments)
    ops = " ".join(str(x.target) for x in graphs[0].graph.nodes)
    assert not [name for name in ("topk", "histc", "cumsum", "mm.") if name in ops]
    assert ops.count("sort") == 1, "only the router's"
    (experts,) = {x.source: x for x in calls if "tensor.extract " in x.source}.values()
    assert len(experts.kernels) == 2
    assert step.measure().error < 0.01


def test_the_benchmark_survives_a_failing_case(monkeypatch, capfd):
    cases = ["--only", "gpt2/1/splitk", "--options", '{"no_such_option": 1}']
    flags = ["--emulate", "--layers=1", "--profile"]
    monkeypatch.setattr(sys, "argv", ["decode", *cases, *flags])
    monkeypatch.setattr(decode.os, "environ", {})
    assert decode.main() == 1
    output, errors = capfd.readouterr()
    rows = [line.split(",") for line in output.splitlines()[1:3]]
    assert [row[0] for row in rows] == ["gpt2/1/stock", "gpt2/1/splitk"]
    assert all(float(row[3]) < 0.01 for row in rows)
    assert "splitk::_subgraph" in output
    assert "Traceback" in errors and "no_such_option" in errors
