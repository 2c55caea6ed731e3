import numpy as np
import pytest
import xarray as xr
from scipy import stats

import pymc_dcg as dcg
from pymc_dcg.reports.effects import UndefinedEffectWarning
from pymc_dcg.reports.noise import ErrorLaw
from tests.reports.results import make_result, repeated

BETA = np.array([[[0, -0.4], [0.5, 0]], [[0.5, 0], [0.2, 0.3]]])
ALPHA = np.array([[[0.7], [0]]])
SETTLE = np.linalg.inv(np.eye(2) - BETA[0])
Y = np.random.default_rng(2).normal(size=(12, 2))
X = np.random.default_rng(3).normal(size=(12, 1))


def cohort(draws=2, y=Y, **options):
    """Three subjects with four visits each."""
    return make_result(
        repeated(BETA, draws=draws), alpha=repeated(ALPHA, draws=draws), y=y, x=X, visits=4, **options
    )


def add(result, group="posterior", coords=None, **variables):
    sizes = result["posterior"].sizes
    draws = {
        name: (("chain", "draw", *dims), repeated(values, sizes["chain"], sizes["draw"]))
        for name, (dims, values) in variables.items()
    }
    result[group] = result[group].to_dataset().assign_coords(coords or {}).assign(draws)
    return result


@pytest.fixture
def three_families():
    noise = {"y1": "mixture", "y2": "laplace", "y3": "student_t", "y4": "mixture"}
    parts = ("mixture_effect", "component")
    return add(
        make_result(np.zeros((1, 1, 1, 4, 4)), noise=noise),
        coords={"mixture_effect": ["y1", "y4"], "student_t_effect": ["y3"]},
        error_scale=(("effect",), [2, 3, 0.5, 4]),
        noise_df=(("student_t_effect",), [4]),
        noise_gaussian=(("mixture_effect",), [0, 1]),
        noise_weight=(parts, [[0.3, 0.7]] * 2),
        noise_loc=(parts, [[-1, 2]] * 2),
        noise_spread=(parts, [[0.5, 1]] * 2),
    )


LAWS = [
    stats.Mixture([stats.Normal(mu=-2, sigma=1), stats.Normal(mu=4, sigma=2)], weights=[0.3, 0.7]),
    stats.laplace(0, 3),
    stats.t(4, 0, 0.5),
    stats.norm(0, 4),
]


def test_error_densities_and_draws_match_scipy(three_families):
    law = ErrorLaw(three_families)
    errors = law.sample((0, 0), 5000, np.random.default_rng(1))
    for column, reference in zip(errors.T, LAWS, strict=True):
        assert stats.kstest(column, reference.cdf).pvalue > 0.001
    expected = sum(reference.logpdf(column) for column, reference in zip(errors.T, LAWS, strict=True))
    np.testing.assert_allclose(law.log_density((0, 0), errors), expected)


def test_the_likelihood_of_a_loop_integrates_to_one():
    axis = np.linspace(-20, 20, 301)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    result = dcg.log_likelihood(make_result(BETA[None, None, :1], y=grid))
    assert np.exp(result.log_likelihood["visit"]).sum() * (axis[1] - axis[0]) ** 2 == pytest.approx(
        1, abs=0.005
    )


def test_likelihood_uses_each_kept_draws_levels_and_imputed_lags():
    y = Y.copy()
    y[1, 0] = np.nan
    result = add(
        cohort(4, y, subject_effects=True), subject_loading=(("effect", "factor"), [[1, 0], [0.5, 2]])
    )
    factor, imputed = np.random.default_rng(4).normal(size=(2, 2, 3, 2)), [[[1.0], [2.0]], [[3.0], [4.0]]]
    result["latent"] = xr.Dataset(
        {
            "subject_factor": (("chain", "draw", "subject", "factor"), factor),
            "missing_outcome": (("chain", "draw", "missing_cell"), imputed),
        },
        {"chain": [0, 1], "draw": [1, 3]},
    )
    with pytest.warns(UserWarning, match="Scored 8 visits and left out 1"):
        scores = dcg.log_likelihood(result).log_likelihood["visit"]
    assert list(scores["row"].values) == [2, 3, 5, 6, 7, 9, 10, 11]
    level = np.array([[1, 0], [0.5, 2]]) @ factor[1, 1, 0]
    errors = Y[2] - BETA[0] @ Y[2] - BETA[1] @ [4.0, Y[1, 1]] - ALPHA[0] @ X[2] - level
    assert scores.sel(chain=1, draw=3, row=2) == pytest.approx(
        stats.laplace.logpdf(errors).sum() + np.log(1.2)
    )


