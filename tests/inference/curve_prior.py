"""Exact draws of a small functional model's parameters and curves, made without the model."""

from dataclasses import dataclass

import numpy as np
import pymc as pm
import xarray as xr
from scipy import stats
from scipy.special import logsumexp

import pymc_dcg as dcg
from pymc_dcg.data.curves import read_curves
from pymc_dcg.data.curves_splines import Projections, orthonormal_splines, project, roughness
from pymc_dcg.inference.functional_chain import score_rows
from pymc_dcg.inference.functional_step import FunctionalStep

VARIABLES, COMPONENTS, FUNCTIONS, SPLINES, SUBJECTS = 3, 2, 3, 4, 10
EQUATIONS, CAUSAL = VARIABLES * FUNCTIONS, VARIABLES * COMPONENTS
ROWS = score_rows(VARIABLES, COMPONENTS, FUNCTIONS)
PAIRS = np.nonzero(~np.eye(VARIABLES, dtype=bool))
PENALTIES = (2e-4, 1e-3)
TIME = np.linspace(0, 1, 5)
DESIGN = orthonormal_splines(SPLINES)(TIME)
# Three grids: whole curves, curves without their second point, and one curve that is missing.
SEEN = np.ones((SUBJECTS, VARIABLES, len(TIME)), bool)
SEEN[::3, :, 1] = SEEN[1, 0] = False


def log_normal(mean, sd):
    return pm.LogNormal.dist(mean, sd), stats.lognorm(sd, scale=np.exp(mean))


def as_array(values):
    return xr.DataArray(np.where(SEEN, values, np.nan), {"time": TIME}, ("subject", "variable", "time"))


