"""The state of one chain on curves, as arrays, and a sweep over all of it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from pymc_dcg.data.curves_splines import Projections
from pymc_dcg.inference.kernels import basis as basis_moves
from pymc_dcg.inference.kernels import block_moves, scores
from pymc_dcg.inference.kernels.block_moves import FLIP, KINDS, REDRAW, REPLACE, REVERSE
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints
from pymc_dcg.inference.kernels.network import Errors, Network
from pymc_dcg.inference.kernels.noise import Noises
from pymc_dcg.inference.kernels.scales import draw_scale
from pymc_dcg.inference.kernels.stability import is_stable

_JUMPS_PER_VARIABLE = 8


def score_rows(variables: int, components: int, functions: int) -> Ints:
    """Number the scores (variable, function): all the causal ones first, then the remainder's.

    Examples
    --------
    >>> score_rows(2, 2, 3).tolist()
    [[0, 1, 4], [2, 3, 5]]
    """
    causal, rest = np.split(np.arange(variables * functions), [variables * components])
    return np.hstack([causal.reshape(variables, -1), rest.reshape(variables, functions - components)])


class JumpSchedule:
    """How often each move of the graph is tried. Tuning shifts the effort to moves that get accepted."""

    def __init__(self, free: Flags) -> None:
        size = len(free)
        self.possible = np.zeros((KINDS, size, size), bool)
        self.possible[FLIP], self.possible[REVERSE] = free, np.triu(free & free.T)
        self.possible[REPLACE], self.possible[REDRAW] = np.triu(np.ones_like(free), 1), np.eye(size)
        self.moves = np.argwhere(self.possible)
        self.redraws = self.moves[self.moves[:, 0] == REDRAW]
        self.tally = np.zeros((2, KINDS, size, size))
        self.adapt()

    def adapt(self) -> None:
        size = self.possible.shape[1]
        tries, chances = self.tally[:, self.possible]
        rate = np.minimum(3 * np.sqrt((chances + 0.003) / (tries + 1)), 1.0)
        self.rate = np.maximum(rate * min(1, _JUMPS_PER_VARIABLE * size / rate.sum()), 0.5 / size)

    def draw(self, rng: Generator) -> Ints:
        return self.moves[rng.random(len(self.rate)) < self.rate]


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
    schedule: JumpSchedule
    # Into how many batches each kind of move is split, each with one test of stability.
    batches: dict[str, float] = field(default_factory=lambda: {"rows": 2.0, "jumps": 2.0})
    tuning: bool = True

    def sweep(self, rng: Generator) -> None:
        self.refresh_inverse()
        self.move_rows(rng)
        self.update_errors(rng)
        self.make_jumps(self.schedule.draw(rng), rng)
        self.turn_within(rng)
        self.turn_outwards(rng)
        self.update_scores(rng)
        if self.tuning:
            self.schedule.adapt()

    def refresh_inverse(self) -> None:
        """Moves of the blocks keep inv(I - B) up to date, but for rounding. Rotations do not."""
        size = len(self.network.inverse)
        self.network.inverse[:] = np.linalg.inv(np.eye(size) - self.network.theta[:size, :size])

    def move_rows(self, rng: Generator) -> None:
        """Move the blocks of the present edges. This leaves the latent weights out of date."""
        rows = np.arange(len(self.network.inverse))
        self._keep_stable(
            "rows", lambda part: block_moves.move_rows(self.network, self.noises, part, rng), rows, rng
        )

    def update_errors(self, rng: Generator) -> None:
        """Redraw the noise and the latent weights, which the moves below hold fixed."""
        block_moves.update_errors(self.network, self.errors, self.noises, rng)

    def make_jumps(self, moves: Ints, rng: Generator) -> None:
        state = (self.network, self.errors, self.noises)
        self._keep_stable(
            "jumps", lambda part: block_moves.make_jumps(*state, part, self.schedule.tally, rng), moves, rng
        )

    def turn_within(self, rng: Generator) -> None:
        penalty = np.exp(self.log_penalty)
        basis_moves.turn_within(
            self.network, self.errors, self.rows, self.basis, self.roughness, penalty, rng
        )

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
        """Redraw the scores, then the measurement errors' sds."""
        data, network = self.data, self.network
        gram, moment = self.basis @ data.gram @ self.basis.T, data.moment @ self.basis.T
        scores.update_scores(
            network, self.errors, self.rows, gram, data.grid, moment, self.measurement_sd**2, rng
        )
        misfit = np.maximum(
            scores.squared_misfit(network.z, self.rows, gram, data.grid, moment, data.square), 0
        )
        for j, sd in enumerate(self.measurement_sd):
            self.measurement_sd[j] = draw_scale(
                sd, self.measurement_prior, data.points[j], misfit[j], 0.0, 0.0, rng
            )

    def _keep_stable(self, kind: str, apply: Callable[[Ints], bool], moves: Ints, rng: Generator) -> None:
        """Apply reversible moves in random batches, and undo each batch that ends unstable."""
        network, size = self.network, len(self.network.inverse)
        changing = [network.theta[:size], network.edge, network.inverse, self.noises.values]
        changing += [array[:size] for array in self.errors]
        count, undone = round(self.batches[kind]), 0
        for part in np.array_split(rng.permutation(moves), count):
            saved = [array.copy() for array in changing]
            if apply(part) and not is_stable(network.theta[:size]):
                undone += 1
                for array, old in zip(changing, saved, strict=True):
                    array[:] = old
        if self.tuning:
            most = np.clip(2e8 / size**3, 8, 32)  # a test costs the cube of the size
            self.batches[kind] = np.clip(self.batches[kind] * np.exp(0.3 * (undone / count - 0.1)), 1, most)
