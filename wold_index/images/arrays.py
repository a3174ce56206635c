"""Pixels that are already in an array."""

import numpy as np

from wold_index.errors import ImageError
from wold_index.images.picture import MIN_SIDE, Box, slices
from wold_index.images.source import Samples, Source, both, pick_bands


class ArraySource(Source):
    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        self.height, self.width = samples.values.shape[:2]

    def read(self, box: Box) -> Samples:
        values, valid = self._samples
        if box[2] == self.width and box[3] == self.height:
            return self._samples
        part = slices(box)
        return Samples(values[part], None if valid is None else valid[part])


def array_samples(array: np.ndarray, band: int | None) -> Samples:
    """A user's array: grey, RGB, either with alpha, or any bands of which `band` picks one."""
    if array.ndim not in (2, 3) or array.size == 0:
        raise ImageError(
            "an image array must have the shape (height, width) or (height, width, bands), "
            f"not {array.shape}"
        )
    check_real(array)
    if array.ndim == 2:
        array = array[:, :, None]
    elif _has_bands_first(array.shape, band):
        array = np.moveaxis(array, 0, 2)
    values, valid = split_bands(array, band, alpha=band is None and array.shape[2] in (2, 4))
    if type(array) is np.ndarray:
        return Samples(values, valid)
    if np.ma.is_masked(values):
        valid = both(valid, np.logical_not(np.ma.getmaskarray(values).all(axis=2)))
    return Samples(np.asarray(values), None if valid is None else np.asarray(valid))


def split_bands(array: np.ndarray, band: int | None, *, alpha: bool) -> Samples:
    """The picture's bands of (h, w, bands), valid where a last alpha band is not zero."""
    count = array.shape[2]
    if not alpha or band == count:
        return Samples(array[:, :, pick_bands(count, band)])
    return Samples(array[:, :, pick_bands(count - 1, band)], array[:, :, -1] > 0)


def check_real(array: np.ndarray) -> None:
    if array.dtype.kind not in "buif":
        raise ImageError(f"pixels must be real numbers, not {array.dtype}")


def _has_bands_first(shape: tuple[int, ...], band: int | None) -> bool:
    """Whether the first axis is too short to be the height, as in what rasterio reads."""
    if not shape[0] < MIN_SIDE <= shape[2]:
        return False
    if band is None and shape[0] > 1:  # three grey pictures look the same as one in colour
        raise ImageError(
            f"an array of shape {shape} is not one image: put its channels last with "
            "np.moveaxis(array, 0, -1), choose one with band=, or pass several images as a list"
        )
    return True
