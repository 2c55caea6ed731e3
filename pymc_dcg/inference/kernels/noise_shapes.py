"""A move of the errors' shape with the latent weights summed out.

Where mixture components overlap, labels pin the shape so that it takes hundreds of sweeps to
change. Here a few moves run on a histogram of the errors, at a small part of the cost, and one test
on the errors themselves makes them exact.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats, copy_into
from pymc_dcg.inference.kernels.mixture_paths import follow_path
from pymc_dcg.inference.kernels.noise import (
    BLOCK,
    DF,
    DF_PRIOR,
    GAUSSIAN,
    GAUSSIAN_LOG_ODDS,
    LAPLACE,
    LOC,
    LOC_SD,
    SCALE,
    SCALE_PRIOR,
    STUDENT_T,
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
_STUDENT_SHARE = 0.25  # of the calls that move a Student t, whose shape is quick to mix


@kernel
def reshape_noise(
    noise: Noise, errors: Floats, density: float, intercept: float, intercept_precision: float, rng: Generator
) -> float:
    """Move the shape, and return the intercept that keeps the errors' mean; ``errors`` follow it.

    ``density`` is the errors' log density now. An infinite ``intercept_precision`` says that there
    is no intercept to move.
    """
    if noise.family == LAPLACE or (noise.family == STUDENT_T and rng.random() > _STUDENT_SHARE):
        return intercept
    points, counts = _histogram(errors)
    work = np.empty((noise.components.shape[1] + 2, BLOCK))
    current, proposal, shift = copy_of(noise), copy_of(noise), 0.0
    first_fit = fit = _binned_log_density(current, points, counts, work)
    prior = noise_log_prior(current) - _intercept_cost(intercept, intercept_precision)
    steps, moved = 9 if noise.family == STUDENT_T else 5, np.empty(len(points))
    for step in range(steps):
        assign(proposal, current)
        change = log_ratio = 0.0
        if step == steps // 2 and is_mixed(current):  # in the middle, so that the whole is reversible
            log_ratio = follow_path(proposal, points, counts, work, rng)
        elif _propose_shape(proposal, len(errors), rng):
            (mean, width), (new_mean, new_width) = shape_moments(current), shape_moments(proposal)
            if not is_held(noise.priors[SCALE_PRIOR]):
                proposal.values[SCALE] *= width / new_width
            if np.isfinite(intercept_precision):
                change = current.values[SCALE] * mean - proposal.values[SCALE] * new_mean
        else:
            continue
        for i in range(len(points)):
            moved[i] = points[i] - change
        new_prior = noise_log_prior(proposal) - _intercept_cost(
            intercept + shift + change, intercept_precision
        )
        new_fit = _binned_log_density(proposal, moved, counts, work)
        if accept(log_ratio + new_fit + new_prior - fit - prior, rng):
            assign(current, proposal)
            points, moved, shift, fit, prior = moved, points, shift + change, new_fit, new_prior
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
def _binned_log_density(noise: Noise, points: Floats, counts: Floats, work: Floats) -> float:
    """Up to a constant, that of the histogram."""
    scale, df, total = noise.values[SCALE], noise.values[DF], 0.0
    sums = work[-1]
    if noise.family == STUDENT_T:
        height = log_density(noise, np.zeros(1), sums[:1])
        for i in range(len(points)):
            total += counts[i] * (height - (df + 1) / 2 * np.log1p((points[i] / scale) ** 2 / df))
    elif is_mixed(noise):
        component_shares(mixture_terms(scale, noise.components), points, work, sums, work[-2])
        for i in range(len(points)):
            total += counts[i] * (work[-2, i] + np.log(sums[i]))
    else:
        for i in range(len(points)):
            total -= counts[i] * (np.log(scale) + (points[i] / scale) ** 2 / 2)
    return total


@kernel
def _propose_shape(noise: Noise, count: int, rng: Generator) -> bool:
    """Take a symmetric step, which the scale and the intercept then offset. False if there is none."""
    if noise.family == STUDENT_T:
        step = min(1.0, 5 / np.sqrt(count) * np.exp(rng.standard_normal()))
        if not is_held(noise.priors[DF_PRIOR]) and rng.random() < 0.5:
            noise.values[DF] *= np.exp(step * rng.standard_normal())
        elif not is_held(noise.priors[SCALE_PRIOR]):
            noise.values[SCALE] *= np.exp(0.3 * step * rng.standard_normal())
        return True
    if rng.random() < 0.5:
        noise.values[GAUSSIAN] = 1 - noise.values[GAUSSIAN]
        return bool(np.isfinite(noise.settings[GAUSSIAN_LOG_ODDS]))
    slide = 0.7 * noise.settings[LOC_SD] * rng.standard_normal()
    for k in range(noise.components.shape[1]):
        noise.components[LOC, k] += slide
    return True
