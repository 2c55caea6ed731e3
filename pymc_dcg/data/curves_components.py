"""Functional principal components, pooled over variables, and the number of them to call causal."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from pymc_dcg.data.curves import FEWEST_LOCATIONS, Curves
from pymc_dcg.data.curves_splines import Projections, constant_curves, project, roughness

_USUAL_SPLINES = 20
EXPLAINED = 0.9
# A component with less of the variance than this is not tested for links between variables.
NEGLIGIBLE = 0.01
_LINK_LEVEL = 0.002  # the chance of finding a link in a component that has none
_EM_STEPS = 20


@dataclass(frozen=True)
class Components:
    """Principal components of the smoothed curves, each variable in units of its own spread."""

    mean: np.ndarray  # (variable, spline), in the user's units
    spread: np.ndarray  # (variable,) root mean square distance of the smooth curves from their mean
    basis: np.ndarray  # (spline, component), by falling variance
    share: np.ndarray  # (component,) of the smooth curves' variance
    scores: np.ndarray  # (variable, component, subject); 0 for a missing curve
    noise: np.ndarray  # (variable,) measurement variance

    def count_explaining(self, share: float = EXPLAINED) -> int:
        """Return the fewest components that explain this share of the variance."""
        return int(np.searchsorted(np.cumsum(self.share)[:-1], share)) + 1

    def count_linked(self) -> int:
        """Return the number of the last component that clearly correlates between variables, or 0."""
        present = self.scores.any(axis=1).astype(float)
        # Ranks keep heavy tails from passing as links, and a pair counts only subjects with both curves.
        ranks = stats.rankdata(np.where(present[:, None], self.scores, np.nan), axis=2, nan_policy="omit")
        ranks = np.nan_to_num(ranks - np.nanmean(ranks, axis=2, keepdims=True))
        squares = ranks**2 @ present.T + np.finfo(float).eps  # (variable, component, other variable)
        freedom, other = np.maximum(present @ present.T - 2, 0.01), ~np.eye(len(ranks), dtype=bool)
        for count in range(np.count_nonzero(self.share >= NEGLIGIBLE), 0, -1):
            products = ranks[:, :count] @ ranks[:, count - 1].T
            shared = products**2 / squares[:, :count] / squares[:, count - 1].T[:, None]
            p_value = stats.beta.sf(shared.max(axis=1), 0.5, freedom / 2)[other]
            if p_value.min() * p_value.size * count < _LINK_LEVEL:
                return count
        return 0


def count_locations(curves: Curves) -> int:
    """Return the number of distinct sampling locations, over all curves."""
    return np.unique(curves.location.round(9)).size


def default_splines(curves: Curves) -> int:
    """Return a number of splines that leaves enough points to tell a curve from its noise."""
    supported = min(count_locations(curves) // 2, curves.counts.sum(axis=0).min() // 10)
    return int(np.clip(supported, FEWEST_LOCATIONS, _USUAL_SPLINES))


def principal_components(curves: Curves, splines: int) -> Components:
    """Fit a mean for each variable and one covariance for all, so that any grid will do."""
    variable, points = curves.variable, curves.counts.sum(axis=0)
    level = np.bincount(variable, curves.value) / points
    scale = np.sqrt(np.bincount(variable, (curves.value - level[variable]) ** 2) / points)
    mean = constant_curves(level, splines)
    # The second pass pools variables by how much subjects differ, whatever the size of the mean curve.
    for _ in range(2):
        centre, coefficients, second_moments, noise = _smooth(project(curves, mean, scale))
        spread = np.sqrt(np.trace(second_moments, axis1=1, axis2=2))
        mean, scale = mean + centre * scale[:, None], scale * spread
    variance, basis = np.linalg.eigh((second_moments / spread[:, None, None] ** 2).mean(axis=0))
    variance, basis = variance[::-1], basis[:, ::-1]
    scores = coefficients @ basis / spread[:, None, None] * (curves.counts.T > 0)[..., None]
    return Components(
        mean, scale, basis, variance / variance.sum(), scores.transpose(0, 2, 1), noise / spread**2
    )


def _smooth(data: Projections) -> tuple[np.ndarray, ...]:
    """Return by EM the mean curves, each curve less its mean, and each variable's covariance and noise."""
    variables, subjects, splines = data.moment.shape
    mean, noise = np.zeros((variables, splines)), np.full(variables, 0.1)
    coefficients, bending, penalty = np.empty_like(data.moment), roughness(splines), np.full(variables, 1e-4)
    # EM hardly moves where points are few, so it starts from smooth curves.
    covariance = np.tile(np.linalg.inv(4 * np.eye(splines) + bending / 1000), (variables, 1, 1))
    grids = [np.unique(grid, return_inverse=True, return_counts=True) for grid in data.grid]
    for _ in range(_EM_STEPS):
        precision = np.linalg.inv(covariance.mean(axis=0) + 1e-10 * np.eye(splines))
        for j, (distinct, which, repeats) in enumerate(grids):
            gram = data.gram[distinct]
            doubt = np.linalg.inv(gram / noise[j] + precision)
            # With the curves integrated out; plain EM would freeze a mean where subjects do not differ.
            passed = np.eye(splines) - gram @ doubt / noise[j]
            information = np.tensordot(repeats, passed @ gram, 1) / noise[j]
            smoother = np.linalg.inv(information + penalty[j] * bending)
            mean[j] = smoother @ np.matvec(passed[which], data.moment[j]).sum(axis=0) / noise[j]
            # The Fellner-Schall step towards the penalty of highest marginal likelihood.
            freedom = np.vdot(smoother, information) - 2
            penalty[j] = np.clip(freedom / (mean[j] @ bending @ mean[j] + 1e-12), 1e-6, 1e3)
            fitted = np.matvec(doubt[which], data.moment[j] / noise[j] + precision @ mean[j])
            misfit = data.square[j] + np.sum(fitted * (np.matvec(gram[which], fitted) - 2 * data.moment[j]))
            noise[j] = max((misfit + repeats @ (gram * doubt).sum(axis=(1, 2))) / data.points[j], 1e-8)
            centred = coefficients[j] = fitted - mean[j]
            covariance[j] = (centred.T @ centred + np.tensordot(repeats, doubt, 1)) / subjects
    return mean, coefficients, covariance, noise
