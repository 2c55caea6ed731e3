"""CPU time of the identifiability check on large graphs, dense graphs and many posterior draws.

With --fits N it counts instead how often real fits to N data sets of each kind are called identified.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np

import pymc_dcg as dcg
from pymc_dcg import check_identifiability
from pymc_dcg.identifiability.stability import spectral_radius
from pymc_dcg.identifiability.wording import count_text

make_result = runpy.run_path(str(Path(__file__).parents[1] / "tests/reports/results.py"))["make_result"]


def separate_cycles(rng: np.random.Generator) -> nx.DiGraph:
    """Return 1,000 nodes in groups of ten, each with one cycle, and edges onward to later nodes."""
    graph = nx.empty_graph(1000, nx.DiGraph)
    for first in range(0, 1000, 10):
        nx.add_cycle(graph, range(first, first + rng.integers(2, 11)))
    pairs = np.sort(rng.integers(1000, size=(1500, 2)), axis=1).tolist()
    graph.add_edges_from((cause, effect) for cause, effect in pairs if cause // 10 != effect // 10)
    return with_weights(graph, rng, 0.9)


def with_weights(graph: nx.DiGraph, rng: np.random.Generator, largest: float) -> nx.DiGraph:
    for *_, data in graph.edges(data=True):
        data["weight"] = largest * rng.uniform(0.3, 1) * rng.choice([-1, 1])
    return graph


def posterior(rng: np.random.Generator, edges: int, stray_edges: int):
    """Return 4,000 stable draws on 20 outcomes: a fixed graph, plus stray edges that differ by draw."""
    graph = with_weights(nx.gnm_random_graph(20, edges, seed=rng, directed=True), rng, 0.6)
    effects = nx.to_numpy_array(graph).T
    shape = (4, 1000, 1, 20, 20)
    stray = (rng.random(shape) < stray_edges / 380) & ~np.eye(20, dtype=bool)
    beta = effects + ((effects != 0) | stray) * rng.normal(0, 0.03, shape)
    beta /= max(1, spectral_radius(beta).max() / 0.95)
    return make_result(beta, y=rng.exponential(size=(1000, 20)))


def graph_answers(graph: nx.DiGraph) -> str:
    check = check_identifiability(graph)
    return (
        f"class {count_text(check.class_count)}, sufficient {check.sufficient}, identified {check.identified}"
    )


def sufficiency(graph: nx.DiGraph) -> str:
    return f"sufficient {check_identifiability(graph).sufficient}"


def graph_report(graph: nx.DiGraph) -> str:
    check = check_identifiability(graph)
    check.sentences()
    bound = "" if check.instruments_needed_is_smallest else "at most "
    return (
        f"class {count_text(check.class_count)}, {count_text(check.remaining_count)} remaining, "
        f"{bound}{len(check.instruments_needed)} instruments"
    )


def fit_report(idata) -> str:
    check = check_identifiability(idata)
    check._repr_html_()
    return f"class {count_text(check.class_count)}, {check.draw_shares}"


def measure(name: str, answer: Callable, source: object) -> None:
    start = time.process_time()
    result = answer(source)
    print(f"{name:<54}{time.process_time() - start:6.2f} s  {result}", flush=True)


def count_verdicts(rng: np.random.Generator, fits: int) -> None:
    chain = {("a", "b", 0): 0.8, ("b", "c", 0): -0.7}
    scenario = dcg.simulate.scenario_one(subjects=1).effects
    idle = {edge: effect for edge, effect in scenario.items() if edge[0] != "x1"}
    leaking = scenario | {("x1", "y2", 0): 0.3}
    cases = {
        "chain, Gaussian errors": (chain, {"noise": "gaussian"}, {}),
        "chain, Laplace errors": (chain, {}, {}),
        "scenario I, instrument declared": (scenario, {"covariates": ["x1"]}, {"y1": "x1"}),
        "scenario I, not declared": (scenario, {"covariates": ["x1"]}, {}),
        "scenario I, declared but without effect": (idle, {"covariates": ["x1"]}, {"y1": "x1"}),
        "scenario I, declared but affects y2 too": (leaking, {"covariates": ["x1"]}, {"y1": "x1"}),
    }
    for name, (effects, options, instruments) in cases.items():
        identified = 0
        for seed in rng.integers(2**31, size=fits).tolist():
            study = dcg.simulate.panel(effects, subjects=1000, random_seed=seed, **options)
            model = dcg.LongitudinalModel(
                study.table,
                outcomes=study.outcomes,
                covariates=study.covariates,
                lags=0,
                instruments=instruments,
            )
            idata = model.fit(draws=200, tune=200, chains=2, cores=1, random_seed=seed, progressbar=False)
            identified += check_identifiability(idata).identified
        print(f"{name:<42}identified in {identified} of {fits}", flush=True)


def time_checks(rng: np.random.Generator) -> None:
    sparse = separate_cycles(rng)
    measure("1,000 nodes, 100 cycles: size and verdict", graph_answers, sparse)
    measure("1,000 nodes, 100 cycles: whole report", graph_report, sparse)
    check_identifiability(posterior(rng, 0, 0))  # Keeps imports out of the first timing.
    for edges, stray in [(30, 2), (40, 5), (55, 5), (80, 10)]:
        name = f"4,000 draws, 20 outcomes, {edges} + {stray} stray edges"
        measure(name, fit_report, posterior(rng, edges, stray))
    for size, density in [(8, 1), (17, 1), (30, 0.3), (300, 0.5), (1000, 0.003)]:
        graph = nx.gnp_random_graph(size, density, seed=rng, directed=True)
        with_weights(graph, rng, 1 / np.sqrt(size * density))
        measure(f"{size} nodes, {graph.size():,} edges: sufficiency", sufficiency, graph)
        measure(f"{size} nodes, {graph.size():,} edges: whole report", graph_report, graph)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fits", type=int, default=0)
    settings = parser.parse_args()
    rng = np.random.default_rng(settings.seed)
    if settings.fits:
        count_verdicts(rng, settings.fits)
    else:
        time_checks(rng)


if __name__ == "__main__":
    main()
