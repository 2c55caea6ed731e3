"""Curves, from an array or a long table, as checked points."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from pymc_dcg.data.columns import Columns
from pymc_dcg.data.labels import Labels, read_labels
from pymc_dcg.data.names import counted
from pymc_dcg.data.numbers import read_numbers
from pymc_dcg.data.time import read_times

FEWEST_SUBJECTS = 3
# A cubic has four coefficients.
FEWEST_LOCATIONS = 4


@dataclass(frozen=True)
class Curves:
    """The observed points of one curve per subject and variable, sorted in that order and by time."""

    subjects: tuple[str, ...]
    variables: tuple[str, ...]
    counts: np.ndarray  # (subject, variable); 0 for a wholly missing curve
    time: np.ndarray  # (point,)
    value: np.ndarray  # (point,)
    domain: np.ndarray  # (variable, 2): first and last time
    notes: tuple[str, ...] = ()  # how the input was interpreted

    def __str__(self) -> str:
        present = self.counts[self.counts > 0]
        each = present.min() if present.min() == present.max() else f"{present.min()} to {present.max()}"
        missing = self.counts.size - present.size
        used = (
            f"Used {counted(present.size, 'curve')} of {each} points, from {len(self.subjects):,} "
            f"subjects and {len(self.variables)} variables; "
            + (f"{counted(missing, 'wholly missing curve')} imputed." if missing else "none is missing.")
        )
        return "\n".join([used, *self.notes])

    @property
    def curve(self) -> np.ndarray:
        """Each point's position in the flattened ``counts``."""
        return np.repeat(np.arange(self.counts.size), self.counts.ravel())

    @property
    def variable(self) -> np.ndarray:
        """Each point's variable."""
        return self.curve % len(self.variables)

    @property
    def location(self) -> np.ndarray:
        """Each point's time, with its variable's domain mapped to [0, 1]."""
        start, end = self.domain[self.variable].T
        return (self.time - start) / (end - start)

    def name(self, curve: int) -> str:
        """Name a curve for a message, by its position in the flattened ``counts``."""
        subject, variable = divmod(int(curve), len(self.variables))
        return f"curve of variable {self.variables[variable]!r} for subject {self.subjects[subject]!r}"

    def require_points(self, components: int) -> None:
        """Refuse a curve with too few points to tell its causal scores apart."""
        short = np.flatnonzero((self.counts > 0) & (self.counts < components))
        if short.size:
            raise ValueError(
                f"The {self.name(short[0])} has {counted(self.counts.flat[short[0]], 'point')}, "
                f"too few for {components} causal basis functions (curves this short: {short.size}). "
                "Pass a smaller components=, or remove these curves' points so that they count as missing."
            )

    def select(self, keep: np.ndarray) -> "Curves":
        """Return the subjects where the mask `keep` is true, on unchanged domains."""
        points = np.repeat(keep, self.counts.sum(axis=1))
        subjects = tuple(name for name, kept in zip(self.subjects, keep, strict=True) if kept)
        return Curves(
            subjects, self.variables, self.counts[keep], self.time[points], self.value[points], self.domain
        )


def read_curves(
    data: xr.DataArray | pd.DataFrame,
    *,
    subject: str = "subject",
    variable: str = "variable",
    time: str = "time",
    value: str = "value",
) -> Curves:
    """Check curves and return their observed points.

    Parameters
    ----------
    data : DataArray or DataFrame
        An array with three dimensions, NaN where unobserved, or a table with one row per point.
    subject, variable, time, value : str
        The names of the dimensions or columns. Dates and durations count in days.

    Examples
    --------
    >>> values = np.arange(40.0).reshape(4, 2, 5)
    >>> values[0, 1] = np.nan
    >>> read_curves(xr.DataArray(values, dims=("subject", "variable", "time"))).counts[0]
    array([5, 0])
    """
    if isinstance(data, xr.DataArray):
        points = _array_points(data, subject, variable, time)
    elif isinstance(data, pd.DataFrame):
        points = _table_points(data, subject, variable, time, value)
    else:
        raise TypeError(
            f"Curves must be an xarray.DataArray or a long pandas.DataFrame, not {type(data).__name__}. "
            'Wrap an array as xr.DataArray(values, dims=("subject", "variable", "time")).'
        )
    subject_labels, variable_labels, curve, times, values, notes = points
    subjects, variables = _names(subject_labels, subject), _names(variable_labels, variable)
    if len(variables) < 2:
        raise ValueError(f"A graph needs two or more variables, and {variable!r} has {len(variables)}.")
    seen = np.flatnonzero(~np.isnan(values))
    order = seen[np.lexsort((times[seen], curve[seen]))]
    curve, times = curve[order], times[order]
    counts = np.bincount(curve, minlength=len(subjects) * len(variables)).reshape(-1, len(variables))
    spans = pd.Series(times).groupby(curve % len(variables)).agg(["min", "max"])
    domain = spans.reindex(range(len(variables))).to_numpy()
    if seen.size < values.size:
        notes.append(f"{counted(values.size - seen.size, 'point')} without a value count as unobserved.")
    curves = Curves(subjects, variables, counts, times, values[order], domain, tuple(notes))
    _check_points(curves)
    check_variables(curves)
    return curves


