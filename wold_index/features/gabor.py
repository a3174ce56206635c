"""The Gabor descriptor f_γ of Bhagavathy, Tešić and Manjunath (2003), without any filtering."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from wold_index.checks import finite_rows
from wold_index.features.windows import window_batches, window_shape

SCALES = 5
ORIENTATIONS = 6
FILTERS = SCALES * ORIENTATIONS
GAMMA_WIDTH = FILTERS + 2
MEAN_STD_WIDTH = 2 * FILTERS + 2
HIGHEST, LOWEST = 0.4, 0.05
VERSION = 1
DEFAULT_PARAMETERS: dict[str, Any] = {}
PAPER_PARAMETERS: dict[str, Any] = {}


def bank(height: int, width: int) -> np.ndarray:
    fx, fy = np.fft.fftfreq(width), np.fft.fftfreq(height)[:, None]
    a = (HIGHEST / LOWEST) ** (1 / (SCALES - 1))
    half = 2 * math.log(2)
    su = (a - 1) * HIGHEST / ((a + 1) * math.sqrt(half))
    sv = math.tan(math.pi / (2 * ORIENTATIONS)) * (HIGHEST - half * su**2 / HIGHEST)
    sv /= math.sqrt(half - (half * su / HIGHEST) ** 2)
    gain = a ** np.arange(SCALES).repeat(ORIENTATIONS)[:, None, None]
    angle = np.tile(np.arange(ORIENTATIONS), SCALES)[:, None, None] * np.pi / ORIENTATIONS
    u = gain * (fx * np.cos(angle) + fy * np.sin(angle))
    v = gain * (fy * np.cos(angle) - fx * np.sin(angle))
    filters = gain * np.exp(-0.5 * (((u - HIGHEST) / su) ** 2 + (v / sv) ** 2))
    filters[:, 0, 0] = 0
    return filters


@lru_cache(maxsize=8)
def _weights(height: int, width: int) -> np.ndarray:
    gain = bank(height, width) ** 2
    both = gain + np.roll(gain[:, ::-1, ::-1], 1, axis=(1, 2))
    both[:, :, 0] /= 2
    if width % 2 == 0:
        both[:, :, width // 2] /= 2
    both[both < 1e-14] = 0
    return (both[:, :, : width // 2 + 1].reshape(FILTERS, -1) / 2).astype(np.float32)


def measure(regions: np.ndarray) -> dict[str, np.ndarray]:
    weights = _weights(*window_shape(*regions.shape[1:]))
    gamma = np.empty((len(regions), GAMMA_WIDTH), np.float32)
    for row, region in zip(gamma, regions, strict=True):
        mean = region.mean(dtype=np.float64)
        power = np.concatenate(
            [
                np.abs(np.fft.rfft2(w - np.float32(mean), norm="forward")) ** 2
                for w in window_batches(region)
            ]
        )
        row[:FILTERS] = np.sqrt(weights @ power.mean(axis=0).ravel())
        row[FILTERS:] = mean, region.std(dtype=np.float64)
    return {"gamma": gamma}


def gamma_from_mean_std(vectors: Any) -> np.ndarray:
    """(n, 62) f_μσ as (n, 32) f_γ, by γ² = (μ² + σ²) / 2."""
    rows = finite_rows("vectors", vectors, (MEAN_STD_WIDTH,))
    gamma = np.hypot(rows[:, 0:-2:2], rows[:, 1:-2:2]) / math.sqrt(2)
    return np.hstack([gamma, rows[:, -2:]]).astype(np.float32)
