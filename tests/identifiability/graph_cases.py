"""Graphs that several test files share."""

import networkx as nx


def weighted(*edges):
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(edges)
    return graph


def paper_graph():
    """Equation (5) of the longitudinal paper, with the three instruments of its Figure 3."""
    return weighted(
        ("Y1", "Y2", 1.05),
        ("Y2", "Y3", 1.0),
        ("Y3", "Y1", -0.95),
        ("Y1", "Y4", -0.1),
        ("Y4", "Y3", 1.0),
        ("I1", "Y1", 0.5),
        ("I2", "Y2", 0.5),
        ("I4", "Y4", 0.5),
    )


def loop(gain):
    return weighted(("a", "b", 1.0), ("b", "a", gain))


def weights(graph):
    return {(cause, effect): weight for cause, effect, weight in graph.edges(data="weight")}
