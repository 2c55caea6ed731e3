"""CPU time and extra memory to read a million visits of ten outcomes."""

import time
import tracemalloc

import pandas as pd

from pymc_dcg import simulate
from pymc_dcg.data import read_panel


def measure(label: str, table: pd.DataFrame, **settings) -> None:
    start = time.process_time()
    read_panel(table, subject="id", time="visit", **settings)
    seconds = time.process_time() - start
    tracemalloc.start()
    panel = read_panel(table, subject="id", time="visit", **settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{label}: {seconds:.1f} s, {peak / 1e6:.0f} MB at peak for {panel.y.nbytes / 1e6:.0f} MB of outcomes"
    )


def main() -> None:
    case = simulate.random_graph(10, subjects=50_000, visits=20, random_seed=1)
    measure("sorted, complete", case.table, outcomes=case.outcomes)
    table = simulate.random_graph(10, subjects=50_000, visits=20, missing_cells=0.1, random_seed=1).table
    table = table.assign(
        site=(table["id"] % 3).map({0: "north", 1: "south", 2: "west"}),
        id="P" + table["id"].astype(str),
        visit=pd.Timestamp("2020-01-01") + pd.to_timedelta(table["visit"], unit="W"),
    ).sample(frac=1, random_state=1)
    measure("shuffled, text ids, dates, 10% missing", table, outcomes=case.outcomes, covariates=["site"])


if __name__ == "__main__":
    main()
