"""A jump that changes two equations at once: it reverses an edge, or trades one edge for another.

Rotating two standardised errors into each other changes neither det(I - B0) nor a Gaussian
likelihood, and a suitable angle clears any coefficient that both equations have. Row updates cannot
follow such a turn. The rotated equations are only a guide: each is pruned and redrawn from a
quadratic approximation about the guide, and the way back is weighed in the same manner.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import (
    HELD,
    LOG_ODDS,
    SPIKE,
    Equations,
    inclusion_log_prior,
    prior_precision,
    row_log_prior,
)
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import (
    Flags,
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


class Pair(NamedTuple):
    """A state of two equations; each field has a row for each."""

    theta: Floats
    included: Flags
    scale: Floats
    errors: Floats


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
    """Try one jump on two linked outcomes of ``count`` observations, and return its chance of acceptance."""
    old, new = _blank_pair(equations), _blank_pair(equations)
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

    # An entry is side * width + column. The entry `off` is cleared, and `on` comes in for it.
    shared, lacking = _entries(equations, nodes, old.included)
    if len(shared) == 0 or len(lacking) == 0:
        return 0.0
    off, on = shared[int(rng.random() * len(shared))], lacking[int(rng.random() * len(lacking))]
    reversing, width = rng.random() < 0.5, len(in_play)
    if reversing:
        off, on = (nodes[1], width + nodes[0]) if old.included[0, nodes[1]] else (width + nodes[0], nodes[1])
        if old.included[on // width, on % width] or not _is_optional(
            equations, nodes[on // width], on % width
        ):
            return 0.0
        if not _is_optional(equations, nodes[off // width], off % width):
            return 0.0
    for side in range(2):
        fill_errors(equations.z, old.theta[side], nodes[side], old.errors[side])
    columns = positions(in_play)
    products = gram(equations.z, columns, old.scale[:0])

    log_ratio = -_propose(
        equations, noises, nodes, count, columns, products, old, new, off, on, np.bool_(True), rng
    )
    if np.isfinite(log_ratio) and (new.included[0, nodes[1]] or new.included[1, nodes[0]]):
        log_ratio += _propose(
            equations, noises, nodes, count, columns, products, new, old, on, off, np.bool_(False), rng
        )
        if not reversing:
            new_shared, new_lacking = _entries(equations, nodes, new.included)
            log_ratio += np.log(len(shared) * len(lacking) / (len(new_shared) * len(new_lacking)))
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
    return np.exp(min(0.0, log_ratio))


@kernel
def _blank_pair(equations: Equations) -> Pair:
    width, count = equations.z.shape
    return Pair(np.zeros((2, width)), np.zeros((2, width), np.bool_), np.zeros(2), np.empty((2, count)))


@kernel
def _install(equations: Equations, noises: Noises, nodes: Ints, pair: Pair) -> None:
    for side in range(2):
        copy_into(equations.theta[nodes[side]], pair.theta[side])
        noises.values[nodes[side], SCALE] = pair.scale[side]
        for j in range(pair.theta.shape[1]):
            equations.included[nodes[side], j] = pair.included[side, j]


@kernel
def _is_optional(equations: Equations, q: int, j: int) -> bool:
    return bool(np.isfinite(equations.prior[q, j, LOG_ODDS]))


@kernel
def _entries(equations: Equations, nodes: Ints, included: Flags) -> tuple[Ints, Ints]:
    """The optional entries that the other equation has: first those that this one has too, then the rest."""
    width = included.shape[1]
    shared, lacking = np.zeros(2 * width, np.bool_), np.zeros(2 * width, np.bool_)
    for side in range(2):
        for j in range(width):
            if _is_optional(equations, nodes[side], j) and (included[1 - side, j] or j == nodes[1 - side]):
                shared[side * width + j], lacking[side * width + j] = included[side, j], not included[side, j]
    return positions(shared), positions(lacking)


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
def _rotated(equations: Equations, nodes: Ints, count: int, source: Pair, off: int) -> Pair:
    """The two equations turned so that the entry ``off`` is zero, each with its errors' mean in proportion."""
    guide, width = _blank_pair(equations), len(equations.z)
    ones, mean, sd, weights = equations.z[-1], np.empty(2), np.empty(2), np.zeros((2, width))
    for side in range(2):
        mean[side] = dot(source.errors[side], ones) / count
        sd[side] = np.sqrt(dot(source.errors[side], source.errors[side]) / count - mean[side] ** 2)
        add_multiple(weights[side], -1 / sd[side], source.theta[side])
        weights[side, nodes[side]] = 1 / sd[side]
    tangent = -weights[off // width, off % width] / weights[1 - off // width, off % width]
    for side in range(2):
        q, other = nodes[side], 1 - side
        share = tangent if side == off // width else -tangent
        own = weights[side, q] + share * weights[other, q]
        growth = np.sqrt(1 + share**2) / abs(own) / sd[side]
        guide.scale[side] = source.scale[side] * growth
        add_multiple(guide.theta[side], -1 / own, weights[side])
        add_multiple(guide.theta[side], -share / own, weights[other])
        guide.theta[side, q] = 0.0
        shift = mean[side] * growth - (mean[side] / sd[side] + share * mean[other] / sd[other]) / own
        guide.theta[side, -1] -= shift
        guide.errors[side].fill(0.0)
        add_multiple(guide.errors[side], shift, ones)
        add_multiple(guide.errors[side], 1 / (sd[side] * own), source.errors[side])
        add_multiple(guide.errors[side], share / (sd[other] * own), source.errors[other])
    guide.theta[off // width, off % width] = 0.0
    return guide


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
    off: int,
    on: int,
    fresh: bool,
    rng: Generator,
) -> float:
    """The log density of proposing ``target`` from ``source``; if ``fresh``, draw ``target`` first.

    Every cause of either equation stays a cause of at least one, so both ways have the same ``columns``.
    """
    guide, width = _rotated(equations, nodes, count, source, off), len(equations.z)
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
            included[j] = wanted and prior[j, LOG_ODDS] > -np.inf and side * width + j != off
        parents = parent_set(regression, included, prior)
        mean, covariance = moments(regression, parents)
        for a in range(len(mean)):
            j = columns[parents.members[a]]
            other_may = (
                equations.prior[nodes[1], j, LOG_ODDS] > -np.inf if side == 0 else target.included[0, j]
            )
            settled = not (included[j] and _is_optional(equations, q, j)) or j in (off % width, on % width)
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
    mean: Floats, covariance: Floats, a: int, prior: Floats, fresh: bool, kept: bool, rng: Generator
) -> tuple[bool, float]:
    """Settle coefficient ``a`` of a Gaussian, or replay the choice ``kept``; return it and its log chance.

    Dropping it is like observing zero with the spike's small variance, which updates those after it.
    """
    slack = 1 / (prior_precision(prior, False) - prior_precision(prior, True))
    variance = covariance[a, a] + slack
    log_odds = inclusion_log_prior(prior, True) - inclusion_log_prior(prior, False)
    log_odds += (mean[a] ** 2 / variance + np.log(variance / slack if slack else variance)) / 2
    chance = min(0.998, max(0.02, 1 / (1 + np.exp(-log_odds))))
    kept = rng.random() < chance if fresh else kept
    for b in range(len(mean) if kept else a + 1, len(mean)):
        mean[b] -= covariance[b, a] / variance * mean[a]
        add_multiple(covariance[b], -covariance[b, a] / variance, covariance[a])
    return kept, np.log(chance if kept else 1 - chance)
