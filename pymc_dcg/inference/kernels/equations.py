"""The structural equations as arrays, and the prior of their coefficients given the hyperparameters."""

from typing import NamedTuple

import numpy as np

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints
from pymc_dcg.inference.kernels.scales import indicator_log_prior

# The last axis of Equations.prior.
LOG_ODDS = 0  # of inclusion: -inf where forbidden, inf where required
SLAB = 1  # the precision of an included coefficient
SPIKE = 2  # that of an excluded one: inf for a point mass
SIGN = 3  # 1 or -1 confines an included coefficient to that side of zero
NEEDS = 4  # the column without which this one cannot be included, or -1
HELD = 5  # 1 where another step samples the coefficient
SHRINKAGE = 6  # the slab's precision grows by this times LOCAL
LOCAL = 7  # a horseshoe's local precision, which moves with its coefficient
PRIOR_DEFAULTS = (-np.inf, 1.0, np.inf, 0.0, -1.0, 0.0, 0.0, 0.0)


class Equations(NamedTuple):
    """``z[q] = theta[q] @ z + error``: the outcomes are the first rows of ``z``, and ones its last."""

    z: Floats  # (column, observation)
    theta: Floats  # (equation, column)
    included: Flags  # (equation, column)
    prior: Floats  # (equation, column, field)


@kernel
def prior_precision(prior: Floats, included: bool | np.bool_) -> float:
    """One coefficient's prior precision; inf where it is exactly zero."""
    return prior[SLAB] + prior[SHRINKAGE] * prior[LOCAL] if included else prior[SPIKE]


@kernel
def inclusion_log_prior(prior: Floats, included: bool | np.bool_) -> float:
    """The log of the indicator's prior times the coefficient's prior density at zero, less log(2 pi) / 2."""
    total = indicator_log_prior(prior[LOG_ODDS], included)
    precision = prior_precision(prior, included)
    if np.isfinite(precision):
        total += np.log(precision) / 2
    return total + (np.log(2.0) if included and prior[SIGN] != 0 else 0.0)


@kernel
def inclusion_log_odds(prior: Floats) -> float:
    """:func:`inclusion_log_prior` of an edge that is present, less that of one that is absent."""
    # A literal True or False would make numba compile everything that it reaches once more.
    return inclusion_log_prior(prior, np.bool_(True)) - inclusion_log_prior(prior, np.bool_(False))


@kernel
def row_log_prior(theta: Floats, included: Flags, prior: Floats) -> float:
    """The log prior of one equation's indicators and coefficients, up to a constant."""
    total = 0.0
    for j in range(len(theta)):
        precision = prior_precision(prior[j], included[j])
        if prior[j, HELD] or (not included[j] and theta[j] == 0 and prior[j, LOG_ODDS] < np.inf):
            continue
        if np.isinf(precision):
            return -np.inf
        total += (
            inclusion_log_prior(prior[j], included[j]) - (precision * theta[j] ** 2 + np.log(2 * np.pi)) / 2
        )
    return total if has_its_signs(theta, prior) and has_its_needs(included, prior) else -np.inf


@kernel
def has_its_signs(theta: Floats, prior: Floats) -> bool:
    wrong = False
    for j in range(len(theta)):
        wrong |= theta[j] * prior[j, SIGN] < 0
    return not wrong


@kernel
def has_its_needs(included: Flags, prior: Floats) -> bool:
    unmet = False
    for j in range(len(included)):
        unmet |= included[j] and prior[j, NEEDS] >= 0 and not included[int(prior[j, NEEDS])]
    return not unmet


@kernel
def moving_columns(equations: Equations, q: int, also: Flags) -> Ints:
    """The columns that are not exactly zero or are in ``also``, less the held."""
    prior, columns, count = equations.prior[q], np.empty(len(also), np.int64), 0
    for j in range(len(also)):
        present = equations.included[q, j] or np.isfinite(prior[j, SPIKE])
        if (present or also[j]) and not prior[j, HELD]:
            columns[count] = j
            count += 1
    return columns[:count]
