"""Moves of a factor's loadings with the factor integrated out.

A factor fits itself to whatever loading it has, even one that the data do not call for, and with
many subjects it then holds that loading in place.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import HELD, LOG_ODDS, SPIKE, Equations, row_log_prior
from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats
from pymc_dcg.inference.kernels.scales import accept


@kernel
def move_loadings(
    equations: Equations,
    column: int,
    own: int,
    factor: Floats,
    law: Floats,
    weight: Floats,
    pull: Floats,
    rng: Generator,
) -> None:
    """Walk each loading that is present, then try to add or remove one, most often outcome ``own``'s.

    ``law`` is each subject's conditional precision of the factor, and that times the mean. It follows
    the loadings, and so does ``pull`` (see ``subjects.py``); the caller must redraw the factor.
    """
    outcomes, proposed = len(weight), np.empty(law.shape)
    flipped = own if rng.random() < 0.5 else int(rng.random() * outcomes)
    for turn in range(outcomes + 1):
        q, flips = turn if turn < outcomes else flipped, turn == outcomes
        theta, included, prior = equations.theta[q], equations.included[q], equations.prior[q]
        is_optional = np.isfinite(prior[column, LOG_ODDS]) and np.isinf(prior[column, SPIKE])
        if prior[column, HELD] or not (is_optional if flips else included[column]):
            continue
        # From about the least loading that the subjects can tell from none, to its error if it is large.
        step = len(factor) ** -(0.25 + 0.25 * rng.random()) * np.sqrt(len(factor) / _total(weight[q]))
        old, was_included = theta[column], included[column]
        log_ratio, new = -row_log_prior(theta, included, prior), old + step * rng.standard_normal()
        if flips:
            new = 0.0 if was_included else new
            log_proposal = -(((old + new) / step) ** 2) / 2 - np.log(step * np.sqrt(2 * np.pi))
            log_ratio += log_proposal if was_included else -log_proposal
        theta[column], included[column] = new, was_included != flips
        log_ratio += row_log_prior(theta, included, prior)
        if accept(log_ratio + _log_gain(old, new, factor, weight[q], pull[q], law, proposed), rng):
            for s in range(len(factor)):
                law[0, s], law[1, s] = proposed[0, s], proposed[1, s]
                pull[q, s] -= (new - old) * weight[q, s] * factor[s]
        else:
            theta[column], included[column] = old, was_included


@vector_kernel
def _total(values: Floats) -> float:
    total = 0.0
    for s in range(len(values)):
        total += values[s]
    return total


@vector_kernel
def _log_gain(
    old: float, new: float, factor: Floats, weight: Floats, pull: Floats, law: Floats, proposed: Floats
) -> float:
    """Fill in the ``proposed`` law, and return the change in the log marginal likelihood."""
    total = 0.0
    for s in range(len(factor)):
        proposed[0, s] = law[0, s] + (new**2 - old**2) * weight[s]
        proposed[1, s] = law[1, s] + (new - old) * (pull[s] + old * weight[s] * factor[s])
        total += proposed[1, s] ** 2 / proposed[0, s] - law[1, s] ** 2 / law[0, s]
    for start in range(0, len(factor), 32):  # one logarithm for each product of 32
        after, before, product = proposed[0, start : start + 32], law[0, start : start + 32], 1.0
        for s in range(len(after)):
            product *= after[s] / before[s]
        total -= np.log(product)
    return total / 2