def test_models_with_different_lags_are_scored_on_shared_rows():
    one, two = cohort(), make_result(np.zeros((2, 2, 3, 2, 2)), y=Y, visits=4)
    rows = dcg.shared_rows(one, two)
    assert list(rows) == [2, 3, 6, 7, 10, 11]
    everything = dcg.log_likelihood(one).log_likelihood["visit"]
    xr.testing.assert_allclose(
        dcg.log_likelihood(one, rows=rows).log_likelihood["visit"], everything.sel(row=rows)
    )
    with pytest.raises(ValueError, match="Rows '1' cannot be scored"):
        dcg.log_likelihood(two, rows=[1, 2])
    with pytest.raises(ValueError, match="different outcome values"):
        dcg.shared_rows(one, cohort(y=2 * Y))


def test_lags_are_compared_on_last_visits_under_subject_effects():
    levels = add(
        cohort(subject_effects=True),
        subject_loading=(("effect", "factor"), np.eye(2)),
        subject_factor=(("subject", "factor"), np.zeros((3, 2))),
    )
    assert len(dcg.shared_rows(levels, cohort())) == 9
    assert list(dcg.shared_rows(levels, make_result(np.zeros((2, 2, 1, 2, 2)), y=Y, visits=4))) == [3, 7, 11]


def test_predictive_draws_solve_the_system():
    result = dcg.posterior_predictive(cohort(2000, names=["mg/dl", "draw"]), draws=None, random_seed=1)
    draws = result.posterior_predictive.to_dataset().to_dataarray().sel(row=6).values.reshape(2, -1)
    np.testing.assert_allclose(draws.mean(axis=1), SETTLE @ (BETA[1] @ Y[5] + ALPHA[0] @ X[6]), atol=0.08)
    np.testing.assert_allclose(np.cov(draws), 2 * SETTLE @ SETTLE.T, atol=0.2)
    assert result.observed_data["mg per dl"].sel(row=6) == Y[6, 0]


def test_an_intervention_moves_outcomes_by_the_total_then_the_lagged_effects():
    low, high = (dcg.intervene(cohort(), {"y1": value}, random_seed=1) for value in (0, 1))
    assert (high.sel(effect="y1") == 1).all()
    change = (high - low).sel(effect="y2", row=[5, 6, 7])[0, 0]
    np.testing.assert_allclose(change, [0.5, 0.7 + 0.3 * 0.5, 0.7 + 0.3 * 0.85])
    low, high = (dcg.intervene(cohort(), {"x1": value}, random_seed=1) for value in (0, 1))
    np.testing.assert_allclose((high - low).sel(row=1)[0, 0], SETTLE @ [0.7, 0])


def test_forecasts_start_from_each_subjects_last_visit():
    paths = dcg.forecast(cohort(1500), 2, subjects=[1], draws=None, random_seed=1)
    first = SETTLE @ (BETA[1] @ Y[7] + ALPHA[0] @ X[7])
    second = SETTLE @ (BETA[1] @ first + ALPHA[0] @ X[7])
    np.testing.assert_allclose(paths.mean(["chain", "draw"])[0], [first, second], atol=0.1)
    base, pulse = (dcg.forecast(cohort(), 3, hold={"x1": x}, random_seed=1) for x in (0, [1, 0, 0]))
    response = dcg.impulse_response(cohort(), 2, causes="x1")
    np.testing.assert_allclose((pulse - base)[0, 0, 0], response[0, 0, :, :, 0])


def test_an_unstable_intervention_is_nan_and_counted():
    beta = repeated([[[0, 1, 1], [1.2, 0, 0], [-0.5, 0, 0]]], draws=2)
    beta[0, 0, 0, 1, 0] = 0.9
    with pytest.warns(UndefinedEffectWarning, match="75%"):
        simulated = dcg.intervene(make_result(beta), {"y3": 0})
    assert simulated.isnull().mean() == simulated.attrs["undefined_share"] == 0.75


@pytest.mark.parametrize(
    ("hold", "message"),
    [({"z": 1}, "Unknown variable"), ({"y1": "a"}, "finite"), ({"y1": [1, 2]}, "3 steps")],
)
def test_bad_interventions_are_refused(hold, message):
    with pytest.raises(ValueError, match=message):
        dcg.forecast(cohort(), 3, hold=hold)
