"""Whether four chains from different starts agree on public data, under default settings.

Usage: python benchmarks/real_cohorts.py FOLDER [NAME ...] [--seed N] [--cores N]

FOLDER holds pbcseq.csv (R package survival), svars_usa.csv (svars, with year and quarter added),
cigar.csv (plm), fulton_fish.csv (ForwardSearch, with a trading day t added) and fried_covid_esm.csv
(Fried, Papanikolaou and Epskamp 2021, OSF project mvdpe).
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import pymc_dcg as dcg


def liver(folder, extra=(), covariates=("age", "trt")):
    table = pd.read_csv(folder / "pbcseq.csv")
    table[["bili", "ast", "chol", "alk.phos"]] = np.log(table[["bili", "ast", "chol", "alk.phos"]])
    outcomes = ["bili", "albumin", "ast", "protime", *extra]
    return dcg.LongitudinalModel(table, outcomes, covariates=covariates, subject="id", time="day")


def economy(folder):
    return dcg.LongitudinalModel(
        pd.read_csv(folder / "svars_usa.csv"), ["x", "pi", "i"], time=["year", "quarter"]
    )


def cigarettes(folder):
    table = pd.read_csv(folder / "cigar.csv")
    real = {name: np.log(table[name] / table["cpi"]) for name in ("price", "ndi", "pimin")}
    table = table.assign(sales=np.log(table["sales"]), **real)
    return dcg.LongitudinalModel(
        table, ["sales", "price"], covariates=["ndi", "pimin"], subject="state", time="year"
    )


def fish(folder):
    table, covariates = (
        pd.read_csv(folder / "fulton_fish.csv"),
        ["Stormy", "Mixed", "Mon", "Tue", "Wed", "Thu", "Rainy", "Cold"],
    )
    return dcg.LongitudinalModel(
        table, ["p", "q"], time="t", covariates=covariates, instruments={"p": "Stormy"}
    )


def moods(folder):
    table = pd.read_csv(folder / "fried_covid_esm.csv").drop_duplicates(["id", "conc"])
    items = ["Q1", "Q2", "Q3", "Q4", "Q5", "Q6", "Q7", "Q9"]
    return dcg.LongitudinalModel(table, items, subject="id", time="conc", segment="day")


MODELS = {
    "svars": economy,
    "fish": fish,
    "cigar": cigarettes,
    "pbc": liver,
    "pbc-chol": lambda folder: liver(folder, ["chol"], ["age", "trt", "sex"]),
    "fried": moods,
    "pbc-seven": lambda folder: liver(folder, ["chol", "alk.phos", "platelet"], ["age", "trt", "sex"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cores", type=int)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.names:
        start = sum(os.times()[:4])
        idata = MODELS[name](args.folder).fit(random_seed=args.seed, cores=args.cores, progressbar=False)
        seconds, edges, effects = (
            sum(os.times()[:4]) - start,
            dcg.edge_diagnostics(idata),
            dcg.edge_summary(idata),
        )
        worst = edges.loc[(edges["chain_max"] - edges["chain_min"]).idxmax()]
        print(
            f"{name:10} largest gap {worst.chain_max - worst.chain_min:.3f} ({worst.cause} -> "
            f"{worst.effect}, lag {worst.lag})  R-hat "
            f"{max(effects['r_hat'].max(), edges['r_hat'].max()):.3f}  effort {idata.attrs['effort']}  "
            f"{seconds:.0f} CPU s",
            flush=True,
        )


if __name__ == "__main__":
    main()
