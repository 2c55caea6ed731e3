"""How often `diagnose` catches each planted fault, and how often it raises a false alarm."""

import argparse
import logging
import time
import warnings
from collections import Counter

import xarray as xr

import pymc_dcg as dcg

NAMES = ["y1", "y2", "y3"]
OWN_LAGS = {(name, name, 1): 0.3 for name in NAMES}
LOOP = {("y1", "y2", 0): 0.5, ("y2", "y1", 0): -0.4, ("y2", "y3", 0): 0.5} | OWN_LAGS
SHAPES = ["laplace", "uniform", "skewed", "bimodal", "heavy"]
# A fault shows in a short run. Clean data must pass the check of convergence too, and so need a full one.
SHORT, FULL = {"draws": 200, "tune": 200, "effort": 1}, {}


def fit(table, seed, length=SHORT, **model):
    model = dcg.LongitudinalModel(
        table, outcomes=NAMES, subject="id", time="visit", instruments={"y1": ("y1", 1)}, **model
    )
    return model.fit(**length, chains=2, cores=1, random_seed=seed, progressbar=False)


def cohort(seed, effects=LOOP, **options):
    design = {"subjects": 200, "visits": 8, "noise": SHAPES[seed % len(SHAPES)]} | options
    return dcg.simulate.panel(effects, random_seed=seed, **design).table


def clean(seed):
    return fit(cohort(seed), seed, FULL)


def clean_with_levels_and_gaps(seed):
    """Too short to converge: the question is whether latent levels and cells upset the other checks."""
    return fit(cohort(seed, subject_sd=1, missing_cells=0.05), seed)


def gaussian_errors(seed):
    return fit(cohort(seed, noise="gaussian"), seed)


def hidden_confounder(seed):
    """A fourth variable drives two outcomes as strongly as their own errors, and is not in the model."""
    return fit(cohort(seed, LOOP | {("hidden", "y1", 0): 1.0, ("hidden", "y3", 0): 1.0}), seed)


def too_few_lags(seed):
    return fit(cohort(seed, LOOP | {("y3", "y3", 2): 0.3}), seed)


def unit_root(seed):
    return fit(cohort(seed, LOOP | {("y3", "y3", 1): 1.0}, start_from_zeros=True), seed)


def unit_root_one_series(seed):
    table = cohort(seed, LOOP | {("y3", "y3", 1): 1.0}, subjects=1, visits=400, start_from_zeros=True)
    return fit(table, seed)


def stuck_chains(seed):
    """The second chain comes from a fit that may not take one true edge, and so stays in another graph."""
    table = cohort(seed)
    free, barred = fit(table, seed), fit(table, seed, forbid=[("y2", "y3", 0)])
    for group in {"posterior", "latent"} & set(free.children):
        halves = [free[group].to_dataset().sel(chain=[0]), barred[group].to_dataset().sel(chain=[1])]
        free[group] = xr.concat(halves, "chain", join="outer")
    return free


# Each case with the name, or a part of the message, of the verdict that it should raise; None for none.
CASES = {
    clean: None,
    clean_with_levels_and_gaps: None,
    gaussian_errors: "non_gaussianity",
    hidden_confounder: "dependence",
    too_few_lags: "autocorrelation",
    unit_root: "stationarity",
    unit_root_one_series: "stationarity",
    stuck_chains: "y2 -> y3 (0.00 to",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--cases", nargs="+", choices=[case.__name__ for case in CASES])
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    warnings.filterwarnings("ignore", "Do not trust")
    for case, expected in CASES.items():
        if options.cases and case.__name__ not in options.cases:
            continue
        started = time.process_time()
        seeds = range(options.seed, options.seed + options.runs)
        raised = [dcg.diagnose(case(seed)).failures for seed in seeds]
        hits = sum(any((expected or "") in v.name + v.message for v in verdicts) for verdicts in raised)
        every = dict(Counter(verdict.name for verdicts in raised for verdict in verdicts))
        seconds = time.process_time() - started
        print(f"{case.__name__}: {expected or 'any'} in {hits} of {options.runs}; {every}; {seconds:.0f} s")


if __name__ == "__main__":
    main()
