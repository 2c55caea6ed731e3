"""The collapsed update of one equation's parents and coefficients, given the latent weights.

The equation is then a weighted regression times ``u**N``, where ``u``, the new det(I - B0) over the
old, is linear in the coefficients. Laplace's method integrates them out of each parent set; the
indicators move under that approximation, and one Metropolis test at the end makes the whole exact.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import (
    SIGN,
    Equations,
    has_its_needs,
    has_its_signs,
    inclusion_log_prior,
    moving_columns,
    prior_precision,
)
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import (
    Flags,
    Floats,
    Ints,
    add_multiple,
    cholesky,
    copy_into,
    dot,
    gram,
    inverse_from_factor,
    positions,
    project,
    solve_lower,
    solve_upper,
)
from pymc_dcg.inference.kernels.scales import accept
from pymc_dcg.inference.kernels.scans import choose_flips, note_odds, scan_evidence
from pymc_dcg.inference.kernels.stability import is_stable, shock_response


class Regression(NamedTuple):
    """The log density ``linear @ t - t @ gram @ t / 2 + visits log(offset + slope @ t)`` on ``columns``."""

    columns: Ints
    gram: Floats
    linear: Floats
    slope: Floats
    offset: float
    visits: int


class ParentSet(NamedTuple):
    """The approximate posterior of one set's coefficients ``t``, whitened: ``factor.T @ t``."""

    log_mass: float
    sign_penalty: float  # the part of log_mass that steers away from wrong signs
    members: Ints  # positions in Regression.columns
    factor: Floats
    mean: Floats
    direction: Floats  # u = offset + direction @ whitened
    mode: float  # of u


