import numpy as np
import pytest

from wold_index.features.spectra import autocovariances, moments, power_spectra, tapered_spectra
from wold_index.features.windows import window_corners, window_starts

SHAPES = [(128, 128), (64, 300), (32, 32), (33, 47), (200, 90), (129, 300), (640, 520)]


def noise(shape, count=2):
    return np.random.default_rng(0).uniform(0, 255, (count, *shape)).astype(np.float32)


def centred_windows(region):
    windows = np.array(
        [region[y : y + 128, x : x + 128] for y, x in window_corners(*region.shape)], float
    )
    return windows - windows.mean(axis=(1, 2), keepdims=True)


@pytest.mark.parametrize("length", [32, 127, 128, 129, 256, 257, 1000])
def test_the_fewest_windows_cover_a_side(length):
    starts = window_starts(length)
    assert len(starts) == -(-length // 128)
    assert (starts[0], starts[-1]) == (0, max(length - 128, 0))
    assert (np.diff(starts) <= 128).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_power_is_the_mean_periodogram_of_the_windows(shape):
    regions = noise(shape)
    for region, power in zip(regions, power_spectra(regions), strict=True):
        expected = np.mean(np.abs(np.fft.rfft2(centred_windows(region), norm="forward")) ** 2, 0)
        np.testing.assert_allclose(power, expected, rtol=1e-3, atol=1e-5 * expected.mean())


@pytest.mark.parametrize("shape", SHAPES)
def test_the_taper_is_a_gaussian_of_three_eighths_of_the_half_width(shape):
    regions = noise(shape)
    windows = centred_windows(regions[1])
    y, x = ((np.arange(n) - (n - 1) / 2) / (0.375 * n / 2) for n in windows.shape[1:])
    taper = np.exp(-(y[:, None] ** 2 + x**2) / 2)
    expected = np.mean(np.abs(np.fft.rfft2(windows * taper, (128, 128))) ** 2, axis=0)
    expected /= 128**2 * np.sum(taper**2)
    actual = tapered_spectra(regions)[1]
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5 * expected.mean())


def test_autocovariance_is_the_inverse_transform_of_the_spectrum():
    spectra = tapered_spectra(noise((128, 128)))
    expected = np.fft.irfft2(spectra.astype(np.float64), (128, 128), norm="forward")[..., :65]
    np.testing.assert_allclose(autocovariances(spectra), expected, atol=1e-6 * expected.max())


def test_moments_keep_faint_texture_on_a_bright_ground():
    regions = 250 + noise((70, 300)) / 1e5
    exact = regions.astype(np.float64)
    expected = np.stack([exact.mean(axis=(1, 2)), exact.std(axis=(1, 2))], axis=1)
    np.testing.assert_allclose(moments(regions), expected, rtol=1e-6)
