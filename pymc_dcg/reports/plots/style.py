"""Colours and axes that all plots share."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

# From the Okabe-Ito palette, which stays distinct under the common kinds of colour blindness.
POSITIVE, NEGATIVE, HIGHLIGHT = "#0072B2", "#D55E00", "#F0E442"
NEUTRAL, UNDECIDED, PALE = "#333333", "#808080", "#E4E4E4"
CHAIN_COLOURS = (POSITIVE, NEGATIVE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")

# Text properties that keep a name such as "$a_b$" from being read as mathematics.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

type Panels = Axes | Sequence[Axes] | np.ndarray


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """Return `ax`, or the axes of a new figure of this size in inches."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def panels_or_new(ax: Panels | None, shape: tuple[int, int], panel: tuple[float, float]) -> np.ndarray:
    """Return `ax` as an array of this shape, dividing a single one, or new panels of this size in inches."""
    rows, columns = shape
    if ax is None:
        size = (columns * panel[0] + 0.6, rows * panel[1] + 0.4)
        return plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)[1]
    if isinstance(ax, Axes) and rows * columns > 1:
        ax.set_axis_off()
        corners = [((column + 0.2) / columns, (rows - 0.8 - row) / rows) for row, column in np.ndindex(shape)]
        ax = [ax.inset_axes((left, bottom, 0.75 / columns, 0.65 / rows)) for left, bottom in corners]
    panels = np.asarray(ax, dtype=object)
    if panels.size != rows * columns:
        raise ValueError(f"This plot needs {rows} x {columns} axes, and ax has {panels.size}.")
    return panels.reshape(shape)


def sign_colour(weight: float) -> str:
    return NEGATIVE if weight < 0 else POSITIVE
