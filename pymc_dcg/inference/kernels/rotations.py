"""A jump that changes two equations at once: it reverses an edge, or trades one edge for another.

Rotating two standardised errors into each other changes neither det(I - B0) nor a Gaussian
likelihood, and a suitable angle clears any coefficient that both equations have. Row updates cannot
follow such a turn. The rotated equations are only a guide: each is pruned and redrawn from a
quadratic approximation about the guide, and the way back is weighed in the same manner.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import (
    HELD,
    LOG_ODDS,
    SPIKE,
    Equations,
    inclusion_log_odds,
    prior_precision,
    row_log_prior,
)
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import (
    Floats,
    Ints,
    add_multiple,
    copy_into,
    dot,
    fill_errors,
    gram,
    positions,
    project,
    square_root_rows,
)
from pymc_dcg.inference.kernels.noise import (
    GAUSSIAN,
    SCALE,
    SCALE_PRIOR,
    Noises,
    information,
    least_scale,
    log_density,
    noise_of,
)
from pymc_dcg.inference.kernels.rows import (
    draw_coefficients,
    moments,
    parent_set,
    proposal_log_density,
    regression_about,
)
from pymc_dcg.inference.kernels.scales import accept, is_held, scale_log_prior
from pymc_dcg.inference.kernels.stability import is_stable, shock_response
from pymc_dcg.inference.kernels.turns import (
    TRADE,
    Pair,
    Turn,
    blank_pair,
    choose_turn,
    is_optional,
    rotated,
    trades,
)

_CLEAR_SHIFT = 0.3  # in the two effects between the pair


@kernel
def rotate_pairs(equations: Equations, noises: Noises, rate: Floats, success: Floats, rng: Generator) -> None:
    """Try each linked pair ``rate[a, b]`` times on average; ``success`` keeps a running acceptance rate."""
    count, tries = equations.z.shape[1], 0.0
    for a in range(len(rate)):
        for b in range(a):
            tries += rate[a, b] * (_are_linked(equations, a, b) and _are_gaussian(noises, a, b))
    # Gaussian errors see the regressors only through their products, which far fewer columns can carry.
    worthwhile = tries * 30**2 > len(equations.z) ** 2 * 2 and count > 2 * len(equations.z)
    compact = Equations(square_root_rows(equations.z), *equations[1:]) if worthwhile else equations
    for a in range(len(rate)):
        for b in range(a):
            for _ in range(int(rate[a, b] + rng.random()) if _are_linked(equations, a, b) else 0):
                nodes = np.array([a, b] if rng.random() < 0.5 else [b, a])
                chance = rotate_pair(
                    compact if _are_gaussian(noises, a, b) else equations, noises, nodes, count, rng
                )
                success[a, b] += 0.01 * (chance - success[a, b])


@kernel
def _are_linked(equations: Equations, a: int, b: int) -> bool:
    return equations.included[a, b] or equations.included[b, a]


@kernel
def _are_gaussian(noises: Noises, a: int, b: int) -> bool:
    return noises.values[a, GAUSSIAN] * noises.values[b, GAUSSIAN] != 0


@kernel
def rotate_pair(equations: Equations, noises: Noises, nodes: Ints, count: int, rng: Generator) -> float:
    """Try one jump on two linked outcomes of ``count`` observations.

    Returns its chance of acceptance, discounted if the turn is so slight that row updates could make it.
    """
    old, new = blank_pair(equations), blank_pair(equations)
    in_play = np.zeros(equations.theta.shape[1], np.bool_)
    for side in range(2):
        q = nodes[side]
        if is_held(noises.priors[q, SCALE_PRIOR]):
            return 0.0
        copy_into(old.theta[side], equations.theta[q])
        old.scale[side], in_play[q] = noises.values[q, SCALE], True
        for j in range(len(in_play)):
            if equations.prior[q, j, HELD]:
                return 0.0
            old.included[side, j] = equations.included[q, j]
            in_play[j] |= equations.included[q, j] or np.isfinite(equations.prior[q, j, SPIKE])

    kind = int(3 * rng.random())
    turn = choose_turn(equations, nodes, old.included, kind, rng)
    if np.isnan(turn.tangent):
        return 0.0
    for side in range(2):
        fill_errors(equations.z, old.theta[side], nodes[side], old.errors[side])
    columns = positions(in_play)
    products = gram(equations.z, columns, old.scale[:0])

    log_ratio = -_propose(
        equations, noises, nodes, count, columns, products, old, new, turn, np.bool_(True), rng
    )
    if np.isfinite(log_ratio) and (new.included[0, nodes[1]] or new.included[1, nodes[0]]):
        back = Turn(turn.on, turn.off, -turn.tangent)
        log_ratio += _propose(
            equations, noises, nodes, count, columns, products, new, old, back, np.bool_(False), rng
        )
        if kind == TRADE:
            log_ratio += np.log(
                trades(equations, nodes, old.included) / trades(equations, nodes, new.included)
            )
    else:
        log_ratio = -np.inf
    _install(equations, noises, nodes, old)
    if not log_ratio > -np.inf:
        return 0.0
    log_ratio -= _log_target(equations, noises, nodes, count, old)
    determinant = 1.0
    for side in range(2):
        response = shock_response(equations.theta, nodes[side])
        determinant *= 1 - dot(response, new.theta[side]) + dot(response, old.theta[side])
        copy_into(equations.theta[nodes[side]], new.theta[side])
    _install(equations, noises, nodes, new)
    log_ratio += _log_target(equations, noises, nodes, count, new) + count * np.log(determinant)
    if not (log_ratio > -30 and is_stable(equations.theta)):
        log_ratio = -np.inf
    if not accept(log_ratio, rng):
        _install(equations, noises, nodes, old)
    shift = np.abs(new.theta[0, nodes[1]] - old.theta[0, nodes[1]]) + np.abs(
        new.theta[1, nodes[0]] - old.theta[1, nodes[0]]
    )
    return np.exp(min(0.0, log_ratio)) * min(1.0, (shift / _CLEAR_SHIFT) ** 2)


@kernel
def _install(equations: Equations, noises: Noises, nodes: Ints, pair: Pair) -> None:
    for side in range(2):
        copy_into(equations.theta[nodes[side]], pair.theta[side])
        noises.values[nodes[side], SCALE] = pair.scale[side]
        for j in range(pair.theta.shape[1]):
            equations.included[nodes[side], j] = pair.included[side, j]


@kernel
def _log_target(equations: Equations, noises: Noises, nodes: Ints, count: int, pair: Pair) -> float:
    """Of the installed ``pair``, but for the Jacobian."""
    total, score = 0.0, np.empty(pair.errors.shape[1])
    for side in range(2):
        noise = noise_of(noises, nodes[side])
        if pair.scale[side] < least_scale(noise):
            return -np.inf
        total += row_log_prior(pair.theta[side], pair.included[side], equations.prior[nodes[side]])
        total += scale_log_prior(noise.priors[SCALE_PRIOR], pair.scale[side]) + log_density(
            noise, pair.errors[side], score
        )
        total -= (count - len(score)) * np.log(pair.scale[side])
    return total


@kernel
def _propose(
    equations: Equations,
    noises: Noises,
    nodes: Ints,
    count: int,
    columns: Ints,
    products: Floats,
    source: Pair,
    target: Pair,
    turn: Turn,
    fresh: np.bool_,
    rng: Generator,
) -> float:
    """The log density of proposing ``target`` from ``source``; if ``fresh``, draw ``target`` first.

    Every cause of either equation stays a cause of at least one, so both ways have the same ``columns``.
    """
    guide, width = rotated(equations, nodes, count, source, turn), len(equations.z)
    _install(equations, noises, nodes, guide)
    score, total = np.empty(equations.z.shape[1]), 0.0
    for side in range(2):
        q, included = nodes[side], guide.included[side]
        prior, noise = equations.prior[q], noise_of(noises, q)
        if not 1e-8 < guide.scale[side] < 1e8:
            return -np.inf
        jitter = 0.5 / np.sqrt(count)
        if fresh:
            target.scale[side] = guide.scale[side] * np.exp(jitter * rng.standard_normal())
        total -= (np.log(target.scale[side] / guide.scale[side]) / jitter) ** 2 / 2
        noise.values[SCALE] = target.scale[side]
        log_density(noise, guide.errors[side], score)
        curvature = products * (information(noise) / target.scale[side] ** 2)
        regression = regression_about(
            equations.theta, q, columns, curvature, project(equations.z, columns, score), count
        )

        # Start from every cause that either has, and settle each in turn given the rest.
        for j in columns:
            wanted = source.included[0, j] or source.included[1, j] or j == nodes[1 - side]
            included[j] = wanted and prior[j, LOG_ODDS] > -np.inf and side * width + j != turn.off
        parents = parent_set(regression, included, prior)
        mean, covariance = moments(regression, parents)
        for a in range(len(mean)):
            j = columns[parents.members[a]]
            other_may = (
                equations.prior[nodes[1], j, LOG_ODDS] > -np.inf if side == 0 else target.included[0, j]
            )
            settled = not (included[j] and is_optional(equations, q, j)) or (
                turn.off >= 0 and j in (turn.off % width, turn.on % width)
            )
            if not settled and (other_may or j == nodes[1 - side]):
                included[j], log_chance = _keep_or_drop(
                    mean, covariance, a, prior[j], fresh, target.included[side, j], rng
                )
                total += log_chance
        parents = parent_set(regression, included, prior)
        if not parents.log_mass > -np.inf:
            return -np.inf
        if fresh:
            values = draw_coefficients(regression, parents, rng)[0]
            for a in range(len(values)):
                target.theta[side, columns[parents.members[a]]] = values[a]
            fill_errors(equations.z, target.theta[side], q, target.errors[side])
        for j in columns:
            if not fresh and target.included[side, j] != included[j]:
                return -np.inf
            target.included[side, j] = included[j]
        total += proposal_log_density(regression, parents, target.theta[side])
        copy_into(equations.theta[q], target.theta[side])
    return total


@kernel
def _keep_or_drop(
    mean: Floats, covariance: Floats, a: int, prior: Floats, fresh: np.bool_, kept: bool, rng: Generator
) -> tuple[bool, float]:
    """Settle coefficient ``a`` of a Gaussian, or replay the choice ``kept``; return it and its log chance.

    Dropping it is like observing zero with the spike's small variance, which updates those after it.
    """
    slack = 1 / (prior[SPIKE] - prior_precision(prior, np.bool_(True)))
    variance = covariance[a, a] + slack
    log_odds = inclusion_log_odds(prior)
    log_odds += (mean[a] ** 2 / variance + np.log(variance / slack if slack else variance)) / 2
    chance = min(0.998, max(0.02, 1 / (1 + np.exp(-log_odds))))
    kept = rng.random() < chance if fresh else kept
    for b in range(len(mean) if kept else a + 1, len(mean)):
        mean[b] -= covariance[b, a] / variance * mean[a]
        add_multiple(covariance[b], -covariance[b, a] / variance, covariance[a])
    return kept, np.log(chance if kept else 1 - chance)
