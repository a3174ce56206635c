"""The windows in which a region of any size is measured."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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


def window_means(
    regions: np.ndarray, measure: Callable[[np.ndarray], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """Each region's means of the arrays that `measure` gives for a stack of windows.

    A stack is a contiguous copy of bounded size: several small regions', or part of a large one's.
    """
    shape, corners = window_shape(*regions.shape[1:]), window_corners(*regions.shape[1:])
    everywhere = sliding_window_view(regions, (1, *shape))[:, :, :, 0]
    together = max(1, _BATCH // len(corners))
    means = []
    for first in range(0, len(regions), together):
        rows = np.arange(first, min(first + together, len(regions)))[:, None]
        sums: Iterable[Any] = repeat(0)
        for start in range(0, len(corners), _BATCH):
            windows = everywhere[rows, *corners[start : start + _BATCH].T].reshape(-1, *shape)
            sums = [
                earlier + values.reshape(len(rows), -1, *values.shape[1:]).sum(axis=1)
                for values, earlier in zip(measure(windows), sums, strict=False)
            ]
        means.append([total / len(corners) for total in sums])
    return [np.concatenate(parts) for parts in zip(*means, strict=True)]
