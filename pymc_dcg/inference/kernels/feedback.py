"""The mode of several regressions that are tied by a determinant."""

import numpy as np

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats, add_multiple, dot


@kernel
def feedback_pull(mean: Floats, spread: Floats, squares: Floats, count: int, passes: int) -> Floats:
    """Find the mode of ``det(M)**count`` times a Gaussian for each row of ``M``, one row at a time.

    Row ``r`` has mean ``mean[r]`` and covariance ``spread[r]``, and its mode is returned as the pull
    in ``mean[r] + spread[r] @ pull[r]``. If ``squares`` is not empty, the rows come from least squares
    with these residual sums of squares and unknown variances: ``spread`` is then for variance one,
    and ``squares`` becomes the sums at the mode.
    """
    size, least = len(mean), squares.copy()
    pull, transposed_inverse = np.zeros((size, size)), np.zeros((size, size))
    for r in range(size):
        transposed_inverse[r, r] = 1.0
    row, column = np.empty(size), np.empty(size)
    for _ in range(passes):
        for r in range(size):
            for a in range(size):
                column[a] = transposed_inverse[r, a]
            for a in range(size):
                row[a] = dot(spread[r, a], column)
            centre, variance = dot(mean[r], column), max(dot(row, column), 0.0)
            if len(least):
                force = least[r] / max(centre, 0.1 * np.sqrt(least[r] * variance) + 1e-9)
                squares[r] = least[r] + force**2 * variance
            else:
                force = 2 * count / max(centre + np.sqrt(centre**2 + 4 * count * variance), 1e-9)
            for a in range(size):
                pull[r, a], row[a] = force * column[a], mean[r, a] + force * row[a]
            ratio = dot(row, column)
            for a in range(size):
                overlap = dot(row, transposed_inverse[a]) - (a == r)
                add_multiple(transposed_inverse[a], -overlap / ratio, column)
    return pull
