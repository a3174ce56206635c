import numpy as np
import pytest

from wold_index.descriptors import PEAK
from wold_index.errors import ImageError, InvalidInputError
from wold_index.features.synthesis import sample_textures
from wold_index.images.picture import Picture
from wold_index.pictures.explain import explain_picture, spectrum_picture

ORANGE, TEAL, SLATE, PINK = (255, 159, 28), (46, 196, 182), (124, 141, 181), (255, 95, 200)


def painted(image, colour):
    return np.abs(np.asarray(image, int) - colour).sum(axis=-1) < 40


def centre_of(mask):
    return np.mean(np.nonzero(mask), axis=1)[::-1]


def test_a_ring_sits_on_the_bright_spot_of_a_wave():
    y, x = np.mgrid[:128, :128]
    wave = Picture((128 + 50 * np.cos(2 * np.pi * (0.25 * x - 0.125 * y))).astype(np.float32))
    image = spectrum_picture(wave, size=516).crop((258, 0, 516, 516))
    np.testing.assert_allclose(centre_of(painted(image, ORANGE)), (127.5, 193.5), atol=1)
    np.testing.assert_allclose(centre_of(painted(image, (255,) * 3)), (127.5, 193.5), atol=1)


def test_stored_peaks_are_drawn_without_pixels():
    own, other = np.array([(0.25, 0, 9), (0, 0, 0)], PEAK), np.array([(0.125, 0.25, 9)], PEAK)
    image = spectrum_picture(None, peaks=own, other_peaks=other, size=516).crop((258, 0, 516, 516))
    np.testing.assert_allclose(centre_of(painted(image, ORANGE)), (127.5, 257.5), atol=1)
    np.testing.assert_allclose(centre_of(painted(image, PINK)), (63.5, 385.5), atol=1)


@pytest.mark.parametrize(
    ("name", "colour"), [("weave-1", ORANGE), ("brushed-1", TEAL), ("sand-1", SLATE)]
)
def test_the_longest_bar_is_the_texture_s_own_dimension(name, colour):
    sheet = explain_picture(Picture(sample_textures(6, 128)[name].astype(np.float32)))
    scores = np.asarray(sheet)[-336:, -336:]
    assert max((ORANGE, TEAL, SLATE), key=lambda bar: (scores == bar).all(axis=-1).sum()) == colour


@pytest.mark.parametrize("shape", [(32, 32), (33, 5000), (700, 41)])
@pytest.mark.parametrize("contrast", [0, 255])
def test_flat_and_oddly_shaped_pictures_are_explained(shape, contrast):
    grey = contrast * np.random.default_rng(0).random(shape, np.float32)
    sheet = explain_picture(Picture(grey))
    assert (sheet.mode, sheet.width) == ("RGB", 1360)
    assert painted(sheet, TEAL).sum() > 1000 if contrast else painted(sheet, ORANGE).sum() == 0


def test_a_tiny_picture_or_a_huge_size_is_refused():
    with pytest.raises(ImageError, match="20×40 pixels"):
        explain_picture(Picture(np.zeros((40, 20), np.float32)))
    with pytest.raises(InvalidInputError, match="size"):
        spectrum_picture(None, size=10**6)
