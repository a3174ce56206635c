"""What one item shows about differences that mean nothing.

Its two halves hold the same texture, and so do the item and a retaken copy of it.
"""

import zlib

import numpy as np

from wold_index.features.describe import describe_regions
from wold_index.features.evidence import WIDTH, gather_evidence
from wold_index.features.recipe import Recipe
from wold_index.features.retake import retake
from wold_index.features.windows import WINDOW
from wold_index.images.picture import MIN_SIDE

# Items probed in a collection. Three times fewer cost half a point of retrieval rate.
PROBE_LIMIT = 384
# Half against half, the halves against the whole, and the copy against the whole.
KINDS = 3


def measure_probes(grey: np.ndarray, recipe: Recipe) -> np.ndarray:
    """(n, KINDS × WIDTH) float16: differences in evidence, from three windows' worth of pixels."""
    if not recipe.reranks:
        return np.zeros((len(grey), 0), np.float16)
    probes = np.empty((len(grey), KINDS, WIDTH), np.float16)
    for probe, region in zip(probes, grey, strict=True):
        whole = _centre(region)
        rng = np.random.default_rng(zlib.crc32(whole.data))  # the same wherever it is described
        copy = retake(whole, rng, harsh=recipe.preset == "photo")
        first, second, own, retaken = (
            gather_evidence(describe_regions(part[None], recipe))[0]
            for part in (*_halves(region, bool(rng.integers(2))), whole, copy)
        )
        probe[:] = (first - second) / 2, (first + second) / 2 - own, retaken - own
    return probes.reshape(len(grey), KINDS * WIDTH)


def _halves(region: np.ndarray, side_by_side: bool) -> list[np.ndarray]:
    """Halves too thin to describe are mirrored out: overlapping ones would understate the noise."""
    height, width = region.shape
    axis = int(width >= 2 * height or (side_by_side and height < 2 * width))
    halves = [_centre(half) for half in np.array_split(region, 2, axis)]
    return [np.pad(h, [(0, max(MIN_SIDE - s, 0)) for s in h.shape], "symmetric") for h in halves]


def _centre(region: np.ndarray) -> np.ndarray:
    top, left = (max(side - WINDOW, 0) // 2 for side in region.shape)
    return np.ascontiguousarray(region[top : top + WINDOW, left : left + WINDOW])
