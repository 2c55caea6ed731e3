"""Priors of a group of edges. Each only creates PyMC variables; effects are in standardised units."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from pymc_dcg.inference.edge_priors import shared_signs
from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints
from pymc_dcg.inference.layout import EdgeLayout, Inclusion
from pymc_dcg.models.hyperpriors import (
    Declaration,
    Hyperprior,
    RootInverseGamma,
    check_hyperprior,
    hyperparameter,
)

type EdgeName = tuple[str, str] | tuple[str, str, int]


class Default(float):
    """A number that the user left as it was, which a model may replace by one that suits it better."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The edges that one prior covers, as parallel arrays.

    ``dims`` are the model dimensions of their effects: one over the edges, and two more for blocks.
    """

    cause: Any
    effect: Any
    lag: Ints
    required: Flags
    dims: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.lag)

    def matching(self, edge: EdgeName) -> Flags:
        """The edges named by ``(cause, effect)``, at every lag, or by ``(cause, effect, lag)``."""
        named = (self.cause == str(edge[0])) & (self.effect == str(edge[1]))
        return named & (self.lag == edge[2]) if len(edge) == 3 else named

    def spread(self, settings: Mapping[EdgeName, float], default: float) -> Floats:
        """One value for each edge; a setting with a lag overrides one without."""
        values = np.full(len(self), default)
        for edge in sorted(settings, key=len):
            values[self.matching(edge)] = settings[edge]
        return values


@dataclass(frozen=True, eq=False)
class EdgeVariables:
    """What an edge prior returns: each candidate's effect, and 1 where it counts as an edge."""

    effect: pt.TensorVariable
    included: pt.TensorVariable
    layout: EdgeLayout | None = None  # set by the priors that the fast steps know


@runtime_checkable
class EdgePrior(Protocol):
    """Any object with this method is an edge prior; stock PyMC steps sample the variables of your own."""

    def create_variables(self, name: str, candidates: Candidates) -> EdgeVariables:
        """Create variables whose names start with ``name`` in the current model."""


def _indicators(name: str, rate: Hyperprior, inclusion: Inclusion, dim: str) -> pt.TensorVariable:
    learned = np.isnan(inclusion.fixed)
    shared = hyperparameter(f"{name}_rate", rate) * (inclusion.multiplier * learned)
    return pm.Bernoulli(f"{name}_included", np.nan_to_num(inclusion.fixed) + shared, dims=dim, dtype="int8")


def _copy_by_edge(prior: object, name: str) -> None:
    settings = getattr(prior, name)
    if not isinstance(settings, Mapping):
        raise TypeError(
            f"{name}= maps each (cause, effect) or (cause, effect, lag) to a number; {settings!r} does not."
        )
    object.__setattr__(prior, name, dict(settings))


