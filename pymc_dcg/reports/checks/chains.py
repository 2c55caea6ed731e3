"""Whether the chains have converged."""

import numpy as np

from pymc_dcg.identifiability.wording import in_words
from pymc_dcg.reports.checks.verdict import Verdict
from pymc_dcg.reports.convergence import ess_and_r_hat, mixing_labels
from pymc_dcg.reports.edges import EdgeDraws

NAME = "convergence"
SMALLEST_ESS = 100
LARGEST_R_HAT = 1.05
RUN_LONGER = "Fit again with more draws and more tuning."


def check_convergence(edges: EdgeDraws, quick: bool = False) -> Verdict:
    """Judge the chains on the edges' indicators, then on the effects of the probable edges.

    `quick` skips the rank normalisation, which takes most of the time.
    """
    if failure := _check_graph_mixing(edges):
        return failure
    likely = np.flatnonzero(edges.probability > 0.5)
    methods = ("mean", "split") if quick else ("bulk", "rank")
    ess, r_hat = ess_and_r_hat(edges.coefficients(likely), *methods)
    poor = np.flatnonzero((ess < SMALLEST_ESS) | (r_hat > LARGEST_R_HAT))
    if len(poor):
        effects = [
            f"{edges.label(likely[i])} (ESS {ess[i]:.0f}{_r_hat_clause(r_hat[i])})"
            for i in poor[np.argsort(ess[poor])]
        ]
        return Verdict(NAME, "fail", f"These effects mix too slowly: {in_words(effects)}.", RUN_LONGER)
    if len(edges.present) == 1:
        message = "One chain cannot show whether other starts lead to other graphs."
        return Verdict(NAME, "note", message, "Fit with chains=4.")
    gap = edges.chain_gap.max(initial=0)
    message = f"The chains agree within {gap:.2f} on every edge's probability."
    if len(likely):
        message += f" Probable edges' effects have ESS {ess.min():.0f} or more"
        message += f" and R-hat {r_hat.max():.3f} or less."
    return Verdict(NAME, "pass", message)


def _check_graph_mixing(edges: EdgeDraws) -> Verdict | None:
    """Return a failure if the indicators alone show one."""
    n_chains, n_draws, _ = edges.present.shape
    if n_chains * n_draws < SMALLEST_ESS:
        return Verdict(NAME, "fail", f"Too few draws to judge: {n_chains * n_draws}.", RUN_LONGER)
    labels = mixing_labels(edges)
    low, high = edges.chain_probability.min(axis=0), edges.chain_probability.max(axis=0)
    widest_first = np.argsort(low - high, kind="stable")
    if len(split := widest_first[labels[widest_first] == "disagreeing"]):
        names = [f"{edges.label(i)} ({low[i]:.2f} to {high[i]:.2f})" for i in split]
        return Verdict(
            NAME,
            "fail",
            f"The chains disagree on the probability of {in_words(names)}.",
            f"{RUN_LONGER} If they still differ, several graphs fit and their odds are unknown: "
            "report these edges as unsettled, or declare what you know as instruments, forbid or require.",
        )
    if len(stuck := np.flatnonzero(labels == "stuck")):
        names = [edges.label(i) for i in stuck]
        message = f"The chains switch too rarely to estimate the probability of {in_words(names)}."
        return Verdict(NAME, "fail", message, RUN_LONGER)
    return None


def _r_hat_clause(r_hat: float) -> str:
    return "" if np.isnan(r_hat) else f", R-hat {r_hat:.2f}"
