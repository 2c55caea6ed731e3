"""The candidate edges of a result of either model, as one flat list."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse.csgraph import connected_components

from pymc_dcg.schema import EdgeStatus, read_description

SMALLEST_ESTABLISHED = 0.95
# A required edge is in every draw, so only its size can show that it is real. This is the square root of
# the usual bar of 10 for an instrument's first-stage F statistic.
FEWEST_SDS_FROM_ZERO = 10**0.5


class EdgeDraws:
    """Draws of every edge that the model allows: those among outcomes, then those from covariates.

    Attributes
    ----------
    outcomes, covariates : list of str
    signed : bool
        False for curves, where an edge's coefficient is the norm of a block.
    cause, effect, lag, required : arrays over the candidates
        Cause and effect are positions in ``outcomes + covariates``.
    present : bool array (chain, draw, candidate)
    """

    def __init__(self, idata: xr.DataTree) -> None:
        description = read_description(idata)
        self.outcomes: list[str] = description["outcomes"]
        self.covariates: list[str] = description.get("covariates", [])
        self.signed = description["kind"] == "longitudinal"
        posterior, constants = idata["posterior"].variables, idata["constant_data"].variables
        families = [("edge", "beta" if self.signed else "strength", "cause", 0)]
        if self.covariates:
            families.append(("covariate_edge", "alpha", "covariate", len(self.outcomes)))

        columns, present = [], []
        self._coefficients = []
        for indicator, coefficient, source, first_node in families:
            status = constants[f"{indicator}_status"].transpose(..., "effect", source).values
            status = status.reshape(-1, *status.shape[-2:])
            on, values = (
                posterior[name].transpose("chain", "draw", ..., "effect", source).values
                for name in (indicator, coefficient)
            )
            if on[0, 0].size != status.size or status.shape[1] != len(self.outcomes):
                raise ValueError("Some variables were cut out of this result. Pass it whole.")
            allowed = np.flatnonzero(status != EdgeStatus.FORBIDDEN)
            lag, effect, cause = np.unravel_index(allowed, status.shape)
            columns.append((cause + first_node, effect, lag, status.flat[allowed]))
            present.append(on.reshape(*on.shape[:2], -1).take(allowed, axis=-1).astype(bool))
            self._coefficients.append((values.reshape(*on.shape[:2], -1), allowed))
        self.cause, self.effect, self.lag, status = np.concatenate(columns, axis=1)
        self.required = status == EdgeStatus.REQUIRED
        self.present = np.concatenate(present, axis=-1)

    @cached_property
    def chain_probability(self) -> np.ndarray:
        """Each chain's share of draws with the edge, (chain, candidate)."""
        return self.present.sum(axis=1, dtype=np.int32) / self.present.shape[1]

    @cached_property
    def chain_gap(self) -> np.ndarray:
        """The range of the chains' probabilities for each candidate."""
        return np.ptp(self.chain_probability, axis=0)

    @cached_property
    def probability(self) -> np.ndarray:
        return self.chain_probability.mean(axis=0)

    @cached_property
    def flips(self) -> np.ndarray:
        """How often each chain switched the edge on or off, (chain, candidate)."""
        return (self.present[:, 1:] != self.present[:, :-1]).sum(axis=1, dtype=np.int32)

    def coefficients(self, candidates: np.ndarray) -> np.ndarray:
        """Return the coefficients of the candidates at these positions, (chain, draw, candidate)."""
        gathered = np.empty((*self.present.shape[:2], len(candidates)))
        first = 0
        for values, allowed in self._coefficients:
            inside = (candidates >= first) & (candidates < first + len(allowed))
            gathered[..., inside] = values.take(allowed[candidates[inside] - first], axis=-1)
            first += len(allowed)
        return gathered

    def coefficient_batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield positions and coefficients, a few at a time so that no large result is copied whole."""
        for batch in np.array_split(np.arange(len(self.lag)), len(self.lag) // 500 + 1):
            yield batch, self.coefficients(batch)

    def mean_if_present(self, candidates: np.ndarray) -> np.ndarray:
        """Return the mean coefficient over the draws that have the edge, or NaN where none does."""
        present = self.present[..., candidates]
        with np.errstate(invalid="ignore"):
            return (self.coefficients(candidates) * present).sum(axis=(0, 1)) / present.sum(axis=(0, 1))

    def sds_from_zero(self, candidates: np.ndarray) -> np.ndarray:
        """Return how far each effect is from zero, over the draws that have the edge."""
        spread = self.coefficients(candidates).std(axis=(0, 1), where=self.present[..., candidates])
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.abs(self.mean_if_present(candidates)) / spread

    @cached_property
    def established(self) -> np.ndarray:
        """Whether each edge is nearly certain, with an effect that is clearly not zero."""
        clear = self.probability >= SMALLEST_ESTABLISHED
        clear[clear] = self.sds_from_zero(np.flatnonzero(clear)) >= FEWEST_SDS_FROM_ZERO
        return clear

    def find(self, cause: str, effect: str, lag: int = 0) -> np.ndarray:
        """Return the position of this edge in an array, which is empty if the model does not allow it."""
        nodes = np.array(self.outcomes + self.covariates)
        return np.flatnonzero(
            (nodes[self.cause] == cause) & (nodes[self.effect] == effect) & (self.lag == lag)
        )

    def allows_cycles(self) -> bool:
        """Return whether the same-visit edges that the model allows leave the outcomes' order open."""
        size = len(self.outcomes)
        same_visit = (self.lag == 0) & (self.cause < size)
        allowed = np.zeros((size, size), dtype=bool)
        allowed[self.cause[same_visit], self.effect[same_visit]] = True
        return connected_components(allowed, connection="strong", return_labels=False) < size

    def names(self) -> pd.DataFrame:
        nodes = np.array(self.outcomes + self.covariates, dtype=object)
        return pd.DataFrame({"cause": nodes[self.cause], "effect": nodes[self.effect], "lag": self.lag})

    def label(self, candidate: int | np.integer) -> str:
        nodes = self.outcomes + self.covariates
        return edge_label(nodes[self.cause[candidate]], nodes[self.effect[candidate]], self.lag[candidate])


def edge_label(cause: str, effect: str, lag: int) -> str:
    """Return an edge as it is written in messages and on axes."""
    return f"{cause} -> {effect}" + (f" (lag {lag})" if lag else "")
