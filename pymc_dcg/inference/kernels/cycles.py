"""The jump to the member of the ICA equivalence class in which one cycle runs backwards."""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import HELD, LOCAL, SHRINKAGE, Equations, row_log_prior
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Ints, copy_into, positions
from pymc_dcg.inference.kernels.noise import LOC, SCALE, SCALE_PRIOR, Noise, Noises, assign, copy_of, noise_of
from pymc_dcg.inference.kernels.noise_updates import noise_log_prior
from pymc_dcg.inference.kernels.scales import accept, is_held
from pymc_dcg.inference.kernels.stability import is_stable


@kernel
def reverse_cycles(equations: Equations, noises: Noises, rng: Generator) -> None:
    """Try a number of reversals that grows with the graph, since most walks find no cycle."""
    for _ in range(2 + len(equations.theta)):
        reverse_cycle(equations, noises, rng)


@kernel
def reverse_cycle(equations: Equations, noises: Noises, rng: Generator) -> bool:
    """Solve each equation on a random cycle for its parent there, which leaves the likelihood as it is."""
    cycle = _random_cycle(equations, rng)
    if len(cycle) == 0 or is_held(noises.priors[cycle[0], SCALE_PRIOR]):
        return False
    theta, included, prior = equations.theta.copy(), equations.included.copy(), equations.prior.copy()
    new_noises, log_ratio = [copy_of(noise_of(noises, node)) for node in cycle], 0.0
    for place in range(len(cycle)):
        node, parent, noise = cycle[place], cycle[(place + 1) % len(cycle)], new_noises[place]
        beta = equations.theta[node, parent]
        if noises.group[node] != noises.group[parent] or beta == 0:
            return False
        for j in range(theta.shape[1]):
            source = parent if j == node else node if j == parent else j
            old = equations.prior[node, source]
            if old[HELD] or (old[SHRINKAGE] > 0) != (prior[parent, j, SHRINKAGE] > 0):
                return False
            theta[parent, j] = 1 / beta if j == node else -equations.theta[node, source] / beta
            included[parent, j], prior[parent, j, LOCAL] = equations.included[node, source], old[LOCAL]
            # The Jacobian: -2 log|beta| for the cycle's own edge, and half that for each other.
            log_ratio -= ((theta[parent, j] != 0) + (j == node)) * np.log(abs(beta))
        noise.values[SCALE] /= abs(beta)
        for k in range(noise.components.shape[1]):
            noise.components[LOC, k] *= -np.sign(beta)
        moved = Noise(noise.family, noise.values, noise.components, noises.settings[parent], noise.priors)
        log_ratio += row_log_prior(theta[parent], included[parent], prior[parent])
        log_ratio -= row_log_prior(equations.theta[node], equations.included[node], equations.prior[node])
        log_ratio += noise_log_prior(moved) - noise_log_prior(noise_of(noises, node))
    if not (accept(log_ratio, rng) and is_stable(theta)):
        return False
    for place in range(len(cycle)):
        parent = cycle[(place + 1) % len(cycle)]
        copy_into(equations.theta[parent], theta[parent])
        assign(noise_of(noises, parent), new_noises[place])
        for j in range(theta.shape[1]):
            equations.included[parent, j], equations.prior[parent, j, LOCAL] = (
                included[parent, j],
                prior[parent, j, LOCAL],
            )
    return True


@kernel
def _random_cycle(equations: Equations, rng: Generator) -> Ints:
    """Walk from a random node to random parents; empty unless the walk closes on its start.

    Each row keeps its number of parents when the cycle is reversed, so the way back is as likely.
    """
    size = len(equations.theta)
    walk, seen = np.empty(size, np.int64), np.zeros(size, np.bool_)
    node, length = int(rng.random() * size), 0
    while not seen[node]:
        walk[length], seen[node] = node, True
        length += 1
        parents = positions(equations.included[node, :size])
        if len(parents) == 0:
            return walk[:0]
        node = parents[int(rng.random() * len(parents))]
    return walk[:length] if node == walk[0] else walk[:0]
