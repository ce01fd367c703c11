"""Decides which ops go with the products that splitk takes, and into which subgraph.

An anchor is an op that must be splitk's. Its chain is the pointwise ops after it, up
to the last one that is all the rest of the graph needs. A feeder is an op that only
its subgraph uses, and whose operands are in memory anyway. So Inductor keeps
whatever it can fuse into a kernel that it must launch in any case.
"""

import operator
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import torch
from torch._inductor.lowering import fallbacks, lowerings
from torch.fx import Graph, Node

from ._nodes import (
    FLOATS,
    RESHAPES,
    are_equal,
    aten,
    count_columns,
    get_value,
    is_matrix,
    is_matrix_view,
    is_widening,
    spell_shape,
)
from ._products import Product, is_product
from ._translation import find_operands, is_pointwise, is_variance

# Cuts a long stack of layers into pieces, which compile at once and may be equal.
_MOST_PRODUCTS_IN_A_ROW = 6


class Subgraph(NamedTuple):
    # All that it computes. Views and exact casts may be in several subgraphs.
    nodes: set[Node]
    results: list[Node]


def is_view(node: Node) -> bool:
    return node.op == "call_function" and (
        node.target in (operator.getitem, *RESHAPES)
        or getattr(node.target, "is_view", False)
    )


def _is_stored(node: Any) -> bool:
    """Whether it is in memory even if Inductor fuses all that it can."""
    while is_view(node):
        node = node.args[0]
    return (
        node.op != "call_function"
        or is_product(node)
        or node.target is aten._grouped_mm.default
        or node.target in fallbacks
        or node.target not in lowerings
    )


def _mutates(node: Node) -> bool:
    return (
        isinstance(node.target, torch._ops.OpOverload)
        and node.target._schema.is_mutable
    )


def can_be_result(node: Node) -> bool:
    x = get_value(node)
    return x.is_contiguous() and (
        x.ndim == 2 or (is_matrix(x) and spell_shape(node) is not None)
    )


