"""The simulation studies of the longitudinal paper, and random graphs."""

from typing import Any

import numpy as np

from pymc_dcg.simulate.cohort import Seed, Simulation, panel
from pymc_dcg.simulate.system import Edge, System, spectral_radius

# The HIV cohort that scenario II mimics has 3 to 46 visits a subject, and 3,684 among 200 subjects.
FEWEST_VISITS, MOST_VISITS, MEAN_VISITS = 3, 46, 18.42
STRONGEST_FEEDBACK = 0.8
LONGEST_PERSISTENCE = 0.9


def scenario_one(subjects: int = 200, *, lagged: bool = False, **options: Any) -> Simulation:
    """Simulate scenario I (section 5.1): four outcomes on two joint cycles, five visits each.

    A second stable graph fits equally well; only the instrument of y1 tells them apart.

    Parameters
    ----------
    subjects : int
        The paper has 200, 500 and 1,000.
    lagged : bool
        Make the instrument y1's previous value, and not the covariate x1.
    **options
        Passed to `panel`, such as `random_seed`, `noise` and `start_from_zeros`.

    Examples
    --------
    >>> scenario_one(subjects=200, random_seed=1).instruments
    {'y1': 'x1'}
    """
    loops = {
        **_equation("y1", y3=-0.95),
        **_equation("y2", y1=1.05),
        **_equation("y3", y2=1.0, y4=1.0),
        **_equation("y4", y1=-0.1),
    }
    return _with_instrument(loops, "y1", 0.5, lagged, subjects=subjects, **options)


def scenario_two(
    subjects: int = 200, *, eta: float = 1.0, random_seed: Seed = None, **options: Any
) -> Simulation:
    """Simulate scenario II (section 5.2): three outcomes on a cycle, with lags and three covariates.

    The paper's visit counts are not public. These are beta-binomial with the same range and mean.

    Parameters
    ----------
    subjects : int
    eta : float
        Multiplies every effect. The paper has 0.5, 0.75 and 1.
    random_seed, **options
        Passed to `panel`.

    Examples
    --------
    >>> scenario_two(eta=0.5, random_seed=1).effects["y2", "y1", 0]
    0.25
    """
    effects = {
        **_equation("y1", y2=0.5, x1=0.75),
        **_equation("y1", lag=1, y1=0.5, y2=0.25),
        **_equation("y2", y3=0.25, x2=-0.5),
        **_equation("y2", lag=1, y2=0.5, y3=0.125),
        **_equation("y3", y1=0.1, x3=0.25),
        **_equation("y3", lag=1, y3=0.5),
    }
    rng = np.random.default_rng(random_seed)
    span = MOST_VISITS - FEWEST_VISITS
    attendance = rng.beta(1, span / (MEAN_VISITS - FEWEST_VISITS) - 1, subjects)
    design: dict[str, Any] = {
        "visits": FEWEST_VISITS + rng.binomial(span, attendance),
        "covariates": {"x1": "binary", "x2": "normal", "x3": "normal"},
        "intercepts": {"y1": 1.0, "y2": -1.0},
        "instruments": {"y1": "x1", "y2": "x2", "y3": "x3"} if eta else {},
    }
    scaled = {edge: eta * value for edge, value in effects.items()}
    return panel(scaled, subjects=subjects, random_seed=rng, **design | options)


def scenario_c1(subjects: int = 200, *, lagged: bool = False, **options: Any) -> Simulation:
    """Simulate appendix C.1: three outcomes on two joint cycles, with an instrument for y2.

    The parameters are those of `scenario_one`.
    """
    loops = {**_equation("y1", y2=-0.4, y3=0.4), **_equation("y2", y1=2.0), **_equation("y3", y2=0.5)}
    return _with_instrument(loops, "y2", -0.5, lagged, subjects=subjects, **options)


def scenario_c2(subjects: int = 1000, *, random_seed: Seed = None, **options: Any) -> Simulation:
    """Simulate appendix C.2: scenario I with four to eight visits a subject.

    The parameters are those of `scenario_one`.
    """
    rng = np.random.default_rng(random_seed)
    return scenario_one(subjects, visits=rng.integers(4, 9, subjects), random_seed=rng, **options)


def random_graph(
    size: int = 6,
    *,
    parents: float = 1.3,
    cyclic: bool = True,
    visits: int = 10,
    random_seed: Seed = None,
    **options: Any,
) -> Simulation:
    """Simulate a random stable, stationary graph in which each outcome's own lag is its instrument.

    Effects at lag 0 are 0.3 to 0.7 in size, of either sign, and own lags 0.2 to 0.4. Either set is
    scaled down where it would bring the system near instability.

    Parameters
    ----------
    size : int
        Number of outcomes, at least 2.
    parents : float
        Mean number of same-visit causes drawn for an outcome.
    cyclic : bool
        Add a loop of two to four outcomes to those that arise by chance. If False there is no loop.
    visits, random_seed, **options
        Passed to `panel`, as is `subjects`.

    Examples
    --------
    >>> random_graph(3, subjects=50, noise="skewed", random_seed=1).table.shape
    (500, 5)
    """
    if size < 2 or not parents >= 0:
        raise ValueError(f"size must be at least 2 and parents at least 0, not {size} and {parents}.")
    rng = np.random.default_rng(random_seed)
    rank = rng.permutation(size)
    allowed = rank[:, None] != rank if cyclic else rank[:, None] > rank
    edges = allowed & (rng.random(allowed.shape) < parents * size / allowed.sum())
    if cyclic:
        loop = rank[: rng.integers(2, 5)]
        edges[loop, np.roll(loop, 1)] = True
    same_visit = np.where(
        edges, np.copysign(rng.uniform(0.3, 0.7, edges.shape), rng.normal(size=edges.shape)), 0
    )
    same_visit /= max(1, spectral_radius(same_visit) / STRONGEST_FEEDBACK)
    beta = np.stack([same_visit, np.diag(rng.uniform(0.2, 0.4, size))])
    beta[1] /= max(1, System(beta, np.empty((2, size, 0))).persistence() / LONGEST_PERSISTENCE)
    names = [f"y{number}" for number in range(1, size + 1)]
    effects = {
        (names[cause], names[effect], lag): beta[lag, effect, cause]
        for lag, effect, cause in np.argwhere(beta).tolist()
    }
    own_lags = {name: (name, 1) for name in names}
    return panel(effects, outcomes=names, instruments=own_lags, visits=visits, random_seed=rng, **options)


def _equation(effect: str, lag: int = 0, **causes: float) -> dict[Edge, float]:
    return {(cause, effect, lag): value for cause, value in causes.items()}


def _with_instrument(
    loops: dict[Edge, float], outcome: str, value: float, lagged: bool, **options: Any
) -> Simulation:
    if lagged:
        return panel(loops | {(outcome, outcome, 1): value}, instruments={outcome: (outcome, 1)}, **options)
    return panel(
        loops | {("x1", outcome, 0): value}, covariates=["x1"], instruments={outcome: "x1"}, **options
    )
