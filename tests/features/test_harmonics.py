import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from wold_index.features import harmonics
from wold_index.features.evanescent import SLOPES, detect_evanescent, hough_lines
from wold_index.features.lattice import FUNDAMENTAL, HARMONIC, UNRELATED, classify
from wold_index.features.spectra import tapered_spectra
from wold_index.features.synthesis import evanescent_field, indeterministic_field, sample_textures

SCORES = ("periodicity", "directionality", "randomness")
Y, X = np.mgrid[:128, :128]


@pytest.fixture(scope="module")
def tiles():
    return np.array(list(sample_textures(24, 128).values()), np.float32)


def measure(region, **parameters):
    fields = harmonics.measure(np.array([region], np.float32), **parameters)
    return {name: rows[0] for name, rows in fields.items()}


def power(tile):
    taper = np.exp(-((X - 63.5) ** 2 + (Y - 63.5) ** 2) / (2 * 24**2))
    return np.abs(np.fft.fft2((tile - tile.mean(dtype=np.float64)) * taper)) ** 2


def levelled(spectrum):
    cycles = np.hypot(np.minimum(X, 128 - X), np.minimum(Y, 128 - Y))
    ceiling = spectrum[(cycles >= 2.5) & (cycles < 3.5)].max()
    return np.where(cycles < 2.5, np.minimum(spectrum, ceiling), spectrum)


def waves(*listed, noise=2.0):
    """Each wave is (fx, fy, amplitude), with frequencies in cycles across 128 pixels."""
    field = sum(a * np.cos(2 * np.pi * (fx * X + fy * Y) / 128 + fx) for fx, fy, a in listed)
    return 128 + field + noise * np.random.default_rng(0).standard_normal(X.shape)


def listed_peaks(fields):
    peaks = fields["peaks"][fields["peaks"]["magnitude"] > 0]
    return np.stack([128 * peaks["fx"], 128 * peaks["fy"], peaks["magnitude"]], axis=1)


def turn_between(a, b):
    return np.abs((a - b + 90) % 180 - 90)


@pytest.mark.parametrize("as_published", [False, True])
def test_energy_ratio_is_the_share_of_the_region_round_the_origin(tiles, as_published):
    expected = []
    for tile in tiles:
        spectrum = power(tile) if as_published else levelled(power(tile))
        lags = np.fft.fftshift(np.fft.ifft2(spectrum).real)
        energy, origin = lags**2, 0 if as_published else lags[64, 64] ** 2
        energy[64, 64] = 0
        high = (energy >= 0.1 * energy.max()) & (as_published | (lags > 0))
        high[64, 64] = True
        labels = ndimage.label(high)[0]
        near = energy[labels == labels[64, 64]].sum()
        expected.append((near + origin) / (energy.sum() + origin))
    actual = harmonics.measure(tiles, as_published=as_published)["energy_ratio"]
    np.testing.assert_allclose(actual, expected, rtol=1e-3)


def test_a_large_region_weighs_its_windows_ratios_by_their_variance(tiles):
    windows = np.array([tiles[0], tiles[1], np.full((128, 128), 9)], np.float32)
    ratios = harmonics.measure(windows)["energy_ratio"]
    expected = np.average(ratios, weights=[levelled(power(window)).sum() for window in windows])
    assert measure(np.hstack(windows))["energy_ratio"] == pytest.approx(expected, rel=1e-4)


def test_peaks_are_large_local_maxima_in_descending_order(tiles):
    for tile in tiles:
        magnitudes = np.sqrt(power(tile))
        maxima = magnitudes == ndimage.maximum_filter(magnitudes, 5, mode="wrap")
        fx, fy, heights = listed_peaks(measure(tile)).T
        samples = np.rint(fy).astype(int), np.rint(fx).astype(int)
        assert maxima[samples].all()
        assert (magnitudes[samples] >= 0.05 * magnitudes.max()).all()
        assert (np.diff(heights) <= 0).all()


def test_peaks_give_the_frequencies_and_amplitudes_of_the_waves():
    lattice = [(9.3, -4.2, 30), (5.1, 14.6, 20), (14.4, 10.4, 12), (18.6, -8.4, 6)]
    fields = measure(waves(*lattice))
    np.testing.assert_allclose(listed_peaks(fields)[:, :2], np.array(lattice)[:, :2], atol=0.05)
    np.testing.assert_allclose(listed_peaks(fields)[:, 2], np.array(lattice)[:, 2], rtol=0.03)


def test_main_orientation_is_the_lowest_fundamental_even_if_it_is_weak():
    fields = measure(waves((8, -8, 8), (3, 20, 30), (11, 12, 20)))
    assert fields["orientation"] == pytest.approx(45, abs=0.5)


def test_only_the_ten_largest_peaks_are_kept():
    lattice = [(10 * i, 11 * j, 4 + i + 4 * j) for i in range(1, 5) for j in range(3)]
    largest = sorted(lattice, key=lambda wave: -wave[2])[:10]
    np.testing.assert_allclose(listed_peaks(measure(waves(*lattice))), largest, atol=0.2)


def test_noise_keeps_one_peak_only():
    assert len(listed_peaks(measure(waves(noise=30)))) == 1


