"""A start for the functional sampler: a graph, and the rotation of the principal components that suits it.

Principal components give the causal basis only up to a rotation, and the errors are independent only
in the right one. So an acyclic graph is sought first, with a score that no rotation changes. Its
residuals give the rotation, after which non-Gaussian errors tell directions and cycles.

A wrong graph and the rotation that suits it confirm each other, and no chain leaves the pair. That is
likelier the fewer variables share the rotation, so those also get searches from random rotations.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from pymc_dcg.inference.functional_fits import BlockFits, best_log_density
from pymc_dcg.inference.functional_search import GraphSearch, Parents
from pymc_dcg.inference.kernels.stability import is_stable

_ROUNDS = 4
_MOST_RESTARTS = 12
_RESTART_BUDGET = 1500  # each costs the square of the number of variables
_SAME_AXIS = np.cos(0.1)
_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 48, endpoint=False)


class Start(NamedTuple):
    """A stable graph for the scores ``rotation @ scores[j]``."""

    rotation: np.ndarray  # (component, component)
    edge: np.ndarray  # (effect, cause)
    effects: np.ndarray  # (variable * component, variable * component)


class _Peak(NamedTuple):
    rotation: np.ndarray
    parents: list[Parents]
    effects: np.ndarray
    score: float


def find_start(scores: np.ndarray, free: np.ndarray, required: np.ndarray, rng: np.random.Generator) -> Start:
    """Search for the graph of `scores` (variable, component, subject), by a path that depends on `rng`."""
    variables, components, _ = scores.shape
    scores = scores - scores.mean(axis=2, keepdims=True)
    units = np.sqrt((scores**2).mean(axis=(1, 2)))
    scores = scores / units[:, None, None]
    restarts = min(_MOST_RESTARTS, _RESTART_BUDGET // variables**2)
    first, *others = np.linalg.qr(rng.standard_normal((1 + restarts, components, components))).Q
    needed = [frozenset(np.flatnonzero(row).tolist()) for row in required]

    rotation, acyclic = _acyclic_guess(scores, first, free, rng)
    # Required edges join only now, since they may form cycles.
    guesses = [(rotation, [causes | more for causes, more in zip(acyclic, needed, strict=True)])]
    if others:
        rough = _highest([_climb(scores, other, needed, free, rng, shake=False) for other in others])
        guesses.append((rough.rotation, rough.parents))
    peak = _highest([_climb(scores, *guess, free, rng, shake=True) for guess in guesses])

    edge = np.array([[cause in causes for cause in range(variables)] for causes in peak.parents])
    effects, units = peak.effects, np.repeat(units, components)
    while not is_stable(effects):
        effects *= 0.8
    return Start(peak.rotation, edge, effects * units[:, None] / units)


def _highest(peaks: list[_Peak]) -> _Peak:
    return max(peaks, key=lambda peak: peak.score)


def _acyclic_guess(
    scores: np.ndarray, rotation: np.ndarray, free: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, list[Parents]]:
    """The best rotation for the residuals of the best acyclic graph, and that graph."""
    fits = BlockFits(rotation @ scores, independent=False)
    search = GraphSearch(fits.score, free, [frozenset()] * len(scores), rng)
    search.climb()
    search.shake()
    return _independent_rotation(fits.errors(search.components())) @ rotation, search.parents


def _climb(
    scores: np.ndarray,
    rotation: np.ndarray,
    parents: list[Parents],
    free: np.ndarray,
    rng: np.random.Generator,
    shake: bool,
) -> _Peak:
    """Improve the graph and the rotation in turn, until the rotation settles."""
    turn = np.eye(len(rotation))
    for _ in range(_ROUNDS):
        rotation = turn @ rotation
        fits = BlockFits(rotation @ scores, independent=True)
        search = GraphSearch(fits.score, free, parents, rng)
        search.climb()
        if shake:
            search.shake()
        parents, turn = search.parents, _independent_rotation(fits.errors(search.components()))
        if np.abs(turn).max(axis=1).min() > _SAME_AXIS:
            break
    return _Peak(rotation, parents, fits.effects(search.components()), search.total)


def _independent_rotation(errors: np.ndarray) -> np.ndarray:
    """Return the one rotation that makes every variable's errors most nearly independent."""
    rotation = np.eye(errors.shape[1])
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    quarter = len(_ANGLES) // 2
    for _ in range(6):
        before = rotation.copy()
        for pair in map(list, combinations(range(len(rotation)), 2)):
            fit = best_log_density(directions @ rotation[pair] @ errors).sum(axis=0)
            cosine, sine = directions[(fit[:quarter] + fit[quarter:]).argmax() + quarter]
            if sine > cosine:  # the same pair of axes, by the shorter way
                cosine, sine = sine, -cosine
            rotation[pair] = np.array([[cosine, sine], [-sine, cosine]]) @ rotation[pair]
        if np.allclose(rotation, before):
            break
    return rotation
