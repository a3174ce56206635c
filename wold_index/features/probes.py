"""What one item shows about differences that mean nothing.

Its two halves hold the same texture, and so do the item and a retaken copy of it.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from wold_index.features.describe import describe_regions
from wold_index.features.evidence import WIDTH, gather_evidence
from wold_index.features.recipe import Recipe
from wold_index.features.retake import retake
from wold_index.features.windows import WINDOW
from wold_index.images.picture import MIN_SIDE

# Items probed in a collection. Half as many cost 0.3 of retrieval rate; twice as many gain 0.15.
PROBE_LIMIT = 384
# Half against half, the halves against the whole, and the copy against the whole.
KINDS = 3
_BATCH = 64


def measure_probes(regions: Sequence[np.ndarray] | np.ndarray, recipe: Recipe) -> np.ndarray:
    """(n, KINDS × WIDTH) float16: differences in evidence, from three windows' worth of pixels."""
    if not recipe.reranks:
        return np.zeros((len(regions), 0), np.float16)
    probes = np.empty((len(regions), KINDS * WIDTH), np.float16)
    for start in range(0, len(regions), _BATCH):
        rows = slice(start, start + _BATCH)
        views = [view for region in regions[rows] for view in _views(region, recipe)]
        first, second, own, retaken = _evidence(views, recipe).reshape(-1, 4, WIDTH).swapaxes(0, 1)
        probes[rows] = np.hstack([(first - second) / 2, (first + second) / 2 - own, retaken - own])
    return probes


def _views(region: np.ndarray, recipe: Recipe) -> list[np.ndarray]:
    """The two halves, the central window and its retaken copy."""
    whole = np.ascontiguousarray(_centre(region))
    rng = np.random.default_rng(zlib.crc32(whole.data))  # the same wherever it is described
    copy = retake(whole, rng, harsh=recipe.preset == "photo")
    return [*_halves(region, bool(rng.integers(2))), whole, copy]


def _evidence(views: list[np.ndarray], recipe: Recipe) -> np.ndarray:
    """Views of one shape are described together, which spares Python and so the other threads."""
    evidence = np.empty((len(views), WIDTH), np.float32)
    for shape in {view.shape for view in views}:
        rows = [row for row, view in enumerate(views) if view.shape == shape]
        evidence[rows] = gather_evidence(
            describe_regions(np.array([views[r] for r in rows]), recipe)
        )
    return evidence


def _halves(region: np.ndarray, side_by_side: bool) -> list[np.ndarray]:
    """Halves too thin to describe are mirrored out: overlapping ones would understate the noise."""
    height, width = region.shape
    axis = int(width >= 2 * height or (side_by_side and height < 2 * width))
    halves = [_centre(half) for half in np.array_split(region, 2, axis)]
    if min(halves[1].shape) >= MIN_SIDE:
        return halves
    return [np.pad(h, [(0, max(MIN_SIDE - s, 0)) for s in h.shape], "symmetric") for h in halves]


def _centre(region: np.ndarray) -> np.ndarray:
    top, left = (max(side - WINDOW, 0) // 2 for side in region.shape)
    return region[top : top + WINDOW, left : left + WINDOW]