class _Partitioner:
    def __init__(
        self,
        graph: Graph,
        products: Mapping[Node, Product],
        other_anchors: Collection[Node],
        batch_invariant: bool,
    ) -> None:
        self._nodes, self._products = list(graph.nodes), products
        self._anchors = {*products, *other_anchors}
        self._views = {x for x in self._nodes if is_matrix_view(x) or is_variance(x)}
        self._mutations = [x for x in self._nodes if _mutates(x)]
        self._casts = {x for x in self._nodes if is_widening(x)}
        # What each op that can be translated reads as a matrix.
        self._operands = {x: y for x in self._nodes if (y := find_operands(x))}
        self._operands |= {node: x.matrices for node, x in products.items()}
        if batch_invariant:
            self._keep_factors_as_they_are()
        # Ops that have turned out not to belong to a chain, or not to be feeders.
        self._not_in_chains: set[Node] = set()
        self._not_feeders: set[Node] = set()
        self._chains: dict[Node, list[Node]] = {}
        self._fixed: set[Node] = set()

    def _keep_factors_as_they_are(self) -> None:
        """The compiler would multiply narrower types, in another order."""
        for node in self._products:
            for factor in node.all_input_nodes:
                while factor in self._views:
                    factor = factor.all_input_nodes[0]
                if factor in self._casts:
                    self._casts.remove(factor)
                    self._operands.pop(factor, None)
        for node, operands in list(self._operands.items()):
            if node not in self._anchors and any(
                get_value(x).dtype not in FLOATS for x in operands
            ):
                del self._operands[node]

    def _is_transparent(self, node: Node) -> bool:
        """Whether it costs nothing, so that each of its users may compute it."""
        return node in self._views or (node in self._casts and node not in self._fixed)

    def _resolve(self, node: Node) -> Node:
        while self._is_transparent(node):
            node = node.all_input_nodes[0]
        return node

    def _get_sources(self, node: Node) -> list[Node]:
        return [self._resolve(x) for x in self._operands[node]]

    def _get_users(self, node: Node) -> list[Node]:
        return [
            x
            for user in node.users
            for x in (self._get_users(user) if self._is_transparent(user) else [user])
        ]

    def _get_opaque(self, node: Node) -> list[Node]:
        """What a product reads from memory, whatever has made it."""
        product = self._products.get(node)
        return [self._resolve(x) for x in product.stored] if product else []

    def _find_chain(self, anchor: Node) -> list[Node]:
        shape = [get_value(anchor).numel(), count_columns(get_value(anchor))]
        chain, best, users = [], 0, set(anchor.users)
        while users:
            node = min(users)
            x = get_value(node)
            is_reshape = node in self._views and node.target in RESHAPES
            if not (
                (is_reshape or (node in self._operands and is_pointwise(node)))
                and node not in self._not_in_chains
                and are_equal([x.numel(), count_columns(x)], shape)
                and (is_reshape or can_be_result(node))
            ):
                break
            users.remove(node)
            if not is_reshape:
                chain.append(node)
                best = best if users else len(chain)
            users.update(node.users)
        return chain[:best]

    def _find_feeders(self) -> set[Node]:
        feeders = {
            x
            for x in self._operands.keys() - self._fixed - self._not_feeders
            if x.users and not self._is_transparent(x)
        }

        def reads(user: Node, node: Node) -> bool:
            return (
                (user in feeders or user in self._fixed)
                and node in self._get_sources(user)
                and node not in self._get_opaque(user)
            )

        pending = list(feeders)
        while pending:
            if (node := pending.pop()) not in feeders:
                continue
            sources, users = self._get_sources(node), self._get_users(node)
            if not (
                all(self._is_in_memory(x) or x in feeders for x in sources)
                and all(reads(x, node) for x in users)
            ):
                feeders.remove(node)
                pending += sources + users
        return feeders

    def _is_in_memory(self, node: Node) -> bool:
        while is_view(node) and node not in self._fixed:
            if node in self._operands:
                return False
            node = node.all_input_nodes[0]
        return node in self._fixed or _is_stored(node)

    def _find_stages(self, members: set[Node]) -> dict[Node, int]:
        """No path leaves the members of one stage and comes back to them."""
        # A node's stage, and how many products of that stage lead up to it.
        places: dict[Node, tuple[int, int]] = {}
        first = last = 0
        for node in self._nodes:
            if _mutates(node):
                first = last + 2
            is_inner = node in members or self._is_transparent(node)
            opaque = self._get_opaque(node)
            # A view's sizes may be computed too.
            place = max([(first, 0), *(places[x] for x in node.all_input_nodes)])
            for x in map(self._resolve, node.all_input_nodes):
                if x in self._fixed and (not is_inner or x in opaque):
                    place = max(place, (places[x][0] + 1, 0))
            stage, count = place[0], place[1] + (node in self._products)
            places[node] = (stage, count)
            if count > _MOST_PRODUCTS_IN_A_ROW:
                places[node] = (stage + 1, 1)
            last = max(last, places[node][0])
        return {node: stage for node, (stage, _) in places.items()}

    def _settle(self) -> dict[Node, int] | None:
        """Returns each member's stage, or else rules out some ops."""
        self._chains = {x: self._find_chain(x) for x in self._anchors}
        self._fixed = self._anchors.union(*self._chains.values())
        feeders = self._find_feeders()
        stages = self._find_stages(self._fixed | feeders)
        # The stage of each member is that of an anchor.
        owners: dict[Node, set[int]] = defaultdict(set)
        for anchor, chain in self._chains.items():
            for node in anchor, *chain:
                owners[node].add(stages[anchor])
        strays = {
            node
            for node in self._fixed - self._anchors
            if stages[node] not in owners[node]
            or not all(
                # With more users it will be in memory, or is worth putting there.
                x in feeders or self._is_in_memory(x) or len(self._get_users(x)) > 1
                for x in self._get_sources(node)
            )
        }
        self._not_in_chains |= strays
        if strays:
            return None
        shared = set()
        for node in sorted(feeders, reverse=True):
            users = self._get_users(node)
            own = {stages[x] for x in users}
            stages[node] = max(own)
            if len(own) > 1 or self._is_mutation_between(node, max(users)):
                shared.add(node)
        self._not_feeders |= shared
        return None if shared else {x: stages[x] for x in self._fixed | feeders}

    def _is_mutation_between(self, first: Node, last: Node) -> bool:
        return any(first < x < last for x in self._mutations)

    def _connect(self, stages: Mapping[Node, int]) -> Iterable[list[Node]]:
        """Members of a stage go together if one reads the other, or both one factor."""
        parents: dict[object, object] = {}

        def find(x: object) -> object:
            while (parent := parents.get(x, x)) != x:
                parents[x], x = parents.get(parent, parent), parent
            return x

        for node, stage in stages.items():
            links: list[object] = [
                x for x in self._get_sources(node) if stages.get(x) == stage
            ]
            if node in self._products:
                links.append((self._resolve(self._products[node].a), stage))
            for link in links:
                parents[find(link)] = find(node)
        groups = defaultdict(list)
        for node in sorted(stages):
            groups[find(node)].append(node)
        return groups.values()

    def run(self) -> list[Subgraph]:
        while (stages := self._settle()) is None:
            pass
        subgraphs = []
        for members in self._connect(stages):
            nodes = set(members)
            results = [x for x in members if not nodes.issuperset(self._get_users(x))]
            for node in [x for member in members for x in self._operands[member]]:
                while self._is_transparent(node):
                    nodes.add(node)
                    node = node.all_input_nodes[0]
            subgraphs.append((stages[members[0]], Subgraph(nodes, results)))
        return [x for _, x in sorted(subgraphs, key=lambda pair: pair[0]) if x.results]


def partition(
    graph: Graph,
    products: Mapping[Node, Product],
    other_anchors: Collection[Node] = (),
    batch_invariant: bool = False,
) -> list[Subgraph]:
    """Each subgraph comes after those that it depends on."""
    return _Partitioner(graph, products, other_anchors, batch_invariant).run()


def find_factor(node: Node) -> Node:
    """What products that are siblings have in common."""
    while is_matrix_view(node) and node.target in RESHAPES:
        node = node.all_input_nodes[0]
    return node
