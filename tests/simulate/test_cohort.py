import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pymc_dcg import simulate

LOOP = {("a", "b", 0): 0.8, ("b", "a", 0): -0.5, ("a", "a", 1): 0.4}


def errors(case):
    """Solve each equation for its intercept plus error, by name and without matrices."""
    left = case.table[case.outcomes].copy()
    for (cause, effect, lag), value in case.effects.items():
        left[effect] -= value * case.table.groupby("id")[cause].shift(lag)
    return left.dropna()


def test_equations_hold_at_every_lag_with_independent_unit_errors():
    effects = LOOP | {("b", "a", 3): 0.3, ("x", "b", 2): -0.7, ("x", "a", 0): 0.6}
    case = simulate.panel(
        effects, covariates=["x"], intercepts={"b": 2}, subjects=4000, visits=8, random_seed=1
    )
    left = errors(case)
    np.testing.assert_allclose(left.mean(), [0, 2], atol=0.03)
    np.testing.assert_allclose(left.cov(), np.eye(2), atol=0.06)


@pytest.mark.parametrize(
    ("noise", "cdf"),
    [
        ("laplace", stats.laplace(scale=0.5**0.5).cdf),
        ("uniform", stats.uniform(-(3**0.5), 12**0.5).cdf),
        ("skewed", stats.expon(-1).cdf),
        ("bimodal", lambda x: (stats.norm.cdf(x, -0.9, 0.19**0.5) + stats.norm.cdf(x, 0.9, 0.19**0.5)) / 2),
        ("heavy", stats.t(3, scale=3**-0.5).cdf),
        ("gaussian", stats.norm.cdf),
    ],
)
def test_errors_have_the_named_shape(noise, cdf):
    case = simulate.panel(LOOP, noise={"b": noise}, subjects=2000, random_seed=2)
    assert stats.kstest(errors(case)["b"], cdf).pvalue > 0.001


@pytest.mark.parametrize(("start_from_zeros", "variance"), [(False, 1 / (1 - 0.9**2)), (True, 1)])
def test_first_visit_is_in_the_steady_state_or_starts_from_zeros(start_from_zeros, variance):
    case = simulate.panel(
        {("a", "a", 1): 0.9}, subjects=8000, visits=1, start_from_zeros=start_from_zeros, random_seed=3
    )
    assert case.table["a"].var() == pytest.approx(variance, rel=0.1)


def test_a_chain_of_lags_is_filled_before_the_first_visit():
    case = simulate.panel({("a", "b", 2): 1, ("b", "c", 2): 1}, subjects=8000, visits=1, random_seed=4)
    np.testing.assert_allclose(case.table[case.outcomes].var(), [1, 2, 3], rtol=0.1)


def test_subjects_differ_by_correlated_levels():
    case = simulate.panel({}, outcomes=["a", "b"], subjects=4000, visits=10, subject_sd=2, random_seed=5)
    means = case.table.groupby("id")[["a", "b"]].mean()
    np.testing.assert_allclose(means.cov(), [[4.1, 2], [2, 4.1]], atol=0.35)


def test_flaws_act_on_the_same_underlying_values():
    clean = simulate.panel(LOOP, subjects=2000, random_seed=6).table.set_index(["id", "visit"])
    flawed = simulate.panel(
        LOOP, subjects=2000, skipped_visits=0.2, missing_cells=0.1, measurement_sd=0.5, random_seed=6
    ).table.set_index(["id", "visit"])
    assert len(flawed) / len(clean) == pytest.approx(0.8, abs=0.02)
    np.testing.assert_allclose(flawed.isna().mean(), 0.1, atol=0.015)
    np.testing.assert_allclose((flawed - clean).std(), 0.5, atol=0.02)


def test_kinds_of_covariate():
    kinds = {"dose": "normal", "smoker": "binary", "age": "invariant"}
    table = simulate.panel(LOOP, covariates=kinds, subjects=1000, random_seed=7).table
    assert table.groupby("id")[list(kinds)].nunique().max().tolist() == [5, 2, 1]
    assert table["smoker"].mean() == pytest.approx(0.6, abs=0.03)


def test_a_seed_fixes_the_table():
    first, again, other = (simulate.panel(LOOP, random_seed=seed).table for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("effects", "options", "message"),
    [
        ({("a", "b", 0): 2, ("b", "a", 0): 0.5}, {}, "never settles"),
        ({("a", "a", 1): 1}, {}, "start_from_zeros"),
        ({("a", "a", 0): 0.5}, {}, "lag of 1 or more"),
        ({("a", "b", -1): 0.5}, {}, "lag of 0 or more"),
        ({("a", "b"): 0.5}, {}, "cause, effect, lag"),
        ({("a", "x", 0): 0.5}, {"covariates": ["x"]}, "must lead from"),
        ({("a", "id", 0): 0.5}, {}, "own columns"),
        ({}, {}, "must be an outcome"),
        (LOOP, {"noise": "normal"}, "'gaussian'"),
        (LOOP, {"noise": {"c": "uniform"}}, "the outcomes are"),
        (LOOP, {"covariates": {"x": "fixed"}}, "'invariant'"),
        (LOOP, {"missing_cells": 15}, "below 1"),
        (LOOP, {"visits": [3, 4]}, "2 counts for 200"),
        (LOOP, {"subjects": 0}, "at least 1"),
        (LOOP, {"instruments": {"b": ("a", 1)}}, "no instrument"),
    ],
)
def test_impossible_requests_are_refused(effects, options, message):
    with pytest.raises(ValueError, match=message):
        simulate.panel(effects, **options)
