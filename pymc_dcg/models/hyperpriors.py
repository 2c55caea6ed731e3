"""Hyperparameters, each a number or a PyMC distribution: checking, printing and creating them."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import log
from pymc.logprob.abstract import MeasurableOp
from pymc.pytensorf import constant_fold

from pymc_dcg.inference.values import parameters

# For each family, the first of its parameters that must be positive, and the top of its support.
_FAMILIES = {
    "beta": (0, 1.0),
    "exponential": (0, np.inf),
    "gamma": (0, np.inf),
    "halfnormal": (1, np.inf),
    "invgamma": (0, np.inf),
    "lognormal": (1, np.inf),
}


@dataclass(frozen=True)
class RootInverseGamma:
    """The law of a standard deviation whose square is InverseGamma(``alpha``, ``beta``)."""

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        if not (self.alpha > 0 and self.beta > 0):
            raise ValueError(f"{self} needs a positive alpha and beta.")


type Hyperprior = float | RootInverseGamma | pt.TensorVariable


class Declaration:
    """Base of the priors: frozen dataclasses that print and compare by their settings."""

    def __repr__(self) -> str:
        settings = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        shown = [f"{name}={describe(value)}" for name, value in settings.items() if not _is_unset(value)]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, dict) and not value)


def describe(value: Any) -> str:
    """A setting as a user would write it."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return f"{float(value):.12g}"
    if not isinstance(value, pt.TensorVariable):
        return repr(value)
    if not _is_distribution(value):
        (folded,) = constant_fold([value], raise_not_constant=False)
        return (
            str(folded) if hasattr(folded, "owner") else " ".join(describe(part) for part in np.ravel(folded))
        )
    name, inputs = value.owner.op._print_name[0], list(value.owner.op.dist_params(value.owner))
    if name in ("Gamma", "Exponential"):  # declared by a rate, stored by a scale
        inputs[-1] = 1 / inputs[-1]
    return f"{name}({', '.join(describe(part) for part in inputs[name == 'HalfNormal' :])})"


def _is_distribution(value: Any) -> bool:
    return (
        isinstance(value, pt.TensorVariable)
        and value.owner is not None
        and isinstance(value.owner.op, MeasurableOp)
    )


def check_hyperprior(owner: object, name: str, support: Literal["positive", "rate", "probability"]) -> None:
    """Refuse a field of ``owner`` that is not a number or a scalar distribution within its support."""
    value, upper = getattr(owner, name), np.inf if support == "positive" else 1.0
    label = f"{type(owner).__name__}({name}={describe(value)})"
    wanted = (
        "above zero, such as pm.HalfNormal.dist(1)"
        if upper > 1
        else "between 0 and 1, such as pm.Beta.dist(1, 9)"
    )
    if isinstance(value, Real) and not isinstance(value, bool):
        inside = 0 < float(value) < upper or (support == "probability" and float(value) in (0, 1))
    elif isinstance(value, RootInverseGamma):
        inside = upper > 1
    elif _is_distribution(value) and value.name is None and value.ndim == 0:
        inside = _stays_within(value, upper)
    else:
        raise TypeError(f"{label} must be one number, or one distribution made with .dist(), {wanted}.")
    if not inside:
        raise ValueError(
            f"{label} is impossible: it must be a number or a proper continuous distribution {wanted}."
        )


def _stays_within(dist: Any, upper: float) -> bool:
    # The usual families are judged by their numbers, since evaluating a density takes far longer.
    if (numbers := parameters(dist)) and (family := dist.owner.op.name) in _FAMILIES:
        first_positive, top = _FAMILIES[family]
        return (
            top <= upper
            and all(0 < number < np.inf for number in numbers[first_positive:])
            and math.isfinite(numbers[0])
        )
    if not dist.dtype.startswith("float"):
        return False
    outside = np.array(
        [-1e3, -1.0, -1e-3, -1e-9, *(upper + np.array([1e-9, 1e-3, 1.0, 1e3]))[: 4 * (upper == 1)]]
    )
    with pytensor.config.change_flags(mode="FAST_COMPILE"), np.errstate(all="ignore"):
        try:
            draws = pm.draw(change_dist_size(dist, 50), random_seed=0)
            leaks = np.isfinite(pm.logp(dist, outside).eval()).any()
        except (ValueError, NotImplementedError):  # its own parameters are out of range, or it is improper
            return False
    return bool(not leaks and np.all((draws >= 0) & (draws <= upper)))


def hyperparameter(name: str, value: Hyperprior, dims: tuple[str, ...] = ()) -> pt.TensorVariable:
    """Add ``value`` to the current model: a number as data, a distribution as independent free variables."""
    model = pm.modelcontext(None)
    shape = tuple(len(model.coords[dim]) for dim in dims)
    if isinstance(value, RootInverseGamma):
        rv = pm.CustomDist(
            name, value.alpha, value.beta, dist=_root_inverse_gamma, dims=dims or None, default_transform=log
        )
        rv.tag.inverse_gamma_square = (value.alpha, value.beta)
        return rv
    if isinstance(value, pt.TensorVariable):
        return model.register_rv(change_dist_size(value, shape), name, dims=dims or None)
    return data(name, np.full(shape, value, float), dims)


def _root_inverse_gamma(alpha: Any, beta: Any, size: Any) -> pt.TensorVariable:
    return pt.sqrt(pm.InverseGamma.dist(alpha, beta, size=size))


def data(name: str, value: Any, dims: tuple[str, ...] = ()) -> pt.TensorVariable:
    """``pm.Data`` that keeps the array's type, allows NaN and makes no copy."""
    model, shared = pm.modelcontext(None), pytensor.shared(np.asarray(value), name=name, borrow=True)
    for dim, length in zip(dims, np.shape(value), strict=True):
        if dim not in model.coords:
            model.add_coord(dim, length=length)
    model.register_data_var(shared, dims=dims or None)
    return shared
