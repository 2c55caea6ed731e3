"""The moves of a graph of blocks and of its coefficients.

Each is reversible under the posterior without the stability constraint. So is a batch of them in
random order, which may therefore be kept or undone after one test of stability.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.block_jumps import jump
from pymc_dcg.inference.kernels.equations import LOG_ODDS, PRIOR_DEFAULTS, SLAB, SPIKE, Equations
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints, copy_into, fill_errors, positions
from pymc_dcg.inference.kernels.network import NO_PATH, Errors, Network, columns_of, set_row, stand_in
from pymc_dcg.inference.kernels.newton import move_coefficients
from pymc_dcg.inference.kernels.noise import Noises, log_density, noise_of
from pymc_dcg.inference.kernels.noise_shapes import reshape_noise
from pymc_dcg.inference.kernels.noise_updates import update_noise
from pymc_dcg.inference.kernels.stability import is_stable

# A move is (kind, first, second).
FLIP = 0  # the edge from second to first
REVERSE = 1  # the one edge between them, perhaps dealing their other parents out anew
REPLACE = 2  # one of them by the other, as a parent of some variable
REDRAW = 3  # the blocks of first, which equals second
REFINE = 4  # likewise, a row at a time from the errors' own law; only with the latent weights summed out
REORIENT = 5  # all or some of the edges among a few linked variables around first, which equals second
KINDS = 6

_SPIKES_AT_ONCE = 4
_LARGEST_CLUSTER = 6


@kernel
def make_moves(
    network: Network, errors: Errors, noises: Noises, moves: Ints, batches: int, tally: Floats, rng: Generator
) -> int:
    """Try the moves in batches, and undo each that ends unstable; return how many did.

    ``tally`` sums each move's tries and chances of acceptance.
    """
    size, undone = len(network.inverse), 0
    changing = (
        network.theta[:size],
        network.inverse,
        noises.values,
        errors.value[:size],
        errors.offset[:size],
        errors.precision[:size],
    )
    for batch in range(batches):
        saved, edge, doubtful = [array.copy() for array in changing], network.edge.copy(), False
        for move in range(batch * len(moves) // batches, (batch + 1) * len(moves) // batches):
            kind, first, second = moves[move, 0], moves[move, 1], moves[move, 2]
            if kind == REFINE:
                doubtful |= _refine(network, errors, noises, first, rng)
                continue
            nodes = _nodes(network.edge, kind, first, second, rng)
            if len(nodes):
                edges, also = _proposed_parents(network, nodes, kind, first, second, rng)
                chance, on_cycle = jump(network, errors, noises, nodes, edges, also, rng)
                tally[0, kind, first, second] += 1
                tally[1, kind, first, second] += chance
                doubtful |= on_cycle
        if doubtful and not is_stable(network.theta[:size]):
            undone += 1
            for index, array in enumerate(changing):
                copy_into(array.ravel(), saved[index].ravel())
            for effect, cause in np.ndindex(edge.shape):
                network.edge[effect, cause] = edge[effect, cause]
    return undone


@kernel
def _proposed_parents(
    network: Network, nodes: Ints, kind: int, first: int, second: int, rng: Generator
) -> tuple[Flags, Flags]:
    size = len(network.edge)
    edges, also = np.empty((len(nodes), size), np.bool_), np.zeros(size, np.bool_)
    for a in range(len(nodes)):
        for cause in range(size):
            edges[a, cause] = network.edge[nodes[a], cause]
    if kind == FLIP:
        edges[0, second] = not edges[0, second]
    elif kind == REPLACE:
        edges[0, first], edges[0, second] = edges[0, second], edges[0, first]
    elif kind == REVERSE:
        _reverse(edges, first, second, rng)
    elif kind == REORIENT:
        share = 1.0 if rng.random() < 0.6 else 0.5
        for a in range(len(nodes)):
            for b in range(a):
                if rng.random() < share:
                    edges[a, nodes[b]], edges[b, nodes[a]] = edges[b, nodes[a]], edges[a, nodes[b]]
    else:
        for cause in range(size):
            has_spike = np.isfinite(network.prior[first, cause, SPIKE])
            also[cause] = has_spike and rng.random() * size < _SPIKES_AT_ONCE
    return edges, also


@kernel
def _nodes(edge: Flags, kind: int, first: int, second: int, rng: Generator) -> Ints:
    """The variables whose parents the move changes; none if it does not apply."""
    if kind == REORIENT:
        return _cluster(edge, first, rng)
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
def _cluster(edge: Flags, first: int, rng: Generator) -> Ints:
    """Grow three or more linked variables at random, blind to directions so that reorienting is symmetric."""
    inside, near = np.zeros(len(edge), np.bool_), np.zeros(len(edge), np.bool_)
    near[first] = True
    for _ in range(3 + int(rng.random() * (_LARGEST_CLUSTER - 2))):
        choices = positions(near)
        if len(choices):
            node = choices[int(rng.random() * len(choices))]
            inside[node] = True
            for other in range(len(edge)):
                near[other] = (near[other] or edge[node, other] or edge[other, node]) and not inside[other]
    nodes = positions(inside)
    return nodes if len(nodes) >= 3 else nodes[:0]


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
def _refine(network: Network, errors: Errors, noises: Noises, node: int, rng: Generator) -> bool:
    """Move each of a variable's rows on its present edges; return whether they lie on a cycle."""
    columns, size, on_cycle = columns_of(network, network.edge[node]), network.components, False
    # The row alone, as the one equation of a system whose first column is idle.
    width = len(columns) + 1
    z, theta = np.zeros((width, network.z.shape[1])), np.zeros((1, width))
    included, prior = np.zeros((1, width), np.bool_), np.empty((1, width, len(PRIOR_DEFAULTS)))
    for a in range(width):
        for field in range(len(PRIOR_DEFAULTS)):
            prior[0, a, field] = PRIOR_DEFAULTS[field]
    for a, column in enumerate(columns):
        copy_into(z[a + 1], network.z[column])
        included[0, a + 1], prior[0, a + 1, SLAB] = True, network.intercept_precision
        prior[0, a + 1, LOG_ODDS] = np.inf
        if column < len(network.inverse):
            prior[0, a + 1, SLAB] = network.prior[node, column // size, SLAB]
    alone, backwards = Equations(z, theta, included, prior), rng.random() < 0.5
    for k in range(size):
        q, response = node * size + (size - 1 - k if backwards else k), np.zeros(width)
        for a, column in enumerate(columns):
            theta[0, a + 1] = network.theta[q, column]
            if column < len(network.inverse) and abs(network.inverse[column, q]) > NO_PATH:
                response[a + 1], on_cycle = network.inverse[column, q], True
        move_coefficients(
            alone, len(theta) - 1, noise_of(noises, q), errors.value[q], response, theta[:0], rng
        )
        set_row(network, q, columns, theta[0, 1:])
        stand_in(network, errors, noise_of(noises, q), q)
    return on_cycle


@kernel
def sum_out_latents(network: Network, errors: Errors, noises: Noises) -> None:
    for q in range(len(network.theta)):
        stand_in(network, errors, noise_of(noises, q), q)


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
