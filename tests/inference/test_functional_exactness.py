"""A move that leaves the posterior invariant turns a draw of parameters and curves into another."""

import numpy as np
import pymc as pm
import pytensor
import pytest
import xarray as xr
from scipy import stats

import pymc_dcg as dcg
from pymc_dcg.inference.functional_chain import Chain
from pymc_dcg.inference.functional_step import FunctionalStep
from pymc_dcg.inference.kernels.block_moves import FLIP, REDRAW, REFINE, REORIENT, REPLACE, REVERSE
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

# At most 30 statistics in each of 20 tests: a right sampler fails with about one seed in 250.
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
        "error density": case.error_log_density(draws),
        "spread of scales": np.log(draws["errors_scale"]).var(axis=1),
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
    z = drifts(Case(**CASES[name]), lambda step: step.advance(), 400)
    assert_invariant(z, ["edges", "effects", "scores", "bend", "penalties", "standard_measurement_sd"])
    assert ("edges_slab_sd" in z) == (name != "held-hyperprior")


def repeated(move, times, prepare=Chain.draw_latents):
    def apply(step):
        step.read()
        step.chain.tuning = False
        prepare(step.chain, step.rng)
        for _ in range(times):
            move(step.chain, step.rng)
        step.write()

    return apply


def graph_moves(kind, times, prepare=Chain.draw_latents):
    def move(chain, rng):
        schedule = chain.schedules[chain.errors.summed]
        schedule.batches = times
        moves = np.repeat(schedule.moves[schedule.moves[:, 0] == kind], times, axis=0)
        chain.move_graph(rng.permutation(moves), rng)

    return repeated(move, 1, prepare)


SUMMED = Chain.sum_out_latents
MOVES = {
    "flip": (graph_moves(FLIP, 4), "edges"),
    "flip-summed": (graph_moves(FLIP, 4, SUMMED), "edges"),
    "reverse": (graph_moves(REVERSE, 5), "edges one way"),
    "reverse-summed": (graph_moves(REVERSE, 5, SUMMED), "edges one way"),
    "reorient": (graph_moves(REORIENT, 3, SUMMED), "edges one way"),
    "replace": (graph_moves(REPLACE, 5), "edges one way"),
    "redraw": (graph_moves(REDRAW, 4), "determinant"),
    "refine": (graph_moves(REFINE, 4, SUMMED), "determinant"),
    "turn-within": (repeated(Chain.turn_within, 4), "bend"),
    "turn-within-summed": (repeated(Chain.turn_within, 4, SUMMED), "bend"),
    "turn-outwards": (repeated(Chain.turn_outwards, 2), "bend"),
    "scores": (repeated(Chain.update_scores, 2), "scores"),
}


@pytest.mark.parametrize("name", MOVES)
def test_each_move_alone_keeps_the_joint_distribution(name):
    move, must_move = MOVES[name]
    assert_invariant(drifts(Case(), move, 800), [must_move])


def test_a_wrong_move_is_noticed():
    def forget_the_children(chain, rng):
        effects = chain.network.theta[:, :-1].copy()
        chain.network.theta[:, :-1] = 0
        chain.update_scores(rng)
        chain.network.theta[:, :-1] = effects

    assert max(map(abs, drifts(Case(), repeated(forget_the_children, 1), 300).values())) > LARGEST_Z


@pytensor.config.change_flags(mode="FAST_COMPILE")
def test_graph_probabilities_match_quadrature():
    """Two variables of one score each, known exactly, with Laplace errors of unknown scale."""
    rng, subjects, sd = np.random.default_rng(3), 12, 0.6
    scores = np.linalg.solve([[1, -0.5], [-0.3, 1]], rng.laplace(size=(2, subjects)))
    slope = np.linspace(-4, 4, 801)
    prior = stats.norm.pdf(slope, 0, sd) * (slope[1] - slope[0])
    scale = np.exp(np.linspace(-4, 4, 161))
    # Each equation's likelihood at each slope, its scale integrated out.
    size = np.abs(scores[:, None] - slope[:, None] * scores[::-1, None]).sum(axis=2, keepdims=True)
    first, second = (np.exp(-size / scale) * scale**-subjects) @ stats.norm.pdf(np.log(scale))
    loop, zero = np.outer(slope, slope), len(slope) // 2
    both = (prior * first) @ ((1 - loop) ** subjects * (np.abs(loop) < 1)) @ (prior * second)
    mass = np.array(
        [first[zero] * second[zero], prior @ first * second[zero], prior @ second * first[zero], both]
    )

    curves = xr.DataArray(scores.T[..., None] * np.ones(8), dims=("subject", "variable", "time"))
    priors = dcg.Priors(dcg.SpikeSlab(0.5, sd), dcg.Laplace(pm.LogNormal.dist(0, 1)))
    settings = {"components": 1, "functions": 1, "standardize": False, "intercepts": False}
    model = dcg.FunctionalModel(curves, priors=priors, measurement_sd=1e-3, **settings).build()
    step = FunctionalStep(model.value_vars, model=model, rng=rng)
    point, graphs = model.initial_point(), []
    for draw in range(1500):
        step.tune = draw < 50
        point = step.step(point)[0]
        graphs.append(point["edges_included"] @ [1, 2])
    assert (mass / mass.sum()).min() > 0.01
    np.testing.assert_allclose(np.bincount(graphs) / len(graphs), mass / mass.sum(), atol=0.035)
