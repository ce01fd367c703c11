"""A linear layer whose weight stays quantized."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._format import parse_format
from .._matmul import matmul
from .._quantized import QuantizedWeight

_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class QuantizedLinear(torch.nn.Module):
    """Computes `x @ weight + bias`. Its buffers are the weight's own tensors.

    They follow the module to another device, but keep their types. With an `order`,
    row k of the weight meets feature `order[k]` of `x`.
    """

    def __init__(
        self,
        weight: QuantizedWeight,
        bias: Tensor | None = None,
        *,
        batch_invariant: bool = False,
        order: Tensor | None = None,
    ) -> None:
        super().__init__()
        if len(weight.shape) != 2:
            raise ValueError(f"a linear layer has one matrix, but got {weight!r}")
        self.in_features, self.out_features = weight.shape
        self.description, self.batch_invariant = weight.description, batch_invariant
        parts = parse_format(weight.description).parts
        for part, tensor in zip(parts, weight.tensors, strict=True):
            self.register_buffer(part.name, tensor.detach())
        self._order: Tensor | None
        self.register_buffer("_order", order)
        if bias is not None and not isinstance(bias, torch.nn.Parameter):
            bias = torch.nn.Parameter(bias)
        self.register_parameter("bias", bias)

    @property
    def quantized_weight(self) -> QuantizedWeight:
        tensors = [x for name, x in self._buffers.items() if name != "_order"]
        return QuantizedWeight(self.description, tensors)

    def forward(self, x: Tensor) -> Tensor:
        if self._order is not None:
            if x.size(-1) != self.in_features:
                raise ValueError(f"x has {x.size(-1)} features, not {self.in_features}")
            x = x.index_select(-1, self._order)
        x, weight = x.contiguous(), self.quantized_weight
        return matmul(x, weight, bias=self.bias, batch_invariant=self.batch_invariant)

    def extra_repr(self) -> str:
        name = parse_format(self.description).name
        return f"{self.in_features} to {self.out_features}, {name}"

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Any:
        """Hides the floats of the buffers from casts such as `half()`."""

        def apply(x: Tensor) -> Tensor:
            if any(x is buffer for buffer in self._buffers.values()):
                return fn(x.view(_INTEGERS[x.itemsize])).view(x.dtype)
            return fn(x)

        return super()._apply(apply, recurse)
