import numpy as np

from wold_index.features.colour import measure


def lab(rgb):
    level = rgb / 255
    linear = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    matrix = [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    t = linear @ np.transpose(matrix) / [0.9505, 1.0, 1.089]
    x, y, z = np.where(t > (6 / 29) ** 3, np.cbrt(t), t / 3 / (6 / 29) ** 2 + 4 / 29).T
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=1)


def colour_of(rgb):
    return measure(rgb.mean(axis=-1, dtype=np.float32), rgb)["colour"].astype(float)


def test_plain_colours_have_their_lab_values_and_no_spread():
    colours = np.random.default_rng(0).integers(0, 256, (200, 3), dtype=np.uint8)
    colours[:3] = [[0, 0, 0], [255, 255, 255], [255, 0, 0]]
    found = colour_of(np.tile(colours[:, None, None], (1, 32, 40, 1)))
    np.testing.assert_allclose(found[:, :3], lab(colours), atol=0.15)
    np.testing.assert_allclose(found[2, :3], [53.2, 80.1, 67.2], atol=0.15)
    assert not found[:, 3:].any()


def test_stripes_of_any_period_give_the_statistics_of_all_pixels():
    for period in [2, 3, 4, 8, 16, 21, 64]:
        for axis in np.mgrid[:128, :128]:
            rgb = np.where((axis % period == 0)[..., None], [200, 40, 30], [20, 90, 160])
            pixels = lab(rgb.reshape(-1, 3))
            expected = [*pixels.mean(axis=0), *pixels.std(axis=0)]
            np.testing.assert_allclose(colour_of(rgb.astype(np.uint8)[None])[0], expected, atol=2.5)


def test_grey_data_agrees_with_its_rgb_copy():
    grey = np.random.default_rng(1).integers(0, 256, (3, 50, 70), dtype=np.uint8)
    expected = colour_of(np.repeat(grey[..., None], 3, axis=-1))
    np.testing.assert_allclose(measure(grey.astype(np.float32))["colour"], expected, atol=0.07)


def test_dim_grey_data_keeps_its_contrast():
    grey = np.random.default_rng(2).uniform(0, 1, (1, 64, 64)).astype(np.float32)
    lightness = lab(np.repeat(grey.reshape(-1, 1), 3, axis=1))[:, 0]
    found = measure(grey)["colour"][0, [0, 3]]
    np.testing.assert_allclose(found, [lightness.mean(), lightness.std()], rtol=0.05)
