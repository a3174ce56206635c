import numpy as np

from wold_index.images.picture import Picture
from wold_index.pictures.overlay import overlay_picture
from wold_index.regions.segmentation import segment_grey


def test_texture_is_tinted_and_smooth_areas_are_darkened():
    grey = np.full((160, 240), 255, np.float32)
    grey[:, 120:] = np.random.default_rng(0).uniform(0, 255, (160, 120))
    drawn = np.asarray(overlay_picture(Picture(grey), segment_grey(grey)))
    assert drawn.shape == (160, 240, 3)
    assert (drawn[:, :100] == 102).all()
    assert (np.ptp(drawn[:50, 130:], axis=2) > 50).all()


def test_a_black_picture_stays_black():
    grey = np.zeros((40, 40), np.float32)
    assert not np.asarray(overlay_picture(Picture(grey), segment_grey(grey))).any()
