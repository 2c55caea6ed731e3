"""Outcomes as numbers, refusing those that a linear model with continuous errors cannot describe."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.covariates import varies_within
from pymc_dcg.data.names import listed
from pymc_dcg.data.numbers import query_missing_codes, read_numbers
from pymc_dcg.data.text import DATE, distinct_texts, mostly
from pymc_dcg.data.time import category_ranks

WHY_CONTINUOUS = "Directions are found from the shape of continuous errors, so its edges would be artefacts."


def read_outcome(columns: Columns, name: str) -> np.ndarray:
    """Return an outcome's value in every row, NaN where missing."""
    column = columns[name]
    if isinstance(column.dtype, pd.CategoricalDtype):
        if not column.cat.ordered:
            raise _not_numbers(column)
        if is_numeric_dtype(column.cat.categories):
            column = column.astype(np.float64)
        else:
            columns.notes.append(f"{name!r} is scored 0, 1, ... for {listed(column.cat.categories)}.")
            return category_ranks(column)
    elif column.dtype == object and infer_dtype(column) == "boolean":
        column = column.astype("boolean")
    values = read_numbers(column, columns)
    if values is None:
        raise _not_numbers(column)
    query_missing_codes(name, values, columns)
    return values


def check_outcome(name: str, values: np.ndarray, subject: np.ndarray, modelled: np.ndarray) -> None:
    """Refuse an outcome that is empty, constant, binary or fixed within subjects on the visits kept."""
    observed = ~np.isnan(values)
    if not (observed & modelled).any():
        where = "after the first of a stretch" if observed.any() else "used"
        raise ValueError(f"Outcome {name!r} is missing at every visit {where}. Remove it from outcomes.")
    values = values[observed]
    low, high = values.min(), values.max()
    if low == high:
        raise ValueError(
            f"Outcome {name!r} is constant ({low:g}) over the visits used. Remove it from outcomes."
        )
    if not ((values > low) & (values < high)).any():
        raise ValueError(
            f"Outcome {name!r} is binary (only {low:g} and {high:g}). {WHY_CONTINUOUS} Make it a covariate, "
            "or use the measurement or score behind it."
        )
    if not varies_within(values, subject[observed]):
        raise ValueError(
            f"Outcome {name!r} never varies within a subject, so its visits repeat one measurement. Make it "
            "a covariate, or keep one row per subject and use lags=0."
        )


def _not_numbers(column: pd.Series) -> ValueError:
    name, texts = column.name, distinct_texts(column)[1]
    if column.dtype.kind in "mM" or mostly(DATE, texts):
        return ValueError(
            f"Outcome {name!r} holds dates or durations. Convert it to numbers, or give it as time=."
        )
    return ValueError(
        f"Outcome {name!r} is {'binary' if len(texts) == 2 else 'nominal'}: it holds text or unordered "
        f"categories ({listed(texts, most=4)}). {WHY_CONTINUOUS} Make it a covariate. If it is a rating "
        f"scale with three or more steps, give numbers or their order: pandas.Categorical(table[{name!r}], "
        "[...], ordered=True)."
    )
