import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from wold_index.descriptors import Descriptors
from wold_index.features.mrsar import measure
from wold_index.ranking.mrsar import derive_rows, distances, log_covariance


@pytest.fixture(scope="module")
def items():
    """Textures of many grains, then flat, striped and nearly empty regions."""
    rng = np.random.default_rng(0)
    noise = [gaussian_filter(rng.normal(size=(96, 96)), rng.uniform(0, 2, 2)) for _ in range(70)]
    y, x = np.mgrid[:96, :96]
    odd = [0 * x, 255 * (x // 3 % 2), 255 * ((x == 40) & (y == 9))]
    regions = np.array([*(np.rint(128 + 25 * n) for n in noise), *odd], np.float32)
    return Descriptors(measure(regions))


def relative_covariance(items):
    unit = np.where(np.arange(15) % 5 == 4, items.mrsar_mean, 1).astype(float)
    return items.mrsar_cov / unit[:, :, None] / unit[:, None, :]


def mahalanobis(delta, covariance):
    return np.sqrt(np.sum(delta * np.linalg.solve(covariance, delta[..., None])[..., 0], axis=1))


@pytest.mark.parametrize("query", [0, 41, -3, -2])
def test_the_papers_distance_uses_the_querys_covariance(items, query):
    rows = derive_rows(items.mrsar_mean, items.mrsar_factor)
    expected = mahalanobis(items.mrsar_mean - items.mrsar_mean[query], items.mrsar_cov[query])
    np.testing.assert_allclose(distances(rows[query], rows, paper=True), expected, rtol=2e-3)


@pytest.mark.parametrize("query", [0, 41, -3, -2])
def test_the_default_distance_uses_both_covariances(items, query):
    rows = derive_rows(items.mrsar_mean, items.mrsar_factor)
    means = items.mrsar_mean.astype(float)
    means[:, 4::5] = np.log(means[:, 4::5])
    delta, covariance = means - means[query], relative_covariance(items)
    expected = mahalanobis(delta, covariance[query]) + mahalanobis(delta, covariance)
    found = distances(rows[query], rows)
    np.testing.assert_allclose(found, expected, rtol=2e-3)
    assert found[query] == 0


def test_a_distance_does_not_depend_on_the_other_candidates(items):
    rows = derive_rows(items.mrsar_mean, items.mrsar_factor)
    together = distances(rows[0], rows)
    np.testing.assert_array_equal(distances(rows[0], rows[::-3]), together[::-3])
    assert [distances(rows[0], rows[i : i + 1])[0] for i in range(len(rows))] == list(together)
    assert distances(rows[0], rows[:0]).shape == (0,)


def test_log_covariance_matches_the_eigendecomposition(items):
    values, vectors = np.linalg.eigh(relative_covariance(items))
    logarithm = vectors * np.log(values)[:, None, :] @ vectors.transpose(0, 2, 1)
    row, column = np.tril_indices(15)
    expected = logarithm[:, row, column] * np.where(row == column, 1, np.sqrt(2))
    np.testing.assert_allclose(log_covariance(items.mrsar_factor), expected, atol=1e-3)
