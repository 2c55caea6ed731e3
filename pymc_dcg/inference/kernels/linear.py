"""Linear algebra for a few long rows and for small matrices, where LAPACK's overhead would dominate.

A design ``z`` holds one regressor in each row and one observation in each column.
"""

import numpy as np
from numpy.typing import NDArray

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]

_BLOCK = 2048  # observations at a time, so that the rows in use stay in the processor's cache


@vector_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@vector_kernel
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@vector_kernel
def copy_into(target: Floats, source: Floats) -> None:
    """``target[:] = source``, which numba would compile slowly and run slowly."""
    for i in range(len(target)):
        target[i] = source[i]


@vector_kernel
def _add_products(z: Floats, columns: Ints, start: int, vector: Floats, out: Floats) -> None:
    stop, done = start + len(vector), 0
    while done + 4 <= len(columns):  # four at once share each load of the vector
        z0, z1 = z[columns[done], start:stop], z[columns[done + 1], start:stop]
        z2, z3 = z[columns[done + 2], start:stop], z[columns[done + 3], start:stop]
        sum0 = sum1 = sum2 = sum3 = 0.0
        for i in range(len(vector)):
            sum0 += vector[i] * z0[i]
            sum1 += vector[i] * z1[i]
            sum2 += vector[i] * z2[i]
            sum3 += vector[i] * z3[i]
        out[done] += sum0
        out[done + 1] += sum1
        out[done + 2] += sum2
        out[done + 3] += sum3
        done += 4
    for a in range(done, len(columns)):
        out[a] += dot(z[columns[a], start:stop], vector)


@kernel
def project(z: Floats, columns: Ints, vector: Floats) -> Floats:
    """Return ``z[columns] @ vector``."""
    out = np.zeros(len(columns))
    _add_products(z, columns, np.int64(0), vector, out)
    return out


@vector_kernel
def gram(z: Floats, columns: Ints, weight: Floats) -> Floats:
    """Return ``(z[columns] * weight) @ z[columns].T``; an empty ``weight`` stands for ones."""
    size, count = len(columns), z.shape[1]
    out, scaled = np.zeros((size, size)), np.empty(min(count, _BLOCK))
    for start in range(0, count, _BLOCK):
        stop = min(count, start + _BLOCK)
        for a in range(size):
            row = z[columns[a], start:stop]
            if len(weight):
                part = weight[start:stop]
                for i in range(len(row)):
                    scaled[i] = row[i] * part[i]
                row = scaled[: len(row)]
            _add_products(z, columns[: a + 1], start, row, out[a])
    for a in range(size):
        for b in range(a):
            out[b, a] = out[a, b]
    return out


@kernel
def fill_errors(z: Floats, coefficients: Floats, q: int, errors: Floats) -> None:
    """Set ``errors`` to ``z[q] - coefficients @ z``, at the cost of the non-zero coefficients only."""
    copy_into(errors, z[q])
    for j in range(len(coefficients)):
        if coefficients[j] != 0:
            add_multiple(errors, -coefficients[j], z[j])


@vector_kernel
def cholesky(matrix: Floats, size: int) -> float:
    """Overwrite the leading lower triangle with its Cholesky factor, and return half the log determinant."""
    half_log_det = 0.0
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= matrix[a, c] * matrix[b, c]
            matrix[a, b] = rest / matrix[b, b] if b < a else np.sqrt(max(rest, 1e-300))
        half_log_det += np.log(matrix[a, a])
    return half_log_det


@vector_kernel
def solve_lower(factor: Floats, vector: Floats) -> None:
    """Overwrite ``vector`` with ``inv(factor) @ vector``."""
    for a in range(len(vector)):
        rest = vector[a]
        for b in range(a):
            rest -= factor[a, b] * vector[b]
        vector[a] = rest / factor[a, a]


@vector_kernel
def solve_upper(factor: Floats, vector: Floats) -> None:
    """Overwrite ``vector`` with ``inv(factor.T) @ vector``."""
    for a in range(len(vector) - 1, -1, -1):
        value = vector[a] = vector[a] / factor[a, a]
        for b in range(a):
            vector[b] -= factor[a, b] * value


@kernel
def positions(flags: Flags) -> Ints:
    """``np.flatnonzero``, in a form that compiles quickly."""
    found, count = np.empty(len(flags), np.int64), 0
    for j in range(len(flags)):
        if flags[j]:
            found[count] = j
            count += 1
    return found[:count]
