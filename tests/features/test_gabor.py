import numpy as np
import pytest

from wold_index.errors import InvalidInputError
from wold_index.features import gabor
from wold_index.features.filtering import f_mu_sigma
from wold_index.features.synthesis import harmonic_field, indeterministic_field, sample_textures


def textures(shape, count=3):
    pictures = sample_textures(count, max(shape)).values()
    return np.array([picture[: shape[0], : shape[1]] for picture in pictures], np.float32)


def gamma(regions):
    return gabor.measure(np.asarray(regions, np.float32))["gamma"]


def filter_outputs(tile):
    """|g * i| for Manjunath and Ma's bank, written out in float64."""
    high, a, log4 = 0.4, 8 ** (1 / 4), 2 * np.log(2)
    su = (a - 1) * high / ((a + 1) * np.sqrt(log4))
    sv = np.tan(np.pi / 12) * (high - log4 * su**2 / high) / np.sqrt(log4 - (log4 * su / high) ** 2)
    f = np.fft.fftfreq(tile.shape[1]) + 1j * np.fft.fftfreq(tile.shape[0])[:, None]
    outputs = []
    for scale in range(5):
        for orientation in range(6):
            w = a**scale * f * np.exp(-1j * np.pi * orientation / 6)
            response = a**scale * np.exp(-((w.real - high) ** 2 / su**2 + w.imag**2 / sv**2) / 2)
            outputs.append(np.abs(np.fft.ifft2(np.fft.fft2(tile - tile.mean()) * response)))
    return np.array(outputs)


@pytest.mark.parametrize("shape", [(128, 128), (32, 32), (33, 47), (127, 64), (90, 128)])
def test_gamma_equals_explicit_filtering(shape):
    tiles = textures(shape)
    for tile, row in zip(tiles.astype(np.float64), gamma(tiles), strict=True):
        expected = np.sqrt(np.mean(filter_outputs(tile) ** 2, axis=(1, 2)) / 2)
        np.testing.assert_allclose(row, [*expected, tile.mean(), tile.std()], rtol=1e-4)


def test_f_mu_sigma_holds_the_moments_of_the_filter_outputs():
    tile = textures((64, 80), 1)[0]
    outputs = [*filter_outputs(tile.astype(np.float64)), tile]
    expected = np.ravel([(output.mean(), output.std()) for output in outputs])
    np.testing.assert_allclose(f_mu_sigma(tile[None])[0], expected, rtol=1e-4)


@pytest.mark.parametrize("shape", [(128, 128), (45, 33), (200, 90), (257, 300)])
def test_gamma_follows_from_f_mu_sigma(shape):
    tiles = textures(shape, 2)
    np.testing.assert_allclose(gabor.gamma_from_mean_std(f_mu_sigma(tiles)), gamma(tiles), 1e-4)


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [(np.ones((2, 60)), "width of 62"), ([np.nan] * 62, "NaN"), ([1e300] * 62, "float32")],
)
def test_unusable_mean_std_vectors_are_refused(vectors, cause):
    with pytest.raises(InvalidInputError, match=cause):
        gabor.gamma_from_mean_std(vectors)


@pytest.mark.parametrize(("scale", "orientation"), [(0, 0), (1, 4), (2, 1), (4, 3)])
def test_a_wave_excites_its_own_filter_most(scale, orientation):
    wave = (2.5 * 8 ** (scale / 4), -30 * orientation, 1)
    tile = 128 + 40 * harmonic_field((128, 128), [wave], np.random.default_rng(0))
    assert gamma([tile])[0, :30].argmax() == 6 * scale + orientation


def test_crops_of_any_size_are_comparable():
    field = 128 + 30 * indeterministic_field((512, 512), np.random.default_rng(0))
    for crop in (field[:64, :64], field[:200, :90], field[:128, :128]):
        ratios = gamma([crop])[0] / gamma([field])[0]
        assert np.abs(np.log(ratios)).mean() < 0.1


@pytest.mark.parametrize("shape", [(128, 128), (37, 150)])
@pytest.mark.parametrize("level", [0, 77.7, 255])
def test_a_flat_tile_has_only_its_mean(shape, level):
    assert gamma([np.full(shape, level)])[0].tolist() == [0] * 30 + [np.float32(level), 0]


@pytest.mark.parametrize("shape", [(128, 128), (50, 61), (140, 140)])
def test_a_row_does_not_depend_on_its_batch(shape):
    tiles = textures(shape, 19)
    np.testing.assert_array_equal(gamma(tiles), [gamma([tile])[0] for tile in tiles])
