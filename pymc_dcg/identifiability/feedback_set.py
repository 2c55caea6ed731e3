"""The fewest nodes that meet every cycle: a minimum feedback vertex set, by branch and bound."""

from collections.abc import Container, Hashable

import networkx as nx

from pymc_dcg.identifiability.graphs import cyclic_components
from pymc_dcg.identifiability.matchings import bit_sets, bits_of

SEARCH_STEPS = 300_000


def smallest_feedback_set(graph: nx.DiGraph, preferred: Container[Hashable]) -> tuple[set[Hashable], bool]:
    """Return nodes that meet every cycle, and whether no smaller set can exist.

    A ``preferred`` node takes another's place wherever that alone still meets every cycle.
    """
    chosen, proven = set(), True
    for nodes in cyclic_components(graph):
        component = nx.DiGraph(graph.subgraph(nodes))
        adjacency = nx.to_numpy_array(component, nodes, dtype=bool, weight=None)
        best, finished = _search(
            _Links(dict(enumerate(bit_sets(adjacency))), dict(enumerate(bit_sets(adjacency.T))))
        )
        chosen |= _prefer(component, [nodes[index] for index in best], preferred)
        proven &= finished
    return chosen, proven


class _Links:
    """A graph that shrinks as nodes are decided. Sets of nodes are the bits of an int."""

    def __init__(self, children: dict[int, int], parents: dict[int, int]) -> None:
        self.children, self.parents = children, parents

    def copy(self) -> "_Links":
        return _Links(self.children.copy(), self.parents.copy())

    def remove(self, node: int, *, bridge: bool) -> None:
        """Remove a node. Bridging its parents to its children keeps the cycles through it."""
        others = ~(1 << node)
        children, parents = self.children.pop(node) & others, self.parents.pop(node) & others
        for parent in bits_of(parents):
            self.children[parent] = self.children[parent] & others | (children if bridge else 0)
        for child in bits_of(children):
            self.parents[child] = self.parents[child] & others | (parents if bridge else 0)

    def reduce(self) -> list[int]:
        """Remove the nodes that need no search, and return those that must be chosen."""
        forced, before = [], None
        while before != len(self.children):
            before = len(self.children)
            for node in list(self.children):
                if self.children[node] >> node & 1:
                    forced.append(node)
                    self.remove(node, bridge=False)
                elif min(self.children[node].bit_count(), self.parents[node].bit_count()) <= 1:
                    # Its only neighbour on that side meets every cycle that it meets.
                    self.remove(node, bridge=True)
        return forced

    def fewest_needed(self) -> int:
        """Return a lower bound: of nodes that are all linked both ways, only one can be spared."""
        needed, used = 0, 0
        for node in self.children:
            partners = (1 << node) & ~used
            clique_open = self.children[node] & self.parents[node] & ~used if partners else 0
            while clique_open:
                partner = clique_open.bit_length() - 1
                partners |= 1 << partner
                clique_open &= self.children[partner] & self.parents[partner]
                needed += 1
            used |= partners
        return max(needed, 1)

    def busiest(self) -> int:
        return max(self.children, key=lambda v: self.children[v].bit_count() * self.parents[v].bit_count())


def _search(links: _Links) -> tuple[list[int], bool]:
    best = list(links.children)
    everything, steps = len(best), 0
    pending: list[tuple[_Links, list[int], int | None]] = [(links, [], None)]
    # The first descent is the greedy answer, and always runs to its end.
    while pending and (steps <= SEARCH_STEPS or len(best) == everything):
        links, chosen, spared = pending.pop()
        steps += len(links.children)
        if spared is not None:
            links.remove(spared, bridge=True)
        chosen = chosen + links.reduce()
        if not links.children:
            best = min(best, chosen, key=len)
        elif len(chosen) + links.fewest_needed() < len(best):
            node = links.busiest()
            pending.append((links.copy(), chosen, node))
            links.remove(node, bridge=False)
            pending.append((links, [*chosen, node], None))
    return best, not pending


def _prefer(graph: nx.DiGraph, found: list[Hashable], preferred: Container[Hashable]) -> set[Hashable]:
    chosen = set(found)
    if not any(node in preferred for node in graph):
        return chosen
    for node in found:
        if node in preferred:
            continue
        spared = [other for other in graph if other == node or other not in chosen]
        for exposed in cyclic_components(graph.subgraph(spared)):
            for substitute in (other for other in exposed if other in preferred):
                if nx.is_directed_acyclic_graph(graph.subgraph(set(exposed) - {substitute})):
                    chosen ^= {node, substitute}
                    break
    return chosen
