"""Declaring priors: how they print, compare and are recorded, and what is refused."""

import pickle
from functools import partial

import numpy as np
import pymc as pm
import pytest

import pymc_dcg as dcg
from pymc_dcg.schema import read_description

CASE = dcg.simulate.scenario_two(20, random_seed=1)
make_model = partial(
    dcg.LongitudinalModel,
    CASE.table,
    CASE.outcomes,
    subject="id",
    time="visit",
    covariates=["x1"],
    subject_effects=False,
)


@pytest.mark.parametrize(
    ("prior", "text"),
    [
        (lambda: dcg.SpikeSlab(0.25, lag_decay=0.5), "SpikeSlab(inclusion=0.25, lag_decay=0.5, slab_sd=1)"),
        (lambda: dcg.Laplace(pm.Gamma.dist(2, 4)), "Laplace(scale=Gamma(2, 4))"),
        (lambda: dcg.Laplace(pm.Exponential.dist(4)), "Laplace(scale=Exponential(4))"),
        (lambda: dcg.StudentT(5, pm.HalfNormal.dist(2)), "StudentT(df=5, scale=HalfNormal(2))"),
    ],
)
def test_a_prior_prints_as_it_was_declared(prior, text):
    assert repr(prior()) == text


def test_priors_compare_by_their_settings():
    def declare(rate):
        return dcg.Priors(dcg.SpikeSlab(pm.Beta.dist(1, rate)), {"y1": dcg.Laplace()})

    assert declare(9) == declare(9.0) == pickle.loads(pickle.dumps(declare(9)))
    assert len({declare(9), declare(9), declare(8)}) == 2
    assert dcg.SpikeSlab() != dcg.LagConsistent()
    assert dcg.Priors(lagged=dcg.Horseshoe()) != dcg.Priors(covariates=dcg.Horseshoe())


@pytest.mark.parametrize(
    "family",
    [
        lambda value: pm.Truncated.dist(pm.Normal.dist(0, value), lower=0),
        lambda value: pm.TruncatedNormal.dist(0, 1, lower=0, upper=value),
        lambda value: pm.Mixture.dist([0.5, 0.5], [pm.HalfNormal.dist(value), pm.HalfNormal.dist(9)]),
        lambda value: pm.HalfStudentT.dist(3, value),
        lambda value: pm.Weibull.dist(2, value),
    ],
    ids=["truncated", "truncated normal", "mixture", "half t", "weibull"],
)
def test_compound_hyperpriors_compare_by_their_numbers(family):
    assert dcg.Laplace(family(1)) == dcg.Laplace(family(1)) != dcg.Laplace(family(2))


def test_the_model_prints_every_prior_and_the_result_records_them():
    priors = dcg.Priors(lagged=dcg.Horseshoe(), noise={"y2": dcg.Laplace()})
    model = make_model(priors=priors)
    for line in ["instantaneous: SpikeSlab(inclusion=Beta(1, 4)", "own_lags: Horseshoe(", "'y2': Laplace("]:
        assert line in repr(model)
    description = read_description(model.prior_predictive(1))
    assert description["priors"] == repr(priors)
    assert description["noise"] == {"y1": "mixture", "y2": "laplace", "y3": "mixture"}


def test_a_later_change_to_the_users_mapping_leaves_the_prior_alone():
    signs = {("y1", "y2"): 1}
    prior = dcg.SpikeSlab(signs=signs)
    signs.clear()
    assert prior.signs == {("y1", "y2"): 1}


def named(model, name):
    with model:
        return pm.Beta(name, 1, 1)


