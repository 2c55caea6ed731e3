"""The update of the curves' scores, given the basis and the errors' latent weights."""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats, Ints, add_multiple
from pymc_dcg.inference.kernels.network import Errors, Network


@kernel
def update_scores(
    network: Network,
    errors: Errors,
    rows: Ints,
    gram: Floats,
    grid: Ints,
    moment: Floats,
    variance: Floats,
    rng: Generator,
) -> None:
    """Redraw each variable's scores, ``z[rows[j]]``, for all subjects at once.

    ``gram`` (grid, function, function) and ``moment`` (variable, subject, function) are the curves'
    sufficient statistics on the basis, and ``variance`` is each variable's measurement variance.
    """
    z, size, count = network.z, rows.shape[1], network.z.shape[1]
    precision, change, normal = (
        np.empty((size, size, count)),
        np.empty((size, count)),
        np.empty((size, count)),
    )
    for j in range(len(rows)):
        weight = 1 / variance[j]
        for a in range(size):
            q = rows[j, a]
            for i in range(count):
                rest = moment[j, i, a]
                for b in range(size):
                    rest -= gram[grid[j, i], a, b] * z[rows[j, b], i]
                    precision[a, b, i] = weight * gram[grid[j, i], a, b]
                precision[a, a, i] += errors.precision[q, i]
                change[a, i] = weight * rest - errors.precision[q, i] * (
                    errors.value[q, i] - errors.offset[q, i]
                )
                normal[a, i] = rng.standard_normal()
        first, last = rows[j, 0], rows[j, 0] + network.components
        children = [q for q in range(len(network.inverse)) if network.theta[q, first] != 0]
        for q in children:
            _add_equation(network.theta[q, first:last], errors, q, precision, change)
        _draw_each(precision, change, normal)
        for a in range(size):
            add_multiple(z[rows[j, a]], 1.0, change[a])
            add_multiple(errors.value[rows[j, a]], 1.0, change[a])
        for q in children:
            for a in range(network.components):
                add_multiple(errors.value[q], -network.theta[q, first + a], change[a])


@vector_kernel
def _add_equation(slopes: Floats, errors: Errors, q: int, precision: Floats, gradient: Floats) -> None:
    weight, value, offset = errors.precision[q], errors.value[q], errors.offset[q]
    for a in range(len(slopes)):
        row, slope = gradient[a], slopes[a]
        for i in range(len(row)):
            row[i] += slope * weight[i] * (value[i] - offset[i])
        for b in range(a + 1):
            add_multiple(precision[a, b], slope * slopes[b], weight)


@vector_kernel
def _draw_each(precision: Floats, vector: Floats, normal: Floats) -> None:
    """Turn ``vector`` into a draw of N(inv(P) @ vector, inv(P)) for each index of the last axis."""
    size = len(vector)
    for a in range(size):
        for b in range(a + 1):
            for c in range(b):
                _subtract_product(precision[a, b], precision[a, c], precision[b, c])
            entry, pivot = precision[a, b], precision[b, b]
            for i in range(len(entry)):  # the diagonal keeps its reciprocal
                entry[i] = entry[i] * pivot[i] if b < a else 1 / np.sqrt(entry[i])
        for b in range(a):
            _subtract_product(vector[a], precision[a, b], vector[b])
        for i in range(vector.shape[1]):
            vector[a, i] *= precision[a, a, i]
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            _subtract_product(vector[a], precision[b, a], vector[b])
        for i in range(vector.shape[1]):
            vector[a, i] = (vector[a, i] + normal[a, i]) * precision[a, a, i]


@vector_kernel
def _subtract_product(target: Floats, first: Floats, second: Floats) -> None:
    for i in range(len(target)):
        target[i] -= first[i] * second[i]


@kernel
def score_products(z: Floats, rows: Ints, grid: Ints, grids: int, weight: Floats) -> Floats:
    """Sum ``weight[j]`` times the outer product of a curve's scores over the curves on each grid."""
    size = rows.shape[1]
    products, scores = np.zeros((grids, size, size)), np.empty(size)
    for j in range(len(rows)):
        for i in range(z.shape[1]):
            for a in range(size):
                scores[a] = z[rows[j, a], i]
            for a in range(size):
                for b in range(size):
                    products[grid[j, i], a, b] += weight[j] * scores[a] * scores[b]
    return products


@kernel
def squared_misfit(z: Floats, rows: Ints, gram: Floats, grid: Ints, moment: Floats, square: Floats) -> Floats:
    """Each variable's sum of squared measurement errors."""
    misfit = square.copy()
    for j in range(len(rows)):
        for i in range(z.shape[1]):
            for a in range(rows.shape[1]):
                fitted = -2 * moment[j, i, a]
                for b in range(rows.shape[1]):
                    fitted += gram[grid[j, i], a, b] * z[rows[j, b], i]
                misfit[j] += fitted * z[rows[j, a], i]
    return misfit
