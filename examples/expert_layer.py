"""A mixture-of-experts layer in four launches, from router logits to mixed output.

The host reads nothing from the device, so one CUDA graph serves every routing.
"""

from functools import cache
from typing import Any

import torch

import splitk


def _write_router(experts: int, top: int) -> str:
    """One thread for each token and rank, which keeps the best experts in order.

    A key holds a logit's 16 bits above the expert's number, and compares as the
    logit does. Of two equal logits, the earlier expert's wins.
    """
    ranks = range(top)
    keys = ", ".join(["i32"] * top)
    insert = "".join(
        f"""
      %kept{j} = arith.maxsi %old{j}, %key{j} : i32
      %key{j + 1} = arith.minsi %old{j}, %key{j} : i32"""
        for j in ranks
    )
    exponentiate = "".join(
        f"""
    %logit{j} = func.call @get_logit(%best#{j}) : (i32) -> f32
    %gap{j} = arith.subf %logit{j}, %logit0 : f32
    %exp{j} = math.exp %gap{j} : f32
    %total{j + 1} = arith.addf %total{j}, %exp{j} : f32
    %rank{j} = arith.constant {j} : index
    %is{j} = arith.cmpi eq, %rank, %rank{j} : index
    %own_key{j + 1} = arith.select %is{j}, %best#{j}, %own_key{j} : i32
    %own_exp{j + 1} = arith.select %is{j}, %exp{j}, %own_exp{j} : f32"""
        for j in ranks
    )
    logits = f"tensor<?x{experts}xbf16>"
    indices, weights = f"tensor<?x{top}xi32>", f"tensor<?x{top}xf32>"
    return f"""
// Turns the bits of a bf16 into an integer of the same order, and back.
func.func private @reorder(%bits: i32) -> i32 {{
  %c31 = arith.constant 31 : i32
  %magnitude = arith.constant 0x7fff0000 : i32
  %sign = arith.shrsi %bits, %c31 : i32
  %flips = arith.andi %sign, %magnitude : i32
  %ordered = arith.xori %bits, %flips : i32
  return %ordered : i32
}}

func.func private @get_logit(%key: i32) -> f32 {{
  %upper = arith.constant 0xffff0000 : i32
  %ordered = arith.andi %key, %upper : i32
  %bits = func.call @reorder(%ordered) : (i32) -> i32
  %logit = arith.bitcast %bits : i32 to f32
  return %logit : f32
}}

#each = affine_map<(token, rank) -> (token, rank)>
func.func @route(%logits: {logits}) -> ({indices}, {weights}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %experts = arith.constant {experts} : index
  %lower = arith.constant 0xffff : i32
  %own_key0 = arith.constant 0x80000000 : i32
  %own_exp0 = arith.constant 0.0 : f32
  %total0 = arith.constant 0.0 : f32
  %tokens = tensor.dim %logits, %c0 : {logits}
  %indices = tensor.empty(%tokens) : {indices}
  %weights = tensor.empty(%tokens) : {weights}
  %routing:2 = linalg.generic {{
      indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}}
      outs(%indices, %weights : {indices}, {weights}) {{
  ^bb0(%unused_index: i32, %unused_weight: f32):
    %token = linalg.index 0 : index
    %rank = linalg.index 1 : index
    %best:{top} = scf.for %expert = %c0 to %experts step %c1
        iter_args({", ".join(f"%old{j} = %own_key0" for j in ranks)}) -> ({keys}) {{
      %narrow = tensor.extract %logits[%token, %expert] : {logits}
      %wide = arith.extf %narrow : bf16 to f32
      %bits = arith.bitcast %wide : f32 to i32
      %ordered = func.call @reorder(%bits) : (i32) -> i32
      %number = arith.index_cast %expert : index to i32
      %precedence = arith.subi %lower, %number : i32
      %key0 = arith.ori %ordered, %precedence : i32{insert}
      scf.yield {", ".join(f"%kept{j}" for j in ranks)} : {keys}
    }}{exponentiate}
    %own_precedence = arith.andi %own_key{top}, %lower : i32
    %index = arith.subi %lower, %own_precedence : i32
    %weight = arith.divf %own_exp{top}, %total{top} : f32
    linalg.yield %index, %weight : i32, f32
  }} -> ({indices}, {weights})
  return %routing#0, %routing#1 : {indices}, {weights}
}}
"""


@cache
def compile_router(experts: int, top: int) -> splitk.Module:
    """Maps bf16 logits to each token's best experts, and the softmax of theirs."""
    return splitk.compile(_write_router(experts, top))


def run_experts(x: Any, logits: Any, gate_up: Any, down: Any, top: int) -> Any:
    """Takes T tokens of H features, and their logits for E experts of width I.

    `gate_up` is E by H by 2I, with the gate's columns first. `down` is E by I by H.
    """
    indices, weights = compile_router(logits.shape[1], top)(logits)
    hidden = splitk.grouped_matmul(x, gate_up, indices=indices)
    width = down.shape[1]
    # This is two launches: the product, and the sum over each token's experts.
    return splitk.grouped_matmul(
        hidden[..., width:],
        down,
        indices=indices,
        gate=hidden[..., :width],
        gate_activation="silu",
        routing_weights=weights,
    )


def run_reference(x: Any, logits: Any, gate_up: Any, down: Any, top: int) -> Any:
    best, indices = (
        each[:, :top] for each in logits.sort(descending=True, stable=True)
    )
    y = torch.zeros(x.shape, device=x.device)
    for expert in indices.unique().tolist():
        tokens, ranks = torch.where(indices == expert)
        gate, up = (x[tokens].float() @ gate_up[expert].float()).chunk(2, -1)
        rows = (torch.nn.functional.silu(gate) * up) @ down[expert].float()
        y[tokens] += best.float().softmax(-1)[tokens, ranks, None] * rows
    return y


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokens, features, width, experts, top = 5, 128, 64, 16, 4

    def make(*shape: int) -> Any:
        return torch.randn(shape, device=device, dtype=torch.bfloat16)

    # Checkpoints store each matrix transposed, and a view of that is fastest.
    gate_up = (make(experts, 2 * width, features) / features**0.5).mT
    down = (make(experts, features, width) / width**0.5).mT
    arguments = make(tokens, features), make(tokens, experts), gate_up, down, top
    y, expected = run_experts(*arguments), run_reference(*arguments)
    print(f"relative error: {(y - expected).norm() / expected.norm():.4f}")


if __name__ == "__main__":
    main()
