"""The equations of one or two variables as regressions, with their coefficients integrated out.

On a cycle the Jacobian ties the equations together through ``det(M)**n``, where
``M = base - theta @ gain.T`` has one row for each equation that moves.
"""

from typing import NamedTuple

import numpy as np

from pymc_dcg.inference.kernels.equations import prior_precision
from pymc_dcg.inference.kernels.feedback import feedback_pull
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
    project,
    solve_lower,
)
from pymc_dcg.inference.kernels.network import NO_PATH, Errors, Network, columns_of

_PASSES = 3
_RIDGE = 1e-3


class Regressions(NamedTuple):
    """One variable's equations on ``columns``, where a target is a score less the terms that stay."""

    node: int
    columns: Ints
    gain: Floats  # (moving equation, column): the column's response, with the moving equations cut
    target: Floats  # (component, subject)
    gram: Floats  # (component + 1, column, column): weighted for each component, then unweighted
    moment: Floats  # (component, 3, column): weighted target, weighted offset, unweighted target
    square: Floats  # (component, 3): weighted target and target times offset, unweighted target


class Factor(NamedTuple):
    """A Gaussian over the ``members`` of some columns, whitened by ``lower``."""

    members: Ints
    lower: Floats
    gain: Floats
    log_mass: float


@kernel
def regressions_of(
    network: Network, errors: Errors, node: int, before: Flags, after: Flags, also: Flags, rows: Ints
) -> Regressions:
    z, size, moving = network.z, network.components, also.copy()
    for cause in range(len(moving)):
        moving[cause] |= before[cause] or after[cause]
    columns = columns_of(network, moving)
    width, count = len(columns), z.shape[1]
    target, grams = np.empty((size, count)), np.empty((size + 1, width, width))
    moment, square, weighted = np.empty((size, 3, width)), np.empty((size, 3)), np.empty((2, count))
    for k in range(size):
        q = node * size + k
        copy_into(target[k], errors.value[q])
        for column in columns:
            add_multiple(target[k], network.theta[q, column], z[column])
        for i in range(count):
            weighted[0, i] = errors.precision[q, i] * target[k, i]
            weighted[1, i] = errors.precision[q, i] * errors.offset[q, i]
        copy_into(grams[k].ravel(), gram(z, columns, errors.precision[q]).ravel())
        for kind in range(3):
            vector = weighted[kind] if kind < 2 else target[k]
            copy_into(moment[k, kind], project(z, columns, vector))
            square[k, kind] = dot(vector, target[k])
    copy_into(grams[size].ravel(), gram(z, columns, target[0, :0]).ravel())
    return Regressions(node, columns, np.zeros((len(rows), width)), target, grams, moment, square)


@kernel
def close_loop(network: Network, equations: list[Regressions], rows: Ints) -> tuple[Floats, Floats]:
    """Fill in the gains, and return ``M`` and ``base``: both empty if no moving block can lie on a cycle."""
    inverse, size, leads_back = network.inverse, len(rows), False
    for regressions in equations:
        for column in regressions.columns:
            for row in rows:
                leads_back |= column < len(inverse) and abs(inverse[column, row]) > NO_PATH
    own = np.empty((size * leads_back, size * leads_back))
    if not leads_back:
        return own, own
    for a in range(size):
        for b in range(size):
            own[a, b] = inverse[rows[a], rows[b]]
    loop = np.linalg.inv(own).copy()
    base = loop.copy()
    for index, regressions in enumerate(equations):
        for a, column in enumerate(regressions.columns):
            if column < len(inverse):
                for b in range(size):
                    for c in range(size):
                        regressions.gain[b, a] += inverse[column, rows[c]] * loop[c, b]
                    for r in range(index * network.components, (index + 1) * network.components):
                        base[r, b] += network.theta[rows[r], column] * regressions.gain[b, a]
    return loop, base


