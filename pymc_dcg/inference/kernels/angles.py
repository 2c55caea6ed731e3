"""Plane rotations under a log density that is quadratic in their cosine and sine."""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats


@kernel
def draw_angle(terms: Floats, rng: Generator) -> tuple[float, float]:
    """Slice-sample the log density ``terms @ (x, y, -xx/2, -xy, -yy/2)``, where x = cos - 1 and y = sin."""
    level, angle = -rng.standard_exponential(), 2 * np.pi * rng.random()
    low, high = angle - 2 * np.pi, angle
    for _ in range(200):
        x, y = -2 * np.sin(angle / 2) ** 2, np.sin(angle)
        if x * (terms[0] - terms[2] * x / 2 - terms[3] * y) + y * (terms[1] - terms[4] * y / 2) > level:
            return 1 + x, y
        low, high = (angle, high) if angle < 0 else (low, angle)
        angle = low + (high - low) * rng.random()
    return 1.0, 0.0


@vector_kernel
def rotate(first: Floats, second: Floats, cosine: float, sine: float) -> None:
    for i in range(len(first)):
        first[i], second[i] = cosine * first[i] + sine * second[i], cosine * second[i] - sine * first[i]
