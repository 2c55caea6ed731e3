"""Cubic splines on [0, 1], and curves reduced to what a spline model needs of them."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from pymc_dcg.data.curves import Curves


class Projections(NamedTuple):
    """Sufficient statistics of the curves. Their size does not depend on the number of points."""

    gram: np.ndarray  # (grid, spline, spline), one for each distinct grid
    grid: np.ndarray  # (variable, subject) which of them a curve has
    moment: np.ndarray  # (variable, subject, spline) sum of value times spline
    square: np.ndarray  # (variable,) sum of squared values
    points: np.ndarray  # (variable,)


@cache
def orthonormal_splines(count: int) -> BSpline:
    """Return `count` orthonormal functions that span the cubic B-splines with even knots on [0, 1].

    Examples
    --------
    >>> orthonormal_splines(6)(np.linspace(0, 1, 50)).shape
    (50, 6)
    """
    knots = np.r_[0, 0, 0, np.linspace(0, 1, count - 2), 1, 1, 1]
    factor = np.linalg.cholesky(_inner_products(BSpline(knots, np.eye(count), 3)))
    return BSpline(knots, np.linalg.inv(factor).T, 3)


def roughness(count: int) -> np.ndarray:
    """Return the inner products of the second derivatives of the orthonormal splines."""
    return _inner_products(orthonormal_splines(count).derivative(2))


def _inner_products(functions: BSpline) -> np.ndarray:
    # Four Gauss points in each interval are exact for a product of cubics.
    nodes, weights = np.polynomial.legendre.leggauss(4)
    breaks = np.unique(functions.t)
    half = np.diff(breaks)[:, None] / 2
    values = functions((breaks[:-1, None] + half * (nodes + 1)).ravel())
    return values.T @ ((half * weights).reshape(-1, 1) * values)


def project(curves: Curves, mean: np.ndarray, scale: np.ndarray) -> Projections:
    """Reduce ``(curves - mean) / scale``, where `mean` holds spline coefficients for each variable."""
    variables, count = mean.shape
    splines = orthonormal_splines(count)
    grid = np.zeros(curves.counts.T.shape, np.int64)
    moment, square = np.zeros((*grid.shape, count)), np.zeros(variables)
    cuts = np.cumsum(curves.counts)[:-1]
    locations, values = np.split(curves.location, cuts), np.split(curves.value, cuts)
    sharing: dict[bytes, list[int]] = {}
    for curve, location in enumerate(locations):
        sharing.setdefault(location.tobytes(), []).append(curve)
    gram = np.empty((len(sharing), count, count))
    for index, members in enumerate(sharing.values()):
        design = splines(locations[members[0]])
        subject, variable = np.divmod(members, variables)
        centred = np.array([values[curve] for curve in members]) - mean[variable] @ design.T
        centred /= scale[variable, None]
        gram[index] = design.T @ design
        grid[variable, subject] = index
        moment[variable, subject] = centred @ design
        np.add.at(square, variable, (centred**2).sum(axis=1))
    return Projections(gram, grid, moment, square, curves.counts.sum(axis=0).astype(float))


def constant_curves(levels: np.ndarray, count: int) -> np.ndarray:
    """Return the spline coefficients of one flat curve for each level."""
    return np.outer(levels, orthonormal_splines(count).integrate(0, 1))
