"""Starting coefficients for the longitudinal model, from an ICA of the reduced form's residuals."""

import warnings

import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints

_MOST_VISITS = 20_000  # more would sharpen the start less than the first sweeps do
_CLEAR = 3.5  # standard errors from zero


def sample_visits(z: Floats, subject: Ints, within: float, rng: Generator) -> Floats:
    """A copy of the regressors, cut to a bounded size, less ``within`` times each subject's means."""
    start = rng.integers(max(1, z.shape[1] - _MOST_VISITS))
    z, subject = z[:, start : start + _MOST_VISITS].copy(), subject[start : start + _MOST_VISITS]
    if within:
        z[:-1] -= within * subject_means(z[:-1], subject)[:, subject]
    return z


def subject_means(rows: Floats, subject: Ints, subjects: int = 0) -> Floats:
    counts = np.maximum(np.bincount(subject, minlength=subjects), 1)
    return np.array([np.bincount(subject, row, subjects) / counts for row in rows])


def ica_coefficients(z: Floats, allowed: Flags, rng: Generator) -> Floats:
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
    ruled_out = ~(allowed | np.eye(*allowed.shape, dtype=bool))
    cost = np.maximum(clearness**2 - _CLEAR**2, 0) @ ruled_out.T / 2 - np.log(np.abs(unmixing) + 1e-12)
    order = np.argsort(linear_sum_assignment(cost)[1])
    theta = -rows[order] / np.diag(rows[order])[:, None]
    return theta * (allowed & (clearness[order] > _CLEAR))


def make_stable(theta: Floats) -> None:
    """Shrink the instantaneous effects until they are stable."""
    radius = np.abs(np.linalg.eigvals(theta[:, : len(theta)])).max()
    theta[:, : len(theta)] *= 0.98 / max(radius, 0.98)
