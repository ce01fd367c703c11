"""The "splitk" backend of `torch.compile`."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch._inductor import list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.fx_passes import pad_mm
from torch.backends import opt_einsum
from torch.fx import Graph, GraphModule

from .._cache import identify_compiler
from . import _invariance
from ._fusion import (
    can_multiply,
    can_replace,
    can_replace_groups,
    get_factors,
    get_value,
    replace,
    replace_groups,
)
from ._support import find_obstacle, is_worthwhile


def _should_take(factor: Tensor, m: Any, n: int, k: Any, takes_all: bool) -> bool:
    may_use_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    is_eligible = factor.is_cuda and not (
        factor.dtype == torch.float32 and may_use_tf32
    )
    if not (takes_all or is_eligible) or find_obstacle(factor.device, factor.dtype):
        return False
    return takes_all or is_worthwhile(factor.device, m, n, k)


def _pad_only_others(takes_all: bool) -> AbstractContextManager[Any]:
    """Inductor would pad a product before splitk sees it, if cuBLAS ran it faster so.

    That adds a copy, and a slice that nothing can be fused across.
    """
    original = pad_mm.can_pad

    def can_pad(a: Tensor, b: Tensor, *others: Any) -> bool:
        return original(a, b, *others) and not (
            can_multiply(b)
            and _should_take(a, a.size(0), b.size(1), b.size(0), takes_all)
        )

    return patch.object(pad_mm, "can_pad", can_pad)


@dataclass(frozen=True)
class _TakeProducts(CustomGraphPass):
    takes_all: bool
    batch_invariant: bool
    earlier_passes: Sequence[Callable[[Graph], None]]

    def __call__(self, graph: Graph) -> None:
        for earlier_pass in self.earlier_passes:
            earlier_pass(graph)
        if self.batch_invariant:
            _invariance.refuse_products(graph)
            _invariance.keep_roundings(graph)
            return
        for node in [node for node in graph.nodes if can_replace(node)]:
            factor = get_value(get_factors(node)[0][0])
            m, n = get_value(node).shape
            k = get_value(node.args[-1]).size(0)
            if _should_take(factor, m, n, k, self.takes_all):
                replace(graph, node)
        for node in [node for node in graph.nodes if can_replace_groups(node)]:
            factor, (groups, k, n) = (
                get_value(node.args[0]),
                get_value(node.args[1]).shape,
            )
            rows = (factor.size(0) + groups - 1) // groups
            if _should_take(factor, rows, n, k, self.takes_all):
                replace_groups(graph, node)
        graph.eliminate_dead_code()

    def uuid(self) -> Any:
        """Goes into the keys of Inductor's caches. None turns those off."""
        if self.earlier_passes:
            return None
        files = sorted(map(str, Path(__file__).parents[1].rglob("*.py")))
        return get_hash_for_files(tuple(files), repr((self, identify_compiler())))


def compile_graph(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """Takes Inductor's modes and options, and splitk's own two."""
    patches = {**list_mode_options(mode or "default"), **(options or {})}
    batch_invariant = bool(patches.pop("splitk.batch_invariant", False))
    takes_all = bool(patches.pop("splitk.take_all", False)) or batch_invariant
    if takes_all:
        # With this, Inductor turns a product of one row into a reduction before
        # splitk sees it.
        patches["coordinate_descent_tuning"] = False
    hook = "post_grad_custom_pre_pass"
    earlier = patches.get(hook, getattr(torch._inductor.config, hook)) or []
    passes = list(earlier) if isinstance(earlier, Sequence) else [earlier]
    patches[hook] = _TakeProducts(takes_all, batch_invariant, passes)
    if not batch_invariant:
        with _pad_only_others(takes_all):
            return compile_fx(module, example_inputs, config_patches=patches)

    patches |= _invariance.CONFIG
    _invariance.allow_another_compile()
    _invariance.rewrite_composites(module)
    # opt_einsum would order the products of an einsum by their sizes.
    in_order = patch.object(opt_einsum, "enabled", False)
    with torch._inductor.config.patch(patches), in_order:
        return compile_fx(
            module,
            example_inputs,
            config_patches=patches,
            decompositions=_invariance.get_decompositions(),
        )