@kernel
def _factor(
    network: Network, regressions: Regressions, edges: Flags, k: int, weight: float, loops: int
) -> Factor:
    """Factor the precision of component ``k``'s coefficients; one past the last is for least squares."""
    columns, size = regressions.columns, 0
    members, lower = np.empty(len(columns), np.int64), np.empty((len(columns), len(columns)))
    log_mass, precision, log_precision, last = 0.0, 0.0, 0.0, -1
    for a in range(len(columns)):
        cause = columns[a] // network.components
        if cause != last:
            precision, last = network.intercept_precision, cause
            if cause < len(edges):
                precision = prior_precision(network.prior[regressions.node, cause], edges[cause])
            log_precision = np.log(precision)
        if np.isfinite(precision):
            members[size] = a
            for b in range(size + 1):
                lower[size, b] = weight * regressions.gram[k, a, members[b]]
            lower[size, size] += precision if k < network.components else _RIDGE
            log_mass += log_precision / 2
            size += 1
    log_mass -= cholesky(lower, size)
    gain = np.empty((loops, size))
    for b in range(loops):
        for a in range(size):
            gain[b, a] = regressions.gain[b, members[a]]
        solve_lower(lower, gain[b])
    return Factor(members[:size], lower, gain, log_mass)


@kernel
def _whitened(factor: Factor, moment: Floats) -> Floats:
    values = np.empty(len(factor.members))
    for a in range(len(values)):
        values[a] = moment[factor.members[a]]
    solve_lower(factor.lower, values)
    return values


@kernel
def subtract_gains(row: Floats, gain: Floats, values: Floats) -> None:
    for b in range(len(row)):
        row[b] -= dot(gain[b], values)


@kernel
def _describe_row(mean: Floats, spread: Floats, r: int, gain: Floats, values: Floats) -> None:
    """Set the mean and covariance of row ``r`` of ``M``, if there is an ``M``."""
    if len(gain):
        subtract_gains(mean[r], gain, values)
    for a in range(len(gain)):
        for b in range(a + 1):
            spread[r, a, b] = spread[r, b, a] = dot(gain[a], gain[b])


@kernel
def residual_sds(network: Network, equations: list[Regressions], edges: Flags, base: Floats) -> Floats:
    """Each equation's error sd, were the errors Gaussian and the priors flat."""
    size, loops, count = network.components, len(base), network.z.shape[1]
    mean, spread = base.copy(), np.empty((loops, loops, loops))
    squares, freedom = np.ones(len(equations) * size), np.ones(len(equations))
    for index, regressions in enumerate(equations):
        factor = _factor(network, regressions, edges[index], size, 1.0, loops)
        few = len(regressions.columns) > 0.7 * count  # too few subjects to estimate it: leave the scale
        freedom[index] = 0 if few else count - len(factor.members)
        for k in range(size):
            values = _whitened(factor, regressions.moment[k, 2])
            squares[index * size + k] = max(regressions.square[k, 2] - dot(values, values), 1e-12)
            _describe_row(mean, spread, index * size + k, factor.gain, values)
    if loops:
        feedback_pull(mean, spread, squares, count, min(loops, _PASSES))
    for r in range(len(squares)):
        squares[r] = np.sqrt(squares[r] / freedom[r // size]) if freedom[r // size] else 1.0
    return squares


@kernel
def tilted_gaussians(
    network: Network, equations: list[Regressions], edges: Flags, stretch: Floats, base: Floats
) -> tuple[float, Floats, list[Factor], list[Floats]]:
    """The log mass of the Gaussians times ``exp(pull . M)``, the pull, their factors and whitened means."""
    size, loops, count = network.components, len(base), network.z.shape[1]
    mean, spread, log_mass = base.copy(), np.empty((loops, loops, loops)), 0.0
    factors, means = [], []
    for r in range(len(stretch)):
        regressions, k, shrink = equations[r // size], r % size, 1 / stretch[r]
        factor = _factor(network, regressions, edges[r // size], k, shrink**2, loops)
        moment = np.zeros(len(regressions.columns))
        add_multiple(moment, shrink**2, regressions.moment[k, 0])
        add_multiple(moment, -shrink, regressions.moment[k, 1])
        values = _whitened(factor, moment)
        log_mass += factor.log_mass + dot(values, values) / 2 + count * np.log(shrink)
        log_mass += shrink * regressions.square[k, 1] - shrink**2 * regressions.square[k, 0] / 2
        _describe_row(mean, spread, r, factor.gain, values)
        factors.append(factor)
        means.append(values)
    pull = feedback_pull(mean, spread, stretch[:0], count, min(loops, _PASSES))
    for r in range(loops):
        shift = np.zeros(len(means[r]))
        for b in range(loops):
            add_multiple(shift, -pull[r, b], factors[r].gain[b])
        log_mass += dot(pull[r], mean[r]) + dot(shift, shift) / 2
        add_multiple(means[r], 1.0, shift)
    return log_mass, pull, factors, means
