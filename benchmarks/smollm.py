"""Compares SmolLM2-135M's logits with an f64 run's, with and without splitk.

It runs on a GPU if there is one, and otherwise on the emulator.
"""

import copy
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import splitk

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The capital of France is the city of"


def use_splitk(layer: torch.nn.Linear) -> None:
    layer.forward = lambda x: splitk.matmul(x, layer.weight.T, bias=layer.bias)


def main() -> int:
    torch.set_grad_enabled(False)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokens = AutoTokenizer.from_pretrained(MODEL)(PROMPT, return_tensors="pt").input_ids
    tokens = tokens.to(device)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.bfloat16).to(device)
    exact = copy.deepcopy(model).double()(tokens).logits

    def report(name: str) -> float:
        logits = model(tokens).logits.double()
        rms = float((logits - exact).square().mean().sqrt())
        same = int((logits.argmax(-1) == exact.argmax(-1)).sum())
        print(
            f"{name}: RMS error {rms:.4f}, largest {(logits - exact).abs().max():.4f}, "
            f"the same best token at {same} of {tokens.numel()} positions"
        )
        return rms

    theirs = report("PyTorch")
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            use_splitk(layer)
    # Both errors come from rounding activations to bf16, and differ by chance.
    return int(report("splitk") > 1.5 * theirs)


if __name__ == "__main__":
    sys.exit(main())
