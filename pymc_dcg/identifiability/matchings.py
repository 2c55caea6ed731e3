"""List and count the row permutations that a pattern admits: its perfect matchings.

A pattern is a square boolean array that is true where a row may take a column's place. A matching
is a tuple that gives, for each column, the row in its place. Sets of rows are the bits of an int.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import networkx as nx
import numpy as np

type Matching = tuple[int, ...]

COUNTING_STEPS = 3_000_000


def bit_sets(pattern: np.ndarray) -> list[int]:
    """Return the true columns of each row as the bits of an int."""
    return [int.from_bytes(row, "little") for row in np.packbits(pattern, axis=1, bitorder="little")]


def bits_of(bit_set: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, highest first."""
    while bit_set:
        position = bit_set.bit_length() - 1
        yield position
        bit_set ^= 1 << position


def matchings(pattern: np.ndarray) -> Iterator[Matching]:
    """Yield each perfect matching once, the identity first if it is one.

    Two matchings differ by cycles of swaps. Finding one such cycle splits the rest into those that
    keep one of its entries and those that lack it, so no search runs into a dead end.
    """
    first = _first_matching(pattern)
    if first is None:
        return
    yield first
    pending = [(bit_sets(pattern.T), first)]
    while pending:
        options, current = pending.pop()
        cycle = _swap_cycle(options, current)
        if not cycle:
            continue
        swapped = list(current)
        for column, following in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
            swapped[column] = current[following]
        yield tuple(swapped)
        column = cycle[0]
        keeping, lacking = options.copy(), options.copy()
        keeping[column] = 1 << current[column]
        lacking[column] ^= keeping[column]
        pending += [(lacking, tuple(swapped)), (keeping, current)]


def _first_matching(pattern: np.ndarray) -> Matching | None:
    size = len(pattern)
    if pattern.diagonal().all():
        return tuple(range(size))
    links = nx.empty_graph(2 * size)
    links.add_edges_from((row, size + column) for row, column in np.argwhere(pattern).tolist())
    partner = nx.bipartite.maximum_matching(links, top_nodes=range(size))
    return tuple(partner[size + column] for column in range(size)) if len(partner) == 2 * size else None


def _swap_cycle(options: list[int], matching: Matching) -> list[int]:
    """Return columns of which each could take the next one's row, or none if no such cycle exists."""
    column_of = dict(zip(matching, range(len(matching)), strict=True))
    live = (1 << len(matching)) - 1
    while live:
        path = [live.bit_length() - 1]
        on_path = 1 << path[0]
        while path:
            row = path[-1]
            onward = options[column_of[row]] & live & ~(1 << row)
            if closing := onward & on_path:
                return [column_of[step] for step in path[path.index(closing.bit_length() - 1) :]]
            if onward:
                path.append(onward.bit_length() - 1)
                on_path |= 1 << path[-1]
            else:
                live ^= 1 << row
                on_path ^= 1 << path.pop()
    return []


def count_matchings(pattern: np.ndarray) -> int | None:
    """Return the permanent of a pattern, or None if that takes more than ``COUNTING_STEPS``.

    Rows are placed in turn, and partial matchings that fill the same columns are counted together.
    In a banded order few columns are open at once, so long sparse patterns are cheap.
    """
    order = list(nx.utils.reverse_cuthill_mckee_ordering(nx.Graph(np.argwhere(pattern).tolist())))
    rows = bit_sets(pattern[np.ix_(order, order)])
    reachable_later = [0] * len(rows)
    for index in range(len(rows) - 1, 0, -1):
        reachable_later[index - 1] = reachable_later[index] | rows[index]

    every_column = (1 << len(rows)) - 1
    ways, steps = {0: 1}, 0
    for row, reachable in zip(rows, reachable_later, strict=True):
        # Wider sets cost more to hash and compare, so a step on them counts for more.
        steps += len(ways) * row.bit_count() * (1 + len(rows) // 60)
        if steps > COUNTING_STEPS:
            return None
        columns = [1 << column for column in bits_of(row)]
        extended: defaultdict[int, int] = defaultdict(int)
        for filled, count in ways.items():
            for column in columns:
                if not filled & column and filled | column | reachable == every_column:
                    extended[filled | column] += count
        ways = extended
    return ways[every_column]


def fewest_matchings(pattern: np.ndarray) -> int:
    """Return a lower bound on the permanent of a strongly connected pattern with a full diagonal.

    It is the larger of the number of independent cycles plus the identity, and Hall's bound: the
    factorial of the smallest number of entries in a row.
    """
    entries = pattern.sum(axis=1)
    return max(int(entries.sum()) - 2 * len(pattern) + 2, math.factorial(int(entries.min())))
