"""The windows in which a region of any size is measured."""

from collections.abc import Iterator

import numpy as np

WINDOW = 128
# Windows copied at a time: enough to hide Python's overhead, few enough to stay in the cache.
_BATCH = 16


def window_shape(height: int, width: int) -> tuple[int, int]:
    """128×128, or the region's own side where that is shorter."""
    return min(height, WINDOW), min(width, WINDOW)


def window_starts(length: int) -> list[int]:
    """Where the fewest windows that cover one side begin, evenly spread."""
    gaps = (length - 1) // WINDOW
    return [round(step * (length - WINDOW) / gaps) for step in range(gaps + 1)] if gaps else [0]


def window_corners(height: int, width: int) -> np.ndarray:
    """The (top, left) of each window that covers a region, row by row, as (m, 2) int64."""
    lefts = window_starts(width)
    return np.array([(top, left) for top in window_starts(height) for left in lefts], np.int64)


def window_batches(region: np.ndarray) -> Iterator[np.ndarray]:
    """The windows of one (h, w) region, as contiguous stacks of bounded size."""
    height, width = window_shape(*region.shape)
    corners = window_corners(*region.shape).tolist()
    for first in range(0, len(corners), _BATCH):
        batch = corners[first : first + _BATCH]
        yield np.stack([region[top : top + height, left : left + width] for top, left in batch])
