"""Priors that the graph step does not know go to stock steps, visibly, and give the right posterior."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import integrate, stats

import pymc_dcg as dcg

pytestmark = pytest.mark.filterwarnings("ignore:Do not trust")
TABLE = dcg.simulate.panel({("a", "b", 0): 0.7}, subjects=12, visits=1, random_seed=2).table
SAMPLING = {"draws": 2500, "tune": 200, "chains": 1, "cores": 1, "random_seed": 1, "progressbar": False}


def two_outcomes(edges):
    """With known errors and intercepts, only the two effects are left to integrate over."""
    priors = dcg.Priors(edges, dcg.Laplace(1.0), intercept_sd=1e-4)
    return dcg.LongitudinalModel(TABLE, ["a", "b"], lags=0, standardize=False, priors=priors)


def exact_posterior(slab, prior_by_count):
    """The probability and the mean effect of a -> b and b -> a, on a grid whose first point is no edge."""
    step = 0.01
    grid = np.r_[0, np.arange(-5 + step / 2, 5, step)]
    mass, on = np.r_[1, slab.pdf(grid[1:]) * step], (grid != 0).astype(int)
    forward, backward = (
        mass * np.exp(-np.abs(TABLE[effect].to_numpy() - np.outer(grid, TABLE[cause])).sum(axis=1))
        for cause, effect in ["ab", "ba"]
    )
    gain = np.outer(grid, grid)
    joint = np.outer(forward, backward) * (1 - gain) ** len(TABLE) * (np.abs(gain) < 1)
    joint *= np.array(prior_by_count)[on[:, None] + on]
    margins = np.array([joint.sum(axis=1), joint.sum(axis=0)]) / joint.sum()
    return pd.DataFrame({"probability": margins @ on, "mean": margins @ grid}, ["a", "b"])


def assert_matches(idata, exact):
    found = dcg.edge_summary(idata).set_index("cause").loc[exact.index, exact.columns]
    np.testing.assert_allclose(found, exact, atol=0.06)


def steps_of(model):
    return dict(line.strip().split(": ") for line in repr(model).split("Steps\n")[1].splitlines())


def test_the_manuals_own_prior_samples_the_right_posterior():
    page = (Path(__file__).resolve().parents[2] / "docs" / "priors.md").read_text()
    (source,) = [block for block in re.findall("```python\n(.*?)```", page, re.S) if "class " in block]
    names = {"pm": pm, "dcg": dcg, "__name__": "builtins"}
    exec(source, names)
    model = two_outcomes(names["LaplaceSlab"](inclusion=0.3, width=0.5))
    assert steps_of(model)["NUTS"] == "instantaneous_slab"
    assert "LaplaceSlab(inclusion=0.3, width=0.5)" in repr(model)
    assert_matches(model.fit(**SAMPLING), exact_posterior(stats.laplace(0, 0.5), [0.7**2, 0.21, 0.3**2]))


def test_a_hyperprior_with_no_kernel_shows_under_a_stock_step_and_is_the_one_sampled():
    assert list(steps_of(two_outcomes(dcg.SpikeSlab()))) == ["LongitudinalStep"]
    model = two_outcomes(dcg.SpikeSlab(pm.Triangular.dist(lower=0.6, upper=1, c=0.9), slab_sd=0.5))
    assert steps_of(model)["NUTS"] == "instantaneous_rate"
    rate = np.linspace(0.6, 1, 401)
    density = stats.triang.pdf(rate, 0.75, 0.6, 0.4)
    by_count = [integrate.trapezoid(density * rate**k * (1 - rate) ** (2 - k), rate) for k in range(3)]
    idata = model.fit(effort=10, **SAMPLING)
    assert idata.posterior["instantaneous_rate"].min() > 0.6
    assert_matches(idata, exact_posterior(stats.norm(0, 0.5), by_count))
