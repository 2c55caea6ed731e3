"""Each outcome's errors, and whether they differ from a Gaussian."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from pymc_dcg.reports.equations import Draw, Equations

# Errors look Gaussian unless the Shapiro-Wilk test rejects at this level.
GAUSSIAN_LEVEL = 0.01
# The test's p-value is tabulated up to this size.
LARGEST_SHAPIRO_SAMPLE = 5000
FEWEST_ERRORS = 8


def outcome_errors(idata: xr.DataTree, *, samples: int = 5) -> xr.DataArray:
    """Return each outcome's errors under a few posterior draws, spread over the chains.

    Errors under one draw follow the model's error distribution if the model is right. Errors under the
    posterior mean do not: it blends graphs, and its subject levels are shrunk.

    Parameters
    ----------
    idata : DataTree
        A result.
    samples : int
        The most draws to use.

    Returns
    -------
    DataArray (sample, visit, effect)
        In your units. NaN at visits that were conditioned on and where the outcome is missing.
    """
    equations = Equations(idata, "outcome_errors")
    draws = spread_draws(len(equations.beta), equations.kept_draws, samples)
    errors = np.full((len(draws), *equations.y.shape), np.nan)
    for sample, draw in enumerate(draws):
        errors[sample, equations.modelled] = equations.errors(draw, equations.modelled)
    errors[:, equations.missing] = np.nan
    chain, draw_position = zip(*draws, strict=True)
    return xr.DataArray(
        errors,
        dims=("sample", "visit", "effect"),
        coords={
            "effect": equations.outcomes,
            "chain": ("sample", idata["posterior"].variables["chain"].values[list(chain)]),
            "draw": ("sample", idata["posterior"].variables["draw"].values[list(draw_position)]),
            "row": ("visit", equations.row),
        },
        name="error",
    )


def non_gaussianity(idata: xr.DataTree) -> pd.DataFrame:
    """Test each outcome's errors against a Gaussian. Same-visit directions rest on the difference.

    Parameters
    ----------
    idata : DataTree
        A result.

    Returns
    -------
    DataFrame
        A row per outcome: the number of ``errors``, ``skewness``, ``excess_kurtosis``, the Shapiro-Wilk
        ``p_value`` (each a median over a few draws) and ``looks_gaussian``, which is True unless the
        p-value is under 0.01.
    """
    return gaussianity_table(outcome_errors(idata))


def gaussianity_table(errors: xr.DataArray) -> pd.DataFrame:
    """Return the table of :func:`non_gaussianity` from the output of :func:`outcome_errors`."""
    rows = {}
    for outcome, values in zip(errors["effect"].values, errors.transpose("effect", ...).values, strict=True):
        values = values[:, ~np.isnan(values[0])]
        rows[str(outcome)] = (values.shape[1], *np.median(_shape_statistics(values), axis=1))
    table = pd.DataFrame.from_dict(
        rows, orient="index", columns=["errors", "skewness", "excess_kurtosis", "p_value"]
    )
    return table.assign(looks_gaussian=~(table["p_value"] < GAUSSIAN_LEVEL)).rename_axis("outcome")


def spread_draws(n_chains: int, kept_draws: np.ndarray, samples: int) -> list[Draw]:
    """Return up to `samples` draws, evenly spaced through the chains laid end to end."""
    if samples < 1:
        raise ValueError(f"samples must be at least 1, not {samples}.")
    total = n_chains * len(kept_draws)
    samples = min(samples, total)
    chains, positions = np.divmod((2 * np.arange(samples) + 1) * total // (2 * samples), len(kept_draws))
    return list(zip(chains.tolist(), kept_draws[positions].tolist(), strict=True))


def _shape_statistics(values: np.ndarray) -> np.ndarray:
    """Return skewness, excess kurtosis and the Shapiro-Wilk p-value of each row."""
    size = values.shape[1]
    if size < FEWEST_ERRORS:
        return np.full((3, len(values)), np.nan)
    scores = stats.zscore(values, axis=1)
    tested = scores[:, np.linspace(0, size - 1, min(size, LARGEST_SHAPIRO_SAMPLE)).astype(int)]
    squares = scores**2
    p_values = [stats.shapiro(row).pvalue for row in tested]
    return np.array([(squares * scores).mean(axis=1), (squares**2).mean(axis=1) - 3, p_values])
