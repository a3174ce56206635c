"""The Gabor descriptor f_γ of Bhagavathy, Tešić and Manjunath (2003), without any filtering.

Their eq. 7 makes γ² half the mean of |z|², where z is a filter's output. By Parseval's theorem
that is half the power spectrum weighted by the filter's |G|², so one FFT serves all 30 filters.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from wold_index.checks import finite_rows
from wold_index.compiled import kernel, read_only
from wold_index.features.fourier import COLUMNS, HALF, WORKSPACE
from wold_index.features.lanes import LANES, aligned_zeros, fused, load, spread, total
from wold_index.features.spectra import (
    add_power,
    moments,
    power_spectra,
    window_moments,
    window_weights,
)
from wold_index.features.windows import WINDOW, window_corners, window_shape

VERSION = 1
DEFAULT_PARAMETERS: dict[str, Any] = {}
PAPER_PARAMETERS: dict[str, Any] = {}

SCALES = 5
ORIENTATIONS = 6
FILTERS = SCALES * ORIENTATIONS
GAMMA_WIDTH = FILTERS + 2
MEAN_STD_WIDTH = 2 * FILTERS + 2

# Manjunath and Ma's (1996) design: neighbouring filters touch at half their height.
HIGHEST, LOWEST = 0.4, 0.05  # centre frequencies, in cycles per pixel
_STEP = (HIGHEST / LOWEST) ** (1 / (SCALES - 1))
_LOG_4 = 2 * math.log(2)
_SIGMA_U = (_STEP - 1) * HIGHEST / ((_STEP + 1) * math.sqrt(_LOG_4))
_SIGMA_V = (
    math.tan(math.pi / (2 * ORIENTATIONS))
    * (HIGHEST - _LOG_4 * _SIGMA_U**2 / HIGHEST)
    / math.sqrt(_LOG_4 - (_LOG_4 * _SIGMA_U / HIGHEST) ** 2)
)
# Weights below this are under the rounding noise of a float32 spectrum. Most weights are.
_NEGLIGIBLE = 1e-13
# Spectra that NumPy makes at a time: enough to hide its overhead, few enough to stay in the cache.
_BATCH = 16


def measure(regions: np.ndarray) -> dict[str, np.ndarray]:
    """`gamma`: each region's 30 γ, in the order of `bank`, then its mean and deviation."""
    shape, corners = window_shape(*regions.shape[1:]), window_corners(*regions.shape[1:])
    gamma = np.empty((len(regions), GAMMA_WIDTH), np.float32)
    if _fits_padded(*shape):
        flat = window_weights(*shape, tapered=False, pooled=len(corners))
        _measure(read_only(regions), corners, *flat, *_sparse_weights(*shape), gamma)
        return {"gamma": gamma}
    for first in range(0, len(regions), _BATCH):
        rows = slice(first, first + _BATCH)
        _weigh(power_spectra(regions[rows]), *_sparse_weights(*shape), gamma[rows])
        gamma[rows, FILTERS:] = moments(regions[rows])
    return {"gamma": gamma}


def gamma_from_mean_std(vectors: Any) -> np.ndarray:
    """(n, 62) f_μσ as (n, 32) f_γ, by γ² = (μ² + σ²) / 2, which follows from eqs. 7 and 8.

    >>> gamma_from_mean_std([3, 3] * 30 + [128, 40])[0, -3:].tolist()
    [3.0, 128.0, 40.0]
    """
    rows = finite_rows("vectors", vectors, (MEAN_STD_WIDTH,)).astype(np.float64)
    gamma = np.hypot(rows[:, 0:-2:2], rows[:, 1:-2:2]) / math.sqrt(2)
    with np.errstate(over="ignore"):
        narrowed = np.hstack([gamma, rows[:, -2:]]).astype(np.float32)
    return finite_rows("vectors, as float32,", narrowed)


