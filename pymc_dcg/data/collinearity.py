"""Refusing columns that are exact linear functions of others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

# Share of variance left unexplained. It is above that of a sum rounded to five or six digits.
TOLERANCE = 1e-8
MAX_TERMS = 2000
CELLS_AT_ONCE = 2**19
ROWS_FOR_PAIRS = 2000
# Rows beyond the number of coefficients that an exact fit needs before it is no coincidence.
SPARE_ROWS, SPARE_ROWS_AMONG_MISSING = 3, 20


class Term(NamedTuple):
    """A column of the kept visits, as seen `lag` visits later."""

    name: str
    values: np.ndarray
    lag: int = 0

    def __str__(self) -> str:
        return f"{self.name} at lag {self.lag}" if self.lag else self.name


def as_terms(names: Sequence[str], values: np.ndarray) -> list[Term]:
    """Return a term for each column of a (visit, name) array."""
    return [Term(repr(name), column) for name, column in zip(names, values.T, strict=True)]


def lagged(terms: list[Term], lags: int) -> list[Term]:
    """Return the terms at lags 1 to `lags`."""
    return [term._replace(lag=lag) for lag in range(1, lags + 1) for term in terms]


def refuse_collinear(
    covariates: list[Term], outcomes: list[Term], past: list[Term], time: Term, rows: np.ndarray
) -> None:
    """Refuse a covariate that other covariates fix, or an outcome that anything else fixes.

    `past` holds the lagged terms, which exist at `rows`. They may fix each other, as age and
    its lag do: that blurs their own edges but leaves every equation its error.
    """
    if (count := len(covariates) + len(outcomes) + len(past)) > MAX_TERMS:
        raise ValueError(
            f"Outcomes, covariates and their lags make {count:,} possible causes of each outcome, and the "
            f"limit is {MAX_TERMS:,}. Use fewer columns or lags."
        )
    every_visit = np.arange(len(outcomes[0].values))
    for term, parts in _relations([], covariates, every_visit):
        raise ValueError(
            f"Covariate {term} is collinear: it is a linear function of {_joined(parts)}, so their effects "
            "cannot be told apart. Remove one of them from covariates."
        )
    # With its own lag, time exposes an outcome such as age, which grows by the gap between visits.
    clock = [time, *lagged([time], 1 if past else 0)]
    searches = [(clock + covariates + past, rows)]
    if any(np.isnan(term.values).any() for term in outcomes):
        # Far more visits are complete by themselves than together with their lags.
        searches.insert(0, ([time, *covariates], every_visit))
    for others, at in searches:
        for term, parts in _relations(others, outcomes, at):
            raise _outcome_error(term, parts)


def _outcome_error(term: Term, parts: list[Term]) -> ValueError:
    if not parts:
        return ValueError(f"Outcome {term} is constant after the first visits of each stretch. Remove it.")
    if all(part.name in (term.name, "time") for part in parts):
        return ValueError(
            f"Outcome {term} is a deterministic trend: it is collinear with {_joined(parts)}, and has no "
            "error of its own. Remove it, or make it a covariate."
        )
    return ValueError(
        f"Outcome {term} is collinear: it is a linear function of {_joined(parts)}, to within rounding, and "
        "has no error of its own. Remove it or one of those. The model makes lagged copies itself."
    )


def _joined(parts: list[Term]) -> str:
    return ", ".join(map(str, parts[:10])) + (", ..." if len(parts) > 10 else "")


def _relations(
    others: list[Term], targets: list[Term], rows: np.ndarray
) -> Iterator[tuple[Term, list[Term]]]:
    """Yield each target that is a linear function of `others` and earlier targets, with those terms."""
    if not targets:
        return
    terms = others + targets
    for search in (_among_pairs, _among_complete_rows):
        for target, sources in search(terms, len(others), rows):
            parts = [terms[source] for source in sources]
            if _fits_exactly(terms[target], parts, rows):
                yield terms[target], parts


def _gather(terms: list[Term], rows: np.ndarray) -> np.ndarray:
    return np.array([term.values[rows - term.lag] for term in terms])


def _among_pairs(terms: list[Term], first: int, rows: np.ndarray) -> Iterator[tuple[int, list[int]]]:
    """Propose perfectly correlated pairs. This needs no visit to be complete."""
    values = _gather(terms, rows[:: 1 + len(rows) // ROWS_FOR_PAIRS])
    seen = np.isfinite(values).astype(np.float64)
    values = np.nan_to_num(values - np.fmin.reduce(values, axis=1, keepdims=True))
    counts, sums = seen @ seen.T, values @ seen.T
    spread = counts * (values**2 @ seen.T) - sums**2
    joint = counts * (values @ values.T) - sums * sums.T
    scale = np.sqrt(spread.clip(0))
    perfect = np.tril(np.abs(joint) > (1 - TOLERANCE) * scale * scale.T, -1) & (spread > 0) & (spread.T > 0)
    for target, source in np.argwhere(perfect[first:]):
        yield first + target, [source]


def _among_complete_rows(terms: list[Term], first: int, rows: np.ndarray) -> Iterator[tuple[int, list[int]]]:
    """Propose the terms at which a Cholesky factorisation of the correlations breaks down."""
    count, scatter = _scatter(terms, rows)
    scale = np.sqrt(np.where(scatter.diagonal() > 0, scatter.diagonal(), 1))
    correlation = scatter / scale / scale[:, None]
    factor = np.zeros_like(correlation)
    basis: list[int] = []
    for index in range(len(terms)):
        if len(basis) + SPARE_ROWS > count:
            return
        left = correlation[index:, index] - factor[index:, :index] @ factor[index, :index]
        if left[0] > TOLERANCE:
            factor[index:, index] = left / np.sqrt(left[0])
            basis.append(index)
        elif index >= first:
            weights = np.linalg.solve(correlation[np.ix_(basis, basis)], correlation[basis, index])
            yield index, np.compress(weights**2 > TOLERANCE / 10, basis).tolist()


def _scatter(terms: list[Term], rows: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the number of complete rows and their centred cross-products, a block at a time."""
    count, mean, scatter = 0, np.zeros(len(terms)), np.zeros((len(terms), len(terms)))
    for block in np.array_split(rows, 1 + len(rows) * len(terms) // CELLS_AT_ONCE):
        values = _gather(terms, block)
        values = values.compress(~np.isnan(values).any(axis=0), axis=1)
        if size := values.shape[1]:
            centre = values.mean(axis=1)
            values -= centre[:, None]
            shift = centre - mean
            scatter += values @ values.T + np.outer(shift, shift) * (count * size / (count + size))
            count += size
            mean += shift * (size / count)
    return count, scatter


def _fits_exactly(target: Term, parts: list[Term], rows: np.ndarray) -> bool:
    """Test a proposed relation on every row that has its terms."""
    values = _gather([*parts, target], rows)
    complete = ~np.isnan(values).any(axis=0)
    if complete.sum() < len(parts) + (SPARE_ROWS if complete.all() else SPARE_ROWS_AMONG_MISSING):
        return False
    values = values[:, complete]
    values -= values[:, :1].copy()
    values -= values.mean(axis=1, keepdims=True)
    values /= np.where(values.any(axis=1), np.linalg.norm(values, axis=1), 1)[:, None]
    left = values[-1] - np.linalg.lstsq(values[:-1].T, values[-1])[0] @ values[:-1]
    return bool(left @ left <= TOLERANCE)
