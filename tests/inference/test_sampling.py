"""Running, repeating, interrupting and carrying on a fit."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import pymc_dcg as dcg
from pymc_dcg.inference import recording, sampling, step
from pymc_dcg.inference.longitudinal_step import LongitudinalStep

pytestmark = pytest.mark.usefixtures("uncompiled_pytensor")
SHORT = {"draws": 30, "tune": 20, "chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}


def make(seed=1, **settings):
    case = dcg.simulate.scenario_two(20, missing_cells=0.05, subject_sd=1, random_seed=seed)
    return dcg.LongitudinalModel(
        case.table, case.outcomes, covariates=case.covariates, subject="id", time="visit", **settings
    )


@pytest.fixture(scope="module")
def fitted():
    return make().fit(**SHORT)


def assert_same_draws(first, second):
    for group in ("posterior", "latent"):
        xr.testing.assert_equal(first[group].to_dataset(), second[group].to_dataset())


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_one_seed_gives_the_same_draws_on_two_cores(fitted, start_method):
    assert_same_draws(fitted, make().fit(**SHORT | {"cores": 2, "mp_ctx": start_method}))


def test_chains_and_seeds_differ_and_a_drawn_seed_is_recorded(fitted):
    assert not np.array_equal(*fitted["posterior"]["intercept"].values)
    unseeded = make().fit(**SHORT | {"random_seed": None})
    assert not unseeded["posterior"]["intercept"].equals(fitted["posterior"]["intercept"])
    assert_same_draws(unseeded, make().fit(**SHORT | {"random_seed": unseeded.attrs["random_seed"]}))


def test_a_bare_sample_uses_the_same_step_and_feeds_the_reports(fitted):
    with make().build().copy():
        bare = pm.sample(**SHORT, compute_convergence_checks=False)
    assert dcg.edge_summary(bare).equals(dcg.edge_summary(fitted))


def test_latent_variables_are_kept_apart_and_thinned(fitted, monkeypatch):
    assert not {"visit", "subject", "missing_cell"} & set(fitted["posterior"].dims)
    monkeypatch.setattr(recording, "LATENT_BYTES", 1000)
    thinned = make().fit(**SHORT)["latent"].to_dataset()
    assert thinned.attrs["thinning"] == 3
    xr.testing.assert_equal(thinned, fitted["latent"].to_dataset().isel(draw=slice(None, None, 3)))


def test_a_bare_sample_warns_of_large_latent_variables(monkeypatch):
    monkeypatch.setattr(step, "_LARGE_CHAIN_BYTES", 1000)
    with make().build(), pytest.warns(UserWarning, match=r"GiB for each chain. Use model.fit"):
        pm.sample(**SHORT, compute_convergence_checks=False)


def test_a_run_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"GiB.*fewer\s+draws"):
        make().fit(draws=10**8)


@pytest.mark.parametrize("setting", [{"draws": 0}, {"chains": 1.5}, {"tune": -1}, {"effort": 0}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        make().fit(**setting)


def test_a_changed_model_is_refused_rather_than_ignored():
    with make().build() as model:
        pm.Potential("nudge", -(model["beta"] ** 2).sum())
        with pytest.raises(ValueError, match="'nudge' was added"):
            pm.sample(**SHORT)
    model = make().build()
    with pm.do(model, {"level_slab": np.zeros(3)}), pytest.raises(ValueError, match="level_slab"):
        pm.sample(**SHORT)


def test_a_fit_works_harder_while_its_chains_mix_too_slowly(monkeypatch):
    monkeypatch.setattr(sampling, "_FEWEST_DRAWS_TO_JUDGE", 30)
    monkeypatch.setattr(
        sampling, "effort_shortfall", lambda idata: 2.0 if idata.attrs["effort"] == 1 else 1.0
    )
    idata, fixed = make().fit(**SHORT), make().fit(**SHORT, effort=1)
    assert (idata.attrs["effort"], fixed.attrs["effort"], idata["posterior"].sizes["draw"]) == (3, 1, 30)
    assert (idata["sample_stats"]["sweeps"] == 3 * fixed["sample_stats"]["sweeps"]).all()


@pytest.mark.parametrize(("wanted", "draws"), [(0, 10), (1000, 25)])
def test_a_large_model_stops_early_only_if_its_effects_mix(monkeypatch, wanted, draws):
    settings = {"_DEAR_DRAW": 0, "_SHORT_RUN": (10, 20), "_USUAL_RUN": (25, 20), "WANTED_ESS": wanted}
    for name, value in settings.items():
        monkeypatch.setattr(sampling, name, value)
    assert make().fit(**SHORT | {"draws": None, "tune": None})["posterior"].sizes["draw"] == draws


@pytest.mark.parametrize(
    ("gaps", "asked", "draws"), [((0, 2), None, 24), ((0, 2), 12, 12), ((1, 2), None, 12), ((0, 0), None, 12)]
)
def test_chains_that_nearly_agree_at_the_most_effort_run_twice_as_long(monkeypatch, gaps, asked, draws):
    model = make()
    settings = {
        "_USUAL_RUN": (12, 20),
        "_FEWEST_DRAWS_TO_JUDGE": 12,
        "_LONGEST_DRAW": 2.5 * step.graph_step(model.build()).draw_seconds,
        "effort_shortfall": lambda idata: 2.0,
        "WANTED_GAP": gaps[0],
        "_HOPELESS_GAP": gaps[1],
    }
    for name, value in settings.items():
        monkeypatch.setattr(sampling, name, value)
    idata = model.fit(**SHORT | {"draws": asked, "tune": None})
    assert (idata.attrs["effort"], idata["posterior"].sizes["draw"]) == (2, draws)


def test_tuning_draws_are_kept_on_request(fitted):
    idata = make().fit(**SHORT, discard_tuned_samples=False)
    assert idata["warmup_posterior"]["beta"].sizes["draw"] == 20
    assert_same_draws(idata, fitted)


def test_a_saved_fit_can_be_extended(fitted, tmp_path):
    fitted.to_netcdf(tmp_path / "fit.nc")
    longer = make().extend(xr.load_datatree(tmp_path / "fit.nc"), 20, cores=1, progressbar=False)
    assert list(longer["posterior"]["draw"]) == list(longer["latent"]["draw"]) == list(range(50))
    assert longer["posterior"]["beta"][:, :30].equals(fitted["posterior"]["beta"])
    with pytest.raises(ValueError, match="another model or table"):
        make(seed=2).extend(fitted)
    with pytest.raises(ValueError, match="edge_status"):
        make(forbid=[("y1", "y2")]).extend(fitted)


def stop_at(monkeypatch, call, error):
    advance, calls = LongitudinalStep.advance, iter(range(10**6))

    def stopping(self):
        if next(calls) == call:
            raise error
        return advance(self)

    monkeypatch.setattr(LongitudinalStep, "advance", stopping)


def test_ctrl_c_ends_every_chain_and_keeps_the_draws(fitted, monkeypatch):
    stop_at(monkeypatch, 50 + 20 + 25, KeyboardInterrupt)
    with pytest.warns(UserWarning, match="Interrupted: the result has 25 draws in each of 2 chains"):
        idata = make().fit(**SHORT | {"chains": 4})
    assert idata["posterior"]["beta"].equals(fitted["posterior"]["beta"][:, :25])
    assert idata["latent"]["subject_factor"].equals(fitted["latent"]["subject_factor"][:, :25])


def test_ctrl_c_before_any_draw_is_passed_on(monkeypatch):
    stop_at(monkeypatch, 5, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        make().fit(**SHORT)


def test_a_killed_fit_resumes_from_its_last_whole_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "_CHECKPOINTS", 3)
    whole, path = make().fit(**SHORT, checkpoint=tmp_path / "whole.nc"), tmp_path / "cut.nc"
    write = xr.DataTree.to_netcdf

    def die_while_writing(self, target, **options):
        if not path.exists():
            return write(self, target, **options)
        target.write_bytes(b"half a file")
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(xr.DataTree, "to_netcdf", die_while_writing)
        with pytest.raises(SystemExit):
            make().fit(**SHORT, checkpoint=path)
    assert xr.load_datatree(path)["posterior"].sizes["draw"] == 10
    assert_same_draws(whole, make().fit(**SHORT, checkpoint=path))
