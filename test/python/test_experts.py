"""The backend's rewrites of layers in which each token picks its experts."""

import pytest
from test_backend import calls, compile_taking, fresh_dynamo  # noqa: F401
from test_invariance import graphs  # noqa: F401
from test_torch import make, torch

G, K, N, TOP = 4, 64, 32, 2


def sort_and_multiply(x, w, logits, bias, between=lambda y: y, bins=G):
    experts, order = logits.topk(TOP).indices.flatten().sort()
    offsets = torch.histc(experts.float(), bins, 0, bins - 1).cumsum(
        0, dtype=torch.int32
    )
    y = (
        torch._grouped_mm(x[order // TOP], w.mT, offsets[-G:] if bins > G else offsets)
        + bias[experts]
    )
    return between(y)[order.argsort()]


def make_inputs(device, tokens):
    generator = torch.Generator().manual_seed(tokens)
    logits = torch.randn(tokens, G, generator=generator)
    return [x.to(device) for x in (make(tokens, K), make(G, N, K), logits, make(G, N))]


def list_ops(modules):
    return " ".join(str(x.target) for module in modules for x in module.graph.nodes)


def count_sorts(modules):
    """Only those of indices count: on a GPU, `topk` becomes a sort of the logits."""
    nodes = [x for module in modules for x in module.graph.nodes]
    sorted_ = [x.args[0].meta["val"] for x in nodes if "sort" in str(x.target)]
    return sum(not x.is_floating_point() for x in sorted_)


@pytest.mark.parametrize("shares_rows", [False, True])
def test_a_sort_that_is_undone_is_dropped(device, shares_rows, graphs, calls):  # noqa: F811
    def layer(x, w, logits, bias):
        if shares_rows:
            torch._check(len(x) == len(logits))
        return sort_and_multiply(x, w, logits, bias)

    compiled = compile_taking(layer, device, {"splitk.take_all": True})
    for tokens in 1, 3, 5, 4:
        inputs = make_inputs(device, tokens)
        assert compiled(*inputs).equal(sort_and_multiply(*inputs))
    assert len(graphs) == 2 and count_sorts(graphs) == 0
    assert ("iota" in list_ops(graphs)) != shares_rows
    assert all("gemm" in name for x in calls for name in x.kernels)


@pytest.mark.parametrize(
    "keywords",
    [{"between": lambda y: y.roll(1, 0)}, {"between": lambda y: y - y[0]}, {"bins": 5}],
    ids=["moved-rows", "shared-row", "other-groups"],
)
def test_a_sort_that_matters_stays(device, keywords, graphs):  # noqa: F811
    inputs = make_inputs(device, 3)
    compiled = compile_taking(sort_and_multiply, device, {"splitk.take_all": True})
    assert compiled(*inputs, **keywords).equal(sort_and_multiply(*inputs, **keywords))
    assert count_sorts(graphs) > 0


GATHERS = {
    "left": lambda x, w, ids: w[ids].bmm(x[..., None]),
    "right": lambda x, w, ids: x[:, None].bmm(w[ids].mT),
    "transposed-first": lambda x, w, ids: x[:, None] @ w.mT[ids],
    "two-axes": lambda x, w, ids: w[ids.view(2, 2)] @ x.view(2, 2, K, 1),
}


@pytest.mark.parametrize("name", GATHERS)
def test_gathered_matrices_are_not_copied(device, name, graphs, calls):  # noqa: F811
    inputs = *make_inputs(device, 4)[:2], torch.tensor([3, -1, 0, -3], device=device)
    compiled = compile_taking(GATHERS[name], device, {"splitk.take_all": True})
    assert compiled(*inputs).equal(GATHERS[name](*inputs))
    assert "index" not in list_ops(graphs)
    assert ["gemm" in name for name in calls[0].kernels] == [True]


@pytest.mark.parametrize("where", ["cpu", "cuda:0"])
def test_indices_on_another_device_are_left_to_pytorch(where):
    from torch.fx.experimental.proxy_tensor import make_fx

    from splitk.torch._experts import route_products

    def layer(x, w, indices):
        return x.bmm(torch.ops.aten.index(w, [indices]))

    with torch._subclasses.FakeTensorMode():
        x, w = (torch.empty(s, device="cuda:0") for s in [(3, 1, K), (G, K, N)])
        module = make_fx(layer)(x, w, torch.empty(3, dtype=torch.long, device=where))
    route_products(module.graph, lambda *_: True)
    assert ("routed" in list_ops([module])) == (where != "cpu")
