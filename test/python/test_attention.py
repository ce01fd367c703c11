"""What the backend does around PyTorch's attention."""

import pytest
from test_backend import compile_taking, fresh_dynamo  # noqa: F401
from test_invariance import graphs  # noqa: F401
from test_torch import torch

F = torch.nn.functional

REPEATS = {
    "neighbours": lambda x, n: x[:, :, None].expand(-1, -1, n, -1, -1).flatten(1, 2),
    "in-turn": lambda x, n: x[:, None].expand(-1, n, -1, -1, -1).flatten(1, 2),
}


@pytest.mark.parametrize(
    ("repeat", "heads", "given"),
    [("neighbours", 2, 2), ("neighbours", 1, 1), ("in-turn", 2, 4)],
)
def test_reads_shared_heads_in_place(device, repeat, heads, given, graphs):  # noqa: F811
    def attend(q, k, v, mask):
        k, v = (REPEATS[repeat](x, 4 // heads) for x in (k, v))
        for visible in mask, mask, ~mask:
            q = F.scaled_dot_product_attention(q, k, v, visible)
        return q

    torch.manual_seed(0)
    q = torch.randn(2, 4, 1, 64, device=device, dtype=torch.bfloat16)
    k, v = torch.randn(2, 2, heads, 16, 64, device=device, dtype=torch.bfloat16)
    inputs = q, k, v, torch.arange(16, device=device).view(1, 1, 1, 16) % 3 == 0
    result = compile_taking(attend, device)(*inputs)
    torch.testing.assert_close(result, attend(*inputs), rtol=2e-2, atol=2e-2)

    calls = [x for x in graphs[0].graph.nodes if "dot_product" in str(x.target)]
    if "efficient" not in str(calls[0].target):
        assert {x.args[1].meta["val"].size(1) for x in calls} == {given}
    first, second, third = (x.all_input_nodes[3] for x in calls)
    assert first is second and first is not third
