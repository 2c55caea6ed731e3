"""The structural equations of curve scores, whose edges are blocks of coefficients."""

from typing import NamedTuple

import numpy as np

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints, add_multiple, fill_errors
from pymc_dcg.inference.kernels.noise import SCALE, Noise, log_density, shape_moments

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
    """Given their latent variables, errors are N(offset, 1 / precision). All are (score, subject).

    Latent variables remember the errors that they were drawn for, which blocks large moves. If they
    are ``summed`` out, that Gaussian only stands in for the errors' law in proposals.
    """

    value: Floats
    offset: Floats
    precision: Floats
    summed: bool


@kernel
def stand_in(network: Network, errors: Errors, noise: Noise, q: int) -> None:
    """Compute one equation's errors, and the Gaussian with the mean and width of their law."""
    mean, width = shape_moments(noise)
    fill_errors(network.z, network.theta[q], q, errors.value[q])
    errors.offset[q].fill(noise.values[SCALE] * mean)
    errors.precision[q].fill((noise.values[SCALE] * width) ** -2)


@kernel
def correction(errors: Errors, noise: Noise, q: int, proposed: Floats) -> float:
    """What the stand-in misses of the log likelihood ratio of the ``proposed`` errors to the present ones."""
    total, score = 0.0, np.empty(len(proposed))
    for sign, value in ((1.0, proposed), (-1.0, errors.value[q])):
        square = 0.0
        for error in value:
            square += (error - errors.offset[q, 0]) ** 2
        total += sign * (log_density(noise, value, score) + errors.precision[q, 0] * square / 2)
    return total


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
