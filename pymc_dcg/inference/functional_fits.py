"""Quick fits of a graph of blocks to principal component scores, by which the search for a start ranks it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pymc_dcg.inference.functional_search import Component, Parents
from pymc_dcg.inference.kernels.feedback import feedback_pull
from pymc_dcg.inference.kernels.stability import is_stable

_RIDGE = 0.05
# A cycle's likelihood has long ridges, whose peak is often unstable though the cycle is real. These prior
# precisions of its coefficients are tried in turn, until one draws the peak back.
_CYCLE_PRECISIONS = (8.0, 40.0, 200.0)
# Cycles that meet are slow to score, so larger knots of them are left to the sampler.
_LARGEST_KNOT = 4


class _Regression(NamedTuple):
    columns: np.ndarray
    slopes: np.ndarray  # (component, column)
    inverse: np.ndarray  # of the columns' Gram matrix
    squares: np.ndarray  # (component,)


class BlockFits:
    """Penalised log likelihoods of strongly connected components, from Gaussian fits."""

    def __init__(self, scores: np.ndarray, independent: bool) -> None:
        self.variables, self.size, self.count = scores.shape
        self.z, self.independent = scores.reshape(-1, self.count), independent
        self.gram = self.z @ self.z.T + _RIDGE * np.eye(len(self.z))
        self.edge_cost = self.size**2 / 2 * np.log(self.count) + np.log(self.variables)
        self.score, self._regress = cache(self._score), cache(self._least_squares)

    def effects(self, components: set[Component]) -> np.ndarray:
        effects = np.zeros_like(self.gram)
        for component in components:
            rows, slopes = self._fit(component)
            effects[rows] = slopes
        return effects

    def errors(self, components: set[Component]) -> np.ndarray:
        return (self.z - self.effects(components) @ self.z).reshape(self.variables, self.size, -1)

    def _score(self, component: Component) -> float:
        members = {variable for variable, _ in component}
        knotted = len(members) > _LARGEST_KNOT and any(len(causes & members) > 1 for _, causes in component)
        excess = sum(max(0, 2 * self.size * len(causes) - self.count) for _, causes in component)
        edges = sum(len(causes) for _, causes in component)
        # Finite, so that a graph that required edges put out of bounds can still be compared.
        if knotted or excess or (len(members) > 1 and not self.independent):
            return -1e3 * self.count * self.size * edges
        rows, slopes = self._fit(component)
        used = np.flatnonzero(slopes[0] + slopes[-1] if len(members) == 1 else slopes.any(axis=0))
        errors = self.z[rows] - slopes[:, used] @ self.z[used]
        if not self.independent:
            fit = -np.linalg.slogdet(errors @ errors.T + _RIDGE * np.eye(self.size))[1] / 2
        else:
            fit = best_log_density(errors).sum()
        if len(members) > 1:
            if not is_stable(loop := np.ascontiguousarray(slopes[:, rows])):
                return -1e3 * self.count * self.size * edges
            fit += np.linalg.slogdet(np.eye(len(rows)) - loop)[1]
        return float(self.count * fit - self.edge_cost * edges)

    def _rows(self, variables: list[int]) -> np.ndarray:
        return np.array([v * self.size + k for v in variables for k in range(self.size)], dtype=int)

    def _least_squares(self, variable: int, causes: Parents, precision: float = 0.0) -> _Regression:
        own, columns = slice(variable * self.size, (variable + 1) * self.size), self._rows(sorted(causes))
        gram = self.gram[columns[:, None], columns]
        if precision:
            gram.flat[:: len(gram) + 1] += (
                precision * self._regress(variable, causes).squares.mean() / self.count
            )
        inverse, cross = np.linalg.inv(gram), self.gram[own, columns]
        slopes = cross @ inverse
        return _Regression(columns, slopes, inverse, self.gram.diagonal()[own] - np.vecdot(slopes, cross))

    def _fit(self, component: Component) -> tuple[np.ndarray, np.ndarray]:
        """Return the component's rows and their coefficients, at a peak that is stable if one is found."""
        rows = self._rows([variable for variable, _ in component])
        if len(component) == 1:
            return rows, self._peak(rows, [self._regress(*component[0])])
        for precision in _CYCLE_PRECISIONS:
            slopes = self._peak(rows, [self._regress(*member, precision) for member in component])
            if is_stable(np.ascontiguousarray(slopes[:, rows])):
                break
        return rows, slopes

    def _peak(self, rows: np.ndarray, fits: list[_Regression]) -> np.ndarray:
        """The coefficients at the peak of the Gaussian likelihood, Jacobian included."""
        slopes = np.zeros((len(fits), self.size, len(self.z)))
        for own, fit in zip(slopes, fits, strict=True):
            own[:, fit.columns] = fit.slopes
        if len(fits) > 1:
            picks = [(fit.columns[:, None] == rows).astype(float) for fit in fits]
            spread = np.repeat(
                [p.T @ fit.inverse @ p for p, fit in zip(picks, fits, strict=True)], self.size, 0
            )
            mean = np.eye(len(rows)) - slopes.reshape(len(rows), -1)[:, rows]
            squares = np.concatenate([fit.squares for fit in fits])
            pull = feedback_pull(mean, spread, squares, self.count, 60 // len(fits) + 2)
            for own, fit, pick, force in zip(slopes, fits, picks, np.split(pull, len(fits)), strict=True):
                own[:, fit.columns] -= force @ pick.T @ fit.inverse
        return slopes.reshape(len(rows), -1)


def best_log_density(errors: np.ndarray) -> np.ndarray:
    """Approximate the mean log density along the last axis, under the law that suits it best.

    This is the maximum-entropy approximation of Hyvarinen (1998), with one odd and one even statistic.
    """
    count = errors.shape[-1]
    variance = (np.vecdot(errors, errors) + _RIDGE) / count
    standard = errors / np.sqrt(variance)[..., None]
    odd = np.vecdot(standard, np.exp(-0.5 * standard**2)) / count
    even = np.abs(standard).sum(axis=-1) / count - np.sqrt(2 / np.pi)
    return 36 / (8 * np.sqrt(3) - 9) * odd**2 + even**2 / (2 - 6 / np.pi) - np.log(variance) / 2