@dataclass
class Case:
    """A choice of priors, declared for the model and written out again as laws of SciPy's."""

    edges: str = "point"
    noise: str = "mixture"
    published: bool = False
    conjugate: bool = True

    def __post_init__(self):
        pairs = {
            "edges_rate": (pm.Beta.dist(3, 2), stats.beta(3, 2)),
            "edges_slab_sd": log_normal(-0.6, 0.3),
            "standard_measurement_sd": log_normal(0, 0.4),
            "errors_scale": log_normal(-0.3, 0.1),
            "errors_df": (pm.Gamma.dist(8, 2), stats.gamma(8, scale=0.5)),
            "errors_spread": log_normal(-0.8, 0.4),
        }
        if not self.conjugate:
            pairs["edges_slab_sd"] = (pm.Weibull.dist(4, 0.6), stats.weibull_min(4, scale=0.6))
        self.declared = {name: pair[0] for name, pair in pairs.items()}
        self.laws = {name: pair[1] for name, pair in pairs.items()}
        self.spike, self.loc_sd, self.gaussian, self.intercept_sd = 0.1, 1.0, 0.5, 0.7
        if self.published:
            self.edges, self.spike, self.loc_sd, self.gaussian, self.intercept_sd = (
                "continuous",
                0.02,
                10,
                0,
                0,
            )
            self.laws["edges_rate"] = stats.uniform()
            self.laws["edges_slab_sd"] = self.laws["errors_spread"] = _RootOf(stats.invgamma(1))

    def model(self, values):
        declared = self.declared
        settings = {
            "components": COMPONENTS,
            "functions": FUNCTIONS,
            "splines": SPLINES,
            "penalties": PENALTIES,
        }
        settings["measurement_sd"] = declared["standard_measurement_sd"]
        if self.published:
            return dcg.FunctionalModel.as_published(as_array(values), **settings)
        edges = dcg.SpikeSlab(declared["edges_rate"], declared["edges_slab_sd"])
        if self.edges == "continuous":
            edges = dcg.ContinuousSpikeSlab(edges.inclusion, edges.slab_sd, self.spike, shared_sd=True)
        noise = {
            "mixture": dcg.GaussianMixture(scale=declared["errors_scale"], spread=declared["errors_spread"]),
            "laplace": dcg.Laplace(declared["errors_scale"]),
            "student_t": dcg.StudentT(declared["errors_df"], declared["errors_scale"]),
        }
        priors = dcg.Priors(edges, noise[self.noise], intercept_sd=self.intercept_sd)
        return dcg.FunctionalModel(as_array(values), priors=priors, standardize=False, **settings)

    def draw(self, count, rng):
        """Return variables by the model's names, with the draw as their first axis, and the curves."""
        draws = self._stable_edges(count, rng) | _bases(count, rng)
        draws["intercepts_slab"] = rng.normal(0, self.intercept_sd, (count, EQUATIONS))
        errors = self._errors(draws, count, rng) + draws["intercepts_slab"][..., None]
        draws["standard_score"] = np.linalg.solve(np.eye(EQUATIONS) - self.effects(draws), errors)
        sd = self._rvs(draws, "standard_measurement_sd", (count, VARIABLES), rng)
        return draws, rng.normal(smooth_curves(draws), sd[:, None, :, None])

    def effects(self, draws):
        blocks = np.zeros((len(draws["edges_slab"]), VARIABLES, VARIABLES, COMPONENTS, COMPONENTS))
        present = draws["edges_included"][..., None, None] if self.edges == "point" else 1
        blocks[:, *PAIRS] = draws["edges_slab"] * present
        causal = blocks.transpose(0, 1, 3, 2, 4).reshape(-1, CAUSAL, CAUSAL)
        return np.pad(causal, [(0, 0), (0, EQUATIONS - CAUSAL), (0, EQUATIONS - CAUSAL)])

    def errors(self, draws):
        scores = draws["standard_score"]
        return scores - self.effects(draws) @ scores - draws["intercepts_slab"][..., None]

    def error_log_density(self, draws):
        scale = draws["errors_scale"][..., None]
        shape = self.errors(draws) / scale
        if self.noise == "laplace":
            return stats.laplace.logpdf(shape) - np.log(scale)
        if self.noise == "student_t":
            return stats.t.logpdf(shape, draws["errors_df"][..., None]) - np.log(scale)
        weight, loc, spread = (draws[f"errors_{name}"][:, :, None] for name in ("weight", "loc", "spread"))
        mixed = logsumexp(stats.norm.logpdf(shape[..., None], loc, spread), axis=-1, b=weight)
        return np.where(draws["errors_gaussian"][..., None], stats.norm.logpdf(shape), mixed) - np.log(scale)

    def log_density(self, one, curves):
        """Of one draw and some curves, up to a constant."""
        unused = {"errors_scale"} if self.published else set()
        total = sum(
            law.logpdf(one[name]).sum() for name, law in self.laws.items() if name in set(one) - unused
        )
        included, sd = one["edges_included"], one["edges_slab_sd"]
        total += stats.bernoulli.logpmf(included, one["edges_rate"]).sum()
        if self.edges == "continuous":
            sd = np.where(included, sd, sd * np.sqrt(self.spike))[..., None, None]
        total += stats.norm.logpdf(one["edges_slab"], 0, sd).sum()
        if not self.published:
            total += stats.norm.logpdf(one["intercepts_slab"], 0, self.intercept_sd).sum()
        if self.noise == "mixture":
            total += stats.norm.logpdf(one["errors_loc"], 0, self.loc_sd).sum()
        total += self.error_log_density(one).sum()
        total += SUBJECTS * np.log(np.linalg.det(np.eye(EQUATIONS) - self.effects(one)[0]))
        total += stats.norm.logpdf(one["basis_seed"] + np.eye(FUNCTIONS, SPLINES)).sum()
        penalty = np.exp(one["log_penalty"])
        total += np.sum(
            np.log(penalty ** (SPLINES / 2 - 1) * penalty) - penalty * bends(basis_of(one["basis_seed"])) / 2
        )
        return (
            total
            + stats.norm.logpdf(curves, smooth_curves(one)[0], one["standard_measurement_sd"].T)[SEEN].sum()
        )

    def _rvs(self, draws, name, size, rng):
        draws[name] = self.laws[name].rvs(size=size, random_state=rng)
        return draws[name]

    def _stable_edges(self, count, rng):
        draws, tries = {}, 8 * count
        included = rng.random((tries, len(PAIRS[0]))) < self._rvs(draws, "edges_rate", tries, rng)[:, None]
        sd = self._rvs(draws, "edges_slab_sd", tries, rng)[:, None] * np.ones(included.shape)
        if self.edges == "continuous":
            sd[~included] *= np.sqrt(self.spike)
        draws["edges_included"] = included
        draws["edges_slab"] = sd[..., None, None] * rng.normal(size=(*sd.shape, COMPONENTS, COMPONENTS))
        stable = np.abs(np.linalg.eigvals(self.effects(draws)[:, :CAUSAL, :CAUSAL])).max(axis=1) < 1
        return {name: value[stable][:count] for name, value in draws.items()}

    def _errors(self, draws, count, rng):
        each, size = (count, EQUATIONS), (count, EQUATIONS, SUBJECTS)
        scale = self._rvs(draws, "errors_scale", each, rng)[..., None]
        if self.published:
            scale.fill(1)
        if self.noise == "laplace":
            return scale * rng.laplace(size=size)
        if self.noise == "student_t":
            return scale * rng.standard_t(self._rvs(draws, "errors_df", each, rng)[..., None], size)
        gaussian = draws["errors_gaussian"] = rng.random(each) < self.gaussian
        weight = draws["errors_weight"] = rng.dirichlet(np.ones(4), each)
        loc = draws["errors_loc"] = rng.normal(0, self.loc_sd, weight.shape)
        spread = self._rvs(draws, "errors_spread", weight.shape, rng)
        label = (rng.random(size)[..., None] > weight.cumsum(-1)[:, :, None, :-1]).sum(-1)
        mixed = rng.normal(np.take_along_axis(loc, label, -1), np.take_along_axis(spread, label, -1))
        return scale * np.where(gaussian[..., None], rng.normal(size=size), mixed)


