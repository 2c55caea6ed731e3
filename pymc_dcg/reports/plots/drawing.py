"""Draw any directed networkx graph, in the style of the library's graphs."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.path import Path
from matplotlib.patheffects import AbstractPathEffect, Stroke
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, ScaledTranslation
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist

from pymc_dcg.reports.plots import style
from pymc_dcg.reports.plots.layout import (
    LARGEST_RING,
    choose_bends,
    graph_layout,
    is_outcome,
    label_spots,
)

MOST_LABELLED_EDGES = 20
DASHED, DOTTED = (0, (3.5, 1.8)), (0, (1, 1.4))


def draw_graph(
    graph: nx.DiGraph,
    *,
    ax: Axes | None = None,
    pos: Mapping[Any, ArrayLike] | None = None,
    highlight: Collection[tuple] = (),
    edge_labels: bool | None = None,
    legend: bool = True,
) -> Axes:
    """Draw a directed graph or multigraph.

    Parameters
    ----------
    graph : networkx.DiGraph or MultiDiGraph
        Edges may have ``weight``, ``probability``, ``lag``, ``undecided`` and ``bend``, and nodes
        ``kind`` and ``label``, as in :func:`median_graph`. The node ``(name, lag)`` is a lagged cause.
    ax : matplotlib Axes, optional
    pos : mapping from node to (x, y), optional
    highlight : collection of (cause, effect) or (cause, effect, lag)
        Edges to mark with a yellow band.
    edge_labels : bool, optional
        Write each edge's weight and probability. By default, on graphs of up to 20 edges.
    legend : bool

    Returns
    -------
    matplotlib Axes
    """
    if not len(graph):
        raise ValueError("The graph has no nodes to draw.")
    places = graph_layout(graph) if pos is None else _checked_positions(graph, pos)
    points = np.array(list(places.values()))
    large = len(graph) > 2 * LARGEST_RING
    font_size = 7.0 if large else 10.0
    longest_name = max(len(_node_label(graph, node)) for node in graph)
    ax = _frame(ax, points, font_size, longest_name)
    boxes = {node: _draw_node(ax, graph, node, places[node], font_size) for node in graph}
    if edge_labels is None:
        edge_labels = graph.number_of_edges() <= MOST_LABELLED_EDGES and not large

    edges = [
        (cause, effect, {"lag": cause[1] if isinstance(cause, tuple) else 0, **data})
        for cause, effect, data in graph.edges(data=True)
    ]
    edges.sort(key=lambda edge: edge[2]["lag"])
    signed = graph.graph.get("signed", True)
    ends = [(cause, effect) for cause, effect, _ in edges]
    bends = [
        data.get("bend", bend) for (*_, data), bend in zip(edges, choose_bends(ends, places), strict=True)
    ]
    spots = label_spots(ends, bends, places) if edge_labels else {}
    loops: Counter[Hashable] = Counter()
    for number, (cause, effect, data) in enumerate(edges):
        look = _edge_look(data, signed, font_size)
        if (cause, effect) in highlight or (cause, effect, data["lag"]) in highlight:
            look["path_effects"].insert(0, Stroke(linewidth=0.7 * font_size, foreground=style.HIGHLIGHT))
        label = _edge_label(data, signed, stacked=cause != effect) if edge_labels else ""
        if cause == effect:
            side = 1 if places[cause][1] >= points[:, 1].mean() - 1e-9 else -1
            _draw_loop(ax, places[cause], side, loops[cause], look, label, font_size)
            loops[cause] += 1
        else:
            curve = f"arc3,rad={bends[number]}"
            ax.add_artist(_Arc(boxes[cause], boxes[effect], connectionstyle=curve, shrinkA=1, **look))
            if label:
                x, y = spots[number]
                ax.text(x, y, label, **_label_look(look, font_size))
    if legend:
        _draw_legend(ax, graph, [data for *_, data in edges], signed)
    return ax


class _Arc(FancyArrowPatch):
    """An arrow that stops at the boxes of two names, and lies beneath all boxes."""

    def __init__(self, tail: Text, head: Text, **look: Any) -> None:
        ends = tail.get_position(), head.get_position()
        super().__init__(*ends, patchA=tail.get_bbox_patch(), patchB=head.get_bbox_patch(), **look)
        self._names = tail, head

    def draw(self, renderer: RendererBase) -> None:
        # A box is sized only when its text is drawn, which is after the arrows.
        for name in self._names:
            name.update_bbox_position_size(renderer)
        super().draw(renderer)


class _SolidHead(AbstractPathEffect):
    """Keeps the outline of an arrow's head whole when its shaft is dashed."""

    def draw_path(self, renderer: Any, gc: Any, tpath: Any, affine: Any, rgbFace: Any = None) -> None:
        if rgbFace is not None:
            gc.set_dashes(0, None)
        renderer.draw_path(gc, tpath, affine, rgbFace)


def _checked_positions(graph: nx.DiGraph, pos: Mapping[Any, ArrayLike]) -> dict[Hashable, np.ndarray]:
    places = {node: np.asarray(pos[node], dtype=float) for node in graph if node in pos}
    bad = [n for n in graph if n not in places or places[n].shape != (2,) or not np.isfinite(places[n]).all()]
    if bad:
        raise ValueError(f"pos needs a finite (x, y) for every node, and has none for {bad}.")
    if len(places) > 1 and not pdist(list(places.values())).all():
        raise ValueError("pos puts two nodes in the same place. Give each its own.")
    return places


