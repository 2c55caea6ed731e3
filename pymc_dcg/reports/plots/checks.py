"""Plots for judging a run: how its chains settle, and what its errors look like."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from scipy import stats

from pymc_dcg.reports.arguments import Names, positions_of
from pymc_dcg.reports.dependence import lag_correlations
from pymc_dcg.reports.edges import EdgeDraws
from pymc_dcg.reports.errors import checked_errors, gaussian_p_values
from pymc_dcg.reports.plots import style

MOST_SHOWN = 6
LAGS_SHOWN = 6


def plot_running_inclusion(
    idata: xr.DataTree, *, edges: Sequence[tuple] | None = None, ax: style.Panels | None = None
) -> style.Panels:
    """Draw each chain's running share of draws with an edge. Chains that mix end up together.

    Parameters
    ----------
    idata : DataTree
        A result of either model.
    edges : sequence of (cause, effect) or (cause, effect, lag), optional
        By default the six on which the chains differ most or are least sure.
    ax : matplotlib Axes or array of them, optional
        One for each edge, or one to divide.

    Returns
    -------
    array of matplotlib Axes, or `ax` if given
    """
    draws = EdgeDraws(idata)
    if edges is None:
        doubt = draws.chain_gap + draws.probability * (1 - draws.probability)
        chosen = list(np.argsort(-doubt, kind="stable")[:MOST_SHOWN])
    else:
        chosen = [_candidate(draws, edge) for edge in edges]
    if not chosen:
        raise ValueError("There is no edge to draw.")
    columns = next(count for count in (3, 2, 1) if len(chosen) % count == 0)
    panels = style.panels_or_new(ax, (len(chosen) // columns, columns), (3.0, 1.9))
    counts = np.arange(1, draws.present.shape[1] + 1)
    for panel, edge in zip(panels.flat, chosen, strict=True):
        for chain, (present, colour) in enumerate(zip(draws.present[..., edge], cycle(style.CHAIN_COLOURS))):
            panel.plot(counts, present.cumsum() / counts, color=colour, linewidth=1.2, label=f"chain {chain}")
        panel.set_title(draws.label(edge), size=9, **style.PLAIN)
        panel.set_ylim(-0.03, 1.03)
        panel.tick_params(labelsize=8)
    for panel in panels[:, 0]:
        panel.set_ylabel("share with the edge", size=9)
    for panel in panels[-1]:
        panel.set_xlabel("draws", size=9)
    panels[0, -1].legend(fontsize=7, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return panels if ax is None else ax


def plot_residuals(
    idata: xr.DataTree, *, outcomes: Names = None, ax: style.Panels | None = None
) -> style.Panels:
    """Draw each outcome's errors: a histogram and quantiles against a Gaussian, and their autocorrelation.

    Here a departure from the Gaussian is good, as directions rest on it. Curves and cross-sections have
    no autocorrelation panel. A curve's scores are standardised and pooled.

    Parameters
    ----------
    idata : DataTree
        A result of either model.
    outcomes : str or sequence of str, optional
        By default all, or if there are more than six, the six that look most Gaussian.
    ax : matplotlib Axes or array of them, optional
        One for each panel, or one to divide.

    Returns
    -------
    array of matplotlib Axes, or `ax` if given
    """
    errors = checked_errors(idata)
    names, p_values = list(errors["effect"].values), gaussian_p_values(errors)
    chosen = positions_of(outcomes, names, "outcome")
    if outcomes is None:
        chosen = np.sort(np.argsort(-p_values)[:MOST_SHOWN])
    over_time = "position" in errors.coords and bool(errors["position"].any())
    panels = style.panels_or_new(ax, (len(chosen), 2 + over_time), (2.8, 1.6))
    for row, outcome in zip(panels, chosen, strict=True):
        values = errors.values[len(errors) // 2, errors["observed"].values[:, outcome], outcome]
        _draw_shape(row[0], row[1], stats.zscore(values, axis=0).ravel(), p_values[outcome])
        row[0].set_ylabel(names[outcome], size=9, **style.PLAIN)
        if over_time:
            _draw_autocorrelation(row[2], *lag_correlations(errors.isel(effect=[outcome]), LAGS_SHOWN))
    titles = ["errors and a Gaussian", "quantiles", "rank autocorrelation, 99% band"]
    labels = ["standardised error", "Gaussian quantile", "lag"]
    for column, title, label in zip(panels.T, titles, labels, strict=False):
        column[0].set_title(title, size=9)
        column[-1].set_xlabel(label, size=9)
    for panel in panels.flat:
        panel.tick_params(labelsize=8)
    return panels if ax is None else ax


def _candidate(draws: EdgeDraws, edge: tuple) -> int:
    if isinstance(edge, tuple | list) and len(edge) in (2, 3) and len(found := draws.find(*edge)):
        return int(found[0])
    raise ValueError(f"{edge!r} is not a (cause, effect) or (cause, effect, lag) that the model allows.")


def _draw_shape(histogram: Axes, quantiles: Axes, scores: np.ndarray, p_value: float) -> None:
    axis = np.linspace(-4.5, 4.5, 91)
    bins = int(np.clip(np.sqrt(len(scores)), 8, 45))
    histogram.hist(
        scores, bins, range=(-4.5, 4.5), density=True, histtype="stepfilled", color=style.POSITIVE, alpha=0.6
    )
    histogram.plot(axis, stats.norm.pdf(axis), color=style.NEUTRAL, linewidth=1)
    histogram.set_yticks([])
    # Evenly spaced on the Gaussian scale, which keeps the tails and thins the middle.
    expected = stats.norm.ppf(0.5 / len(scores)) * np.linspace(1, -1, min(len(scores), 80))
    quantiles.axline((0, 0), slope=1, color=style.NEUTRAL, linewidth=1)
    observed = np.quantile(scores, stats.norm.cdf(expected), method="hazen")
    quantiles.plot(expected, observed, ".", color=style.POSITIVE, markersize=3)
    text = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    quantiles.text(0.04, 0.95, f"Shapiro-Wilk {text}", transform=quantiles.transAxes, size=7, va="top")


def _draw_autocorrelation(panel: Axes, correlations: np.ndarray, pairs: np.ndarray) -> None:
    lags = np.flatnonzero(pairs) + 1
    band = stats.norm.ppf(0.995) / np.sqrt(pairs[lags - 1])
    panel.bar(lags, 2 * band, bottom=-band, width=1, color=style.PALE)
    panel.bar(lags, correlations[lags - 1, 0, 0], width=0.3, color=style.POSITIVE)
    panel.axhline(0, color=style.NEUTRAL, linewidth=0.7)
    panel.use_sticky_edges = False
    panel.set_xticks(lags)
