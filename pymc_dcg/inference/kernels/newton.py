"""A move of one equation's edges and coefficients with the latent weights summed out.

Latent weights pin the coefficients to where they were, so a row update moves them only part of the
way. This proposal, one Fisher-scoring step on the marginal likelihood plus noise, is close to an
independent draw. The error scale follows det(I - B0), which cancels the Jacobian: what remains is a
plain regression on each cause less the share of it that this equation's own error makes.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import (
    SPIKE,
    Equations,
    inclusion_log_prior,
    moving_columns,
    prior_precision,
    row_log_prior,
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
    project,
    solve_lower,
)
from pymc_dcg.inference.kernels.noise import SCALE, SCALE_PRIOR, Noise, information, least_scale, log_density
from pymc_dcg.inference.kernels.scales import accept, is_held, scale_log_prior
from pymc_dcg.inference.kernels.scans import choose_flips, note_odds, scan_evidence
from pymc_dcg.inference.kernels.stability import is_stable

_TRIES = 2  # on the same columns; each after the first reuses their products and the last density


class End(NamedTuple):
    """One end of the move, over the columns that take part."""

    values: Floats
    included: Flags
    response: Floats  # of each cause to this equation's error
    cross: Floats  # each cause's product with the errors


@kernel
def move_coefficients(
    equations: Equations,
    q: int,
    noise: Noise,
    errors: Floats,
    responses: Floats,
    scans: Floats,
    rng: Generator,
) -> float:
    """Move row ``q``, given column ``q`` of inv(I - B0); ``errors`` follow. Return their log density.

    ``scans`` says which indicators to try, as in ``scans.py``; with no rows, none is.
    """
    z, theta, prior, included = equations.z, equations.theta[q], equations.prior[q], equations.included[q]
    flips = choose_flips(scans, included, rng)
    for j in range(len(flips)):
        flips[j] &= np.isinf(prior[j, SPIKE])
    columns = moving_columns(equations, q, flips)
    size, score = len(columns), np.empty(len(errors))
    density = log_density(noise, errors, score)
    for a in range(1, size):  # each is settled with those before it integrated out, so the order is random
        pick = int(rng.random() * (a + 1))
        columns[a], columns[pick] = columns[pick], columns[a]
    old = End(np.empty(size), np.empty(size, np.bool_), np.empty(size), project(z, columns, errors))
    precision, log_odds = np.empty(size), np.full(size, np.inf)
    for a in range(size):
        j = columns[a]
        old.values[a], old.included[a], old.response[a] = theta[j], included[j] or not flips[j], responses[j]
        precision[a] = prior_precision(prior[j], included[j] or flips[j])
        if flips[j]:
            log_odds[a] = inclusion_log_prior(prior[j], flips[j]) + scan_evidence(scans, j)
    on_cycle, scale, scale_prior = (
        dot(old.response, old.response) > 0,
        noise.values[SCALE],
        noise.priors[SCALE_PRIOR],
    )
    if on_cycle and is_held(scale_prior):
        return density

    products, fisher = gram(z, columns, errors[:0]), information(noise)
    factor, step = _scoring_step(z, columns, products, old, errors, score, fisher / scale**2, precision)
    log_prior = row_log_prior(theta, included, prior) + scale_log_prior(scale_prior, scale)
    moved = np.empty(len(errors))
    for _ in range(_TRIES):
        new = End(np.empty(size), np.empty(size, np.bool_), np.empty(size), old.cross.copy())
        log_ratio = -density - log_prior - _propose(factor, step, log_odds, old, new, np.bool_(True), rng)
        ratio = 1 - dot(old.response, new.values) + dot(old.response, old.values)
        if not ratio * scale > least_scale(noise):
            continue
        new_included = included.copy()
        copy_into(moved, errors)
        for a in range(size):
            j, change = columns[a], new.values[a] - old.values[a]
            theta[j], new.response[a] = new.values[a], old.response[a] / ratio
            if flips[j]:
                new_included[j] = new.included[a]
                log_ratio += (np.int64(new.included[a]) - np.int64(old.included[a])) * scan_evidence(scans, j)
                note_odds(scans, j, step[size + a] - scan_evidence(scans, j))
            if change != 0:
                add_multiple(moved, -change, z[j])
                add_multiple(new.cross, -change, products[a])
        noise.values[SCALE] = new_scale = scale * ratio
        new_density = log_density(noise, moved, score)
        new_prior = row_log_prior(theta, new_included, prior) + scale_log_prior(scale_prior, new_scale)
        back = _scoring_step(z, columns, products, new, moved, score, fisher / new_scale**2, precision)
        log_ratio += new_density + new_prior + len(errors) * np.log(ratio)
        log_ratio += _propose(back[0], back[1], log_odds, new, old, np.bool_(False), rng)
        if accept(log_ratio, rng) and (not on_cycle or is_stable(equations.theta)):
            old, (factor, step), scale, density, log_prior = new, back, new_scale, new_density, new_prior
            copy_into(errors, moved)
            for j in columns:
                included[j] = new_included[j]
        noise.values[SCALE] = scale
        for a in range(size):
            theta[columns[a]] = old.values[a]
    return density


@kernel
def _scoring_step(
    z: Floats,
    columns: Ints,
    products: Floats,
    end: End,
    errors: Floats,
    score: Floats,
    fisher: float,
    precision: Floats,
) -> tuple[Floats, Floats]:
    """The Cholesky factor of the information, and the whitened step with as much spare room after it."""
    size, square, response = len(columns), dot(errors, errors), end.response
    factor, step, gradient = np.empty((size, size)), np.zeros(2 * size), project(z, columns, score)
    own_gradient = dot(errors, score)
    for a in range(size):
        for b in range(a + 1):
            own_share = response[a] * end.cross[b] + response[b] * (end.cross[a] - response[a] * square)
            factor[a, b] = fisher * (products[a, b] - own_share)
        factor[a, a] += precision[a]
        step[a] = gradient[a] - own_gradient * response[a] - precision[a] * end.values[a]
    cholesky(factor, size)
    solve_lower(factor, step[:size])
    return factor, step


@kernel
def _propose(
    factor: Floats, step: Floats, log_odds: Floats, source: End, target: End, fresh: np.bool_, rng: Generator
) -> float:
    """The log density of proposing ``target``; if ``fresh``, draw it first.

    Leaves each indicator's log odds in the second half of ``step``.
    """
    size, total = len(log_odds), 0.0
    # In few dimensions the step overshoots, which offsets rejections; in many it must fall short.
    present = 1
    for a in range(size):
        present += source.included[a]
    keep = max(-0.2, 1 - 12 / present)
    for a in range(size - 1, -1, -1):
        root, carried = factor[a, a], 0.0
        for b in range(a + 1, size):
            carried += factor[b, a] * (target.values[b] - source.values[b])
        start = source.values[a] * root - carried  # in standard errors
        step[size + a] = odds = log_odds[a] + (start + step[a]) ** 2 / 2 - np.log(root)
        if fresh:
            target.included[a] = odds > 30 or rng.random() * (1 + np.exp(-odds)) < 1
        if odds > 30 and not target.included[a]:
            return -np.inf
        if odds <= 30:
            total -= np.log1p(np.exp(-abs(odds))) + max(0.0, -odds if target.included[a] else odds)
        kept = keep if source.included[a] else 0.0
        mean, sd = (start + (1 - kept) * step[a]) / root, np.sqrt(1 - kept**2) / root
        if fresh:
            target.values[a] = mean + sd * rng.standard_normal() if target.included[a] else 0.0
        if target.included[a]:
            total -= ((target.values[a] - mean) / sd) ** 2 / 2 + np.log(sd * np.sqrt(2 * np.pi))
    return total
