"""The ICA equivalence class of a graph, and what instruments and stability leave of it."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from pymc_dcg.identifiability.component import Component, Count
from pymc_dcg.identifiability.feedback_set import smallest_feedback_set
from pymc_dcg.identifiability.graphs import cyclic_components, read_graph
from pymc_dcg.identifiability.instruments import Instrument, find_outcomes, read_declarations
from pymc_dcg.identifiability.matchings import COUNTING_STEPS, Matching
from pymc_dcg.identifiability.members import build_member, combinations, equation

LARGEST_COMPONENT = 2_000


class SearchLimitError(ValueError):
    """A count or a search would pass its limit, so no exact answer can be given."""


class EquivalenceClass:
    """The graphs that give the same distribution as one graph. Each answer is computed on first use.

    Attributes
    ----------
    graph : networkx.DiGraph
        The graph as it was read, with a lagged cause as the node ``(name, lag)``.
    outcomes : list
        Its nodes other than lags, covariates and instruments.
    instruments : list of Instrument
        Each declared instrument, with its ``status``: valid, contradicted or unsupported.
    """

    def __init__(self, graph: nx.DiGraph, instruments: Mapping[Any, Any] | None = None) -> None:
        self.graph = read_graph(graph)
        declared = read_declarations(instruments)
        self.outcomes = find_outcomes(self.graph, declared)
        self._system = self._induced(self.outcomes)
        self.instruments = [
            Instrument(outcome, node, self._instrument_children(node)) for outcome, node in declared
        ]
        self._cycles = cyclic_components(self._system)
        _require_all_weights_or_none(self._system, self._cycles)

    def _induced(self, nodes: Iterable[Hashable]) -> nx.DiGraph:
        # Unlike a subgraph view, this keeps the nodes in order, so that reports do not vary by run.
        induced = nx.DiGraph()
        induced.add_nodes_from(nodes)
        induced.add_edges_from(edge for edge in self.graph.edges(induced, data=True) if edge[1] in induced)
        return induced

    def _children(self, node: Hashable) -> tuple[Hashable, ...]:
        return tuple(child for child in self.graph.succ.get(node, ()) if child in self._system)

    def _instrument_children(self, node: Hashable) -> tuple[Hashable, ...]:
        return self._children(node)

    def _eligible(self, nodes: Sequence[Hashable]) -> np.ndarray:
        """Return whether knowledge lets the equation of each node (row) become that of each (column)."""
        eligible = np.ones((len(nodes), len(nodes)), dtype=bool)
        for row, node in enumerate(nodes):
            for outcome in self._claims.get(node, ()):
                eligible[row] &= [other == outcome for other in nodes]
        return eligible

    @cached_property
    def _claims(self) -> dict[Hashable, list[Hashable]]:
        """For each equation that holds an instrument, the outcomes to which it is said to belong."""
        claims: dict[Hashable, list[Hashable]] = {}
        for instrument in self.instruments:
            for child in instrument.children:
                claims.setdefault(child, []).append(instrument.outcome)
        return claims

    @cached_property
    def _components(self) -> list[Component]:
        components = []
        for nodes in self._cycles:
            if len(nodes) > LARGEST_COMPONENT:
                raise SearchLimitError(
                    f"{len(nodes):,} outcomes share cycles with {nodes[0]!r}, and the class is examined "
                    f"for at most {LARGEST_COMPONENT:,}. `sufficient` has no such limit."
                )
            effects = nx.to_numpy_array(self._induced(nodes)).T
            components.append(Component(nodes, np.eye(len(nodes)) - effects, self._eligible(nodes)))
        return components

    @cached_property
    def _acyclic_part_agrees(self) -> bool:
        """Whether the equations that lie on no cycle, and so never move, agree with the instruments."""
        movable = set().union(*self._cycles)
        return all(self._eligible([node]).item() for node in self._claims if node not in movable)

    @cached_property
    def weighted(self) -> bool:
        """Whether the weights that decide stability are given."""
        weights = [weight for *_, weight in self._system.edges(data="weight")]
        if self._cycles:
            return self._components[0].weighted
        return not weights or not np.isnan(weights).all()

    @cached_property
    def class_count(self) -> Count:
        """The size of the class as ``value``, which is a lower bound unless ``exact``."""
        return math.prod((component.size for component in self._components), start=Count(1, True))

    @property
    def class_size(self) -> int:
        """The number of members, the graph itself included. Refused where it cannot be counted."""
        if not self.class_count.exact:
            raise SearchLimitError(
                f"The cycles are too entangled to count the class in {COUNTING_STEPS:,} steps. "
                "`class_count` holds a lower bound, and `sufficient` needs no count."
            )
        return self.class_count.value

    def members(self) -> Iterator[nx.DiGraph]:
        """Yield every member of the class, the graph itself first.

        Each has a ``weight`` on its edges where that can be known, and in ``.graph``: ``stable`` and
        ``spectral_radius`` (None without weights), and the ``reversed_cycles`` that lead to it.
        """
        return map(self._member, combinations([component.members for component in self._components]))

    def remaining(self) -> Iterator[nx.DiGraph]:
        """Yield the members that agree with the declared instruments and are not known to be unstable.

        If there are too many to test, it yields those found and then raises ``SearchLimitError``.
        """
        if self.remaining_count != Count(0, True):
            yield from map(self._member, combinations([part.remaining for part in self._components]))
        if self.weighted and not self.remaining_count.exact:
            raise SearchLimitError(
                "The cycles are too entangled for every member to be tested for stability, so more may "
                "remain. Declare instruments to narrow the class, or go through members() yourself."
            )

    def _member(self, orders: Sequence[Matching]) -> nx.DiGraph:
        source: dict[Hashable, Hashable] = {}
        radii = [0.0 if self.weighted else np.nan]
        for component, order in zip(self._components, orders, strict=True):
            source |= {node: component.nodes[row] for node, row in zip(component.nodes, order, strict=True)}
            radii.append(component.radius(order))
        return build_member(self.graph, source, float(np.max(radii)))

    @cached_property
    def spectral_radius(self) -> float | None:
        """The largest modulus of an eigenvalue of the graph's own same-visit effects, given weights."""
        return next(self.members()).graph["spectral_radius"]

    @cached_property
    def remaining_count(self) -> Count:
        """The number of remaining members as ``value``, which is a lower bound unless ``exact``."""
        surveys = (component.survey for component in self._components)
        counts = (Count(len(survey.orders), survey.complete) for survey in surveys)
        return math.prod(counts, start=Count(int(self._acyclic_part_agrees), True))

    @property
    def meets_boundary(self) -> bool:
        """Whether a member is left out only for a spectral radius of 1, to within rounding."""
        return any(component.survey.met_boundary for component in self._components)

    @cached_property
    def agreed_edges(self) -> list[tuple[Hashable, Hashable]]:
        """The (cause, effect) pairs that every remaining member has, though their weights may differ.

        Past the search limit it may miss some, but never holds one that a remaining member lacks.
        """
        if self.remaining_count == Count(0, True):
            return []
        sources = {node: [node] for node in self.outcomes}
        for component in self._components:
            for column, node in enumerate(component.nodes):
                if component.survey.complete:
                    rows = np.unique(component.survey.orders[:, column])
                else:
                    rows = np.flatnonzero(component.pattern[:, column] & component.eligible[:, column])
                sources[node] = [component.nodes[row] for row in rows]
        terms = {node: equation(self.graph, node) for node in self.outcomes}
        return [
            (cause, effect)
            for effect, rows in sources.items()
            for cause in terms[rows[0]]
            if cause != effect and all(cause in terms[row] for row in rows)
        ]

    @cached_property
    def _uncovered(self) -> nx.DiGraph:
        covered = {instrument.outcome for instrument in self.instruments if instrument.status == "valid"}
        return self._induced(node for nodes in self._cycles for node in nodes if node not in covered)

    @cached_property
    def sufficient(self) -> bool:
        """Whether every cycle passes through an outcome with a valid declared instrument."""
        return nx.is_directed_acyclic_graph(self._uncovered)

    def uncovered_cycles(self) -> Iterator[tuple[Hashable, ...]]:
        """Yield each cycle that has no valid declared instrument, from cause to effect."""
        nodes = list(self._uncovered)
        # Whole numbers hash alike in every run, so the cycles come in a repeatable order.
        for cycle in nx.simple_cycles(nx.convert_node_labels_to_integers(self._uncovered)):
            start = cycle.index(min(cycle))
            yield tuple(nodes[index] for index in cycle[start:] + cycle[:start])

    @cached_property
    def candidates(self) -> dict[Hashable, list[Hashable]]:
        """For outcomes on an uncovered cycle, the undeclared lags and covariates that affect them alone.

        These identify nothing: in another member of the class each has another single child.
        """
        declared = {instrument.node for instrument in self.instruments}
        exposed = set().union(*cyclic_components(self._uncovered))
        candidates: dict[Hashable, list[Hashable]] = {}
        for node in filter(self._may_be_outside, self.graph):
            children = self._children(node)
            if node not in declared and len(children) == 1 and children[0] in exposed:
                candidates.setdefault(children[0], []).append(node)
        return candidates

    def _may_be_outside(self, node: Hashable) -> bool:
        """Return whether a node is no outcome, or has no parent and is not marked as an outcome."""
        unmarked = self.graph.nodes[node].get("kind") != "outcome"
        return node not in self._system or (unmarked and not self.graph.in_degree(node))

    @cached_property
    def _feedback_set(self) -> tuple[set[Hashable], bool]:
        return smallest_feedback_set(self._uncovered, preferred=self.candidates)

    @property
    def instruments_needed(self) -> set[Hashable]:
        """Further outcomes whose instruments would make ``sufficient`` true, as few as were found."""
        return set(self._feedback_set[0])

    @property
    def instruments_needed_is_smallest(self) -> bool:
        """Whether no smaller set exists. If False, the search met its limit and the size is a bound."""
        return self._feedback_set[1]


def _require_all_weights_or_none(graph: nx.DiGraph, components: list[list[Hashable]]) -> None:
    label = {node: index for index, nodes in enumerate(components) for node in nodes}
    example = {
        math.isnan(weight): f"{cause!r} -> {effect!r}"
        for cause, effect, weight in graph.edges(label, data="weight")
        if label[cause] == label.get(effect)
    }
    if len(example) == 2:
        raise ValueError(
            f"The edge {example[True]} has no weight, but {example[False]} has one. "
            "Give a weight to all the edges that lie on cycles, or to none."
        )
