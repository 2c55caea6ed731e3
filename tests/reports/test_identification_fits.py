"""The identifiability check of real fits."""

import pytest

import pymc_dcg as dcg

# The fits are short, and some are meant to be unidentified.
pytestmark = pytest.mark.filterwarnings("ignore:Do not trust this run")


def check_fit(study, **options):
    model = dcg.LongitudinalModel(
        study.table,
        outcomes=study.outcomes,
        covariates=study.covariates,
        subject="id",
        time="visit",
        lags=0,
        subject_effects=False,
        **options,
    )
    idata = model.fit(draws=200, tune=200, chains=2, cores=1, random_seed=1, progressbar=False)
    return dcg.check_identifiability(idata)


@pytest.mark.parametrize("noise", ["gaussian", "laplace"])
def test_an_acyclic_graph_is_identified_only_with_non_gaussian_errors(noise):
    study = dcg.simulate.panel({("a", "b", 0): 0.8, ("b", "c", 0): -0.7}, noise=noise, random_seed=1)
    check = check_fit(study)
    assert check.identified == (noise == "laplace")
    assert ("look Gaussian" in str(check)) == (noise == "gaussian")


def test_only_the_instrument_separates_the_twins_of_scenario_one():
    study = dcg.simulate.scenario_one(subjects=1000, random_seed=1)
    declared = check_fit(study, instruments=study.instruments)
    assert (declared.class_size, declared.sufficient, declared.identified) == (3, True, True)

    undeclared = check_fit(study)
    assert not undeclared.identified
    assert undeclared.identified_share < 0.1
    assert (undeclared.probable_graphs()["class"] == 1).sum() == 2


@pytest.mark.parametrize("noise", ["gaussian", "laplace"])
def test_a_fit_to_curves_is_identified_only_with_non_gaussian_errors(noise):
    study = dcg.simulate.random_curves(
        300, 3, points=30, components=2, cyclic=False, noise=noise, random_seed=1
    )
    model = dcg.FunctionalModel(study.curves, components=2)
    idata = model.fit(draws=100, tune=100, chains=2, cores=1, random_seed=1, progressbar=False)
    check = dcg.check_identifiability(idata)
    assert (check.cycles_disjoint, check.stable, check.enough_locations) == (True, True, True)
    assert check.identified == (noise == "laplace")
