"""Time as users hold it, put on one numeric scale."""

import datetime
import re
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.names import listed
from pymc_dcg.data.numbers import read_numbers
from pymc_dcg.data.text import DATE, distinct_texts, is_missing_mark, mostly, natural_key

DAY = pd.Timedelta(days=1)
ISO_DATE = re.compile(r"\d{4}[-/]\d\d?([-/]\d\d?([ T].+)?)?")
UTC_OFFSET = re.compile(r".*:\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)")
QUARTER = re.compile(r"\d{4}[- ]?[Qq][1-4]")
PERIOD_UNITS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day"}
PER_YEAR = {"quarter": 4, "month": 12}
PACKED_DATES = {"%Y%m%d": 8, "%d%m%Y": 8, "%m%d%Y": 8, "%Y%m": 6, "%y%m%d": 6, "%d%m%y": 6, "%m%d%y": 6}

type Gap = float | str | datetime.timedelta | np.timedelta64


class Times(NamedTuple):
    """A time per row, NaN where missing, and its unit: "day" for dates, "" for plain numbers."""

    values: np.ndarray
    unit: str


def read_times(parts: list[pd.Series], columns: Columns) -> Times:
    """Read one time column, or the calendar columns that make one."""
    if len(parts) > 1:
        return _from_calendar(parts, columns)
    (column,) = parts
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.cat.ordered:
            return Times(category_ranks(column), "step")
        column = column.astype(object)
    if column.dtype == object:
        column = _from_objects(column)
    if isinstance(column.dtype, pd.PeriodDtype):
        ordinals = np.where(column.isna(), np.nan, column.array.asi8)
        return Times(ordinals, PERIOD_UNITS.get(column.array.freqstr.split("-")[0], "period"))
    if column.dtype.kind == "M":
        return Times(_days(column), "day")
    if column.dtype.kind == "m":
        return Times((column / DAY).to_numpy(dtype=np.float64, na_value=np.nan), "day")
    numbers = read_numbers(column, columns)
    if numbers is None:
        return read_times([_from_text(column, columns)], columns)
    return _unpack_dates(numbers, str(column.name), columns)


def category_ranks(column: pd.Series) -> np.ndarray:
    """Return the rank of each row's category, refusing an order that came from sorting as text."""
    names = [str(category) for category in column.cat.categories]
    dates_as_text = mostly(DATE, names) and not mostly(ISO_DATE, names) and not mostly(QUARTER, names)
    if names == sorted(names) and (names != sorted(names, key=natural_key) or dates_as_text):
        raise ValueError(
            f"The categories of {column.name!r} are in alphabetical order ({listed(names)}), which may not "
            "be their real one. Convert them to numbers or dates, or use .cat.reorder_categories."
        )
    return np.where(column.isna(), np.nan, column.cat.codes)


def read_max_gap(max_gap: Gap, unit: str) -> float:
    """Return `max_gap` in the unit of the time column."""
    if isinstance(max_gap, str | datetime.timedelta | np.timedelta64):
        if unit != "day":
            raise ValueError(
                f"max_gap={max_gap!r} is a duration, but the time column holds no dates or durations. "
                f"Give a number of {unit or 'its own unit'}s."
            )
        if isinstance(max_gap, str) and not re.match(r"\s*[\d.]+\s*[A-Za-z]", max_gap):
            raise ValueError(f"max_gap={max_gap!r} is no duration. Give a number of days, or text like '6h'.")
        gap = pd.Timedelta(max_gap) / DAY
    elif isinstance(max_gap, Real) and not isinstance(max_gap, bool):
        gap = float(max_gap)
    else:
        raise TypeError(f"max_gap must be a number or a timedelta, not {max_gap!r}.")
    if not gap > 0:
        raise ValueError(f"max_gap must be above 0, not {max_gap!r}. Use float('inf') to allow any gap.")
    return gap


def _days(dates: pd.Series) -> np.ndarray:
    if dates.dt.tz is not None:
        # Calendar days stay one day apart when the clocks change; other times count elapsed hours.
        local = dates.dt.tz_localize(None)
        whole_days = (local - local.dt.normalize()).nunique() == 1 and local.nunique() == dates.nunique()
        dates = local if whole_days else dates.dt.tz_convert(None)
    return ((dates - pd.Timestamp(0, unit="s")) / DAY).to_numpy(dtype=np.float64, na_value=np.nan)


def _from_objects(column: pd.Series) -> pd.Series:
    """Give date, time and duration objects their pandas dtype; anything else is read as text."""
    kind = infer_dtype(column.dropna())
    if kind == "time":
        return pd.to_timedelta(column.map(str, na_action="ignore"))
    return column.infer_objects() if kind in ("timedelta", "period", "datetime") else column


