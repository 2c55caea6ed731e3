"""Telling what a column of text holds: numbers, dates, marks for missing values, or words."""

import re

import numpy as np
import pandas as pd

MISSING_MARK = re.compile(
    r"\.{1,3}|[-\u2013\u2014]{1,3}|\?+|n/?a|n\.a\.|nan|<na>|null|#(n/a|div/0!|value!|null!)", re.IGNORECASE
)
PLAIN_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", re.IGNORECASE | re.ASCII)
# Digits with what spreadsheets and laboratories put around them: 1 234,5  <0.1  $12  (3.5)  40%  7 mg
DRESSED_NUMBER = re.compile(
    r"[-+\u2212<>\u2264\u2265=~$\u20ac\u00a3('\s]*[.,]?\d[\d.,'\u2019\s]*(e[+-]?\d+)?"
    r"([-+%*)$\u20ac\u00a3\s]*|\s[a-z\u00b5/]{1,6}|(?!st|nd|rd|th)[a-z\u00b5/]{2,6})",
    re.IGNORECASE,
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{1,4}}([-/.])\d{{1,2}}\2\d{{1,4}}|\d{{1,2}}:\d\d|\d{{4}}(-\d\d$|[- ]?[qmw]\d)|\d\d?/\d{{4}}$"
    rf"|\d{{1,4}}\w{{0,2}}[-/. ]*{_MONTH}|(\w+, )?{_MONTH}[-/ ]*\d).*",
    re.IGNORECASE,
)


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return a code per row (-1 where missing or blank) and the distinct values as trimmed text."""
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise ValueError(
            f"Column {column.name!r} holds lists or other collections. Give each cell one value: see "
            "table.explode."
        ) from error
    return merge_equal(codes, [str(value).strip() for value in values.tolist()])


def merge_equal(codes: np.ndarray, texts: list[str]) -> tuple[np.ndarray, list[str]]:
    """Give equal texts one code, and empty ones the code -1."""
    merged, distinct = pd.factorize(np.array([text or None for text in texts], dtype=object))
    return np.append(merged, -1)[codes], distinct.tolist()


def is_missing_mark(text: str) -> bool:
    """Return whether people write this text for a missing value."""
    return bool(MISSING_MARK.fullmatch(text))


def mostly(pattern: re.Pattern[str], texts: list[str]) -> bool:
    """Return whether at least half of the texts, marks for missing values aside, fit a pattern."""
    fits = [bool(pattern.fullmatch(text)) for text in texts[:1000] if not is_missing_mark(text)]
    return any(fits) and 2 * sum(fits) >= len(fits)


def natural_key(text: str) -> tuple[float, list[str | int], str]:
    """Sort numbers by value and before words, and 'P2' before 'P10'."""
    if PLAIN_NUMBER.fullmatch(text):
        return float(text), [], text
    parts = re.split(r"(\d{1,100})", text)
    return np.inf, [int(part) if place % 2 else part for place, part in enumerate(parts)], text
