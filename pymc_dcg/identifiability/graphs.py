"""Read a user's graph into the checker's form, in which a lagged cause is the node ``(name, lag)``."""

from collections.abc import Hashable, Iterator
from numbers import Integral, Real
from typing import Any, TypeGuard

import networkx as nx
import numpy as np

# Members hold ratios of weights, which must not overflow.
LARGEST_WEIGHT = 1e150


def has_lag(node: object) -> TypeGuard[tuple[Hashable, int]]:
    """Return whether a node is written ``(name, lag)``."""
    return isinstance(node, tuple) and len(node) == 2 and isinstance(node[1], Integral)


def cause_node(name: Hashable, lag: Any) -> Hashable:
    """Return the node of a variable at a lag: its bare name at lag 0."""
    if not isinstance(lag, Integral) or int(lag) < 0:
        raise ValueError(f"{name!r} has the lag {lag!r}. A lag is a whole number of visits, 0 or more.")
    return (name, int(lag)) if lag else name


def normal_node(node: Hashable) -> Hashable:
    """Return a node with ``(name, 0)`` written as ``name``."""
    return cause_node(*node) if has_lag(node) else node


def cyclic_components(graph: nx.DiGraph) -> list[list[Hashable]]:
    """Return the strongly connected components that hold a cycle, all in the graph's own order."""
    label = {
        node: index
        for index, nodes in enumerate(nx.strongly_connected_components(graph))
        if len(nodes) > 1
        for node in nodes
    }
    components: dict[int, list[Hashable]] = {}
    for node in graph:
        if node in label:
            components.setdefault(label[node], []).append(node)
    return list(components.values())


def read_graph(graph: nx.DiGraph) -> nx.DiGraph:
    """Return a checked copy whose edges all have a weight: a float, NaN if not given, or a block.

    An edge of weight 0 is no edge.
    """
    if not isinstance(graph, nx.DiGraph):
        raise TypeError(
            f"Expected a networkx DiGraph, or a MultiDiGraph keyed by lag, not a {type(graph).__name__}. "
            "Build one with nx.DiGraph([(cause, effect), ...])."
        )
    checked = nx.DiGraph()
    checked.add_nodes_from((normal_node(node), data) for node, data in graph.nodes(data=True))
    for cause, effect, data in _edges(graph):
        if cause == effect:
            raise ValueError(
                f"{cause!r} affects itself at the same visit, and the theory excludes self-loops. "
                f"Remove that edge, or draw it from the previous visit: from the node {(cause, 1)!r}."
            )
        if checked.has_edge(cause, effect):
            raise ValueError(f"The edge {cause!r} -> {effect!r} is given twice. Keep one.")
        weight = _read_weight(data.get("weight"), cause, effect)
        checked.add_node(cause)
        if weight is not None:
            checked.add_edge(cause, effect, weight=weight)
    return checked


def _edges(graph: nx.DiGraph) -> Iterator[tuple[Hashable, Hashable, dict[str, Any]]]:
    if graph.is_multigraph():
        edges = graph.edges(keys=True, data=True)
    else:
        edges = ((cause, effect, data.get("lag", 0), data) for cause, effect, data in graph.edges(data=True))
    for cause, effect, lag, data in edges:
        yield normal_node(cause) if has_lag(cause) else cause_node(cause, lag), normal_node(effect), data


def _read_weight(weight: Any, cause: Hashable, effect: Hashable) -> float | np.ndarray | None:
    """Return a weight as the checker holds it, or None for a zero."""
    if weight is None:
        return np.nan
    if isinstance(weight, Real) and 1 / LARGEST_WEIGHT <= abs(float(weight)) <= LARGEST_WEIGHT:
        return float(weight)
    edge, values = f"The edge {cause!r} -> {effect!r}", np.asarray(weight)
    if values.dtype.kind not in "fiub" or (values.ndim != 2 and not isinstance(weight, Real)):
        raise TypeError(f"{edge} has the weight {weight!r}. Give a real number, or a 2-D array for a block.")
    if not np.isfinite(values).all():
        raise ValueError(f"{edge} has a weight that is not finite. Correct it, or leave the weights out.")
    if not values.any():
        return None
    if values.ndim == 2:
        return values.astype(float)
    raise ValueError(
        f"{edge} has the weight {weight:g}, outside the sizes from {1 / LARGEST_WEIGHT:g} to "
        f"{LARGEST_WEIGHT:g} that can be inverted safely. Rescale the variables."
    )


def is_block_graph(graph: nx.DiGraph) -> bool:
    """Return whether the edges stand for matrices: as weights, or as the strengths of a fit to curves."""
    if not isinstance(graph, nx.DiGraph):
        return False
    weights = (weight for *_, weight in graph.edges(data="weight") if not isinstance(weight, Real | None))
    return not graph.graph.get("signed", True) or any(np.ndim(weight) == 2 for weight in weights)


def undecided_edges(graph: nx.DiGraph) -> list[tuple[Hashable, Hashable]]:
    """Return the edges of a median graph whose direction the posterior left open."""
    return [(cause, effect) for cause, effect, undecided in graph.edges(data="undecided") if undecided]
