"""A move of the errors' shape with the latent weights summed out.

Where mixture components overlap, labels pin the shape so that it takes hundreds of sweeps to
change. Here a long random walk runs on a histogram of the errors, at a small part of the cost, and
one test on the errors themselves makes it exact. The errors' mean and width stay put throughout.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats, copy_into
from pymc_dcg.inference.kernels.noise import (
    BLOCK,
    DF,
    DF_PRIOR,
    GAUSSIAN,
    GAUSSIAN_LOG_ODDS,
    LAPLACE,
    LOC,
    SCALE,
    SCALE_PRIOR,
    SPREAD,
    SPREAD_PRIOR,
    STUDENT_T,
    WEIGHT,
    Noise,
    assign,
    component_shares,
    copy_of,
    is_mixed,
    log_density,
    mixture_terms,
    shape_moments,
)
from pymc_dcg.inference.kernels.noise_updates import noise_log_prior
from pymc_dcg.inference.kernels.scales import accept, is_held

_BINS = 32  # of two points each, which must fit in one BLOCK
_SHARE = 0.25  # of the calls that move: one long walk is worth more than several short ones


@kernel
def reshape_noise(
    noise: Noise, errors: Floats, density: float, intercept: float, intercept_precision: float, rng: Generator
) -> float:
    """Move the shape, and return the intercept that keeps the errors' mean; ``errors`` follow it.

    ``density`` is the errors' log density now. An infinite ``intercept_precision`` says that there
    is no intercept to move.
    """
    if noise.family == LAPLACE or rng.random() > _SHARE:
        return intercept
    points, counts = _histogram(errors)
    work = np.empty((noise.components.shape[1] + 3, BLOCK))
    current, proposal, shift = copy_of(noise), copy_of(noise), 0.0
    first_fit = fit = _binned_log_density(current, points, counts, shift, work)
    prior = noise_log_prior(current) - _intercept_cost(intercept, intercept_precision)
    for _ in range(8 if noise.family == STUDENT_T else min(60, 10 + len(errors) // 40)):
        assign(proposal, current)
        if not _propose_shape(proposal, len(errors), rng):
            continue
        (mean, width), (new_mean, new_width), new_shift = (
            shape_moments(current),
            shape_moments(proposal),
            shift,
        )
        if not is_held(noise.priors[SCALE_PRIOR]):
            proposal.values[SCALE] *= width / new_width
        if np.isfinite(intercept_precision):
            new_shift += current.values[SCALE] * mean - proposal.values[SCALE] * new_mean
        new_prior = noise_log_prior(proposal) - _intercept_cost(intercept + new_shift, intercept_precision)
        new_fit = _binned_log_density(proposal, points, counts, new_shift, work)
        if accept(new_fit + new_prior - fit - prior, rng):
            assign(current, proposal)
            shift, fit, prior = new_shift, new_fit, new_prior
    shifted = np.empty(len(errors))
    for i in range(len(errors)):
        shifted[i] = errors[i] - shift
    if not accept(log_density(current, shifted, np.empty(len(errors))) - density - (fit - first_fit), rng):
        return intercept
    assign(noise, current)
    copy_into(errors, shifted)
    return intercept + shift


@kernel
def _intercept_cost(intercept: float, precision: float) -> float:
    return precision * intercept**2 / 2 if np.isfinite(precision) else 0.0


@vector_kernel
def _histogram(errors: Floats) -> tuple[Floats, Floats]:
    """Two points for each bin, with the mean and the variance of its errors. Bins widen towards the tails."""
    mean = size = 0.0
    for i in range(len(errors)):
        mean += errors[i] / len(errors)
    for i in range(len(errors)):
        size += abs(errors[i] - mean) / len(errors)
    sums = np.zeros((_BINS + 1, 3))
    for i in range(len(errors)):
        x = errors[i] - mean
        slot = np.uint32(_BINS / 2 * (1 + x / (abs(x) + 2 * size + 1e-300)))
        sums[slot, 0] += 1
        sums[slot, 1] += x
        sums[slot, 2] += x * x
    points, counts, filled = np.empty(2 * len(sums)), np.empty(2 * len(sums)), 0
    for place in range(_BINS + 1):
        count = sums[place, 0]
        if count > 0:
            centre = sums[place, 1] / count
            sd = np.sqrt(max(0.0, sums[place, 2] / count - centre**2))
            points[filled], points[filled + 1] = mean + centre - sd, mean + centre + sd
            counts[filled] = counts[filled + 1] = count / 2
            filled += 2
    return points[:filled], counts[:filled]


@vector_kernel
def _binned_log_density(noise: Noise, points: Floats, counts: Floats, shift: float, work: Floats) -> float:
    """Up to a constant, that of the histogram moved down by ``shift``."""
    scale, df, total = noise.values[SCALE], noise.values[DF], 0.0
    moved, sums = work[-1, : len(points)], work[-2, : len(points)]
    for i in range(len(points)):
        moved[i] = points[i] - shift
    if noise.family == STUDENT_T:
        height = log_density(noise, np.zeros(1), sums[:1])
        for i in range(len(points)):
            total += counts[i] * (height - (df + 1) / 2 * np.log1p((moved[i] / scale) ** 2 / df))
    elif is_mixed(noise):
        component_shares(mixture_terms(scale, noise.components), moved, work, sums, work[-3])
        for i in range(len(points)):
            total += counts[i] * (work[-3, i] + np.log(sums[i]))
    else:
        for i in range(len(points)):
            total -= counts[i] * (np.log(scale) + (moved[i] / scale) ** 2 / 2)
    return total


@kernel
def _propose_shape(noise: Noise, count: int, rng: Generator) -> bool:
    """Take a symmetric step of a random size, or return False if there is none to take."""
    step = min(1.0, 5 / np.sqrt(count) * np.exp(rng.standard_normal()))
    if noise.family == STUDENT_T:
        if not is_held(noise.priors[DF_PRIOR]) and rng.random() < 0.5:
            noise.values[DF] *= np.exp(step * rng.standard_normal())
        elif not is_held(noise.priors[SCALE_PRIOR]):
            noise.values[SCALE] *= np.exp(0.3 * step * rng.standard_normal())
        return True
    if rng.random() < 0.1:
        noise.values[GAUSSIAN] = 1 - noise.values[GAUSSIAN]
        return bool(np.isfinite(noise.settings[GAUSSIAN_LOG_ODDS]))
    # One or two components change; a slow direction usually trades one against another.
    weight = noise.components[WEIGHT]
    for _ in range(1 + (rng.random() < 0.5)):
        k = int(rng.random() * len(weight))
        growth = weight[k] * np.expm1(2 * step * rng.standard_normal())
        weight[k] += growth
        for other in range(len(weight)):
            weight[other] /= 1 + growth
        noise.components[LOC, k] += 0.7 * step * rng.standard_normal()
        if not is_held(noise.priors[SPREAD_PRIOR]):
            noise.components[SPREAD, k] *= np.exp(0.7 * step * rng.standard_normal())
    return is_mixed(noise)
