"""Noisy curves from a random stable graph whose cycles share no variable."""

from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import xarray as xr

from pymc_dcg.simulate.cohort import Seed
from pymc_dcg.simulate.errors import draw_errors
from pymc_dcg.simulate.scenarios import STRONGEST_FEEDBACK
from pymc_dcg.simulate.system import Edge, spectral_radius

REMAINDER_FUNCTIONS = 6


@dataclass(frozen=True, eq=False)
class CurveSimulation:
    """Simulated curves and the truth behind them.

    Attributes
    ----------
    curves : DataArray (subject, variable, time)
    effects : dict
        The block of every true edge, (effect's score, cause's score), by ``(cause, effect, 0)``.
    basis : ndarray (time, component)
        The causal basis functions, with mean square 1.
    """

    curves: xr.DataArray = field(repr=False)
    effects: dict[Edge, np.ndarray] = field(repr=False)
    basis: np.ndarray = field(repr=False)


def random_curves(
    subjects: int = 150,
    size: int = 10,
    *,
    points: int = 125,
    components: int = 4,
    parents: float = 1.25,
    cyclic: bool = True,
    effect_sd: float = 0.5,
    noise: str = "laplace",
    decay: float = 1.0,
    remainder: float = 0.0,
    signal_to_noise: float = 5.0,
    missing_points: float = 0.0,
    missing_curves: float = 0.0,
    random_seed: Seed = None,
) -> CurveSimulation:
    """Simulate one curve per subject and variable, whose scores follow a linear system with feedback.

    Parameters
    ----------
    subjects, size, points, components : int
        Numbers of subjects, variables, times and causal basis functions.
    parents : float
        Mean number of causes of a variable. Edges that would make two cycles meet are left out.
    cyclic : bool
        Start from a loop of two to four variables. If False there is no loop.
    effect_sd : float
        Of a block's entries. A loop is scaled down where it would come near instability.
    noise : str
        Shape of the errors, as in `panel`.
    decay : float
        Ratio of each score's size to the one before.
    remainder : float
        Size of a smooth non-causal part, relative to the causal one. It is orthogonal to the causal
        basis, and each variable's has a covariance over time of its own.
    signal_to_noise : float
        A variable's mean absolute value over the standard deviation of its measurement error.
    missing_points, missing_curves : float
        Shares set to NaN at random.
    random_seed : int or Generator, optional

    Examples
    --------
    >>> random_curves(20, 3, points=30, random_seed=1).curves.shape
    (20, 3, 30)
    """
    functions = components + REMAINDER_FUNCTIONS
    if size < 2 or components < 1 or points < 2 * functions:
        raise ValueError(
            f"size must be at least 2, components at least 1 and points at least {2 * functions}, "
            f"not {size}, {components} and {points}."
        )
    rng = np.random.default_rng(random_seed)
    graph = _disjoint_cycle_graph(size, parents, cyclic, rng)
    sizes = decay ** np.arange(components)
    blocks = _stable_blocks(graph, components, effect_sd, rng) * sizes[:, None, None] / sizes
    errors = draw_errors(noise, (subjects, size, components), rng) * sizes
    errors *= rng.uniform(0.5, 1.5, (size, components))
    system = np.eye(size * components) - blocks.reshape(size * components, -1)
    scores = np.linalg.solve(system, errors.reshape(subjects, -1).T).T.reshape(errors.shape)

    time = np.linspace(0, 1, points)
    waves = np.cos(np.pi * np.outer(time, np.arange(functions)))
    waves[:, : components + 2] @= rng.normal(size=(components + 2, components + 2))
    basis, others = np.split(np.linalg.qr(waves)[0] * np.sqrt(points), [components], axis=1)
    signal = scores @ basis.T
    mixing = rng.normal(size=(size, REMAINDER_FUNCTIONS, REMAINDER_FUNCTIONS))
    rest = np.matvec(mixing, draw_errors(noise, (subjects, size, REMAINDER_FUNCTIONS), rng))
    rest = rest * 0.7 ** np.arange(REMAINDER_FUNCTIONS) @ others.T
    signal += remainder * rest * (signal.std(axis=(0, 2)) / rest.std(axis=(0, 2)))[:, None]
    values = rng.normal(signal, np.abs(signal).mean(axis=(0, 2))[:, None] / signal_to_noise)
    values[rng.random(values.shape) < missing_points] = np.nan
    values[rng.random((subjects, size)) < missing_curves] = np.nan

    names = [f"v{number}" for number in range(1, size + 1)]
    return CurveSimulation(
        xr.DataArray(values, coords={"subject": np.arange(subjects), "variable": names, "time": time}),
        {(names[cause], names[effect], 0): blocks[effect, :, cause] for cause, effect in graph.edges},
        basis,
    )


def _disjoint_cycle_graph(size: int, parents: float, cyclic: bool, rng: np.random.Generator) -> nx.DiGraph:
    graph = nx.empty_graph(size, nx.DiGraph)
    if cyclic:
        nx.add_cycle(graph, rng.permutation(size)[: rng.integers(2, 5)].tolist())
    for cause, effect in rng.permutation(
        np.argwhere(rng.random((size, size)) < parents / (size - 1))
    ).tolist():
        if cause == effect or graph.has_edge(cause, effect):
            continue
        graph.add_edge(cause, effect)
        if any(not cyclic or len(loop.edges) > len(loop) for loop in _loops(graph)):
            graph.remove_edge(cause, effect)
    return graph


def _loops(graph: nx.DiGraph) -> list[nx.DiGraph]:
    return [graph.subgraph(nodes) for nodes in nx.strongly_connected_components(graph) if len(nodes) > 1]


def _stable_blocks(graph: nx.DiGraph, components: int, sd: float, rng: np.random.Generator) -> np.ndarray:
    """Return blocks as (effect, effect's score, cause, cause's score)."""
    present = nx.to_numpy_array(graph).T
    blocks = rng.normal(0, sd, (len(graph), components, len(graph), components)) * present[:, None, :, None]
    for loop in _loops(graph):
        inside = np.ix_(sorted(loop), range(components), sorted(loop), range(components))
        radius = spectral_radius(blocks[inside].reshape(len(loop) * components, -1))
        blocks[inside] /= max(1, radius / STRONGEST_FEEDBACK)
    return blocks
