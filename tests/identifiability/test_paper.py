"""Figures 2 to 4 and Remarks 10 to 12 of the longitudinal paper, with coefficients worked out by hand."""

import pytest

from pymc_dcg.identifiability import check_identifiability
from tests.identifiability.graph_cases import paper_graph, weights

G1, G2, G3 = [], [("Y1", "Y2", "Y3")], [("Y1", "Y4", "Y3")]


def reversals(members):
    return sorted(member.graph["reversed_cycles"] for member in members)


def test_class_of_three_with_one_unstable():
    check = check_identifiability(paper_graph())
    members = sorted(check.members(), key=lambda member: member.graph["reversed_cycles"])
    assert check.class_size == 3
    assert reversals(members) == [G1, G2, G3]
    assert [member.graph["stable"] for member in members] == [True, True, False]
    assert weights(next(check.members())) == weights(paper_graph())
    assert weights(members[1]) == pytest.approx(
        {
            ("Y2", "Y1"): 1 / 1.05,
            ("Y3", "Y2"): 1.0,
            ("Y1", "Y3"): -1 / 0.95,
            ("Y1", "Y4"): -0.1,
            ("Y4", "Y2"): -1.0,
            ("I1", "Y3"): 0.5 / 0.95,
            ("I2", "Y1"): -0.5 / 1.05,
            ("I4", "Y4"): 0.5,
        }
    )
    assert {("Y2", "Y4"), ("I1", "Y3"), ("I4", "Y1")} <= set(members[2].edges)


@pytest.mark.parametrize(
    ("declared", "sufficient", "remaining", "without_weights"),
    [
        ("", False, [G1, G2], [G1, G2, G3]),
        ("1", True, [G1], [G1]),
        ("24", True, [G1], [G1]),
        ("2", False, [G1], [G1, G3]),
        ("4", False, [G1, G2], [G1, G2]),
    ],
)
def test_what_each_set_of_instruments_leaves(declared, sufficient, remaining, without_weights):
    instruments = {f"Y{index}": f"I{index}" for index in declared}
    graph = paper_graph()
    check = check_identifiability(graph, instruments)
    assert (check.sufficient, check.identified) == (sufficient, len(remaining) == 1)
    assert reversals(check.remaining()) == remaining

    bare = check_identifiability(type(graph)(list(graph.edges)), instruments)
    assert (bare.sufficient, bare.identified) == (sufficient, len(without_weights) == 1)
    assert reversals(bare.remaining()) == without_weights
    assert {member.graph["stable"] for member in bare.members()} == {None}


def test_an_instrument_said_to_belong_to_another_outcome_excludes_the_graph():
    check = check_identifiability(paper_graph(), {"Y3": "I1"})
    assert reversals(check.remaining()) == [G2]
    assert not check.sufficient
    assert not check.identified
    assert "I1 is declared an instrument for Y3, but it affects Y1" in str(check)
    assert "it is another graph: it reverses Y1 -> Y2 -> Y3 -> Y1" in str(check)


def test_advice_where_the_instruments_fall_short():
    check = check_identifiability(paper_graph(), {"Y4": "I4"})
    assert list(check.uncovered_cycles()) == G2
    assert set(check.agreed_edges) == {("Y1", "Y4"), ("I4", "Y4")}
    assert check.candidates == {"Y1": ["I1"], "Y2": ["I2"]}
    assert check.instruments_needed in ({"Y1"}, {"Y2"})
    assert str(check).splitlines()[:5] == [
        "Not shown to be identified.",
        "This graph is one of 3 that give the same distribution.",
        "No valid declared instrument covers Y1 -> Y2 -> Y3 -> Y1.",
        "After stability and prior knowledge, 2 members remain.",
        "They all have Y1 -> Y4 and I4 -> Y4, though not always with the same weight.",
    ]


def test_the_smallest_set_prefers_an_outcome_that_has_a_candidate():
    graph = paper_graph()
    assert check_identifiability(graph).instruments_needed == {"Y1"}
    graph.remove_node("I1")
    graph.add_edge(("Y3", 1), "Y3", weight=0.3)
    assert check_identifiability(graph).instruments_needed == {"Y3"}
