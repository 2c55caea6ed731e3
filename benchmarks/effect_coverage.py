"""How often the 94% interval of a non-zero effect covers the truth, on random graphs with loops."""

import argparse
import logging
import warnings
from collections import defaultdict

import numpy as np

import pymc_dcg as dcg
from pymc_dcg.simulate.system import System, spectral_radius

SHAPES = ["laplace", "uniform", "skewed", "bimodal", "heavy"]
HORIZON = 3


def held_effects(beta):
    """Return the steady state with each cause held at 1, by cutting its equation; 0 where there is none."""
    identity = np.eye(beta.shape[-1])
    effects = np.zeros_like(identity)
    for cause, unit in enumerate(identity):
        cut = System(beta * (1 - unit)[:, None], np.empty(0))
        if spectral_radius(cut.beta[0]) < 1 and cut.persistence() < 1:
            effects[:, cause] = np.linalg.solve(identity - cut.beta.sum(axis=0), unit) - unit
    return effects


def true_effects(case):
    system = System.from_effects(case.effects, case.outcomes, [])
    size = len(case.outcomes)
    shocks = np.zeros((HORIZON + 1, size, size))
    shocks[0] = np.eye(size)
    responses = system.run(shocks, np.zeros((HORIZON + 1, size, 0))).mT
    # Outside a loop, an outcome's first response to its own shock is 1 by definition.
    responses[0][np.isclose(responses[0], 1)] = 0
    return {
        "direct": system.beta,
        "total": held_effects(system.beta[:1]),
        "long-run": held_effects(system.beta),
        "impulse response": responses,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=60)
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore", UserWarning)
    warnings.filterwarnings("ignore", "All-NaN slice")
    covered = defaultdict(list)
    for seed in range(options.runs):
        case = dcg.simulate.random_graph(4, subjects=150, visits=8, noise=SHAPES[seed % 5], random_seed=seed)
        model = dcg.LongitudinalModel(
            case.table, outcomes=case.outcomes, subject="id", time="visit", instruments=case.instruments
        )
        idata = model.fit(draws=400, tune=200, chains=2, cores=1, random_seed=seed, progressbar=False)
        found = {
            "direct": idata.posterior["beta"],
            "total": dcg.total_effects(idata),
            "long-run": dcg.long_run_effects(idata),
            "impulse response": dcg.impulse_response(idata, HORIZON),
        }
        for name, truth in true_effects(case).items():
            lower, upper = np.nanquantile(found[name].values, [0.03, 0.97], axis=(0, 1))
            covered[name].append(((lower <= truth) & (truth <= upper))[np.abs(truth) > 1e-9])
    for name, runs in covered.items():
        shares = [run.mean() for run in runs]
        error = np.std(shares) / np.sqrt(len(shares))
        print(
            f"{name}: {np.mean(shares):.1%} (standard error {error:.1%}) of {sum(map(len, runs)):,} effects"
        )


if __name__ == "__main__":
    main()
