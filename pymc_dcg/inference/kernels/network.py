"""The structural equations of curve scores, whose edges are blocks of coefficients."""

from typing import NamedTuple

import numpy as np

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints, add_multiple

# Where no path leads back, the inverse holds zeros but for rounding.
NO_PATH = 1e-10


class Network(NamedTuple):
    """``z[q] = theta[q] @ z + error`` for each score ``q``.

    The causal scores come first, ``components`` to a variable, then the remainder's, then a row of ones.
    """

    z: Floats  # (score + 1, subject)
    theta: Floats  # (score, score + 1)
    edge: Flags  # (effect, cause)
    prior: Floats  # (effect, cause, field), as in equations.py; a block's entries share it
    inverse: Floats  # inv(I - B) over the causal scores
    intercept_precision: float  # inf where there are no intercepts
    components: int


class Errors(NamedTuple):
    """Given their latent variables, errors are N(offset, 1 / precision). All are (score, subject)."""

    value: Floats
    offset: Floats
    precision: Floats


@kernel
def columns_of(network: Network, causes: Flags) -> Ints:
    """The rows of ``z`` that hold these causes' causal scores, then the ones if there are intercepts."""
    columns, count = np.empty(len(network.z), np.int64), 0
    for column in range(len(network.inverse)):
        if causes[column // network.components]:
            columns[count] = column
            count += 1
    columns[count] = len(network.theta)
    return columns[: count + np.isfinite(network.intercept_precision)]


@kernel
def set_row(network: Network, q: int, columns: Ints, values: Floats) -> None:
    """Change the coefficients of one causal score, and the inverse with them."""
    inverse, shift = network.inverse, np.zeros(len(network.inverse))
    for a in range(len(columns)):
        if columns[a] < len(inverse):
            add_multiple(shift, values[a] - network.theta[q, columns[a]], inverse[columns[a]])
        network.theta[q, columns[a]] = values[a]
    ratio = 1 - shift[q]
    for row in range(len(inverse)):
        if inverse[row, q] != 0:
            add_multiple(inverse[row], inverse[row, q] / ratio, shift)
