"""What one item shows about differences that mean nothing."""

import numpy as np

from wold_index.features.describe import describe_regions
from wold_index.features.evidence import gather_evidence
from wold_index.features.recipe import Recipe

PROBE_LIMIT = 512


def measure_probes(grey: np.ndarray, recipe: Recipe) -> np.ndarray:
    """(n, p) float16: the difference in evidence between each region's halves."""
    if len(recipe.features) == 1:
        return np.zeros((len(grey), 0), np.float16)
    grey = grey[:, :128, :128]
    half = max(32, grey.shape[1] // 2)
    top, bottom = (
        gather_evidence(describe_regions(np.ascontiguousarray(part), recipe))
        for part in (grey[:, :half], grey[:, -half:])
    )
    return ((top - bottom) / 2).astype(np.float16)
