"""The windows in which a region of any size is measured."""

from functools import lru_cache

import numpy as np

from wold_index.compiled import read_only

WINDOW = 128


def window_shape(height: int, width: int) -> tuple[int, int]:
    """128×128, or the region's own side where that is shorter."""
    return min(height, WINDOW), min(width, WINDOW)


def window_starts(length: int) -> list[int]:
    """Where the fewest windows that cover one side begin, evenly spread."""
    gaps = (length - 1) // WINDOW
    return [round(step * (length - WINDOW) / gaps) for step in range(gaps + 1)] if gaps else [0]


@lru_cache(maxsize=64)
def window_corners(height: int, width: int) -> np.ndarray:
    """The (top, left) of each window that covers a region, row by row, as (m, 2) int64."""
    lefts = window_starts(width)
    corners = [(top, left) for top in window_starts(height) for left in lefts]
    return read_only(np.array(corners, np.int64))