@kernel
def update_row(
    equations: Equations,
    q: int,
    precision: Floats,
    centred: Floats,
    scans: Floats,
    rng: Generator,
) -> None:
    """Try the indicators that ``scans`` chooses and redraw all coefficients; ``centred`` follows."""
    theta, prior, included = equations.theta[q], equations.prior[q], equations.included[q].copy()
    flips = choose_flips(scans, included, rng)
    columns = moving_columns(equations, q, flips)
    weighted = np.empty(len(centred))
    for i in range(len(centred)):
        weighted[i] = precision[i] * centred[i]
    curvature, gradient = gram(equations.z, columns, precision), project(equations.z, columns, weighted)
    regression = regression_about(equations.theta, q, columns, curvature, gradient, len(centred))
    old = new = parent_set(regression, included, prior)
    order = positions(flips)
    for turn in range(len(order)):
        pick = turn + int(rng.random() * (len(order) - turn))
        order[turn], order[pick] = order[pick], order[turn]
    swap_first = rng.random() < 0.5  # either order is as likely, which keeps the pass reversible
    for turn in range(2 * len(order)):
        # Each indicator tries a flip, and a swap, which lets a cause replace another that is much like it.
        j = other = order[turn // 2]
        if (turn % 2 == 0) == swap_first:
            other = order[int(rng.random() * len(order))]
            if included[other] == included[j]:
                continue
        included[j], included[other] = not included[j], not included[other]
        flipped = parent_set(regression, included, prior)
        log_ratio = flipped.log_mass - new.log_mass if has_its_needs(included, prior) else -np.inf
        if other != j:
            log_ratio += (2 * included[other] - 1) * scan_evidence(scans, other)
        if other == j or log_ratio > -3:
            note_odds(scans, j, log_ratio)
        log_ratio += (2 * included[j] - 1) * scan_evidence(scans, j)
        if accept(log_ratio, rng):
            new = flipped
        else:
            included[j], included[other] = not included[j], not included[other]
    values, ratio = draw_coefficients(regression, new, rng)
    log_ratio = _excess(regression.visits, ratio, new.mode) - _excess(regression.visits, 1.0, old.mode)
    if ratio <= 0 or not accept(log_ratio + old.sign_penalty - new.sign_penalty, rng):
        return
    before = theta.copy()
    for j in columns:
        theta[j] = 0.0
    for a in range(len(values)):
        theta[columns[new.members[a]]] = values[a]
    on_cycle = dot(old.direction, old.direction) + dot(new.direction, new.direction) > 0
    if not has_its_signs(theta, prior) or (on_cycle and not is_stable(equations.theta)):
        copy_into(theta, before)
        return
    for j in columns:
        equations.included[q, j] = included[j]
        if theta[j] != before[j]:
            add_multiple(centred, before[j] - theta[j], equations.z[j])


@kernel
def regression_about(
    theta: Floats, q: int, columns: Ints, curvature: Floats, gradient: Floats, count: int
) -> Regression:
    """The regression that has this ``gradient`` and ``curvature`` at the present ``theta[q]``."""
    response, slope, offset = shock_response(theta, q), np.empty(len(columns)), 1.0
    for a in range(len(columns)):
        add_multiple(gradient, theta[q, columns[a]], curvature[a])
        slope[a] = -response[columns[a]]
        offset -= slope[a] * theta[q, columns[a]]
    return Regression(columns, curvature, gradient, slope, offset, count)


@kernel
def parent_set(regression: Regression, included: Flags, prior: Floats) -> ParentSet:
    columns, count = regression.columns, regression.visits
    members, size, log_mass = np.empty(len(columns), np.int64), 0, 0.0
    factor, vectors = np.empty((len(columns), len(columns))), np.empty((2, len(columns)))
    for a in range(len(columns)):
        j = columns[a]
        log_mass += inclusion_log_prior(prior[j], included[j])
        precision = prior_precision(prior[j], included[j])
        if np.isfinite(precision):
            members[size] = a
            for b in range(size + 1):
                factor[size, b] = regression.gram[a, members[b]]
            factor[size, size] += precision
            vectors[0, size], vectors[1, size] = regression.linear[a], regression.slope[a]
            size += 1
    members, mean, direction = members[:size], vectors[0, :size], vectors[1, :size]
    log_mass -= cholesky(factor, len(members))
    solve_lower(factor, mean)
    solve_lower(factor, direction)
    # Before the Jacobian, u is N(centre, variance); spread is count times that variance.
    centre, spread = regression.offset + dot(direction, mean), count * dot(direction, direction)
    root = np.sqrt(centre**2 + 4 * spread)
    mode = (centre + root) / 2 if centre > 0 else 2 * spread / (root - centre)
    if not mode > 0:
        return ParentSet(-np.inf, 0.0, members, factor, mean, direction, 1.0)
    curvature = spread / mode**2
    log_mass += dot(mean, mean) / 2 + count * (np.log(mode) - curvature / 2) - np.log1p(curvature) / 2
    add_multiple(mean, count / mode, direction)
    penalty = _sign_penalty(columns, members, factor, mean, prior)
    return ParentSet(log_mass + penalty, penalty, members, factor, mean, direction, mode)


@kernel
def _sign_penalty(columns: Ints, members: Ints, factor: Floats, mean: Floats, prior: Floats) -> float:
    """Roughly the log chance that a draw has the required signs."""
    penalty, centre = 0.0, mean[:0]
    for a in range(len(members)):
        sign = prior[columns[members[a]], SIGN]
        if sign != 0:
            if len(centre) == 0:
                centre = mean.copy()
                solve_upper(factor, centre)
            penalty += np.log(math.erfc(min(20.0, -sign * centre[a] * factor[a, a] / np.sqrt(2.0))) / 2)
    return penalty


@kernel
def draw_coefficients(regression: Regression, parents: ParentSet, rng: Generator) -> tuple[Floats, float]:
    """Draw from the approximate posterior; return the coefficients and their ``u``."""
    direction, values = parents.direction, np.empty(len(parents.mean))
    for a in range(len(values)):
        values[a] = rng.standard_normal()
    variance = dot(direction, direction)
    if variance > 0:  # the Jacobian narrows the posterior along this one direction
        narrowing = 1 / np.sqrt(1 + regression.visits * variance / parents.mode**2) - 1
        add_multiple(values, narrowing * dot(direction, values) / variance, direction)
    add_multiple(values, 1.0, parents.mean)
    ratio = regression.offset + dot(direction, values)
    solve_upper(parents.factor, values)
    return values, ratio


@kernel
def moments(regression: Regression, parents: ParentSet) -> tuple[Floats, Floats]:
    """The mean and the covariance of what :func:`draw_coefficients` gives."""
    size, mean, along = len(parents.mean), parents.mean.copy(), parents.direction.copy()
    solve_upper(parents.factor, mean)
    solve_upper(parents.factor, along)
    bend = 1 / (parents.mode**2 / regression.visits + dot(parents.direction, parents.direction))
    covariance = inverse_from_factor(parents.factor, size)
    for a in range(size):
        add_multiple(covariance[a], -bend * along[a], along)
    return mean, covariance


@kernel
def proposal_log_density(regression: Regression, parents: ParentSet, theta: Floats) -> float:
    """The log density with which :func:`draw_coefficients` gives the row ``theta``."""
    members, total, along = parents.members, 0.0, 0.0
    for a in range(len(members)):
        white = -parents.mean[a]
        for b in range(a, len(members)):
            white += parents.factor[b, a] * theta[regression.columns[members[b]]]
        total += np.log(parents.factor[a, a]) - (white**2 + np.log(2 * np.pi)) / 2
        along += parents.direction[a] * white
    bend = regression.visits / parents.mode**2
    return total + (np.log1p(bend * dot(parents.direction, parents.direction)) - bend * along**2) / 2


@kernel
def _excess(count: int, ratio: float, mode: float) -> float:
    """What the quadratic expansion of ``count log(ratio)`` about the mode leaves out."""
    x = ratio / mode - 1
    return count * (np.log1p(x) - x + x * x / 2)
