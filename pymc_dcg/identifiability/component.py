"""One strongly connected component. The class of a graph is the product of its components' classes."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from pymc_dcg.identifiability.matchings import Matching, count_matchings, fewest_matchings, matchings
from pymc_dcg.identifiability.stability import (
    is_dominant,
    is_stable,
    may_be_stable,
    member_radii,
    on_boundary,
)


@dataclass(frozen=True)
class Count:
    """A number that is exact, or else a lower bound."""

    value: int
    exact: bool

    def __mul__(self, other: "Count") -> "Count":
        if Count(0, True) in (self, other):
            return Count(0, True)
        return Count(self.value * other.value, self.exact and other.exact)


@dataclass(frozen=True)
class Survey:
    """The members of a component that were found to remain."""

    orders: np.ndarray
    complete: bool
    met_boundary: bool


def search_limit(size: int) -> int:
    """Return how many members of a component are examined: fewer where eigenvalues cost more."""
    return min(50_000, max(8, 200_000_000 // size**3))


def keep_stable(unmixing: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return the stable members, and whether any of the others lies on the boundary."""
    orders = orders[may_be_stable(unmixing, orders)]
    radii = member_radii(unmixing, orders)
    return orders[is_stable(radii)], bool(on_boundary(radii).any())


def first_matchings(pattern: np.ndarray, limit: int) -> tuple[np.ndarray, bool]:
    """Return at most ``limit`` matchings as the rows of an array, and whether those are all."""
    found = list(islice(matchings(pattern), limit + 1))
    return np.array(found[:limit], dtype=np.intp).reshape(-1, len(pattern)), len(found) <= limit


@dataclass(frozen=True, eq=False)
class Component:
    """Outcomes that all affect each other.

    ``unmixing`` is I - B over ``nodes``, NaN where a weight is not given. ``eligible[r, c]`` says
    whether prior knowledge lets the equation of node r become that of node c.
    """

    nodes: Sequence[Hashable]
    unmixing: np.ndarray
    eligible: np.ndarray

    @cached_property
    def pattern(self) -> np.ndarray:
        return self.unmixing != 0

    @cached_property
    def weighted(self) -> bool:
        return not np.isnan(self.unmixing).any()

    @cached_property
    def size(self) -> Count:
        exact = count_matchings(self.pattern)
        return Count(fewest_matchings(self.pattern), False) if exact is None else Count(exact, True)

    @cached_property
    def survey(self) -> Survey:
        options = self.pattern & self.eligible
        if self.weighted and is_dominant(self.unmixing):
            options &= np.eye(len(self.nodes), dtype=bool)
        orders, complete = first_matchings(options, search_limit(len(self.nodes)))
        kept, met_boundary = keep_stable(self.unmixing, orders) if self.weighted else (orders, False)
        return Survey(kept, complete, met_boundary)

    def radius(self, order: Matching) -> float:
        """Return a member's spectral radius, or NaN without weights."""
        return float(member_radii(self.unmixing, np.array([order]))[0]) if self.weighted else np.nan

    def members(self) -> Iterator[Matching]:
        return matchings(self.pattern)

    def remaining(self) -> Iterator[Matching]:
        """Yield the eligible members. With weights, those that the survey found to be stable."""
        if self.weighted:
            return map(tuple, self.survey.orders.tolist())
        return matchings(self.pattern & self.eligible)
