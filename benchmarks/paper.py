"""The simulation studies of Jin et al., with the published model, our defaults and two rivals.

Each replication is appended to a file as it ends, and a later run carries on from there.
"""

import argparse
import json
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from paper_tables import print_tables
from rivals import RIVALS

import pymc_dcg as dcg
from pymc_dcg import simulate
from pymc_dcg.reports.edges import EdgeDraws

# The model's settings in each variant of scenario II.
VARIANTS = {"SCM": {"lags": 0}, "VAR": {"instantaneous": False}, "lags": {"lags": 3, "covariate_lags": 2}}


class Study(NamedTuple):
    simulate: Callable
    lags: int
    spike: float
    settings: tuple = ()
    rivals: bool = True


def studies():
    found = {}
    for instrument, lagged in {"covariate": False, "lagged": True}.items():
        like_one = partial(Study, lags=int(lagged), spike=2.5e-4)
        for subjects in (200, 500, 1000):
            found[f"I {instrument} {5 * subjects}"] = like_one(
                partial(simulate.scenario_one, subjects=subjects, lagged=lagged)
            )
        found[f"C.1 {instrument}"] = like_one(partial(simulate.scenario_c1, subjects=1000, lagged=lagged))
        found[f"C.2 {instrument}"] = like_one(partial(simulate.scenario_c2, lagged=lagged), rivals=False)
    for eta in (0.5, 0.75, 1):
        found[f"II {eta}"] = study = Study(partial(simulate.scenario_two, eta=eta), 1, 5e-5 * eta)
        for name, settings in VARIANTS.items():
            found[f"II {eta} {name}"] = study._replace(settings=tuple(settings.items()), rivals=False)
    return found


def make_model(study, method, replication):
    """The paper declares no instrument and checks it afterwards; our default is to declare it."""
    case = study.simulate(start_from_zeros=True, random_seed=replication)
    settings = {"subject": "id", "time": "visit", "covariates": case.covariates, "lags": study.lags}
    settings |= dict(study.settings)
    if method == "published":
        return dcg.LongitudinalModel.as_published(case.table, case.outcomes, spike=study.spike, **settings)
    return dcg.LongitudinalModel(case.table, case.outcomes, instruments=case.instruments, **settings)


def graphs_visited(idata):
    """How often the chain was in each graph, written as a 0 or 1 for each candidate edge."""
    edges, rule = EdgeDraws(idata), dcg.lag_rule(idata)
    return {
        "candidates": edges.names().to_numpy().tolist(),
        "graphs": Counter("".join(row) for row in edges.present[0].astype(int).astype(str)),
        "lags": [rule.lags, rule.covariate_lags],
    }


def run_rival(study, method, replication):
    """As in the paper, the rivals know no subjects and get one series with as many visits."""
    visits = len(study.simulate(start_from_zeros=True, random_seed=replication).table)
    edges = RIVALS[method](study.simulate(subjects=1, visits=visits, random_seed=replication))
    return {"candidates": edges, "graphs": {"1" * len(edges): 1}}


def replicate(wanted, replication, options):
    """Yield a record for each (name of a study, method)."""
    known = studies()
    recipes = {
        (name, method): partial(make_model, known[name], method, replication)
        for name, method in wanted
        if method not in RIVALS
    }
    sampling = {"draws": options.draws, "tune": options.tune, "chains": 1, "cores": options.cores}
    fits = dcg.fit_many(
        recipes, reduce=graphs_visited, random_seed=replication, progressbar=False, **sampling
    )
    for name, method in wanted:
        if (name, method) in fits.failures:
            found = {"failure": fits.failures[name, method]}
        else:
            found = run_rival(known[name], method, replication) if method in RIVALS else fits[name, method]
        yield {"study": name, "method": method, "replication": replication} | found


def read_records(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def main():
    known, methods = studies(), ["published", "default", *RIVALS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a JSON-lines file")
    parser.add_argument("--replications", type=int, default=100, help="0 prints the tables of the file")
    parser.add_argument("--studies", nargs="+", choices=known, default=list(known), metavar="NAME")
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--tune", type=int, default=100)
    parser.add_argument("--cores", type=int)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".* fits? warned")  # one short chain is too little to trust alone
    done = {(one["study"], one["method"], one["replication"]) for one in read_records(options.output)}
    for replication in range(options.replications):
        wanted = [
            (name, method)
            for name in options.studies
            for method in options.methods
            if (name, method, replication) not in done and (known[name].rivals or method not in RIVALS)
        ]
        lines = [json.dumps(record) + "\n" for record in replicate(wanted, replication, options)]
        with options.output.open("a") as file:
            file.writelines(lines)
    print_tables(read_records(options.output), known)


if __name__ == "__main__":
    main()
