"""A linear system with feedback and lags, as matrices that can be run forward."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

type Edge = tuple[str, str, int]

FORGOTTEN = 1e-4
LONGEST_BURN_IN = 10_000


def spectral_radius(matrix: np.ndarray) -> float:
    """Return the largest modulus among a matrix's eigenvalues."""
    return float(np.abs(np.linalg.eigvals(matrix)).max(initial=0.0))


@dataclass(frozen=True)
class System:
    """Effects of outcomes (lag, effect, cause) and of covariates (lag, effect, covariate)."""

    beta: np.ndarray
    alpha: np.ndarray

    @classmethod
    def from_effects(
        cls, effects: Mapping[Edge, float], outcomes: Sequence[str], covariates: Sequence[str]
    ) -> "System":
        """Arrange effects by name into matrices, refusing a system whose feedback does not settle."""
        names = [*outcomes, *covariates]
        if not outcomes or len(set(names)) < len(names):
            raise ValueError(f"There must be an outcome, and each name must be used once, not as in {names}.")
        for (cause, effect, lag), value in effects.items():
            if cause not in names or effect not in outcomes:
                raise ValueError(
                    f"Edge {(cause, effect, lag)} must lead from one of {names} to one of {list(outcomes)}."
                )
            if not isinstance(lag, Integral) or lag < (cause == effect) or not np.isfinite(value):
                raise ValueError(
                    f"Edge {(cause, effect, lag)} needs a finite value and a whole lag of "
                    f"{int(cause == effect)} or more."
                )
        stacked = np.zeros((1 + max((lag for _, _, lag in effects), default=0), len(outcomes), len(names)))
        for (cause, effect, lag), value in effects.items():
            stacked[lag, names.index(effect), names.index(cause)] = value
        beta, alpha = np.split(stacked, [len(outcomes)], axis=2)
        if (radius := spectral_radius(beta[0])) >= 1 - 1e-12:
            raise ValueError(
                f"The effects at lag 0 have spectral radius {radius:.3g}, so their feedback never settles. "
                "Weaken a loop until it is below 1."
            )
        return cls(beta, alpha)

    @property
    def lags(self) -> int:
        return len(self.beta) - 1

    def persistence(self) -> float:
        """Return the factor by which a shock fades per visit in the long run; below 1 is stationary."""
        if not self.lags:
            return 0.0
        size = self.beta.shape[1]
        companion = np.eye(size * self.lags, k=-size)
        companion[:size] = np.linalg.solve(np.eye(size) - self.beta[0], np.hstack(list(self.beta[1:])))
        return spectral_radius(companion)

    def burn_in(self) -> int:
        """Return the number of visits after which a start from zeros is forgotten."""
        persistence = self.persistence()
        if persistence >= FORGOTTEN ** (1 / LONGEST_BURN_IN):
            raise ValueError(
                f"Shocks persist by a factor of {persistence:.4g} a visit, so there is no steady state to "
                "start in. Weaken the lagged effects, or pass start_from_zeros=True."
            )
        fading = np.ceil(np.log(FORGOTTEN) / np.log(persistence)) if persistence else 0
        # Along a chain of lagged edges the start travels on, however fast it fades.
        return int(fading) + self.lags * self.beta.shape[1]

    def run(self, shocks: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return outcomes (visit, subject, outcome), taking all before the first visit as zero."""
        settle = np.linalg.inv(np.eye(self.beta.shape[1]) - self.beta[0])
        y = np.empty_like(shocks)
        for visit, shock in enumerate(shocks):
            push = shock + x[visit] @ self.alpha[0].T
            for lag in range(1, min(visit, self.lags) + 1):
                push += y[visit - lag] @ self.beta[lag].T + x[visit - lag] @ self.alpha[lag].T
            y[visit] = push @ settle.T
        return y
