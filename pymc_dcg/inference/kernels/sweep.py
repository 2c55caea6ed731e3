"""One pass over the equations of the longitudinal model."""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import SLAB, Equations
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats, fill_errors
from pymc_dcg.inference.kernels.newton import move_coefficients
from pymc_dcg.inference.kernels.noise import Noises, noise_of
from pymc_dcg.inference.kernels.noise_shapes import reshape_noise
from pymc_dcg.inference.kernels.noise_updates import update_noise, update_scale
from pymc_dcg.inference.kernels.rows import update_row
from pymc_dcg.inference.kernels.stability import shock_response


@kernel
def sweep_rows(
    equations: Equations,
    noises: Noises,
    scans: Floats,
    share: float,
    needs_weights: bool,
    precision: Floats,
    centred: Floats,
    rng: Generator,
) -> None:
    """Move each equation's edges, coefficients and noise.

    A ``share`` of the equations also get the row update, which is dearer than the scoring step but
    needs no Gaussian look from the posterior. With ``needs_weights``, ``precision`` and ``centred``
    are left up to date for the moves of the latent variables.
    """
    theta, errors = equations.theta, np.empty(precision.shape[1])
    for q in range(len(theta)):
        noise, collapsed = noise_of(noises, q), rng.random() < share
        fill_errors(equations.z, theta[q], q, errors)
        density = move_coefficients(equations, q, noise, errors, shock_response(theta, q), scans[q], rng)
        theta[q, -1] = reshape_noise(noise, errors, density, theta[q, -1], equations.prior[q, -1, SLAB], rng)
        if collapsed or needs_weights:
            update_noise(noise, errors, precision[q], centred[q], rng)
        else:
            update_scale(noise, errors, rng)
        if collapsed:
            update_row(equations, q, precision[q], centred[q], scans[q], rng)
