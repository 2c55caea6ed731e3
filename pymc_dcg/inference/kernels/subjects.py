"""Moves of the subject effects, given the latent weights.

Subject effects are loadings times standard normal factors. To the other kernels a factor is one
more regressor, so its loadings are redrawn together with the edges that they compete with.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.angles import draw_angle, rotate
from pymc_dcg.inference.kernels.entries import Entries
from pymc_dcg.inference.kernels.equations import (
    HELD,
    NEEDS,
    SIGN,
    Equations,
    inclusion_log_odds,
    prior_precision,
)
from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import (
    Floats,
    Ints,
    add_multiple,
    cholesky,
    dot,
    positions,
    solve_lower,
    solve_upper,
)
from pymc_dcg.inference.kernels.loadings import move_loadings
from pymc_dcg.inference.kernels.scales import overrelaxed_change

_PARTNERS = 30  # for each factor in a sweep


class Subjects(NamedTuple):
    """The factors are the rows just before the last in the design and among the entries' regressors."""

    factor: Floats  # (factor, subject)
    of_visit: Ints  # the subject of each modelled visit
    traits: Floats  # (trait, subject): the other regressors that never change within a subject
    trait_column: Ints  # in the design
    trait_row: Ints  # in the entries' table


@kernel
def place_factors(subjects: Subjects, z: Floats, entries: Entries) -> None:
    """Copy the factors into the design and into the entries' table."""
    count = len(subjects.factor)
    for r in range(count):
        _gather(z[r - count - 1], subjects.factor[r], subjects.of_visit)
        _gather(entries.table[r - count - 1 - 2 * len(entries.errors)], subjects.factor[r], entries.subject)


@kernel
def _gather(target: Floats, source: Floats, index: Ints) -> None:
    for i in range(len(index)):
        target[i] = source[np.uint64(index[i])]


@kernel
def update_subjects(
    subjects: Subjects,
    equations: Equations,
    entries: Entries,
    precision: Floats,
    centred: Floats,
    rng: Generator,
) -> None:
    """Redraw the factors and the effects of traits. ``centred`` and the entries' equations go out of date."""
    factors, size = subjects.factor.shape
    first = equations.theta.shape[1] - factors - 1
    # Each subject's summed precisions and weighted errors are all that the moves need of its visits.
    weight, pull = np.zeros((len(centred), size)), np.zeros((len(centred), size))
    for q in range(len(centred)):
        _sum_by_subject(subjects.of_visit, precision[q], centred[q], weight[q], pull[q])
    for r in range(factors):
        _update_factor(subjects, equations, first + r, r, entries, weight, pull, rng)
    for trait in range(len(subjects.traits)):
        _update_trait(subjects, equations, trait, entries, weight, pull, rng)
    turn_factors(subjects.factor, equations.theta, weight, pull, rng)
    place_factors(subjects, equations.z, entries)


@kernel
def _sum_by_subject(of_visit: Ints, precision: Floats, centred: Floats, weight: Floats, pull: Floats) -> None:
    current, total, weighted = of_visit[0], 0.0, 0.0
    for i in range(len(of_visit)):
        if of_visit[i] != current:
            weight[current], pull[current] = total, weighted
            current, total, weighted = of_visit[i], 0.0, 0.0
        total += precision[i]
        weighted += precision[i] * centred[i]
    weight[current], pull[current] = total, weighted


@vector_kernel
def _take_from(pull: Floats, weight: Floats, factor: float, change: Floats) -> None:
    """Follow a fall of ``factor * change`` in each subject's errors."""
    for s in range(len(pull)):
        pull[s] -= factor * weight[s] * change[s]


