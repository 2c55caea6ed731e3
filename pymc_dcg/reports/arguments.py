"""Checks of the arguments that several reports share."""

from collections.abc import Sequence
from math import prod
from numbers import Integral

import numpy as np

from pymc_dcg.data.names import as_names, unknown_name

LARGEST_ARRAY_BYTES = 4e9

type Names = str | Sequence[str] | None


def positions_of(names: Names, known: Sequence[str], role: str) -> np.ndarray:
    """Return where each name stands among the known ones; None stands for all of them."""
    if names is None:
        return np.arange(len(known))
    position = {name: place for place, name in enumerate(known)}
    if not (chosen := as_names(names)):
        raise ValueError(f"Name at least one {role}.")
    for name in chosen:
        if name not in position:
            raise unknown_name(name, known, role)
    return np.array([position[name] for name in chosen])


def check_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def allocate(shape: tuple[int, ...], remedy: str) -> np.ndarray:
    """Return an array of NaN, or refuse one that would not fit a laptop's memory."""
    size = 8 * prod(int(length) for length in shape)
    if size > LARGEST_ARRAY_BYTES:
        limit = LARGEST_ARRAY_BYTES / 1e9
        raise ValueError(f"The answer would take {size / 1e9:,.1f} GB, over the limit of {limit:g}. {remedy}")
    return np.full(shape, np.nan)


def interval_tails(prob: float) -> tuple[float, float]:
    """Return the quantiles that bound an equal-tailed interval of mass `prob`."""
    if not 0 < prob < 1:
        raise ValueError(f"prob must be between 0 and 1, such as 0.94, not {prob}.")
    return (1 - prob) / 2, (1 + prob) / 2
