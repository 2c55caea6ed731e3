"""The stability test and the Jacobian det(I - B0).

``effects`` has a row per equation; its leading square is B0, and further columns are ignored.
"""

import numpy as np

from pymc_dcg.inference.kernels.jit import kernel
from pymc_dcg.inference.kernels.linear import Floats, Ints, add_multiple, dot, positions


@kernel
def is_stable(effects: Floats) -> bool:
    """Whether the spectral radius of B0 is below one.

    Squares the matrix until a norm below one proves that it is, or a trace above the size that it
    is not, which takes a few products where an eigenvalue routine takes dozens.
    """
    core = _cyclic_core(effects)
    size = len(core)
    power = np.empty((size, size))
    for a in range(size):
        for b in range(size):
            power[a, b] = effects[core[a], core[b]]
    for _ in range(50):
        norm, trace = 0.0, 0.0
        for a in range(size):
            norm += dot(power[a], power[a])
            trace += power[a, a]
        if norm < 1:
            return True
        if abs(trace) >= size or not norm < 1e100:
            return False
        power = np.dot(power, power)
    return False


@kernel
def _cyclic_core(effects: Floats) -> Ints:
    """The nodes left once those with no parent or no child, which add only zero eigenvalues, are gone."""
    size = len(effects)
    left, changed = np.ones(size, np.bool_), True
    while changed:
        changed = False
        for a in range(size):
            if left[a]:
                has_parent = has_child = False
                for b in range(size):
                    has_parent |= left[b] & (effects[a, b] != 0)
                    has_child |= left[b] & (effects[b, a] != 0)
                if not (has_parent and has_child):
                    left[a], changed = False, True
    return positions(left)


@kernel
def shock_response(effects: Floats, q: int) -> Floats:
    """Column ``q`` of inv(I - B0), exactly zero off the descendants of ``q`` and padded to a row's length.

    Changing row ``q`` by ``delta`` multiplies det(I - B0) by ``1 - delta @ response``.
    """
    nodes = _descendants(effects, q)
    size = len(nodes)
    system = np.zeros((size, size + 1))
    for a in range(size):
        for b in range(size):
            system[a, b] = (a == b) - effects[nodes[a], nodes[b]]
    system[0, size] = 1.0
    for a in range(size):  # Gauss-Jordan with partial pivoting, skipping the many zeros
        pivot = a
        for b in range(a + 1, size):
            if abs(system[b, a]) > abs(system[pivot, a]):
                pivot = b
        for c in range(a, size + 1):
            system[a, c], system[pivot, c] = system[pivot, c], system[a, c]
        for b in range(size):
            if b != a and system[b, a] != 0:
                add_multiple(system[b, a:], -system[b, a] / system[a, a], system[a, a:])
    response = np.zeros(effects.shape[1])
    for a in range(size):
        response[nodes[a]] = system[a, size] / system[a, a]
    return response


@kernel
def _descendants(effects: Floats, q: int) -> Ints:
    size = len(effects)
    nodes, seen = np.empty(size, np.int64), np.zeros(size, np.bool_)
    nodes[0], seen[q], found, done = q, True, 1, 0
    while done < found:
        for child in range(size):
            if effects[child, nodes[done]] != 0 and not seen[child]:
                nodes[found], seen[child] = child, True
                found += 1
        done += 1
    return nodes[:found]
