"""CPU seconds of each summary and plot, beside those of the fit that it describes, at its least effort."""

import argparse
import io
import logging
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import pymc_dcg as dcg
from pymc_dcg.reports.verdicts import brief_warning

SUMMARIES = [
    brief_warning,
    dcg.edge_summary,
    dcg.edge_diagnostics,
    dcg.median_graph,
    dcg.diagnose,
    dcg.total_effects,
    dcg.long_run_effects,
    dcg.impulse_response,
    dcg.forecast,
    dcg.posterior_predictive,
    dcg.log_likelihood,
]
PLOTS = [
    dcg.plot_graph,
    dcg.plot_unrolled_graph,
    dcg.plot_edges,
    dcg.plot_effects,
    dcg.plot_impulse_response,
    dcg.plot_running_inclusion,
    dcg.plot_residuals,
    dcg.plot_error_dependence,
]


def seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def render(plot, idata):
    np.ravel(plot(idata))[0].figure.savefig(io.BytesIO())
    plt.close("all")


def measure(size, folder, **sampling):
    case = dcg.simulate.random_graph(size, subjects=200, visits=10, random_seed=1)
    model = dcg.LongitudinalModel(
        case.table, outcomes=case.outcomes, subject="id", time="visit", instruments=case.instruments
    )
    started = time.process_time()
    idata = model.fit(chains=2, cores=1, effort=1, random_seed=1, progressbar=False, **sampling)
    times = {"fit": time.process_time() - started}
    times |= {summary.__name__: seconds(summary, idata) for summary in SUMMARIES}
    times |= {plot.__name__: seconds(partial(render, plot), idata) for plot in PLOTS}
    return times | {"report": seconds(dcg.report, idata, folder / "report.html")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", type=int, nargs="+", default=[4, 50])
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as folder:
        # Compilation and imports are paid here, so that they count against neither side.
        measure(3, Path(folder), draws=100, tune=50)
        print(pd.DataFrame({size: measure(size, Path(folder)) for size in options.outcomes}).round(3))


if __name__ == "__main__":
    main()
