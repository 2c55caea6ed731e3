import numpy as np
import pytest
from matplotlib.figure import Figure

import pymc_dcg as dcg

QUICK = {"draws": 200, "tune": 50, "chains": 1, "cores": 1, "random_seed": 1, "progressbar": False}
pytestmark = pytest.mark.filterwarnings("ignore:.* fits? warned", "ignore:Do not trust")
SECOND_LAG = {("a", "b", 0): 0.5, ("a", "a", 2): 0.5, ("x", "a", 1): 0.6}


def model_of(effects, subjects=60, visits=10, subject_sd=0, units=1, **settings):
    covariates = ["x"] * any(cause == "x" for cause, _, _ in effects)
    case = dcg.simulate.panel(
        effects, subjects=subjects, visits=visits, covariates=covariates, subject_sd=subject_sd, random_seed=1
    )
    return dcg.LongitudinalModel(
        case.table.assign(b=units * case.table["b"]),
        case.outcomes,
        subject="id",
        time="visit",
        covariates=covariates,
        subject_effects=subject_sd > 0,
        priors=dcg.Priors(noise=dcg.Laplace()),
        **settings,
    )


def test_the_rule_looks_past_an_empty_lag_whatever_the_units():
    idata = model_of(SECOND_LAG, units=1000, lags=3, covariate_lags=2).fit(**QUICK)
    rule = dcg.lag_rule(idata)
    assert (rule.lags, rule.covariate_lags) == (2, 1)
    np.testing.assert_allclose(rule.largest["outcomes"], [0.56, 0, 0.5, 0], atol=0.08)
    assert "try a model with more" not in repr(rule)
    ax = rule.plot(Figure().subplots())
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), rule.largest["outcomes"])
    assert [ring.get_offsets()[0, 0] for ring in ax.collections] == [2, 1]
    assert dcg.lag_rule(idata, drop=0.99).lags == 0
    with pytest.raises(ValueError, match="drop must be"):
        dcg.lag_rule(idata, drop=1)


def test_the_rule_says_when_the_fit_had_too_few_lags_to_show_a_drop():
    rule = dcg.lag_rule(model_of(SECOND_LAG, lags=2, covariate_lags=2).fit(**QUICK))
    assert "last lag of the outcomes that was fitted still matters" in repr(rule)
    assert "of the covariates" not in repr(rule)


def test_the_rule_keeps_no_lag_of_pure_noise():
    assert dcg.lag_rule(model_of({("a", "b", 0): 0.0}, lags=2).fit(**QUICK)).lags == 0


def test_loo_finds_the_lags_on_the_same_visits_even_with_a_lagged_instrument():
    model = model_of(SECOND_LAG, lags=2, covariate_lags=1, instruments={"a": ("a", 2)})
    before = repr(model)
    table = dcg.compare_lags(model, lags=[1, 2], **QUICK)
    assert table.index[0] == "lags=2, covariate_lags=1"
    assert table[["lags", "covariate_lags"]].iloc[[0, -1]].values.tolist() == [[2, 1], [1, 0]]
    assert (table["elpd_diff"].abs() > 4 * table["dse"]).iloc[1:].all()
    assert table.attrs["visits"] == 60 * 8
    assert repr(model) == before


def test_loo_keeps_a_weak_true_lag_under_subject_effects():
    # Scored on every visit, these data prefer no lag by several standard errors.
    model = model_of({("a", "a", 1): 0.2, ("b", "b", 1): 0.2}, subjects=600, visits=5, subject_sd=1)
    table = dcg.compare_lags(model, **QUICK)
    assert list(table["lags"]) == [1, 0]
    assert table.attrs["visits"] == 600


def test_loo_takes_a_candidate_with_no_edge_at_all():
    model = model_of({("a", "b", 1): 0.6}, instantaneous=False)
    assert list(dcg.compare_lags(model, **QUICK)["lags"]) == [1, 0]


@pytest.mark.parametrize(
    ("settings", "candidates", "message"),
    [
        ({"lags": 1}, {"lags": [0, 2]}, "from 0 to the model's own lags=1"),
        ({"lags": 1}, {"covariate_lags": 1}, "own covariate_lags=0"),
        ({"lags": 0}, {}, "only one candidate"),
        ({"subjects": 10, "subject_sd": 1}, {}, "Only 10 subjects have a last visit"),
    ],
)
def test_comparisons_that_cannot_be_made_are_refused(settings, candidates, message):
    with pytest.raises(ValueError, match=message):
        dcg.compare_lags(model_of(SECOND_LAG, **settings), **candidates)
