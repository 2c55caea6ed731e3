"""What the user knows of the graph beforehand: instruments, and forbidden and required edges."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pymc_dcg.data.names import unknown_name
from pymc_dcg.inference.kernels.linear import Flags, Ints
from pymc_dcg.models.priors import check_edge_name
from pymc_dcg.schema import EdgeStatus


@dataclass(frozen=True)
class Causes:
    """The columns of a coefficient matrix by name; its rows are the ``outcomes``."""

    outcomes: Sequence[str]
    name: Any
    lag: Ints
    coded: Mapping[str, Sequence[str]]  # a user's covariate -> the columns that its levels became

    @property
    def known(self) -> list[str]:
        return list(dict.fromkeys([*self.outcomes, *self.coded, *self.name]))

    def columns(self, cause: object, lag: int | None) -> Flags:
        named = np.isin(self.name, self.coded.get(str(cause), [str(cause)]))
        return named if lag is None else named & (self.lag == lag)


def resolve_instruments(
    instruments: Mapping[Any, Any] | None, causes: Causes
) -> dict[str, list[tuple[str, int]]]:
    """Each outcome's instruments, as ``(column, lag)``."""
    if instruments and not isinstance(instruments, Mapping):
        raise TypeError(
            'instruments= maps each outcome to its instrument, as in {"cd4": ("cd4", 1), "mood": "smoker"}.'
        )
    resolved: dict[str, list[tuple[str, int]]] = {}
    owners: dict[tuple[str, int], str] = {}
    for key, declared in (instruments or {}).items():
        if (outcome := str(key)) not in causes.outcomes:
            raise unknown_name(outcome, causes.outcomes, "outcome in instruments=")
        for one in (
            declared if isinstance(declared, list | tuple) and not _is_lagged(declared) else [declared]
        ):
            name, lag = one if _is_lagged(one) else (one, 0)
            if str(name) not in causes.known:
                raise unknown_name(name, causes.known, "instrument")
            if str(name) in causes.outcomes and lag == 0:
                raise ValueError(
                    f"The instrument of {outcome!r} is the outcome {name!r} at the same visit. Use a "
                    f"covariate, or an earlier visit such as ({name!r}, 1)."
                )
            if not (columns := causes.columns(name, lag)).any():
                raise ValueError(
                    f"The instrument of {outcome!r} is {name!r} at lag {lag}, which the model lacks. Raise "
                    "lags= or covariate_lags=; a covariate that never changes within a subject has lag 0 "
                    "only."
                )
            for column in causes.name[columns]:
                instrument = (str(column), int(lag))
                if owners.setdefault(instrument, outcome) != outcome:
                    raise ValueError(
                        f"{name!r} is declared an instrument of both {owners[instrument]!r} and "
                        f"{outcome!r}, but an instrument affects one outcome only. Keep one of the two."
                    )
                resolved.setdefault(outcome, []).append(instrument)
    return resolved


def _is_lagged(declared: object) -> bool:
    return (
        isinstance(declared, tuple | list)
        and len(declared) == 2
        and isinstance(declared[1], int | np.integer)
    )


def edge_status(
    causes: Causes,
    forbid: Iterable[Any] | None,
    require: Iterable[Any] | None,
    instruments: Mapping[str, list[tuple[str, int]]] | None = None,
    instantaneous: bool = True,
) -> Any:
    """An :class:`EdgeStatus` for each (effect, column)."""
    outcomes = np.array(causes.outcomes)
    same_visit = np.isin(causes.name, outcomes) & (causes.lag == 0)
    possible = ~(same_visit & ((outcomes[:, None] == causes.name) | (not instantaneous)))
    allowed = possible.copy()
    for edge in forbid or ():
        allowed &= ~_named(edge, causes, "forbid")
    for outcome, declared in (instruments or {}).items():
        for name, lag in declared:
            if not allowed[outcomes == outcome, causes.columns(name, lag)].all():
                raise ValueError(
                    f"{name!r} is an instrument of {outcome!r}, but that edge is forbidden. Drop one of the "
                    "two."
                )
            allowed &= ~((outcomes != outcome)[:, None] & causes.columns(name, lag))
    status = np.where(allowed, EdgeStatus.FREE, EdgeStatus.FORBIDDEN).astype(np.int8)
    for edge in require or ():
        named = _named(edge, causes, "require") & possible
        if not named.any():
            raise ValueError(
                f"require= holds {edge!r}, which cannot exist: no outcome acts on itself at the same visit, "
                "and instantaneous=False allows no edge at lag 0."
            )
        if (named & ~allowed).any():
            raise ValueError(
                f"The edge {edge!r} is both required and forbidden, by forbid= or because its cause is "
                "another outcome's instrument. Drop one of the two, or name the lag in each."
            )
        status[named] = EdgeStatus.REQUIRED
    return status


def _named(edge: Any, causes: Causes, role: str) -> Flags:
    check_edge_name(edge, causes.known, role)
    if str(edge[1]) not in causes.outcomes:
        raise ValueError(
            f"{role}= holds {edge!r}, but only an outcome can be an effect. The order is (cause, effect)."
        )
    columns = causes.columns(edge[0], edge[2] if len(edge) == 3 else None)
    if not columns.any():
        raise ValueError(
            f"{role}= holds {edge!r}, but the model has no such lag. Raise lags= or covariate_lags=."
        )
    return (np.array(causes.outcomes) == str(edge[1]))[:, None] & columns