# The labels of subjects and of variables; each point's curve, time and value; notes.
type Points = tuple[Iterable[object], Iterable[object], np.ndarray, np.ndarray, np.ndarray, list[str]]


def _array_points(data: xr.DataArray, subject: str, variable: str, time: str) -> Points:
    if set(data.dims) != {subject, variable, time}:
        raise ValueError(
            f"The curves have dimensions {data.dims}, not {(subject, variable, time)}. "
            "Name yours with subject=, variable= and time=, and select away any other."
        )
    data = data.transpose(subject, variable, time)
    if data.dtype.kind not in "biuf" or not data.size:
        raise ValueError(
            f"The curves are {data.size} values of type {data.dtype}. They must be real numbers."
        )
    columns = Columns(pd.DataFrame({time: data.get_index(time)}), {"time": [time]})
    times = read_times([columns[time]], columns).values
    curves = data.shape[0] * data.shape[1]
    curve, values = np.repeat(np.arange(curves), times.size), data.to_numpy().astype(float).ravel()
    return (
        data.get_index(subject),
        data.get_index(variable),
        curve,
        np.tile(times, curves),
        values,
        columns.notes,
    )


def _table_points(table: pd.DataFrame, subject: str, variable: str, time: str, value: str) -> Points:
    columns = Columns(table, {"subject": [subject], "variable": [variable], "time": [time], "value": [value]})
    subjects, variables = (_labels(columns, name) for name in (subject, variable))
    times = read_times([columns[time]], columns).values
    # Infinities are left to the check that names the curve.
    infinite = columns[value].isin([np.inf, -np.inf])
    values = read_numbers(columns[value].mask(infinite), columns)
    if values is None:
        raise ValueError(f"Column {value!r} holds words or dates. Name the column of numbers with value=.")
    curve = subjects.codes * len(variables.names) + variables.codes
    return subjects.names, variables.names, curve, times, np.where(infinite, np.inf, values), columns.notes


def _labels(columns: Columns, name: str) -> Labels:
    labels = read_labels(columns[name], columns)
    if (empty := np.flatnonzero(labels.codes < 0)).size:
        raise ValueError(f"Column {name!r} is empty in {columns.locate(empty)}. Fill or drop those rows.")
    return labels.at(np.arange(len(columns)))


def _names(labels: Iterable[object], role: str) -> tuple[str, ...]:
    names = pd.Index([str(label) for label in labels])
    if names.has_duplicates:
        raise ValueError(f"The label {names[names.duplicated()][0]!r} is repeated in {role!r}. Rename one.")
    return tuple(names)


def _check_points(curves: Curves) -> None:
    curve = curves.curve
    problems = [
        (~np.isfinite(curves.time), "has a value at time {:g}. Give that point a finite time, or drop it."),
        (np.isinf(curves.value), "is infinite at time {:g}. Correct that value, or set it to NaN."),
        (
            (curves.time[1:] == curves.time[:-1]) & (curve[1:] == curve[:-1]),
            "has time {:g} more than once. Average the repeated values, or keep one.",
        ),
    ]
    for wrong, message in problems:
        if wrong.any():
            first = wrong.argmax()
            raise ValueError(f"The {curves.name(curve[first])} {message.format(curves.time[first])}")


def check_variables(curves: Curves) -> None:
    """Refuse a variable with too few curves or times, or no variation."""
    variable = curves.variable
    for index, name in enumerate(curves.variables):
        subjects = np.count_nonzero(curves.counts[:, index])
        if subjects < FEWEST_SUBJECTS:
            raise ValueError(
                f"Variable {name!r} has curves for {subjects} subjects, and needs {FEWEST_SUBJECTS} or "
                "more. Leave it out."
            )
        values = curves.value[variable == index]
        times, first, at = np.unique(curves.time[variable == index], return_index=True, return_inverse=True)
        if times.size < FEWEST_LOCATIONS:
            raise ValueError(
                f"The curves of variable {name!r} have {times.size} distinct times, too few for a cubic "
                f"spline basis, which needs {FEWEST_LOCATIONS}. Leave it out, or use LongitudinalModel."
            )
        alike = values.size >= 2 * times.size and np.array_equal(values, values[first][at])
        if alike or np.ptp(values) == 0:
            raise ValueError(
                f"Variable {name!r} is constant: every subject has the same curve, so it says nothing "
                "about causes. Leave it out."
            )
