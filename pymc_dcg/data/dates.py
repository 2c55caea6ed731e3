"""Dates held as text or packed into numbers: read if they have one meaning, and refused otherwise."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.names import listed
from pymc_dcg.data.text import DATE, distinct_texts, is_missing_mark, mostly

YEAR_FIRST = re.compile(r"\d{4}[-/]\d\d?([-/]\d\d?([ T].+)?)?")
QUARTER = re.compile(r"\d{4}[- ]?[Qq][1-4]")
UTC_OFFSET = re.compile(r".*:\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)")
NUMERIC_DAYS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y", "%d-%m-%Y", "%m-%d-%Y")
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%B %d, %Y")
CLOCKS = ("", " %H:%M", " %H:%M:%S")
PACKED_WIDTHS = {"%Y%m%d": 8, "%d%m%Y": 8, "%m%d%Y": 8, "%Y%m": 6, "%y%m%d": 6, "%d%m%y": 6, "%m%d%y": 6}


def dates_from_text(column: pd.Series, columns: Columns) -> pd.Series:
    """Return dates or quarters, if exactly one reading fits every cell."""
    name = column.name
    codes, texts = distinct_texts(column)
    if not mostly(DATE, texts):
        raise ValueError(
            f"Time column {name!r} holds text ({listed(texts, most=4)}), whose order is unknown. Convert it "
            f"to numbers or dates, or give the order: pandas.Categorical(table[{name!r}], [...], "
            "ordered=True)."
        )
    if len({bool(UTC_OFFSET.fullmatch(text)) for text in texts if not is_missing_mark(text)}) > 1:
        raise ValueError(f"Only some times in {name!r} have a time zone. Give one to all or to none.")
    readings = sorted(_readings(texts), key=lambda reading: reading[1].isna().sum())
    spelling, dates = readings[0]
    if len(unread := np.flatnonzero(dates.isna())):
        strays = [texts[code] for code in unread]
        marks = [text for text in strays if is_missing_mark(text)]
        option = f"na_values={marks}" if marks else f"parse_dates=[{name!r}], date_format=..."
        where = columns.locate(column.index[np.isin(codes, unread)])
        raise ValueError(
            f"Time column {name!r} holds dates or times as text, and {listed(strays, most=3)} in {where} "
            "cannot be read safely. Correct those cells, or read the file with pandas.read_csv(..., "
            f"{option})."
        )
    for rival, others in readings[1:]:
        if others.notna().all() and not others.equals(dates):
            example = texts[np.argmax(others != dates)]
            raise ValueError(
                f"Time column {name!r} holds dates as text, and {example!r} could have the day or the month "
                f"first. Read the file with pandas.read_csv(..., parse_dates=[{name!r}], "
                f"date_format={spelling!r}), or {rival!r}."
            )
    columns.notes.append(f"{name!r} was read as dates ({spelling}).")
    return pd.Series(dates.array.take(codes, allow_fill=True), index=column.index, name=name)


def dates_from_numbers(numbers: np.ndarray, name: str, columns: Columns) -> pd.Series | None:
    """Read 19911202 as a date and refuse 911202: as numbers, their gaps jump at each month's end."""
    known = numbers[~np.isnan(numbers)]
    if not len(known) or known.min() < 10_101 or known.max() > 99_999_999 or (known % 1).any():
        return None
    codes, distinct = pd.factorize(numbers, sort=True)
    distinct = distinct.astype(np.int64)
    if not 3 <= len(distinct) <= 100_000 or distinct[0] // 100 == distinct[-1] // 100:
        return None
    for spelling, width in PACKED_WIDTHS.items():
        # A number loses its leading zero. But 41235 is more often a spreadsheet's day count than 04/12/35.
        if len(str(distinct[-1])) not in ((width,) if spelling.endswith("%y") else (width - 1, width)):
            continue
        dates = pd.to_datetime(np.char.zfill(distinct.astype(str), width), format=spelling, errors="coerce")
        if not ((dates.year > 1800) & (dates.year < 2200)).all() or not (distinct % 100).any():
            continue
        if spelling != "%Y%m%d":
            raise ValueError(
                f"Time column {name!r} looks like dates written as numbers ({listed(distinct, most=3)}), "
                "whose differences are not durations. Convert it, checking the format: "
                f"pandas.to_datetime(table[{name!r}].astype(str).str.zfill({width}), format={spelling!r}). "
                "If they are plain numbers, subtract the smallest."
            )
        columns.notes.append(f"{name!r} was read as dates ({spelling}).")
        return pd.Series(dates.array.take(codes, allow_fill=True))
    return None


def _readings(texts: list[str]) -> Iterator[tuple[str, pd.Index]]:
    """Yield each spelling that may fit, and the dates that it gives, NaT where it does not fit."""
    if mostly(QUARTER, texts):
        quarters = [f"{text[:4]}Q{text[-1]}" if QUARTER.fullmatch(text) else None for text in texts]
        yield "year and quarter", pd.PeriodIndex(quarters, freq="Q")
        return
    year_first = [text if YEAR_FIRST.fullmatch(text) else None for text in texts]
    yield "year first", pd.to_datetime(year_first, format="ISO8601", errors="coerce", utc=True)
    for spelling in (day + clock for day in NUMERIC_DAYS + NAMED_MONTHS for clock in CLOCKS):
        if pd.to_datetime(texts[:10], format=spelling, errors="coerce").notna().any():
            yield spelling, pd.to_datetime(texts, format=spelling, errors="coerce")