@dataclass
class _RootOf:
    law: object

    def rvs(self, **settings):
        return np.sqrt(self.law.rvs(**settings))

    def logpdf(self, value):
        return self.law.logpdf(value**2) + np.log(2 * value)


def _bases(count, rng):
    """Draw uniform bases and ordered penalties, and keep each pair in proportion to its prior."""
    tries = 40 * count + 1000
    seed = rng.normal(size=(tries, FUNCTIONS, SPLINES)) - np.eye(FUNCTIONS, SPLINES)
    basis, penalty = basis_of(seed), -np.sort(-rng.uniform(*PENALTIES, (tries, FUNCTIONS)))
    chance = (penalty / PENALTIES[1]) ** (SPLINES / 2 - 1) * np.exp(-penalty * bends(basis) / 2)
    kept = np.flatnonzero(rng.random(tries) < chance.prod(axis=1))[:count]
    assert len(kept) == count
    return {"basis_seed": seed[kept], "log_penalty": np.log(penalty[kept])}


def basis_of(seed):
    frame, triangle = np.linalg.qr((seed + np.eye(FUNCTIONS, SPLINES)).mT)
    return frame.mT * np.sign(np.linalg.diagonal(triangle))[..., None]


def bends(basis):
    return np.vecdot(basis, basis @ roughness(SPLINES))


def smooth_curves(draws):
    return np.einsum(
        "djki,dkr,tr->dijt", draws["standard_score"][:, ROWS], basis_of(draws["basis_seed"]), DESIGN
    )


def apply_to_each(case, draws, curves, move, rng):
    """Return the draws after ``move(step)``, each with its own curves."""
    model = case.model(curves[0]).build()
    step = FunctionalStep(model.value_vars, model=model, rng=rng)
    step.tune, free = False, [rv.name for rv in model.free_RVs]
    writer = type(step.values)(model, free)
    grids = project(read_curves(as_array(curves[0])), np.zeros((VARIABLES, SPLINES)), np.ones(VARIABLES))
    moved = {name: value.copy() for name, value in draws.items()}
    for index, values in enumerate(curves * SEEN):
        step.values.point = writer.point = {}
        for name in free:
            writer[name] = draws[name][index]
        if index == 0:
            step.begin_chain()
        moment, square = (values @ DESIGN).transpose(1, 0, 2).copy(), (values**2).sum(axis=(0, 2))
        step.chain.data = Projections(grids.gram, grids.grid, moment, square, grids.points)
        move(step)
        for name in free:
            moved[name][index] = step.values[name]
    return moved
