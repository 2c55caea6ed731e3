"""A move of one equation's non-zero coefficients with the latent weights summed out.

Latent weights pin the coefficients to where they were, so a row update moves them only part of the
way. This proposal, one Fisher-scoring step on the marginal likelihood plus noise, is close to an
independent draw. The error scale follows det(I - B0), which cancels the Jacobian: what remains is a
plain regression on each cause less the share of it that this equation's own error makes.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import Equations, has_its_signs, moving_columns, prior_precision
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import (
    Floats,
    add_multiple,
    cholesky,
    copy_into,
    dot,
    gram,
    project,
    solve_lower,
    solve_upper,
)
from pymc_dcg.inference.kernels.noise import SCALE, SCALE_PRIOR, Noise, information, least_scale, log_density
from pymc_dcg.inference.kernels.scales import accept, is_held, scale_log_prior
from pymc_dcg.inference.kernels.stability import is_stable


@kernel
def move_coefficients(
    equations: Equations, q: int, noise: Noise, errors: Floats, all_responses: Floats, rng: Generator
) -> float:
    """Move the coefficients, given column ``q`` of inv(I - B0); ``errors`` follow. Return their log density."""
    z, theta, count = equations.z, equations.theta[q], len(errors)
    columns = moving_columns(equations, q, np.zeros(len(theta), np.bool_))
    size, score = len(columns), np.empty(count)
    density = log_density(noise, errors, score)
    values, precision, response = np.empty(size), np.empty(size), np.empty(size)
    for a in range(size):
        j = columns[a]
        values[a], response[a] = theta[j], all_responses[j]
        precision[a] = prior_precision(equations.prior[q, j], equations.included[q, j])
    on_cycle, scale, scale_prior = dot(response, response) > 0, noise.values[SCALE], noise.priors[SCALE_PRIOR]
    if on_cycle and is_held(scale_prior):
        return density

    # Both ends' proposals come from the products of the causes and the errors.
    products, fisher = gram(z, columns, errors[:0]), information(noise)
    cross, square = project(z, columns, errors), dot(errors, errors)
    gradient = project(z, columns, score)
    add_multiple(gradient, -dot(errors, score), response)
    factor, log_det = _scoring_step(
        products, cross, square, response, fisher / scale**2, values, precision, gradient
    )
    # In many dimensions a full step is seldom accepted, so keep part of the old draw.
    keep = max(0.0, 1 - 10 / size) if size else 0.0
    change, log_ratio = np.empty(size), -log_det - density
    for a in range(size):
        normal = rng.standard_normal()
        change[a] = (1 - keep) * gradient[a] + np.sqrt(1 - keep**2) * normal
        log_ratio += normal**2 / 2
    solve_upper(factor, change)
    ratio = 1 - dot(response, change)
    if not ratio * scale > least_scale(noise):
        return density

    before, moved = theta.copy(), errors.copy()
    for a in range(size):
        log_ratio -= precision[a] * change[a] * (values[a] + change[a] / 2)
        theta[columns[a]] = values[a] = values[a] + change[a]
        add_multiple(moved, -change[a], z[columns[a]])
        add_multiple(cross, -change[a], products[a])
        response[a] /= ratio
    noise.values[SCALE] = scale * ratio
    new_density = log_density(noise, moved, score)
    log_ratio += new_density + count * np.log(ratio)
    log_ratio += scale_log_prior(scale_prior, scale * ratio) - scale_log_prior(scale_prior, scale)

    gradient = project(z, columns, score)
    add_multiple(gradient, -dot(moved, score), response)
    fisher /= (scale * ratio) ** 2
    factor, log_det = _scoring_step(
        products, cross, dot(moved, moved), response, fisher, values, precision, gradient
    )
    log_ratio += log_det
    for a in range(size):
        back = (1 - keep) * gradient[a]
        for b in range(a, size):
            back += factor[b, a] * change[b]
        log_ratio -= back**2 / (2 * (1 - keep**2))
    allowed = accept(log_ratio, rng) and has_its_signs(theta, equations.prior[q])
    if allowed and (not on_cycle or is_stable(equations.theta)):
        copy_into(errors, moved)
        return new_density
    copy_into(theta, before)
    noise.values[SCALE] = scale
    return density


@kernel
def _scoring_step(
    products: Floats,
    cross: Floats,
    square: float,
    response: Floats,
    fisher: float,
    values: Floats,
    precision: Floats,
    gradient: Floats,
) -> tuple[Floats, float]:
    """Factor the information, and turn the likelihood's ``gradient`` into the whitened step."""
    size = len(values)
    factor = np.empty((size, size))
    for a in range(size):
        for b in range(a + 1):
            own_share = response[a] * cross[b] + response[b] * (cross[a] - response[a] * square)
            factor[a, b] = fisher * (products[a, b] - own_share)
        factor[a, a] += precision[a]
        gradient[a] -= precision[a] * values[a]
    log_det = cholesky(factor, size)
    solve_lower(factor, gradient)
    return factor, log_det
