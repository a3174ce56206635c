import numpy as np
import pytest

from wold_index.errors import InvalidInputError
from wold_index.models.equalizer import RayleighEqualizer, StandardNormalizer

both = pytest.mark.parametrize("kind", [RayleighEqualizer, StandardNormalizer])


def vectors(count=500, width=32, seed=0):
    rng = np.random.default_rng(seed)
    return rng.rayleigh([*np.linspace(2, 20, width - 2), 100, 30], (count, width))


def z_scores(columns):
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


@pytest.mark.parametrize("width", [32, 62])
def test_equalization_follows_the_rayleigh_distribution_function(width):
    x = vectors(width=width)
    gamma_squared = np.mean(x[:, :-2] ** 2, axis=0) / 2
    expected = np.hstack([1 - np.exp(-(x[:, :-2] ** 2) / (2 * gamma_squared)), z_scores(x[:, -2:])])
    np.testing.assert_allclose(RayleighEqualizer().fit(x).transform(x), expected, atol=1e-6)


def test_standard_normalization_gives_z_scores():
    x = vectors()
    np.testing.assert_allclose(StandardNormalizer().fit_transform(x), z_scores(x), atol=1e-6)


@both
@pytest.mark.parametrize("gain", [1e-30, 1e-3, 1e30])
def test_the_unit_of_the_data_does_not_matter(kind, gain):
    x = vectors()
    np.testing.assert_allclose(kind().fit_transform(gain * x), kind().fit_transform(x), atol=1e-5)


@both
@pytest.mark.parametrize(
    "sample",
    [np.empty((0, 32)), vectors(1), vectors(2), np.zeros((9, 32)), np.repeat(vectors(1), 50, 0)],
    ids=["empty", "one", "two", "zeros", "constant"],
)
def test_a_poor_sample_still_tells_near_from_far(kind, sample):
    query, other = vectors(2, seed=1)
    rows = kind().fit(sample).transform([query, 1.02 * query, other])
    near, far = np.abs(rows[1:] - rows[0]).sum(axis=1)
    assert 0 < near < far / 5 < 1000


@both
def test_rounding_noise_in_a_constant_column_is_not_magnified(kind):
    x = vectors()
    x[:, -2] = 128 + 1e-5 * x[:, 0]
    assert np.ptp(kind().fit_transform(x)[:, -2]) < 1e-3


@both
def test_with_shared_scales_a_turn_only_shifts_the_columns(kind):
    x = vectors()
    turn = np.r_[np.roll(np.arange(30).reshape(5, 6), 1, axis=1).ravel(), 30, 31]
    fitted = kind(share_scales=True).fit(x)
    np.testing.assert_array_equal(fitted.transform(x[:, turn]), fitted.transform(x)[:, turn])


@both
def test_parameters_survive_as_arrays(kind):
    fitted = kind(share_scales=True).fit(vectors())
    restored = kind.from_arrays(fitted.to_arrays())
    assert restored.get_params() == {"share_scales": True}
    np.testing.assert_array_equal(restored.transform(vectors(9)), fitted.transform(vectors(9)))


@both
def test_far_outliers_stay_finite_and_inputs_unchanged(kind):
    x = vectors()
    assert np.isfinite(kind().fit(x).transform(np.full(32, 1e308))).all()
    np.testing.assert_array_equal(x, vectors())


@both
def test_misuse_names_its_cause(kind):
    with pytest.raises(InvalidInputError, match="call fit"):
        kind().transform(vectors())
    with pytest.raises(InvalidInputError, match="width of 32, not 62"):
        kind().fit(vectors()).transform(vectors(width=62))
    with pytest.raises(InvalidInputError, match="NaN"):
        kind().fit(np.full((3, 32), np.nan))
