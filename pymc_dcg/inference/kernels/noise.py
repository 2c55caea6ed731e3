"""The error densities, with every per-observation latent variable summed out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats, Ints, copy_into, dot

MIXTURE, LAPLACE, STUDENT_T = 0, 1, 2
# The columns of Noise.values, then of Noise.settings, then the rows of Noise.components and Noise.priors.
SCALE, DF, GAUSSIAN = 0, 1, 2
FLOOR, GAUSSIAN_LOG_ODDS, CONCENTRATION, LOC_SD = 0, 1, 2, 3
WEIGHT, LOC, SPREAD = 0, 1, 2
SCALE_PRIOR, DF_PRIOR, SPREAD_PRIOR = 0, 1, 2

BLOCK = 128  # few enough that a product of this many mixture sums cannot overflow
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_POWER = tuple(Chebyshev.interpolate(np.exp2, 8, (-0.5, 0.5)).convert(kind=Polynomial).coef)  # of 2**x


class Noise(NamedTuple):
    """One equation's errors: its scale times a Laplace, a Student t, a Gaussian or a Gaussian mixture."""

    family: int
    values: Floats  # scale, degrees of freedom, and 1 where a mixture is switched to one Gaussian
    components: Floats  # (weight | loc | spread, component), the last two in units of the scale
    settings: Floats  # the least sd of a component, and the mixture's hyperparameters
    priors: Floats  # (scale | df | spread, 4), as in scales.py


class Noises(NamedTuple):
    """The fields of :class:`Noise`, stacked over equations. Equal ``group`` means equal priors."""

    family: Ints
    values: Floats
    components: Floats
    settings: Floats
    priors: Floats
    group: Ints


@kernel
def noise_of(noises: Noises, q: int) -> Noise:
    """A view of one equation's noise; writing to it writes to ``noises``."""
    return Noise(
        noises.family[q], noises.values[q], noises.components[q], noises.settings[q], noises.priors[q]
    )


@kernel
def copy_of(noise: Noise) -> Noise:
    return Noise(noise.family, noise.values.copy(), noise.components.copy(), noise.settings, noise.priors)


@kernel
def assign(noise: Noise, source: Noise) -> None:
    copy_into(noise.values, source.values)
    for row in range(3):
        copy_into(noise.components[row], source.components[row])


@kernel
def is_mixed(noise: Noise) -> bool:
    """Whether the errors now follow the mixture's components."""
    return noise.family == MIXTURE and noise.values[GAUSSIAN] == 0


@kernel
def least_scale(noise: Noise) -> float:
    """The scale at which the narrowest component reaches the floor that tied values call for."""
    least = 0.0
    if is_mixed(noise):
        for spread in noise.components[SPREAD]:
            least = max(least, noise.settings[FLOOR] / spread)
    return least


@kernel
def shape_moments(noise: Noise) -> tuple[float, float]:
    """The mean and the width of the errors, in units of the scale."""
    if noise.family == STUDENT_T:
        return 0.0, 1 + 0.7 / noise.values[DF]  # follows the quartiles, as the variance may not exist
    if not is_mixed(noise):
        return 0.0, 1.0
    weight, loc, spread = noise.components[WEIGHT], noise.components[LOC], noise.components[SPREAD]
    mean, variance = dot(weight, loc), 0.0
    for k in range(len(weight)):
        variance += weight[k] * ((loc[k] - mean) ** 2 + spread[k] ** 2)
    return mean, np.sqrt(variance)


@kernel
def log_density(noise: Noise, errors: Floats, score: Floats) -> float:
    """Return the errors' summed log density, and fill ``score`` with minus its derivatives."""
    scale = noise.values[SCALE]
    if noise.family == LAPLACE:
        return _laplace(scale, errors, score)
    if noise.family == STUDENT_T:
        return _student_t(scale, noise.values[DF], errors, score)
    if is_mixed(noise):
        return _mixture(scale, noise.components, errors, score)
    return _gaussian(scale, errors, score)


