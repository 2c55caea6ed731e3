"""The functional model on public curves: how far chains agree, and the findings of Roy et al. on EEG.

The folder holds arrays (subject, variable, time): gait.nc and canadian_weather.nc from the R package
fda, and eeg_alcoholism.nc, with a coordinate `group`, from the UCI EEG Database by way of the R package
TRES. eeg_electrodes.csv (name, x, y) is from the R package eegkit.
"""

import argparse
import time
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr

import pymc_dcg as dcg

EIGHT = ["F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2"]
GROUPS = ("alcoholic", "control")


def read(options, name):
    return xr.load_dataarray(options.folder / f"{name}.nc", engine="h5netcdf")


def fit(label, curves, options):
    start, model = time.process_time(), dcg.FunctionalModel(curves)
    idata = model.fit(
        options.draws,
        options.tune,
        cores=1,
        random_seed=options.seed,
        progressbar=False,
        effort=options.effort,
    )
    chains = idata["posterior"]["edge"].mean("draw").values
    gap, graphs = np.ptp(chains, axis=0), chains > 0.5
    links = graphs | graphs.mT
    print(
        f"{label}: K = {model.components}, {time.process_time() - start:.0f} CPU s, "
        f"{idata['posterior'].sizes['draw']} draws at effort {idata.attrs['effort']}, "
        f"largest gap {gap.max():.2f}, over 0.25 on {np.sum(gap > 0.25)} edges; edges by chain "
        f"{graphs.sum(axis=(1, 2))}, in all {graphs.all(axis=0).sum()}, in any {graphs.any(axis=0).sum()}; "
        f"links in all {links.all(axis=0).sum() // 2}, in any {links.any(axis=0).sum() // 2}. "
        + dcg.diagnose(idata).headline,
        flush=True,
    )
    return idata


def small(options):
    for name in ("gait", "canadian_weather"):
        print(dcg.edge_summary(fit(name, read(options, name), options)).iloc[:, :4])


def eight(options):
    curves = read(options, "eeg_alcoholism").sel(variable=EIGHT)
    for group in options.groups:
        fit(f"eight channels, {group}", curves[(curves["group"] == group) | (group == "both")], options)


def findings(edges, places):
    """Of one graph (effect, cause)."""
    names, xy = places.index, places[["x", "y"]].to_numpy()
    distance = np.linalg.norm(xy[:, None] - xy, axis=-1)
    pairs, linked = np.triu(np.ones_like(edges), 1), edges | edges.T
    near = pairs & (distance <= np.quantile(distance[pairs], 0.1))
    frontal = names.str.match("F|AF")
    back = names.str.match("P|O|CP") & ((places["x"] < -1e-3).to_numpy() | names.str.match("O"))

    def on_cycles(graph):
        return sum(len(part) for part in nx.strongly_connected_components(nx.DiGraph(graph)) if len(part) > 1)

    return {
        "linked, nearest tenth of pairs": linked[near].mean(),
        "linked, other pairs": linked[pairs & ~near].mean(),
        "frontal channels on a frontal cycle": on_cycles(edges[frontal][:, frontal]),
        "other channels on a cycle of their own": on_cycles(edges[~frontal][:, ~frontal]),
        "edges at left parietal or occipital": edges[back[:, None] | back].sum(),
        "edges": edges.sum(),
    }


def scalp(options):
    places = pd.read_csv(options.folder / "eeg_electrodes.csv", index_col="name")
    curves, results = read(options, "eeg_alcoholism").sel(variable=places.index.to_numpy()), []
    for group in GROUPS:
        results.append(idata := fit(group, curves[curves["group"] == group], options))
        draws = idata["posterior"]["edge"].values[:, ::20] == 1
        by_chain = [pd.DataFrame(findings(edges, places) for edges in chain).mean() for chain in draws]
        print(pd.DataFrame(by_chain).T.round(3).to_string(), flush=True)
        if options.plots:
            ax = dcg.plot_graph(idata, pos={name: tuple(xy) for name, xy in places[["x", "y"]].iterrows()})
            ax.figure.savefig(options.plots / f"eeg_{group}.png")
    table = dcg.compare_groups(*results)
    different = table[table["differs"] > 0.9]
    print(
        f"{len(different)} edges differ with probability over 0.9; "
        f"chains agree within 0.25 on {np.sum(different['chain_gap'] <= 0.25)}"
    )


if __name__ == "__main__":
    studies = {study.__name__: study for study in (small, eight, scalp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plots", type=Path, help="a folder for the scalp graphs")
    parser.add_argument("--groups", nargs="+", default=[*GROUPS, "both"], help="for the eight channels")
    for name, default in {"draws": None, "tune": None, "seed": 1, "effort": None}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    studies[options.study](options)
