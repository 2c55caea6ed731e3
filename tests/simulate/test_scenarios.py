import networkx as nx
import numpy as np
import pytest

from pymc_dcg import simulate
from pymc_dcg.data import read_panel


def assert_standard_errors(errors, means):
    errors = np.column_stack(errors)
    errors = errors[~np.isnan(errors).any(axis=1)]
    np.testing.assert_allclose(errors.mean(axis=0), means, atol=0.03)
    np.testing.assert_allclose(np.cov(errors.T), np.eye(len(means)), atol=0.06)


@pytest.mark.parametrize("lagged", [False, True])
def test_scenario_one_follows_equation_five(lagged):
    t = simulate.scenario_one(5000, lagged=lagged, random_seed=1).table
    instrument = t.groupby("id").y1.shift() if lagged else t.x1
    errors = [
        t.y1 + 0.95 * t.y3 - 0.5 * instrument,
        t.y2 - 1.05 * t.y1,
        t.y3 - t.y2 - t.y4,
        t.y4 + 0.1 * t.y1,
    ]
    assert_standard_errors(errors, [0, 0, 0, 0])


@pytest.mark.parametrize("eta", [0.5, 1])
def test_scenario_two_follows_equation_six(eta):
    t = simulate.scenario_two(2000, eta=eta, random_seed=2).table
    before = t.groupby("id").shift()
    errors = [
        t.y1 - eta * (0.5 * t.y2 + 0.5 * before.y1 + 0.25 * before.y2 + 0.75 * t.x1),
        t.y2 - eta * (0.25 * t.y3 + 0.5 * before.y2 + 0.125 * before.y3 - 0.5 * t.x2),
        t.y3 - eta * (0.1 * t.y1 + 0.5 * before.y3 + 0.25 * t.x3),
    ]
    assert_standard_errors(errors, [1, -1, 0])
    visits = t.groupby("id").size()
    assert (visits.min(), visits.max()) == (3, 46)
    assert visits.mean() == pytest.approx(3684 / 200, abs=1)


def test_appendix_c1_follows_its_equations():
    t = simulate.scenario_c1(5000, random_seed=3).table
    errors = [t.y1 + 0.4 * t.y2 - 0.4 * t.y3, t.y2 - 2 * t.y1 + 0.5 * t.x1, t.y3 - 0.5 * t.y2]
    assert_standard_errors(errors, [0, 0, 0])


def test_appendix_c2_is_scenario_one_with_four_to_eight_visits():
    case = simulate.scenario_c2(lagged=True, random_seed=4)
    assert set(case.table.groupby("id").size()) == {4, 5, 6, 7, 8}
    assert case.effects == simulate.scenario_one(1, lagged=True).effects


@pytest.mark.parametrize("size", [2, 6, 40])
@pytest.mark.parametrize("cyclic", [True, False])
def test_random_graphs_are_stable_and_have_a_loop_on_request(size, cyclic):
    for seed in range(10):
        case = simulate.random_graph(size, cyclic=cyclic, subjects=2, random_seed=seed)
        graph = nx.DiGraph()
        graph.add_weighted_edges_from((a, b, value) for (a, b, lag), value in case.effects.items() if not lag)
        assert nx.is_directed_acyclic_graph(graph) != cyclic
        assert np.abs(np.linalg.eigvals(nx.to_numpy_array(graph))).max() < 0.81


@pytest.mark.parametrize(
    "scenario",
    [
        simulate.scenario_one,
        simulate.scenario_two,
        simulate.scenario_c1,
        simulate.scenario_c2,
        simulate.random_graph,
    ],
)
def test_every_scenario_can_be_read(scenario):
    case = scenario(skipped_visits=0.15, missing_cells=0.15, subject_sd=1, random_seed=5)
    panel = read_panel(
        case.table, outcomes=case.outcomes, covariates=case.covariates, subject="id", time="visit"
    )
    np.testing.assert_array_equal(panel.y, case.table[case.outcomes].dropna(how="all"))
