"""Which indicators a move tries, so that a sweep costs little on hopeless edges.

An equation's ``scans`` has two rows over its columns: the chance that an absent edge is tried, zero
if it is not optional, and a running mean of how near its odds are to even, from which tuning sets
that chance. A present edge is nearly always tried. The choice is an auxiliary variable, so having
been chosen counts as evidence that an edge is present.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats

CHANCE, DOUBT = 0, 1
PRESENT_CHANCE = 0.9


@kernel
def choose_flips(scans: Floats, included: Flags, rng: Generator) -> Flags:
    flips = np.zeros(len(included), np.bool_)
    for j in range(len(included) if len(scans) else 0):
        flips[j] = scans[CHANCE, j] > 0 and rng.random() < (
            PRESENT_CHANCE if included[j] else scans[CHANCE, j]
        )
    return flips


@kernel
def scan_evidence(scans: Floats, j: int) -> float:
    """What having been chosen adds to the log odds of edge ``j``."""
    return np.log(PRESENT_CHANCE / scans[CHANCE, j])


@kernel
def note_odds(scans: Floats, j: int, log_odds: float) -> None:
    if not np.isnan(log_odds):
        scans[DOUBT, j] += 0.02 * (np.exp(-abs(log_odds)) - scans[DOUBT, j])
