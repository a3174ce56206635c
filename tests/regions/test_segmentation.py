import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from tools import segmentation as benchmark
from wold_index.images.picture import Picture
from wold_index.regions.cells import block_means
from wold_index.regions.patches import region_patches
from wold_index.regions.segmentation import segment_grey

GRAINS = [(0.3, 0.3), (0.3, 2.5), (2.5, 0.3), (1.2, 1.2)]


def grain(kind, shape, seed=0):
    """Textures of one mean and contrast, told apart only by their correlations."""
    noise = gaussian_filter(np.random.default_rng([kind, seed]).normal(size=shape), GRAINS[kind])
    return (128 + 25 * noise / noise.std()).clip(0, 255).astype(np.float32)


def mosaic(truth):
    return np.choose(truth, [grain(kind, truth.shape) for kind in range(truth.max() + 1)])


def disc_and_halves(height=301, width=359):
    y, x = np.ogrid[:height, :width]
    return np.where(np.hypot(y - height / 2, x - width / 2) < height / 4, 2, x > width / 2)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_regions_are_found_without_being_told_their_number(count):
    truth = benchmark.layout(np.random.default_rng(count), 290, 330, count)
    found = segment_grey(mosaic(truth))
    assert len(found.regions) == count
    assert benchmark.accuracy(found.labels, truth) > 0.95


def test_regions_state_their_own_pixels_largest_first():
    found = segment_grey(mosaic(disc_and_halves()))
    assert [region.label for region in found.regions] == [1, 2, 3]
    assert found.regions[0].area >= found.regions[1].area >= found.regions[2].area
    for region in found.regions:
        y, x = np.nonzero(found.labels == region.label)
        assert region.box == (x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1)
        assert region.area == len(x)
        assert region.centre == pytest.approx((x.mean() + 0.5, y.mean() + 0.5))


@pytest.mark.parametrize("kind", ["black", "grey", "ramp", "faint noise", "edge"])
def test_a_picture_without_texture_has_no_region(kind):
    x = np.tile(np.arange(256, dtype=np.float32), (200, 1))
    grey = {
        "black": 0 * x,
        "grey": 0 * x + 77,
        "ramp": x,
        "faint noise": 200 + np.random.default_rng(0).normal(size=x.shape),
        "edge": 200.0 * (x > 100),
    }[kind]
    found = segment_grey(grey)
    assert found.regions == () and not found.labels.any()


def test_sky_and_invalid_pixels_belong_to_no_region():
    grey, valid = grain(0, (300, 300)), np.ones((300, 300), bool)
    grey[:100], grey[:, 231:], valid[:, 231:] = 180, np.nan, False
    labels = segment_grey(grey, valid).labels
    assert not labels[:88].any() and not labels[~valid].any()
    assert (labels[100:, :224] == 1).all()


def test_a_calmer_texture_is_smoother():
    rough = grain(0, (200, 200))
    found = segment_grey(np.hstack([rough, 128 + (rough - 128) / 5]))
    left, right = sorted(found.regions, key=lambda region: region.centre)
    assert right.smoothness / left.smoothness == pytest.approx(5, rel=0.15)


def test_a_dim_copy_gives_the_very_same_labels():
    grey = mosaic(disc_and_halves())
    np.testing.assert_array_equal(segment_grey(grey / 256).labels, segment_grey(grey).labels)


def test_a_large_picture_keeps_textures_that_shrinking_hides():
    truth = disc_and_halves(1501, 2003)
    assert benchmark.accuracy(segment_grey(mosaic(truth)).labels, truth) > 0.95


@pytest.mark.parametrize("shape", [(32, 32), (33, 47), (32, 3000), (20000, 32)])
def test_the_smallest_and_thinnest_pictures_are_one_patch(shape):
    grey = grain(0, shape)
    (patch,) = region_patches(Picture(grey))
    np.testing.assert_array_equal(patch.picture.grey, grey)


def test_a_patch_holds_its_own_region_only():
    truth = disc_and_halves()
    marks = np.dstack([truth.astype(np.uint8)] * 3)
    patches = region_patches(Picture(mosaic(truth), None, marks))
    assert sorted(np.unique(patch.picture.rgb).tolist() for patch in patches) == [[0], [1], [2]]
    assert all(min(patch.picture.grey.shape) >= 64 for patch in patches)
    disc = patches[-1].scalars
    expected = (0.5, 0.5, (truth == 2).mean())
    assert (disc["centre_x"], disc["centre_y"], disc["area"]) == pytest.approx(expected, abs=0.02)


def test_specks_of_nodata_do_not_shrink_a_patch():
    valid = np.random.default_rng(0).random((200, 200)) > 0.02
    (patch,) = region_patches(Picture(grain(0, valid.shape), valid))
    assert patch.picture.grey.shape == valid.shape


def test_block_means_cover_ragged_edges():
    values = np.random.default_rng(0).random((7, 11))
    expected = [[values[y : y + 3, x : x + 3].mean() for x in range(0, 11, 3)] for y in (0, 3, 6)]
    np.testing.assert_allclose(block_means(values, 3), expected, rtol=1e-6)


def test_the_outex_mosaics_are_segmented(data):
    scores = [benchmark.accuracy(segment_grey(g).labels, truth) for g, truth in benchmark.outex()]
    assert len(scores) == 20 and np.mean(scores) > 0.93
