"""Declared instruments, and what a graph makes of each."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import networkx as nx

from pymc_dcg.identifiability.graphs import has_lag, normal_node


@dataclass(frozen=True)
class Instrument:
    """The claim that ``node`` affects ``outcome`` and no other, beside the outcomes that it does affect."""

    outcome: Hashable
    node: Hashable
    children: tuple[Hashable, ...]

    @property
    def status(self) -> Literal["valid", "contradicted", "unsupported"]:
        if not self.children:
            return "unsupported"
        return "valid" if self.children == (self.outcome,) else "contradicted"


def read_declarations(instruments: Mapping[Any, Any] | None) -> list[tuple[Hashable, Hashable]]:
    """Return (outcome, instrument node) pairs from ``{outcome: node or list of nodes}``."""
    if instruments is None:
        return []
    if not isinstance(instruments, Mapping):
        raise TypeError(
            f"instruments must map each outcome to its instrument, as in {{'y': 'x'}} or "
            f"{{'y': ('y', 1)}}, not be a {type(instruments).__name__}."
        )
    pairs = []
    for outcome, given in instruments.items():
        several = isinstance(given, list | set | frozenset | tuple) and not has_lag(given)
        for node in given if several else [given]:
            pairs.append((normal_node(outcome), normal_node(tuple(node) if isinstance(node, list) else node)))
    return list(dict.fromkeys(pairs))


def find_outcomes(graph: nx.DiGraph, declared: Collection[tuple[Hashable, Hashable]]) -> list[Hashable]:
    """Return the nodes that are not lags, covariates or instruments, having checked the declarations."""
    for name in (name for pair in declared for name in pair):
        # A variable that has no effect at some lag has no node for that lag.
        if name not in graph and not (has_lag(name) and name[0] in graph):
            raise ValueError(
                f"instruments names {name!r}, which is not in the graph. Check the spelling, or add that "
                f"node with its edge. The graph's nodes begin {list(graph)[:10]!r}."
            )
    instruments = {node for _, node in declared}
    covariates = {node for node, kind in graph.nodes(data="kind") if kind == "covariate" or has_lag(node)}
    outcomes = dict.fromkeys(node for node in graph if node not in covariates and node not in instruments)
    for outcome, node in declared:
        if outcome not in outcomes:
            raise ValueError(
                f"instruments gives {node!r} for {outcome!r}, which is itself a lag, a covariate or an "
                "instrument. Write it as {outcome: instrument}, with an outcome at the current visit."
            )
    for cause, effect in graph.edges:
        from_outcome = cause in outcomes or graph.nodes[cause].get("kind") == "outcome"
        if effect not in outcomes and from_outcome and not has_lag(cause):
            role = "instrument" if effect in instruments else "lag or covariate"
            raise ValueError(
                f"The {role} {effect!r} has the parent {cause!r}, an outcome at the same visit, but it "
                "must lie outside the system. Use a covariate or an earlier visit instead, or if "
                f"{cause!r} is a covariate, give its node kind='covariate'."
            )
    return list(outcomes)
