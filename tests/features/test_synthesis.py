import numpy as np

from wold_index.features.synthesis import evanescent_field, harmonic_field, sample_textures


def test_sample_textures_are_seeded_distinct_and_unclipped():
    textures = sample_textures(26, 64)
    assert len({picture.tobytes() for picture in textures.values()}) == 26
    assert all(p.std() > 10 and p.min() > 0 and p.max() < 255 for p in textures.values())
    np.testing.assert_array_equal(sample_textures(2, 64)["sand-1"], textures["sand-1"])
    assert (sample_textures(2, 64, seed=1)["sand-1"] != textures["sand-1"]).any()


def test_a_wave_repeats_after_its_period():
    field = harmonic_field((40, 40), [(8, 90, 1)], np.random.default_rng(0))
    np.testing.assert_allclose(field[8:], field[:-8], atol=1e-9)
    np.testing.assert_allclose(field[4:], -field[:-4], atol=1e-9)


def test_streaks_are_constant_along_their_direction():
    field = evanescent_field((40, 50), 45, np.random.default_rng(0))
    np.testing.assert_allclose(field[:-1, 1:], field[1:, :-1], atol=1e-9)
    np.testing.assert_allclose(field.std(), 1)