def _from_text(column: pd.Series, columns: Columns) -> pd.Series:
    """Read year-first dates and quarters, the spellings with only one meaning."""
    name = column.name
    codes, texts = distinct_texts(column)
    if not mostly(DATE, texts):
        raise ValueError(
            f"Time column {name!r} holds text ({listed(texts, most=4)}), whose order is unknown. Convert it "
            f"to numbers or dates, or give the order: pandas.Categorical(table[{name!r}], [...], "
            "ordered=True)."
        )
    if all(QUARTER.fullmatch(text) for text in texts):
        parsed = pd.PeriodIndex([f"{text[:4]}Q{text[-1]}" for text in texts], freq="Q")
    else:
        zoned = {bool(UTC_OFFSET.fullmatch(text)) for text in texts if ISO_DATE.fullmatch(text)}
        if len(zoned) > 1:
            raise ValueError(f"Only some times in {name!r} have a time zone. Give one to all or to none.")
        year_first = [text if ISO_DATE.fullmatch(text) else None for text in texts]
        parsed = pd.to_datetime(year_first, format="ISO8601", errors="coerce", utc=True)
    if len(unread := np.flatnonzero(parsed.isna())):
        strays = [texts[code] for code in unread]
        marks = [text for text in strays if is_missing_mark(text)]
        raise ValueError(
            f"Time column {name!r} holds dates as text, and {listed(strays, most=3)} in "
            f"{columns.locate(column.index[np.isin(codes, unread)])} cannot be read as year-month-day. State "
            f"the spelling, as in pandas.read_csv(..., parse_dates=[{name!r}], date_format='%d/%m/%Y'"
            f"{f', na_values={marks}' if marks else ''}), or correct those cells."
        )
    columns.notes.append(f"{name!r} was read as dates, year first.")
    return pd.Series(parsed.array.take(codes, allow_fill=True), index=column.index, name=name)


def _unpack_dates(numbers: np.ndarray, name: str, columns: Columns) -> Times:
    """Read 19911202 as a date and refuse 911202: as numbers, their gaps jump at each month's end."""
    plain = Times(numbers, "")
    known = numbers[~np.isnan(numbers)]
    if not len(known) or known.min() < 10_101 or known.max() > 99_999_999 or (known % 1).any():
        return plain
    distinct = np.unique(known).astype(np.int64)
    if len(distinct) < 3 or distinct[0] // 100 == distinct[-1] // 100 or not (distinct % 100).any():
        return plain
    for spelling, width in PACKED_DATES.items():
        # A number loses its leading zero. But 41235 is more often a spreadsheet's day count than 04/12/35.
        widths = (width,) if spelling.endswith("%y") else (width - 1, width)
        if len(str(distinct[-1])) not in widths or len(distinct) > 100_000:
            continue
        dates = pd.to_datetime(np.char.zfill(distinct.astype(str), width), format=spelling, errors="coerce")
        if not ((dates.year > 1800) & (dates.year < 2200)).all():
            continue
        if spelling != "%Y%m%d":
            raise ValueError(
                f"Time column {name!r} looks like dates written as numbers ({listed(distinct, most=3)}), "
                "whose differences are not durations. Convert it, checking the format: "
                f"pandas.to_datetime(table[{name!r}].astype(str).str.zfill({width}), format={spelling!r}). "
                "If they are plain numbers, subtract the smallest."
            )
        columns.notes.append(f"{name!r} was read as dates written YYYYMMDD.")
        return Times(np.interp(numbers, distinct, _days(pd.Series(dates))), "day")
    return plain


def _from_calendar(parts: list[pd.Series], columns: Columns) -> Times:
    """Combine columns by the calendar; for others, nothing says how far apart two rows are."""
    by_unit = {str(part.name).casefold(): part for part in parts}
    units = set(by_unit)
    if len(units) < len(parts) or units not in (
        {"year", "quarter"},
        {"year", "month"},
        {"year", "month", "day"},
    ):
        raise ValueError(
            "Several time columns must be named year and quarter, year and month, or year, month and day, "
            f"not {listed(part.name for part in parts)}. Rename them, or combine them into one number or "
            "date. If time restarts, as beeps do each day, give time='beep', segment='day'."
        )
    numbers = {}
    for unit, part in by_unit.items():
        values, largest = read_numbers(part, columns), {**PER_YEAR, "day": 31, "year": 9999}[unit]
        wrong = part.notna() if values is None else (values % 1 > 0) | (values < 1) | (values > largest)
        if values is None or wrong.any():
            raise ValueError(
                f"Time column {part.name!r} must hold whole numbers from 1 to {largest}, and does not in "
                f"{columns.locate(part.index[wrong])}. Correct it, or build one date column."
            )
        numbers[unit] = values
    if "day" in units:
        frame = pd.DataFrame(numbers)
        dates = pd.to_datetime(frame.dropna(), errors="coerce").reindex(frame.index)
        return Times(_days(dates), "day")
    (unit,) = units - {"year"}
    return Times((numbers["year"] - 1970) * PER_YEAR[unit] + numbers[unit] - 1, unit)
