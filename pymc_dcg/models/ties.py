"""How tied an outcome's values are, which limits what its errors' shape can be trusted for."""

from typing import NamedTuple

import numpy as np

from pymc_dcg.data import Panel
from pymc_dcg.inference.kernels.linear import Flags, Floats

_COARSE = 1 / 8  # the chance that two values are equal is at least this on a seven-point scale


class Ties(NamedTuple):
    floor: Floats  # the least sd of a mixture component, in standardised units
    coarse: Flags


def find_ties(panel: Panel, unit: Floats) -> Ties:
    """Errors can be tied where an outcome is, and where it often repeats its last value."""
    follows = np.flatnonzero(panel.position > 0)
    levels = np.array([_floor_and_chance(y) for y in panel.y.T])
    changes = np.array([_floor_and_chance(y[follows] - y[follows - 1]) for y in panel.y.T])
    return Ties(np.maximum(levels[:, 0], changes[:, 0]) / unit[: len(levels)], levels[:, 1] >= _COARSE)


def _floor_and_chance(values: Floats) -> tuple[float, float]:
    """Half the step at which ``values`` look rounded, and the chance that two of them are equal."""
    values = values[np.isfinite(values)]
    if len(values) < 2 or (sd := values.std()) == 0:
        return 0.0, 0.0
    counts = np.unique(np.round(values / sd, 9), return_counts=True)[1]
    chance = (counts * (counts - 1.0)).sum() / (len(values) * (len(values) - 1.0))
    # For a rounded Gaussian, that chance is the step over 2 sqrt(pi) sd.
    return sd * min(np.sqrt(np.pi) * chance, 0.5), chance
