"""Subjects, segments and the levels of a covariate as integer codes."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.names import listed
from pymc_dcg.data.text import distinct_texts, is_missing_mark, merge_equal, natural_key

WHOLE_WITH_DECIMALS = re.compile(r"^(-?\d+)\.0+$")


class Labels(NamedTuple):
    """A code per row, -1 where missing, and the label of each code."""

    codes: np.ndarray
    names: np.ndarray

    def at(self, rows: np.ndarray) -> "Labels":
        """Return the labels of some rows, none of them missing, recoded without the unused ones."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.names)) > 0
        return Labels((np.cumsum(used) - 1)[codes], self.names[used])


def read_labels(column: pd.Series, columns: Columns) -> Labels:
    """Code a column in an order that does not depend on its rows' order.

    Spaces around a label are ignored, and 1, 1.0 and "1" are one label. A categorical keeps the
    order of its categories, and is trusted where text would be queried.
    """
    if is_integer_dtype(column):
        codes, values = pd.factorize(column, sort=True)
        return Labels(codes.astype(np.int64), values.to_numpy().astype(str))
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, texts = _tidy(pd.Series(column.cat.categories, name=column.name), columns)
        return Labels(np.append(codes, -1)[column.cat.codes], np.array(texts, dtype=str))
    codes, texts = _tidy(column, columns)
    _refuse_doubtful(column, codes, texts, columns)
    order = sorted(range(len(texts)), key=lambda code: natural_key(texts[code]))
    return Labels(np.append(np.argsort(order), -1)[codes], np.array(texts, dtype=str)[order])


def _tidy(column: pd.Series, columns: Columns) -> tuple[np.ndarray, list[str]]:
    codes, texts = distinct_texts(column)
    codes, texts = merge_equal(codes, [WHOLE_WITH_DECIMALS.sub(r"\1", text) for text in texts])
    if column[codes >= 0].nunique() > len(texts):
        columns.notes.append(
            f"Labels in {column.name!r} that differ only in surrounding spaces, or as 1 and 1.0 do, count "
            "as one."
        )
    return codes, texts


def _refuse_doubtful(column: pd.Series, codes: np.ndarray, texts: list[str], columns: Columns) -> None:
    trusted = f"say so with table[{column.name!r}].astype('category')."
    if marks := [text for text in texts if is_missing_mark(text)]:
        rows = column.index[np.isin(codes, [texts.index(mark) for mark in marks])]
        raise ValueError(
            f"Column {column.name!r} holds {listed(marks)} in {columns.locate(rows)}. If that means missing, "
            f"read the file with pandas.read_csv(..., na_values={marks}). If it is a real label, {trusted}"
        )
    spellings: dict[str, str] = {}
    for text in texts:
        other = spellings.setdefault(" ".join(text.casefold().split()).lstrip("0"), text)
        if other != text:
            raise ValueError(
                f"Column {column.name!r} holds both {other!r} and {text!r}. If they are the same, spell them "
                f"alike. If they really differ, {trusted}"
            )
