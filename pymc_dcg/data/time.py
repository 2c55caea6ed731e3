"""Time as users hold it, put on one numeric scale."""

import datetime
import re
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.dates import QUARTER, YEAR_FIRST, dates_from_numbers, dates_from_text
from pymc_dcg.data.names import listed
from pymc_dcg.data.numbers import read_numbers
from pymc_dcg.data.text import DATE, mostly, natural_key

DAY = pd.Timedelta(days=1)
PERIOD_UNITS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day"}
PER_YEAR = {"quarter": 4, "month": 12}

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
        return read_times([dates_from_text(column, columns)], columns)
    dates = dates_from_numbers(numbers, str(column.name), columns)
    return Times(numbers, "") if dates is None else Times(_days(dates), "day")


def category_ranks(column: pd.Series) -> np.ndarray:
    """Return the rank of each row's category, refusing an order that came from sorting as text."""
    names = [str(category) for category in column.cat.categories]
    dates_as_text = mostly(DATE, names) and not mostly(YEAR_FIRST, names) and not mostly(QUARTER, names)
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