@kernel
def information(noise: Noise) -> float:
    """The Fisher information of one error about its location, in units of the scale; it shapes proposals."""
    if noise.family == STUDENT_T:
        return (noise.values[DF] + 1) / (noise.values[DF] + 3)
    if not is_mixed(noise):
        return 1.0
    components, size = noise.components, len(_NODES)
    points = np.empty(components.shape[1] * size)
    for i in range(len(points)):
        points[i] = components[LOC, i // size] + components[SPREAD, i // size] * _NODES[i % size]
    score, total = np.empty(len(points)), 0.0
    _mixture(1.0, components, points, score)
    for i in range(len(points)):
        total += components[WEIGHT, i // size] * _NODE_WEIGHTS[i % size] * score[i] ** 2
    return total / np.sqrt(2 * np.pi)


@vector_kernel
def _gaussian(scale: float, errors: Floats, score: Floats) -> float:
    total, precision = 0.0, 1 / scale**2
    for i in range(len(errors)):
        score[i] = errors[i] * precision
        total += errors[i] * errors[i]
    return -total * precision / 2 - len(errors) * (np.log(scale) + _LOG_ROOT_TWO_PI)


@vector_kernel
def _laplace(scale: float, errors: Floats, score: Floats) -> float:
    total, rate = 0.0, 1 / scale
    for i in range(len(errors)):
        score[i] = rate if errors[i] > 0 else -rate
        total += abs(errors[i])
    return -total * rate - len(errors) * np.log(2 * scale)


@vector_kernel
def _student_t(scale: float, df: float, errors: Floats, score: Floats) -> float:
    total, rate = 0.0, 1 / (df * scale**2)
    for start in range(0, len(errors), 16):  # one logarithm for each product of 16
        part, out, product = errors[start : start + 16], score[start : start + 16], 1.0
        for i in range(len(part)):
            factor = 1 + rate * part[i] * part[i]
            out[i] = (df + 1) * rate * part[i] / factor
            product *= factor
        total += np.log(product)
    constant = math.lgamma((df + 1) / 2) - math.lgamma(df / 2) + np.log(rate / np.pi) / 2
    return len(errors) * constant - (df + 1) / 2 * total


@vector_kernel
def _mixture(scale: float, components: Floats, errors: Floats, score: Floats) -> float:
    terms = mixture_terms(scale, components)
    shares, sums, peaks = np.empty((len(terms), BLOCK)), np.empty(BLOCK), np.empty(BLOCK)
    total = -len(errors) * _LOG_ROOT_TWO_PI
    for start in range(0, len(errors), BLOCK):
        part, out = errors[start : start + BLOCK], score[start : start + BLOCK]
        component_shares(terms, part, shares, sums, peaks)
        for i in range(len(part)):
            out[i] = 0.0
        for k in range(len(terms)):
            centre, precision = terms[k, 1], terms[k, 2]
            for i in range(len(part)):
                out[i] += shares[k, i] * (part[i] - centre) * precision
        product = 1.0
        for i in range(len(part)):
            out[i] /= sums[i]
            product *= sums[i]
            total += peaks[i]
        total += np.log(product)
    return total


@kernel
def mixture_terms(scale: float, components: Floats) -> Floats:
    """Each component's log height, centre and precision."""
    terms = np.empty((components.shape[1], 3))
    for k in range(len(terms)):
        sd = scale * components[SPREAD, k]
        terms[k, 0] = np.log(max(components[WEIGHT, k], 1e-300) / sd)
        terms[k, 1] = scale * components[LOC, k]
        terms[k, 2] = 1 / sd**2
    return terms


@vector_kernel
def component_shares(terms: Floats, errors: Floats, shares: Floats, sums: Floats, peaks: Floats) -> None:
    """For each error, fill in each component's density over the largest, their sum, and the log largest."""
    count = len(errors)
    for i in range(count):
        sums[i], peaks[i] = 0.0, -1e300
    for k in range(len(terms)):
        height, centre, half_precision = terms[k, 0], terms[k, 1], terms[k, 2] / 2
        for i in range(count):
            value = shares[k, i] = height - half_precision * (errors[i] - centre) ** 2
            # Without the idle bound this compiles to a masked store, which some processors run slowly.
            peaks[i] = min(max(value, peaks[i]), 1e300)
    for k in range(len(terms)):
        for i in range(count):
            value = shares[k, i] = _exp(shares[k, i] - peaks[i])
            sums[i] += value


@vector_kernel
def _exp(x: float) -> float:
    """``exp(x)`` for ``x <= 0``, to 1e-12. Unlike the C library's, it vectorises."""
    x = max(x / np.log(2.0), -300.0)
    twos, c = np.rint(x), _POWER
    r = x - twos
    square = r * r
    even = c[0] + square * (c[2] + square * (c[4] + square * (c[6] + square * c[8])))
    odd = c[1] + square * (c[3] + square * (c[5] + square * c[7]))
    # Adding 2**52 leaves the integer in the low bits, from where it is shifted into the exponent.
    bits = np.float64(twos + (2.0**52 + 1023)).view(np.int64)
    return (even + r * odd) * np.int64(bits << 52).view(np.float64)