def bank(height: int, width: int) -> np.ndarray:
    """The filters' frequency responses G, as (30, height, width) float32 laid out as by `fft2`.

    The finest scale comes first. Within a scale, the wave vector turns from the x axis towards
    the y axis (clockwise on screen) in steps of 30°. All have equal energy, and none passes DC.
    """
    fx = np.fft.fftfreq(width).astype(np.float32)
    fy = np.fft.fftfreq(height).astype(np.float32)[:, None]
    filters = np.empty((SCALES, ORIENTATIONS, height, width), np.float32)
    for orientation in range(ORIENTATIONS):
        angle = math.pi * orientation / ORIENTATIONS
        u = (fx * math.cos(angle) + fy * math.sin(angle)) / _SIGMA_U
        v = (fy * math.cos(angle) - fx * math.sin(angle)) / _SIGMA_V
        for scale in range(SCALES):
            zoom = _STEP**scale
            exponent = (zoom * u - HIGHEST / _SIGMA_U) ** 2 + (zoom * v) ** 2
            # The far tails stop at e⁻³⁰, short of the subnormal numbers that CPUs are slow at.
            filters[scale, orientation] = zoom * np.exp(-0.5 * np.minimum(exponent, 60))
    filters[..., 0, 0] = 0
    return filters.reshape(FILTERS, height, width)


def _fits_padded(height: int, width: int) -> bool:
    """Whether the transform of a window padded to 128×128 holds the window's own."""
    return WINDOW % height == WINDOW % width == 0


@lru_cache(maxsize=32)
def _sparse_weights(height: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """|G|²/2 over a flattened half spectrum, in the runs of sixteen that are not negligible.

    Returns the runs' weights, their offsets in the spectrum, and each filter's first run.
    """
    gain = np.square(bank(height, width))
    folded = gain[:, :, : width // 2 + 1].copy()
    twinned = np.arange(1, (width + 1) // 2)  # these columns also stand for their mirror images
    folded[:, :, twinned] += gain[:, -np.arange(height)][:, :, -twinned]
    if _fits_padded(height, width):
        down, across = WINDOW // height, WINDOW // width
        own, folded = folded, np.zeros((FILTERS, WINDOW, COLUMNS), np.float32)
        folded[:, ::down, ::across] = own * (down * across)
    flat = folded.reshape(FILTERS, -1) / 2

    # The last run steps back to end with the spectrum, and gives no weight to what it repeats.
    size = flat.shape[1]
    runs = np.insert(flat, [size - size % LANES] * (-size % LANES), 0, axis=1)
    runs = runs.reshape(FILTERS, -1, LANES)
    filters, kept = np.nonzero(np.einsum("frl->fr", runs) > _NEGLIGIBLE)
    weights = aligned_zeros(len(kept) * LANES)
    weights[:] = runs[filters, kept].ravel()
    offsets = np.minimum(kept * LANES, size - LANES).astype(np.int32)
    return weights, offsets, np.searchsorted(filters, np.arange(FILTERS + 1))


@kernel()
def _weigh(
    power: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    gamma: np.ndarray,
) -> None:
    for n in range(len(power)):
        spectrum = power[n]
        for f in range(FILTERS):
            even = odd = spread(0.0)  # two sums, so that neither waits for the other
            for run in range(starts[f], starts[f + 1]):
                power_there = load(spectrum, offsets[np.uintp(run)])
                even, odd = fused(load(weights, run * LANES), power_there, odd), even
            gamma[n, f] = np.sqrt(total(even + odd))


@kernel()
def _measure(
    regions: np.ndarray,
    corners: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    gamma: np.ndarray,
) -> None:
    count, height, width = regions.shape
    plane, work = aligned_zeros(WINDOW * WINDOW), aligned_zeros(WORKSPACE)
    flat, origin = aligned_zeros(HALF), np.intp(0)
    power = flat.reshape(1, WINDOW, COLUMNS)
    for n in range(count):
        flat[:] = 0
        for top, left in corners:
            add_power(regions[n], top, left, down, across, plane, work, power[0])
        _weigh(power, weights, offsets, starts, gamma[n : n + 1])
        gamma[n, -2], gamma[n, -1] = window_moments(regions[n], origin, origin, height, width)
