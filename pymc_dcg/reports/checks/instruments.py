"""Whether the declared instruments move their outcomes enough to identify anything."""

import numpy as np

from pymc_dcg.identifiability.wording import listed
from pymc_dcg.reports.checks.verdict import Verdict
from pymc_dcg.reports.edges import EdgeDraws, edge_label

SMALLEST_PROBABILITY = 0.95
# The square root of the usual bar of 10 for a first-stage F statistic.
FEWEST_SDS = 10**0.5


def check_instruments(edges: EdgeDraws, instruments: dict[str, list]) -> Verdict:
    """Fail if an outcome has instruments and none of them has a clear effect on it."""
    weak, fatal = [], False
    for outcome, declared in instruments.items():
        flaws = [_flaw(edges, cause, outcome, lag) for cause, lag in declared]
        weak += [flaw for flaw in flaws if flaw]
        fatal |= all(flaws)
    if not weak:
        return Verdict("instruments", "pass", "Every declared instrument clearly affects its outcome.")
    return Verdict(
        "instruments",
        "fail" if fatal else "note",
        f"These instruments are too weak to settle a direction: {listed(weak)}.",
        "Declare a stronger instrument for that outcome or another on its loop, or collect more data.",
    )


def _flaw(edges: EdgeDraws, cause: str, outcome: str, lag: int) -> str:
    """Return what makes an instrument weak, or nothing if it is strong."""
    label, found = edge_label(cause, outcome, lag), edges.find(cause, outcome, lag)
    probability = edges.probability[found].sum()
    if probability < SMALLEST_PROBABILITY:
        return f"{label} with probability {probability:.2f}"
    effect = edges.coefficients(found)[edges.present[..., found]]
    if np.abs(effect.mean()) < FEWEST_SDS * effect.std():
        return f"{label} at {np.abs(effect.mean()) / effect.std():.1f} sd from zero"
    return ""
