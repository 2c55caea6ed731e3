"""The families of the structural errors, as PyMC variables and log densities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from pymc_dcg.inference.kernels.noise import LAPLACE, MIXTURE, STUDENT_T
from pymc_dcg.inference.layout import NoiseLayout
from pymc_dcg.models.hyperpriors import Declaration, Hyperprior, check_hyperprior, data, hyperparameter
from pymc_dcg.models.ties import Ties

MAX_COMPONENTS = 20


@dataclass(frozen=True, eq=False)
class NoiseVariables:
    """The errors of some equations, each ``mean + scale * shape`` for a shape centred on zero."""

    logp: Callable[[pt.TensorVariable], pt.TensorVariable]  # (observation, equation) -> the same
    mean: pt.TensorVariable
    scale: pt.TensorVariable
    shape: dict[str, pt.TensorVariable] = field(default_factory=dict)  # its parameters, as results name them


def _wide_scale() -> pt.TensorVariable:
    return pm.LogNormal.dist(-1, 1.5)


@dataclass(frozen=True, eq=False, repr=False)
class Laplace(Declaration):
    """Laplace errors, as in Jin et al. Errors with light tails or two modes then give false edges."""

    scale: Hyperprior = field(default_factory=_wide_scale)
    label: ClassVar[str] = "laplace"

    def __post_init__(self) -> None:
        check_hyperprior(self, "scale", "positive")

    def create_variables(self, name: str, dim: str, ties: Ties) -> NoiseVariables:
        scale = hyperparameter(f"{name}_scale", self.scale, (dim,))
        return NoiseVariables(
            lambda errors: pm.logp(pm.Laplace.dist(0, scale), errors), pt.zeros_like(scale), scale
        )


@dataclass(frozen=True, eq=False, repr=False)
class StudentT(Declaration):
    """Student t errors, with degrees of freedom ``df`` of their own for each outcome."""

    df: Hyperprior = field(default_factory=lambda: pm.Gamma.dist(2, 0.1))
    scale: Hyperprior = field(default_factory=_wide_scale)
    label: ClassVar[str] = "student_t"

    def __post_init__(self) -> None:
        check_hyperprior(self, "df", "positive")
        check_hyperprior(self, "scale", "positive")

    def create_variables(self, name: str, dim: str, ties: Ties) -> NoiseVariables:
        scale = hyperparameter(f"{name}_scale", self.scale, (dim,))
        df = hyperparameter(f"{name}_df", self.df, (dim,))
        law = pm.StudentT.dist(df, mu=0, sigma=scale)
        return NoiseVariables(
            lambda errors: pm.logp(law, errors), pt.zeros_like(scale), scale, {"noise_df": df}
        )


@dataclass(frozen=True, eq=False, repr=False)
class GaussianMixture(Declaration):
    """A mixture of Gaussians for each outcome, which learns skew, light or heavy tails, and two modes.

    Parameters
    ----------
    components : int
    gaussian : number or distribution
        The prior probability that an outcome's errors are one plain Gaussian. Without it, chance
        bumps in Gaussian errors would pick a direction that the data cannot give.
    scale : number or distribution
        The errors' overall size, in standardised units.
    loc_sd, spread : number or distribution
        The sd of the components' centres, and each component's own sd, in units of the scale.
    concentration : number or distribution
        Of the symmetric Dirichlet prior of the weights.
    gaussian_if_coarse : bool
        Give plain Gaussian errors to an outcome with about seven values or fewer, such as a rating.
        Its errors take their shape from the scale's steps and ends, which say nothing of direction.
    """

    components: int = 4
    gaussian: Hyperprior = 0.5
    scale: Hyperprior = field(default_factory=_wide_scale)
    loc_sd: Hyperprior = 1.0
    spread: Hyperprior = field(default_factory=lambda: pm.LogNormal.dist(-0.3, 0.7))
    concentration: Hyperprior = 1.0
    gaussian_if_coarse: bool = True
    label: ClassVar[str] = "mixture"

    def __post_init__(self) -> None:
        if not (isinstance(self.components, int | np.integer) and 2 <= self.components <= MAX_COMPONENTS):
            raise ValueError(
                f"components={self.components!r} must be a whole number from 2 to {MAX_COMPONENTS}."
            )
        check_hyperprior(self, "gaussian", "probability")
        for name in ("scale", "loc_sd", "spread", "concentration"):
            check_hyperprior(self, name, "positive")

    def create_variables(self, name: str, dim: str, ties: Ties) -> NoiseVariables:
        pm.modelcontext(None).add_coord("component", np.arange(self.components))
        dims = (dim, "component")
        scale = hyperparameter(f"{name}_scale", self.scale, (dim,))
        chance = hyperparameter(f"{name}_gaussian_probability", self.gaussian)
        coarse = data(f"{name}_coarse", (self.gaussian_if_coarse & ties.coarse).astype(np.int8), (dim,))
        gaussian = pm.Bernoulli(f"{name}_gaussian", pt.switch(coarse, 1.0, chance), dims=dim, dtype="int8")
        concentration = hyperparameter(f"{name}_concentration", self.concentration)
        weight = pm.Dirichlet(f"{name}_weight", concentration * np.ones(self.components), dims=dims)
        loc = pm.Normal(f"{name}_loc", 0, hyperparameter(f"{name}_loc_sd", self.loc_sd), dims=dims)
        spread = hyperparameter(f"{name}_spread", self.spread, dims)
        # A component could otherwise shrink onto a tied value, where the likelihood has no bound.
        wide_enough = scale * spread.min(-1) >= data(f"{name}_floor", ties.floor, (dim,))
        pm.Potential(f"{name}_above_floor", pt.switch(wide_enough | pt.eq(gaussian, 1), 0.0, -np.inf).sum())

        plain = gaussian[:, None]
        loc, spread = pt.switch(plain, 0.0, loc), pt.switch(plain, 1.0, spread)
        law = pm.Normal.dist(scale[:, None] * loc, scale[:, None] * spread)
        mean = (weight * loc).sum(-1, keepdims=True)
        sd = pt.sqrt((weight * ((loc - mean) ** 2 + spread**2)).sum(-1, keepdims=True))
        shape = {"gaussian": gaussian, "weight": weight, "loc": (loc - mean) / sd, "spread": spread / sd}
        return NoiseVariables(
            lambda errors: pt.logsumexp(pt.log(weight) + pm.logp(law, errors[..., None]), axis=-1),
            scale * mean[:, 0],
            scale * sd[:, 0],
            {f"noise_{key}": value for key, value in shape.items()},
        )


type NoiseFamily = GaussianMixture | Laplace | StudentT

_CODES = {"mixture": MIXTURE, "laplace": LAPLACE, "student_t": STUDENT_T}


def create_noise(
    families: Sequence[NoiseFamily], labels: Sequence[str], ties: Ties | None = None
) -> tuple[NoiseVariables, tuple[NoiseLayout, ...]]:
    """Create the noise of equations with these ``labels``, and record its shapes under a result's names."""
    model, groups = pm.modelcontext(None), _group(families)
    layouts, parts, ties = [], [], ties or Ties(np.zeros(len(labels)), np.zeros(len(labels), bool))
    for number, (family, rows) in enumerate(groups.items()):
        name = "errors" if len(groups) == 1 else f"errors{number + 1}"
        model.add_coord(f"{name}_equation", [labels[row] for row in rows])
        parts.append(
            family.create_variables(name, f"{name}_equation", Ties(ties.floor[rows], ties.coarse[rows]))
        )
        layouts.append(NoiseLayout(name, _CODES[family.label], np.array(rows)))

    def gather(values: dict[int, Any]) -> pt.TensorVariable:
        order = np.argsort(np.concatenate([layouts[number].rows for number in values]))
        return (
            pt.concatenate(list(values.values()))[order] if len(values) > 1 else next(iter(values.values()))
        )

    for label in ("mixture", "student_t"):
        numbers = [number for number, family in enumerate(groups) if family.label == label]
        if numbers:
            model.add_coord(
                f"{label}_effect",
                [name for name, f in zip(labels, families, strict=True) if f.label == label],
            )
            for key in parts[numbers[0]].shape:
                value = gather({number: parts[number].shape[key] for number in numbers})
                pm.Deterministic(key, value, dims=(f"{label}_effect", "component")[: value.ndim])

    def logp(errors: pt.TensorVariable) -> pt.TensorVariable:
        return gather({n: part.logp(errors[:, layouts[n].rows]).T for n, part in enumerate(parts)}).T

    mean, scale = (
        gather({n: getattr(part, key) for n, part in enumerate(parts)}) for key in ("mean", "scale")
    )
    return NoiseVariables(logp, mean, scale), tuple(layouts)


def _group(families: Sequence[NoiseFamily]) -> dict[NoiseFamily, list[int]]:
    by_identity: dict[int, list[int]] = {}  # first, as comparing priors means printing them
    for row, family in enumerate(families):
        by_identity.setdefault(id(family), []).append(row)
    groups: dict[NoiseFamily, list[int]] = {}
    for rows in by_identity.values():
        groups.setdefault(families[rows[0]], []).extend(rows)
    return {family: sorted(rows) for family, rows in groups.items()}
