"""Scenes for a process whose libcuda.so.1 is the mock, which runs no kernel."""

import ctypes
import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

cuda = ctypes.CDLL("libcuda.so.1")
freed = []
stream = SimpleNamespace(ptr=7)


class Array:
    """As much of CuPy's array as splitk reads. Its address is never used."""

    made = 0

    def __init__(self, shape, dtype=np.float16):
        Array.made += 1
        like = np.empty(shape, dtype)
        self.shape, self.strides = like.shape, like.strides
        self.size, self.dtype = like.size, like.dtype
        self.device = SimpleNamespace(id=0)
        self.data = SimpleNamespace(ptr=Array.made << 32)

    def __del__(self):
        freed.append(self.dtype.name)


sys.modules["cupy"] = SimpleNamespace(
    ndarray=Array,
    empty=Array,
    cuda=SimpleNamespace(Device=nullcontext, get_current_stream=lambda _: stream),
)

import splitk  # noqa: E402
from splitk import _cache, _devices, _launch  # noqa: E402


@contextmanager
def capture(stream=None):
    handle = ctypes.c_void_p()
    cuda.cuCtxPushCurrent_v2(None)
    assert cuda.cuStreamBeginCapture_v2(stream, 0) == 0
    yield
    assert cuda.cuStreamEndCapture(stream, ctypes.byref(handle)) == 0
    cuda.cuGraphDestroy(handle)
    cuda.cuCtxPopCurrent_v2(ctypes.byref(handle))


def multiply(n=8):
    splitk.matmul(Array((4, 64)), Array((64, n)), partitions=3, combine="parallel")


def a_graph_keeps_its_scratch():
    multiply()
    assert freed.count("uint8") == 1
    for _ in range(2):
        made = Array.made
        with capture():
            multiply()
            multiply()
        # Each call has its A, B and result, and the two share their scratch.
        assert Array.made - made == 7
    assert freed.count("uint8") == 1


def only_idle_kernels_are_unloaded():
    _cache.MOST_KERNELS = 2
    multiply(8)
    with capture():
        multiply(8)
    live = cuda.cuMockCountLive()
    for n in 16, 24, 32, 40, 48:
        multiply(n)
        assert cuda.cuMockCountLive() <= live + 2
    assert cuda.cuMockCountRashUnloads() == 0


def unloading_spares_other_streams_and_captures():
    _cache.MOST_KERNELS = 2
    multiply(8)
    stream.ptr = 9
    with capture(), ThreadPoolExecutor(1) as thread:
        live = cuda.cuMockCountLive()
        list(thread.map(multiply, [16, 24, 32, 40, 48]))
        assert cuda.cuMockCountLive() <= live + 2
    live = cuda.cuMockCountLive()
    stream.ptr = 7
    _launch.launches.clear()
    multiply(48)
    assert cuda.cuMockCountLive() == live - 1
    assert cuda.cuMockCountRashUnloads() == 0


def a_mixture_is_tuned_for_any_count_of_tokens():
    x, w = Array((5, 512)), Array((6, 512, 64))
    routing = {"indices": Array((5, 3), np.int32), "routing_weights": Array((5, 3))}
    winners = splitk.tune_grouped(x, w, candidates=1, progress=None, **routing)
    assert len(winners) == 2 and "15x64x512" in winners[0].problem
    assert "tuning file" in splitk.explain_grouped(x, w, **routing)


def clusters_fit_the_gpu():
    a, b = Array((4, 4096)), Array((4096, 16))
    splitk.matmul(a, b, batch_invariant=True)
    has_room = os.environ["MOCK_CUDA_CLUSTER"] == "16"
    plan = splitk.explain(a, b, batch_invariant=True)
    assert ("partitions = 16, combine = cluster" in plan) == has_room


def plans_fit_the_gpu():
    a, b = Array((4, 4096)), Array((4096, 16))
    assert "on 30 multiprocessors" in splitk.explain(a, b)
    (winner,) = splitk.tune(a, b, candidates=1, progress=None)
    assert winner.problem.endswith("; on Mock GPU:30:232448")
    assert "the tuning file" in splitk.explain(a, b)


def a_refitted_model_serves_every_call():
    key = "sm_90a: the cost model; any epilogue; on Mock GPU:30:232448"
    path = Path(os.environ["SPLITK_CACHE_DIR"], "splitk.tuning")
    path.write_text(f"splitk-tuning 1\n{key}\tlaunch = 7\t0\n")
    assert " us = 7." in splitk.explain(Array((4, 64)), Array((64, 8)))


def a_block_tunes_each_call_once():
    a, b = Array((5, 512)), Array((512, 16))
    x, w, indices = Array((5, 512)), Array((6, 512, 64)), Array((5,), np.int32)
    splitk.matmul(a, b)
    with splitk.autotune(candidates=1, progress=None) as winners:
        for _ in range(2):
            splitk.matmul(a, b)
            splitk.grouped_matmul(x, w, indices=indices)
        assert all(x._kernels._request.is_tuned for x in _launch.launches.values())
        with capture():
            splitk.matmul(a, b)
            with pytest.raises(RuntimeError, match="before the capture"):
                multiply()
    problems = [x.problem for x in winners]
    multiply()
    assert len(winners) == len(set(problems))
    assert "the tuning file" in splitk.explain(a, b)
    assert "the tuning file" in splitk.explain_grouped(x, w, indices=indices)
    with pytest.warns(match="nothing was tuned"), splitk.autotune():
        pass


