"""The turns of two equations that ``rotations.py`` tries, and where each would take them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pymc_dcg.inference.kernels.equations import LOG_ODDS, Equations
from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints, add_multiple, dot, positions

# The kinds of turn: reverse the link, trade any entry for another, or slide along a loop's ridge.
REVERSE, TRADE, FREE = 0, 1, 2


class Turn(NamedTuple):
    """Clear the entry ``off`` for ``on``, each ``side * width + column``, or with -1 turn by ``tangent``."""

    off: int
    on: int
    tangent: float


class Pair(NamedTuple):
    """A state of two equations; each field has a row for each."""

    theta: Floats
    included: Flags
    scale: Floats
    errors: Floats


@kernel
def choose_turn(equations: Equations, nodes: Ints, included: Flags, kind: int, rng: Generator) -> Turn:
    """A turn of this kind, with a NaN tangent if there is none."""
    width, none = included.shape[1], -1
    if kind == FREE:
        return Turn(none, none, 0.4 * rng.standard_normal())
    shared, lacking = _entries(equations, nodes, included)
    if kind == TRADE and len(shared) * len(lacking):
        return Turn(shared[int(rng.random() * len(shared))], lacking[int(rng.random() * len(lacking))], 0.0)
    optional = is_optional(equations, nodes[0], nodes[1]) and is_optional(equations, nodes[1], nodes[0])
    if kind == REVERSE and optional and included[0, nodes[1]] != included[1, nodes[0]]:
        first, second = nodes[1], width + nodes[0]
        return Turn(first, second, 0.0) if included[0, nodes[1]] else Turn(second, first, 0.0)
    return Turn(none, none, np.nan)


@kernel
def trades(equations: Equations, nodes: Ints, included: Flags) -> int:
    shared, lacking = _entries(equations, nodes, included)
    return len(shared) * len(lacking)


@kernel
def blank_pair(equations: Equations) -> Pair:
    width, count = equations.z.shape
    return Pair(np.zeros((2, width)), np.zeros((2, width), np.bool_), np.zeros(2), np.empty((2, count)))


@kernel
def is_optional(equations: Equations, q: int, j: int) -> bool:
    return bool(np.isfinite(equations.prior[q, j, LOG_ODDS]))


@kernel
def _entries(equations: Equations, nodes: Ints, included: Flags) -> tuple[Ints, Ints]:
    """The optional entries that the other equation has: first those that this one has too, then the rest."""
    width = included.shape[1]
    shared, lacking = np.zeros(2 * width, np.bool_), np.zeros(2 * width, np.bool_)
    for side in range(2):
        for j in range(width):
            if is_optional(equations, nodes[side], j) and (included[1 - side, j] or j == nodes[1 - side]):
                shared[side * width + j], lacking[side * width + j] = included[side, j], not included[side, j]
    return positions(shared), positions(lacking)


@kernel
def rotated(equations: Equations, nodes: Ints, count: int, source: Pair, turn: Turn) -> Pair:
    """The two equations turned, each with its errors' mean in proportion."""
    guide, width = blank_pair(equations), len(equations.z)
    ones, mean, sd, weights = equations.z[-1], np.empty(2), np.empty(2), np.zeros((2, width))
    for side in range(2):
        mean[side] = dot(source.errors[side], ones) / count
        sd[side] = np.sqrt(dot(source.errors[side], source.errors[side]) / count - mean[side] ** 2)
        add_multiple(weights[side], -1 / sd[side], source.theta[side])
        weights[side, nodes[side]] = 1 / sd[side]
    tangent, lead, column = turn.tangent, max(0, turn.off // width), turn.off % width
    if turn.off >= 0:
        tangent = -weights[lead, column] / weights[1 - lead, column]
    for side in range(2):
        q, other = nodes[side], 1 - side
        share = tangent if side == lead else -tangent
        own = weights[side, q] + share * weights[other, q]
        growth = np.sqrt(1 + share**2) / abs(own) / sd[side]
        guide.scale[side] = source.scale[side] * growth
        add_multiple(guide.theta[side], -1 / own, weights[side])
        add_multiple(guide.theta[side], -share / own, weights[other])
        guide.theta[side, q] = 0.0
        shift = mean[side] * growth - (mean[side] / sd[side] + share * mean[other] / sd[other]) / own
        guide.theta[side, -1] -= shift
        guide.errors[side].fill(0.0)
        add_multiple(guide.errors[side], shift, ones)
        add_multiple(guide.errors[side], 1 / (sd[side] * own), source.errors[side])
        add_multiple(guide.errors[side], share / (sd[other] * own), source.errors[other])
    if turn.off >= 0:
        guide.theta[lead, column] = 0.0
    return guide
