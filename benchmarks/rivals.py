"""VAR-LiNGAM and PCMCI+ on one simulated series, set as in Jin et al. where their packages allow.

Each returns ``(cause, effect, lag)`` triples. A link that PCMCI+ cannot orient is returned both ways.
"""

import numpy as np
from lingam import VARLiNGAM
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.robust_parcorr import RobustParCorr
from tigramite.pcmci import PCMCI

LAGS = 2
LEVELS = [0.01, 0.025, 0.05]


def var_lingam(case):
    """It takes no covariates."""
    names = case.outcomes
    matrices = VARLiNGAM(lags=LAGS, random_state=0).fit(case.table[names].to_numpy()).adjacency_matrices_
    return [(names[cause], names[effect], lag) for lag, effect, cause in np.argwhere(matrices).tolist()]


def pcmci_plus(case):
    """It is told, as our model is, that covariates have no causes and act at lag 0 only."""
    names, outcomes = case.outcomes + case.covariates, range(len(case.outcomes))
    covariates = range(len(outcomes), len(names))
    allowed = {effect: {} for effect in range(len(names))}
    for effect in outcomes:
        allowed[effect] = {(cause, 0): "o?o" for cause in outcomes if cause != effect}
        allowed[effect] |= {(cause, -lag): "-?>" for cause in outcomes for lag in range(1, LAGS + 1)}
        for covariate in covariates:
            allowed[effect][covariate, 0], allowed[covariate][effect, 0] = "-?>", "<?-"
    search = PCMCI(DataFrame(case.table[names].to_numpy(float)), RobustParCorr())
    graph = search.run_pcmciplus(link_assumptions=allowed, tau_max=LAGS, pc_alpha=LEVELS)["graph"]
    links = np.argwhere(np.isin(graph, ["-->", "o-o", "x-x"])).tolist()
    return [(names[cause], names[effect], lag) for cause, effect, lag in links]


RIVALS = {"VAR-LiNGAM": var_lingam, "PCMCI+": pcmci_plus}
