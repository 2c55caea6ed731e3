"""The small kernels against numpy and scipy."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from pymc_dcg.inference.kernels.linear import gram, project, square_root_rows
from pymc_dcg.inference.kernels.noise import LAPLACE, MIXTURE, Noise, log_density
from pymc_dcg.inference.kernels.noise_updates import draw_weights
from pymc_dcg.inference.kernels.stability import is_stable, shock_response

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
COMPONENTS = np.array([[0.7, 0.3], [-0.2, 1.0], [0.1, 2.0]])


def noise(family):
    return Noise(family, np.array([0.5, 0, 0]), COMPONENTS, np.zeros(4), np.zeros((3, 4)))


@seeded
@given(st.integers(0, 10**6), st.integers(1, 9), st.sampled_from([0.3, 0.99, 0.999999, 1.000001, 1.01, 3]))
def test_stability_and_responses_agree_with_numpy(seed, size, radius):
    rng = np.random.default_rng(seed)
    effects = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.4) * ~np.eye(size, dtype=bool)
    cyclic = np.linalg.matrix_power(effects != 0, size).any()
    effects *= radius / np.abs(np.linalg.eigvals(effects)).max() if cyclic else 5
    assert is_stable(effects) == (radius < 1 or not cyclic)
    if abs(radius - 1) > 1e-3:
        np.testing.assert_allclose(
            shock_response(effects, 0), np.linalg.inv(np.eye(size) - effects)[:, 0], atol=1e-7
        )


@seeded
@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 700))
def test_products_agree_with_numpy(seed, size, count):
    rng = np.random.default_rng(seed)
    z, weight, columns = rng.normal(size=(9, count)), rng.random(count), rng.permutation(9)[:size].copy()
    np.testing.assert_allclose(gram(z, columns, weight), z[columns] * weight @ z[columns].T, atol=1e-10)
    np.testing.assert_allclose(project(z, columns, weight), z[columns] @ weight, atol=1e-10)


def test_square_root_rows_keep_the_products_of_collinear_rows():
    z = np.random.default_rng(0).normal(size=(5, 300))
    z[2] = z[0] - z[1]
    root = square_root_rows(z)
    np.testing.assert_allclose(root @ root.T, z @ z.T, atol=1e-8)


def test_the_mixture_density_holds_far_into_the_tails():
    errors = np.concatenate([np.linspace(-3, 3, 500), [-1e4, 80]])
    weight, loc, spread = COMPONENTS
    expected = special.logsumexp(
        np.log(weight) + stats.norm.logpdf(errors[:, None], loc / 2, spread / 2), axis=1
    )
    np.testing.assert_allclose(log_density(noise(MIXTURE), errors, errors.copy()), expected.sum(), rtol=1e-13)


def test_laplace_precisions_are_inverse_gaussian_even_for_tiny_errors():
    for size in (1.0, 1e-9):
        precision, spare = np.empty((2, 4000))
        draw_weights(noise(LAPLACE), np.full(4000, size), precision, spare, np.random.default_rng(1))
        assert stats.kstest(precision, stats.invgauss(0.5 / size, scale=4).cdf).pvalue > 0.001
