"""DTensors, in two gloo processes on the emulator."""

from test_torch import make, torch

import splitk


def check_rank(rank, store):
    from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor

    torch.distributed.init_process_group(
        "gloo", f"file://{store}", rank=rank, world_size=2
    )
    mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,))
    a, b, bias = (
        make(*s, dtype=torch.float32) for s in [(2, 4, 128), (128, 16), (16,)]
    )
    whole = Replicate()

    def multiply(a_placement, b_placement, activation=None):
        left = distribute_tensor(a, mesh, [a_placement])
        right = distribute_tensor(b, mesh, [b_placement]).requires_grad_()
        addend = distribute_tensor(bias, mesh, [whole])
        d = splitk.matmul(left, right, bias=addend, activation=activation)
        weight = b.clone().requires_grad_()
        expected = (a @ weight + bias).relu() if activation else a @ weight + bias
        result = d.full_tensor()
        assert result.equal(expected)
        (result.sum() + expected.sum()).backward()
        assert right.grad.full_tensor().equal(weight.grad)
        return d.placements[0]

    assert multiply(Shard(2), Shard(0)) == Partial()
    assert multiply(Shard(2), Shard(0), "relu") != Partial()
    assert multiply(Shard(0), whole) == Shard(0)
    assert multiply(whole, Shard(1), "relu") == Shard(2)
    rows = distribute_tensor(a, mesh, [Shard(1)])
    d = splitk.matmul(rows, distribute_tensor(b, mesh, [whole]))
    assert d.placements == (Shard(1),) and d.full_tensor().equal(a @ b)
    torch.distributed.destroy_process_group()


def test_two_ranks(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(check_rank, (tmp_path / "store",), nprocs=2)
