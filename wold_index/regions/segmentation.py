"""Find the sizable, evenly textured regions of a scene (Liu and Picard, section 5.1).

Smooth areas are set aside. The rest is tessellated and clustered by Mahalanobis k-means on MRSAR
features, with small clusters removed and like neighbours merged between the steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from wold_index.images.filling import fill_invalid
from wold_index.images.picture import Box, Picture
from wold_index.regions.cells import block_means, measure_cells
from wold_index.regions.clustering import connected, grow, reassign, renumber
from wold_index.regions.merging import merge

# Lengths and areas are in cells of 4 × 4 pixels.
_CLOSING = 11  # narrower smooth areas are a part of the texture round them
_OPENING = 7  # narrower busy areas are mere edges between smooth ones
_SEED_SIDE = 14
_LEAST_AREA = 110
_SMOOTHING = 3.0  # σ of the costs
# Clusters merge in rounds, up to these log odds of being different. The k-means steps between
# rounds straighten the borders, so that the doubtful pairs are judged on clean statistics.
_ROUNDS = (-4.5, -3.5, -2.5, -1.6, -0.8, -0.8)
# Keeps a feature that hardly varies over the picture from being blown up into evidence.
_LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class Region:
    """
    label: its value in `Segmentation.labels`.
    box: x, y, width, height.
    area: in pixels.
    centre: x and y of its centroid, from the picture's top left corner.
    smoothness: near 1 if it is almost smooth, 0.1 if it varies ten times as much.
    """

    label: int
    box: Box
    area: int
    centre: tuple[float, float]
    smoothness: float


@dataclass(frozen=True, eq=False)
class Segmentation:
    """
    labels: (h, w) uint16; 0 at smooth and invalid pixels.
    regions: the connected textured regions, largest first, labelled from 1.
    """

    labels: np.ndarray
    regions: tuple[Region, ...]


def segment_grey(grey: np.ndarray, valid: np.ndarray | None = None) -> Segmentation:
    """Segment (h, w) grey levels, of which only the `valid` ones count."""
    cells = measure_cells(fill_invalid(Picture(np.asarray(grey, np.float32), valid)).grey)
    textured = _textured(cells.smoothness < 1)
    if valid is not None:
        textured &= block_means(valid, cells.side) > 0.5
    textured = _without_specks(textured)
    grid = _cluster(cells.features, textured) if textured[::2, ::2].any() else textured * 0
    # The closing can take in a strip of sky, which then becomes a cluster of its own.
    mostly_busy = np.bincount(grid.ravel(), (cells.smoothness < 1).ravel() - 0.5) > 0
    grid = renumber(grid * mostly_busy[grid])
    return _describe(grid, cells.smoothness, cells.side, grey.shape, valid)


def standardized(features: np.ndarray, textured: np.ndarray) -> np.ndarray:
    """The features in units of their spread over the textured cells."""
    samples = features[textured].astype(np.float64)
    scaled = (features - samples.mean(axis=0)) / (samples.std(axis=0) + _LEAST_SPREAD)
    return scaled.astype(np.float32)


def merging_rounds(features: np.ndarray, textured: np.ndarray) -> Iterator[np.ndarray]:
    """The labels before each round of merging and after the last, on every second cell."""
    features, textured = np.ascontiguousarray(features[::2, ::2]), textured[::2, ::2]
    smoothing, least = _SMOOTHING / 2, _LEAST_AREA / 4
    labels = renumber(_tessellation(*textured.shape) * textured)
    for _ in range(3):
        labels = reassign(features, labels, smoothing, least)
    for log_odds in _ROUNDS:
        for _ in range(2):
            labels = reassign(features, labels, smoothing, least)
        labels = connected(labels, least)
        yield labels
        labels = merge(features, labels, log_odds)
    yield labels


def _textured(busy: np.ndarray) -> np.ndarray:
    offsets = np.arange(_CLOSING) - _CLOSING // 2
    closed = ndimage.grey_closing(
        busy, footprint=np.hypot(offsets, offsets[:, None]) < _CLOSING / 2
    )
    # A square, which fits the picture's corners.
    return ndimage.binary_opening(closed, np.ones(np.minimum(busy.shape, _OPENING)))


def _without_specks(textured: np.ndarray) -> np.ndarray:
    """Without islands too small for a region, unless the whole picture is as small."""
    islands = ndimage.label(textured)[0]
    return textured & (np.bincount(islands.ravel()) >= min(_LEAST_AREA, textured.size / 2))[islands]


def _tessellation(rows: int, columns: int) -> np.ndarray:
    count = max(1, 4 * rows * columns / _SEED_SIDE**2)
    down = max(1, round(min(count, (count * rows / columns) ** 0.5)))
    across = max(1, round(count / down))
    y, x = np.ogrid[:rows, :columns]
    return y * down // rows * across + x * across // columns + 1


def _cluster(features: np.ndarray, textured: np.ndarray) -> np.ndarray:
    features = standardized(features, textured)
    *_, coarse = merging_rounds(features, textured)
    labels = renumber(grow(_enlarged(coarse, 2, textured.shape) * textured, textured))
    for _ in range(2):
        labels = reassign(features, labels, _SMOOTHING, _LEAST_AREA)
    return connected(labels, _LEAST_AREA)


def _enlarged(grid: np.ndarray, factor: int, shape: tuple[int, ...]) -> np.ndarray:
    return grid[:, np.arange(shape[1]) // factor][np.arange(shape[0]) // factor]


def _describe(
    grid: np.ndarray,
    smoothness: np.ndarray,
    side: int,
    shape: tuple[int, ...],
    valid: np.ndarray | None,
) -> Segmentation:
    labels = np.zeros(shape, np.uint16)
    found = []
    for label, (rows, columns) in enumerate(ndimage.find_objects(grid), 1):
        part = np.s_[
            rows.start * side : rows.stop * side, columns.start * side : columns.stop * side
        ]
        cells = grid[rows, columns] == label
        mask = _enlarged(cells, side, labels[part].shape)
        if valid is not None:
            mask &= valid[part]
        found.append((np.count_nonzero(mask), part, mask, smoothness[rows, columns][cells].mean()))
    regions = []
    for label, (area, part, mask, calm) in enumerate(sorted(found, key=lambda f: -f[0]), 1):
        np.copyto(labels[part], label, where=mask)
        x, width, centre_x = _extent(mask.sum(axis=0, dtype=np.int32), part[1].start)
        y, height, centre_y = _extent(mask.sum(axis=1, dtype=np.int32), part[0].start)
        box = (x, y, width, height)
        regions.append(Region(label, box, int(area), (centre_x, centre_y), float(calm)))
    return Segmentation(labels, tuple(regions))


def _extent(counts: np.ndarray, start: int) -> tuple[int, int, float]:
    """The start, length and centroid of a region, from its pixels in each line."""
    lines = np.flatnonzero(counts)
    centre = np.average(lines + 0.5, weights=counts[lines])
    return start + int(lines[0]), int(lines[-1] - lines[0]) + 1, start + float(centre)
