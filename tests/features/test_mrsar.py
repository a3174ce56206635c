import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from wold_index.descriptors import Descriptors
from wold_index.features import mrsar
from wold_index.features.autoregression import fit_windows

PRESETS = pytest.mark.parametrize("preset", [mrsar.DEFAULT, mrsar.PAPER], ids=["default", "paper"])


def texture(height, width, seed=0, blur=(0.6, 1.0)):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), blur)
    return np.rint(128 + 25 * noise / noise.std()).clip(0, 255).astype(np.float32)


def least_squares(grey, window, step, distances):
    """(windows, 15), straight from the model's equation."""
    grey, reach, fits = grey.astype(float), max(distances), []
    for y in range(reach, grey.shape[0] - reach - window + 1, step):
        for x in range(reach, grey.shape[1] - reach - window + 1, step):

            def moved(dx, dy, x=x, y=y):
                pixels = grey[y + dy : y + dy + window, x + dx : x + dx + window].ravel()
                return pixels - pixels.mean()

            for d in distances:
                offsets = [(d, 0), (0, d), (d, d), (d, -d)]
                pairs = np.stack([moved(dx, dy) + moved(-dx, -dy) for dx, dy in offsets], axis=1)
                theta, squares = np.linalg.lstsq(pairs, moved(0, 0))[:2]
                fits += [*theta, np.sqrt(squares[0]) / window]
    return np.reshape(fits, (-1, 15))


@pytest.mark.parametrize(
    ("preset", "shape"),
    [(mrsar.DEFAULT, shape) for shape in [(32, 32), (128, 128), (45, 301), (250, 137)]]
    + [(mrsar.PAPER, shape) for shape in [(32, 32), (61, 70), (33, 150)]],
)
def test_mean_and_covariance_match_plain_least_squares(preset, shape):
    grey = texture(*shape)
    fits = least_squares(grey, **preset)
    found = Descriptors(mrsar.measure(grey[None], **preset))
    np.testing.assert_allclose(found.mrsar_mean[0], fits.mean(axis=0), rtol=5e-3, atol=2e-3)

    unit = np.where(np.arange(15) % 5 == 4, fits.mean(axis=0), 1)
    separate = (shape[0] - 8) * (shape[1] - 8) / preset["window"] ** 2
    added = mrsar.LEAST_VARIANCE + mrsar.PRIOR_VARIANCE / separate
    expected = np.cov(fits / unit, rowvar=False, bias=True) + added * np.eye(15)
    relative = found.mrsar_cov[0] / np.outer(unit, unit)
    np.testing.assert_allclose(relative, expected, atol=0.01 * expected.max())


def test_a_faint_texture_beside_a_bright_one_is_fitted_as_well():
    grey = texture(128, 128)
    grey[:, 64:] = 250 + (grey[:, 64:] - 128) / 50
    grey.flags.writeable = False
    fits = fit_windows(grey[:, :-1], 16, 8, np.array([1, 2, 4])).reshape(15, -1).T
    expected = least_squares(grey[:, :-1], **mrsar.DEFAULT)
    np.testing.assert_allclose(fits, expected, rtol=0.05, atol=0.02)


@PRESETS
def test_degenerate_regions_are_finite_and_positive_definite(preset):
    y, x = np.mgrid[:64, :64]
    spot = (x == 30) & (y == 30)
    shapes = [0 * x, 0 * x + 1, x % 2, y // 4 % 2, (x + y) % 2, x > 31, x / 63, spot, ~spot]
    found = Descriptors(mrsar.measure(np.array(shapes, np.float32) * 255, **preset))
    assert np.isfinite(found.mrsar_mean).all()
    assert (found.mrsar_mean[:, 4::5] > 0).all()
    assert np.abs(np.delete(found.mrsar_mean, [4, 9, 14], axis=1)).max() < 2
    assert np.isfinite(np.linalg.cholesky(found.mrsar_cov)).all()


@PRESETS
def test_dim_data_changes_only_the_residuals_scale(preset):
    grey = texture(96, 96)[None]
    bright, dim = mrsar.measure(grey, **preset), mrsar.measure(grey / 257, **preset)
    dim["mrsar_mean"][:, 4::5] *= 257
    np.testing.assert_allclose(dim["mrsar_mean"], bright["mrsar_mean"], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(dim["mrsar_factor"], bright["mrsar_factor"], rtol=2e-3, atol=1e-5)


@PRESETS
def test_a_row_does_not_depend_on_its_batch(preset):
    regions = np.stack([texture(70, 140, seed) for seed in range(5)])
    together, alone = mrsar.measure(regions, **preset), mrsar.measure(regions[3:4], **preset)
    for name, values in alone.items():
        np.testing.assert_array_equal(values[0], together[name][3])
