"""A long table of visits as checked arrays."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd

from pymc_dcg.data.account import Account
from pymc_dcg.data.collinearity import MAX_TERMS, Term, as_terms, lagged, refuse_collinear
from pymc_dcg.data.columns import Columns
from pymc_dcg.data.covariates import Covariate, code_covariate, fill_invariant, read_covariate
from pymc_dcg.data.names import as_names, counted, listed
from pymc_dcg.data.outcomes import check_outcome, read_outcome
from pymc_dcg.data.time import Gap
from pymc_dcg.data.visits import Stretches, Visits, find_stretches, one_subject, order_visits, read_subjects


@dataclass(frozen=True, eq=False)
class Panel:
    """The visits kept, sorted by subject and then time, whatever the order of the table's rows.

    Attributes
    ----------
    outcomes, covariates : tuple of str
        Names of the columns of `y` and `x`. A covariate with three or more levels has a column such
        as ``"site[B]"`` for each but the first.
    covariate_columns : dict
        The names in `covariates` that each of the user's columns became.
    y, x : ndarray (visit, outcome) and (visit, covariate)
        Values in the user's units. Only `y` can hold NaN.
    invariant : bool ndarray (covariate,)
        Constant within every subject. Never so for one series or a cross-section.
    subject, subject_labels : ndarray (visit,) and (subject,)
        Ascending codes, and the label of each. One series or a cross-section is one subject.
    table_row : ndarray (visit,)
        Position of each visit in the user's table.
    time : ndarray (visit,)
        Days for dates and durations, a count for periods and categories, 0 without a time column.
    position : ndarray (visit,)
        0 at the start of an unbroken stretch, 1 at its next visit, and so on. 0 without a time column.
    modelled : bool ndarray (visit,)
        Has all its lags within its stretch.
    account : Account
        What was used and what was left out.
    """

    outcomes: tuple[str, ...]
    covariates: tuple[str, ...]
    covariate_columns: dict[str, tuple[str, ...]]
    y: np.ndarray
    x: np.ndarray
    invariant: np.ndarray
    subject: np.ndarray
    subject_labels: np.ndarray
    table_row: np.ndarray
    time: np.ndarray
    position: np.ndarray
    modelled: np.ndarray
    account: Account


def read_panel(
    table: pd.DataFrame,
    *,
    outcomes: Iterable[Hashable],
    subject: Hashable | None = None,
    time: Hashable | list[Hashable] | None = None,
    covariates: Iterable[Hashable] | None = (),
    segment: Hashable | None = None,
    max_gap: Gap | None = None,
    lags: int = 1,
    covariate_lags: int = 0,
    zero_before_first: bool = False,
) -> Panel:
    """Check a table with one row per visit and turn it into arrays.

    Parameters
    ----------
    table : DataFrame
        In any row order. It is not changed.
    outcomes, covariates : list of column names
        Outcomes are numbers or rating scales. Covariates may also be text, categorical or boolean.
    subject, time, segment : column names, optional
        Without `subject` the table is one series, and without `time` there can be no lags. `time` may
        be ``["year", "quarter"]``, and may restart in each segment. No lag crosses a segment.
    max_gap : number or timedelta, optional
        No lag crosses a longer gap. By default 1.5 times the median gap.
    lags, covariate_lags : int
        Earlier visits that the outcomes, and the time-varying covariates, act from.
    zero_before_first : bool
        Count the first visits of a stretch as modelled too, for a model that takes their lags as 0.

    Raises
    ------
    ValueError
        If the table cannot be modelled, with the column, the place and the remedy.

    Examples
    --------
    >>> table = pd.DataFrame({"week": [5, 1, 2, 3, 6], "pain": [2.0, 7.0, 4.0, 5.0, 3.0]})
    >>> read_panel(table, outcomes=["pain"], time="week").position
    array([0, 1, 2, 0, 1])
    """
    roles = {
        "subject": subject,
        "time": time,
        "segment": segment,
        "outcome": outcomes,
        "covariate": covariates,
    }
    columns = Columns(table, {role: as_names(names) for role, names in roles.items()})
    _check_settings(columns, lags=lags, covariate_lags=covariate_lags, max_gap=max_gap)
    names = tuple(columns.roles["outcome"])
    measured = [read_outcome(columns, name) for name in names]
    recorded = [read_covariate(columns, name) for name in columns.roles["covariate"]]
    everyone = read_subjects(columns)
    completed = [fill_invariant(covariate, everyone) for covariate in recorded]

    with_outcomes = np.flatnonzero(~np.logical_and.reduce([np.isnan(values) for values in measured]))
    if not len(with_outcomes):
        raise ValueError(f"No row has a value for any of {listed(names)}. Check how the table was read.")
    visits = order_visits(columns, with_outcomes, everyone, measured + [c.values for c in completed])
    kept = _has_covariates(completed, visits.rows)
    rows = visits.rows[kept]
    stretches = _stretches(columns, visits, kept, max_gap)
    subjects = everyone.at(rows)
    subjects_left_out = len(np.unique(everyone.codes[everyone.codes >= 0])) - len(subjects.names)
    if len(subjects.names) == len(rows):
        subjects = one_subject(len(rows))

    coded = {covariate.name: code_covariate(covariate, rows, subjects.codes) for covariate in completed}
    coded_names = tuple(name for code in coded.values() for name in code.columns)
    _refuse_clashes(names + coded_names)
    invariant = np.array([code.invariant for code in coded.values() for _ in code.columns], dtype=bool)
    depth = max(lags, 0 if invariant.all() else covariate_lags)
    _refuse_short(stretches, depth)
    modelled = stretches.position >= (0 if zero_before_first else depth)

    y, imputed = np.empty((len(rows), len(names))), {}
    for place, name in enumerate(names):
        y[:, place] = values = measured[place][rows]
        check_outcome(name, values, subjects.codes, modelled)
        imputed[name] = int(np.isnan(values).sum())
    x = np.empty((len(rows), len(coded_names)))
    for place, values in enumerate(values for code in coded.values() for values in code.columns.values()):
        x[:, place] = values

    account = Account(
        rows=len(columns),
        subjects=len(subjects.names),
        subjects_left_out=subjects_left_out,
        visits=len(rows),
        modelled=int(modelled.sum()),
        without_outcomes=len(columns) - len(with_outcomes),
        without_covariates=len(with_outcomes) - len(rows),
        observed_cells=y.size - sum(imputed.values()),
        imputed_cells={name: count for name, count in imputed.items() if count},
        missing_covariates=_count_missing(completed, with_outcomes),
        filled_covariates=_count_missing(recorded, rows),
        breaks=stretches.breaks if depth else {},
        lag_meaning=stretches.lag_meaning if depth else "",
        coding={name: code.coding for name, code in coded.items() if code.coding},
        notes=tuple(columns.notes),
    )
    panel = Panel(
        outcomes=names,
        covariates=coded_names,
        covariate_columns={name: tuple(code.columns) for name, code in coded.items()},
        y=y,
        x=x,
        invariant=invariant,
        subject=subjects.codes,
        subject_labels=subjects.names,
        table_row=rows,
        time=visits.time[kept],
        position=stretches.position,
        modelled=modelled,
        account=account,
    )
    _refuse_collinear(panel, lags, covariate_lags, depth)
    return panel


def _check_settings(columns: Columns, *, lags: int, covariate_lags: int, max_gap: Gap | None) -> None:
    for setting, count in {"lags": lags, "covariate_lags": covariate_lags}.items():
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 0:
            raise ValueError(
                f"{setting} must be a whole number, 0 or more, not {count!r}. It counts the earlier visits "
                "that can act on a visit: 2 means both lag 1 and lag 2."
            )
    for role in ("subject", "segment"):
        if len(columns.roles[role]) > 1:
            keys = list(columns.roles[role])
            raise ValueError(f"{role} takes one column. Combine them with table.groupby({keys}).ngroup().")
    if not columns.roles["time"] and (
        lags or covariate_lags or columns.roles["segment"] or max_gap is not None
    ):
        raise ValueError(
            "Lags, segment and max_gap need time=, the column that orders the visits. Name it (an index "
            "counts once it has a name: table.rename_axis('time')), or use lags=0 for a cross-section."
        )
    outcomes = len(columns.roles["outcome"])
    if not outcomes:
        raise ValueError("outcomes is empty. List the columns whose causal graph you want.")
    if outcomes > min(len(columns), MAX_TERMS):
        raise ValueError(
            f"There are {outcomes:,} outcomes and {counted(len(columns), 'row')}, so the table looks "
            "transposed. It needs a row per visit and a column per outcome, with no more outcomes than "
            f"rows and at most {MAX_TERMS:,}: use table.T, or fewer outcomes."
        )


def _count_missing(covariates: list[Covariate], rows: np.ndarray) -> dict[str, int]:
    counts = {covariate.name: int(np.isnan(covariate.values)[rows].sum()) for covariate in covariates}
    return {name: count for name, count in counts.items() if count}


def _has_covariates(covariates: list[Covariate], rows: np.ndarray) -> np.ndarray:
    kept = np.ones(len(rows), dtype=bool)
    for covariate in covariates:
        kept &= ~np.isnan(covariate.values)[rows]
    if not kept.any():
        raise ValueError(
            f"Every visit lacks a covariate (missing cells: {_count_missing(covariates, rows)}). Fill those "
            "columns, or remove them from covariates."
        )
    return kept


def _stretches(columns: Columns, visits: Visits, kept: np.ndarray, max_gap: Gap | None) -> Stretches:
    if columns.roles["time"]:
        return find_stretches(visits, kept, max_gap)
    return Stretches(np.zeros(kept.sum(), dtype=np.int64), {}, "")


def _refuse_clashes(names: tuple[str, ...]) -> None:
    if clashes := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{listed(clashes)} names both a column and a covariate's level. Rename the column.")


def _refuse_short(stretches: Stretches, depth: int) -> None:
    longest = int(stretches.position.max()) + 1
    if longest <= depth:
        wider = f", or raise max_gap. {stretches.lag_meaning}" if "gap" in stretches.breaks else "."
        raise ValueError(
            f"There are more lags than visits: lag {depth} needs {depth + 1} visits in a row, and the "
            f"longest unbroken stretch has {longest}. Use at most {counted(longest - 1, 'lag')}{wider}"
        )


def _refuse_collinear(panel: Panel, lags: int, covariate_lags: int, depth: int) -> None:
    outcomes, covariates = as_terms(panel.outcomes, panel.y), as_terms(panel.covariates, panel.x)
    varying = [term for term, invariant in zip(covariates, panel.invariant, strict=True) if not invariant]
    past = lagged(varying, covariate_lags if varying else 0) + lagged(outcomes, lags)
    refuse_collinear(
        covariates, outcomes, past, Term("time", panel.time), np.flatnonzero(panel.position >= depth)
    )
