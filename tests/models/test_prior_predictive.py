import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import integrate, stats

import pymc_dcg as dcg

TABLE = dcg.simulate.panel(
    {("a", "b", 0): 0.5, ("x", "a", 0): 1}, covariates=["x"], subjects=30, random_seed=1
).table


def model_of(priors=None, table=TABLE, **settings):
    design = {"subject": "id", "time": "visit", "subject_effects": False}
    return dcg.LongitudinalModel(table, ["a", "b"], priors=priors, **design | settings)


def test_stability_truncates_the_joint_prior_and_so_lowers_the_rate():
    priors = dcg.Priors(dcg.SpikeSlab(pm.Beta.dist(1, 1), 4.0), dcg.Laplace())
    prior = model_of(priors, TABLE[:10], lags=0).prior_predictive(1500, 1).prior
    gain = prior["beta"].values[0, :, 0, 0, 1] * prior["beta"].values[0, :, 0, 1, 0]
    assert np.abs(gain).max() < 1
    # A loop has prior probability 1/3, and the rate has mean 3/4 with one and 3/8 without.
    stable = 2 * integrate.quad(lambda z: stats.norm.pdf(z) * (2 * stats.norm.cdf(1 / (16 * z)) - 1), 0, 8)[0]
    loop = stable / (stable + 2)
    assert (gain != 0).mean() == pytest.approx(loop, abs=0.025)
    assert prior["instantaneous_rate"].mean() == pytest.approx(3 / 4 * loop + 3 / 8 * (1 - loop), abs=0.025)


def test_simulated_visits_solve_each_draws_equations_in_the_tables_units():
    table = TABLE.assign(b=100 * TABLE["b"] + 50).sample(frac=1, random_state=1).reset_index(drop=True)
    priors = dcg.Priors(dcg.SpikeSlab(0.7), dcg.Laplace())
    idata = model_of(priors, table, covariates=["x"], subject_effects=True).prior_predictive(40, 1)
    simulated, shapes = idata.prior_predictive["outcome"], []
    np.testing.assert_array_equal(idata.observed_data["outcome"], table.loc[simulated["row"], ["a", "b"]])
    for number in range(40):
        draw, filled = idata.prior.to_dataset().isel(chain=0, draw=number), table.copy()
        filled.loc[simulated["row"], ["a", "b"]] = simulated.values[0, number]
        values = filled.sort_values(["id", "visit"])[["a", "b", "x"]].to_numpy().reshape(30, 5, 3)
        y, x, beta = values[..., :2], values[..., 2:], draw["beta"].values
        level = draw["intercept"].values + draw["subject_factor"].values @ draw["subject_loading"].values.T
        level += x.mean(axis=1) @ draw["subject_mean_effect"].values.T
        fitted = y[:, 1:] @ beta[0].T + y[:, :-1] @ beta[1].T + x[:, 1:] @ draw["alpha"].values[0].T
        shapes.append((y[:, 1:] - fitted - level[:, None]) / draw["error_scale"].values)
        radius = np.abs(np.linalg.eigvals(np.linalg.solve(np.eye(2) - beta[0], beta[1]))).max()
        assert draw["stationary"] == (radius < 1)
    assert stats.kstest(np.ravel(shapes), "laplace").pvalue > 0.001


def test_mixtures_stay_above_the_floor_for_ties():
    idata = model_of(table=TABLE.round(1), lags=0).prior_predictive(200, 1)
    floor = idata.constant_data["errors_floor"].values * TABLE.round(1)[["a", "b"]].std(ddof=0).values
    narrowest = idata.prior["noise_spread"].min("component").values * idata.prior["error_scale"].values
    assert 1 <= (narrowest / floor)[idata.prior["noise_gaussian"].values == 0].min() < 1.5


def test_a_seed_repeats_the_draws_and_missing_starts_are_announced(tmp_path):
    model = model_of(table=TABLE.assign(a=TABLE["a"].mask(TABLE.index.isin([0, 7]))))
    with pytest.warns(UserWarning, match="stands in for 1 missing cell "):
        first, again, other = [model.prior_predictive(3, seed) for seed in (1, 1, 2)]
    assert np.isfinite(first.prior_predictive["outcome"]).all()
    first.to_netcdf(tmp_path / "prior.nc")
    saved = xr.load_datatree(tmp_path / "prior.nc").prior_predictive["outcome"]
    np.testing.assert_array_equal(saved, again.prior_predictive["outcome"])
    assert not np.array_equal(saved, other.prior_predictive["outcome"])


def test_priors_that_are_hardly_ever_stable_are_refused():
    model = model_of(dcg.Priors(dcg.SpikeSlab(slab_sd=1e4), dcg.Laplace()), require=[("a", "b"), ("b", "a")])
    with pytest.raises(ValueError, match=r"Stable graphs are too rare.*0 of 1,000"):
        model.prior_predictive(random_seed=1)
    with pytest.raises(ValueError, match="draws must be"):
        model.prior_predictive(0)


def test_a_potential_in_a_users_prior_is_not_ignored():
    class Penalised:
        def create_variables(self, name, candidates):
            effect = pm.Normal(f"{name}_slab", dims=candidates.dims)
            pm.Potential(f"{name}_penalty", -abs(effect).sum())
            return dcg.EdgeVariables(effect, abs(effect) > 0.1)

    with pytest.raises(ValueError, match="potential 'instantaneous_penalty'"):
        model_of(dcg.Priors(instantaneous=Penalised())).prior_predictive()
