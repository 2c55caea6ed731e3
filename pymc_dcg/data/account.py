"""The account of what became of a table's rows and cells."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from pymc_dcg.data.names import counted


@dataclass(frozen=True)
class Account:
    """What was used, conditioned on, imputed and left out, and why. ``str()`` gives it in words.

    Attributes
    ----------
    rows : int
        Rows of the table: ``visits + without_outcomes + without_covariates``.
    subjects, subjects_left_out : int
        Subjects with a visit kept, and with none. One series or a cross-section counts as one.
    visits, modelled : int
        Visits kept, and those of them that have all their lags. The rest are conditioned on.
    without_outcomes, without_covariates : int
        Rows left out because they have no outcome at all, or else lack a covariate.
    observed_cells : int
        Outcome cells with a value, in the visits kept.
    imputed_cells : dict
        Missing cells in the visits kept, by outcome.
    missing_covariates, filled_covariates : dict
        By covariate, the visits left out for lack of it, and those that took it from another row.
    breaks : dict
        Stretches that start anew within a subject, by cause.
    lag_meaning : str
        How much time one lag spans.
    coding : dict
        What the numbers stand for, by categorical covariate.
    notes : tuple of str
        Anything else that was interpreted, such as text read as numbers.
    """

    rows: int
    subjects: int
    subjects_left_out: int
    visits: int
    modelled: int
    without_outcomes: int
    without_covariates: int
    observed_cells: int
    imputed_cells: dict[str, int]
    missing_covariates: dict[str, int]
    filled_covariates: dict[str, int]
    breaks: dict[str, int]
    lag_meaning: str
    coding: dict[str, str]
    notes: tuple[str, ...]

    @property
    def conditioned(self) -> int:
        """Visits kept that start a stretch and lack some of their lags."""
        return self.visits - self.modelled

    def to_dict(self) -> dict[str, Any]:
        """Return the account as plain values that JSON can hold."""
        return asdict(self) | {"notes": list(self.notes)}

    @classmethod
    def from_dict(cls, entries: dict[str, Any]) -> "Account":
        """Rebuild an account from what `to_dict` returned."""
        return replace(cls(**entries), notes=tuple(entries["notes"]))

    def __str__(self) -> str:
        whose = f" from {counted(self.subjects, 'subject')}" if self.subjects > 1 else ""
        imputed = sum(self.imputed_cells.values())
        lines = [
            f"Used {self.visits:,} of {counted(self.rows, 'row')}{whose}: {self.modelled:,} modelled"
            + (
                f", {self.conditioned:,} conditioned on as the start of a stretch."
                if self.conditioned
                else "."
            ),
            f"Outcome cells: {self.observed_cells:,} observed"
            + (f", {imputed:,} imputed ({_tally(self.imputed_cells)})." if imputed else ", none missing."),
        ]
        if self.without_outcomes:
            lines.append(f"Left out {counted(self.without_outcomes, 'row')} with no outcome.")
        if self.without_covariates:
            lacking = counted(self.without_covariates, "visit")
            lines.append(f"Left out {lacking} with a missing covariate ({_tally(self.missing_covariates)}).")
        if self.subjects_left_out:
            lines.append(f"Left out {counted(self.subjects_left_out, 'subject')} with no usable visit.")
        if self.filled_covariates:
            filled = _tally(self.filled_covariates)
            lines.append(
                f"Covariate cells taken from another row of their subject, who has one value: {filled}."
            )
        if self.lag_meaning:
            lines.append(self.lag_meaning)
        if self.breaks:
            lines.append(f"Breaks within subjects, which no lag crosses: {_tally(self.breaks)}.")
        lines += [f"Covariate {name!r} is coded {coding}." for name, coding in self.coding.items()]
        return "\n".join([*lines, *self.notes])


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())
