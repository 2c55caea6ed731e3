"""Error distributions of different shapes, each with mean 0 and variance 1."""

from collections.abc import Callable

import numpy as np

type Size = int | tuple[int, ...]

MODE = 0.9
SHAPES: dict[str, Callable[[np.random.Generator, Size], np.ndarray]] = {
    "laplace": lambda rng, size: rng.laplace(size=size) / np.sqrt(2),
    "uniform": lambda rng, size: (rng.random(size) - 0.5) * np.sqrt(12),
    "skewed": lambda rng, size: rng.standard_exponential(size) - 1,
    "bimodal": lambda rng, size: rng.normal(
        np.where(rng.random(size) < 0.5, -MODE, MODE), np.sqrt(1 - MODE**2)
    ),
    "heavy": lambda rng, size: rng.standard_t(3, size) / np.sqrt(3),
    "gaussian": lambda rng, size: rng.standard_normal(size),
}


def draw_errors(shape: str, size: Size, rng: np.random.Generator) -> np.ndarray:
    """Draw independent errors of a named shape."""
    if shape not in SHAPES:
        raise ValueError(f"Unknown noise {shape!r}. The choices are {', '.join(map(repr, SHAPES))}.")
    return SHAPES[shape](rng, size)
