"""A move that leaves the posterior invariant turns a draw of parameters and curves into another."""

import numpy as np
import pytest
from scipy import stats

from pymc_dcg.inference.functional_chain import Chain
from pymc_dcg.inference.kernels.block_moves import FLIP, REDRAW, REPLACE, REVERSE
from tests.inference.curve_prior import (
    CAUSAL,
    EQUATIONS,
    FUNCTIONS,
    PAIRS,
    SEEN,
    SPLINES,
    Case,
    apply_to_each,
    basis_of,
    bends,
    smooth_curves,
)

# About 25 statistics in each of 20 tests: a right sampler passes this with all but one seed in 250.
LARGEST_Z = 4.5


def statistics(case, draws, curves):
    """Numbers for each draw, which tie the parameters to each other and to the curves."""
    effects, scores, included = case.effects(draws), draws["standard_score"], draws["edges_included"]
    errors = case.errors(draws) / draws["errors_scale"][..., None]
    misfit = (curves - smooth_curves(draws)) * SEEN / draws["standard_measurement_sd"][:, None, :, None]
    bend = bends(basis_of(draws["basis_seed"]))
    standard = errors / np.sqrt((errors**2).mean(-1, keepdims=True))
    caused = effects @ scores
    found = {
        "edges": included,
        "edges one way": included * (PAIRS[0] < PAIRS[1]),
        "two-way links": included[:, :1] * included[:, 2:3],
        "edges by rate": included * draws["edges_rate"][:, None],
        "effects": np.log1p(effects**2),
        "effects by sd": np.log1p((effects / draws["edges_slab_sd"][:, None, None]) ** 2),
        "determinant": np.linalg.slogdet(np.eye(EQUATIONS) - effects)[1],
        "radius": np.abs(np.linalg.eigvals(effects)).max(axis=1),
        "causal errors": np.log1p(errors[:, :CAUSAL] ** 2),
        "remainder": np.log1p(errors[:, CAUSAL:] ** 2),
        "errors with causes": np.tanh(errors * caused),
        "errors with each other": (standard @ standard.mT) ** 2,
        "intercepts": draws["intercepts_slab"] ** 2,
        "scores": np.log1p(scores**2),
        "misfit": misfit**2,
        "bend": bend * np.arange(1, FUNCTIONS + 1),
        "penalised bend": bend * np.exp(draws["log_penalty"]),
        "seed": (draws["basis_seed"] + np.eye(FUNCTIONS, SPLINES)) ** 2,
        "penalties": draws["log_penalty"],
    }
    positive = (
        "edges_rate",
        "edges_slab_sd",
        "standard_measurement_sd",
        "errors_scale",
        "errors_df",
        "errors_spread",
    )
    found |= {name: np.log(draws[name]) for name in positive if name in draws}
    found |= {
        name: draws[name] ** 2 for name in ("errors_gaussian", "errors_weight", "errors_loc") if name in draws
    }
    return {name: value.reshape(len(curves), -1).mean(axis=1) for name, value in found.items()}


def drifts(case, move, count, seed=1):
    """The z score of the mean change in each statistic that the move changes."""
    rng = np.random.default_rng(seed)
    draws, curves = case.draw(count, rng)
    before = statistics(case, draws, curves)
    after = statistics(case, apply_to_each(case, draws, curves, move, rng), curves)
    assert after["radius"].max() < 1
    changes = {name: after[name] - before[name] for name in before}
    return {
        name: change.mean() / stats.sem(change) for name, change in changes.items() if change.std() > 1e-9
    }


def assert_invariant(z, must_move):
    assert set(must_move) <= set(z)
    assert {name: round(value, 1) for name, value in z.items() if abs(value) > LARGEST_Z} == {}


CASES = {
    f"{edges}-{noise}": {"edges": edges, "noise": noise}
    for edges in ("point", "continuous")
    for noise in ("mixture", "laplace", "student_t")
}
CASES |= {"published": {"published": True}, "held-hyperprior": {"conjugate": False}}


@pytest.mark.parametrize("name", CASES)
def test_a_whole_step_keeps_the_joint_distribution(name):
    z = drifts(Case(**CASES[name]), lambda step: step.advance(), 600)
    assert_invariant(z, ["edges", "effects", "scores", "bend", "penalties", "standard_measurement_sd"])
    assert ("edges_slab_sd" in z) == (name != "held-hyperprior")


def repeated(move, times):
    def apply(step):
        step.read()
        chain = step.chain
        chain.tuning = False
        chain.refresh_inverse()
        chain.update_errors(step.rng)
        for _ in range(times):
            move(chain, step.rng)
        step.write()

    return apply


def jumps(kind, times):
    def move(chain, rng):
        moves = chain.schedule.moves
        chain.make_jumps(np.repeat(moves[moves[:, 0] == kind], times, axis=0), rng)

    return repeated(move, 1)


MOVES = {
    "flip": (jumps(FLIP, 4), "edges"),
    "reverse": (jumps(REVERSE, 6), "edges one way"),
    "replace": (jumps(REPLACE, 6), "edges one way"),
    "redraw": (jumps(REDRAW, 4), "determinant"),
    "rows": (repeated(Chain.move_rows, 3), "determinant"),
    "turn_within": (repeated(Chain.turn_within, 6), "bend"),
    "turn_outwards": (repeated(Chain.turn_outwards, 3), "bend"),
    "scores": (repeated(Chain.update_scores, 3), "scores"),
}


@pytest.mark.parametrize("name", MOVES)
def test_each_move_alone_keeps_the_joint_distribution(name):
    move, must_move = MOVES[name]
    assert_invariant(drifts(Case(), move, 1200), [must_move])


def test_a_wrong_move_is_noticed():
    def forget_the_children(chain, rng):
        effects = chain.network.theta[:, :-1].copy()
        chain.network.theta[:, :-1] = 0
        chain.update_scores(rng)
        chain.network.theta[:, :-1] = effects

    assert max(map(abs, drifts(Case(), repeated(forget_the_children, 1), 300).values())) > LARGEST_Z
