"""A linear layer whose tokens each bring their own LoRA adapter, or none.

Tokens are neither sorted nor padded, and a token's bits do not depend on the
requests that share its batch.
"""

from typing import Any

import torch

import splitk


def run_layer(
    x: Any, weight: Any, down: Any, up: Any, adapters: Any, scale: float
) -> Any:
    """`weight` is N by K. Adapter g is `down[g]`, rank by K, and `up[g]`, N by rank.

    `adapters` has a number for each token, and -1 asks for the base model.
    """
    base = splitk.matmul(x, weight.T, batch_invariant=True)
    thin = splitk.grouped_matmul(x, down.mT, indices=adapters, batch_invariant=True)
    return splitk.grouped_matmul(
        thin, up.mT, indices=adapters, alpha=scale, c=base, beta=1, batch_invariant=True
    )


def run_reference(
    x: Any, weight: Any, down: Any, up: Any, adapters: Any, scale: float
) -> Any:
    x, weight, down, up = (each.float() for each in (x, weight, down, up))
    rows = [
        (weight if g < 0 else weight + scale * up[g] @ down[g]) @ row
        for row, g in zip(x, adapters.tolist(), strict=True)
    ]
    return torch.stack(rows)


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    count, rank, inputs, outputs = 32, 16, 512, 64

    def make(*shape: int) -> Any:
        values = torch.randn(shape, device=device) / shape[-1] ** 0.5
        return values.bfloat16()

    adapters = torch.tensor([7, -1, 31, 7, 0, 7], device=device)
    x, weight = make(len(adapters), inputs), make(outputs, inputs)
    down, up = make(count, rank, inputs), make(count, outputs, rank)
    arguments = x, weight, down, up, adapters, 2.0
    y, expected = run_layer(*arguments), run_reference(*arguments)
    print(f"relative error: {(y - expected).norm() / expected.norm():.4f}")


if __name__ == "__main__":
    main()
