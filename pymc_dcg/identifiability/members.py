"""Turn row permutations into graphs."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

import networkx as nx
import numpy as np

from pymc_dcg.identifiability.matchings import Matching
from pymc_dcg.identifiability.stability import is_stable


def combinations(factors: Sequence[Callable[[], Iterator[Matching]]]) -> Iterator[list[Matching]]:
    """Yield one item from each factor in every way. Unlike itertools.product, exhaust none ahead."""
    running = [factor() for factor in factors]
    current = [item for items in running if (item := next(items, None))]
    if len(current) < len(factors):
        return
    while True:
        yield current.copy()
        for index, items in enumerate(running):
            if item := next(items, None):
                current[index] = item
                break
            running[index] = factors[index]()
            current[index] = next(running[index])
        else:
            return


def equation(graph: nx.DiGraph, node: Hashable) -> dict[Hashable, float]:
    """Return a node's row of I - B, lags and covariates included."""
    return {node: 1.0} | {cause: -weight for cause, _, weight in graph.in_edges(node, data="weight")}


def build_member(graph: nx.DiGraph, source: Mapping[Hashable, Hashable], radius: float) -> nx.DiGraph:
    """Return the graph in which each node in ``source`` has the equation of ``source[node]``."""
    member = nx.DiGraph(
        stable=None if np.isnan(radius) else bool(is_stable(radius)),
        spectral_radius=None if np.isnan(radius) else radius,
        reversed_cycles=_cycles(source),
    )
    member.add_nodes_from(graph.nodes(data=True))
    for effect in graph:
        row = equation(graph, source.get(effect, effect))
        pivot = row.pop(effect)
        for cause, entry in row.items():
            weight = -entry / pivot
            member.add_edge(cause, effect, **({} if np.isnan(weight) else {"weight": weight}))
    return member


def _cycles(source: Mapping[Hashable, Hashable]) -> list[tuple[Hashable, ...]]:
    """Return the cycles of a permutation. A node takes its child's equation, so they run as drawn."""
    cycles, seen = [], set()
    for node in source:
        cycle = []
        while node not in seen:
            seen.add(node)
            cycle.append(node)
            node = source[node]
        if len(cycle) > 1:
            cycles.append(tuple(cycle))
    return cycles
