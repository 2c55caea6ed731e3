"""The checker against every row permutation and every set of outcomes, on small random graphs."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pymc_dcg.identifiability import check_identifiability
from pymc_dcg.identifiability.draws import disjoint_share, group_by_class, identified_share
from pymc_dcg.identifiability.matchings import count_matchings, fewest_matchings, matchings

SEEDS = st.integers(0, 2**32 - 1)
repeatable = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def random_effects(rng, size):
    present = (rng.random((size, size)) < rng.uniform(0.1, 0.6)) & ~np.eye(size, dtype=bool)
    return present * rng.normal(0, rng.uniform(0.3, 1.5), (size, size))


def every_matching(pattern):
    orders = np.array(list(permutations(range(len(pattern)))))
    return orders[pattern[orders, np.arange(len(pattern))].all(axis=1)]


def every_member(effects):
    """Yield each member's coefficients and stability. Columns past the outcomes are instruments."""
    size = len(effects)
    unmixing = np.eye(*effects.shape) - effects
    for order in every_matching(unmixing[:, :size] != 0):
        member = np.eye(*effects.shape) - unmixing[order] / unmixing[order].diagonal()[:, None]
        yield member, np.abs(np.linalg.eigvals(member[:, :size])).max() < 1


def assert_same_members(found, expected, shape):
    def in_order(members):
        return sorted(members, key=lambda member: member[0].round(6).tolist())

    nodes = range(shape[1])
    found = [(nx.to_numpy_array(g, nodes).T[: shape[0]], g.graph["stable"]) for g in found]
    for (weights, stable), (true_weights, truly) in zip(in_order(found), in_order(expected), strict=True):
        np.testing.assert_allclose(weights, true_weights)
        assert stable == truly


def fewest_to_cover(effects, covered):
    size = len(effects)
    moved = every_matching(effects + np.eye(size) != 0)[1:] != np.arange(size)
    return next(
        count
        for count in range(size)
        for extra in combinations(range(size), count)
        if moved[:, [*covered, *extra]].any(axis=1).all()
    )


@repeatable
@given(st.integers(2, 7), SEEDS)
def test_class_instruments_and_advice(size, seed):
    rng = np.random.default_rng(seed)
    # Each outcome has an instrument, of which a few are declared.
    effects = np.hstack([random_effects(rng, size), np.diag(rng.uniform(0.5, 1, size))])
    declared = np.flatnonzero(rng.random(size) < 0.2).tolist()
    graph = nx.DiGraph(np.vstack([effects, np.zeros_like(effects)]).T)
    check = check_identifiability(graph, {node: size + node for node in declared})

    members = list(every_member(effects))
    agreeing = [(b, stable) for b, stable in members if all(b[node, size + node] for node in declared)]
    remaining = [(b, stable) for b, stable in agreeing if stable]
    assert check.class_size == len(members)
    assert_same_members(check.members(), members, effects.shape)
    assert_same_members(check.remaining(), remaining, effects.shape)
    assert check.sufficient == (len(agreeing) == 1)
    assert check.identified == (len(remaining) == 1)
    shared = np.argwhere(np.all([b != 0 for b, _ in remaining], axis=0)).tolist() if remaining else []
    assert sorted([effect, cause] for cause, effect in check.agreed_edges) == shared

    assert len(check.instruments_needed) == fewest_to_cover(effects[:, :size], declared)
    advised = {node: size + node for node in [*declared, *check.instruments_needed]}
    assert check_identifiability(graph, advised).sufficient
    assert ("would cover every cycle" in str(check)) != check.sufficient


@repeatable
@given(st.integers(2, 7), SEEDS)
def test_matchings_of_any_pattern(size, seed):
    pattern = np.random.default_rng(seed).random((size, size)) < 0.55
    assert sorted(matchings(pattern)) == list(map(tuple, every_matching(pattern).tolist()))
    np.fill_diagonal(pattern, True)
    assert count_matchings(pattern) == len(every_matching(pattern))
    if nx.is_strongly_connected(nx.DiGraph(pattern)):
        assert fewest_matchings(pattern) <= count_matchings(pattern)


def test_smallest_sets_in_graphs_that_need_branching():
    for seed in range(25):
        graph = nx.gnp_random_graph(11, 0.45, seed=seed, directed=True)
        needed = check_identifiability(graph).instruments_needed
        assert nx.is_directed_acyclic_graph(graph.subgraph(set(graph) - needed))
        one_more = combinations(graph, len(graph) - len(needed) + 1)
        assert not any(nx.is_directed_acyclic_graph(graph.subgraph(spared)) for spared in one_more)


def test_shares_over_draws():
    rng = np.random.default_rng(3)
    draws = np.array([random_effects(rng, 5) for _ in range(400)])
    stability = [[stable for _, stable in every_member(effects)] for effects in draws]
    expected = np.mean([flags[0] and sum(flags) == 1 for flags in stability])
    assert any(flags[0] and sum(flags) > 1 for flags in stability)
    assert identified_share(draws, lambda draw: np.ones((5, 5), dtype=bool)) == (expected, 0.0, 400)

    on_cycles = [[node for cycle in nx.simple_cycles(nx.DiGraph(b)) for node in cycle] for b in draws]
    assert disjoint_share(draws != 0) == np.mean([len(nodes) == len(set(nodes)) for nodes in on_cycles])


def test_graphs_are_grouped_exactly_by_class():
    rng = np.random.default_rng(4)
    draws = np.array([np.hstack([random_effects(rng, 3), rng.random((3, 1)) < 0.3]) for _ in range(600)])
    groups = group_by_class(draws != 0)
    seen = {(effects != 0).tobytes() for effects in draws}
    assert sum(count for group in groups for _, count in group) == 600
    assert max(map(len, groups)) > 1
    for group in groups:
        members = {(member != 0).tobytes() for member, _ in every_member(draws[group[0][0]])}
        assert {(draws[draw] != 0).tobytes() for draw, _ in group} == members & seen
