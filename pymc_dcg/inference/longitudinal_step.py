"""The step method of the longitudinal model."""

from operator import itemgetter
from typing import Any

import numpy as np

from pymc_dcg.inference.cell_state import BEND, NOISE
from pymc_dcg.inference.edge_priors import edge_updates
from pymc_dcg.inference.kernels import equations as fields
from pymc_dcg.inference.kernels.cycles import reverse_cycles
from pymc_dcg.inference.kernels.entries import draw_entry_equations
from pymc_dcg.inference.kernels.jit import compiling_meanwhile
from pymc_dcg.inference.kernels.rotations import rotate_pairs
from pymc_dcg.inference.kernels.subjects import update_subjects
from pymc_dcg.inference.kernels.sweep import sweep_rows
from pymc_dcg.inference.noise_state import NoiseState
from pymc_dcg.inference.schedule import JUMP_EVERY, Schedule, sweep_seconds
from pymc_dcg.inference.starts import start_equations, start_score
from pymc_dcg.inference.step import GraphStep
from pymc_dcg.inference.values import Point
from pymc_dcg.inference.visit_arrays import VisitArrays

_DRAW_OVERHEAD = 450e-6  # seconds to hand a draw to PyMC, so cheap sweeps are run several at a time
_SETTLING_SECONDS = 0.8  # for each start


class LongitudinalStep(GraphStep):
    """Samples the graph, effects, noise and latent variables of a longitudinal model, within stability."""

    name = "longitudinal"

    def __init__(self, vars: Any, **kwargs: Any) -> None:
        super().__init__(vars, **kwargs)
        self.visits = VisitArrays(self.layout.design, self.values)
        self.noise = NoiseState(self.layout.noises, self.values)
        shape = (self.visits.outcomes, len(self.visits.z))
        prior = np.tile(fields.PRIOR_DEFAULTS, (*shape, 1))
        self.equations = fields.Equations(self.visits.z, np.zeros(shape), np.zeros(shape, bool), prior)
        self.groups = [
            (edge_updates(part.layout, self.values), part.rows * shape[1] + part.columns)
            for part in self.layout.edges
        ]
        for part in self.layout.edges:
            if (needs := part.layout.needs) is not None:
                prior[part.rows, part.columns, fields.NEEDS] = part.columns[needs]
        self.precision, self.centred = np.ones((2, shape[0], self.visits.z.shape[1]))
        self.has_latents = bool(self.layout.design.factors or self.visits.cells)
        cost = sweep_seconds(self.equations, self.noise.arrays, self.has_latents, NOISE in self.values)
        self.base_sweeps = min(3, max(1, round(_DRAW_OVERHEAD / cost)))
        self.draw_seconds = cost * self.base_sweeps
        self.settling_sweeps = min(20, max(5, int(_SETTLING_SECONDS / cost)))

    def read(self) -> None:
        """Load the arrays from the point, which other steps may have changed."""
        self.noise.read()
        self.visits.read()
        self.read_edges()

    def read_edges(self) -> None:
        _, theta, included, prior = self.equations
        for updates, places in self.groups:
            theta.ravel()[places], included.ravel()[places], given = updates.read()
            for field, value in given.items():
                prior.reshape(theta.size, -1)[:, field][places] = value

    def write(self) -> None:
        """Store the arrays in the point, and redraw the hyperparameters given them."""
        self.noise.write(self.rng)
        self.visits.write(self.rng)
        _, theta, included, prior = self.equations
        local = prior.reshape(theta.size, -1)[:, fields.LOCAL]
        for updates, places in self.groups:
            updates.write(theta.ravel()[places], included.ravel()[places], local[places], self.rng)

    def warm_up(self) -> None:
        self.values.point = self.values.blank_point()
        self.reset()

        def other_moves() -> None:
            self.jump()
            self.move_latents(noisy=True)

        with compiling_meanwhile(other_moves):
            self.move_rows(1.0)
        other_moves()
        # Each forked chain fills a copy of its own, and untouched pages cost this process no memory.
        self.precision, self.centred = np.empty((2, *self.precision.shape))

    def begin_chain(self) -> None:
        self.reset()
        if not self.equations.theta[:, -1].any():  # otherwise the user gave a start
            # Subjects' levels confound an ICA, but taking them out where there are none hides the lags.
            shares = (0.0, 0.25, 0.5) if self.layout.design.factors else (0.0,)
            # A wrong bend is made up for by false edges, which then hold it in place.
            bends = np.linspace(-0.6, 0.6, 7) if BEND in self.values else (0.0,)
            blank = self.values.point
            starts = (self.try_start(blank, share, bend) for share in shares for bend in bends)
            _, self.values.point = max(starts, key=itemgetter(0))

    def try_start(self, blank: Point, within: float, bend: float) -> tuple[float, Point]:
        """Let one start settle, and return its score and its point."""
        self.values.point = dict(blank)
        if BEND in self.values:
            self.values[BEND] = np.full_like(self.values[BEND], bend)
        self.read()
        self.noise.start(start_equations(self.equations, self.visits, within, self.rng))
        for _ in range(self.settling_sweeps):
            self.sweep(1.0, noisy=False)
        score = start_score(self.equations, self.noise.arrays, self.visits)
        self.write()
        return score, self.values.point

    def reset(self) -> None:
        self.read()
        self.schedule, self.swept, self.tuned = Schedule(self.equations, self.noise.arrays, self.effort), 0, 0

    def sweep(self, share: float, noisy: bool = True) -> None:
        """Try every kind of move once, with the row update for a ``share`` of the equations.

        Unless ``noisy``, measurement errors are left as they are, so that starts can be compared.
        """
        if self.swept % JUMP_EVERY == 0:
            self.jump()
        self.swept += 1
        self.move_rows(share)
        self.move_latents(noisy)

    def jump(self) -> None:
        equations, noises, schedule = self.equations, self.noise.arrays, self.schedule
        reverse_cycles(equations, noises, self.rng)
        rotate_pairs(equations, noises, schedule.turns, schedule.turn_success, self.rng)

    def move_rows(self, share: float) -> None:
        state = (self.equations, self.noise.arrays, self.schedule.scans)
        sweep_rows(*state, share, self.has_latents, self.precision, self.centred, self.rng)

    def move_latents(self, noisy: bool) -> None:
        equations, visits, rng = self.equations, self.visits, self.rng
        if len(visits.entries.subject):
            draw_entry_equations(visits.entries, rng)
        if visits.cells:
            visits.cells.update(equations, self.precision, self.centred, noisy, rng)
        if self.layout.design.factors:
            update_subjects(visits.subjects, equations, visits.entries, self.precision, self.centred, rng)

    def advance(self) -> dict[str, Any]:
        if self.is_in_step:
            self.read_edges()  # for the hyperparameters, which write() redraws
        else:
            self.read()
        for _ in range(sweeps := self.effort * self.base_sweeps):
            self.sweep(self.schedule.share)
        self.write()
        if self.tune:
            self.tuned += 1
            self.schedule.adapt(searching=self.tuned < self.tune_steps // 2)
        return {"edges": np.count_nonzero(self.equations.included & self.schedule.optional), "sweeps": sweeps}
