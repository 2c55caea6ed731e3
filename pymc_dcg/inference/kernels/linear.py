"""Linear algebra for a few long rows and for small matrices, where LAPACK's overhead would dominate.

A design ``z`` holds one regressor in each row and one observation in each column.
"""

import numpy as np
from numpy.typing import NDArray

from pymc_dcg.inference.kernels.jit import kernel, vector_kernel

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]

_BLOCK = 256  # observations at a time, so that the rows in use stay in the processor's fastest cache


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
def project(z: Floats, columns: Ints, vector: Floats) -> Floats:
    """Return ``z[columns] @ vector``."""
    out, last = np.empty(len(columns) + 2), len(columns) - 1
    for a in range(0, len(columns), 3):  # three at once share each load of the vector
        z0, z1, z2 = z[columns[a]], z[columns[min(a + 1, last)]], z[columns[min(a + 2, last)]]
        sum0 = sum1 = sum2 = 0.0
        for i in range(len(vector)):
            sum0 += vector[i] * z0[i]
            sum1 += vector[i] * z1[i]
            sum2 += vector[i] * z2[i]
        out[a], out[a + 1], out[a + 2] = sum0, sum1, sum2
    return out[: len(columns)]


@vector_kernel
def gram(z: Floats, columns: Ints, weight: Floats) -> Floats:
    """Return ``(z[columns] * weight) @ z[columns].T``; an empty ``weight`` stands for ones.

    Sums are taken in tiles of three by three, which is as many as stay in the processor's registers.
    """
    size, count, last = len(columns), z.shape[1], len(columns) - 1
    sums, left, ones = np.zeros((size + 2, size + 2)), np.empty((3, _BLOCK)), np.ones(_BLOCK)
    for start in range(0, count, _BLOCK):
        stop = min(count, start + _BLOCK)
        part = weight[start:stop] if len(weight) else ones[: stop - start]
        for a in range(0, size, 3):
            for k in range(3):
                row = z[columns[min(a + k, last)], start:stop]
                for i in range(len(part)):
                    left[k, i] = row[i] * part[i]
            for b in range(0, a + 1, 3):
                z0, z1 = z[columns[b], start:stop], z[columns[min(b + 1, last)], start:stop]
                z2 = z[columns[min(b + 2, last)], start:stop]
                s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
                for i in range(len(part)):
                    s00, s01, s02 = (
                        s00 + left[0, i] * z0[i],
                        s01 + left[0, i] * z1[i],
                        s02 + left[0, i] * z2[i],
                    )
                    s10, s11, s12 = (
                        s10 + left[1, i] * z0[i],
                        s11 + left[1, i] * z1[i],
                        s12 + left[1, i] * z2[i],
                    )
                    s20, s21, s22 = (
                        s20 + left[2, i] * z0[i],
                        s21 + left[2, i] * z1[i],
                        s22 + left[2, i] * z2[i],
                    )
                for k, value in enumerate((s00, s01, s02, s10, s11, s12, s20, s21, s22)):
                    sums[a + k // 3, b + k % 3] += value
    out = np.empty((size, size))
    for a in range(size):
        for b in range(a + 1):
            out[a, b] = out[b, a] = sums[a, b]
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
            # A pivot lost to rounding is kept at rounding's size, or later rows would overflow.
            matrix[a, b] = rest / matrix[b, b] if b < a else np.sqrt(max(rest, 1e-14 * matrix[a, a], 1e-300))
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


@vector_kernel
def inverse_from_factor(factor: Floats, size: int) -> Floats:
    """The inverse of the matrix whose Cholesky factor is the leading lower triangle of ``factor``."""
    inverse = np.empty((size, size))
    for a in range(size - 1, -1, -1):
        for b in range(size - 1, a - 1, -1):
            rest = 1 / factor[a, a] if a == b else 0.0
            for c in range(a + 1, size):
                rest -= factor[c, a] * inverse[b, c]
            inverse[a, b] = inverse[b, a] = rest / factor[a, a]
    return inverse


@kernel
def square_root_rows(z: Floats) -> Floats:
    """A square matrix whose rows have the same products with each other as those of ``z``."""
    root = gram(z, np.arange(len(z)), z[0, :0])
    for a in range(len(z)):
        root[a, a] *= 1 + 1e-13  # rows may be collinear
    cholesky(root, len(z))
    for a in range(len(z)):
        root[a, a + 1 :].fill(0.0)
    return root


@kernel
def positions(flags: Flags) -> Ints:
    """``np.flatnonzero``, in a form that compiles quickly."""
    found, count = np.empty(len(flags), np.int64), 0
    for j in range(len(flags)):
        if flags[j]:
            found[count] = j
            count += 1
    return found[:count]
