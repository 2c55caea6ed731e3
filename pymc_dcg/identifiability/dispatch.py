"""Choose the check that suits a graph."""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from pymc_dcg.identifiability.blocks import BlockCheck
from pymc_dcg.identifiability.check import GraphCheck
from pymc_dcg.identifiability.graphs import is_block_graph


def check_identifiability(
    graph: nx.DiGraph, instruments: Mapping[Any, Any] | None = None
) -> GraphCheck | BlockCheck:
    """Check a graph as :func:`pymc_dcg.check_identifiability` does, with text only and no plots.

    Examples
    --------
    >>> graph = nx.DiGraph([("price", "demand"), ("demand", "price"), ("weather", "price")])
    >>> check_identifiability(graph).identified
    False
    >>> check_identifiability(graph, {"price": "weather"}).identified
    True
    """
    return BlockCheck(graph) if takes_block_check(graph, instruments) else GraphCheck(graph, instruments)


def takes_block_check(graph: nx.DiGraph, instruments: Mapping[Any, Any] | None) -> bool:
    """Return whether a graph is of curves, and refuse instruments for one."""
    if not is_block_graph(graph):
        return False
    if instruments:
        raise ValueError("The theory for graphs of curves makes no use of instruments. Leave them out.")
    return True
