"""Bad input, instruments that fail, the stability boundary and the limits."""

import copy
import math
from itertools import islice

import networkx as nx
import numpy as np
import pytest

from pymc_dcg.identifiability import SearchLimitError, check_identifiability, feedback_set
from tests.identifiability.graph_cases import loop, paper_graph, weighted, weights


@pytest.mark.parametrize(
    ("edge", "instruments", "message"),
    [
        (("Y2", "Y2", 0.1), None, "'Y2' affects itself"),
        ((("Y2", 0), "Y2", 0.1), None, "'Y2' affects itself"),
        (("Y2", "Y4", math.nan), None, "'Y2' -> 'Y4' has a weight that is not finite"),
        (("Y2", "Y4", -math.inf), None, "not finite"),
        (("Y2", "Y4", 1e-200), None, "Rescale"),
        (("Y2", "Y4", None), None, "'Y2' -> 'Y4' has no weight"),
        (("Y2", "I1", 0.3), {"Y1": "I1"}, "instrument 'I1' has the parent 'Y2'"),
        (("Y2", ("Y1", 1), 0.3), None, "has the parent 'Y2'"),
        ((("Y1", -1), "Y1", 0.3), None, "0 or more"),
        ((("Y1", 0), "Y2", 0.3), None, "given twice"),
        (None, {"Y4": "Y2"}, "instrument 'Y2' has the parent 'Y1'"),
        (None, {"Y9": "I1"}, "'Y9', which is not in the graph"),
        (None, {"Y1": "I9"}, "'I9', which is not in the graph"),
        (None, {"Y1": ("Y9", 1)}, "not in the graph"),
        (None, {"Y1": "Y1"}, "itself a lag, a covariate or an instrument"),
    ],
)
def test_bad_input_is_named(edge, instruments, message):
    graph = paper_graph()
    graph.add_weighted_edges_from([edge] if edge else [])
    with pytest.raises(ValueError, match=message):
        check_identifiability(graph, instruments)


@pytest.mark.parametrize(
    ("graph", "instruments", "message"),
    [
        (nx.Graph([(1, 2)]), None, "not a Graph"),
        (loop(0.5), ["a"], "must map each outcome"),
        (loop("0.5"), None, "real number"),
        (loop(1j), None, "real number"),
    ],
)
def test_wrong_types_are_named(graph, instruments, message):
    with pytest.raises(TypeError, match=message):
        check_identifiability(graph, instruments)


def test_the_callers_graph_is_left_alone():
    graph = paper_graph()
    before = copy.deepcopy(graph)
    for member in check_identifiability(graph, {"Y1": "I1"}).members():
        member.nodes["Y1"]["colour"] = "red"
        member.clear_edges()
    assert nx.utils.graphs_equal(graph, before)


def test_an_instrument_with_two_children_identifies_nothing():
    graph = paper_graph()
    graph.add_edge("I1", "Y4", weight=0.2)
    check = check_identifiability(graph, {"Y1": "I1"})
    assert (check.sufficient, check.identified, list(check.remaining())) == (False, False, [])
    assert "it affects Y1 and Y4, so it identifies nothing" in str(check)


def test_a_contradiction_off_the_cycles_leaves_no_member():
    check = check_identifiability(weighted(("a", "b", 1), ("x", "b", 1)), {"a": "x"})
    assert (check.sufficient, check.identified, list(check.remaining())) == (True, False, [])


@pytest.mark.parametrize("instrument", ["I1", ("Y1", 1)])
def test_an_instrument_without_effect_identifies_nothing(instrument):
    graph = paper_graph()
    graph["I1"]["Y1"]["weight"] = 0
    check = check_identifiability(graph, {"Y1": instrument})
    assert (check.sufficient, check.identified, len(list(check.remaining()))) == (False, False, 2)
    assert "no effect of it is established" in str(check)


def test_instruments_may_affect_each_other_and_lack_weights():
    graph = paper_graph()
    graph.add_edges_from([("I2", "I4"), ("I4", "I2"), ("z", "Y2")])
    check = check_identifiability(graph, {"Y2": ["I2", "z"], "Y4": "I4"})
    assert (check.class_size, check.sufficient, check.identified) == (3, True, True)


