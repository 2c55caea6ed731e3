"""The step method of the longitudinal model."""

from typing import Any

import numpy as np

from pymc_dcg.inference import starts
from pymc_dcg.inference.edge_priors import edge_updates
from pymc_dcg.inference.kernels import equations as fields
from pymc_dcg.inference.kernels.cells import update_cells
from pymc_dcg.inference.kernels.cycles import reverse_cycles
from pymc_dcg.inference.kernels.entries import draw_entry_equations
from pymc_dcg.inference.kernels.noise import GAUSSIAN_LOG_ODDS, MIXTURE
from pymc_dcg.inference.kernels.rotations import rotate_pairs
from pymc_dcg.inference.kernels.scans import CHANCE, DOUBT, PRESENT_CHANCE
from pymc_dcg.inference.kernels.subjects import update_subjects
from pymc_dcg.inference.kernels.sweep import sweep_rows
from pymc_dcg.inference.noise_state import NoiseState
from pymc_dcg.inference.step import GraphStep
from pymc_dcg.inference.visit_arrays import VisitArrays

_JUMP_EVERY = 3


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
        self.precision, self.centred = np.empty((2, shape[0], self.visits.z.shape[1]))
        self.has_latents = bool(self.layout.design.factors or len(self.visits.cells.value))

        # Rough microseconds. A draw has a fixed cost of hundreds, so cheap sweeps are run several at a time.
        plain = not self.has_latents and (self.noise.arrays.family != MIXTURE).all()
        cost = 30 + 10 * shape[0] + (0.008 if plain else 0.07) * self.precision.size + 100 * self.has_latents
        self.base_sweeps = max(1, min(3, round(450 / cost)))
        self.most_effort = max(1, int(100_000 / (cost * self.base_sweeps)))
        has_continuous_spike = any(part.layout.kind == "continuous" for part in self.layout.edges)
        self.share = 1.0 if has_continuous_spike else 0.1 if plain else 0.25

    def read(self) -> None:
        self.read_edges()
        self.noise.read()
        self.visits.read()

    def read_edges(self) -> None:
        _, theta, included, prior = self.equations
        for updates, places in self.groups:
            theta.ravel()[places], included.ravel()[places], given = updates.read()
            for field, value in given.items():
                prior.reshape(theta.size, -1)[:, field][places] = value

    def write(self) -> None:
        self.write_edges()
        self.noise.write(self.rng)
        self.visits.write()

    def write_edges(self) -> None:
        _, theta, included, prior = self.equations
        local = prior.reshape(theta.size, -1)[:, fields.LOCAL]
        for updates, places in self.groups:
            updates.write(theta.ravel()[places], included.ravel()[places], local[places], self.rng)

    def warm_up(self) -> None:
        if not sweep_rows.signatures or (self.has_latents and not draw_entry_equations.signatures):
            self.values.point = self.values.model.initial_point(0)
            self.reset()
            self.sweep(1.0)

    def begin_chain(self) -> None:
        self.reset()
        if not self.equations.theta[:, -1].any():
            self.start()
            self.write()

    def reset(self) -> None:
        self.read()
        prior, size = self.equations.prior, self.visits.outcomes
        self.flippable = np.isfinite(prior[..., fields.LOG_ODDS]) & (prior[..., fields.HELD] == 0)
        self.scans, self.success, self.count = np.zeros((size, 2, prior.shape[1])), np.zeros((size, size)), 0
        self.swept = 0
        self.plan_scans(True)

    def plan_scans(self, early: bool) -> None:
        floor = (6 if early else 1.5) / np.maximum(self.flippable.sum(1, keepdims=True), 1)
        self.scans[:, CHANCE] = self.flippable * np.minimum(floor + 4 * self.scans[:, DOUBT], PRESENT_CHANCE)
        gaussian = self.noise.arrays.settings[:, GAUSSIAN_LOG_ODDS] == np.inf
        self.turns = (0.2 if early or self.effort > 1 else 0.02) + np.minimum(20 * self.success, 0.3)
        self.turns *= _JUMP_EVERY * (1 + 4 * np.outer(gaussian, gaussian))

    def start(self) -> None:
        z, theta, included, prior = self.equations
        subjects, factors = self.visits.subjects, self.layout.design.factors
        self.visits.guess_cells()
        ours = prior[..., fields.HELD] == 0
        allowed = ours & (prior[..., fields.LOG_ODDS] > -np.inf)
        known = np.ones(len(z), bool)
        known[len(z) - 1 - factors : -1] = False
        sample = starts.sample_visits(z, subjects.of_visit, 0.5 if factors else 0, self.rng)
        guess = np.zeros_like(theta)
        guess[:, known] = starts.ica_coefficients(sample[known], allowed[:, known], self.rng)
        starts.make_stable(guess)
        guess[guess * prior[..., fields.SIGN] < 0] = 0
        needs = prior[..., fields.NEEDS].astype(int)
        guess[(needs >= 0) & (np.take_along_axis(guess, needs, 1) == 0)] = 0
        required = prior[..., fields.LOG_ODDS] == np.inf
        guess[required & (guess == 0)] = (
            1e-4 * np.where(prior[..., fields.SIGN] < 0, -1, 1)[required & (guess == 0)]
        )
        theta[ours] = guess[ours]
        errors = z[: len(theta)] - theta @ z
        theta[:, -1] += errors.mean(1)
        errors -= errors.mean(1, keepdims=True)
        if factors:
            means = starts.subject_means(errors, subjects.of_visit, subjects.factor.shape[1])
            sd = means.std(1) + 1e-9
            subjects.factor[:] = means / sd[:, None]
            own = np.arange(factors), len(z) - 1 - factors + np.arange(factors)
            theta[own] = np.where(ours[own], 0.7 * sd, theta[own])
            self.visits.place()
        included[:] = theta != 0
        self.noise.start(errors)
        for _ in range(20):
            self.sweep(1.0)

    def sweep(self, share: float) -> None:
        equations, noises, visits, rng = self.equations, self.noise.arrays, self.visits, self.rng
        if self.swept % _JUMP_EVERY == 0:
            reverse_cycles(equations, noises, rng)
            rotate_pairs(equations, noises, self.turns, self.success, rng)
        self.swept += 1
        sweep_rows(equations, noises, self.scans, share, self.has_latents, self.precision, self.centred, rng)
        if len(visits.entries.subject):
            draw_entry_equations(visits.entries, rng)
        if len(visits.cells.value):
            update_cells(visits.cells, equations, visits.entries, self.precision, self.centred, rng)
        if self.layout.design.factors:
            update_subjects(visits.subjects, equations, visits.entries, self.precision, self.centred, rng)

    def advance(self) -> dict[str, Any]:
        self.read()
        for _ in range(sweeps := self.effort * self.base_sweeps):
            self.sweep(self.share)
        self.write()
        if self.tune:
            self.count += 1
            self.plan_scans(self.count < self.tune_steps // 2)
        return {"edges": np.count_nonzero(self.equations.included & self.flippable), "sweeps": sweeps}
