"""Columns as finite numbers, whether they are held as numbers or as text."""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_complex_dtype, is_numeric_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.names import listed
from pymc_dcg.data.text import DATE, DRESSED_NUMBER, PLAIN_NUMBER, distinct_texts, is_missing_mark, mostly

COMMA_NUMBER = re.compile(r"[+-]?[\d.]*,[\d,.]+(e[+-]?\d+)?", re.IGNORECASE)


def read_numbers(column: pd.Series, columns: Columns, otherwise: str = "") -> np.ndarray | None:
    """Return a column as float64 with NaN where missing, or None if it holds words or dates.

    Text is read only if all of it is plain numbers. Other text that looks like numbers is refused,
    as are infinities; `otherwise` is a further remedy to offer for such text.
    """
    if is_complex_dtype(column):
        raise ValueError(f"Column {column.name!r} holds complex numbers. Take their real part or modulus.")
    if is_numeric_dtype(column):
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        codes, texts = distinct_texts(column)
        odd = [code for code, text in enumerate(texts) if not PLAIN_NUMBER.fullmatch(text)]
        if odd and (mostly(DATE, texts) or not mostly(DRESSED_NUMBER, texts)):
            return None
        if odd:
            strays = [texts[code] for code in odd]
            raise ValueError(
                f"Column {column.name!r} looks like numbers but holds text such as {listed(strays, most=3)} in "
                f"{columns.locate(column.index[np.isin(codes, odd)])}. {_remedy(column, strays)} {otherwise}".strip()
            )
        values = np.array([*texts, "nan"], dtype=np.float64)[codes]
        if texts:
            columns.notes.append(f"{column.name!r} is held as text or objects and was read as numbers.")
    if (infinite := np.isinf(values)).any():
        raise ValueError(
            f"Column {column.name!r} is infinite in {columns.locate(column.index[infinite])}. Correct those "
            "values (the log of 0 is a common cause), or set them to NaN."
        )
    return values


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
