"""Putting visits in order, and cutting them into stretches that a lag may span."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.labels import Labels, read_labels
from pymc_dcg.data.names import counted, listed
from pymc_dcg.data.text import DATE, mostly
from pymc_dcg.data.time import Gap, read_max_gap, read_times

DEFAULT_GAP_RATIO = 1.5
REPEATS_NAMED = 8
SUMMARY_LABELS = ("Total", "TOTAL", "total", "Totals", "Grand Total", "Sum", "Mean", "mean", "Average")


@dataclass(frozen=True)
class Visits:
    """Rows of the table in order, with the subject code, segment code and time of each."""

    rows: np.ndarray
    subject: np.ndarray
    segment: np.ndarray
    time: np.ndarray
    unit: str

    def take(self, order: np.ndarray) -> "Visits":
        return Visits(self.rows[order], self.subject[order], self.segment[order], self.time[order], self.unit)

    def same_subject(self) -> np.ndarray:
        """Return, for each visit but the first, whether the one before has its subject."""
        return np.diff(self.subject) == 0

    def same_segment(self) -> np.ndarray:
        """Return, for each visit but the first, whether the one before has its subject and segment."""
        return self.same_subject() & (np.diff(self.segment) == 0)


@dataclass(frozen=True)
class Stretches:
    """Each kept visit's place in its stretch, the breaks by cause, and what a lag then means."""

    position: np.ndarray
    breaks: dict[str, int]
    lag_meaning: str


def read_subjects(columns: Columns) -> Labels:
    """Return the subject of every row; without such a column, all rows share one."""
    if not columns.roles["subject"]:
        return one_subject(len(columns))
    return read_labels(columns[columns.roles["subject"][0]], columns)


def one_subject(rows: int) -> Labels:
    """Return the labels of one series or a cross-section."""
    return Labels(np.zeros(rows, dtype=np.int64), np.array(["all"]))


def order_visits(columns: Columns, rows: np.ndarray, subjects: Labels, values: list[np.ndarray]) -> Visits:
    """Sort rows by subject, segment and time; without a time column, by their `values`."""
    subject, segment = subjects.codes[rows], _read_segments(columns, rows)
    _refuse_missing(columns, "subject", rows[subject < 0])
    _refuse_missing(columns, "segment", rows[segment < 0])
    _refuse_summaries(columns, rows[np.isin(subjects.names, SUMMARY_LABELS)[subject]])
    if not columns.roles["time"]:
        content = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(values)), copy=False), index=False)
        order = np.lexsort((content.to_numpy()[rows], subject))
        return Visits(rows, subject, segment, np.zeros(len(rows)), "").take(order)
    time, unit = read_times([columns[name].iloc[rows] for name in columns.roles["time"]], columns)
    _refuse_missing(columns, "time", rows[np.isnan(time)])
    visits = Visits(rows, subject, segment, time, unit).take(np.lexsort((time, segment, subject)))
    _refuse_repeats(columns, visits)
    return _segments_by_time(visits) if columns.roles["segment"] else visits


def find_stretches(visits: Visits, kept: np.ndarray, max_gap: Gap | None) -> Stretches:
    """Break at each new subject or segment, each gap above `max_gap` and each visit not kept."""
    gaps, same_segment = np.diff(visits.time), visits.same_segment()
    if max_gap is not None:
        limit = read_max_gap(max_gap, visits.unit)
    else:
        limit = DEFAULT_GAP_RATIO * float(np.median(gaps[same_segment])) if same_segment.any() else np.inf
    # A gap of exactly max_gap stays whole, however its times were rounded to binary.
    rounding = 4 * float(np.spacing(np.abs(visits.time).max()))
    close = same_segment & (gaps <= limit + rounding)
    linked = close & kept[1:] & kept[:-1]
    index = np.arange(len(kept))
    position = index - np.maximum.accumulate(np.where(np.append(False, linked), 0, index))
    breaks = {
        "segment": visits.same_subject() & ~same_segment,
        "gap": same_segment & ~close,
        "missing covariate": close & ~kept[:-1],
    }
    resumed = np.flatnonzero(kept)[1:][np.diff(visits.subject[kept]) == 0]
    counts = {cause: int(at[resumed - 1].sum()) for cause, at in breaks.items()}
    meaning = _lag_meaning(gaps[linked], limit, visits.unit, rounding)
    return Stretches(position[kept], {cause: count for cause, count in counts.items() if count}, meaning)


