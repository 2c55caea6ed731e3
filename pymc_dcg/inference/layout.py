"""Where a step finds things in a built model: names and positions, with no PyMC object in them.

A layout rides on the ``tag`` of each variable that the step samples, which survives ``model.copy()``.
"""

from dataclasses import dataclass
from typing import Literal

from pymc_dcg.inference.kernels.linear import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Inclusion:
    """Each edge's prior probability: ``fixed``, or where that is NaN, the rate times ``multiplier``."""

    fixed: Floats
    multiplier: Floats


@dataclass(frozen=True, eq=False)
class EdgeLayout:
    """One prior's variables, all named ``{name}_...``, over a flat list of candidate edges.

    ``kind`` is None for a prior that no kernel knows, whose effects are ``{name}_effect``.
    """

    name: str
    kind: Literal["normal", "point", "continuous", "horseshoe"] | None
    inclusion: Inclusion | None = None
    sign: Floats | None = None  # known signs, 0 where there is none
    needs: Ints | None = None  # the edge without which each is absent and whose sign it shares, or itself


@dataclass(frozen=True, eq=False)
class NoiseLayout:
    """One noise family's variables, all named ``{name}_...``, and the equations that have it."""

    name: str
    family: int
    rows: Ints


@dataclass(frozen=True, eq=False)
class PlacedEdges:
    """A prior and the positions in the coefficient matrix that its edges fill."""

    layout: EdgeLayout
    rows: Ints
    columns: Ints


@dataclass(frozen=True, eq=False)
class VisitDesign:
    """How the regressors of the modelled visits are cut from the table of all visits.

    That table has a row for each outcome, covariate, subject mean and subject factor, and one of
    ones, each less its ``centre`` and over its ``unit``. Regressor ``j`` at modelled visit ``i`` is
    ``table[source[j], visit_at[lag[j], i]]``, or zero where that visit is -1.
    """

    source: Ints
    lag: Ints
    visit_at: Ints
    centre: Floats
    unit: Floats
    factors: int
    per_subject: Flags  # the regressors that never change within a subject, factors aside
    entries: tuple[Ints, ...]  # visits that are only conditioned on, by kind, if they need an equation
    entries_follow: tuple[bool, ...]  # whether each kind has an earlier visit of the subject before it


@dataclass(frozen=True, eq=False)
class LongitudinalLayout:
    design: VisitDesign
    edges: tuple[PlacedEdges, ...]
    noises: tuple[NoiseLayout, ...]
