import arviz as az
import networkx as nx
import numpy as np
import pytest
import xarray as xr

import pymc_dcg as dcg
from tests.reports.results import make_result, pair_result, repeated, sparse_result


def test_summary_rows_match_the_draws_and_arviz():
    result = sparse_result(4, lags=2, seed=3)
    table = dcg.edge_summary(result, prob=0.8)
    assert len(table) == 3 * 16 - 4 + 8
    for row in table.query("probability > 0.1").itertuples():
        if row.cause.startswith("x"):
            draws = result.posterior["alpha"].sel(covariate_lag=0, effect=row.effect, covariate=row.cause)
        else:
            draws = result.posterior["beta"].sel(lag=row.lag, effect=row.effect, cause=row.cause)
        values = draws.values
        expected = [(values != 0).mean(), values.mean(), values.std(), *np.quantile(values, [0.1, 0.9])]
        assert [row.probability, row.mean, row.sd, row.lower, row.upper] == pytest.approx(expected)
        assert row.mean_if_present == pytest.approx(values[values != 0].mean())
        assert [row.ess_bulk, row.r_hat] == pytest.approx([float(az.ess(draws)), float(az.rhat(draws))])


def test_indicator_diagnostics_equal_arviz_defaults():
    result = pair_result(none=0.3, forward=0.6, backward=0.1)
    row = dcg.edge_diagnostics(result).set_index("cause").loc["y1"]
    edge = result.posterior["edge"].sel(lag=0, effect="y2", cause="y1").astype(float)
    assert [row.ess, row.r_hat] == pytest.approx([float(az.ess(edge)), float(az.rhat(edge))])
    assert row.mcse == pytest.approx(float(az.mcse(edge)), rel=0.01)
    assert row.flips_per_chain == np.abs(np.diff(edge, axis=1)).sum() / 2


def test_frozen_indicators_are_told_apart():
    beta = np.zeros((2, 100, 1, 3, 3))
    beta[:, :, 0, 1, 0] = beta[:, :, 0, 2, 0] = 0.5
    beta[0, :, 0, 2, 1] = 0.5
    beta[:, 50:, 0, 0, 1] = 0.5
    beta[:, ::2, 0, 0, 2] = 0.5
    table = dcg.edge_diagnostics(make_result(beta, required=[(0, 1, 0)])).set_index(["cause", "effect"])
    assert table["mixing"].to_dict() == {
        ("y1", "y2"): "fixed",
        ("y1", "y3"): "decisive",
        ("y3", "y2"): "decisive",
        ("y2", "y3"): "disagreeing",
        ("y2", "y1"): "stuck",
        ("y3", "y1"): "mixing",
    }
    assert np.isnan(table.loc[("y1", "y3"), "ess"])


@pytest.mark.parametrize(("chains", "draws"), [(1, 50), (2, 1), (1, 3)])
@pytest.mark.filterwarnings("error")
def test_tiny_runs_give_tables_without_r_hat(chains, draws):
    result = sparse_result(3, chains=chains, draws=draws)
    assert dcg.edge_summary(result)["r_hat"].isna().all()
    assert dcg.edge_diagnostics(result)["r_hat"].isna().all()


@pytest.mark.parametrize(
    ("shares", "link", "edges"),
    [
        ((0.1, 0.9, 0, 0), "forward", {("y1", "y2", False)}),
        ((0, 0.1, 0.9, 0), "backward", {("y2", "y1", False)}),
        ((0.4, 0.6, 0, 0), "forward", {("y1", "y2", False)}),
        ((0, 0.2, 0.1, 0.7), "both", {("y1", "y2", False), ("y2", "y1", False)}),
        ((0.7, 0.15, 0.15, 0), "none", set()),
        ((0.04, 0.49, 0.47, 0), "undecided", {("y1", "y2", True)}),
        ((0, 0.46, 0.54, 0), "undecided", {("y2", "y1", True)}),
        ((0, 0.44, 0.41, 0.15), "undecided", {("y1", "y2", True)}),
        ((0, 0.48, 0.05, 0.47), "undecided", {("y1", "y2", True)}),
    ],
)
def test_a_pair_is_a_loop_only_when_both_edges_together_are_probable(shares, link, edges):
    result = pair_result(*shares)
    pair = dcg.pair_probabilities(result).iloc[0]
    assert list(pair[["none", "forward", "backward", "both"]]) == pytest.approx(shares)
    assert pair["link"] == link
    assert set(dcg.median_graph(result).edges(data="undecided")) == edges


def test_median_graph_keys_by_lag_and_survives_graphml(tmp_path):
    beta = repeated([[[0, 0], [0.5, 0]], [[0.3, 0], [-0.2, 0]]])
    beta[:, :10, 0, 1, 0] = 0
    result = make_result(beta, alpha=repeated([[[0], [2.0]]]), names=["<b>x</b>", "$a_b$"])
    nx.write_graphml(dcg.median_graph(result), tmp_path / "graph.graphml")
    graph = nx.read_graphml(tmp_path / "graph.graphml", force_multigraph=True)
    weights = {
        (cause, effect, lag): weight for cause, effect, lag, weight in graph.edges(keys=True, data="weight")
    }
    assert weights == pytest.approx(
        {
            ("<b>x</b>", "$a_b$", 0): 0.5,
            ("<b>x</b>", "$a_b$", 1): -0.2,
            ("<b>x</b>", "<b>x</b>", 1): 0.3,
            ("x1", "$a_b$", 0): 2.0,
        }
    )
    assert graph.edges["<b>x</b>", "$a_b$", 0]["probability"] == pytest.approx(0.8)
    assert graph.nodes["x1"]["kind"] == "covariate"


def test_selection_rules():
    beta = np.zeros((1, 100, 1, 3, 3))
    beta[0, :, 0, 1, 0], beta[0, :92, 0, 2, 0], beta[0, :60, 0, 2, 1], beta[0, :40, 0, 0, 1] = 0.1, -1, 1, 1
    result = make_result(beta)
    assert list(dcg.select_edges(result)["expected_fdr"]) == pytest.approx([0, 0.04, 0.16])
    assert list(dcg.select_edges(result, "fdr", fdr=0.05)["probability"]) == [1, 0.92]
    assert list(dcg.select_edges(result, min_effect=0.5)["probability"]) == [0.92, 0.6]
    with_required = make_result(beta, required=[(0, 1, 0)])
    assert list(dcg.select_edges(with_required, "fdr", fdr=0.05)["probability"]) == [1]


def test_bad_arguments_are_named():
    result = pair_result(forward=1)
    with pytest.raises(ValueError, match="prob must be between"):
        dcg.edge_summary(result, prob=94)
    with pytest.raises(ValueError, match="rule must be"):
        dcg.select_edges(result, "best")
    with pytest.raises(TypeError, match="not a pymc-dcg result"):
        dcg.edge_summary(xr.DataTree())
