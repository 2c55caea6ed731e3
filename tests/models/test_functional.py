import copy
import warnings

import networkx as nx
import numpy as np
import pymc as pm
import pytensor
import pytest
import xarray as xr
from scipy import stats

import pymc_dcg as dcg
from pymc_dcg.data.curves import read_curves
from pymc_dcg.inference.values import Values
from pymc_dcg.reports.curves import CurveDraws
from pymc_dcg.reports.curves_density import predictive_log_density
from pymc_dcg.reports.noise import ErrorLaw
from tests.inference import curve_prior

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHORT = {"draws": 40, "tune": 30, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
UNITS = xr.DataArray([1e3, 1, 1e-2, 5], dims="variable")


@pytest.fixture(scope="module", autouse=True)
def uncompiled_graphs():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


@pytest.fixture(scope="module")
def case():
    return dcg.simulate.random_curves(200, 4, points=30, components=2, effect_sd=0.7, random_seed=5)


@pytest.fixture(scope="module")
def complete(case):
    """In different units, about a mean curve, over ten hours."""
    return ((case.curves + 4 * case.curves["time"]) * UNITS).assign_coords(time=10 * case.curves["time"])


@pytest.fixture(scope="module")
def idata(complete):
    curves = complete.copy()
    curves[:10, 1], curves[10:20, :, ::3] = np.nan, np.nan
    return dcg.FunctionalModel(curves).fit(**SHORT)


def edges_of(idata):
    return set(dcg.median_graph(idata).edges)


def test_the_graph_and_its_loop_are_found_and_the_shared_reports_read_the_result(case, idata, tmp_path):
    assert edges_of(idata) == set(case.effects)
    assert not nx.is_directed_acyclic_graph(dcg.median_graph(idata))
    assert dcg.check_identifiability(idata).sentences()
    assert {"block", "score"} == set(idata["latent"].data_vars)
    idata.to_netcdf(tmp_path / "curves.nc")
    with xr.open_datatree(tmp_path / "curves.nc") as saved:
        xr.testing.assert_equal(dcg.fitted_curves(saved, "v1"), dcg.fitted_curves(idata, "v1"))


def test_effects_are_in_the_users_units(case, idata):
    unit = dict(zip(case.curves["variable"].values, UNITS.values, strict=True))
    for (cause, effect, _), block in case.effects.items():
        ratio = unit[effect] / unit[cause]
        surface = dcg.effect_surface(idata, cause, effect, points=30).mean(["chain", "draw"])
        error = surface * 10 / ratio - case.basis @ block @ case.basis.T
        assert np.sqrt((error**2).mean()) < 0.35
        strength = idata["posterior"]["strength"].sel(cause=cause, effect=effect).mean()
        assert strength / ratio == pytest.approx(np.linalg.norm(block), abs=0.3)


def test_fitted_curves_leave_the_measurement_error_and_fill_in_missing_curves(complete, idata):
    fitted = dcg.fitted_curves(idata, points=30).mean(["chain", "draw"]).values
    misfit = fitted - complete.values
    sd = idata["posterior"]["measurement_sd"].mean(["chain", "draw"])
    np.testing.assert_allclose(misfit[20:].std(axis=(0, 2)), sd, rtol=0.1)
    unaided = complete.values[:10, 1] - complete.values[:, 1].mean(axis=0)
    assert misfit[:10, 1].std() < 0.8 * unaided.std()


def test_new_subjects_have_the_correlations_of_the_observed(idata):
    new = dcg.predictive_curves(idata, random_seed=1)
    whole = new.isel(point=new["subject"].astype(int) >= 20)
    simulated, observed = (values.reshape(-1, 120) for values in (whole.values, whole["observed"].values))
    assert np.abs(np.corrcoef(simulated.T) - np.corrcoef(observed.T)).mean() < 0.05
    np.testing.assert_allclose(simulated.std(axis=0), observed.std(axis=0), rtol=0.25)
    np.testing.assert_allclose(
        (simulated.mean(axis=0) - observed.mean(axis=0)) / observed.std(axis=0), 0, atol=0.2
    )


def test_plots_draw_and_keep_names_as_text(case, idata):
    cause, effect, _ = next(iter(case.effects))
    assert len(dcg.plot_basis(idata).lines) == 2
    legend = dcg.plot_curves(idata, "v2", [0, 50]).get_legend().get_texts()
    assert [text.get_text() for text in legend] == ["Subject 0 (missing)", "Subject 50"]
    assert not legend[0].get_parse_math()
    assert (
        dcg.plot_effect_surface(idata, cause, effect).get_title() == f"{cause} -> {effect}, probability 1.00"
    )
    with pytest.raises(ValueError, match="Unknown variable 'v9'"):
        dcg.plot_curves(idata, "v9")


def test_the_predictive_density_matches_plain_simulation_of_the_scores(complete, idata):
    # With much measurement error and few points, averaging over the scores' prior is accurate.
    noisy = copy.deepcopy(idata.sel(chain=[0], draw=[0]))
    noisy["posterior"]["measurement_sd"] = noisy["posterior"]["measurement_sd"] * 15
    noisy["posterior"]["noise_spread"] = noisy["posterior"]["noise_spread"] * 0.8
    sparse = complete[:3].where(complete["time"].isin(complete["time"][[0, 9, 20, 29]]))
    fit, rng = CurveDraws(noisy, "test"), np.random.default_rng(0)
    push = fit.intercept[0, 0].ravel() + ErrorLaw(noisy).sample((0, 0), 50_000, rng)
    scores = np.linalg.solve(fit.system((0, 0)), push.T).T.reshape(len(push), 4, -1)
    smooth = (fit.mean + scores @ fit.basis[0, 0].T) @ fit.splines(np.array([0, 9, 20, 29]) / 29).T
    points = sparse.dropna("time").values[:, None]
    expected = np.log(stats.norm.pdf(points, smooth, fit.measurement_sd[0, 0, :, None]).prod((2, 3)).mean(1))
    found = np.exp([predictive_log_density(noisy, read_curves(sparse), rng) for _ in range(60)])
    np.testing.assert_allclose(np.log(found.mean(axis=0)), expected, atol=0.15)


def test_held_out_subjects_choose_the_true_number_of_components(case):
    settings = {"draws": 10, "tune": 20, "chains": 1, "cores": 1, "random_seed": 1}
    table = dcg.compare_components(dcg.FunctionalModel(case.curves), [1, 2], **settings)
    assert table["chosen"].tolist() == [False, True]
    assert table.loc[1, "elpd_diff"] > 3 * table.loc[1, "dse"]


def test_forbidden_and_required_edges_hold_and_groups_differ_there(case, idata):
    names = case.curves["variable"].values
    forbidden = next(iter(case.effects))
    required = next((a, b, 0) for a in names for b in names if a != b and (a, b, 0) not in case.effects)
    other = dcg.FunctionalModel(case.curves, forbid=[forbidden[:2]], require=[required[:2]]).fit(**SHORT)
    table = dcg.compare_groups(idata, other).set_index(["cause", "effect", "lag"])
    assert table.loc[forbidden, ["second", "only_first", "differs"]].tolist() == [0, 1, 1]
    assert table.loc[required, "second"] == 1
    assert table.loc[required, "only_second"] == pytest.approx(1 - table.loc[required, "first"])
    assert table["differs"].min() < 0.05


def test_comparing_groups_warns_if_the_chains_of_one_disagree(idata):
    settled, split = idata.copy(deep=True), idata.copy(deep=True)
    for result in (settled, split):
        result["posterior"]["edge"].values[:] = idata["posterior"]["edge"].values[0]
    split["posterior"]["edge"].values[:2, :, 0, 1] = [[0], [1]]
    with warnings.catch_warnings(action="error"):
        dcg.compare_groups(settled, settled)
    with pytest.warns(UserWarning, match="disagree on 1 edge,"):
        dcg.compare_groups(settled, split)


def test_independent_curves_give_no_edge_unless_the_prior_insists():
    curves = dcg.simulate.random_curves(
        100, 4, points=30, components=2, parents=0, cyclic=False, random_seed=1
    ).curves
    assert edges_of(dcg.FunctionalModel(curves).fit(**SHORT)) == set()
    priors = dcg.Priors(dcg.SpikeSlab(probabilities={("v1", "v3"): 1 - 1e-9}))
    assert edges_of(dcg.FunctionalModel(curves, priors=priors).fit(**SHORT)) == {("v1", "v3", 0)}


def test_a_bare_pm_sample_picks_the_step_and_draws_the_same_on_two_cores(case):
    priors = dcg.Priors(noise={"v1": dcg.Laplace(), "v3": dcg.StudentT()})
    model = dcg.FunctionalModel(case.curves, priors=priors)
    settings = SHORT | {"draws": 10, "tune": 10}
    with model.build():
        bare = pm.sample(**settings | {"cores": 2}, compute_convergence_checks=False)
    np.testing.assert_allclose(bare["posterior"]["strength"], model.fit(**settings)["posterior"]["strength"])
    assert edges_of(bare) == set(case.effects)
    assert np.isfinite(dcg.predictive_curves(bare, draws=1)).all()


def test_the_published_model_finds_the_graph(case):
    assert edges_of(dcg.FunctionalModel.as_published(case.curves).fit(**SHORT)) == set(case.effects)


def test_a_hyperprior_that_no_kernel_knows_goes_to_a_stock_step(case):
    priors = dcg.Priors(dcg.SpikeSlab(slab_sd=pm.Weibull.dist(2, 1)))
    assert "NUTS: edges_slab_sd" in repr(dcg.FunctionalModel(case.curves, priors=priors))


@pytest.mark.parametrize(
    "settings", [{"noise": "laplace"}, {"edges": "continuous", "noise": "student_t"}, {}, {"published": True}]
)
def test_the_models_density_is_that_of_the_process_that_the_joint_tests_simulate(settings):
    prior = curve_prior.Case(**settings)
    draws, curves = prior.draw(4, np.random.default_rng(2))
    model = prior.model(curves[0]).build()
    values, logp = Values(model, [rv.name for rv in model.free_RVs]), model.compile_logp(jacobian=False)
    gaps = []
    for index in range(4):
        for name in values.owned:
            values[name] = draws[name][index]
        one = {name: value[index : index + 1] for name, value in draws.items()}
        gaps.append(logp(values.point) - prior.log_density(one, curves[0]))
    np.testing.assert_allclose(gaps, gaps[0], atol=1e-5)


@pytest.mark.parametrize("subjects", [40, 200])
def test_components_past_the_variance_rule_are_kept_if_they_link_variables(subjects):
    def model(**options):
        return dcg.FunctionalModel(
            dcg.simulate.random_curves(subjects, 6, points=40, decay=0.6, random_seed=1, **options).curves
        )

    assert model(parents=0, cyclic=False).components < 4
    assert model().components == 4
    assert "also links variables" in str(model().account)


def test_a_fit_can_be_extended_by_naming_the_components_that_it_chose():
    curves = dcg.simulate.random_curves(40, 3, points=20, decay=0.6, random_seed=1).curves
    chosen = dcg.FunctionalModel(curves)
    assert chosen.account.notes
    idata = chosen.fit(5, 5, chains=1, cores=1, random_seed=1, progressbar=False)
    named = dcg.FunctionalModel(curves, components=chosen.components)
    assert named.extend(idata, 5, cores=1, progressbar=False)["posterior"].sizes["draw"] == 10


def test_curves_that_are_missing_together_do_not_pass_as_linked():
    curves = dcg.simulate.random_curves(
        300, 6, points=40, parents=0, cyclic=False, noise="skewed", random_seed=1
    ).curves
    curves[60:, :3] = np.nan
    assert dcg.FunctionalModel(curves).account.principal.count_linked() == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"components": 0}, "components=0 must be a whole number from 1 to 12"),
        ({"components": 3, "functions": 2}, "functions=2 must be a whole number from 3"),
        ({"splines": 31}, "30 distinct times in all, too few"),
        ({"penalties": (1, 0.1)}, "the smaller first"),
        ({"measurement_sd": -1.0}, "impossible"),
        ({"forbid": [("v1", "w2")]}, "'w2'. The choices are"),
        ({"forbid": [("v1", "v2")], "require": [("v1", "v2")]}, "both required and forbidden"),
        ({"priors": dcg.Priors(dcg.Horseshoe())}, "not Horseshoe"),
        ({"priors": dcg.Priors(dcg.SpikeSlab(signs={("v1", "v2"): 1}))}, "no one sign"),
        ({"priors": dcg.Priors(dcg.SpikeSlab(probabilities={("v1", "v7"): 0.5}))}, "v7"),
        ({"priors": dcg.Priors(noise={"v7": dcg.Laplace()})}, "v7"),
    ],
)
def test_impossible_settings_are_refused_when_the_model_is_made(case, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dcg.FunctionalModel(case.curves[:20], **settings)


def test_a_curve_with_too_few_points_is_named(case):
    curves = case.curves[:20].copy()
    curves[7, 2, 1:] = np.nan
    with pytest.raises(ValueError, match="variable 'v3' for subject '7' has 1 point"):
        dcg.FunctionalModel(curves)
