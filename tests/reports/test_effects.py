import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pymc_dcg as dcg
from pymc_dcg.reports.effects import UndefinedEffectWarning
from pymc_dcg.reports.feedback import dies_out
from tests.reports.results import make_result, repeated

# y1 <-> y2 -> y3, with own lags and a lagged edge back from y3.
LOOP = np.array([[[0, -0.4, 0], [0.5, 0, 0], [0, 2.0, 0]], [[0.5, 0, 0.1], [0, 0.3, 0], [0, 0, 0.2]]])
COVARIATE = np.array([[[0.7], [0], [0]], [[0], [-0.3], [0]]])


def radius(matrix):
    return np.abs(np.linalg.eigvals(matrix)).max()


def iterate(beta, visits, *, held=None, pushes=()):
    """Run the equations by repeated substitution, with no matrix inverse."""
    size = beta.shape[-1]
    path = [np.zeros(size)] * len(beta)
    for visit in range(visits):
        past = sum(beta[lag] @ path[-lag] for lag in range(1, len(beta)))
        y = np.zeros(size)
        for _ in range(60):
            y = beta[0] @ y + past + (pushes[visit] if visit < len(pushes) else 0)
            if held is not None:
                y[held] = 1
        path.append(y)
    return np.array(path[len(beta) :])


@pytest.fixture
def loop():
    return make_result(repeated(LOOP, draws=2), alpha=repeated(COVARIATE, draws=2))


def test_total_effects_of_a_loop_by_hand(loop):
    effects = dcg.total_effects(loop)
    assert effects.dims == ("chain", "draw", "effect", "cause")
    np.testing.assert_allclose(effects[0, 0], [[1, -0.4, 0], [0.5, 1, 0], [1, 2, 1]])
    covariate = dcg.total_effects(loop, causes=["x1", "y2"])[0, 0]
    np.testing.assert_allclose(covariate.T, [0.7 / 1.2 * np.array([1, 0.5, 1]), [-0.4, 1, 2]])


@pytest.mark.parametrize("cause", range(3))
def test_effects_match_brute_force(loop, cause):
    held = iterate(LOOP, 80, held=cause)
    np.testing.assert_allclose(dcg.total_effects(loop)[1, 1, :, cause], held[0], atol=1e-9)
    np.testing.assert_allclose(dcg.long_run_effects(loop)[1, 1, :, cause], held[-1], atol=1e-9)
    shocked = iterate(LOOP, 5, pushes=[np.eye(3)[cause]])
    np.testing.assert_allclose(dcg.impulse_response(loop, 4)[1, 1, :, :, cause], shocked, atol=1e-9)


def test_covariate_effects_match_brute_force(loop):
    once = iterate(LOOP, 80, pushes=COVARIATE[..., 0])
    np.testing.assert_allclose(dcg.impulse_response(loop, 3, causes="x1")[0, 0, :, :, 0], once[:4], atol=1e-9)
    np.testing.assert_allclose(dcg.long_run_effects(loop, causes="x1")[0, 0, :, 0], once.sum(0), atol=1e-9)


def test_an_intervention_that_unbalances_the_loops_gives_nan():
    """In scenario I the path through y4 offsets a loop whose gain is close to -1."""
    beta = np.zeros((1, 4, 1, 4, 4))
    beta[..., [0, 1, 2, 2, 3], [2, 0, 1, 3, 0]] = -0.95, 1.05, 1, 1, -0.1
    beta[0, 0, 0, 1, 0] = 1.1
    with pytest.warns(UndefinedEffectWarning, match=r"y4 \(25%\)"):
        effects = dcg.total_effects(make_result(beta))
    assert list(effects["undefined_share"].values) == [0, 0, 0, 0.25]
    row = dcg.effect_summary(effects).set_index(["cause", "effect"]).loc["y4", "y3"]
    assert [row["undefined"], row["mean"]] == pytest.approx([0.25, 1 / 1.9975])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 2))
@pytest.mark.filterwarnings("ignore::pymc_dcg.reports.effects.UndefinedEffectWarning")
def test_effects_exist_exactly_where_the_cut_system_settles(seed, lags):
    rng = np.random.default_rng(seed)
    beta = rng.normal(0, 0.2, (lags + 1, 4, 4)) * (rng.random((lags + 1, 4, 4)) < 0.6)
    np.fill_diagonal(beta[0], 0)
    beta[0] *= rng.uniform(0.5, 0.99) / max(radius(beta[0]), 0.05)

    def stationary(system):
        rows = [np.linalg.solve(np.eye(4) - system[0], np.hstack([*system[1:], np.zeros((4, 4))]))]
        return radius(np.vstack([*rows, np.eye(4 * lags, 4 * lags + 4)])) < 1

    result = make_result(beta[None, None])
    total, long_run = dcg.total_effects(result).values[0, 0], dcg.long_run_effects(result).values[0, 0]
    for cause in range(4):
        cut = beta.copy()
        cut[:, cause] = 0
        stable = radius(cut[0]) < 1
        for found, exists, system in [
            (total, stable, cut[0]),
            (long_run, stable and stationary(beta) and stationary(cut), cut.sum(axis=0)),
        ]:
            expected = np.linalg.inv(np.eye(4) - system)[:, cause] if exists else np.nan
            np.testing.assert_allclose(found[:, cause], expected, atol=1e-8)


def test_a_unit_root_has_no_long_run():
    with pytest.warns(UndefinedEffectWarning, match="steady state"):
        effects = dcg.long_run_effects(make_result(repeated([[[0, 0], [0.5, 0]], [[1, 0], [0, 0]]])))
    assert effects.isnull().all()


def test_stability_is_decided_near_the_boundary_and_in_any_units():
    gains = np.array([0.5, 0.99999, 1, 1.00001, 50])
    matrices = np.array([[[0, 1e9], [1e-9 * gain, 0]] for gain in gains])
    assert list(dies_out(matrices)) == [True, True, False, False, False]


def test_bad_requests_are_refused(loop):
    with pytest.raises(ValueError, match="Did you mean 'y1'"):
        dcg.total_effects(loop, causes="Y1")
    with pytest.raises(ValueError, match="horizon must be"):
        dcg.impulse_response(loop, -1)
    with pytest.raises(ValueError, match="GB"):
        dcg.impulse_response(loop, 10**9)
