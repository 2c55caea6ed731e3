"""The reports on results that the models really return."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr

import pymc_dcg as dcg

pytestmark = pytest.mark.filterwarnings("ignore:Do not trust")
SAMPLING = {"draws": 60, "tune": 60, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
LOOP = {("a", "b", 0): 0.6, ("b", "a", 0): -0.5, ("a", "a", 1): 0.4, ("x", "b", 0): 0.7}


def cohort_model(noise=None, subject_effects=True, **flaws):
    table = dcg.simulate.panel(LOOP, covariates=["x"], subjects=80, visits=6, random_seed=2, **flaws).table
    table = table.assign(a=100 + 20 * table["a"], id="P" + table["id"].astype(str))
    return dcg.LongitudinalModel(
        table.sample(frac=1, random_state=1),
        outcomes=["a", "b"],
        covariates=["x"],
        subject="id",
        time="visit",
        subject_effects=subject_effects,
        priors=dcg.Priors(noise=noise or {}),
    )


@pytest.fixture(scope="module")
def cohort():
    return cohort_model(subject_sd=1, missing_cells=0.05).fit(**SAMPLING)


@pytest.fixture(scope="module")
def case():
    return dcg.simulate.random_curves(120, 3, points=20, components=2, random_seed=2)


@pytest.fixture(scope="module")
def curves(case):
    return dcg.FunctionalModel(case.curves, components=2).fit(**SAMPLING)


@pytest.fixture(params=["cohort", "curves"])
def result(request):
    return request.getfixturevalue(request.param).copy()


def test_a_sound_model_passes_the_checks_of_its_errors(result):
    diagnosis = dcg.diagnose(result)
    assert [diagnosis[name].status for name in ("non_gaussianity", "dependence")] == ["pass", "pass"]


def test_a_saved_result_gives_the_same_verdicts_and_a_report(result, tmp_path):
    result.to_netcdf(tmp_path / "result.nc")
    saved = az.from_netcdf(tmp_path / "result.nc")
    assert str(dcg.diagnose(saved)) == str(dcg.diagnose(result))
    assert dcg.diagnose(saved).headline in dcg.report(saved, tmp_path / "report.html").read_text("utf-8")


def test_heat_maps_hold_every_edge(result):
    shown = dcg.plot_edges(result).images[0].get_array().compressed()
    np.testing.assert_allclose(np.sort(shown), np.sort(dcg.edge_summary(result)["probability"]))
    assert dcg.plot_error_dependence(result).images[0].get_array().max() < 4


def test_replicates_look_like_the_data_in_arviz_checks(result):
    dcg.posterior_predictive(result, draws=20, random_seed=1)
    for name, observed in result.observed_data.data_vars.items():
        replicates = result.posterior_predictive[name]
        assert float(replicates.std()) == pytest.approx(float(observed.std()), rel=0.2)
        assert abs(replicates.mean() - observed.mean()) < 0.2 * observed.std()
    assert set(az.plot_ppc_dist(result, num_samples=3).viz["plot"].data_vars) == set(result.observed_data)


def test_total_effects_on_curves_match_the_cut_system(curves):
    blocks = curves.latent["block"][1, -1].transpose("effect", "effect_score", "cause", "cause_score")
    effects = dcg.total_effects(curves)[1, -1]
    for cause in range(3):
        cut = blocks.values.copy()
        cut[cause] = 0
        response = np.linalg.inv(np.eye(6) - cut.reshape(6, 6)).reshape(3, 2, 3, 2)[:, :, cause]
        np.testing.assert_allclose(effects[:, cause], np.linalg.norm(response, axis=(1, 2)), atol=1e-9)


@pytest.mark.parametrize("needs_visits", [dcg.impulse_response, dcg.log_likelihood, dcg.forecast])
def test_what_needs_visits_refuses_curves(curves, needs_visits):
    with pytest.raises(TypeError, match="needs repeated visits"):
        needs_visits(curves)


def test_a_part_of_the_draws_gives_the_same_scores(cohort):
    rows, part = dcg.shared_rows(cohort), {"chain": [1], "draw": slice(30, None)}
    whole = dcg.log_likelihood(cohort.copy(), rows=rows).log_likelihood["visit"]
    xr.testing.assert_allclose(
        dcg.log_likelihood(cohort.sel(part), rows=rows).log_likelihood["visit"], whole.sel(part)
    )
    assert dcg.forecast(cohort, 2, subjects="P7").shape == (2, 60, 1, 2, 2)


@pytest.mark.parametrize("noise", [dcg.GaussianMixture(), {"a": dcg.StudentT(), "b": dcg.Laplace()}])
def test_the_likelihood_is_the_models_own_in_the_users_units(noise):
    points = []
    with cohort_model(noise, subject_effects=False).build() as model:
        result = pm.sample(
            **SAMPLING | {"draws": 5, "chains": 1},
            compute_convergence_checks=False,
            callback=lambda trace, draw: points.append(draw.point),
        )
    potentials = model.replace_rvs_by_values([model["errors"] + model["log_jacobian"]])[0]
    density = model.compile_fn(potentials, inputs=model.value_vars, on_unused_input="ignore")
    scores = dcg.log_likelihood(result).log_likelihood["visit"]
    assert float(scores[0, -1].sum()) == pytest.approx(float(density(points[-1])))
