"""Puts splitk into an eager model's linear layers, and readies their kernels."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor

from .._ahead import Counter, compile_problems, list_problems, print_count
from .._matmul import Arguments, Keywords, matmul, read_arguments
from .._tuning import Measurement, Progress, print_progress, tune_request
from ._linear import QuantizedLinear

ModuleT = TypeVar("ModuleT", bound=torch.nn.Module)


class Linear(torch.nn.Linear):
    """A `torch.nn.Linear` whose product is splitk's."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        *,
        batch_invariant: bool = False,
    ) -> None:
        super().__init__(in_features, out_features, bias, device, dtype)
        self.batch_invariant = batch_invariant

    def forward(self, input: Tensor) -> Tensor:
        # `generate` passes a slice whose stride would ask for a kernel of its own.
        x, weight = input.contiguous(), self.weight.T
        return matmul(x, weight, bias=self.bias, batch_invariant=self.batch_invariant)


def swap_linears(model: ModuleT, *, batch_invariant: bool = False) -> ModuleT:
    """Makes each `torch.nn.Linear` a `Linear` in place, and returns the model.

    Only the class changes, so parameters, ties and hooks stay. Subclasses may
    compute something else, and are left alone. `batch_invariant` also reaches each
    `QuantizedLinear`, and is never taken back.
    """
    layers: list[Any] = []
    for name, module in model.named_modules():
        if type(module) in (torch.nn.Linear, Linear, QuantizedLinear):
            layers.append(module)
        elif batch_invariant and isinstance(module, torch.nn.Linear | QuantizedLinear):
            raise ValueError(
                f"cannot make {name or 'the model'} batch-invariant: it is a "
                f"{type(module).__name__}, which may compute something else"
            )
    for layer in layers:
        if type(layer) is torch.nn.Linear:
            layer.__class__, layer.batch_invariant = Linear, False
        layer.batch_invariant = layer.batch_invariant or batch_invariant
    return model


def _find_dtype(model: torch.nn.Module) -> torch.dtype:
    for parameter in model.parameters():
        if parameter.is_floating_point():
            return parameter.dtype
    raise ValueError("no parameter tells the type of the activations: give a dtype")


def _list_calls(
    model: torch.nn.Module, dtype: torch.dtype | None
) -> Iterator[Arguments]:
    layers = [x for x in model.modules() if isinstance(x, Linear | QuantizedLinear)]
    if not layers:
        raise ValueError("the model has no layer of splitk's: call swap_linears first")
    for layer in layers:
        weight: Any
        if isinstance(layer, Linear):
            weight = like = layer.weight.T
            own = dtype or like.dtype
        else:
            weight = layer.quantized_weight
            like, own = weight.tensors[0], dtype or _find_dtype(model)
        x = like.new_empty(2, layer.in_features, dtype=own)
        keywords = Keywords(bias=layer.bias, batch_invariant=layer.batch_invariant)
        yield read_arguments(x, weight, keywords)


def precompile(
    model: torch.nn.Module,
    tokens: Iterable[int],
    *,
    dtype: torch.dtype | None = None,
    progress: Counter | None = print_count,
) -> int:
    """As `splitk.precompile`, for each `Linear` and `QuantizedLinear` of a model.

    Their inputs are of type `dtype`: by default a dense layer's own, or else that
    of the model's first float parameter.
    """
    return compile_problems(list_problems(_list_calls(model, dtype), tokens), progress)


def tune(
    model: torch.nn.Module,
    tokens: Iterable[int],
    *,
    dtype: torch.dtype | None = None,
    candidates: int | None = None,
    progress: Progress | None = print_progress,
) -> list[Measurement]:
    """As `splitk.tune`, once for each distinct product that `precompile` sees."""
    problems = list_problems(_list_calls(model, dtype), tokens)
    jobs = dict.fromkeys((x.exact_request, x.device) for x in problems)
    return [x for job in jobs for x in tune_request(*job, candidates, progress)]