def test_maxima_are_fundamentals_harmonics_or_unrelated():
    maxima = np.zeros((6, 5))
    maxima[:, :2] = (21, 1), (10, 0), (0, 14), (11, -15), (25, 35), (30, 28)
    expected = [HARMONIC, FUNDAMENTAL, FUNDAMENTAL, HARMONIC, UNRELATED, HARMONIC]
    assert classify(maxima).tolist() == expected


def test_strength_compares_the_best_line_of_the_hough_transform_with_the_median(tiles):
    angles, radii = np.pi * (np.arange(SLOPES)[:, None] / SLOPES - 0.5), np.arange(3, 63)
    fy, fx = (np.rint(radii * part(angles)).astype(int) for part in (np.sin, np.cos))
    hough = np.array([np.sqrt(power(tile))[fy, fx].sum(axis=1) for tile in tiles])
    expected = (1 - np.sort(hough)[:, SLOPES // 2] / hough.max(axis=1)) ** 2
    halves = np.sqrt(tapered_spectra(tiles))
    strengths = [detect_evanescent(half, hough_lines())[0] for half in halves]
    np.testing.assert_allclose(strengths, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "grain"), [((32, 32), 1), ((128, 128), 1), ((128, 128), 3), ((200, 90), 2)]
)
def test_the_direction_of_noisy_streaks_is_found(shape, grain):
    rng, directions = np.random.default_rng(0), np.arange(0, 180, 7.5)
    regions = [
        evanescent_field(shape, direction, rng, grain=grain)
        + 0.7 * indeterministic_field(shape, rng)
        for direction in directions
    ]
    fields = harmonics.measure(128 + 25 * np.array(regions, np.float32))
    assert turn_between(fields["direction"], directions).max() < 3


def test_angles_are_counter_clockwise_on_screen():
    rising_to_the_right = np.random.default_rng(0).uniform(0, 255, 256)[X + Y]
    assert measure(rising_to_the_right)["direction"] == pytest.approx(45, abs=0.5)


@pytest.mark.parametrize("size", [64, 128, 300])
def test_each_kind_of_texture_scores_highest_on_its_own_dimension(size):
    textures = sample_textures(6, size)
    for name, score in zip(("weave-1", "brushed-1", "sand-1"), SCORES, strict=True):
        fields = measure(textures[name])
        assert max(SCORES, key=fields.get) == score
        assert fields[score] > 0.7


@pytest.mark.parametrize("slope", [0.4, 1.6])
def test_uneven_light_changes_no_score_much(tiles, slope):
    dim = 0.3 * tiles[:12]
    even, uneven = harmonics.measure(dim), harmonics.measure((dim + slope * X).astype(np.float32))
    for score in SCORES:
        np.testing.assert_allclose(uneven[score], even[score], atol=0.2, err_msg=score)


@pytest.mark.parametrize("period", [2, 3, 4, 8, 16])
def test_saturated_stripes_are_periodic_and_directional(period):
    fields = measure(255 * (X % period < period / 2))
    assert fields["periodicity"] > 0.85
    assert fields["directionality"] > 0.95
    assert fields["direction"] == pytest.approx(90, abs=0.1)
    np.testing.assert_allclose(listed_peaks(fields)[0, :2], (128 / period, 0), atol=0.05)


@pytest.mark.parametrize("shape", [(128, 128), (300, 300), (32, 33)])
def test_white_noise_is_random(shape):
    assert measure(np.random.default_rng(0).uniform(0, 255, shape))["randomness"] > 0.7


@pytest.mark.parametrize("shape", [(32, 32), (128, 128), (131, 700)])
@pytest.mark.parametrize("as_published", [False, True])
def test_a_flat_region_has_no_peaks_and_no_scores(shape, as_published):
    fields = measure(np.full(shape, 200.3), as_published=as_published)
    assert fields["energy_ratio"] == 1
    assert len(listed_peaks(fields)) == 0
    assert [fields[score] for score in SCORES] == [0, 0, 0]


def test_dimming_scales_the_peaks_and_nothing_else(tiles):
    bright, dim = harmonics.measure(tiles), harmonics.measure(tiles / 4096)
    dim["peaks"]["magnitude"] *= 4096
    for name, values in bright.items():
        np.testing.assert_allclose(dim[name].view("f4"), values.view("f4"), atol=1e-4, err_msg=name)


@pytest.mark.parametrize("shape", [(128, 128), (45, 32), (150, 131)])
def test_a_row_does_not_depend_on_its_batch(shape):
    regions = np.array(list(sample_textures(19, 150).values()), np.float32)
    regions = regions[:, : shape[0], : shape[1]].copy()
    together = harmonics.measure(regions)
    for row, region in enumerate(regions):
        for name, value in measure(region).items():
            assert value.tobytes() == together[name][row].tobytes()


def test_brodatz_pictures_score_as_in_the_paper(data):
    pictures = [Image.open(data / "brodatz" / f"D{n}.png").convert("F") for n in range(1, 113)]
    fields = harmonics.measure(np.array(pictures))
    assert {49, 105, 106} <= set(1 + np.argsort(-fields["directionality"])[:5])
    assert fields["periodicity"][[3 - 1, 14 - 1, 52 - 1]].min() > 0.7
    assert fields["randomness"][[4 - 1, 29 - 1]].min() > 0.7
