"""CPU time for each effective draw under every pairing of edge prior and noise family, against the default.

The effective draws are the least bulk ESS among the true effects of the paper's scenario II.
"""

import argparse
import time
import warnings
from itertools import product

import pandas as pd

import pymc_dcg as dcg

EDGES = [dcg.SpikeSlab, dcg.LagConsistent, dcg.ContinuousSpikeSlab, dcg.Horseshoe]
NOISES = [dcg.GaussianMixture, dcg.Laplace, dcg.StudentT]


def cost(case, priors, draws, seed):
    model = dcg.LongitudinalModel(
        case.table, case.outcomes, subject="id", time="visit", covariates=case.covariates, priors=priors
    )
    model.fit(5, 5, chains=1, cores=1, progressbar=False)  # compilation is not timed
    start = time.process_time()
    idata = model.fit(draws, 200, chains=1, cores=1, random_seed=seed, progressbar=False)
    seconds = time.process_time() - start
    ess = dcg.edge_summary(idata).set_index(["cause", "effect", "lag"]).loc[list(case.effects), "ess_bulk"]
    return 1000 * seconds / ess.min()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=600)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Do not trust")
    case = dcg.simulate.scenario_two(random_seed=options.seed)
    table = pd.DataFrame()
    for edges, noise in product(EDGES, NOISES):
        priors = dcg.Priors(edges(), noise())
        table.loc[edges.__name__, noise.__name__] = cost(case, priors, options.draws, options.seed)
    print(f"The default takes {table.iloc[0, 0]:.1f} ms for each effective draw. Times that:")
    print((table / table.iloc[0, 0]).round(2))


if __name__ == "__main__":
    main()
