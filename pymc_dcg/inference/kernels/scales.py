"""Priors of positive numbers, and draws of a scale from sums of the values that it scales.

A prior is four numbers ``(a, b, p, c)``: the log density of ``t = log(x)`` is
``a t + b exp(p t) + c t**2``. That covers the gamma, inverse-gamma, half-normal, exponential and
log-normal laws. NaN marks a number that the kernels must leave alone.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats


@kernel
def is_held(prior: Floats) -> bool:
    return bool(np.isnan(prior[0]))


@kernel
def scale_log_prior(prior: Floats, value: float) -> float:
    """The log density of ``log(value)``, up to a constant."""
    if is_held(prior):
        return 0.0
    t = np.log(value)
    return prior[0] * t + prior[1] * np.exp(prior[2] * t) + prior[3] * t * t


@kernel
def scale_prior_slope(prior: Floats, value: float) -> float:
    """The derivative of :func:`scale_log_prior` by ``log(value)``."""
    if is_held(prior):
        return 0.0
    t = np.log(value)
    return prior[0] + prior[1] * prior[2] * np.exp(prior[2] * t) + 2 * prior[3] * t


@kernel
def draw_scale(
    value: float, prior: Floats, count: float, square: float, linear: float, floor: float, rng: Generator
) -> float:
    """Slice-sample ``s >= floor`` under the likelihood ``s**-count exp(linear / s - square / (2 s**2))``."""
    if is_held(prior):
        return value
    level = _log_target(value, prior, count, square, linear) - rng.standard_exponential()
    width = 6 / np.sqrt(1 + count)
    low = -width * rng.random()
    high = low + width
    left = int(40 * rng.random())
    right = 39 - left
    while left > 0 and _log_target(value * np.exp(low), prior, count, square, linear) > level:
        low, left = low - width, left - 1
    while right > 0 and _log_target(value * np.exp(high), prior, count, square, linear) > level:
        high, right = high + width, right - 1
    for _ in range(100):
        shift = low + (high - low) * rng.random()
        proposal = value * np.exp(shift)
        if proposal >= floor and _log_target(proposal, prior, count, square, linear) > level:
            return proposal
        if shift < 0:
            low = shift
        else:
            high = shift
    return value


@kernel
def _log_target(value: float, prior: Floats, count: float, square: float, linear: float) -> float:
    return scale_log_prior(prior, value) - count * np.log(value) + (linear - square / (2 * value)) / value


@kernel
def indicator_log_prior(log_odds: float, on: bool | np.bool_) -> float:
    """Up to a constant; infinite odds rule one state out."""
    if np.isinf(log_odds):
        return 0.0 if on == (log_odds > 0) else -np.inf
    return log_odds if on else 0.0


@kernel
def accept(log_ratio: float, rng: Generator) -> bool:
    """The Metropolis test; NaN fails it."""
    return log_ratio > -rng.standard_exponential()


@kernel
def draw_scales(values: Floats, prior: Floats, counts: Floats, squares: Floats, rng: Generator) -> Floats:
    """Redraw many sds, each of some normal values with the given count and sum of squares."""
    drawn = np.empty(len(values))
    for i in range(len(values)):
        drawn[i] = draw_scale(values[i], prior, counts[i], squares[i], 0.0, 0.0, rng)
    return drawn


@kernel
def overrelaxed_change(gradient: float, curvature: float, normal: float) -> float:
    """A step that keeps a Gaussian conditional but throws the value past its mean (Adler, 1981).

    That carries a latent variable along the ridges that it shares with the coefficients.
    """
    keep = -0.7
    return ((1 - keep) * gradient + normal * np.sqrt((1 - keep**2) * curvature)) / curvature
