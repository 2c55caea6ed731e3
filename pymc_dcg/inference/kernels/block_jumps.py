"""A jump to other parents for one or two variables, with all their blocks redrawn.

The blocks come from their Gaussian conditional, tilted by the tangent of the log Jacobian at the mode,
and the Metropolis test makes up the difference. Each error scale moves with what least squares
leaves unexplained, so that strong edges can move too.

Stability is left to the caller: a jump is reversible under the posterior without that constraint.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.block_regressions import (
    Factor,
    Regressions,
    close_loop,
    regressions_of,
    residual_sds,
    subtract_gains,
    tilted_gaussians,
)
from pymc_dcg.inference.kernels.equations import LOG_ODDS
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints, add_multiple, dot, solve_upper
from pymc_dcg.inference.kernels.network import Errors, Network, correction, set_row
from pymc_dcg.inference.kernels.noise import SCALE, SCALE_PRIOR, Noises, least_scale, noise_of
from pymc_dcg.inference.kernels.scales import accept, is_held, scale_log_prior


@kernel
def jump(
    network: Network, errors: Errors, noises: Noises, nodes: Ints, edges: Flags, also: Flags, rng: Generator
) -> tuple[float, bool]:
    """Propose the parents ``edges[a]`` for ``nodes[a]``; the spike blocks of causes in ``also`` move too.

    Returns the chance of acceptance, and whether a change was made that may affect stability.
    """
    size, before, log_ratio = network.components, edges.copy(), 0.0
    for a in range(len(nodes)):
        for cause in range(len(also)):
            before[a, cause] = network.edge[nodes[a], cause]
            if edges[a, cause] != before[a, cause]:
                log_ratio += network.prior[nodes[a], cause, LOG_ODDS] * (1 if edges[a, cause] else -1)
    if not log_ratio > -np.inf:
        return 0.0, False
    rows = np.empty(len(nodes) * size, np.int64)
    for r in range(len(rows)):
        rows[r] = nodes[r // size] * size + r % size
    equations = [
        regressions_of(network, errors, nodes[a], before[a], edges[a], also, rows) for a in range(len(nodes))
    ]
    loop, base = close_loop(network, equations, rows)

    # The change of log scale depends on the two graphs alone, so the way back undoes it.
    stretch = residual_sds(network, equations, edges, base)
    old_sds, unchanged = residual_sds(network, equations, before, base), np.ones(len(rows))
    for r in range(len(rows)):
        noise = noise_of(noises, rows[r])
        scale, prior = noise.values[SCALE], noise.priors[SCALE_PRIOR]
        stretch[r] = 1.0 if is_held(prior) else stretch[r] / old_sds[r]
        if not scale * stretch[r] >= least_scale(noise):
            return 0.0, False
        log_ratio += scale_log_prior(prior, scale * stretch[r]) - scale_log_prior(prior, scale)

    old_mass, old_pull, _, _ = tilted_gaussians(network, equations, before, unchanged, base)
    mass, pull, factors, draws = tilted_gaussians(network, equations, edges, stretch, base)
    for r in range(len(rows)):
        for a in range(len(draws[r])):
            draws[r][a] += rng.standard_normal()
    log_ratio += mass - old_mass
    if len(base):
        new_loop, count = base.copy(), network.z.shape[1]
        for r in range(len(rows)):
            subtract_gains(new_loop[r], factors[r].gain, draws[r])
            log_ratio += dot(old_pull[r], loop[r]) - dot(pull[r], new_loop[r])
        log_ratio += count * np.log(np.linalg.det(new_loop) / np.linalg.det(loop))
    for r in range(len(rows)):
        solve_upper(factors[r].lower, draws[r])
        if errors.summed:
            proposed = _standard_errors(
                network, equations[r // size], r % size, factors[r], draws[r], stretch[r]
            )
            log_ratio += correction(errors, noise_of(noises, rows[r]), rows[r], proposed)
    chance = np.exp(min(log_ratio, 0.0)) if log_ratio > -np.inf else 0.0
    if not accept(log_ratio, rng):
        return chance, False
    for r in range(len(rows)):
        _install(network, errors, equations[r // size], rows[r], factors[r], draws[r], stretch[r])
        noises.values[rows[r], SCALE] *= stretch[r]
    for a in range(len(nodes)):
        for cause in range(len(also)):
            network.edge[nodes[a], cause] = edges[a, cause]
    return chance, len(base) > 0


@kernel
def _standard_errors(
    network: Network, regressions: Regressions, k: int, factor: Factor, values: Floats, stretch: float
) -> Floats:
    """The errors under these coefficients, in units of the stretch."""
    errors = np.zeros(network.z.shape[1])
    add_multiple(errors, 1 / stretch, regressions.target[k])
    for a in range(len(values)):
        add_multiple(errors, -values[a] / stretch, network.z[regressions.columns[factor.members[a]]])
    return errors


@kernel
def _install(
    network: Network,
    errors: Errors,
    regressions: Regressions,
    q: int,
    factor: Factor,
    draw: Floats,
    stretch: float,
) -> None:
    values = np.zeros(len(regressions.columns))
    for a in range(len(draw)):
        values[factor.members[a]] = draw[a]
    set_row(network, q, regressions.columns, values)
    standard = _standard_errors(network, regressions, q % network.components, factor, draw, stretch)
    for i in range(len(standard)):
        errors.value[q, i] = stretch * standard[i]
        errors.offset[q, i] *= stretch
        errors.precision[q, i] /= stretch**2