def _read_segments(columns: Columns, rows: np.ndarray) -> np.ndarray:
    if not columns.roles["segment"]:
        return np.zeros(len(rows), dtype=np.int64)
    column = columns[columns.roles["segment"][0]].iloc[rows]
    codes, names = read_labels(column, columns)
    if not isinstance(column.dtype, pd.CategoricalDtype) and mostly(DATE, names[:1000].tolist()):
        return pd.factorize(read_times([column], columns).values, sort=True)[0]
    return codes


def _lag_meaning(gaps: np.ndarray, limit: float, unit: str, rounding: float) -> str:
    typical, scale = float(np.median(gaps)) if len(gaps) else limit, 1.0
    if unit == "day" and typical < 0.9:
        unit, scale = ("hour", 24.0) if typical * 24 >= 0.9 else ("second", 86_400.0)

    def duration(length: float) -> str:
        number = f"{length * scale:.5g}"
        return f"{number} {unit or 'time unit'}{'' if number == '1' else 's'}"

    rule = f" No lag crosses a gap above {duration(limit)}." if limit < np.inf else ""
    if not len(gaps):
        return rule.strip()
    if np.ptp(gaps) <= rounding:
        return f"One lag is {duration(typical)}.{rule}"
    return (
        f"One lag is the previous visit, {gaps.min() * scale:.5g} to {duration(gaps.max())} earlier (median "
        f"{typical * scale:.5g}), so a lagged effect is an average over these intervals.{rule}"
    )


def _segments_by_time(visits: Visits) -> Visits:
    """Order segments by time and not by label, unless time restarts in them."""
    by_time = visits.take(np.lexsort((visits.time, visits.subject)))
    unbroken = by_time.same_segment().sum() == visits.same_segment().sum()
    tied = (by_time.same_subject() & (np.diff(by_time.time) == 0)).any()
    return by_time if unbroken and not tied else visits


def _refuse_missing(columns: Columns, role: str, rows: np.ndarray) -> None:
    if len(rows):
        raise ValueError(
            f"The {role} ({listed(columns.roles[role])}) is missing or invalid in {columns.locate(rows)} "
            "with outcomes. Fill it in (with .ffill() if only the first row of each block has it), or drop "
            "those rows."
        )


def _refuse_summaries(columns: Columns, rows: np.ndarray) -> None:
    if len(rows):
        raise ValueError(
            f"The table seems to hold totals or means in {columns.locate(rows)}. Drop those rows, or rename "
            "the subject if it is a real one."
        )


def _refuse_repeats(columns: Columns, visits: Visits) -> None:
    repeats = visits.rows[1:][visits.same_segment() & (np.diff(visits.time) == 0)]
    if not len(repeats):
        return
    keys = [name for role in ("subject", "segment", "time") for name in columns.roles[role]]
    named = [
        "(" + ", ".join(str(columns[key].iloc[row]) for key in keys) + ")" for row in repeats[:REPEATS_NAMED]
    ]
    hints = {
        "subject": " If the table holds several subjects, name their column as subject=.",
        "segment": " If time restarts each day or session, name that column as segment=.",
    }
    all_repeats = pd.DataFrame({key: columns[key] for key in keys}).dropna().duplicated().sum()
    with_empty = (
        f" Counting rows with no outcome, {all_repeats:,} repeat." if all_repeats > len(repeats) else ""
    )
    raise ValueError(
        f"Each visit needs its own ({', '.join(keys)}), but one is repeated in "
        f"{counted(len(repeats), 'row')} with outcomes: "
        f"{', '.join(named)}{', ...' if len(repeats) > len(named) else ''}.{with_empty} See them with "
        f"table[table.duplicated({keys}, keep=False)], then correct, average or drop them; "
        f"table.groupby({keys}, as_index=False).first() keeps the first value recorded."
        + "".join(hint for role, hint in hints.items() if not columns.roles[role])
    )
