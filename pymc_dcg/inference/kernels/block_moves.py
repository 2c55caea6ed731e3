"""The moves of a graph of blocks and of its coefficients.

Each is reversible under the posterior without the stability constraint. So is a batch of them in
random order, which the caller may therefore keep or undo after one test of stability.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.block_jumps import jump
from pymc_dcg.inference.kernels.equations import PRIOR_DEFAULTS, SLAB, SPIKE, Equations, prior_precision
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints, copy_into, fill_errors, positions
from pymc_dcg.inference.kernels.network import NO_PATH, Errors, Network, columns_of, set_row
from pymc_dcg.inference.kernels.newton import move_given_response
from pymc_dcg.inference.kernels.noise import Noises, log_density, noise_of
from pymc_dcg.inference.kernels.noise_updates import reshape_noise, update_noise

# A move is (kind, first, second).
FLIP = 0  # the edge from second to first
REVERSE = 1  # the one edge between them, perhaps dealing their other parents out anew
REPLACE = 2  # one of them by the other, as a parent of some variable
REDRAW = 3  # the blocks of first, which equals second
KINDS = 4

_SPIKES_AT_ONCE = 4


@kernel
def make_jumps(
    network: Network, errors: Errors, noises: Noises, moves: Ints, tally: Floats, rng: Generator
) -> bool:
    """Try each move, and return whether stability needs a test. ``tally`` sums tries and chances."""
    size, doubtful = len(network.edge), False
    for move in range(len(moves)):
        kind, first, second = moves[move, 0], moves[move, 1], moves[move, 2]
        nodes, also = _nodes(network.edge, kind, first, second, rng), np.zeros(size, np.bool_)
        if len(nodes) == 0:
            continue
        edges = np.empty((len(nodes), size), np.bool_)
        for a in range(len(nodes)):
            for cause in range(size):
                edges[a, cause] = network.edge[nodes[a], cause]
        if kind == FLIP:
            edges[0, second] = not edges[0, second]
        elif kind == REPLACE:
            edges[0, first], edges[0, second] = edges[0, second], edges[0, first]
        elif kind == REVERSE:
            _reverse(edges, first, second, rng)
        else:
            for cause in range(size):
                has_spike = np.isfinite(network.prior[first, cause, SPIKE])
                also[cause] = has_spike and rng.random() * size < _SPIKES_AT_ONCE
        chance, on_cycle = jump(network, errors, noises, nodes, edges, also, rng)
        tally[0, kind, first, second] += 1
        tally[1, kind, first, second] += chance
        doubtful |= on_cycle
    return doubtful


@kernel
def _nodes(edge: Flags, kind: int, first: int, second: int, rng: Generator) -> Ints:
    """The variables whose parents the move changes; none if it does not apply."""
    nodes = np.empty(2, np.int64)
    nodes[0], nodes[1] = first, second
    if kind == REVERSE:
        return nodes[: 2 * (edge[first, second] != edge[second, first])]
    if kind == REPLACE:  # the children of just one of the two are the same afterwards
        differs = np.empty(len(edge), np.bool_)
        for child in range(len(edge)):
            differs[child] = edge[child, first] != edge[child, second] and child != first and child != second
        children = positions(differs)
        if len(children) == 0:
            return children
        nodes[0] = children[int(rng.random() * len(children))]
    return nodes[:1]


@kernel
def _reverse(edges: Flags, first: int, second: int, rng: Generator) -> None:
    """Turn the edge round. Other parents of either stay, change sides, or are dealt out: each symmetric."""
    edges[0, second], edges[1, first] = edges[1, first], edges[0, second]
    style = rng.random()
    for cause in range(edges.shape[1]):
        if cause != first and cause != second and (edges[0, cause] or edges[1, cause]):
            if style < 0.25:
                edges[0, cause], edges[1, cause] = edges[1, cause], edges[0, cause]
            elif style < 0.6 and rng.random() < 0.5:
                deal = int(3 * rng.random())
                edges[0, cause], edges[1, cause] = deal != 0, deal != 1


@kernel
def move_rows(network: Network, noises: Noises, rows: Ints, rng: Generator) -> bool:
    """Move each causal row's edges with the latent weights summed out; return as `make_jumps` does."""
    doubtful = False
    for q in rows:
        node = q // network.components
        columns = columns_of(network, network.edge[node])
        # The row alone, as the one equation of a system whose first column is its own score.
        width = len(columns) + 1
        z, theta, included = (
            np.empty((width, network.z.shape[1])),
            np.zeros((1, width)),
            np.ones((1, width), np.bool_),
        )
        prior, response = np.empty((1, width, len(PRIOR_DEFAULTS))), np.zeros(width)
        for a in range(width):
            for field in range(len(PRIOR_DEFAULTS)):
                prior[0, a, field] = PRIOR_DEFAULTS[field]
            copy_into(z[a], network.z[columns[a - 1] if a else q])
        included[0, 0] = False
        for a, column in enumerate(columns):
            theta[0, a + 1], prior[0, a + 1, SLAB] = network.theta[q, column], network.intercept_precision
            if column < len(network.inverse):
                prior[0, a + 1, SLAB] = prior_precision(
                    network.prior[node, column // network.components], np.bool_(1)
                )
                if abs(network.inverse[column, q]) > NO_PATH:
                    response[a + 1], doubtful = network.inverse[column, q], True
        errors, pinned = np.empty(z.shape[1]), np.zeros(width, np.bool_)
        fill_errors(network.z, network.theta[q], q, errors)
        alone = Equations(z, theta, included, prior)
        move_given_response(alone, np.int64(0), noise_of(noises, q), errors, pinned, response, rng)
        set_row(network, q, columns, theta[0, 1:])
    return doubtful


@kernel
def update_errors(network: Network, errors: Errors, noises: Noises, rng: Generator) -> None:
    """Redraw every equation's noise parameters and latent weights, and the remainder's intercepts."""
    for q in range(len(network.theta)):
        theta, noise = network.theta[q], noise_of(noises, q)
        value, offset, precision = errors.value[q], errors.offset[q], errors.precision[q]
        fill_errors(network.z, theta, q, value)
        density = log_density(noise, value, offset)
        theta[-1] = reshape_noise(noise, value, density, theta[-1], network.intercept_precision, rng)
        update_noise(noise, value, precision, offset, rng)
        total, moment, shift = network.intercept_precision, -network.intercept_precision * theta[-1], 0.0
        for i in range(len(value)):
            total += precision[i]
            moment += precision[i] * offset[i]
        if q >= len(network.inverse) and np.isfinite(total):
            shift = moment / total + rng.standard_normal() / np.sqrt(total)
        theta[-1] += shift
        for i in range(len(value)):
            value[i], offset[i] = value[i] - shift, value[i] - offset[i]
