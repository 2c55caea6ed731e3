"""Moves of the regularised horseshoe's scales, given the effects."""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats
from pymc_dcg.inference.kernels.scales import accept, is_held, scale_log_prior


@kernel
def update_horseshoe(effects: Floats, local: Floats, shared: Floats, priors: Floats, rng: Generator) -> None:
    """Move each ``local`` scale, then the ``shared`` ones: the global scale and the slab's sd."""
    for _ in range(3):
        for j in range(len(effects)):
            proposal = local[j] * np.exp(2 * rng.standard_normal())
            log_ratio = _log_density(effects[j], proposal, shared[0], shared[1])
            if accept(log_ratio - _log_density(effects[j], local[j], shared[0], shared[1]), rng):
                local[j] = proposal
        for move in range(3):  # the last trades the global scale against all local ones
            which, growth = move % 2, np.exp(3 * rng.standard_normal() / np.sqrt(len(effects) + 3))
            if is_held(priors[which]):
                continue
            moved, against = shared.copy(), growth if move == 2 else 1.0
            moved[which] *= growth
            log_ratio = scale_log_prior(priors[which], moved[which]) - scale_log_prior(
                priors[which], shared[which]
            )
            for j in range(len(effects)):
                log_ratio += _log_density(effects[j], local[j] / against, moved[0], moved[1])
                log_ratio -= _log_density(effects[j], local[j], shared[0], shared[1])
            if accept(log_ratio, rng):
                shared[which] = moved[which]
                for j in range(len(local)):
                    local[j] /= against


@kernel
def _log_density(effect: float, local: float, scale: float, slab_sd: float) -> float:
    """Of an effect and the logarithm of its half-Cauchy local scale."""
    precision = 1 / slab_sd**2 + 1 / (scale * local) ** 2
    return np.log(np.sqrt(precision) * local / (1 + local**2)) - precision * effect**2 / 2
