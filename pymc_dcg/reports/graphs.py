"""One graph that sums up a posterior, with the directions that it leaves open."""

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

from pymc_dcg.reports.edges import EdgeDraws

# A direction is settled when at least this share of the draws that link a pair have it.
SETTLED_SHARE = 0.8


def pair_probabilities(idata: xr.DataTree) -> pd.DataFrame:
    """Return, for each pair of outcomes, how they are probably linked at the same visit.

    Parameters
    ----------
    idata : DataTree
        A result of either model.

    Returns
    -------
    DataFrame
        ``first``, ``second``; four probabilities that sum to 1: ``none``, ``forward`` (first -> second
        alone), ``backward`` and ``both``; and ``link``, which is one of those four names or
        ``"undecided"``, as in :func:`median_graph`.
    """
    return _pair_table(EdgeDraws(idata)).drop(columns=["forward_edge", "backward_edge"])


def median_graph(idata: xr.DataTree) -> nx.MultiDiGraph:
    """Return the graph of edges with probability above 0.5, with unsettled directions marked.

    Two outcomes are linked both ways only if both edges together have probability above 0.5. A pair
    that is probably linked is otherwise *undecided* when each direction passes 0.5, or when neither is
    in 80% of the draws that link it. It then gets one edge, the likelier, with ``undecided=True``:
    do not read that edge's direction as a finding.

    Parameters
    ----------
    idata : DataTree
        A result of either model.

    Returns
    -------
    networkx.MultiDiGraph
        Nodes are the outcomes and covariates, with ``kind`` saying which. An edge's key is its lag, and
        it has ``lag``, ``probability``, ``weight`` (its mean effect where present) and ``undecided``.
        An undecided edge also has ``reverse_probability`` and ``link_probability``. For curves,
        ``weight`` is a strength and ``graph.graph["signed"]`` is False. ``networkx.write_graphml``
        saves all of it.
    """
    edges = EdgeDraws(idata)
    nodes = edges.outcomes + edges.covariates
    graph = nx.MultiDiGraph(signed=edges.signed)
    graph.add_nodes_from(edges.outcomes, kind="outcome")
    graph.add_nodes_from(edges.covariates, kind="covariate")

    shown = edges.probability > 0.5
    doubts = {}
    for pair in _pair_table(edges).query("link == 'undecided'").itertuples():
        likelier, other = pair.forward_edge, pair.backward_edge
        if pair.backward > pair.forward:
            likelier, other = other, likelier
        shown[likelier], shown[other] = True, False
        doubts[likelier] = {
            "reverse_probability": float(edges.probability[other]),
            "link_probability": 1 - pair.none,
        }
    kept = np.flatnonzero(shown)
    for edge, weight in zip(kept, edges.mean_if_present(kept), strict=True):
        graph.add_edge(
            nodes[edges.cause[edge]],
            nodes[edges.effect[edge]],
            key=int(edges.lag[edge]),
            lag=int(edges.lag[edge]),
            weight=float(weight),
            probability=float(edges.probability[edge]),
            undecided=edge in doubts,
            **doubts.get(edge, {}),
        )
    return graph


def _pair_table(edges: EdgeDraws) -> pd.DataFrame:
    size = len(edges.outcomes)
    same_visit = np.flatnonzero((edges.lag == 0) & (edges.cause < size))
    position = np.full((size, size), -1)
    position[edges.cause[same_visit], edges.effect[same_visit]] = same_visit
    first, second = np.triu_indices(size, 1)
    forward_edge, backward_edge = position[first, second], position[second, first]
    # A forbidden edge has position -1, which reads the appended zero.
    probability = np.append(edges.probability, 0.0)
    forward, backward = probability[forward_edge], probability[backward_edge]
    both = np.zeros(len(first))
    seen = (forward > 0) & (backward > 0)
    together = edges.present[..., forward_edge[seen]] & edges.present[..., backward_edge[seen]]
    both[seen] = together.mean(axis=(0, 1))

    linked = forward + backward - both
    unsettled = (np.maximum(forward, backward) < SETTLED_SHARE * linked) | (
        np.minimum(forward, backward) > 0.5
    )
    cases = {
        "both": both > 0.5,
        "undecided": (linked > 0.5) & unsettled,
        "forward": forward > 0.5,
        "backward": backward > 0.5,
    }
    names = np.array(edges.outcomes, dtype=object)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "none": (1 - linked).clip(0),
            "forward": (forward - both).clip(0),
            "backward": (backward - both).clip(0),
            "both": both,
            "link": np.select(list(cases.values()), list(cases), default="none"),
            "forward_edge": forward_edge,
            "backward_edge": backward_edge,
        }
    )