def put_tensors_on_the_gpu():
    """splitk takes the CPU's tensors for the mock's. Lists the requests that run."""
    import torch

    import splitk.torch

    torch.cuda.is_available = lambda: False
    _devices._devices[_devices.HOST] = _devices.open_device(0)
    splitk.torch.TORCH.get_stream = lambda _: stream.ptr
    requests, run = [], _launch.Launch.run

    def record(launch, operands):
        requests.append(launch._kernels._request)
        run(launch, operands)

    _launch.Launch.run = record
    return torch, requests


def uses_winners(request):
    return "the tuning file" in request.compile(_devices.open_device(0)).explanation


def a_compiled_model_is_tuned_whole():
    torch, requests = put_tensors_on_the_gpu()
    nn = torch.nn
    model = nn.Sequential(nn.Linear(512, 64), nn.SiLU(), nn.Linear(64, 16)).half()
    splitk.torch.swap_linears(model.requires_grad_(False))
    splitk.torch.tune(model, [3], candidates=1, progress=None)
    compiled = torch.compile(model, backend="splitk", fullgraph=True)

    def run(tokens):
        x = torch.ones(tokens, 512).half()
        torch._dynamo.mark_dynamic(x, 0)
        compiled(x)
        return requests[-1]

    with pytest.warns(match=r"splitk\.autotune"):
        shared = run(3)
    assert not uses_winners(shared)
    with splitk.autotune(candidates=2, progress=None) as winners:
        tuned = run(3)
        assert run(3) == tuned
    assert len(winners) == 2 and "3x64x512" in winners[0].problem
    assert uses_winners(tuned)

    # As a new process would, it finds the winners on disk.
    torch.compiler.reset()
    _launch.launches.clear()
    with (
        warnings.catch_warnings(),
        torch.compiler.config.patch(force_disable_caches=True),
    ):
        warnings.filterwarnings("error", ".*autotune")
        assert [run(3), run(5)] == [tuned, shared]


def a_subgraph_without_products_has_nothing_to_tune():
    torch, requests = put_tensors_on_the_gpu()
    options = {"splitk.batch_invariant": True}
    x, w = torch.ones(3, 512), torch.ones(512, 16)
    compiled = torch.compile(
        lambda: (x @ w, w.exp()), backend="splitk", options=options
    )
    with splitk.autotune(candidates=1, progress=None) as winners:
        compiled()
    assert len(winners) == 1
    assert sorted(map(uses_winners, requests)) == [False, True]


def forward_to_cuda(calls):
    """Has XLA's CPU give its frames to the CUDA handler, with a stream and GPU 0."""
    words = ctypes.POINTER(ctypes.c_uint64)
    function = ctypes.CFUNCTYPE(ctypes.c_void_p, words)
    unwrap = ctypes.pythonapi.PyCapsule_GetPointer
    unwrap.argtypes, unwrap.restype = (
        [ctypes.py_object, ctypes.c_char_p],
        ctypes.c_void_p,
    )
    handler = function(unwrap(splitk._core.xla_cuda_handler, None))
    # These count the words of the structures in XLA's c_api.h.
    extension, api, answer, stream_get, ordinal_get = 1, 2, 3, 10, 23
    get_stream = function(lambda query: query.__setitem__(answer, stream.ptr))
    get_ordinal = function(lambda query: query.__setitem__(answer, 0))

    @function
    def forward(frame):
        if frame[extension]:
            return handler(frame)
        original = frame[api]
        table = (ctypes.c_uint64 * 24)(*ctypes.cast(original, words)[:24])
        table[stream_get] = ctypes.cast(get_stream, ctypes.c_void_p).value
        table[ordinal_get] = ctypes.cast(get_ordinal, ctypes.c_void_p).value
        frame[api] = ctypes.addressof(table)
        launches = cuda.cuMockCountLaunches()
        # A capture refuses whatever would load, allocate or wait.
        with capture(ctypes.c_void_p(stream.ptr)):
            error = handler(frame)
        calls.append(cuda.cuMockCountLaunches() - launches)
        frame[api] = original
        return error

    return forward


def xla_may_capture_a_call():
    import jax

    calls = []
    forward = forward_to_cuda(calls)
    splitk._core.xla_cpu_handler = jax.ffi.pycapsule(forward)
    from splitk.jax import _lowering

    _lowering.list_ordinals = lambda platform: [0]
    a, w = (jax.numpy.ones((n, 4096), "bfloat16") for n in (16, 64))
    for count, combine in (17, "parallel"), (17, "last_arriver"), (4, "cluster"):
        product = partial(splitk.matmul, alpha=2, partitions=count, combine=combine)
        function = jax.jit(lambda a, w, product=product: product(a, w.T))
        function(a, w).block_until_ready()
    assert calls == [2, 1, 1]
    lowered = function.trace(a, w).lower(lowering_platforms=("cuda",))
    assert "@splitk(%arg0, %arg1)" in lowered.as_text()


globals()[sys.argv[1]]()
# The mock would take the kernels that stay loaded for a leak.
os._exit(0)
