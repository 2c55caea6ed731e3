"""The state of one chain on curves, as arrays, and a sweep over all of it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pymc_dcg.data.curves_splines import Projections
from pymc_dcg.inference.kernels import basis as basis_moves
from pymc_dcg.inference.kernels import block_moves, scores
from pymc_dcg.inference.kernels.block_moves import FLIP, KINDS, REDRAW, REFINE, REORIENT, REPLACE, REVERSE
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints
from pymc_dcg.inference.kernels.network import NO_PATH, Errors, Network
from pymc_dcg.inference.kernels.noise import Noises
from pymc_dcg.inference.kernels.scales import draw_scales

_JUMPS_PER_VARIABLE = 4
_FEW_VARIABLES = 8
_MOST_EXTRA_TURNS = 10
_FEW_SCORES = 5000


def score_rows(variables: int, components: int, functions: int) -> Ints:
    """Number the scores (variable, function): all the causal ones first, then the remainder's.

    Examples
    --------
    >>> score_rows(2, 2, 3).tolist()
    [[0, 1, 4], [2, 3, 5]]
    """
    causal, rest = np.split(np.arange(variables * functions), [variables * components])
    return np.hstack([causal.reshape(variables, -1), rest.reshape(variables, functions - components)])


class Schedule:
    """How often each move of the graph is tried. Tuning shifts the effort to moves that get accepted."""

    def __init__(self, free: Flags, components: int, summed: bool) -> None:
        size = len(free)
        self.possible = np.zeros((KINDS, size, size), bool)
        self.possible[FLIP], self.possible[REVERSE] = free, np.triu(free & free.T)
        self.possible[REPLACE], self.possible[REDRAW] = (
            np.triu(np.ones_like(free), 1),
            np.eye(size) * (not summed),
        )
        self.possible[REFINE] = self.possible[REORIENT] = np.eye(size) * summed
        self.moves = np.argwhere(self.possible)
        self.tally = np.zeros((2, KINDS, size, size))
        # Each batch ends with a test of stability, which costs the cube of the number of scores.
        self.batches, self._most_batches = 2.0, np.clip(1e8 / (size * components) ** 3, 4, 16)
        # With few variables, the moves of a sweep would cost less than its overhead.
        self._repeats = max(1, _FEW_VARIABLES // size)
        self._cyclic = np.zeros(size)  # the share of recent sweeps in which a variable lay on a cycle
        self.adapt(0.0, self._cyclic > 0)

    def adapt(self, share_undone: float, on_cycle: Flags) -> None:
        size, kind = len(on_cycle), self.moves[:, 0]
        tries, chances = self.tally[:, self.possible]
        rate = np.minimum(3 * np.sqrt((chances + 0.0005) / (tries + 1)), np.where(kind == REDRAW, 0.5, 1.0))
        least = min(max(0.2 / size, 12 / len(rate)), 0.5)
        self.rate = np.maximum(rate * min(1, _JUMPS_PER_VARIABLE * size / rate.sum()), least)
        # The blocks of a cycle hold each other in place, so they need more turns than the rest.
        self._cyclic += 0.05 * (on_cycle - self._cyclic)
        extra = min(_MOST_EXTRA_TURNS / self._repeats, 2 * size / (self._cyclic.sum() + 1))
        self.rate[kind == REFINE] = 1 + extra * self._cyclic[self.moves[kind == REFINE, 1]]
        self.rate *= self._repeats
        self.batches = min(max(self.batches * np.exp(0.3 * (share_undone - 0.1)), 1), self._most_batches)

    def draw(self, rng: Generator) -> Ints:
        """Return moves in random order, each as many times as its rate on average."""
        counts = (self.rate + rng.random(len(self.rate))).astype(int)
        return self.moves[rng.permutation(np.repeat(np.arange(len(counts)), counts))]


@dataclass
class Chain:
    """Everything that a sweep moves, and the data that it needs."""

    data: Projections
    roughness: Floats  # (spline, spline)
    penalty_bounds: Floats  # of the logarithms
    rows: Ints  # (variable, function)
    network: Network
    errors: Errors
    noises: Noises
    basis: Floats  # (function, spline)
    log_penalty: Floats  # (function,)
    measurement_sd: Floats  # (variable,)
    measurement_prior: Floats  # as in kernels/scales.py
    schedules: dict[bool, Schedule]  # by whether the latent weights are summed out
    tuning: bool = True

    def sweep(self, rng: Generator) -> None:
        # Many curves fix the basis so well that the graph hardly feels its moves, which can then be rarer.
        moves_basis = rng.random() < max(0.4, _FEW_SCORES / self.network.z.size)
        for prepare in (self.sum_out_latents, self.draw_latents):
            prepare(rng)
            self.move_graph(self.schedules[self.errors.summed].draw(rng), rng)
            if moves_basis:
                self.turn_within(rng)
        if moves_basis:
            self.turn_outwards(rng)
        self.update_scores(rng)

    def sum_out_latents(self, rng: Generator) -> None:
        self.errors = self.errors._replace(summed=True)
        block_moves.sum_out_latents(self.network, self.errors, self.noises)

    def draw_latents(self, rng: Generator) -> None:
        """Redraw the noise parameters and the latent weights, which later moves hold fixed."""
        self.errors = self.errors._replace(summed=False)
        block_moves.update_errors(self.network, self.errors, self.noises, rng)

    def move_graph(self, moves: Ints, rng: Generator) -> None:
        network, schedule, size = self.network, self.schedules[self.errors.summed], len(self.network.inverse)
        network.inverse[:] = np.linalg.inv(np.eye(size) - network.theta[:size, :size])
        batches = round(schedule.batches)
        undone = block_moves.make_moves(
            network, self.errors, self.noises, moves, batches, schedule.tally, rng
        )
        if self.tuning:
            feeds_back = np.abs(network.inverse.diagonal() - 1) > NO_PATH
            schedule.adapt(undone / batches, feeds_back[:: network.components])

    def turn_within(self, rng: Generator) -> None:
        state = (self.network, self.errors, self.noises, self.rows, self.basis)
        basis_moves.turn_within(*state, self.roughness, np.exp(self.log_penalty), rng)

    def turn_outwards(self, rng: Generator) -> None:
        """Move the space that the basis spans, then its penalties."""
        data, basis, (functions, splines) = self.data, self.basis, self.basis.shape
        weight, grids = self.measurement_sd**-2, len(data.gram)
        products = scores.score_products(self.network.z, self.rows, data.grid, grids, weight)
        curvature = products.reshape(grids, -1).T @ data.gram.reshape(grids, -1)
        curvature[:: functions + 1] += np.outer(np.exp(self.log_penalty), self.roughness)
        curvature = curvature.reshape(functions, functions, splines, splines)
        linear = np.tensordot(weight, self.network.z[self.rows] @ data.moment, 1)
        gradient = linear - np.matvec(curvature, basis).sum(axis=1)
        # A turn either way is as likely, so the signs that the factorisation picks do not matter.
        frame = np.linalg.qr(np.vstack([basis, rng.standard_normal((splines - functions, splines))]).T)[0].T
        basis_moves.turn_outwards(basis, np.ascontiguousarray(frame[functions:]), curvature, gradient, rng)
        basis_moves.update_penalties(self.log_penalty, basis, self.roughness, self.penalty_bounds, rng)

    def update_scores(self, rng: Generator) -> None:
        """Redraw the scores, then the measurement errors' sds. This needs the latent weights."""
        data, network = self.data, self.network
        gram, moment = self.basis @ data.gram @ self.basis.T, data.moment @ self.basis.T
        scores.update_scores(
            network, self.errors, self.rows, gram, data.grid, moment, self.measurement_sd**2, rng
        )
        misfit = np.maximum(
            scores.squared_misfit(network.z, self.rows, gram, data.grid, moment, data.square), 0
        )
        self.measurement_sd[:] = draw_scales(
            self.measurement_sd, self.measurement_prior, data.points, misfit, rng
        )
