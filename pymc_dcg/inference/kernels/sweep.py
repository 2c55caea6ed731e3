"""One pass over the equations of the longitudinal model."""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import SLAB, Equations
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats, fill_errors
from pymc_dcg.inference.kernels.newton import move_coefficients
from pymc_dcg.inference.kernels.noise import MIXTURE, Noises, noise_of
from pymc_dcg.inference.kernels.noise_shapes import reshape_noise
from pymc_dcg.inference.kernels.noise_updates import update_noise, update_scale
from pymc_dcg.inference.kernels.rows import update_row
from pymc_dcg.inference.kernels.stability import shock_response


@kernel
def sweep_rows(
    equations: Equations,
    noises: Noises,
    scan: Floats,
    doubt: Floats,
    share: float,
    precision: Floats,
    centred: Floats,
    rng: Generator,
) -> None:
    """Move each equation's coefficients and noise, and try each indicator with probability ``scan``.

    Latent weights are dear for Laplace and Student t errors, so only a ``share`` of those equations
    draw them and try indicators. With a share of one, ``precision`` and ``centred`` are up to date after.
    """
    theta = equations.theta
    errors = np.empty(precision.shape[1])
    for q in range(len(theta)):
        noise = noise_of(noises, q)
        fill_errors(equations.z, theta[q], q, errors)
        density = move_coefficients(equations, q, noise, errors, shock_response(theta, q), rng)
        theta[q, -1] = reshape_noise(noise, errors, density, theta[q, -1], equations.prior[q, -1, SLAB], rng)
        if noise.family != MIXTURE and rng.random() >= share:
            update_scale(noise, errors, rng)
            continue
        update_noise(noise, errors, precision[q], centred[q], rng)
        update_row(equations, q, precision[q], centred[q], scan[q], doubt[q], rng)
