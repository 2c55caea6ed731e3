"""How well the functional model recovers a known graph: the published grid, harder data, and calibration."""

import argparse
import importlib
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import matthews_corrcoef

import pymc_dcg as dcg

HARDER = {
    "skewed errors": {"noise": "skewed"},
    "bimodal errors": {"noise": "bimodal"},
    "Gaussian errors": {"noise": "gaussian"},
    "remainder 0.3": {"remainder": 0.3},
    "remainder 1": {"remainder": 1.0},
    "falling score sizes": {"decay": 0.6},
    "10% of curves missing": {"missing_curves": 0.1},
    "independent curves": {"parents": 0, "cyclic": False},
}
SMALL = {
    "n = 40, p = 8": {"subjects": 40, "size": 8},
    "n = 60, p = 8, Gaussian errors": {"subjects": 60, "size": 8, "noise": "gaussian"},
    "n = 75, p = 5, two parents each": {"subjects": 75, "size": 5, "parents": 2},
}


def simulated(rng, subjects, size, **options):
    case = dcg.simulate.random_curves(subjects, size, random_seed=rng, **options)
    return case.curves, set(case.effects)


def generator(options):
    """The library's simulator, or ``curves(rng, subjects, size)`` of cases.py in the folder given."""
    if options.cases is None:
        return simulated
    sys.path.insert(0, options.cases)
    return importlib.import_module("cases").curves


def thinned(make, rng):
    curves, truth = make(rng, 150, 20)
    return curves.where(rng.random(curves.shape) > 0.7), truth


def in_other_units(make, rng):
    curves, truth = make(rng, 150, 20)
    unit, level = 10 ** rng.uniform(-4, 4, (20, 1)), rng.normal(0, 50, (20, 1))
    return (curves + level * curves["time"].values ** 2) * unit, truth


def edge_probabilities(curves, options, seed, make=dcg.FunctionalModel):
    """Return (chain, effect, cause)."""
    idata = make(curves).fit(
        options.draws, options.tune, options.chains, 1, seed, progressbar=False, effort=options.effort
    )
    return idata["posterior"]["edge"].mean("draw").values


def ours(curves, options, seed, **settings):
    return edge_probabilities(curves, options, seed, **settings).mean(axis=0) > 0.5


def two_step(search, curves, options, seed):
    """Principal component scores, then a search on them. Any edge between scores links their variables."""
    design = dcg.FunctionalModel(curves).account
    scores = design.principal.scores[:, : design.components]
    if search is lingam:  # ICA needs more subjects than scores
        scores = scores[:, : (scores.shape[2] - 1) // len(scores)]
    size, components, subjects = scores.shape
    return (
        search(scores.reshape(-1, subjects).T, seed).reshape(size, components, size, components).any((1, 3))
    )


def lingam(scores, seed):
    from causallearn.search.FCMBased.lingam import ICALiNGAM

    return ICALiNGAM(random_state=seed, max_iter=200).fit(scores).adjacency_matrix_ != 0


def pc(scores, seed):
    from causallearn.search.ConstraintBased.PC import pc

    # An arrowhead at the effect; an undirected edge counts in both directions.
    ends = pc(scores, alpha=0.001, max_k=2, show_progress=False).G.graph
    return (ends == 1) | ((ends == -1) & (ends.T == -1))


METHODS = {
    "default": ours,
    "published": partial(ours, make=dcg.FunctionalModel.as_published),
    "fpca-lingam": partial(two_step, lingam),
    "fpca-pc": partial(two_step, pc),
}


def as_matrix(curves, edges):
    names = curves["variable"].values
    return np.array([[(cause, effect, 0) in edges for cause in names] for effect in names])


def recover(label, make, options):
    rows = []
    for seed in range(options.seed, options.seed + options.sets):
        curves, edges = make(np.random.default_rng(seed))
        start = time.process_time()
        found = METHODS[options.method](curves, options, seed)
        off = ~np.eye(len(found), dtype=bool)
        found, truth = found[off], as_matrix(curves, edges)[off]
        counts = truth.sum(), (found & ~truth).sum(), (truth & ~found).sum()
        rows.append(
            (matthews_corrcoef(truth, found) if truth.any() else np.nan, *counts, time.process_time() - start)
        )
    mcc, true, false, missed, seconds = np.array(rows).T
    print(
        f"{label:26} MCC {mcc.mean():.3f} (least {mcc.min():.3f}); of {true.sum():.0f} true edges "
        f"{missed.sum():.0f} missed, {false.sum():.0f} false; {seconds.mean():.1f} CPU s a set",
        flush=True,
    )


def grid(options):
    for size in options.sizes:
        for subjects in options.subjects:
            recover(
                f"n = {subjects}, p = {size}",
                partial(generator(options), subjects=subjects, size=size),
                options,
            )


def harder(options):
    makers = {"70% of points missing": partial(thinned, generator(options))}
    makers["other units and means"] = partial(in_other_units, generator(options))
    makers |= {
        label: partial(simulated, subjects=150, size=20, **settings) for label, settings in HARDER.items()
    }
    for label, make in makers.items():
        if options.only in label:
            recover(label, make, options)


def small(options):
    """Few subjects and variables, where a chain is most at the mercy of its start."""
    for label, settings in SMALL.items():
        rows = []
        for seed in range(options.seed, options.seed + options.sets):
            curves, edges = simulated(np.random.default_rng(seed), **settings)
            chains, truth = edge_probabilities(curves, options, seed), as_matrix(curves, edges)
            probability = chains.mean(axis=0)
            rows.append(
                {
                    "exact": np.array_equal(probability > 0.5, truth),
                    "a false edge above 0.95": (probability[~truth] > 0.95).any(),
                    "a gap over 0.5": np.ptp(chains, axis=0).max() > 0.5,
                }
            )
        print(f"{label}, of {options.sets}:", pd.DataFrame(rows).sum().to_dict(), flush=True)


def calibration(options):
    """Weak effects, from the simulator and not from the model's prior."""
    rows = []
    for seed in range(options.seed, options.seed + options.sets):
        curves, edges = simulated(np.random.default_rng(seed), 100, 8, components=3, effect_sd=0.13)
        off = ~np.eye(8, dtype=bool)
        chains = edge_probabilities(curves, options, seed)[:, off]
        rows += zip(chains.mean(axis=0), as_matrix(curves, edges)[off], np.ptp(chains, axis=0), strict=True)
    table = pd.DataFrame(rows, columns=["probability", "true", "gap"])
    bins = pd.cut(table["probability"], [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], include_lowest=True)
    columns = {"edges": ("true", "size"), "probability": ("probability", "mean"), "true": ("true", "mean")}
    print(table.groupby(bins).agg(**columns, mean_gap=("gap", "mean"), largest_gap=("gap", "max")).round(3))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (grid, harder, small, calibration)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--method", choices=METHODS, default="default")
    parser.add_argument("--cases", help=generator.__doc__)
    parser.add_argument("--only", default="", help="run the harder cases whose label holds this text")
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 40])
    parser.add_argument("--subjects", type=int, nargs="+", default=[75, 150, 300])
    for name, default in {"sets": 5, "seed": 100, "draws": 150, "tune": 100, "chains": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--effort", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    studies[options.study](options)
