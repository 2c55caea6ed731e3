"""Moves of an orthonormal basis and of its smoothness penalties.

The basis moves by plane rotations only. They keep it orthonormal and keep the uniform measure on
such bases, and the log posterior is quadratic in their cosine and sine, so the angle is drawn exactly.
A basis holds one function's spline coefficients in each row.
"""

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.angles import draw_angle, rotate
from pymc_dcg.inference.kernels.jit import kernel, vector_kernel
from pymc_dcg.inference.kernels.linear import Floats, Ints, add_multiple, copy_into, dot
from pymc_dcg.inference.kernels.network import Errors, Network, correction
from pymc_dcg.inference.kernels.noise import Noises, noise_of
from pymc_dcg.inference.kernels.scales import accept


@kernel
def turn_outwards(basis: Floats, others: Floats, curvature: Floats, gradient: Floats, rng: Generator) -> None:
    """Turn each function towards each of the ``others``, a random basis of the rest; the scores stay.

    The log posterior has this ``gradient`` (function, spline), and minus its second derivative is
    ``curvature`` (function, function, spline, spline).
    """
    for k in range(len(basis)):
        function, own = basis[k], curvature[k, k]
        start = function.copy()
        bent, slope = _times(own, function), gradient[k].copy()
        for other in others:
            bent_other = _times(own, other)
            terms = np.empty(5)
            terms[0], terms[1] = dot(slope, function), dot(slope, other)
            terms[2], terms[3], terms[4] = dot(function, bent), dot(other, bent), dot(other, bent_other)
            cosine, sine = draw_angle(terms, rng)
            add_multiple(slope, 1 - cosine, bent)
            add_multiple(slope, -sine, bent_other)
            rotate(function, other, cosine, sine)
            rotate(bent, bent_other, cosine, sine)
        add_multiple(start, -1.0, function)
        for m in range(len(basis)):
            add_multiple(gradient[m], 1.0, _times(curvature[m, k], start))


@kernel
def turn_within(
    network: Network,
    errors: Errors,
    noises: Noises,
    rows: Ints,
    basis: Floats,
    roughness: Floats,
    penalty: Floats,
    rng: Generator,
) -> None:
    """Turn each pair of functions, and their scores, intercepts and blocks with them: no curve changes."""
    # The errors change by (cos - 1) along[q] + sin across[q].
    along, across = np.empty(errors.value.shape), np.empty(errors.value.shape)
    for a in range(len(basis)):
        for b in range(a + 1, network.components if errors.summed else len(basis)):
            mixed = a < network.components <= b
            moved = _error_paths(network, errors, rows, a, b, mixed, along, across)
            terms = _penalty_terms(basis[a], basis[b], roughness, penalty[a], penalty[b])
            for q in moved:
                _add_error_terms(errors, q, along[q], across[q], terms)
            cosine, sine = draw_angle(terms, rng)
            log_ratio = 0.0
            for q in moved:
                proposed = along[q]
                for i in range(len(proposed)):
                    proposed[i] = errors.value[q, i] + (cosine - 1) * proposed[i] + sine * across[q, i]
                if errors.summed:
                    log_ratio += correction(errors, noise_of(noises, q), q, proposed)
            if accept(log_ratio, rng):
                for q in moved:
                    copy_into(errors.value[q], along[q])
                rotate(basis[a], basis[b], cosine, sine)
                _turn_network(network, rows, a, b, cosine, sine)


@kernel
def _error_paths(
    network: Network, errors: Errors, rows: Ints, a: int, b: int, mixed: bool, along: Floats, across: Floats
) -> list[int]:
    """Fill in how the errors follow a rotation, and return the equations that do."""
    z, theta, moved = network.z, network.theta, []
    for j in range(len(rows)):
        first, second = rows[j, a], rows[j, b]
        source, first_mean, second_mean = errors.value, 0.0, 0.0
        if mixed:
            source, first_mean, second_mean = z, theta[first, -1], theta[second, -1]
        for i in range(z.shape[1]):
            along[first, i] = source[first, i] - first_mean
            along[second, i] = across[first, i] = source[second, i] - second_mean
            across[second, i] = -along[first, i]
        moved.append(first)
        moved.append(second)
        # Between a causal function and the remainder the blocks stay, so the children feel it.
        for q in rows[j, : network.components * mixed]:
            listed = q == first
            for cause in range(len(rows)):
                slope = theta[q, rows[cause, a]]
                if slope != 0:
                    if not listed:
                        along[q].fill(0.0)
                        across[q].fill(0.0)
                        moved.append(q)
                        listed = True
                    add_multiple(along[q], -slope, z[rows[cause, a]])
                    add_multiple(across[q], -slope, z[rows[cause, b]])
    return moved


@kernel
def _turn_network(network: Network, rows: Ints, a: int, b: int, cosine: float, sine: float) -> None:
    theta, causal = network.theta, b < network.components
    for j in range(len(rows)):
        first, second = rows[j, a], rows[j, b]
        rotate(network.z[first], network.z[second], cosine, sine)
        start = 0 if causal else len(theta)
        rotate(theta[first, start:], theta[second, start:], cosine, sine)
    for q in range(len(network.inverse) * causal):
        for j in range(len(rows)):
            x, y = theta[q, rows[j, a]], theta[q, rows[j, b]]
            theta[q, rows[j, a]], theta[q, rows[j, b]] = cosine * x + sine * y, cosine * y - sine * x


@kernel
def _penalty_terms(
    first: Floats, second: Floats, roughness: Floats, on_first: float, on_second: float
) -> Floats:
    bent = _times(roughness, first)
    own, shared, other = dot(first, bent), dot(second, bent), dot(second, _times(roughness, second))
    terms = np.empty(5)
    terms[2], terms[3] = on_first * own + on_second * other, (on_first - on_second) * shared
    terms[0], terms[1], terms[4] = -terms[2], -terms[3], on_first * other + on_second * own
    return terms


@vector_kernel
def _add_error_terms(errors: Errors, q: int, along: Floats, across: Floats, terms: Floats) -> None:
    weight, value, offset = errors.precision[q], errors.value[q], errors.offset[q]
    x = y = xx = xy = yy = 0.0
    for i in range(len(along)):
        first, second, centred = weight[i] * along[i], weight[i] * across[i], value[i] - offset[i]
        x -= first * centred
        y -= second * centred
        xx += first * along[i]
        xy += first * across[i]
        yy += second * across[i]
    for index, term in enumerate((x, y, xx, xy, yy)):
        terms[index] += term


@kernel
def _times(matrix: Floats, vector: Floats) -> Floats:
    out = np.empty(len(matrix))
    for a in range(len(out)):
        out[a] = dot(matrix[a], vector)
    return out


@kernel
def update_penalties(
    log_penalty: Floats, basis: Floats, roughness: Floats, bounds: Floats, rng: Generator
) -> None:
    """Slice-sample each log penalty between its neighbours; they fall from the upper bound to the lower."""
    shape = basis.shape[1] / 2  # half the rank of the roughness, and one for the logarithm
    for k in range(len(basis)):
        rate, now = dot(basis[k], _times(roughness, basis[k])) / 2, log_penalty[k]
        level = shape * now - rate * np.exp(now) - rng.standard_exponential()
        low = log_penalty[k + 1] if k + 1 < len(basis) else bounds[0]
        high = log_penalty[k - 1] if k else bounds[1]
        for _ in range(200):
            proposal = low + (high - low) * rng.random()
            if shape * proposal - rate * np.exp(proposal) > level:
                log_penalty[k] = proposal
                break
            low, high = (proposal, high) if proposal < now else (low, proposal)
