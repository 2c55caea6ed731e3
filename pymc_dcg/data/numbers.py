"""Columns as finite numbers, whether they are held as numbers or as text."""

import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_complex_dtype, is_numeric_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.names import counted, listed
from pymc_dcg.data.text import DATE, DRESSED_NUMBER, PLAIN_NUMBER, distinct_texts, is_missing_mark, mostly

LARGEST = 1e50  # sums of squares and their products must not overflow
MISSING_CODES = (-9, -99, -999, -9999, -99999, 99, 999, 9999, 99999)
COMMA_NUMBER = re.compile(r"[+-]?[\d.]*,[\d,.]+(e[+-]?\d+)?", re.IGNORECASE)


def read_numbers(column: pd.Series, columns: Columns, otherwise: str = "") -> np.ndarray | None:
    """Return a column as float64 with NaN where missing, or None if it holds words or dates.

    Text is read only if all of it is plain numbers. Other text that looks like numbers is refused,
    as are infinities; `otherwise` is a further remedy to offer for such text.
    """
    if is_complex_dtype(column):
        raise ValueError(f"Column {column.name!r} holds complex numbers. Take their real part or modulus.")
    if column.dtype.kind in "mM":
        return None
    if is_numeric_dtype(column):
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        codes, texts = distinct_texts(column)
        if mostly(DATE, texts):
            return None
        odd = [code for code, text in enumerate(texts) if not PLAIN_NUMBER.fullmatch(text)]
        only_marks = all(is_missing_mark(texts[code]) for code in odd)
        if not only_marks and not mostly(DRESSED_NUMBER, texts):
            return None
        if odd:
            strays = [texts[code] for code in odd]
            where = columns.locate(column.index[np.isin(codes, odd)])
            raise ValueError(
                f"Column {column.name!r} looks like numbers but holds text such as "
                f"{listed(strays, most=3)} in {where}. {_remedy(column, strays)}{otherwise}"
            )
        values = np.array([*texts, "nan"], dtype=np.float64)[codes]
        if texts:
            columns.notes.append(f"{column.name!r} is held as text or objects and was read as numbers.")
    if (infinite := np.abs(values) > LARGEST).any():
        raise ValueError(
            f"Column {column.name!r} is infinite or beyond {LARGEST:g} in "
            f"{columns.locate(column.index[infinite])}. Correct those values (the log of 0 is a common "
            "cause), or set them to NaN."
        )
    return values


def query_missing_codes(name: str, values: np.ndarray, columns: Columns) -> None:
    """Warn of a value such as -999 that lies far from all the others."""
    for extreme in (np.fmin.reduce(values), np.fmax.reduce(values)):
        if extreme not in MISSING_CODES:
            continue
        others = values[(values != extreme) & ~np.isnan(values)]
        if len(others) and 0 < 2 * np.ptp(others) < np.abs(others - extreme).min():
            rows = counted(int(np.sum(values == extreme)), "row")
            doubt = (
                f"Column {name!r} is {extreme:g} in {rows}, far from its other values, and that is used as "
                "a number. If it means missing, read the file with pandas.read_csv(..., "
                f"na_values=[{extreme:g}])."
            )
            columns.notes.append(doubt)
            warnings.warn(doubt, skip_file_prefixes=(str(Path(__file__).parents[1]),), stacklevel=2)


def _remedy(column: pd.Series, strays: list[str]) -> str:
    remedies = []
    if any(COMMA_NUMBER.fullmatch(text) for text in strays):
        remedies.append(
            "For decimal commas, read the file with pandas.read_csv(..., decimal=','); for commas between "
            "thousands, with thousands=','."
        )
    if marks := [text for text in strays if is_missing_mark(text)]:
        remedies.append(f"For missing values, read the file with pandas.read_csv(..., na_values={marks}).")
    if column.name in strays:
        remedies.append("The header is repeated inside the table: drop those rows.")
    return " ".join(remedies) or (
        "Correct those cells or remove their units and signs. pandas.read_csv takes na_values= for text that "
        "means missing, and thousands= for a separator."
    )
