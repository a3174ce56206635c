"""A picture as a grid of 4 × 4 cells, each with the MRSAR fit of the window centred on it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wold_index.compiled import read_only
from wold_index.features.autoregression import fit_windows
from wold_index.images.picture import strips

CELL = 4
# Larger pictures are shrunk by a whole factor: regions are sought at the scale of the scene.
MOST_PIXELS = 720 * 720
LEVEL_AND_CONTRAST = slice(15, 17)  # among the features
_WINDOW = 12
_DISTANCES = np.array([1, 2, 4])
_NEIGHBOURHOOD = 9  # of the local variance, as in Liu and Picard
# A pixel is smooth when its neighbourhood varies by less than this share of the picture's white:
# two grey levels in a bright picture, which is above the noise of a sky.
_SMOOTH_SHARE = 0.008
# Added before every logarithm, in the same unit: about the rounding noise of 8-bit data.
_FLOOR = 0.002


@dataclass(frozen=True, eq=False)
class Cells:
    """
    side: of a cell, in pixels of the picture.
    features: (rows, columns, d) float32.
    smoothness: (rows, columns): 1 where smooth, 0.1 where pixels vary ten times too much for that.
    """

    side: int
    features: np.ndarray
    smoothness: np.ndarray


def measure_cells(grey: np.ndarray) -> Cells:
    """The cells that cover a picture. Scaling all its grey levels changes nothing."""
    factor = math.ceil(math.sqrt(grey.size / MOST_PIXELS))
    small, lost = _shrink(grey, factor)
    white = np.float32(np.abs(ndimage.uniform_filter(small, 3)).max() or 1)
    small, lost = small / white, lost / white**2

    # Taken about the local mean, so that a ramp of light counts as smooth.
    detail = small - ndimage.uniform_filter(small, _NEIGHBOURHOOD)
    variance = block_means(ndimage.uniform_filter(detail * detail + lost, _NEIGHBOURHOOD), CELL)
    smoothness = np.sqrt(_SMOOTH_SHARE**2 / np.maximum(variance, _SMOOTH_SHARE**2))

    planes = [*_mrsar(small), *_grey_statistics(small)]
    if factor > 1:
        planes.append(np.log(_window_means(lost) + _FLOOR**2))
    return Cells(CELL * factor, np.stack(planes, axis=2), smoothness)


def block_means(values: np.ndarray, side: int) -> np.ndarray:
    """The float32 mean of each side × side block; those at the far edges may be smaller."""
    means = values.astype(np.float32, copy=False)
    for _ in range(2):
        total, count = means[::side].copy(), np.ones((-(-len(means) // side), 1), np.float32)
        for offset in range(1, side):
            lines = means[offset::side]
            total[: len(lines)] += lines
            count[: len(lines)] += 1
        means = (total / count).T
    return np.ascontiguousarray(means)


def _shrink(grey: np.ndarray, factor: int) -> tuple[np.ndarray, np.ndarray]:
    """Each block's mean, and the variance inside it, which shrinking would hide."""
    height, width = grey.shape
    means, variances = [], []
    for rows, _ in strips((0, 0, width * factor, -(-height // factor))):
        strip = grey[rows.start * factor : rows.stop * factor]
        means.append(block_means(strip, factor))
        variances.append(np.maximum(block_means(strip * strip, factor) - means[-1] ** 2, 0))
    return np.vstack(means), np.vstack(variances)


def _mrsar(grey: np.ndarray) -> np.ndarray:
    """(15, rows, columns), with logarithms of the residuals. Cells at the edge share a window."""
    skip = (_WINDOW // 2 + int(_DISTANCES[-1]) - CELL // 2) // CELL
    least = _WINDOW + 2 * _DISTANCES[-1]
    block = np.pad(grey, [(0, max(0, least - side)) for side in grey.shape], "symmetric")
    fits = fit_windows(read_only(block), _WINDOW, CELL, _DISTANCES)
    fits[4::5] = np.log(fits[4::5] + _FLOOR)
    rows, columns = (
        (np.arange(-(-side // CELL)) - skip).clip(0, count - 1)
        for side, count in zip(grey.shape, fits.shape[1:], strict=True)
    )
    return fits[:, rows][:, :, columns]


def _grey_statistics(grey: np.ndarray) -> list[np.ndarray]:
    """What a linear model of zero-mean pixels cannot see: level, contrast and skew."""
    mean = _window_means(grey)
    planes = [mean, np.log(np.maximum(_window_means(grey * grey) - mean**2, 0) + _FLOOR**2)]
    for size in (3, 9):
        detail = grey - ndimage.uniform_filter(grey, size)
        square = detail * detail
        energy = _window_means(square) + _FLOOR**2
        planes.append(_window_means(square * detail) / energy**1.5)
        planes.append(_window_means(np.abs(detail)) / np.sqrt(energy))
    return planes


def _window_means(values: np.ndarray) -> np.ndarray:
    return ndimage.uniform_filter(block_means(values, CELL), _WINDOW // CELL)
