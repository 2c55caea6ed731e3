"""Each edge prior as the kernels see it, and the moves of its hyperparameters.

Effects are flat over candidate edges, with further axes where an edge is a block. An excluded
edge's slab value affects nothing, so it is summed out of every move and then redrawn from its prior.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from pymc_dcg.inference.kernels.equations import HELD, LOCAL, LOG_ODDS, SHRINKAGE, SIGN, SLAB, SPIKE
from pymc_dcg.inference.kernels.horseshoe import update_horseshoe
from pymc_dcg.inference.kernels.linear import Flags, Floats
from pymc_dcg.inference.kernels.scales import draw_scale, draw_scales
from pymc_dcg.inference.layout import EdgeLayout, Inclusion
from pymc_dcg.inference.values import Values, beta_prior, scale_prior

type Fields = dict[int, Any]  # a field of kernels.equations -> a number, or one for each edge


class EdgeUpdates:
    """A prior that no kernel knows: stock PyMC steps sample it, and the kernels hold its effects still."""

    core: tuple[str, ...] = ()  # variables that the step must own
    scales: tuple[str, ...] = ()  # positive hyperparameters, which it owns if it can

    def __init__(self, layout: EdgeLayout, values: Values) -> None:
        self.layout, self.name, self.values = layout, layout.name, values
        self.priors = {suffix: values.scale_prior(f"{self.name}_{suffix}") for suffix in self.scales}

    def get(self, suffix: str) -> Any:
        return self.values[f"{self.name}_{suffix}"]

    def put(self, suffix: str, value: Any) -> None:
        self.values[f"{self.name}_{suffix}"] = value

    def read(self) -> tuple[Floats, Any, Fields]:
        """The effects, whether each edge is included, and their prior given the hyperparameters."""
        effect = self.get("effect")
        return effect, effect != 0, {HELD: 1.0, LOG_ODDS: 0.0}

    def write(self, effect: Floats, included: Flags, local: Floats, rng: Generator) -> None:
        """Store the effects, and redraw the hyperparameters given them."""

    def redraw_scale(self, suffix: str, scaled: Floats, rng: Generator) -> float:
        """Redraw the sd of the normal values ``scaled``, if the step owns it."""
        value, prior = float(self.get(suffix)), self.priors[suffix]
        if not math.isnan(prior[0]):
            value = draw_scale(
                value, prior, float(scaled.size), float(np.vdot(scaled, scaled)), 0.0, 0.0, rng
            )
            self.put(suffix, value)
        return value


class NormalUpdates(EdgeUpdates):
    core, scales = ("slab",), ("slab_sd",)

    def read(self) -> tuple[Floats, Any, Fields]:
        return self.get("slab"), True, {LOG_ODDS: np.inf, SLAB: self.get("slab_sd") ** -2}

    def write(self, effect: Floats, included: Flags, local: Floats, rng: Generator) -> None:
        self.put("slab", effect)
        self.redraw_scale("slab_sd", effect, rng)


class _InclusionUpdates(EdgeUpdates):
    def __init__(self, layout: EdgeLayout, values: Values) -> None:
        super().__init__(layout, values)
        assert layout.inclusion is not None
        inclusion: Inclusion = layout.inclusion
        self.learned = np.isnan(inclusion.fixed)
        self.base, self.multiplier = np.nan_to_num(inclusion.fixed), inclusion.multiplier * self.learned
        self.is_uniform = bool((self.multiplier == 1).all())  # the usual case, which needs no arrays
        rate = f"{self.name}_rate"
        self.shapes = beta_prior(values.model[rate]) if rate in values.owned else None

    def probability(self) -> Any:
        rate = _inside_unit_interval(float(self.get("rate")))
        return rate if self.is_uniform else self.base + self.multiplier * rate

    def log_odds(self) -> Any:
        return logit(self.probability())

    def redraw_rate(self, included: Flags, rng: Generator, tried: Flags | None = None) -> None:
        if self.shapes is None:
            return
        if not self.is_uniform:
            # An edge with a multiplier is one that passed at the shared rate, then survived a thinning.
            rate = self.get("rate")
            lost = rng.random(len(included)) * (1 - rate * self.multiplier) < rate * (1 - self.multiplier)
            included, tried = included | lost, self.learned if tried is None else self.learned & tried
        trials = included if tried is None else included[tried]
        passed = np.count_nonzero(trials)
        self.put(
            "rate",
            _inside_unit_interval(rng.beta(self.shapes[0] + passed, self.shapes[1] + len(trials) - passed)),
        )


def _inside_unit_interval(rate: float) -> float:
    return min(max(rate, 1e-300), 1 - 1e-16)


class PointSpikeUpdates(_InclusionUpdates):
    core, scales = ("included", "slab", "positive"), ("slab_sd",)

    def read(self) -> tuple[Floats, Any, Fields]:
        slab, included, needs = self.get("slab"), self.get("included") != 0, self.layout.needs
        fields = {LOG_ODDS: self.log_odds(), SLAB: self.get("slab_sd") ** -2}
        if needs is not None:
            # An edge that is present makes each of its dependants a further trial.
            dependant = needs != np.arange(len(needs))
            failures = np.log1p(-np.where(dependant & (self.base < 1), self.probability(), 0.0))
            fields[LOG_ODDS] = fields[LOG_ODDS] + np.bincount(needs, failures, len(needs))
            included = included & included[needs]
        if (sign := self.signs()) is not None:
            slab, fields[SIGN] = np.where(sign != 0, sign * np.abs(slab), slab), sign
        return (slab.T * included).T, included, fields

    def signs(self) -> Floats | None:
        known, needs = self.layout.sign, self.layout.needs
        if needs is None or known is None:
            return known
        return np.where(known != 0, known, shared_signs(needs) * (2.0 * self.get("positive")[needs] - 1))

    def write(self, effect: Floats, included: Flags, local: Floats, rng: Generator) -> None:
        needs, sd = self.layout.needs, self.redraw_scale("slab_sd", effect[included], rng)
        slab = rng.normal(0, sd, effect.shape)
        if (sign := self.signs()) is not None:  # the model takes such a slab's absolute value
            effect = np.where(sign != 0, np.copysign(effect, slab), effect)
        slab[included] = effect[included]
        self.put("slab", slab)
        if needs is None:
            self.redraw_rate(included, rng)
            self.put("included", included)
            return
        tried = (needs == np.arange(len(needs))) | included[needs]
        self.redraw_rate(included, rng, tried)
        self.put("included", np.where(tried, included, rng.random(len(needs)) < self.probability()))
        in_use = included & (needs == np.arange(len(needs))) & shared_signs(needs) & (self.layout.sign == 0)
        self.put("positive", np.where(in_use, self.get("positive"), rng.random(len(needs)) < 0.5))


def shared_signs(needs: Any) -> Flags:
    """Which edges share their sign with another."""
    return np.bincount(needs, minlength=len(needs))[needs] > 1


class ContinuousSpikeUpdates(_InclusionUpdates):
    core, scales = ("included", "slab"), ("slab_sd",)

    def read(self) -> tuple[Floats, Any, Fields]:
        precision = self.get("slab_sd") ** -2
        fields = {LOG_ODDS: self.log_odds(), SLAB: precision, SPIKE: precision / self.get("spike")}
        return self.get("slab"), self.get("included") != 0, fields

    def write(self, effect: Floats, included: Flags, local: Floats, rng: Generator) -> None:
        self.put("slab", effect)
        self.put("included", included)
        self.redraw_rate(included, rng)
        scaled, sd = (effect.T / np.where(included, 1.0, np.sqrt(self.get("spike")))).T, self.get("slab_sd")
        if sd.ndim == 0:
            self.redraw_scale("slab_sd", scaled, rng)
        else:
            squares = (scaled**2).reshape(len(sd), -1)
            counts = np.full(len(sd), float(squares.shape[1]))
            self.put("slab_sd", draw_scales(sd, self.priors["slab_sd"], counts, squares.sum(1), rng))


class HorseshoeUpdates(EdgeUpdates):
    core, scales = ("slab", "local"), ("global", "slab_sd")

    def read(self) -> tuple[Floats, Any, Fields]:
        fields = {LOG_ODDS: np.inf, SLAB: self.get("slab_sd") ** -2, SHRINKAGE: self.get("global") ** -2}
        return self.get("slab"), True, fields | {LOCAL: self.get("local") ** -2}

    def write(self, effect: Floats, included: Flags, local: Floats, rng: Generator) -> None:
        scales = np.array([self.get("global"), self.get("slab_sd")])
        local = local**-0.5
        update_horseshoe(
            effect, local, scales, np.array([self.priors["global"], self.priors["slab_sd"]]), rng
        )
        for suffix, value in zip(
            ("slab", "local", "global", "slab_sd"), (effect, local, *scales), strict=True
        ):
            self.put(suffix, value)


_UPDATES = {
    None: EdgeUpdates,
    "normal": NormalUpdates,
    "point": PointSpikeUpdates,
    "continuous": ContinuousSpikeUpdates,
    "horseshoe": HorseshoeUpdates,
}


def edge_updates(layout: EdgeLayout, values: Values) -> EdgeUpdates:
    return _UPDATES[layout.kind](layout, values)


def edge_variables(layout: EdgeLayout, model: Any) -> tuple[list[str], list[str]]:
    """The variables that a step must sample itself, and the hyperparameters that it can."""
    kind, free = _UPDATES[layout.kind], {rv.name for rv in model.free_RVs}
    core = [name for suffix in kind.core if (name := f"{layout.name}_{suffix}") in free]
    optional = [
        name for suffix in kind.scales if scale_prior(model[name := f"{layout.name}_{suffix}"]) is not None
    ]
    if layout.inclusion is not None and beta_prior(model[f"{layout.name}_rate"]):
        optional.append(f"{layout.name}_rate")
    return core, optional
