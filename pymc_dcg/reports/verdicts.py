"""Whether a run should be trusted."""

import xarray as xr

from pymc_dcg.reports.checks.chains import check_graph_mixing
from pymc_dcg.reports.edges import EdgeDraws


def brief_warning(idata: xr.DataTree) -> str | None:
    """Return why a run should not be trusted, or None, from the checks cheap enough to end every fit."""
    failure = check_graph_mixing(EdgeDraws(idata))
    return None if failure is None else f"Do not trust this run yet. {failure.message} {failure.remedy}"