@vector_kernel
def _update_factor(
    subjects: Subjects,
    equations: Equations,
    column: int,
    r: int,
    entries: Entries,
    weight: Floats,
    pull: Floats,
    rng: Generator,
) -> None:
    factor, theta, outcomes = subjects.factor[r], equations.theta, len(weight)
    row = r - len(subjects.factor) - 1 - 2 * outcomes
    curvature, gradient, change = np.ones(len(factor)), np.zeros(len(factor)), np.empty(len(factor))
    add_multiple(gradient, -1.0, factor)
    for q in range(outcomes):
        if theta[q, column] != 0:
            add_multiple(curvature, theta[q, column] ** 2, weight[q])
            add_multiple(gradient, theta[q, column], pull[q])
    per_entry = np.zeros(len(entries.subject))
    for kind in range(len(entries.used)):
        start, stop, square = entries.bounds[kind], entries.bounds[kind + 1], 0.0
        for q in range(outcomes):
            square += entries.whitening[kind, q, row] ** 2
            add_multiple(
                per_entry[start:stop], entries.whitening[kind, q, row], entries.errors[q, start:stop]
            )
        for i in range(start, stop):
            curvature[entries.subject[i]] += entries.weight[i] * square
            gradient[entries.subject[i]] -= entries.weight[i] * per_entry[i]
    law = np.empty((2, len(factor)))
    for s in range(len(factor)):
        law[0, s], law[1, s] = curvature[s], gradient[s] + curvature[s] * factor[s]
    move_loadings(equations, column, r, factor, law, weight, pull, rng)
    for s in range(len(factor)):
        change[s] = rng.standard_normal()
    for s in range(len(factor)):
        # The factor keeps its place, in standard deviations, as its law moves.
        carried = gradient[s] * np.sqrt(law[0, s] / curvature[s])
        moved = (law[1, s] - carried) / law[0, s] + overrelaxed_change(carried, law[0, s], change[s])
        factor[s], change[s] = moved, moved - factor[s]
    for q in range(outcomes):
        if theta[q, column] != 0:
            _take_from(pull[q], weight[q], theta[q, column], change)
    _gather(per_entry, change, entries.subject)
    for kind in range(len(entries.used)):
        start, stop = entries.bounds[kind], entries.bounds[kind + 1]
        for q in range(outcomes):
            add_multiple(
                entries.errors[q, start:stop], entries.whitening[kind, q, row], per_entry[start:stop]
            )


@vector_kernel
def turn_factors(factors: Floats, theta: Floats, weight: Floats, pull: Floats, rng: Generator) -> None:
    """Turn each factor that has loadings towards some that have none.

    The entry equations pin every factor, and would hold one that has fitted itself to noise.
    With their coefficients integrated out, they cannot see a rotation.
    """
    first, idle = theta.shape[1] - len(factors) - 1, np.ones(len(factors), np.bool_)
    for q, r in np.ndindex(len(theta), len(factors)):
        idle[r] &= theta[q, first + r] == 0
    partners, terms = positions(idle), np.empty(5)
    for r in range(len(factors)):
        if idle[r] or len(partners) == 0:
            continue
        factor, start = factors[r], factors[r].copy()
        curvature, linear = np.zeros(len(factor)), np.zeros(len(factor))
        for q in range(len(theta)):
            if theta[q, first + r] != 0:
                add_multiple(curvature, theta[q, first + r] ** 2, weight[q])
                add_multiple(linear, theta[q, first + r], pull[q])
        for _ in range(min(_PARTNERS, len(partners))):
            other = factors[partners[int(rng.random() * len(partners))]]
            x = y = xx = xy = yy = 0.0
            for s in range(len(factor)):
                gradient = linear[s] - curvature[s] * (factor[s] - start[s])
                x += gradient * factor[s]
                y += gradient * other[s]
                xx += curvature[s] * factor[s] ** 2
                xy += curvature[s] * factor[s] * other[s]
                yy += curvature[s] * other[s] ** 2
            terms[0], terms[1], terms[2], terms[3], terms[4] = x, y, xx, xy, yy
            cosine, sine = draw_angle(terms, rng)
            rotate(factor, other, cosine, sine)
        add_multiple(start, -1.0, factor)
        for q in range(len(theta)):
            if theta[q, first + r] != 0:
                _take_from(pull[q], weight[q], -theta[q, first + r], start)


