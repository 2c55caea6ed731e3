"""A result as one HTML file that needs nothing else to open."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from pymc_dcg.reports.effects import UndefinedEffectWarning
from pymc_dcg.reports.graphs import pair_probabilities
from pymc_dcg.reports.identification import check_identifiability
from pymc_dcg.reports.plots.checks import plot_residuals, plot_running_inclusion
from pymc_dcg.reports.plots.effects import RAREST_SHOWN, likely_effects, plot_effects, plot_impulse_response
from pymc_dcg.reports.plots.graph import plot_graph
from pymc_dcg.reports.plots.heatmaps import plot_edges
from pymc_dcg.reports.summaries import edge_summary
from pymc_dcg.reports.verdicts import Diagnosis, diagnose
from pymc_dcg.schema import read_description

MOST_ROWS = 200
ROWS_LEFT_OPEN = 30
SHARES = ("probability", "undefined", "none", "forward", "backward", "both")
FORMATS: dict[Any, Callable] = dict.fromkeys(SHARES, "{:.2f}".format) | {
    "ess_bulk": "{:.0f}".format,
    "r_hat": "{:.3f}".format,
}


def report(
    idata: xr.DataTree,
    path: str | PathLike,
    *,
    title: str = "Causal graph report",
    pos: Mapping[str, ArrayLike] | None = None,
) -> Path:
    """Write the verdicts, the data account, the graph, its tables and its identifiability to one file.

    The page has no scripts and loads nothing. It holds no rows of your data, though the account may name
    subjects that were left out.

    Parameters
    ----------
    idata : DataTree
        A result of either model.
    path : path
        The HTML file to write. An existing file is replaced.
    title : str
    pos : mapping from name to (x, y), optional
        Node positions, as in :func:`plot_graph`.

    Returns
    -------
    pathlib.Path
    """
    description, path = read_description(idata), Path(path)
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} for the report. Create it first.")
    diagnosis, sizes = diagnose(idata), idata["posterior"].sizes
    sections = {
        "Verdicts": [_verdicts(diagnosis)],
        "Data": [f"<pre>{escape(description['account_text'])}</pre>"],
        "Graph": [_figure("The median graph: edges with probability above 0.5.", plot_graph, idata, pos=pos)],
        "Edges": _edges(idata),
        "Effects": _effects(idata, has_lags=sizes.get("lag", 1) > 1),
        "Identifiability": [check_identifiability(idata)._repr_html_()],
        "Checks": _checks(idata),
        "Priors": [f"<pre>{escape(description['priors'])}</pre>"],
    }
    run = f"{sizes['chain']} x {sizes['draw']:,} draws of the {description['kind']} model"
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>",
        f"<style>\n{files(__package__).joinpath('page.css').read_text()}</style>\n</head>\n<body>",
        f"<h1>{escape(title)}</h1>",
        f"<p>{escape(run)}, from pymc-dcg {escape(description['version'])}.</p>",
        f'<p class="banner {"pass" if diagnosis.ok else "fail"}">{escape(diagnosis.headline)}</p>',
        "<nav>" + " ".join(f'<a href="#{name.lower()}">{name}</a>' for name in sections) + "</nav>",
    ]
    for name, parts in sections.items():
        lines += [f'<section id="{name.lower()}">\n<h2>{name}</h2>', *parts, "</section>"]
    path.write_text("\n".join([*lines, "</body>\n</html>\n"]), encoding="utf-8")
    return path


def _verdicts(diagnosis: Diagnosis) -> str:
    rows = [
        f'<tr><td class="{verdict.status}">{verdict.status}</td><th>{verdict.name}</th>'
        f"<td>{escape(verdict.message)}"
        + (f"<br><em>Remedy: {escape(verdict.remedy)}</em>" if verdict.remedy else "")
        + "</td></tr>"
        for verdict in diagnosis
    ]
    return "\n".join(['<table class="verdicts">', *rows, "</table>"])


def _edges(idata: xr.DataTree) -> Iterator[str]:
    edges = edge_summary(idata)
    likely = edges[edges["probability"] >= RAREST_SHOWN].sort_values(
        "probability", ascending=False, kind="stable"
    )
    yield _table(
        f"Edges with probability {RAREST_SHOWN} or more, of {len(edges):,} candidates. Effects are averaged "
        "over graphs; lower and upper bound a 94% interval.",
        likely.drop(columns="mean_if_present"),
    )
    pairs = pair_probabilities(idata).query("link in ('undecided', 'both')")
    if len(pairs):
        yield _table(
            "Pairs linked both ways, or in an undecided direction. Forward is first to second.", pairs
        )
    if len(edges):
        yield _figure("The probability of every edge. Grey edges are not allowed.", plot_edges, idata)


def _effects(idata: xr.DataTree, has_lags: bool) -> Iterator[str]:
    yield _figure("Direct effects.", plot_effects, idata)
    # The table has a column for what the warning says.
    with warnings.catch_warnings(action="ignore", category=UndefinedEffectWarning):
        totals = likely_effects(idata, "total")
    yield _table(
        "Total effects of holding the cause one unit higher, through all paths and loops. Undefined is the "
        "share of draws in which that leaves no equilibrium; the other columns describe the rest.",
        totals[["cause", "effect", "probability", "median", "lower", "upper", "undefined"]],
    )
    if has_lags:
        caption = "Responses to a unit shock among up to five outcomes, with 50% and 94% bands."
        yield _figure(caption, plot_impulse_response, idata)


def _checks(idata: xr.DataTree) -> Iterator[str]:
    if idata["constant_data"].variables["edge_status"].values.any():
        yield _figure(
            "The least settled edges. Chains that mix end up together.", plot_running_inclusion, idata
        )
    yield _figure(
        "Errors of up to six outcomes. Directions rest on their not being Gaussian.", plot_residuals, idata
    )


def _table(caption: str, table: pd.DataFrame) -> str:
    if table.empty:
        return f"<p>{escape(caption)} There are none.</p>"
    cut = f" The first {MOST_ROWS} of {len(table):,} rows." if len(table) > MOST_ROWS else ""
    cells = table.head(MOST_ROWS).to_html(
        index=False, border=0, na_rep="", float_format="{:.3g}".format, formatters=FORMATS
    )
    state = " open" if len(table) <= ROWS_LEFT_OPEN else ""
    return f"<details{state}><summary>{escape(caption)}{cut}</summary>\n{cells}\n</details>"


def _figure(caption: str, plot: Callable, idata: xr.DataTree, **options: Any) -> str:
    with plt.ioff():
        figure = np.ravel(plot(idata, **options))[0].figure
    plt.close(figure)
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    caption = escape(caption)
    return f'<figure><img alt="{caption}" src="{source}"><figcaption>{caption}</figcaption></figure>'
