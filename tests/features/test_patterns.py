import numpy as np
import pytest
from scipy import ndimage

from wold_index.features import patterns, rings
from wold_index.features.synthesis import sample_textures

TEXTURES = np.array(list(sample_textures(12, 128).values()), np.float32)


def plain_ring(plane, radius, skip):
    """One ring's numbers, as the module's docstring defines them."""
    height, width = plane.shape
    r, s = radius, min(radius, 2)
    offsets = [(0, r), (s, s), (r, 0), (s, -s), (0, -r), (-s, -s), (-r, 0), (-s, s)]
    level = plane[r:-r:skip, r:-r]
    d = np.array([plane[r + y : height - r + y : skip, r + x : width - r + x] for y, x in offsets])
    d -= level
    if radius == 1:
        d[1::2] = 0.5 * d[1::2] + 0.2071 * (d[::2] + np.roll(d[::2], -1, axis=0))
    d /= np.abs(d).mean()

    def shares(bits, where=True):
        arcs = (bits & ~np.roll(bits, 1, axis=0)).sum(axis=0)
        classes = np.where(arcs > 1, 9, bits.sum(axis=0))
        return [np.mean((classes == c) & where) ** 0.5 for c in range(10)]

    signs = shares(d > 1e-3, level <= 1e-3) + shares(d > 1e-3, level > 1e-3)
    signs += shares(d > 0.5) + shares(d <= -0.5)

    spot, g, h, t = 2 * np.fft.ifft(d, axis=0)[:4]
    spot, turn = spot.real / 2, np.exp(1j * np.angle(g))
    e = np.sqrt(spot**2 + abs(g) ** 2 + abs(h) ** 2 + abs(t) ** 2)
    damp, size, energy = 1 / (e + 0.1), e.mean() + 0.01, np.mean(e**2) + 1e-4
    saddle, damped = h / turn**2, spot * damp
    shape = [np.log(energy / size**2), np.log((np.mean(e**0.5) ** 2 + 0.01) / size)]
    shape += [np.mean(spot * abs(spot)) / energy, np.mean(spot * e) / energy, damped.mean()]
    terms = level * e, abs(level) * e, saddle.real, saddle.real * damped, abs(saddle.imag)
    terms += abs(damped * h), damped * abs(h), (t / turn**3).real * abs(g) * damp
    shape += [term.mean() / size for term in terms]
    bearings = np.array([np.mean(abs(g) * turn**m) for m in rings.ORDERS]) / (abs(g).mean() + 0.01)
    strengths = [*bearings, np.mean(h * damped) / size]
    strengths += [np.mean(abs(h) * np.exp(2j * np.angle(h))) / (abs(h).mean() + 0.01)]
    strengths += [np.mean(g * abs(g) * damp) / size]

    coherence = []
    for side in 4, 12:
        down, across = (height - 2 * r) // side, (width - 2 * r) // side
        slope, second, fourth = (
            abs(
                (abs(g) * turn**m)[: down * side // skip, : across * side]
                .reshape(down, -1, across, side)
                .sum(axis=(1, 3))
            )
            for m in (0, 2, 4)
        )
        coherence += [second.sum() / slope.sum(), fourth.sum() / slope.sum()]
        coherence += [np.mean(second / (slope + 0.01))]
        coherence += [np.sqrt(max(1 - np.mean(slope**0.5) ** 2 / slope.mean(), 0))]
    return np.r_[signs, shape, np.abs(strengths), coherence, bearings.view(float)]


@pytest.mark.parametrize("shape", [(128, 128), (88, 107)])
def test_the_kernel_matches_the_definitions(shape):
    region = TEXTURES[6, : shape[0], : shape[1]] + np.random.default_rng(0).random(shape, "f")
    plane = (region.astype(float) - region.mean()) / region.std()
    expected = [plain_ring(plane, 1, 1)]
    for _ in range(3):
        smooth = ndimage.correlate(plane, np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")
        expected.append(plain_ring(smooth, 3, 2))
        height, width = (side // 2 for side in smooth.shape)
        plane = smooth[: 2 * height, : 2 * width].reshape(height, 2, width, 2).mean(axis=(1, 3))
    found = patterns.measure(region[None])
    found = np.hstack([found["patterns"].reshape(4, -1), found["bearings"].reshape(4, -1)])
    np.testing.assert_allclose(found, expected, atol=3e-3)


def test_gain_and_offset_change_nothing():
    plain, dim = (patterns.measure(t)["patterns"] for t in (TEXTURES, TEXTURES / 257 + 0.25))
    np.testing.assert_allclose(dim, plain, atol=0.02)


def test_a_row_does_not_depend_on_its_batch():
    regions = np.ascontiguousarray(TEXTURES[:, :75, :101])
    for name, rows in patterns.measure(regions).items():
        assert np.array_equal(rows[7:8], patterns.measure(regions[7:8])[name])


def test_a_large_region_is_the_mean_of_its_windows():
    whole = patterns.measure(np.hstack(TEXTURES[:3])[None])["patterns"][0]
    parts = patterns.measure(TEXTURES[:3])["patterns"]
    np.testing.assert_allclose(whole, parts.mean(axis=0, dtype=float), atol=2e-3)


@pytest.mark.parametrize("shape", [(32, 32), (33, 200), (128, 128)])
def test_degenerate_regions_give_small_finite_numbers(shape):
    y, x = np.indices(shape)
    regions = np.array([0 * x, 0 * x + 100.1, x % 2 * 255, y % 3, (x + y) % 2, x, x + y == 0], "f")
    found = patterns.measure(regions)
    assert np.abs(found["patterns"]).max() < 10
    assert np.abs(found["bearings"]).max() <= 1
    assert np.array_equal(found["patterns"][0], found["patterns"][1])
