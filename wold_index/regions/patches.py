"""The textured regions of a picture, as pieces that can be described like any tile."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wold_index.compiled import kernel
from wold_index.features.windows import WINDOW
from wold_index.images.picture import MIN_SIDE, Box, Picture, slices
from wold_index.regions.cells import block_means
from wold_index.regions.segmentation import Region, segment_grey

_SEARCH_SIDE = 128  # the rectangle is sought on a grid of about this many steps a side
_SPECK = 7
_INSET = 6  # pixels kept clear of a border, which is known no better than that


@dataclass(frozen=True, eq=False)
class Patch:
    """
    box: the bounds of the whole region.
    picture: a large rectangle inside it, at least 32 × 32.
    scalars: centre_x, centre_y and area as shares of the picture, and smoothness.
    """

    box: Box
    picture: Picture
    scalars: dict[str, float]


def region_patches(picture: Picture) -> list[Patch]:
    """One patch for each textured region, largest first.

    A rectangle is cut, because masking or filling the rest of the box would add a spectrum.
    """
    segmentation = segment_grey(picture.grey, picture.valid)
    height, width = picture.grey.shape
    return [
        Patch(
            region.box,
            _at_least_describable(picture.crop(_inner_box(segmentation.labels, region, picture))),
            {
                "centre_x": region.centre[0] / width,
                "centre_y": region.centre[1] / height,
                "area": region.area / (width * height),
                "smoothness": region.smoothness,
            },
        )
        for region in segmentation.regions
    ]


def _inner_box(labels: np.ndarray, region: Region, picture: Picture) -> Box:
    part = slices(region.box)
    own = labels[part] == region.label
    if picture.valid is not None:  # specks of nodata are filled, and need not be avoided
        own |= ndimage.grey_closing(own, _SPECK) & ~picture.valid[part]
    step = max(1, min(int(own.size**0.5) // _SEARCH_SIDE, min(own.shape) // 8))
    x, y, width, height = (
        step * length for length in _largest_rectangle(block_means(own, step) == 1, WINDOW / step)
    )
    left, width = _inset(region.box[0] + x, min(width, own.shape[1] - x), labels.shape[1])
    top, height = _inset(region.box[1] + y, min(height, own.shape[0] - y), labels.shape[0])
    return left, top, width, height


def _inset(start: int, length: int, whole: int) -> tuple[int, int]:
    """Step back from both ends, but not from the picture's edge, nor to under the least size."""
    inset = min(_INSET, max(0, length - MIN_SIDE) // 2)
    before, after = inset * (start > 0), inset * (start + length < whole)
    return start + before, length - before - after


@kernel()
def _largest_rectangle(mask: np.ndarray, window: float) -> Box:
    """The box inside `mask` of the greatest area, discounted where it is thinner than `window`."""
    heights = np.zeros(mask.shape[1], np.int64)
    best, box = 0.0, (0, 0, 1, 1)
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            heights[x] = height = heights[x] + 1 if mask[y, x] else 0
            for left in range(x, -1, -1):
                height, width = min(height, heights[left]), x + 1 - left
                if height == 0:
                    break
                worth = width * height * min(width, height, window)
                if worth > best:
                    best, box = worth, (left, y + 1 - height, width, height)
    return box


def _at_least_describable(picture: Picture) -> Picture:
    """Mirror a sliver out to the least size."""
    spare = [(0, max(0, MIN_SIDE - side)) for side in picture.grey.shape]
    rgb = None if picture.rgb is None else np.pad(picture.rgb, [*spare, (0, 0)], "symmetric")
    return Picture(np.pad(picture.grey, spare, "symmetric"), None, rgb)
