"""Where to put the nodes of a graph, and how to bend its edges around them."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata

LARGEST_RING = 10
# An edge's middle lies half its bend times its length to the right of the straight line.
BENDS = np.array([0, *(side * 0.14 * step for step in range(1, 8) for side in (1, -1))])
Positions = dict[Hashable, np.ndarray]


def is_outcome(graph: nx.DiGraph, node: Hashable) -> bool:
    """Return False for a covariate or for a lagged cause, the node ``(name, lag)``."""
    return graph.nodes[node].get("kind", "lagged" if isinstance(node, tuple) else "outcome") == "outcome"


def graph_layout(graph: nx.DiGraph) -> Positions:
    """Return positions: a ring with covariates to its left, or for a large graph a grid with no overlaps."""
    outcomes = [node for node in graph if is_outcome(graph, node)]
    others = [node for node in graph if not is_outcome(graph, node)]
    if max(len(outcomes), len(others)) > LARGEST_RING:
        return _grid(graph)
    count = max(len(outcomes), 1)
    radius = max(1.0, 0.2 * count)
    angles = np.pi / 2 + np.pi / count - 2 * np.pi * np.arange(len(outcomes)) / count
    ring = dict(zip(outcomes, radius * np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))

    def height_of_children(node: Hashable) -> float:
        heights = [ring[child][1] for child in graph[node] if child in ring]
        return float(np.mean(heights)) if heights else -np.inf

    step = max(0.45, 2 * radius / max(len(others), 1))
    column = {
        node: np.array([-radius - 1.0, step * (place - (len(others) - 1) / 2)])
        for place, node in enumerate(sorted(others, key=height_of_children))
    }
    return ring | column


def choose_bends(edges: list[tuple[Hashable, Hashable]], places: Positions) -> list[float]:
    """Return for each edge the slightest bend that clears other nodes and its pair's other edges."""
    order = {node: place for place, node in enumerate(places)}
    points = np.array(list(places.values()))
    room = 0.3 * pdist(points).min(initial=np.inf)
    per_pair = Counter(frozenset(edge) for edge in edges)
    taken: dict[frozenset, list[float]] = defaultdict(list)
    bends = []
    for cause, effect in edges:
        pair = frozenset((cause, effect))
        ends = sorted([order[cause], order[effect]])
        arcs = point_on_arc(
            points[ends[0]], points[ends[1]], BENDS[:, None, None], np.linspace(0.1, 0.9, 17)[:, None]
        )
        gaps = cdist(arcs.reshape(-1, 2), np.delete(points, ends, axis=0)).reshape(len(BENDS), -1)
        cost = np.abs(BENDS) + 2 * (1 - gaps.min(axis=1, initial=room) / room if len(points) > 2 else 0)
        cost[0] += 0.5 * (per_pair[pair] == 2)
        cost += 10 * (np.abs(BENDS[:, None] - taken[pair]) < 0.2).sum(axis=1)
        bend = float(BENDS[cost.argmin()])
        taken[pair].append(bend)
        bends.append(bend if order[cause] < order[effect] else -bend)
    return bends


def label_spots(
    edges: list[tuple[Hashable, Hashable]], bends: list[float], places: Positions
) -> dict[int, np.ndarray]:
    """Return, by position in `edges`, a point on each edge that is far from other edges, labels and nodes."""
    shares = np.linspace(0.1, 0.9, 33)[:, None]
    arcs = {
        number: point_on_arc(places[cause], places[effect], bend, shares)
        for number, ((cause, effect), bend) in enumerate(zip(edges, bends, strict=True))
        if cause != effect
    }
    # Labels are wide and low, so a horizontal gap counts for less.
    stretch = np.array([0.4, 1.0])
    spots: dict[int, np.ndarray] = {}
    for number, arc in arcs.items():
        middle = arc[7:-7]
        texts = np.array([*places.values(), *spots.values()])
        room = cdist(middle * stretch, texts * stretch).min(axis=1)
        lines = np.vstack([texts, *(other for key, other in arcs.items() if key != number)])
        room = np.minimum(room, 2 * cdist(middle * stretch, lines * stretch).min(axis=1))
        spots[number] = middle[room.argmax()]
    return spots


def point_on_arc(
    start: np.ndarray, end: np.ndarray, bend: float | np.ndarray, share: float | np.ndarray
) -> np.ndarray:
    """Return the point at this share of the way along matplotlib's "arc3" curve."""
    control = (start + end) / 2 + bend * np.array([end[1] - start[1], start[0] - end[0]])
    return (1 - share) ** 2 * start + 2 * share * (1 - share) * control + share**2 * end


def _grid(graph: nx.DiGraph) -> Positions:
    """Return a stress-minimising layout, with each node moved to its own cell of a staggered grid."""
    size = len(graph)
    steps = nx.floyd_warshall_numpy(nx.Graph(graph), weight=None)
    apart = np.isinf(steps)
    steps[apart] = 0.6 * steps[~apart].max() + 1.5
    distances = {node: dict(zip(graph, row, strict=True)) for node, row in zip(graph, steps, strict=True)}
    free = np.array(list(nx.kamada_kawai_layout(graph, dist=distances).values()))

    side = int(np.ceil(np.sqrt(1.7 * size)))
    row, column = np.divmod(np.arange(side**2), side)
    cells = np.column_stack([column + 0.5 * (row % 2), 0.87 * row])
    # Ranks spread a crowded centre over the whole grid.
    free = (rankdata(free, axis=0) - 1) / (size - 1) * cells.max(axis=0)
    _, chosen = linear_sum_assignment(cdist(free, cells, "sqeuclidean"))
    return dict(zip(graph, 0.6 * cells[chosen], strict=True))