def test_a_multigraph_is_keyed_by_lag():
    graph = nx.MultiDiGraph()
    graph.add_nodes_from("ab", kind="outcome")
    graph.add_edges_from([("a", "b", 0, {"weight": 2.0}), ("b", "a", 0, {"weight": 0.25})])
    graph.add_edges_from([("a", "a", 1, {"weight": 0.5}), ("a", "b", 2, {"weight": 0.1})])
    check = check_identifiability(graph, {"a": ("a", 1)})
    _, twin = check.members()
    assert check.sufficient
    assert weights(twin) == {("b", "a"): 0.5, ("a", "b"): 4, (("a", 1), "b"): -2, (("a", 2), "a"): -0.05}


def test_an_undecided_edge_withholds_the_verdict():
    graph = nx.DiGraph([("a", "b", {"weight": 1.0, "undecided": True})])
    check = check_identifiability(graph)
    assert (check.identified, check.doubts) == (False, ["The direction of a -> b is undecided."])


@pytest.mark.parametrize("gain", [1, -1, -1 + 1e-15, 1 + 1e-15, 1 - 1e-12])
def test_a_loop_on_the_boundary_has_no_stable_member(gain):
    check = check_identifiability(loop(gain))
    assert [member.graph["stable"] for member in check.members()] == [False, False]
    assert not check.identified


def test_a_loop_just_inside_the_boundary_is_identified():
    assert check_identifiability(loop(-1 + 1e-6)).identified


@pytest.mark.parametrize(("gain", "identified"), [(-1.33, True), (-4 / 3, False), (-1.34, False)])
def test_a_twin_on_the_boundary_is_not_ruled_out(gain, identified):
    # With loop gains g and h, reversing g's loop gives the eigenvalues z^3 - z / g + h / g = 0.
    # At g = -4/3 and h = 2/3, two of them lie on the unit circle.
    graph = weighted(("a", "b", 1), ("b", "a", gain), ("a", "c", 1), ("c", "a", 2 / 3))
    check = check_identifiability(graph)
    assert check.identified == identified
    assert ("spectral radius of 1" in str(check)) == (gain == -4 / 3)


@pytest.mark.parametrize(("gain", "stable"), [(-3, [True, False, False]), (-2, [False, False, False])])
def test_loops_that_cancel_exactly_still_count(gain, stable):
    # Gains that sum to 0 leave no feedback at all. Gains that sum to 1 make every member singular.
    check = check_identifiability(weighted(("a", "b", 1), ("b", "a", 3), ("a", "c", 1), ("c", "a", gain)))
    assert [member.graph["stable"] for member in check.members()] == stable
    assert (check.sufficient, check.identified) == (False, any(stable))


def test_an_unstable_graph_points_to_its_stable_twin():
    check = check_identifiability(loop(4.0))
    assert weights(next(check.remaining())) == {("b", "a"): 1.0, ("a", "b"): 0.25}
    assert check.sentences()[0] == "Another graph is identified, not this one."
    assert "It is not stable: its spectral radius is 2." in check.sentences()


def test_a_long_badly_scaled_cycle():
    sizes = [4.0] * 150 + [0.249] * 150
    graph = weighted(*[(node, (node + 1) % 300, size) for node, size in enumerate(sizes)])
    check = check_identifiability(graph)
    assert check.spectral_radius == pytest.approx(math.sqrt(4 * 0.249))
    assert (check.class_size, check.identified) == (2, True)


def test_many_separate_cycles_are_not_multiplied_out():
    check = check_identifiability(nx.disjoint_union_all([loop(0.5)] * 1200))
    assert (check.class_size, check.identified, len(check.instruments_needed)) == (2**1200, True, 1200)
    assert len(list(islice(check.members(), 3))) == 3
    assert "one of about 1.72e+361" in str(check)