@kernel
def _update_trait(
    subjects: Subjects,
    equations: Equations,
    trait: int,
    entries: Entries,
    weight: Floats,
    pull: Floats,
    rng: Generator,
) -> None:
    """Redraw a trait's effects with the factors free to give up, or take on, a multiple of the trait.

    Given the factors, many visits would pin an effect that only the number of subjects determines.
    The entry equations shift too, so that their errors stay as they are.
    """
    theta, values, j = equations.theta, subjects.traits[trait], subjects.trait_column[trait]
    outcomes, factors = len(theta), len(subjects.factor)
    first, first_row = theta.shape[1] - factors - 1, -factors - 1 - 2 * outcomes
    # The log density is quadratic in the effects' change and in the shift, which is integrated out.
    matrix, linear, loadings = np.zeros((factors, factors)), np.empty(factors), np.zeros((outcomes, factors))
    own_curvature, own_gradient, squares = np.empty(outcomes), np.empty(outcomes), np.empty(len(values))
    for s in range(len(values)):
        squares[s] = values[s] ** 2
    total = dot(values, values)
    for r in range(factors):
        matrix[r, r], linear[r] = total, dot(values, subjects.factor[r])
    for q in range(outcomes):
        own_curvature[q], own_gradient[q] = dot(squares, weight[q]), dot(values, pull[q])
        loading = theta[q, first : first + factors]
        add_multiple(loadings[q], own_curvature[q], loading)
        _add_term(matrix, linear, loading, own_curvature[q], -own_gradient[q])
        for kind in range(len(entries.used)):
            weights = entries.whitening[kind, q]
            _add_term(
                matrix,
                linear,
                weights[first_row : first_row + factors],
                1.0,
                -weights[subjects.trait_row[trait]],
            )
    cholesky(matrix, factors)
    solve_lower(matrix, linear)
    for q in range(outcomes):
        prior = equations.prior[q, j]
        if prior[HELD] or prior[SIGN] != 0 or prior[NEEDS] >= 0:
            continue
        solve_lower(matrix, loadings[q])
        curvature = own_curvature[q] - dot(loadings[q], loadings[q])
        gradient = own_gradient[q] + dot(loadings[q], linear) + curvature * theta[q, j]
        equations.included[q, j], value = _draw_effect(prior, curvature, gradient, rng)
        add_multiple(linear, value - theta[q, j], loadings[q])
        _take_from(pull[q], weight[q], value - theta[q, j], values)
        theta[q, j] = value
    for r in range(factors):
        linear[r] += rng.standard_normal()
    solve_upper(matrix, linear)
    for r in range(factors):
        add_multiple(subjects.factor[r], -linear[r], values)
    for q in range(outcomes):
        _take_from(pull[q], weight[q], -dot(theta[q, first : first + factors], linear), values)
        for kind in range(len(entries.used)):
            weights = entries.whitening[kind, q]
            weights[subjects.trait_row[trait]] += dot(weights[first_row : first_row + factors], linear)


@kernel
def _add_term(matrix: Floats, linear: Floats, direction: Floats, curvature: float, gradient: float) -> None:
    for r in range(len(direction)):
        if direction[r] != 0:
            linear[r] += gradient * direction[r]
            add_multiple(matrix[r], curvature * direction[r], direction)


@kernel
def _draw_effect(prior: Floats, curvature: float, gradient: float, rng: Generator) -> tuple[bool, float]:
    """Draw an indicator and its ``t``, whose log likelihood is ``gradient t - curvature t**2 / 2``."""
    log_odds = inclusion_log_odds(prior)
    for included in (False, True):
        precision = curvature + prior_precision(prior, included)
        if np.isfinite(precision):
            log_odds += (gradient**2 / precision - np.log(precision)) * (0.5 if included else -0.5)
    chosen = rng.random() * (1 + np.exp(-log_odds)) < 1
    precision = curvature + prior_precision(prior, chosen)
    return chosen, gradient / precision + rng.standard_normal() / np.sqrt(precision)
