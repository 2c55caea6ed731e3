"""Moves that need more data than a small model has to show a fault, on draws from a law written out here."""

import numpy as np
import pytest

from pymc_dcg.inference.kernels.entries import Entries
from pymc_dcg.inference.kernels.equations import LOG_ODDS, PRIOR_DEFAULTS, Equations
from pymc_dcg.inference.kernels.noise import MIXTURE, Noise, log_density
from pymc_dcg.inference.kernels.noise_shapes import reshape_noise
from pymc_dcg.inference.kernels.subjects import Subjects, turn_factors, update_subjects
from tests.inference.visit_prior import assert_no_drift


def log_normal(mean, sd):
    return [mean / sd**2, 0, 0, -0.5 / sd**2]


@pytest.mark.parametrize("count", [8, 300])
def test_a_change_of_shape_keeps_the_joint_law_of_mixture_and_errors(count):
    rng, changes = np.random.default_rng(count), []
    priors = np.array([log_normal(0, 0.5), np.zeros(4), log_normal(-1, 0.9)])

    def statistics(noise, errors, intercept):
        weight, loc, spread = noise.components
        density = log_density(noise, errors, errors.copy()) / count + np.log(noise.values[0])
        shape = [np.log(weight).sum(), loc @ loc, np.log(spread).sum(), np.log(spread).var()]
        return np.array([density, *shape, np.log(noise.values[0]) ** 2, noise.values[2], intercept**2])

    for _ in range(12_000):
        components = np.array([rng.dirichlet([2] * 3), rng.normal(0, 1.5, 3), rng.lognormal(-1, 0.9, 3)])
        scale, gaussian, intercept = rng.lognormal(0, 0.5), rng.random() < 0.2, rng.normal()
        noise = Noise(
            MIXTURE, np.array([scale, 0, gaussian]), components, np.array([0, -np.log(4), 2, 1.5]), priors
        )
        loc, spread = components[1:, rng.choice(3, count, p=components[0])]
        errors = scale * (rng.normal(size=count) if gaussian else rng.normal(loc, spread))
        before = statistics(noise, errors, intercept)
        for _ in range(3):
            density = log_density(noise, errors, errors.copy())
            intercept = reshape_noise(noise, errors, density, intercept, 1.0, rng)
        changes.append(statistics(noise, errors, intercept) - before)
    changes = np.array(changes)
    assert np.mean(changes[:, 1] != 0) > 0.5  # only a path moves the weights
    assert_no_drift(changes, least_moved=0.5)


def test_turning_factors_keeps_their_joint_law_with_the_outcomes():
    rng, changes = np.random.default_rng(2), []
    for _ in range(4000):
        factors, weight = rng.normal(size=(4, 6)), rng.gamma(2, size=(2, 6))
        loadings = rng.normal(size=(2, 4)) * [1, 1, 0, 0]
        errors = rng.normal(0, weight**-0.5)
        outcomes, pull, first = loadings @ factors + errors, weight * errors, factors.copy()
        turn_factors(factors, np.column_stack([loadings, np.ones(2)]), weight, pull, rng)
        after = outcomes - loadings @ factors
        np.testing.assert_allclose(pull, weight * after, atol=1e-10)
        changes.append([np.sum(weight * (after**2 - errors**2)), *np.sum(factors**2 - first**2, axis=1)])
    assert_no_drift(np.array(changes), least_moved=0.9)


def test_loadings_and_factors_keep_their_joint_law_with_the_outcomes():
    rng, changes, none = np.random.default_rng(3), [], np.zeros(0, np.int64)
    prior, subject = np.tile(PRIOR_DEFAULTS, (2, 5, 1)), np.repeat(np.arange(3), 2)
    prior[:, 2:4, LOG_ODDS] = 0
    no_kinds = (np.zeros((0, 7), bool), none, np.zeros(0), np.zeros((0, 2, 7)), np.zeros((2, 0)))
    entries = Entries(np.zeros((7, 0)), np.zeros(1, np.int64), *no_kinds)

    def statistics(equations, factors, precision):
        z, theta, included, _ = equations
        misfit = np.tanh(precision * (z[:2] - theta @ z) ** 2 / 4)
        return np.array([misfit.sum(), np.sum(factors**2), included.sum(), np.sum(theta**2)])

    for _ in range(10_000):
        included = (rng.random((2, 5)) < 0.5) & (prior[..., LOG_ODDS] == 0)
        theta, factors, precision = (
            included * rng.normal(size=(2, 5)),
            rng.normal(size=(2, 3)),
            rng.gamma(4, size=(2, 6)),
        )
        z = np.vstack([rng.normal(0, precision**-0.5), factors[:, subject], np.ones(6)])
        z[:2] += theta @ z
        equations, subjects = (
            Equations(z, theta, included, prior),
            Subjects(factors, subject, np.zeros((0, 3)), none, none),
        )
        before = statistics(equations, factors, precision)
        for _ in range(4):
            update_subjects(subjects, equations, entries, precision, z[:2] - theta @ z, rng)
        changes.append(statistics(equations, factors, precision) - before)
    assert_no_drift(np.array(changes), least_moved=0.9)
