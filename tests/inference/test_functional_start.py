"""The search for a start. Chains seldom leave a wrong one, so its faults become confident false edges."""

import numpy as np
import pytest

import pymc_dcg as dcg
from pymc_dcg.inference.functional_fits import BlockFits
from pymc_dcg.inference.functional_start import find_start
from pymc_dcg.inference.kernels.stability import is_stable


def scores_and_truth(subjects, size, seed, **options):
    case = dcg.simulate.random_curves(subjects, size, points=40, random_seed=seed, **options)
    names = case.curves["variable"].values
    truth = np.array([[(cause, effect, 0) in case.effects for cause in names] for effect in names])
    return dcg.FunctionalModel(case.curves, components=4).account.first_guess()[1][:, :4], truth


def start_for(scores, seed, required=()):
    needed = np.zeros((len(scores), len(scores)), bool)
    for edge in required:
        needed[edge] = True
    return find_start(scores, ~np.eye(len(scores), dtype=bool) & ~needed, needed, np.random.default_rng(seed))


def test_few_variables_do_not_settle_on_a_wrong_graph_and_its_rotation():
    cases = [scores_and_truth(60, 6, seed, noise="gaussian") for seed in range(12)]
    false = [(start_for(scores, seed).edge & ~truth).sum() for seed, (scores, truth) in enumerate(cases)]
    assert sum(false) <= 3, false


@pytest.mark.parametrize("seed", range(3))
def test_a_loop_whose_likelihood_has_a_ridge_gets_a_stable_fit(seed):
    scores, truth = scores_and_truth(60, 2, seed, noise="gaussian")
    assert truth[0, 1]
    assert truth[1, 0]
    fits = BlockFits(scores - scores.mean(axis=2, keepdims=True), independent=True)
    effects = fits.effects({((0, frozenset({1})), (1, frozenset({0})))})
    assert effects.any()
    assert is_stable(effects)


def test_a_start_has_the_required_cycle_and_is_stable():
    scores, _ = scores_and_truth(60, 4, 0, cyclic=False)
    start = start_for(scores, 0, required=[(0, 1), (1, 0)])
    assert start.edge[0, 1]
    assert start.edge[1, 0]
    assert is_stable(start.effects)
    np.testing.assert_allclose(start.rotation @ start.rotation.T, np.eye(4), atol=1e-12)
