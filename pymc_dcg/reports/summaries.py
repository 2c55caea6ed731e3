"""Tables of edges: their probabilities and effects, and rules for selecting them."""

from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from pymc_dcg.reports.arguments import interval_tails
from pymc_dcg.reports.convergence import ess_and_r_hat, mixing_labels
from pymc_dcg.reports.edges import EdgeDraws

# A rarer edge has too few non-zero draws to judge, and a large model has thousands of such edges.
RAREST_EDGE_JUDGED = 0.01


def edge_summary(idata: xr.DataTree, *, prob: float = 0.94) -> pd.DataFrame:
    """Return a row for each edge that the model allows, with its probability and its direct effect.

    Parameters
    ----------
    idata : DataTree
        A result of either model. For curves the effect is the edge's unsigned ``strength``.
    prob : float
        The mass of the equal-tailed interval.

    Returns
    -------
    DataFrame
        ``cause``, ``effect``, ``lag`` and ``probability``; the effect's ``mean``, ``sd``, ``lower`` and
        ``upper`` over all draws, those without the edge included; ``mean_if_present``; ArviZ's
        ``ess_bulk`` and ``r_hat`` of the effect, NaN under probability 0.01; and ``mixing``, as in
        :func:`edge_diagnostics`.
    """
    tails = interval_tails(prob)
    edges = EdgeDraws(idata)
    mean, sd, lower, upper = np.zeros((4, len(edges.lag)))
    if_present, ess, r_hat = np.full((3, len(edges.lag)), np.nan)
    for batch, values in edges.coefficient_batches():
        nonzero = values.any(axis=(0, 1))
        batch, values = batch[nonzero], values[..., nonzero]
        mean[batch], sd[batch] = values.mean(axis=(0, 1)), values.std(axis=(0, 1))
        lower[batch], upper[batch] = np.quantile(values, tails, axis=(0, 1))
        if_present[batch] = edges.mean_if_present(batch)
        judged = edges.probability[batch] >= RAREST_EDGE_JUDGED
        ess[batch[judged]], r_hat[batch[judged]] = ess_and_r_hat(values[..., judged])
    return edges.names().assign(
        probability=edges.probability,
        mean=mean,
        sd=sd,
        lower=lower,
        upper=upper,
        mean_if_present=if_present,
        ess_bulk=ess,
        r_hat=r_hat,
        mixing=mixing_labels(edges),
    )


def select_edges(
    idata: xr.DataTree,
    rule: Literal["median", "fdr"] = "median",
    *,
    fdr: float = 0.05,
    min_effect: float = 0.0,
) -> pd.DataFrame:
    """Return the edges that a rule selects, the most probable first.

    Each edge is judged alone, so both directions of a pair can be selected where no loop is likely;
    :func:`median_graph` and :func:`pair_probabilities` judge them together.

    Parameters
    ----------
    idata : DataTree
        A result of either model.
    rule : {"median", "fdr"}
        ``"median"`` keeps probabilities above 0.5. ``"fdr"`` keeps the longest list of those whose
        expected share of false edges is at most `fdr`. Required edges do not count towards that share.
    fdr : float
        The expected false discovery rate to allow.
    min_effect : float
        Count an edge only in the draws where its absolute effect, in your units, is at least this.

    Returns
    -------
    DataFrame
        ``cause``, ``effect``, ``lag``, ``probability``, ``mean_if_present`` and ``expected_fdr``, the
        expected share of false edges from the top down to that row.
    """
    if rule not in ("median", "fdr"):
        raise ValueError(f"rule must be 'median' or 'fdr', not {rule!r}. For a size, pass min_effect=.")
    if not 0 <= fdr <= 1:
        raise ValueError(f"fdr must be between 0 and 1, not {fdr}.")
    if not min_effect >= 0:
        raise ValueError(f"min_effect is an absolute size and must be 0 or more, not {min_effect}.")
    edges = EdgeDraws(idata)
    likely = np.flatnonzero(edges.probability > 0.5)
    counted = edges.present[..., likely] & (np.abs(edges.coefficients(likely)) >= min_effect)
    table = edges.names().iloc[likely]
    table = table.assign(probability=counted.mean(axis=(0, 1)), mean_if_present=edges.mean_if_present(likely))
    table = table[table["probability"] > 0.5].sort_values("probability", ascending=False, kind="stable")
    is_discovery = ~edges.required[table.index] | (min_effect > 0)
    table["expected_fdr"] = (1 - table["probability"]).cumsum() / np.maximum(is_discovery.cumsum(), 1)
    if rule == "fdr":
        table = table[table["expected_fdr"] <= fdr]
    return table.reset_index(drop=True)
