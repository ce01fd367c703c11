"""Graphs, eviction and small GPUs, on the mock driver."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

MOCK = Path(__file__).parents[2] / "build/mock"


@pytest.mark.skipif(not MOCK.exists(), reason="the mock driver is not built")
@pytest.mark.parametrize(
    ("scene", "cluster"),
    [
        ("a_graph_keeps_its_scratch", "16"),
        ("only_idle_kernels_are_unloaded", "16"),
        ("unloading_spares_other_streams_and_captures", "16"),
        ("a_mixture_is_tuned_for_any_count_of_tokens", "16"),
        ("clusters_fit_the_gpu", "16"),
        ("clusters_fit_the_gpu", "9"),
        ("plans_fit_the_gpu", "8"),
        ("a_refitted_model_serves_every_call", "8"),
        ("a_block_tunes_each_call_once", "8"),
        ("a_compiled_model_is_tuned_whole", "8"),
        ("a_subgraph_without_products_has_nothing_to_tune", "8"),
        ("xla_may_capture_a_call", "16"),
    ],
)
def test_scene(scene, cluster, tmp_path):
    gpu = {"MOCK_CUDA_CHIP": "90", "MOCK_CUDA_CLUSTER": cluster}
    gpu |= {"MOCK_CUDA_SMS": "30", "SPLITK_CACHE_DIR": str(tmp_path)}
    gpu["JAX_PLATFORMS"] = "cpu"
    subprocess.run(
        [sys.executable, Path(__file__).with_name("mock_gpu.py"), scene],
        env={**os.environ, **gpu, "LD_LIBRARY_PATH": str(MOCK)},
        check=True,
    )