def test_large_classes_are_counted_exactly():
    assert check_identifiability(nx.complete_graph(13, nx.DiGraph)).class_size == math.factorial(13)
    # A two-way chain's members are its ways to pair neighbours: a Fibonacci number.
    assert check_identifiability(nx.path_graph(79).to_directed()).class_size == 23416728348467685


def test_a_dense_component_is_refused_or_bounded():
    graph = nx.complete_graph(60, nx.DiGraph)
    nx.set_edge_attributes(graph, 0.01, "weight")
    assert check_identifiability(graph).identified  # Effects this weak need no search.
    nx.set_edge_attributes(graph, {(a, b): 0.02 if a < b else -0.02 for a, b in graph.edges}, "weight")
    check = check_identifiability(graph)
    assert (check.sufficient, check.identified, check.remaining_count.exact) == (False, False, False)
    assert (len(check.instruments_needed), check.instruments_needed_is_smallest) == (59, True)
    assert "one of at least 1e+81" in str(check)
    assert "too many members to test" in str(check)
    with pytest.raises(SearchLimitError, match="too entangled"):
        _ = check.class_size
    with pytest.raises(SearchLimitError, match="tested for stability"):
        list(check.remaining())

    graph.add_edges_from((f"x{node}", node) for node in range(59))
    assert check_identifiability(graph, {node: f"x{node}" for node in range(59)}).identified


def test_a_search_cut_short_still_covers_every_cycle(monkeypatch):
    monkeypatch.setattr(feedback_set, "SEARCH_STEPS", 10)
    graph = nx.gnp_random_graph(30, 0.3, seed=0, directed=True)
    check = check_identifiability(graph)
    assert not check.instruments_needed_is_smallest
    assert nx.is_directed_acyclic_graph(graph.subgraph(set(graph) - check.instruments_needed))


def test_a_component_past_the_limit_still_gets_sufficiency():
    check = check_identifiability(nx.cycle_graph(2001, nx.DiGraph))
    assert not check.sufficient
    with pytest.raises(SearchLimitError, match="at most 2,000"):
        _ = check.identified


def test_graphs_without_edges():
    for graph in (nx.DiGraph(), nx.empty_graph(3, nx.DiGraph)):
        check = check_identifiability(graph)
        assert (check.class_size, check.identified, check.instruments_needed) == (1, True, set())


def test_block_graphs():
    turn = np.array([[0.0, -1.0], [1.0, 0.0]])
    graph = weighted(("a", "b", 3 * turn), ("b", "a", 0.12 * turn), ("b", "c", np.ones((3, 2))))
    check = check_identifiability(graph)
    assert (check.cycles_disjoint, check.stable, check.identified) == (True, True, True)
    assert check.spectral_radius == pytest.approx(0.6)

    graph["b"]["a"]["weight"] = 0.5 * turn
    assert not check_identifiability(graph).identified
    assert "not stable" in str(check_identifiability(graph))


def test_block_cycles_that_share_one_node_are_not_guaranteed():
    edges = [("a", "b", 1), ("b", "a", -2), ("a", "c", 1), ("c", "a", 1.05)]
    assert len(list(check_identifiability(weighted(*edges)).remaining())) == 2
    check = check_identifiability(weighted(*[(*pair, gain * np.eye(2)) for *pair, gain in edges]))
    assert (check.entangled, check.stable, check.identified) == ([["a", "b", "c"]], True, False)


def test_strengths_do_not_pass_for_weights():
    graph = loop(0.5)
    graph.graph["signed"] = False
    check = check_identifiability(graph)
    assert (check.cycles_disjoint, check.stable, check.identified) == (True, None, False)


@pytest.mark.parametrize(
    ("second", "instruments", "message"),
    [
        (0.5, None, "no block as its weight"),
        (np.ones((3, 2)), None, "gives 'a' 3 scores"),
        (np.full((2, 2), np.nan), None, "not finite"),
        (np.eye(2), {"a": "b"}, "no use of instruments"),
    ],
)
def test_bad_block_graphs_are_named(second, instruments, message):
    with pytest.raises(ValueError, match=message):
        check_identifiability(weighted(("a", "b", np.eye(2)), ("b", "a", second)), instruments)
