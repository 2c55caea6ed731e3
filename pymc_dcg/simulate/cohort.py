"""Tables of visits from a known graph, with the flaws of real cohorts on request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pymc_dcg.simulate.errors import draw_errors
from pymc_dcg.simulate.system import Edge, System

type Instruments = Mapping[str, str | tuple[str, int]]
type Seed = int | np.random.Generator | None

BINARY_SHARE = 0.6
LEVEL_CORRELATION = 0.5


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated table and the truth behind it.

    Attributes
    ----------
    table : DataFrame
        A row per visit: ``id`` and ``visit``, both from 0, then the outcomes and covariates.
    outcomes, covariates : list of str
    effects : dict
        The value of every true edge, by ``(cause, effect, lag)``.
    instruments : dict
        Valid instruments, in the form that ``LongitudinalModel`` takes.
    """

    table: pd.DataFrame = field(repr=False)
    outcomes: list[str]
    covariates: list[str]
    effects: dict[Edge, float]
    instruments: dict[str, str | tuple[str, int]]


def panel(
    effects: Mapping[Edge, float],
    *,
    subjects: int = 200,
    visits: int | Sequence[int] | np.ndarray = 5,
    outcomes: Sequence[str] | None = None,
    covariates: Sequence[str] | Mapping[str, str] = (),
    instruments: Instruments | None = None,
    intercepts: Mapping[str, float] | None = None,
    noise: str | Mapping[str, str] = "laplace",
    subject_sd: float = 0.0,
    skipped_visits: float = 0.0,
    missing_cells: float = 0.0,
    measurement_sd: float = 0.0,
    start_from_zeros: bool = False,
    random_seed: Seed = None,
) -> Simulation:
    r"""Simulate :math:`y_t = \mu + \sum_l B_l y_{t-l} + \sum_l A_l x_{t-l} + e_t` for each subject.

    Parameters
    ----------
    effects : mapping
        ``{(cause, effect, lag): value}``, with any lags. Loops at lag 0 must be stable.
    subjects : int
    visits : int or sequence of int
        Visits of every subject, or of each.
    outcomes : sequence of str, optional
        By default every name in `effects` that is not a covariate, sorted.
    covariates : sequence or mapping
        Names, or each name's kind: "normal" (the default), "binary" (1 with probability 0.6), or
        "invariant" (normal, and constant within a subject).
    instruments : mapping, optional
        Recorded in the result. Each must affect its outcome and no other.
    intercepts : mapping, optional
        By outcome; 0 where not given.
    noise : str or mapping
        For all outcomes or by outcome: "laplace", "uniform", "skewed" (exponential), "bimodal",
        "heavy" (Student t, 3 degrees of freedom) or "gaussian". Each has variance 1.
    subject_sd : float
        Spread of the subjects' intercepts, which correlate at 0.5 across outcomes.
    skipped_visits, missing_cells : float
        Chance that a visit's row is absent, and that an outcome cell is NaN.
    measurement_sd : float
        Gaussian noise added to the recorded outcomes; it does not pass on to their effects.
    start_from_zeros : bool
        Take everything before the first visit as 0. By default subjects enter in the steady state.
    random_seed : int or Generator, optional
        With one seed, skipping, blanking and measurement noise act on the same underlying values.

    Examples
    --------
    >>> loop = {("pain", "sleep", 0): -0.5, ("sleep", "pain", 0): -0.4, ("pain", "pain", 2): 0.3}
    >>> table = panel(loop, subjects=10, visits=4, random_seed=1).table
    >>> table.shape, list(table)
    ((40, 4), ['id', 'visit', 'pain', 'sleep'])
    """
    _check_sizes(subjects, visits)
    _check_range(1, skipped_visits=skipped_visits, missing_cells=missing_cells)
    _check_range(np.inf, subject_sd=subject_sd, measurement_sd=measurement_sd)
    if any(not isinstance(edge, tuple) or len(edge) != 3 for edge in effects):
        raise ValueError("Each key of effects must be (cause, effect, lag).")
    kinds = dict(covariates) if isinstance(covariates, Mapping) else dict.fromkeys(covariates, "normal")
    names = (
        sorted({name for edge in effects for name in edge[:2]} - set(kinds))
        if outcomes is None
        else list(outcomes)
    )
    system = System.from_effects(effects, names, list(kinds))
    edges = {edge: float(value) for edge, value in effects.items() if value}
    shapes = dict.fromkeys(names, noise) if isinstance(noise, str) else noise
    _check_names(names, list(kinds), noise=shapes, intercepts=intercepts or {})
    _check_instruments(instruments or {}, edges)

    rng = np.random.default_rng(random_seed)
    counts = np.broadcast_to(visits, subjects)
    burn_in = 0 if start_from_zeros else system.burn_in()
    size = (burn_in + counts.max(), subjects)
    shocks = np.stack([draw_errors(shapes.get(name, "laplace"), size, rng) for name in names], axis=-1)
    shocks += [(intercepts or {}).get(name, 0.0) for name in names]
    shocks += subject_sd * _draw_levels(subjects, len(names), rng)
    x = np.empty((*size, len(kinds)))
    for place, kind in enumerate(kinds.values()):
        x[..., place] = _draw_covariate(kind, size, rng)

    subject, visit = np.nonzero(np.arange(counts.max()) < counts[:, None])
    y = system.run(shocks, x)[burn_in + visit, subject]
    y += measurement_sd * rng.standard_normal(y.shape)
    y[rng.random(y.shape) < missing_cells] = np.nan
    values = np.hstack([y, x[burn_in + visit, subject]])
    table = pd.DataFrame({"id": subject, "visit": visit} | dict(zip([*names, *kinds], values.T, strict=True)))
    attended = rng.random(len(table)) >= skipped_visits
    return Simulation(
        table[attended].reset_index(drop=True), names, list(kinds), edges, dict(instruments or {})
    )


