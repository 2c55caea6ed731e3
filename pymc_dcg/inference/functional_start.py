"""A start for the functional sampler: a graph, and the rotation of the principal components that suits it.

Principal components give the causal basis only up to a rotation, and the errors are independent only
in the right one. So an acyclic graph is sought first, with a score that no rotation changes. Its
residuals give the rotation, after which non-Gaussian errors tell directions and cycles.
"""

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import expm

from pymc_dcg.inference.functional_search import Component, GraphSearch, Parents
from pymc_dcg.inference.kernels.feedback import feedback_pull
from pymc_dcg.inference.kernels.stability import is_stable

_ROUNDS = 4
_RIDGE = 0.05
_SAME_AXIS = np.cos(0.1)
_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 48, endpoint=False)
# Cycles that meet are slow to score, so larger knots of them are left to the sampler.
_LARGEST_KNOT = 4


class Start(NamedTuple):
    """A stable graph for the scores ``rotation @ scores[j]``."""

    rotation: np.ndarray  # (component, component)
    edge: np.ndarray  # (effect, cause)
    effects: np.ndarray  # (variable * component, variable * component)


def find_start(scores: np.ndarray, free: np.ndarray, required: np.ndarray, rng: np.random.Generator) -> Start:
    """Search for the graph of `scores` (variable, component, subject), by a path that depends on `rng`."""
    variables, components, _ = scores.shape
    scores = scores - scores.mean(axis=2, keepdims=True)
    units = np.sqrt((scores**2).mean(axis=(1, 2)))
    scores = scores / units[:, None, None]
    nudge = rng.normal(0, 0.3, (components, components))
    rotation = expm(nudge - nudge.T)
    fits = _Fits(rotation @ scores, independent=False)
    # Required edges join in the second search, since they may form cycles.
    search = GraphSearch(fits.score, free, [frozenset()] * variables, rng)
    search.climb()
    search.shake()
    for _ in range(_ROUNDS):
        turn = _independent_rotation(fits.errors(search.components()))
        if fits.independent and np.abs(turn).max(axis=1).min() > _SAME_AXIS:
            break
        rotation = turn @ rotation
        fits = _Fits(rotation @ scores, independent=True)
        before = search.parents
        parents = [
            causes | set(np.flatnonzero(row).tolist()) for causes, row in zip(before, required, strict=True)
        ]
        search = GraphSearch(fits.score, free, parents, rng)
        search.climb()
        search.shake()
        if search.parents == before:
            break
    edge = np.array([[cause in causes for cause in range(variables)] for causes in search.parents])
    effects = fits.effects(search.components())
    while not is_stable(effects):
        effects *= 0.8
    units = np.repeat(units, components)
    return Start(rotation, edge, effects * units[:, None] / units)


class _Regression(NamedTuple):
    columns: np.ndarray
    slopes: np.ndarray  # (component, column)
    inverse: np.ndarray  # of the columns' Gram matrix
    squares: np.ndarray  # (component,)


class _Fits:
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
            fit = _log_density(errors).sum()
        if len(members) > 1:
            if not is_stable(loop := np.ascontiguousarray(slopes[:, rows])):
                return -1e3 * self.count * self.size * edges
            fit += np.linalg.slogdet(np.eye(len(rows)) - loop)[1]
        return float(self.count * fit - self.edge_cost * edges)

    def _rows(self, variables: list[int]) -> np.ndarray:
        return np.array([v * self.size + k for v in variables for k in range(self.size)], dtype=int)

    def _least_squares(self, variable: int, causes: Parents) -> _Regression:
        own, columns = slice(variable * self.size, (variable + 1) * self.size), self._rows(sorted(causes))
        inverse, cross = np.linalg.inv(self.gram[columns[:, None], columns]), self.gram[own, columns]
        slopes = cross @ inverse
        return _Regression(columns, slopes, inverse, self.gram.diagonal()[own] - np.vecdot(slopes, cross))

    def _fit(self, component: Component) -> tuple[np.ndarray, np.ndarray]:
        """Return the component's rows and their coefficients, at the Gaussian likelihood's peak."""
        rows = self._rows([variable for variable, _ in component])
        fits = [self._regress(*member) for member in component]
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
        return rows, slopes.reshape(len(rows), -1)


def _log_density(errors: np.ndarray) -> np.ndarray:
    """Approximate the mean log density along the last axis, under the law that suits it best.

    This is the maximum-entropy approximation of Hyvarinen (1998), with one odd and one even statistic.
    """
    count = errors.shape[-1]
    variance = (np.vecdot(errors, errors) + _RIDGE) / count
    standard = errors / np.sqrt(variance)[..., None]
    odd = np.vecdot(standard, np.exp(-0.5 * standard**2)) / count
    even = np.abs(standard).sum(axis=-1) / count - np.sqrt(2 / np.pi)
    return 36 / (8 * np.sqrt(3) - 9) * odd**2 + even**2 / (2 - 6 / np.pi) - np.log(variance) / 2


def _independent_rotation(errors: np.ndarray) -> np.ndarray:
    """Return the one rotation that makes every variable's errors most nearly independent."""
    rotation = np.eye(errors.shape[1])
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    quarter = len(_ANGLES) // 2
    for _ in range(6):
        before = rotation.copy()
        for pair in map(list, combinations(range(len(rotation)), 2)):
            fit = _log_density(directions @ rotation[pair] @ errors).sum(axis=0)
            cosine, sine = directions[(fit[:quarter] + fit[quarter:]).argmax() + quarter]
            if sine > cosine:  # the same pair of axes, by the shorter way
                cosine, sine = sine, -cosine
            rotation[pair] = np.array([[cosine, sine], [-sine, cosine]]) @ rotation[pair]
        if np.allclose(rotation, before):
            break
    return rotation
