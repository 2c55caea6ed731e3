"""The same data under several priors."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from pymc_dcg.data.names import listed
from pymc_dcg.models.base import GraphModel
from pymc_dcg.models.priors import Priors
from pymc_dcg.reports.convergence import edge_diagnostics
from pymc_dcg.studies.many import fit_to_compare

_SUMMARIES = ("spread", "verdict_changes", "mixed")


def prior_sensitivity(
    make_model: Callable[..., GraphModel], priors: Mapping[str, Priors], **options: Any
) -> pd.DataFrame:
    """Fit one model under several priors, and show the edges whose verdict changes first.

    Parameters
    ----------
    make_model : function
        Takes ``priors=`` and returns a model of either kind, as does
        ``functools.partial(dcg.LongitudinalModel, table, outcomes, ...)``.
    priors : mapping from a name to Priors
    **options
        Passed to :func:`fit_many`, such as ``draws``, ``random_seed`` and ``client``.

    Returns
    -------
    DataFrame
        Indexed by ``cause``, ``effect`` and ``lag``. Each prior's name heads the edge's probability under
        it. ``spread`` is the largest less the smallest, and ``verdict_changes`` says that they lie on both
        sides of 0.5. Where ``mixed`` is False some fit's chains were stuck or disagreed on the edge, so a
        change may come from the sampler and not the prior. ``attrs`` holds the fits' ``failures`` and
        ``warnings``.
    """
    if not callable(make_model):
        raise TypeError(
            "The first argument must make a model from priors=, as does "
            "functools.partial(dcg.LongitudinalModel, table, outcomes, ...)."
        )
    if not isinstance(priors, Mapping) or len(priors) < 2:
        raise ValueError(
            'Name two priors or more, as in {"default": dcg.Priors(), "other": dcg.Priors(...)}.'
        )
    if taken := [name for name in priors if name in _SUMMARIES]:
        raise ValueError(f"The table has its own column {listed(taken)}. Give that prior another name.")
    models = {name: make_model(priors=prior) for name, prior in priors.items()}
    fits = fit_to_compare(models, edge_diagnostics, options)
    edges = pd.concat([fit.set_index(["cause", "effect", "lag"]) for fit in fits.values()], axis=1)
    table = edges["probability"].set_axis(list(fits), axis=1)
    lowest, highest = table.min(axis=1), table.max(axis=1)
    table = table.assign(
        spread=highest - lowest,
        verdict_changes=(lowest <= 0.5) & (highest > 0.5),
        mixed=~edges["mixing"].isin(["stuck", "disagreeing"]).any(axis=1),
    ).sort_values(["verdict_changes", "spread"], ascending=False)
    table.attrs = fits.notes()
    return table