def _draw_levels(subjects: int, outcomes: int, rng: np.random.Generator) -> np.ndarray:
    correlation = np.where(np.eye(outcomes), 1.0, LEVEL_CORRELATION)
    return rng.multivariate_normal(np.zeros(outcomes), correlation, subjects, method="cholesky")


def _draw_covariate(kind: str, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    match kind:
        case "normal":
            return rng.standard_normal(size)
        case "binary":
            return rng.binomial(1, BINARY_SHARE, size)
        case "invariant":
            return rng.standard_normal(size[1])
    raise ValueError(f"Unknown kind of covariate {kind!r}. The choices are 'normal', 'binary', 'invariant'.")


def _check_sizes(subjects: int, visits: int | Sequence[int] | np.ndarray) -> None:
    for name, counts in {"subjects": np.asarray(subjects), "visits": np.asarray(visits)}.items():
        if counts.dtype.kind not in "iu" or (counts < 1).any():
            raise ValueError(f"{name} must be whole and at least 1, not {counts}.")
    if np.shape(visits) not in ((), (subjects,)):
        raise ValueError(
            f"visits has {np.size(visits)} counts for {subjects} subjects. Give one, or one each."
        )


def _check_range(limit: float, **settings: float) -> None:
    for name, value in settings.items():
        if not 0 <= value < limit:
            raise ValueError(f"{name} must be at least 0 and below {limit}, not {value!r}.")


def _check_names(outcomes: list[str], covariates: list[str], **by_outcome: Mapping[str, object]) -> None:
    if taken := {"id", "visit"} & {*outcomes, *covariates}:
        raise ValueError(f"The table's own columns take the names {sorted(taken)}. Choose others.")
    for setting, values in by_outcome.items():
        if unknown := set(values) - set(outcomes):
            raise ValueError(f"{setting} names {sorted(unknown)}, but the outcomes are {outcomes}.")


def _check_instruments(instruments: Instruments, edges: Mapping[Edge, float]) -> None:
    for outcome, instrument in instruments.items():
        source = (instrument, 0) if isinstance(instrument, str) else tuple(instrument)
        children = [effect for cause, effect, lag in edges if (cause, lag) == source]
        if children != [outcome]:
            raise ValueError(f"{instrument!r} is no instrument of {outcome!r}: it affects {children}.")
