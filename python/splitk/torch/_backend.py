"""The "splitk" backend of `torch.compile`."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch._inductor import list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.backends import opt_einsum
from torch.fx import Graph, GraphModule, Node

from .._ahead import compile_requests
from .._cache import identify_compiler
from .._tuning import is_autotuning
from . import _invariance
from ._attention import trim_attention
from ._partition import partition
from ._products import read_product
from ._replacement import foresee_calls, replace_subgraphs, was_tuned_alone
from ._residuals import widen_residuals
from ._selection import (
    choose_products,
    decompose_only_others,
    log,
    pad_only_others,
    take_groups,
)
from ._top_k import sort_short_rows


def take_subgraphs(graph: Graph, takes_all: bool, batch_invariant: bool) -> list[Node]:
    """Returns the calls that have replaced them."""
    trim_attention(graph)
    anchors, depths = [], None
    if batch_invariant:
        _invariance.refuse_products(graph)
        anchors = _invariance.prepare_anchors(graph)
        depths = _invariance.find_depths(graph)
    else:
        take_groups(graph, takes_all)
    products = choose_products(graph, takes_all)
    if products and not batch_invariant:
        sort_short_rows(graph)
        if not torch._inductor.config.emulate_precision_casts:
            widen_residuals(graph, products)
        # Those may have replaced a product's operands.
        products = {node: read_product(node) for node in products}
    subgraphs = partition(graph, products, anchors, batch_invariant)
    for each in subgraphs:
        log.info("one subgraph holds %s", ", ".join(x.name for x in sorted(each.nodes)))
    loses_winners = not is_autotuning() and any(map(was_tuned_alone, products))
    calls = replace_subgraphs(graph, subgraphs, depths)
    if loses_winners and not any(x.request.is_tuned for x in foresee_calls(calls)):
        warnings.warn(
            "what was tuned for a single product does not serve the subgraph that it "
            "joins: run the compiled model once in `with splitk.autotune():`",
            stacklevel=1,
        )
    if batch_invariant:
        _invariance.keep_roundings(graph)
    return calls


@dataclass(frozen=True)
class _TakeSubgraphs(CustomGraphPass):
    takes_all: bool
    batch_invariant: bool
    earlier_passes: Sequence[Callable[[Graph], None]]

    def __call__(self, graph: Graph) -> None:
        for earlier_pass in self.earlier_passes:
            earlier_pass(graph)
        calls = take_subgraphs(graph, self.takes_all, self.batch_invariant)
        jobs = dict.fromkeys((x.request, x.device) for x in foresee_calls(calls))
        for request, _ in jobs:
            log.debug("compiling\n%s", request.source.decode())
        compile_requests(jobs)

    def uuid(self) -> Any:
        """Goes into the keys of Inductor's caches. None turns those off."""
        if self.earlier_passes or log.isEnabledFor(logging.INFO):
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
    hook = "post_grad_custom_pre_pass"
    earlier = patches.get(hook, getattr(torch._inductor.config, hook)) or []
    passes = list(earlier) if isinstance(earlier, Sequence) else [earlier]
    patches[hook] = _TakeSubgraphs(takes_all, batch_invariant, passes)
    if not batch_invariant:
        with torch._inductor.config.patch(patches), pad_only_others(takes_all):
            return compile_fx(
                module,
                example_inputs,
                config_patches=patches,
                decompositions=decompose_only_others(takes_all),
            )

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
