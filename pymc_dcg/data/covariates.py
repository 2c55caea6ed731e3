"""Covariates as numbers: filling the time-invariant ones, and coding categories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.labels import Labels, read_labels
from pymc_dcg.data.names import listed
from pymc_dcg.data.numbers import query_missing_codes, read_numbers
from pymc_dcg.data.text import DATE, mostly

MAX_LEVELS = 50


@dataclass(frozen=True)
class Covariate:
    """A value per row, NaN where missing. With `levels`, the values are codes into them."""

    name: str
    values: np.ndarray
    levels: np.ndarray | None = None


@dataclass(frozen=True)
class Coded:
    """A covariate's numeric columns by name, and how they stand for its levels."""

    columns: dict[str, np.ndarray]
    invariant: bool
    coding: str


def read_covariate(columns: Columns, name: str) -> Covariate:
    """Read a column as numbers if it holds numbers, and otherwise as categories."""
    column = columns[name]
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if_categories = f" If these are categories, say so with table[{name!r}].astype('category')."
    if column.dtype.kind in "mM":
        raise _dates_error(name, if_categories)
    if not categorical and infer_dtype(column) != "boolean":
        numbers = read_numbers(column, columns, otherwise=if_categories)
        if numbers is not None:
            query_missing_codes(name, numbers, columns)
            return Covariate(name, numbers)
    codes, levels = read_labels(column, columns)
    if not categorical and mostly(DATE, levels[:1000].tolist()):
        raise _dates_error(name, if_categories)
    return Covariate(name, np.where(codes < 0, np.nan, codes), levels)


def fill_invariant(covariate: Covariate, subjects: Labels) -> Covariate:
    """Give every row its subject's value, if no subject has two different ones."""
    missing = np.isnan(covariate.values)
    if not missing.any():
        return covariate
    recorded = ~missing & (subjects.codes >= 0)
    codes, values = subjects.codes[recorded], covariate.values[recorded]
    by_subject = np.full(len(subjects.names) + 1, np.nan)
    by_subject[codes] = values
    if (by_subject[codes] != values).any():
        return covariate
    return replace(covariate, values=by_subject[subjects.codes])


def code_covariate(covariate: Covariate, rows: np.ndarray, subject: np.ndarray) -> Coded:
    """Code the kept rows: an indicator for each level but the first."""
    name, values = covariate.name, covariate.values[rows]
    if values.min() == values.max():
        value = f"{values[0]:g}" if covariate.levels is None else covariate.levels[int(values[0])]
        raise ValueError(
            f"Covariate {name!r} is constant ({value}) over the visits used, so its effect cannot be told "
            "from the intercept. Remove it from covariates."
        )
    invariant = not varies_within(values, subject)
    if covariate.levels is None:
        return Coded({name: values}, invariant, "")
    codes, names = Labels(values.astype(np.int64), covariate.levels).at(np.arange(len(rows)))
    levels = names.tolist()
    if len(levels) > MAX_LEVELS or len(levels) == (subject[-1] + 1 if invariant else len(rows)) > 2:
        raise ValueError(
            f"Covariate {name!r} has {len(levels):,} levels ({listed(levels, most=3)}), like an identifier "
            f"or free text. The limit is {MAX_LEVELS}, and fewer than one per "
            f"{'subject' if invariant else 'visit'}. Group its levels or remove it; differences between "
            "subjects are what subject= is for."
        )
    if len(levels) == 2:
        return Coded({name: codes == 1}, invariant, f"1 for {levels[1]!r}, 0 for {levels[0]!r}")
    indicators = {f"{name}[{level}]": codes == code for code, level in enumerate(levels) if code}
    return Coded(
        indicators,
        invariant,
        f"as indicators of {listed(levels[1:], most=MAX_LEVELS)}, against {levels[0]!r}",
    )


def varies_within(values: np.ndarray, subject: np.ndarray) -> bool:
    """Return whether any subject has two different values, given visits sorted by subject."""
    return bool(((values[1:] != values[:-1]) & (subject[1:] == subject[:-1])).any())


def _dates_error(name: str, otherwise: str) -> ValueError:
    return ValueError(
        f"Covariate {name!r} holds dates or times. Turn it into a number, such as days since the start: "
        f"(dates - dates.min()).dt.days, with dates from pandas.to_datetime.{otherwise}"
    )
