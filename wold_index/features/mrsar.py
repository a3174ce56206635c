"""MRSAR features (Liu and Picard, section 3.4): the mean and covariance of the windows' fits.

A window's vector holds four coefficients and the RMS residual at each of three distances. The
covariance is stored as its Cholesky factor, with each residual relative to its mean: that stays
positive definite in float16, and is the same for dim and bright copies of a picture.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wold_index.compiled import REORDER, kernel, read_only
from wold_index.features.autoregression import fit_windows

VERSION = 1
# Whole 8 × 8 cells are cheap, and the nearest neighbours tell textures apart best.
DEFAULT: dict[str, Any] = {"window": 16, "step": 8, "distances": [1, 2, 4]}
PAPER: dict[str, Any] = {"window": 21, "step": 2, "distances": [2, 3, 4]}

WIDTH = 15
PACKED = WIDTH * (WIDTH + 1) // 2
# Far under one step of 16-bit data; it gives flat regions a logarithm.
LEAST_RESIDUAL = 1e-6
# Added to every variance: the first always, the second divided by the number of separate windows
# that the region could hold. A small region's few windows understate and flatten its covariance.
LEAST_VARIANCE = 1e-6
PRIOR_VARIANCE = 1e-3
_BLOCK = 128


def measure(
    regions: np.ndarray,
    *,
    window: int = DEFAULT["window"],
    step: int = DEFAULT["step"],
    distances: Sequence[int] = tuple(DEFAULT["distances"]),
) -> dict[str, np.ndarray]:
    """`mrsar_mean` (n, 15) float32 and `mrsar_factor` (n, 120) float16, its rows end to end."""
    mean = np.empty((len(regions), WIDTH), np.float32)
    factor = np.empty((len(regions), PACKED), np.float32)
    _measure(read_only(regions), window, step, np.array(distances, np.int64), mean, factor)
    return {"mrsar_mean": mean, "mrsar_factor": factor.astype(np.float16)}


@kernel()
def _measure(
    regions: np.ndarray,
    window: int,
    step: int,
    distances: np.ndarray,
    means: np.ndarray,
    factors: np.ndarray,
) -> None:
    count, height, width = regions.shape
    # Blocks overlap by just enough that each window of the region falls in exactly one.
    span = window + 2 * distances[-1]
    advance = ((_BLOCK - span) // step + 1) * step
    separate = (height - span + window) * (width - span + window) / window**2
    moments = np.empty((WIDTH + 1, WIDTH + 1))
    for n in range(count):
        moments[:] = 0
        for top in range(0, height - span + 1, advance):
            for left in range(0, width - span + 1, advance):
                block = regions[n, top : top + _BLOCK, left : left + _BLOCK]
                fits = fit_windows(block, window, step, distances)
                _add_moments(fits.reshape(WIDTH, -1), moments)
        _factorize(moments, LEAST_VARIANCE + PRIOR_VARIANCE / separate, means[n], factors[n])


@kernel(fastmath=REORDER)
def _add_moments(fits: np.ndarray, moments: np.ndarray) -> None:
    """Add Σ f fᵀ to the lower triangle, and Σ f and the count to the last row."""
    count = fits.shape[1]
    for i in range(WIDTH):
        total = 0.0
        for w in range(count):
            total += fits[i, w]
        moments[WIDTH, i] += total
        for j in range(i + 1):
            total = 0.0
            for w in range(count):
                total += np.float64(fits[i, w]) * fits[j, w]
            moments[i, j] += total
    moments[WIDTH, WIDTH] += count


@kernel()
def _factorize(moments: np.ndarray, added: float, mean: np.ndarray, factor: np.ndarray) -> None:
    """The mean, and L with L Lᵀ = relative covariance + added·I. L overwrites the moments."""
    share = 1 / moments[WIDTH, WIDTH]
    for i in range(WIDTH):
        average = moments[WIDTH, i] * share
        mean[i] = max(average, LEAST_RESIDUAL) if i % 5 == 4 else average
        for j in range(i + 1):
            value = moments[i, j] * share - average * moments[WIDTH, j] * share
            value /= (mean[i] if i % 5 == 4 else 1.0) * (mean[j] if j % 5 == 4 else 1.0)
            for k in range(j):
                value -= moments[i, k] * moments[j, k]
            moments[i, j] = np.sqrt(max(value, 0.0) + added) if i == j else value / moments[j, j]
            factor[i * (i + 1) // 2 + j] = moments[i, j]
