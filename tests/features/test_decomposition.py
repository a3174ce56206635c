import numpy as np
import pytest

from wold_index.errors import ImageError
from wold_index.features.decomposition import decompose
from wold_index.features.synthesis import (
    evanescent_field,
    harmonic_field,
    indeterministic_field,
    sample_textures,
)

WAVES = [(7.3, 10, 1.0), (11.9, 75, 0.8), (5.2, 160, 0.6)]


def correlations(sources):
    parts = decompose(128 + 15 * sum(sources))
    return [np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(parts, sources, strict=True)]


@pytest.mark.parametrize("shape", [(128, 128), (256, 256), (201, 95), (400, 700)])
@pytest.mark.parametrize("direction", [0, 33, 128])
def test_each_part_of_a_mixture_follows_its_source(shape, direction):
    rng = np.random.default_rng(direction)
    sources = [
        harmonic_field(shape, WAVES, rng),
        evanescent_field(shape, direction, rng),
        indeterministic_field(shape, rng),
    ]
    assert min(correlations(sources)) > 0.9


@pytest.mark.parametrize(("across", "down"), [(1, 0), (1, 1), (1, 2)])
def test_white_streaks_at_a_rational_slope_are_evanescent(across, down):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:256, :256]
    streaks = rng.standard_normal(800)[across * x + down * y]
    sources = [harmonic_field(x.shape, WAVES, rng), streaks, rng.standard_normal(x.shape)]
    assert min(correlations(sources)) > 0.9


def test_a_pure_field_stays_whole():
    rng, shape = np.random.default_rng(0), (200, 200)
    fields = [
        harmonic_field(shape, WAVES, rng),
        evanescent_field(shape, 70, rng, grain=2),
        indeterministic_field(shape, rng, grain=6),
    ]
    variances = [[part.var() for part in decompose(field)] for field in fields]
    np.testing.assert_allclose(variances, np.eye(3), atol=0.05)


@pytest.mark.parametrize("shape", [(32, 32), (33, 321), (593, 40), (321, 321)])
def test_the_parts_add_up_on_any_number_of_threads(shape):
    grey = sample_textures(1, 600)["weave-1"][: shape[0], : shape[1]]
    parts = decompose(grey, threads=1)
    np.testing.assert_allclose(sum(parts), grey, atol=1e-3)
    np.testing.assert_array_equal(parts, decompose(grey, threads=3))


@pytest.mark.parametrize("period", [2, 3, 8, 16])
def test_saturated_stripes_are_harmonic(period):
    stripes = np.tile(255 * (np.arange(160) % period < period / 2), (160, 1))
    assert decompose(stripes).harmonic.var() > 0.9 * stripes.var()


def test_shading_is_not_harmonic():
    ramp = np.tile(np.arange(130.0), (97, 1))
    assert decompose(ramp).harmonic.var() < 0.02 * ramp.var()


def test_a_flat_picture_is_all_background():
    parts = decompose(np.full((40, 400), 93.7))
    assert not parts.harmonic.any()
    assert not parts.evanescent.any()


@pytest.mark.parametrize(
    ("grey", "cause"),
    [
        (np.zeros((31, 64)), "32×32"),
        (np.zeros((64, 64, 3)), "shape"),
        (np.full((64, 64), np.nan), "NaN"),
    ],
)
def test_what_is_no_picture_is_refused(grey, cause):
    with pytest.raises(ImageError, match=cause):
        decompose(grey)
