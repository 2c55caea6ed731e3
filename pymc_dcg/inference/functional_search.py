"""A local search over directed graphs whose score is a sum over strongly connected components."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations

import numpy as np

type Parents = frozenset[int]
# A strongly connected component: its variables in order, each with its parents.
type Component = tuple[tuple[int, Parents], ...]
type Change = Mapping[int, Parents]
type Pair = tuple[int, int]

_SMALLEST_GAIN = 1e-6


class GraphSearch:
    """Hill climbing on the links of pairs, with forced changes to leave a local best.

    Parameters
    ----------
    score : callable
        Of one component; higher is better, and -inf rules it out. It is called again and again, so cache it.
    free : ndarray of bool (effect, cause)
        The edges that may change.
    parents : list of frozenset
        The graph to start from.
    rng : Generator
    """

    def __init__(
        self,
        score: Callable[[Component], float],
        free: np.ndarray,
        parents: list[Parents],
        rng: np.random.Generator,
    ) -> None:
        self._score, self._free, self._rng = score, free, rng
        # Where both directions of an edge score alike, this order decides, so that searches differ.
        self._rank = rng.permutation(len(free)).tolist()
        self.parents = parents
        # Each variable's strongly connected component, and its equal share of that component's score.
        self._standing = self._rescore(parents, range(len(parents)))

    @property
    def total(self) -> float:
        """The score of the current graph."""
        return sum(share for _, share in self._standing.values())

    def components(self) -> set[Component]:
        """Return the strongly connected components of the current graph."""
        return {_with_parents(members, self.parents) for members, _ in self._standing.values()}

    def climb(self) -> None:
        """Change the link of any pair, largest gains first, until none gains."""
        while self._improve(combinations(range(len(self.parents)), 2)):
            pass

    def shake(self) -> None:
        """Force each link into each other state, let its neighbourhood settle, and keep what gains."""
        links = sorted(
            {_pair(effect, cause) for effect, causes in enumerate(self.parents) for cause in causes}
        )
        for index in self._rng.permutation(len(links)):
            pair = links[index]
            for change in self._changes(*pair):
                before, total = (self.parents, self._standing), self.total
                self.parents, self._standing = self._changed(change)
                self._settle(set(pair), pinned=pair)
                self._settle(set(pair))
                if self.total > total + _SMALLEST_GAIN:
                    break
                self.parents, self._standing = before
        self.climb()

    def _settle(self, focus: set[int], pinned: Pair | None = None) -> None:
        """Climb on the links between these variables and those next to them, following what changes."""
        while focus:
            near = focus.union(*(self.parents[variable] for variable in focus))
            near |= {child for child, causes in enumerate(self.parents) if causes & focus}
            pairs = {_pair(first, second) for first in focus for second in near if first != second}
            focus = self._improve(sorted(pairs - {pinned}))

    def _improve(self, pairs: Iterable[Pair]) -> set[int]:
        """Make each pair's best change where it gains, and return the variables involved."""
        gains = {pair: self._best(pair)[0] for pair in pairs}
        moved: set[int] = set()
        for pair in sorted((pair for pair in gains if gains[pair] > 0), key=lambda pair: -gains[pair]):
            gain, change = self._best(pair)
            if gain > 0:
                self.parents, self._standing = self._changed(change)
                moved.update(pair)
        return moved

    def _best(self, pair: Pair) -> tuple[float, Change]:
        best: tuple[float, Change] = (0.0, {})
        for change in self._changes(*pair):
            rescored = self._rescored(change)[1]
            gain = sum(share - self._standing[variable][1] for variable, (_, share) in rescored.items())
            if gain > best[0] + _SMALLEST_GAIN:
                best = (gain, change)
        return best

    def _changes(self, first: int, second: int) -> list[Change]:
        """Return the ways to add, remove or reverse one edge between two variables."""
        if self._rank[first] > self._rank[second]:
            first, second = second, first
        flips = [
            {effect: self.parents[effect] ^ {cause}}
            for effect, cause in ((first, second), (second, first))
            if self._free[effect, cause]
        ]
        one_way = (second in self.parents[first]) != (first in self.parents[second])
        return [*flips, flips[0] | flips[1]] if one_way and len(flips) == 2 else [*flips]

    def _changed(self, change: Change) -> tuple[list[Parents], dict[int, tuple[Parents, float]]]:
        parents, rescored = self._rescored(change)
        return parents, self._standing | rescored

    def _rescored(self, change: Change) -> tuple[list[Parents], dict[int, tuple[Parents, float]]]:
        parents = self.parents.copy()
        for variable, causes in change.items():
            parents[variable] = causes
        return parents, self._rescore(parents, [v for changed in change for v in self._standing[changed][0]])

    def _rescore(self, parents: list[Parents], variables: Iterable[int]) -> dict[int, tuple[Parents, float]]:
        standing: dict[int, tuple[Parents, float]] = {}
        for variable in variables:
            if variable not in standing:
                members = _strongly_connected(parents, variable)
                share = self._score(_with_parents(members, parents)) / len(members)
                standing |= dict.fromkeys(members, (members, share))
        return standing


def _pair(first: int, second: int) -> Pair:
    return (first, second) if first < second else (second, first)


def _with_parents(members: Parents, parents: list[Parents]) -> Component:
    return tuple((variable, parents[variable]) for variable in sorted(members))


def _strongly_connected(parents: list[Parents], variable: int) -> Parents:
    ancestors: set[int] = set()
    newest = parents[variable]
    while newest:
        ancestors |= newest
        newest = frozenset().union(*(parents[ancestor] for ancestor in newest)) - ancestors
    members = {variable}
    while variable in ancestors and (joined := {a for a in ancestors - members if parents[a] & members}):
        members |= joined
    return frozenset(members)
