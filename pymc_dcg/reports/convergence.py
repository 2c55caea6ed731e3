"""Whether the chains mix over graphs."""

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from pymc_dcg.reports.edges import EdgeDraws

# Chains disagree on an edge when their probabilities for it are further apart than this.
LARGEST_CHAIN_GAP = 0.25
# A probability between these is an estimate of odds, which takes switches in both directions.
DOUBTFUL = (0.1, 0.9)
FEWEST_FLIPS_PER_CHAIN = 4
# ArviZ splits each chain in two and needs four draws.
FEWEST_DRAWS = 4
WANTED_ESS, WANTED_GAP = 420, 0.12


def edge_diagnostics(idata: xr.DataTree) -> pd.DataFrame:
    """Return ArviZ's diagnostics of each edge's 0/1 indicator, with what they cannot see.

    ArviZ scores an indicator that never moved as perfect. Here it gets NaN, and ``mixing`` says why.

    Parameters
    ----------
    idata : DataTree
        A result of either model.

    Returns
    -------
    DataFrame
        A row per candidate edge: ``cause``, ``effect``, ``lag``, ``probability``; its Monte Carlo error
        ``mcse``, ``ess`` and ``r_hat``; ``flips_per_chain`` and ``fewest_flips`` (in any one chain);
        ``chain_min`` and ``chain_max`` (of the chains' own probabilities); and ``mixing``, one of

        - ``"fixed"``: you required the edge.
        - ``"decisive"``: every chain has it in every draw, or in none.
        - ``"mixing"``: it comes and goes, and the chains agree.
        - ``"stuck"``: its probability is mid-range but rests on a few switches.
        - ``"disagreeing"``: two chains' probabilities differ by more than 0.25.
    """
    edges = EdgeDraws(idata)
    probability = edges.probability
    moving = np.flatnonzero((probability > 0) & (probability < 1))
    ess, r_hat = np.full((2, len(probability)), np.nan)
    # Ranks of a 0/1 variable are a linear map of it, so these equal the slower rank-normalised forms.
    ess[moving], r_hat[moving] = ess_and_r_hat(edges.present[..., moving], "mean", "split")
    return edges.names().assign(
        probability=probability,
        mcse=np.sqrt(probability * (1 - probability) / ess),
        ess=ess,
        r_hat=r_hat,
        flips_per_chain=edges.flips.mean(axis=0),
        fewest_flips=edges.flips.min(axis=0),
        chain_min=edges.chain_probability.min(axis=0),
        chain_max=edges.chain_probability.max(axis=0),
        mixing=mixing_labels(edges),
    )


def mixing_labels(edges: EdgeDraws) -> np.ndarray:
    """Return the ``mixing`` column of :func:`edge_diagnostics`."""
    probability = edges.probability
    doubtful = (probability > DOUBTFUL[0]) & (probability < DOUBTFUL[1])
    cases = {
        "fixed": edges.required,
        "decisive": (probability == 0) | (probability == 1),
        "disagreeing": edges.chain_gap > LARGEST_CHAIN_GAP,
        "stuck": doubtful & (edges.flips.mean(axis=0) < FEWEST_FLIPS_PER_CHAIN),
    }
    return np.select(list(cases.values()), list(cases), default="mixing")


def ess_and_r_hat(
    draws: np.ndarray, ess_method: str = "bulk", r_hat_method: str | None = "rank"
) -> tuple[np.ndarray, np.ndarray]:
    """Return ArviZ's ESS and R-hat of (chain, draw, column); NaN where there are too few draws or chains."""
    n_chains, n_draws, n_columns = draws.shape
    ess, r_hat = np.full((2, n_columns), np.nan)
    if n_columns and n_draws >= FEWEST_DRAWS:
        by_column = np.ascontiguousarray(np.moveaxis(draws, -1, 0))
        # Chains frozen at different values have no variance within them, and so an infinite R-hat.
        with np.errstate(divide="ignore", invalid="ignore"):
            ess = array_stats.ess(by_column, method=ess_method)
            if n_chains > 1 and r_hat_method:
                r_hat = array_stats.rhat(by_column, method=r_hat_method)
    return ess, r_hat


def least_effect_ess(edges: EdgeDraws) -> float:
    """Return the smallest bulk ESS among the effects of probable edges; inf if there is none to judge."""
    ess = ess_and_r_hat(edges.coefficients(np.flatnonzero(edges.probability > 0.5)), "bulk", None)[0]
    return float(np.nanmin(ess, initial=np.inf))


def effort_shortfall(idata: xr.DataTree) -> float:
    """Return how many times more work each draw needs, 1 or less where the chains mix well enough.

    Enough, for four chains of 1,000 draws, is that they agree within 0.12 on every edge, that no
    probability has a Monte Carlo error above 0.025, and that each probable effect has an ESS of 420.
    """
    edges = EdgeDraws(idata)
    chains, draws, _ = edges.present.shape
    probability = edges.probability
    doubtful = np.flatnonzero((probability > 0.02) & (probability < 0.98))
    edge_ess = ess_and_r_hat(edges.present[..., doubtful], "mean", None)[0]
    shortfalls = [
        (edges.chain_gap / WANTED_GAP) ** 2 * min(1, draws / 1000),
        (probability * (1 - probability))[doubtful] / edge_ess / 0.025**2 * chains * draws / 4000,
        [WANTED_ESS / least_effect_ess(edges) * chains * draws / 4000],
    ]
    return float(np.nanmax(np.concatenate(shortfalls)))
