"""The sizes and units of a functional model: how many functions, and what is taken out of the curves."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from pymc_dcg.data.curves import FEWEST_LOCATIONS, Curves
from pymc_dcg.data.curves_components import (
    EXPLAINED,
    Components,
    count_locations,
    default_splines,
    principal_components,
)

MOST_COMPONENTS = 12
MOST_SPLINES = 60
MOST_VARIABLES = 150
MOST_CAUSAL_SCORES = 800
REMAINDER_FUNCTIONS = 2


@dataclass(frozen=True, eq=False)
class Design:
    """The model sees ``(curves - mean) / scale``."""

    curves: Curves
    principal: Components
    components: int
    functions: int
    mean: np.ndarray  # (variable, spline)
    scale: np.ndarray  # (variable,)
    notes: tuple[str, ...]

    @property
    def splines(self) -> int:
        return self.mean.shape[1]

    def __str__(self) -> str:
        share = self.principal.share[: self.components].sum()
        basis = (
            f"Basis: {self.functions} learned functions on {self.splines} cubic splines, {self.components} "
            f"of them causal. That many principal components explain {share:.0%} of the variance."
        )
        return "\n".join([str(self.curves), basis, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        """The account as plain values that JSON can hold."""
        counts = self.curves.counts
        return {
            "subjects": len(counts),
            "curves": int(np.count_nonzero(counts)),
            "missing_curves": int(np.sum(counts == 0)),
            "points": int(counts.sum()),
            "variance_shares": self.principal.share.tolist(),
            "notes": [*self.curves.notes, *self.notes],
        }

    def first_guess(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The principal components' basis, scores and measurement sds, in the model's units."""
        principal, basis = self.principal, self.principal.basis[:, : self.functions]
        level, ratio = (
            (principal.mean - self.mean) @ basis / self.scale[:, None],
            principal.spread / self.scale,
        )
        scores = principal.scores[:, : self.functions] * ratio[:, None, None] + level[..., None]
        return np.ascontiguousarray(basis.T), scores, np.sqrt(principal.noise) * ratio


def make_design(
    curves: Curves, components: int | None, functions: int | None, splines: int | None, standardize: bool
) -> Design:
    """Settle the sizes that are None, and refuse those that the curves cannot support."""
    if len(curves.variables) > MOST_VARIABLES:
        raise ValueError(
            f"There are {len(curves.variables)} variables, over the limit of {MOST_VARIABLES}. Select fewer."
        )
    _check_size("components", components, 1, MOST_COMPONENTS)
    _check_size("functions", functions, components or 1, MOST_SPLINES)
    least = max(FEWEST_LOCATIONS, functions or 0, components or 0)
    _check_size("splines", splines, least, MOST_SPLINES)
    curves.require_points(components or 1)
    splines = splines or max(default_splines(curves), least)
    if splines > (locations := count_locations(curves)):
        raise ValueError(
            f"The curves have {locations} distinct times in all, too few for a basis on {splines} splines. "
            f"Keep components=, functions= and splines= to {locations} or fewer."
        )
    principal = principal_components(curves, splines)
    notes: tuple[str, ...] = ()
    if components is None:
        components, notes = _choose_components(principal, min(functions or splines, MOST_COMPONENTS))
        curves.require_points(components)
    if components * len(curves.variables) > MOST_CAUSAL_SCORES:
        raise ValueError(
            f"{len(curves.variables)} variables of {components} components make more than the limit of "
            f"{MOST_CAUSAL_SCORES} causal scores. Select fewer variables, or pass a smaller components=."
        )
    functions = functions or min(components + REMAINDER_FUNCTIONS, splines)
    # A causal score then has a variance near one, as the priors expect.
    mean, scale = principal.mean, principal.spread / np.sqrt(components)
    if not standardize:
        mean, scale = np.zeros_like(mean), np.ones_like(scale)
    return Design(curves, principal, int(components), int(functions), mean, scale, notes)


def _choose_components(principal: Components, most: int) -> tuple[int, tuple[str, ...]]:
    """Apply the variance rule. A component left out that links variables would be a hidden common cause."""
    by_rule, linked = min(principal.count_explaining(), most), principal.count_linked()
    if linked <= by_rule:
        return by_rule, ()
    rule = f"The {EXPLAINED:.0%} variance rule gives components={by_rule}, but component {linked} "
    rule += "also links variables"
    share = np.append(principal.share, 0.0)
    if linked <= most and share[linked] < share[linked - 1] / 2:
        return linked, (f"{rule} and the next is far smaller, so {linked} are causal.",)
    note = f"{rule}. What is left out can pass for edges: compare with a larger components=."
    warnings.warn(note, stacklevel=4)
    return by_rule, (note,)


def _check_size(name: str, value: object, least: int, most: int) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if value is not None and not (whole and value in range(least, most + 1)):
        raise ValueError(f"{name}={value!r} must be a whole number from {least} to {most}, or None.")