IMPOSSIBLE_PRIORS = [
    (lambda: dcg.SpikeSlab(1.5), r"inclusion=1.5\) is impossible.*between 0 and 1"),
    (lambda: dcg.SpikeSlab(np.nan), "is impossible"),
    (lambda: dcg.SpikeSlab(pm.Normal.dist(0.5, 0.01)), r"Normal\(0.5, 0.01\)\) is impossible"),
    (lambda: dcg.SpikeSlab(pm.HalfNormal.dist(0.01)), "is impossible"),
    (lambda: dcg.SpikeSlab(pm.Uniform.dist(0, 1.01)), "is impossible"),
    (lambda: dcg.SpikeSlab(pm.Bernoulli.dist(0.5)), "continuous distribution"),
    (lambda: dcg.SpikeSlab(pm.Beta.dist(-1, 1)), "is impossible"),
    (lambda: dcg.SpikeSlab(pm.Beta.dist([1, 2], 1)), "one distribution"),
    (lambda: dcg.SpikeSlab(pm.Beta), r"made with .dist\(\)"),
    (lambda: dcg.SpikeSlab(named(pm.Model(), "rate")), r"made with .dist\(\)"),
    (lambda: dcg.SpikeSlab("0.2"), "must be one number"),
    (lambda: dcg.SpikeSlab(slab_sd=0), "above zero"),
    (lambda: dcg.SpikeSlab(slab_sd=pm.Normal.dist(100, 1)), "above zero"),
    (lambda: dcg.SpikeSlab(slab_sd=pm.LogNormal.dist(0, 0)), "is impossible"),
    (lambda: dcg.SpikeSlab(slab_sd=pm.HalfFlat.dist()), "is impossible"),
    (lambda: dcg.SpikeSlab(lag_decay=2), "at most 1"),
    (lambda: dcg.SpikeSlab(probabilities={("y1", "y2"): 1}), "forbid= or require="),
    (lambda: dcg.SpikeSlab(probabilities={("y1", "y2"): "high"}), "between 0 and 1"),
    (lambda: dcg.SpikeSlab(probabilities=0.3), "probabilities= maps"),
    (lambda: dcg.SpikeSlab(signs=[("y1", "y2")]), "signs= maps"),
    (lambda: dcg.SpikeSlab(signs={("y1", "y2"): "+"}), "give 1 or -1"),
    (lambda: dcg.LagConsistent(signs={("y1", "y2", 0): 1, ("y1", "y2", 1): -1}), "gives it both"),
    (lambda: dcg.ContinuousSpikeSlab(spike=1), "between 0 and 1"),
    (lambda: dcg.Horseshoe(minimum_effect=0), "above zero"),
    (lambda: dcg.RootInverseGamma(0, 1), "positive alpha and beta"),
    (lambda: dcg.GaussianMixture(components=1), "from 2 to"),
    (lambda: dcg.GaussianMixture(gaussian=1.1), "between 0 and 1"),
    (lambda: dcg.StudentT(df=pm.Poisson.dist(5)), "continuous distribution"),
    (lambda: dcg.Priors(edges=dcg.SpikeSlab), "not an edge prior"),
    (lambda: dcg.Priors(edges=dcg.Laplace()), "not an edge prior"),
    (lambda: dcg.Priors(noise="laplace"), r"Laplace\(\) or StudentT"),
    (lambda: dcg.Priors(intercept_sd=-1), "above zero"),
]


@pytest.mark.parametrize(("declare", "message"), IMPOSSIBLE_PRIORS)
def test_an_impossible_prior_is_refused_as_it_is_declared(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declare()


def signed(edge, **others):
    return dcg.Priors(dcg.SpikeSlab(signs={edge: 1}), **others)


IMPOSSIBLE_MODELS = [
    (lambda: signed(("Y1", "y2")), {}, "Unknown signs 'Y1'. Did you mean 'y1'"),
    (lambda: signed("y1"), {}, r"\(cause, effect\)"),
    (lambda: signed(("y1", "y2", -1)), {}, "whole number"),
    (lambda: signed(("y1", "y2")), {"forbid": [("y1", "y2")]}, "forbidden"),
    (lambda: signed(("x1", "y2")), {"instruments": {"y1": "x1"}}, "an instrument"),
    (lambda: signed(("y1", "y2", 2)), {}, "past the model's lags"),
    (lambda: signed(("y1", "x1")), {}, "does not cover"),
    (lambda: signed(("y1", "y1", 0)), {}, "does not cover"),
    (lambda: signed(("x1", "y1"), covariates=dcg.Horseshoe()), {}, "another prior"),
    (lambda: dcg.Priors(dcg.SpikeSlab(probabilities={("y1", "y9"): 0.5})), {}, "Unknown probabilities 'y9'"),
    (lambda: dcg.Priors(noise={"x1": dcg.Laplace()}), {}, "Unknown noise 'x1'"),
    (lambda: dcg.Priors(noise={"y1": dcg.GaussianMixture(2)}), {}, "same number of components"),
    (lambda: dcg.SpikeSlab(), {}, "takes a Priors object"),
]


@pytest.mark.parametrize(("declare", "settings", "message"), IMPOSSIBLE_MODELS)
def test_a_prior_that_does_not_suit_the_model_is_refused_when_that_is_made(declare, settings, message):
    priors = declare()
    with pytest.raises((TypeError, ValueError), match=message):
        make_model(priors=priors, **settings)
