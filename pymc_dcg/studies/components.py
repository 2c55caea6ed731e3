"""Choosing the number of causal basis functions by how well held-out subjects are predicted."""

import warnings
from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import sem

from pymc_dcg.data.curves import check_variables
from pymc_dcg.data.curves_components import count_locations
from pymc_dcg.models.functional import FunctionalModel
from pymc_dcg.models.functional_design import REMAINDER_FUNCTIONS, make_design
from pymc_dcg.reports.curves_density import predictive_log_density
from pymc_dcg.reports.edges import EdgeDraws

FEWEST_HELD_OUT = 5


def compare_components(
    model: FunctionalModel,
    components: Iterable[int] = range(1, 8),
    *,
    held_out: float = 0.25,
    draws: int = 150,
    tune: int = 150,
    chains: int = 2,
    cores: int | None = None,
    random_seed: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Fit the model with each number of causal functions, and score it on subjects that it has not seen.

    Every candidate has the same subjects, splines and total number of functions, so only the number
    with a causal role differs. The score is the density of a subject's points, Jacobian included,
    with the subject's scores integrated out.

    Parameters
    ----------
    model : FunctionalModel
        Gives the curves and all other settings.
    components : iterable of int
    held_out : float
        The share of subjects to score on.
    draws, tune, chains, cores, random_seed
        For each fit. They are short, since a score needs fewer draws than a graph.

    Returns
    -------
    DataFrame
        A row per candidate: the held-out log density ``elpd``, its shortfall ``elpd_diff`` from the
        best with standard error ``dse``, the median graph's number of ``edges``, the most that two chains
        differ on an edge, ``chain_gap``, and ``chosen``: the smallest within one ``dse`` of the best.
    """
    candidates, rng, curves = (
        sorted(set(components)),
        np.random.default_rng(random_seed),
        model.account.curves,
    )
    subjects = len(curves.subjects)
    if not candidates:
        raise ValueError("components= is empty. List the numbers to compare, such as range(1, 8).")
    if not FEWEST_HELD_OUT <= held_out * subjects <= subjects / 2:
        raise ValueError(
            f"held_out={held_out!r} of {subjects} subjects must be at least {FEWEST_HELD_OUT} subjects "
            "and at most half."
        )
    unseen = rng.permutation(subjects) < held_out * subjects
    training = curves.select(~unseen)
    check_variables(training)
    splines = min(max(model.account.splines, candidates[-1]), count_locations(training))
    functions = max(min(candidates[-1] + REMAINDER_FUNCTIONS, splines), candidates[-1])
    # All are made first, so that one that the curves cannot support is refused before any is fitted.
    designs = [make_design(training, count, functions, splines, model.standardize) for count in candidates]
    candidate, densities, rows = copy(model), [], []
    for design in designs:
        candidate.account = design
        with warnings.catch_warnings():  # short fits with too few components are bound to draw a warning
            warnings.simplefilter("ignore", UserWarning)
            idata = candidate.fit(draws, tune, chains, cores, rng, progressbar=False)
        densities.append(predictive_log_density(idata, curves.select(unseen), rng))
        edges = EdgeDraws(idata)
        rows.append((np.sum(edges.probability > 0.5), edges.chain_gap.max()))
    pointwise = np.array(densities)
    shortfall = pointwise[pointwise.sum(axis=1).argmax()] - pointwise
    columns: dict[str, Any] = {
        "elpd": pointwise.sum(axis=1),
        "elpd_diff": shortfall.sum(axis=1),
        "dse": sem(shortfall, axis=1) * unseen.sum(),
    }
    table = pd.DataFrame(columns, pd.Index(candidates, name="components"))
    table["edges"], table["chain_gap"] = zip(*rows, strict=True)
    return table.assign(chosen=table.index == (table["elpd_diff"] <= table["dse"]).idxmax())
