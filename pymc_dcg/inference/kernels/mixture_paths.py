"""A Hamiltonian proposal for a mixture's components, on a histogram of the errors.

Overlapping components can be traded against each other along curved ridges, which a random walk
takes hundreds of steps to follow. The coordinates are the log weights, the locations and the log spreads.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats, dot
from pymc_dcg.inference.kernels.noise import (
    CONCENTRATION,
    LOC,
    LOC_SD,
    SCALE,
    SPREAD,
    SPREAD_PRIOR,
    WEIGHT,
    Noise,
    component_shares,
    mixture_terms,
)
from pymc_dcg.inference.kernels.scales import is_held, scale_prior_slope

_MOST_LEAPS = 30
_RUNAWAY = 30.0  # a momentum that only a diverging path reaches


@kernel
def follow_path(noise: Noise, points: Floats, counts: Floats, work: Floats, rng: Generator) -> float:
    """Move the components along one leapfrog path, and return the fall in kinetic energy.

    ``work`` has room for the points in a row for each component and two more.
    """
    components, total, first, second = noise.components, 0.0, 0.0, 0.0
    for i in range(len(points)):
        total += counts[i]
        first += counts[i] * points[i]
        second += counts[i] * points[i] ** 2
    width = np.sqrt(max(second / total - (first / total) ** 2, 0.0)) / noise.values[SCALE]
    # Steps are now and then far shorter, for shapes with sharp features.
    step = min(0.3, 2 / np.sqrt(total)) * np.exp(-0.6 * rng.standard_exponential())
    strides = (1.3 * step, 0.3 * width * step, 0.0 if is_held(noise.priors[SPREAD_PRIOR]) else step)
    momentum, slope = np.empty(components.shape), np.empty(components.shape)
    for row, k in np.ndindex(components.shape):
        momentum[row, k] = rng.standard_normal()
    before = dot(momentum.ravel(), momentum.ravel())
    leaps = min(_MOST_LEAPS, int(2 + 0.7 * np.sqrt(total)))
    for leap in range(leaps + 1):
        _fill_slope(noise, points, counts, total, work, slope)
        for row, k in np.ndindex(components.shape):
            momentum[row, k] += strides[row] * slope[row, k] * (1.0 if 0 < leap < leaps else 0.5)
            if not abs(momentum[row, k]) < _RUNAWAY:
                return -np.inf
            if leap == leaps:
                continue
            if row == LOC:
                components[row, k] += strides[row] * momentum[row, k]
            else:
                components[row, k] *= np.exp(strides[row] * momentum[row, k])
        weights = 0.0
        for k in range(components.shape[1]):
            weights += components[WEIGHT, k]
        for k in range(components.shape[1]):
            components[WEIGHT, k] /= weights
    return (before - dot(momentum.ravel(), momentum.ravel())) / 2


@vector_kernel
def _fill_slope(
    noise: Noise, points: Floats, counts: Floats, total: float, work: Floats, slope: Floats
) -> None:
    """The gradient of the log posterior, where the ``counts`` add up to ``total``."""
    components, scale, concentration = noise.components, noise.values[SCALE], noise.settings[CONCENTRATION]
    terms, sums = mixture_terms(scale, components), work[-1]
    component_shares(terms, points, work, sums, work[-2])
    for i in range(len(points)):
        sums[i] = counts[i] / sums[i]
    for k in range(len(terms)):
        count = first = second = 0.0
        for i in range(len(points)):
            members, distance = work[k, i] * sums[i], points[i] - terms[k, 1]
            count += members
            first += members * distance
            second += members * distance**2
        expected = components[WEIGHT, k] * (total + len(terms) * concentration)
        slope[WEIGHT, k] = count + concentration - expected
        slope[LOC, k] = scale * first * terms[k, 2] - components[LOC, k] / noise.settings[LOC_SD] ** 2
        prior_slope = scale_prior_slope(noise.priors[SPREAD_PRIOR], components[SPREAD, k])
        slope[SPREAD, k] = second * terms[k, 2] - count + prior_slope
