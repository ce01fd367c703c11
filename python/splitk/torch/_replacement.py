"""Puts a call of a compiled function in the place of each subgraph."""

import operator
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._inductor.fx_passes.post_grad import noop_registry
from torch._inductor.pattern_matcher import stable_topological_sort
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import has_hint

from .._arrays import Layout, get_alignment
from .._devices import HOST
from .._elements import get_element
from .._matmul import pose_matmul
from ._nodes import (
    are_equal,
    aten,
    call,
    get_arguments,
    get_value,
    simplify,
    spell_shape,
)
from ._partition import Subgraph, is_view
from ._products import OWN_PRODUCTS
from ._subgraph import Call, parse_program, pose, subgraph
from ._translation import Translator


def _get_base(node: Node) -> Node:
    while is_view(node):
        node = node.all_input_nodes[0]
    return node


def _find_unwritten(graph: Graph) -> set[Node]:
    """The graph's inputs and constants that it only reads."""
    nodes = {x for x in graph.nodes if x.op in ("placeholder", "get_attr")}
    for node in graph.nodes:
        if isinstance(node.target, torch._ops.OpOverload):
            if node.target._schema.is_mutable:
                nodes -= set(map(_get_base, node.all_input_nodes))
    return nodes


def _is_ordinary_kernel(node: Node) -> bool:
    """Whether the op surely runs a kernel that waits for all earlier ones.

    With `triton.enable_pdl`, Inductor's kernels wait before they let the next start.
    """
    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op in noop_registry:
        return False
    return op.namespace == "aten" and (
        bool({torch.Tag.pointwise, torch.Tag.reduction} & set(op.tags))
        or op in (aten.embedding.default, aten.index.Tensor)
        or op.name().startswith("aten::_scaled_dot_product")
    )


def _find_fenced(graph: Graph, subgraphs: Sequence[Subgraph]) -> dict[Node, set[Any]]:
    """For each node, the devices on which an ordinary kernel of the graph precedes it.

    Only then have the kernels that ran before the graph, and may have written its
    inputs, surely finished.
    """
    taken = set[Node]().union(*(x.nodes for x in subgraphs))
    fenced: dict[Node, set[Any]] = {}
    for node in graph.nodes:
        fenced[node] = set().union(*(fenced[x] for x in node.all_input_nodes))
        if node not in taken and _is_ordinary_kernel(node):
            value = get_value(node)
            value = value[0] if isinstance(value, Sequence) else value
            if isinstance(value, Tensor):
                fenced[node].add(value.device)
    return fenced


def _replace(
    graph: Graph,
    taken: Subgraph,
    constants: Collection[Node],
    depths: Collection[Any] | None,
    replacements: dict[Node, Node],
) -> Node:
    translator = Translator(taken.nodes, lambda x: _get_base(x) in constants, depths)
    program = translator.finish(taken.results)
    last = max(taken.results)
    with graph.inserting_before(last), get_value(last).fake_mode:
        inputs = [
            call(graph, aten.reshape.default, x, [-1, int(get_value(x).size(-1))])
            if flattens
            else x
            for x, flattens in translator.inputs
        ]
        run = call(graph, subgraph, inputs, program.serialize())
        for index, node in enumerate(taken.results):
            result = call(graph, operator.getitem, run, index)
            if not are_equal(get_value(result).shape, get_value(node).shape):
                result = call(graph, aten.reshape.default, result, spell_shape(node))
            replacements[node] = result
    return run


def replace_subgraphs(
    graph: Graph, subgraphs: Sequence[Subgraph], depths: Collection[Any] | None
) -> list[Node]:
    """Returns the calls. `depths` are as for `Translator`."""
    unwritten, fenced = _find_unwritten(graph), _find_fenced(graph, subgraphs)
    calls, replacements = [], dict[Node, Node]()
    for taken in subgraphs:
        device = get_value(taken.results[0]).device
        is_fenced = any(device in fenced[x] for x in taken.results)
        constants = unwritten if is_fenced else ()
        calls.append(_replace(graph, taken, constants, depths, replacements))
    for node, result in replacements.items():
        node.replace_all_uses_with(result)
    stable_topological_sort(graph)
    for node in sorted(set[Node]().union(*(x.nodes for x in subgraphs)), reverse=True):
        if not node.users:
            graph.erase_node(node)
    graph.eliminate_dead_code()
    return [x for x in calls if x.users]


def _foresee_layout(x: Tensor) -> Layout:
    def get_hint(size: Any) -> int:
        return int(size if isinstance(simplify(size), int) else size.node.hint)

    return Layout(
        HOST if x.device.type == "cpu" else x.device.index,
        get_element(x.dtype),
        tuple(map(get_hint, x.shape)),
        tuple(map(get_hint, x.stride())),
        get_alignment(get_hint(x.storage_offset()) * x.itemsize),
    )


def _can_foresee(x: Tensor) -> bool:
    """Sizes, strides and offsets may all depend on data."""
    return all(map(has_hint, (*x.shape, *x.stride(), x.storage_offset())))


def was_tuned_alone(node: Node) -> bool:
    """Whether it is a call of `splitk.matmul` that has winners when it runs eagerly."""
    if node.target not in OWN_PRODUCTS:
        return False
    given = torch.fx.map_arg(get_arguments(node), get_value)
    b, *others = given.get("tensors") or [given["b"]]
    tensors = given["a"], b, given["c"], given["bias"], *others
    if not all(x is None or _can_foresee(x) for x in tensors):
        return False
    options = given["activation"], given["out_dtype"], None, None, False, None
    quantization = (given["description"], 0, False) if "description" in given else None
    arguments = tensors, given["alpha"], given["beta"], options, quantization
    return pose_matmul(_foresee_layout, *arguments).exact_request.is_tuned


def foresee_calls(nodes: Sequence[Node]) -> Iterator[Call]:
    """What the graph will run for the inputs that it was traced with."""
    for node in nodes:
        inputs, text = torch.fx.map_arg(node.args, get_value)
        if all(map(_can_foresee, inputs)):
            each = pose(parse_program(text), [*map(_foresee_layout, inputs)])
            if not each.is_empty:
                yield each
