"""Markdown tables of the replications that paper.py has recorded."""

import networkx as nx
import numpy as np
import pandas as pd

import pymc_dcg as dcg

METHODS = ["published", "default", "VAR-LiNGAM", "PCMCI+"]
WEAK_EDGE = {"I": ("y1", "y4", 0), "C.2": ("y1", "y4", 0), "II": ("y1", "y3", 0)}
# The false edges whose frequency the paper gives for its two special cases.
FALSE_EDGE = {"SCM": ("y1", "y2", 0), "VAR": ("y3", "y1", 1)}


def stable_twins(case):
    """The other stable graphs that fit exactly as well, when no instrument is declared."""
    graph = nx.DiGraph()
    for (cause, effect, lag), weight in case.effects.items():
        graph.add_edge((cause, lag) if lag else cause, effect, weight=weight)
    members = [member for member in dcg.check_identifiability(graph).members() if member.graph["stable"]]
    graphs = [
        {
            (cause[0], effect, cause[1]) if isinstance(cause, tuple) else (cause, effect, 0)
            for cause, effect in member.edges
        }
        for member in members
    ]
    return [edges for edges in graphs if edges != set(case.effects)]


def instrument_edges(case):
    sources = {
        outcome: (one, 0) if isinstance(one, str) else one for outcome, one in case.instruments.items()
    }
    return {(name, outcome, lag) for outcome, (name, lag) in sources.items()}


def median_graph(graphs):
    total = sum(graphs.values())
    edges = set().union(*graphs)
    return {
        edge for edge in edges if sum(count for graph, count in graphs.items() if edge in graph) > total / 2
    }


def score(record, case, twins):
    """The paper checks its instruments after sampling. Here that keeps the draws which have their edges."""
    candidates = [tuple(edge) for edge in record["candidates"]]
    graphs = {
        frozenset(edge for edge, bit in zip(candidates, bits, strict=True) if bit == "1"): count
        for bits, count in record["graphs"].items()
    }
    scores, (scenario, *_, variant) = {}, record["study"].split()
    if record["method"] == "published" and twins:
        agreeing = {graph: count for graph, count in graphs.items() if instrument_edges(case) <= graph}
        scores["draws in the true graph, not its twin"] = sum(agreeing.values()) / sum(graphs.values())
        graphs = agreeing
    found, truth = median_graph(graphs), set(case.effects)
    if variant == "lags":
        return {"right lags": record["lags"] == [1, 0]}
    if scenario in WEAK_EDGE and variant != "VAR":
        cause, effect, lag = WEAK_EDGE[scenario]
        scores["weak edge, in either direction"] = bool({(cause, effect, lag), (effect, cause, lag)} & found)
        scores["weak edge, rightly directed"] = (cause, effect, lag) in found and (
            effect,
            cause,
            lag,
        ) not in found
    if variant in FALSE_EDGE:
        return scores | {"the paper's false edge": FALSE_EDGE[variant] in found}
    if record["method"] == "VAR-LiNGAM":
        truth = {edge for edge in truth if edge[0] in case.outcomes}
    if scenario in WEAK_EDGE:
        scores["exact graph but for the weak edge"] = found ^ truth <= {WEAK_EDGE[scenario]}
    linked = truth | {(effect, cause, 0) for cause, effect, lag in truth if lag == 0}
    return scores | {"exact graph": found == truth, "a link that is absent in truth": bool(found - linked)}


def print_tables(records, studies):
    cases = {name: study.simulate(random_seed=0) for name, study in studies.items()}
    twins = {name: stable_twins(case) for name, case in cases.items()}
    fitted = [record for record in records if "failure" not in record]
    print(f"{len(records) - len(fitted)} of {len(records)} runs failed")
    rows = pd.DataFrame(
        {"study": one["study"], "method": one["method"]}
        | score(one, cases[one["study"]], twins[one["study"]])
        for one in fitted
    )
    for measure in rows.columns[2:]:
        groups = rows.dropna(subset=measure).astype({measure: float}).groupby(["study", "method"])[measure]
        shares, counts = groups.mean().unstack(), groups.size().groupby("study").min()
        methods = [method for method in METHODS if method in shares]
        print(f"\n{measure}\n\n| Study | Runs | {' | '.join(methods)} |\n{'| --- ' * (len(methods) + 2)}|")
        for name in (name for name in studies if name in shares.index):
            cells = ["" if np.isnan(share) else f"{share:.0%}" for share in shares.loc[name, methods]]
            print(f"| {name} | {counts[name]} | {' | '.join(cells)} |")
