"""Starting coefficients for the longitudinal model, from an ICA of the reduced form's residuals."""

import warnings

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from pymc_dcg.identifiability.stability import spectral_radius
from pymc_dcg.inference.kernels.equations import HELD, LOG_ODDS, NEEDS, SIGN, Equations
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints
from pymc_dcg.inference.kernels.noise import SCALE, Noises, information, log_density, noise_of
from pymc_dcg.inference.kernels.subjects import place_factors
from pymc_dcg.inference.visit_arrays import VisitArrays

_MOST_VISITS = 20_000  # more would sharpen the start less than the first sweeps do
_CLEAR = 3.5  # standard errors from zero


def start_equations(equations: Equations, visits: VisitArrays, within: float, rng: Generator) -> Floats:
    """Set the coefficients and latent variables to a start within the prior; return its centred errors.

    The ICA sees each regressor less ``within`` times its subject's mean.
    """
    z, theta, included, prior = equations
    subject, factors = visits.subjects.of_visit, len(visits.subjects.factor)
    if visits.cells:
        visits.cells.guess()
    ours, factor_columns = prior[..., HELD] == 0, np.arange(len(z) - 1 - factors, len(z) - 1)
    known = np.delete(np.arange(len(z)), factor_columns)
    first = rng.integers(max(1, z.shape[1] - _MOST_VISITS))
    part = slice(first, first + _MOST_VISITS)
    sample = z[known, part]
    if within:
        sample[:-1] -= within * _subject_means(sample[:-1], subject[part], 0)[:, subject[part]]
    guess = np.zeros_like(theta)
    guess[:, known] = _ica_coefficients(sample, (ours & (prior[..., LOG_ODDS] > -np.inf))[:, known], rng)
    theta[ours] = _within_prior(guess, prior)[ours]

    errors = z[: len(theta)] - theta @ z
    theta[:, -1] += errors.mean(1)
    errors -= errors.mean(1, keepdims=True)
    if factors:
        means = _subject_means(errors, subject, visits.subjects.factor.shape[1])
        sd, own = means.std(1) + 1e-9, (np.arange(factors), factor_columns)
        visits.subjects.factor[:] = means / sd[:, None]
        # A loading fitted to chance differences between very many subjects would be slow to go.
        by_chance = errors.var(1) * np.sum(1 / np.bincount(subject)[subject] ** 2) / means.shape[1]
        theta[own] = np.where(ours[own], np.sqrt(np.clip(1 - by_chance / sd**2, 1e-3, 0.5)) * sd, theta[own])
        place_factors(visits.subjects, z, visits.entries)
    included[:] = theta != 0
    return errors


def start_score(equations: Equations, noises: Noises, arrays: VisitArrays) -> float:
    """A rough log posterior of a settled start, with the factors integrated out by Laplace's method."""
    z, theta, included, prior = equations
    size, count, subjects, factor = len(theta), z.shape[1], arrays.subjects, arrays.subjects.factor
    score, precision = np.empty((size, count)), np.empty(size)
    total = arrays.cells.log_stretch() if arrays.cells else 0.0
    for q, errors in enumerate(z[:size] - theta @ z):
        noise = noise_of(noises, q)
        total += log_density(noise, errors, score[q])
        precision[q] = information(noise) / noise.values[SCALE] ** 2
    total += count * np.linalg.slogdet(np.eye(size) - theta[:, :size])[1]
    total -= np.log(count) * np.count_nonzero(included & np.isfinite(prior[..., LOG_ODDS])) / 2

    loadings, visits = (
        theta[:, -1 - len(factor) : -1],
        np.bincount(subjects.of_visit, minlength=factor.shape[1]),
    )
    strength, axes = np.linalg.eigh(loadings.T * precision @ loadings)
    pull = _subject_means(score, subjects.of_visit, len(visits)) * visits
    gradient, curvature = axes.T @ (loadings.T @ pull - factor), 1 + np.outer(strength, visits)
    return total + (gradient**2 / curvature - np.log(curvature) - factor**2).sum() / 2


def _within_prior(theta: Floats, prior: Floats) -> Floats:
    """Drop wrong signs and unmet needs, add required edges, and shrink until stable."""
    needs = prior[..., NEEDS].astype(int)
    theta[theta * prior[..., SIGN] < 0] = 0
    theta[(needs >= 0) & (np.take_along_axis(theta, needs, 1) == 0)] = 0
    lacking = (prior[..., LOG_ODDS] == np.inf) & (theta == 0)
    theta[lacking] = np.where(prior[..., SIGN] < 0, -1e-4, 1e-4)[lacking]
    theta[:, : len(theta)] *= 0.98 / max(float(spectral_radius(theta[:, : len(theta)])), 0.98)
    return theta


def _subject_means(rows: Floats, subject: Ints, subjects: int) -> Floats:
    counts = np.maximum(np.bincount(subject, minlength=subjects), 1)
    return np.array([np.bincount(subject, row, subjects) / counts for row in rows])


def _ica_coefficients(z: Floats, allowed: Flags, rng: Generator) -> Floats:
    """Unmix the residuals of the outcomes on all else, and give each outcome the row that suits it.

    A row suits an outcome if it weighs that outcome heavily and has no clear effect that the
    outcome's equation may not have, which picks the member of the class that agrees with the
    instruments. Effects that are not clear of zero are dropped.
    """
    size, count = len(allowed), z.shape[1]
    products = z @ z.T + 1e-2 * np.eye(len(z))
    inverse = np.linalg.inv(products[size:, size:])
    reduced = products[:size, size:] @ inverse
    residuals = z[:size] - reduced @ z[size:]
    covariance = residuals @ residuals.T / count + 1e-9 * np.eye(size)
    unmixing = np.diag(np.diag(covariance) ** -0.5)
    if allowed[:, :size].any() and count > len(z) + size:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Gaussian errors have no best rotation
            whitening, rotation, _ = fastica(
                residuals.T, max_iter=100, tol=1e-3, random_state=int(rng.integers(2**31))
            )
        unmixing = rotation @ whitening
        unmixing /= np.sqrt(np.diag(unmixing @ covariance @ unmixing.T))[:, None]
    rows = np.hstack([unmixing, -unmixing @ reduced])
    own_error = 1.5 * np.diag(np.linalg.inv(covariance)) / count
    clearness = np.abs(rows) / np.sqrt(np.concatenate([own_error, np.diag(inverse) + own_error @ reduced**2]))
    ruled_out = ~(allowed | np.eye(size, len(z), dtype=bool))
    cost = np.maximum(clearness**2 - _CLEAR**2, 0) @ ruled_out.T / 2 - np.log(np.abs(unmixing) + 1e-12)
    order = np.argsort(linear_sum_assignment(cost)[1])
    theta = -rows[order] / np.diag(rows[order])[:, None]
    return theta * (allowed & (clearness[order] > _CLEAR))
