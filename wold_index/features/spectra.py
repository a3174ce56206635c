"""Power spectra and autocovariances of regions, pooled over their windows.

A spectrum is laid out as by `numpy.fft.rfft2`, and scaled so that the whole plane, of which it is
half, sums to the variance.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.features.fourier import COLUMNS, PLACE, STRIP, STRIPS, WORKSPACE, transform
from wold_index.features.lanes import LANES, aligned_zeros, load, spread, store, total
from wold_index.features.windows import WINDOW, window_corners, window_means, window_shape

# Liu and Picard's Gaussian taper has this deviation, as a share of the window's half-width.
TAPER = 0.375
# Fewer cycles than this across a window are shading, not a pattern.
LEAST_CYCLES = 2.5
# A variance below this is none: float32 could not hold its spectrum.
FLAT = 1e-24
# Spectra made at a time: enough to hide Python's overhead, few enough to stay in the cache.
_BATCH = 16


def batches(count: int) -> Iterator[slice]:
    """Runs of rows whose spectra are best made and used together."""
    return (slice(first, first + _BATCH) for first in range(0, count, _BATCH))


def power_spectra(regions: np.ndarray) -> np.ndarray:
    """The plain periodogram of each (h, w) region, on the frequency grid of its windows."""
    height, width = window_shape(*regions.shape[1:])
    if WINDOW % height == WINDOW % width == 0:  # then the padded transform holds the window's own
        padded = _pooled_power(read_only(regions), *_plan(*regions.shape[1:], False))
        down, across = WINDOW // height, WINDOW // width
        return padded if down == across == 1 else padded[:, ::down, ::across] * (down * across)
    return window_means(regions, _unpadded_power)[0]


def _unpadded_power(windows: np.ndarray) -> list[np.ndarray]:
    windows -= moments(windows)[:, :1, None]
    spectra = np.fft.rfft2(windows, norm="forward")
    return [spectra.real**2 + spectra.imag**2]


def tapered_spectra(regions: np.ndarray) -> np.ndarray:
    """The periodogram under a Gaussian taper. Short sides are padded: it is always 128×65."""
    return _pooled_power(read_only(regions), *_plan(*regions.shape[1:], True))


def taper(length: int) -> np.ndarray:
    """The Gaussian taper along one side of a window."""
    return np.exp(-0.5 * ((np.arange(length) - (length - 1) / 2) / (TAPER * length / 2)) ** 2)


def moments(regions: np.ndarray) -> np.ndarray:
    """Each region's mean and standard deviation, as (n, 2) float32."""
    return _moments(read_only(regions))


@kernel()
def value_at(half: np.ndarray, fy: int, fx: int) -> float:
    """An even, periodic function at any whole (fy, fx), from its 128×65 half."""
    fx &= WINDOW - 1
    mirrored = fx >= COLUMNS
    return half[(-fy if mirrored else fy) & (WINDOW - 1), WINDOW - fx if mirrored else fx]


@lru_cache(maxsize=64)
def _plan(height: int, width: int, tapered: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The windows' corners, and the weights of their rows and columns, scaling included."""
    corners = window_corners(height, width)
    down, across = (taper(n) if tapered else np.ones(n) for n in window_shape(height, width))
    down /= 2 * WINDOW * np.sqrt(len(corners) * np.sum(down**2) * np.sum(across**2))
    return corners, down.astype(np.float32), across.astype(np.float32)


@kernel(forceinline=True)
def _mean_power(
    region: np.ndarray, corner: int, height: int, width: int, centre: np.float32, squared: bool
) -> float:
    """The mean of the gaps from `centre`, or of their squares, in the window at that offset."""
    pixels, whole, result = region.reshape(-1), width - width % LANES, 0.0
    for row in range(corner, corner + height * region.shape[1], region.shape[1]):
        sums = spread(0.0)
        for at in range(row, row + whole, LANES):
            gaps = load(pixels, at) - spread(centre)
            sums = sums + (gaps * gaps if squared else gaps)
        result += total(sums)
        for at in range(row + whole, row + width):
            gap = pixels[at] - centre
            result += gap * gap if squared else gap
    return result / (height * width)


@kernel()
def _mean(region: np.ndarray, top: int, left: int, height: int, width: int) -> float:
    pivot = region[top, left]  # makes a flat region's mean exact, and so its variance 0
    corner = top * region.shape[1] + left
    return pivot + _mean_power(region, corner, height, width, pivot, False)


@kernel()
def _moments(regions: np.ndarray) -> np.ndarray:
    count, height, width = regions.shape
    result = np.empty((count, 2), np.float32)
    origin = np.intp(0)
    for n in range(count):
        mean = _mean(regions[n], origin, origin, height, width)
        rounded = np.float32(mean)
        power = _mean_power(regions[n], origin, height, width, rounded, True)
        result[n, 0], result[n, 1] = mean, np.sqrt(max(power - (mean - rounded) ** 2, 0.0))
    return result


@kernel()
def _pooled_power(
    regions: np.ndarray, corners: np.ndarray, down: np.ndarray, across: np.ndarray
) -> np.ndarray:
    power = np.zeros((len(regions), WINDOW, COLUMNS), np.float32)
    plane, work = aligned_zeros(WINDOW * WINDOW), aligned_zeros(WORKSPACE)
    for n in range(len(regions)):
        region, pooled = regions[n], power[n]
        for window in range(len(corners)):
            top, left = corners[window, 0], corners[window, 1]
            mean = np.float32(_mean(region, top, left, len(down), len(across)))
            for y in range(len(down)):
                row, weighted, weight = region[top + y, left:], plane[y * WINDOW :], down[y]
                for x in range(len(across)):
                    weighted[x] = (row[x] - mean) * weight * across[x]
            transform(plane, work)
            for fy in range(WINDOW):
                for strip in range(STRIPS - 1):
                    at, to = strip * STRIP + PLACE[fy], fy * COLUMNS + strip * LANES
                    real, imaginary = load(work, at), load(work, at + LANES)
                    store(pooled, to, load(pooled, to) + real * real + imaginary * imaginary)
                at = (STRIPS - 1) * STRIP + PLACE[fy]
                pooled[fy, COLUMNS - 1] += work[at] ** 2 + work[at + LANES] ** 2
    return power


@kernel()
def autocovariances(spectra: np.ndarray) -> np.ndarray:
    """The inverse DFT of each 128×65 spectrum, for displacements [dy, dx] with dx from 0 to 64."""
    result = np.empty_like(spectra)
    plane, work = aligned_zeros(WINDOW * WINDOW), aligned_zeros(WORKSPACE)
    for n in range(len(spectra)):
        spectrum, lags = spectra[n], result[n]
        # The plane is even, so its transform is real, and either half gives half of it.
        for fy in range(WINDOW):
            for fx in range(0, COLUMNS - 1, LANES):
                store(plane, fy * WINDOW + fx, load(spectrum, fy * COLUMNS + fx))
            plane[fy * WINDOW] /= 2
            plane[fy * WINDOW + COLUMNS - 1] = spectrum[fy, COLUMNS - 1] / 2
        transform(plane, work)
        for dy in range(WINDOW):
            for strip in range(STRIPS - 1):
                store(lags, dy * COLUMNS + strip * LANES, load(work, strip * STRIP + PLACE[dy]))
            lags[dy, COLUMNS - 1] = work[(STRIPS - 1) * STRIP + PLACE[dy]]
    return result
