"""Pictures of the median graph."""

from collections.abc import Mapping

import xarray as xr
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pymc_dcg.reports.graphs import median_graph
from pymc_dcg.reports.plots.drawing import draw_graph


def plot_graph(
    idata: xr.DataTree,
    *,
    ax: Axes | None = None,
    pos: Mapping[str, ArrayLike] | None = None,
    edge_labels: bool | None = None,
    legend: bool = True,
) -> Axes:
    """Draw the median graph.

    Colour gives an edge's sign and width its probability. Lagged edges are dashed, a pair whose direction
    is undecided has a dotted line with no arrow, and covariates are grey boxes.

    Parameters
    ----------
    idata : DataTree
        A result of either model.
    ax : matplotlib Axes, optional
    pos : mapping from name to (x, y), optional
        Where to put each node, such as the electrodes of a scalp.
    edge_labels : bool, optional
        Write each edge's effect, and its probability if under 100%. By default, up to 20 edges.
    legend : bool

    Returns
    -------
    matplotlib Axes
    """
    return draw_graph(median_graph(idata), ax=ax, pos=pos, edge_labels=edge_labels, legend=legend)
