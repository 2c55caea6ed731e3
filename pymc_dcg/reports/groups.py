"""How the graphs of two groups differ."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr

from pymc_dcg.data.names import counted, listed
from pymc_dcg.reports.convergence import LARGEST_CHAIN_GAP
from pymc_dcg.reports.edges import EdgeDraws


def compare_groups(first: xr.DataTree, second: xr.DataTree) -> pd.DataFrame:
    """Return, for each edge, the probability that one group has it and the other does not.

    The groups must have no subject in common, so that their posteriors are independent. An edge can
    also look absent because a group is too small to show it.

    Parameters
    ----------
    first, second : DataTree
        Results of the same kind of model, on the same variables.

    Returns
    -------
    DataFrame
        A row per edge, the likeliest to differ first: ``cause``, ``effect``, ``lag``, the edge's
        probability in the ``first`` and ``second`` group, those of ``only_first`` and ``only_second``,
        and their sum, ``differs``. ``chain_gap`` is the most that two chains of one group disagree on the
        edge: where it is large, the difference may be the sampler's and not the groups'.
    """
    groups = EdgeDraws(first), EdgeDraws(second)
    if groups[0].signed != groups[1].signed:
        raise TypeError(
            "One result is from curves and the other from visits. Fit the same model to both groups."
        )
    names = [set(group.outcomes + group.covariates) for group in groups]
    if odd := names[0] ^ names[1]:
        raise ValueError(f"Only one group has {listed(sorted(odd))}. Fit both on the same variables.")
    one, other = (
        group.names().assign(**{name: group.probability, f"{name}_gap": group.chain_gap})
        for name, group in zip(("first", "second"), groups, strict=True)
    )
    # An edge that one model forbids has probability zero there.
    table = one.merge(other, how="outer").fillna(0.0)
    table["only_first"] = table["first"] * (1 - table["second"])
    table["only_second"] = table["second"] * (1 - table["first"])
    table["differs"] = table["only_first"] + table["only_second"]
    table["chain_gap"] = np.maximum(table.pop("first_gap"), table.pop("second_gap"))
    if unsettled := int((table["chain_gap"] > LARGEST_CHAIN_GAP).sum()):
        warnings.warn(
            f"The chains of a group disagree on {counted(unsettled, 'edge')}, so they have not seen all its "
            "probable graphs. Even where they agree, a difference between the groups may not be real.",
            stacklevel=2,
        )
    return table.sort_values("differs", ascending=False, kind="stable", ignore_index=True)