def _frame(ax: Axes | None, points: np.ndarray, font_size: float, longest_name: int) -> Axes:
    """Return bare axes around the points; new ones are large enough to keep the names apart."""
    nearest = pdist(points).min() if len(points) > 1 else 1.0
    name_inches = font_size * (0.6 * longest_name + 1.5) / 72
    span = np.ptp(points, axis=0)
    inches_per_unit = max((name_inches + 0.6) / nearest, 3.8 / max(span.max(), nearest))
    inches_per_unit = min(inches_per_unit, 14 / max(span.max(), nearest))
    margin = np.array([name_inches / 2 + 0.3, 0.075 * font_size]) / inches_per_unit
    width, height = (span + 2 * margin) * inches_per_unit
    ax = style.axes_or_new(ax, (max(width, 5.6), height + 0.75))
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    return ax


def _node_label(graph: nx.DiGraph, node: Hashable) -> str:
    default = f"{node[0]} (lag {node[1]})" if isinstance(node, tuple) else node
    return str(graph.nodes[node].get("label", default))


def _draw_node(ax: Axes, graph: nx.DiGraph, node: Hashable, place: np.ndarray, font_size: float) -> Text:
    box = {"boxstyle": "round,pad=0.45,rounding_size=0.85", "fc": "white", "ec": style.NEUTRAL}
    if not is_outcome(graph, node):
        box = {"boxstyle": "square,pad=0.4", "fc": style.PALE, "ec": style.UNDECIDED}
    x, y = place
    label = _node_label(graph, node)
    return ax.text(x, y, label, size=font_size, ha="center", va="center", bbox=box, zorder=4, **style.PLAIN)


def _line_width(probability: float, font_size: float) -> float:
    return font_size / 10 * (0.5 + 3.2 * max(probability - 0.5, 0))


def _edge_look(data: dict, signed: bool, font_size: float) -> dict[str, Any]:
    colour = style.sign_colour(data["weight"]) if signed and "weight" in data else style.NEUTRAL
    look = {
        "color": colour,
        "linestyle": DASHED if data["lag"] else "solid",
        "linewidth": _line_width(data.get("link_probability", data.get("probability", 0.8)), font_size),
        "arrowstyle": "-|>",
        "mutation_scale": 1.4 * font_size,
        "capstyle": "butt",
        "joinstyle": "miter",
        "clip_on": False,
        "in_layout": False,
        "zorder": 2,
        "path_effects": [_SolidHead()],
    }
    if data.get("undecided"):
        look |= {"color": style.UNDECIDED, "linestyle": DOTTED, "arrowstyle": "-"}
    return look


def _edge_label(data: dict, signed: bool, stacked: bool) -> str:
    if data.get("undecided"):
        return "?"
    parts = []
    if "weight" in data:
        digits = 3 if abs(data["weight"]) >= 1 else 2
        parts.append(format(data["weight"], f"{'+' if signed else ''}.{digits}g"))
    if data.get("probability", 1) < 0.995:
        parts.append(f"({data['probability']:.0%})")
    if data["lag"] > 1:
        parts.append(f"lag {data['lag']}")
    return ("\n" if stacked else " ").join(parts)


def _draw_loop(
    ax: Axes, place: np.ndarray, side: int, rank: int, look: dict, label: str, size: float
) -> None:
    """Draw an outcome's own lag above or below its name, in a size that follows the font's."""
    in_fonts = Affine2D().scale(size / 72, side * size / 72) + ax.figure.dpi_scale_trans
    transform = in_fonts + ScaledTranslation(place[0], place[1], ax.transData)  # type: ignore[arg-type]
    reach, spread = 3.6 + 2.2 * rank, 2.2 + 1.5 * rank
    corners = [(-0.4, 0.95), (-spread, reach), (spread, reach), (0.4, 1.0)]
    path = Path(corners, [Path.MOVETO, *[Path.CURVE4] * 3])
    # A head would add nothing, and could be taken for that of an edge passing by.
    look = look | {"arrowstyle": "-"}
    ax.add_artist(FancyArrowPatch(path=path, transform=transform, **look))
    if label:
        ax.text(0, 0.75 * reach + 0.85, label, transform=transform, **_label_look(look, size))


def _label_look(look: dict, font_size: float) -> dict[str, Any]:
    box = {"boxstyle": "round,pad=0.22", "fc": "white", "ec": "none"}
    return {"color": look["color"], "size": 0.8 * font_size, "ha": "center", "va": "center", "bbox": box}


def _draw_legend(ax: Axes, graph: nx.DiGraph, edges: list[dict], signed: bool) -> None:
    def line(colour: str = style.NEUTRAL, **look: Any) -> Line2D:
        return Line2D([], [], color=colour, **look)

    weights = [edge["weight"] for edge in edges if signed and "weight" in edge and not edge.get("undecided")]
    has_probabilities = any("probability" in edge for edge in edges)
    entries = [
        ("positive", line(style.POSITIVE), any(weight >= 0 for weight in weights)),
        ("negative", line(style.NEGATIVE), any(weight < 0 for weight in weights)),
        ("lagged", line(linestyle=DASHED), any(edge["lag"] for edge in edges)),
        ("direction undecided", line(style.UNDECIDED, ls=DOTTED), any(e.get("undecided") for e in edges)),
        (
            "covariate",
            Patch(fc=style.PALE, ec=style.UNDECIDED),
            "covariate" in dict(graph.nodes(data="kind")).values(),
        ),
        ("probability 60%", line(linewidth=_line_width(0.6, 10)), has_probabilities),
        ("probability 100%", line(linewidth=_line_width(1.0, 10)), has_probabilities),
    ]
    shown = {name: handle for name, handle, present in entries if present}
    if shown:
        ax.legend(
            shown.values(),
            shown,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=3,
            frameon=False,
            fontsize=8,
            columnspacing=1.2,
        )