def _per_effect(values: pt.TensorVariable, candidates: Candidates) -> pt.TensorVariable:
    return pt.shape_padright(values, len(candidates.dims) - 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _InclusionPrior(Declaration):
    inclusion: Hyperprior
    probabilities: Mapping[EdgeName, float] = field(default_factory=dict)
    lag_decay: float | None = None

    def __post_init__(self) -> None:
        check_hyperprior(self, "inclusion", "rate")
        check_hyperprior(self, "slab_sd", "positive")
        _copy_by_edge(self, "probabilities")
        if self.lag_decay is not None and not (
            isinstance(self.lag_decay, int | float) and 0 < self.lag_decay <= 1
        ):
            raise ValueError(f"lag_decay={self.lag_decay!r} must be a number above 0 and at most 1.")
        for edge, probability in self.probabilities.items():
            if not (isinstance(probability, Real) and 0 < float(probability) < 1):
                raise ValueError(
                    f"The prior probability of {edge} is {probability}, not strictly between 0 and 1. "
                    "For an edge that is certainly absent or present, use forbid= or require=."
                )

    def _inclusion(self, candidates: Candidates, required: Flags) -> Inclusion:
        fixed = np.where(required, 1.0, candidates.spread(self.probabilities, np.nan))
        return Inclusion(fixed, float(self.lag_decay or 1) ** (candidates.lag - candidates.lag.min()))


@dataclass(frozen=True, eq=False, repr=False)
class SpikeSlab(_InclusionPrior):
    """Each effect is exactly zero or, with probability ``inclusion``, drawn from N(0, ``slab_sd``²).

    Parameters
    ----------
    inclusion : number or distribution
        The rate of edges, shared within the group.
    slab_sd : number or distribution
        The size of an effect that is present, in standardised units. On curves it is learned by default.
    probabilities : mapping
        ``{(cause, effect[, lag]): p}`` replaces the rate for the edges named.
    signs : mapping
        ``{(cause, effect[, lag]): 1 or -1}`` makes an effect half-normal where it is present.
    lag_decay : number
        Each lag past the group's first multiplies the rate by this.

    Examples
    --------
    >>> SpikeSlab(pm.Beta.dist(1, 9), signs={("price", "demand"): -1})
    SpikeSlab(inclusion=Beta(1, 9), slab_sd=1, signs={('price', 'demand'): -1})
    """

    inclusion: Hyperprior = field(default_factory=lambda: pm.Beta.dist(1, 4))
    slab_sd: Hyperprior = Default(1.0)
    signs: Mapping[EdgeName, int] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        _copy_by_edge(self, "signs")
        for edge, sign in self.signs.items():
            if sign not in (1, -1):
                raise ValueError(f"The sign of {edge} is {sign!r}; give 1 or -1.")

    def _needs(self, candidates: Candidates) -> Ints | None:
        return None

    def create_variables(self, name: str, candidates: Candidates) -> EdgeVariables:
        needs, known, required = (
            self._needs(candidates),
            candidates.spread(self.signs, 0.0),
            candidates.required,
        )
        if needs is not None:
            required = required | (np.bincount(needs, required, len(needs)) > 0)
            known = np.sign(np.bincount(needs, known, len(needs)))[needs]
        inclusion = self._inclusion(candidates, required)
        included = _indicators(name, self.inclusion, inclusion, candidates.dims[0])
        slab = pm.Normal(
            f"{name}_slab", 0, hyperparameter(f"{name}_slab_sd", self.slab_sd), dims=candidates.dims
        )
        sign, signed = known, known != 0
        if needs is not None:
            positive = pm.Bernoulli(f"{name}_positive", 0.5, dims=candidates.dims[0], dtype="int8")
            sign, signed = pt.switch(signed, known, 2 * positive[needs] - 1), signed | shared_signs(needs)
            included = included * included[needs]
        if signed.any():
            slab = pt.switch(signed, sign * pt.abs(slab), slab)
        layout = EdgeLayout(
            name, "point", inclusion, known if known.any() or needs is not None else None, needs
        )
        return EdgeVariables(slab * _per_effect(included, candidates), included, layout)


@dataclass(frozen=True, eq=False, repr=False)
class LagConsistent(SpikeSlab):
    """A :class:`SpikeSlab` in which a lagged edge needs its instantaneous one, and shares its sign.

    This is the prior of Appendix D of Jin et al., with a point mass for the spike. Own lags are
    exempt, and so is a pair whose instantaneous edge is forbidden.
    """

    pools: ClassVar[tuple[str, ...]] = ("instantaneous", "lagged")

    def __post_init__(self) -> None:
        super().__post_init__()
        for edge, sign in self.signs.items():
            if any(other[:2] == edge[:2] and self.signs[other] != sign for other in self.signs):
                raise ValueError(
                    f"LagConsistent gives {edge[:2]} one sign at every lag, but signs= gives it both."
                )

    def _needs(self, candidates: Candidates) -> Ints:
        pairs = list(zip(candidates.cause, candidates.effect, strict=True))
        heads = {pair: place for place, pair in enumerate(pairs) if candidates.lag[place] == 0}
        return np.array([heads.get(pair, place) for place, pair in enumerate(pairs)])


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousSpikeSlab(_InclusionPrior):
    """The papers' prior: N(0, ``slab_sd``²) for an edge, and ``spike`` times that variance otherwise.

    The defaults are those of Jin et al. All lags of the outcomes share one ``inclusion`` rate. Each
    edge has a ``slab_sd`` of its own, unless ``shared_sd``. ``probabilities`` and ``lag_decay`` are
    as in :class:`SpikeSlab`.
    """

    inclusion: Hyperprior = field(default_factory=lambda: pm.Beta.dist(0.5, 0.5))
    slab_sd: Hyperprior = RootInverseGamma(5, 50)
    spike: Hyperprior = 5e-5
    shared_sd: bool = False
    pools: ClassVar[tuple[str, ...]] = ("instantaneous", "lagged", "own_lags")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_hyperprior(self, "spike", "rate")

    def create_variables(self, name: str, candidates: Candidates) -> EdgeVariables:
        inclusion = self._inclusion(candidates, candidates.required)
        included = _indicators(name, self.inclusion, inclusion, candidates.dims[0])
        sd = hyperparameter(f"{name}_slab_sd", self.slab_sd, () if self.shared_sd else candidates.dims[:1])
        sd = sd * pt.switch(included, 1.0, pt.sqrt(hyperparameter(f"{name}_spike", self.spike)))
        slab = pm.Normal(f"{name}_slab", 0, _per_effect(sd, candidates), dims=candidates.dims)
        return EdgeVariables(slab, included, EdgeLayout(name, "continuous", inclusion))


@dataclass(frozen=True, eq=False, repr=False)
class Horseshoe(Declaration):
    """The regularised horseshoe (Piironen and Vehtari, 2017). No effect is exactly zero.

    Parameters
    ----------
    minimum_effect : float
        An edge counts as present in a draw if its standardised effect exceeds this in size, or if
        it is required.
    global_scale : number or distribution
        How far all effects are shrunk.
    slab_sd : number or distribution
        The size of the effects that escape shrinkage.
    """

    minimum_effect: float = 0.05
    global_scale: Hyperprior = field(default_factory=lambda: pm.HalfNormal.dist(0.05))
    slab_sd: Hyperprior = 1.0

    def __post_init__(self) -> None:
        check_hyperprior(self, "global_scale", "positive")
        check_hyperprior(self, "slab_sd", "positive")
        if not (isinstance(self.minimum_effect, int | float) and 0 < self.minimum_effect < np.inf):
            raise ValueError(f"minimum_effect={self.minimum_effect!r} must be a number above zero.")

    def create_variables(self, name: str, candidates: Candidates) -> EdgeVariables:
        local = pm.HalfCauchy(f"{name}_local", 1.0, dims=candidates.dims)
        shrunk = hyperparameter(f"{name}_global", self.global_scale) * local
        sd = (shrunk**-2 + hyperparameter(f"{name}_slab_sd", self.slab_sd) ** -2) ** -0.5
        slab = pm.Normal(f"{name}_slab", 0, sd, dims=candidates.dims)
        included = (pt.abs(slab) > self.minimum_effect) | candidates.required
        return EdgeVariables(slab, included, EdgeLayout(name, "horseshoe"))


@dataclass(frozen=True, eq=False, repr=False)
class AlwaysPresent(Declaration):
    """N(0, ``sd``²) with no spike, for intercepts and other terms that are not edges."""

    sd: Hyperprior = 1.0

    def create_variables(self, name: str, candidates: Candidates) -> EdgeVariables:
        slab = pm.Normal(f"{name}_slab", 0, hyperparameter(f"{name}_slab_sd", self.sd), dims=candidates.dims)
        return EdgeVariables(slab, pt.ones(len(candidates), "int8"), EdgeLayout(name, "normal"))


def create_edges(name: str, prior: EdgePrior, candidates: Candidates) -> tuple[EdgeVariables, EdgeLayout]:
    """Create a prior's variables, and say how a step is to treat them."""
    variables = prior.create_variables(name, candidates)
    if not isinstance(variables, EdgeVariables):
        raise TypeError(
            f"{type(prior).__name__}.create_variables must return EdgeVariables(effect, included)."
        )
    # A subclass may change the effects after its parent made them, so only these exact classes are trusted.
    if (
        type(prior) in (SpikeSlab, LagConsistent, ContinuousSpikeSlab, Horseshoe, AlwaysPresent)
        and variables.layout
    ):
        return variables, variables.layout
    effect = pm.Deterministic(f"{name}_effect", variables.effect, dims=candidates.dims)
    return EdgeVariables(effect, variables.included), EdgeLayout(name, None)
