"""Power spectra and autocovariances of regions, pooled over their windows.

A spectrum is laid out as by `numpy.fft.rfft2`, and scaled so that the whole plane, of which it is
half, sums to the variance.
"""

from functools import lru_cache

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.features.fourier import COLUMNS, PLACE, STRIP, STRIPS, WORKSPACE, transform
from wold_index.features.lanes import LANES, aligned_zeros, load, spread, store, total
from wold_index.features.windows import WINDOW, window_corners, window_shape

# Liu and Picard's Gaussian taper has this deviation, as a share of the window's half-width.
TAPER = 0.375
# Fewer cycles than this across a window are shading, not a pattern.
LEAST_CYCLES = 2.5
# A variance below this is none: float32 could not hold its spectrum.
FLAT = 1e-24


def power_spectra(regions: np.ndarray) -> np.ndarray:
    """The plain periodogram of each (h, w) region, on the frequency grid of its windows."""
    height, width = window_shape(*regions.shape[1:])
    corners = window_corners(*regions.shape[1:])
    power = np.zeros((len(regions), height, width // 2 + 1), np.float32)
    for top, left in corners.tolist():
        windows = regions[:, top : top + height, left : left + width]
        spectra = np.fft.rfft2(windows - moments(windows)[:, :1, None], norm="forward")
        power += spectra.real**2 + spectra.imag**2
    return power / np.float32(len(corners))


def tapered_spectra(regions: np.ndarray) -> np.ndarray:
    """The periodogram under a Gaussian taper. Short sides are padded: it is always 128×65."""
    corners = window_corners(*regions.shape[1:])
    weights = window_weights(*window_shape(*regions.shape[1:]), tapered=True)
    spectra = np.zeros((len(regions), WINDOW, COLUMNS), np.float32)
    plane, work = aligned_zeros(WINDOW * WINDOW), aligned_zeros(WORKSPACE)
    for region, spectrum in zip(read_only(regions), spectra, strict=True):
        for top, left in corners.tolist():
            add_power(region, top, left, *weights, plane, work, spectrum)
    return spectra / np.float32(len(corners))


def autocovariances(spectra: np.ndarray) -> np.ndarray:
    """The inverse DFT of each 128×65 spectrum, for displacements [dy, dx] with dx from 0 to 64."""
    lags, plane, work = spectra.copy(), aligned_zeros(WINDOW * WINDOW), aligned_zeros(WORKSPACE)
    for half in lags:
        to_autocovariance(half, plane, work)
    return lags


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
def window_weights(
    height: int, width: int, *, tapered: bool, pooled: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The weights of a window's rows and columns, scaled so that `pooled` spectra sum to a mean."""
    down, across = (taper(n) if tapered else np.ones(n) for n in (height, width))
    down /= 2 * WINDOW * np.sqrt(pooled * np.sum(down**2) * np.sum(across**2))
    return down.astype(np.float32), across.astype(np.float32)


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
def window_moments(
    region: np.ndarray, top: int, left: int, height: int, width: int
) -> tuple[np.float32, np.float32]:
    """The mean and the standard deviation of one window."""
    mean = _mean(region, top, left, height, width)
    rounded = np.float32(mean)
    power = _mean_power(region, top * region.shape[1] + left, height, width, rounded, True)
    return rounded, np.float32(np.sqrt(max(power - (mean - rounded) ** 2, 0.0)))


@kernel()
def _moments(regions: np.ndarray) -> np.ndarray:
    count, height, width = regions.shape
    result, origin = np.empty((count, 2), np.float32), np.intp(0)
    for n in range(count):
        result[n, 0], result[n, 1] = window_moments(regions[n], origin, origin, height, width)
    return result


@kernel()
def add_power(
    region: np.ndarray,
    top: int,
    left: int,
    down: np.ndarray,
    across: np.ndarray,
    plane: np.ndarray,
    work: np.ndarray,
    power: np.ndarray,
) -> None:
    """Add one window's spectrum to `power`. `plane` is zeros, or as such a window left it."""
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
            store(power, to, load(power, to) + real * real + imaginary * imaginary)
        at = (STRIPS - 1) * STRIP + PLACE[fy]
        power[fy, COLUMNS - 1] += work[at] ** 2 + work[at + LANES] ** 2


@kernel()
def to_autocovariance(half: np.ndarray, plane: np.ndarray, work: np.ndarray) -> None:
    """Replace a spectrum by its inverse DFT. `plane` is zeros, or as this function left it."""
    # The plane is even, so its transform is real, and either half gives half of it.
    for fy in range(WINDOW):
        for fx in range(0, COLUMNS - 1, LANES):
            store(plane, fy * WINDOW + fx, load(half, fy * COLUMNS + fx))
        plane[fy * WINDOW] /= 2
        plane[fy * WINDOW + COLUMNS - 1] = half[fy, COLUMNS - 1] / 2
    transform(plane, work)
    for dy in range(WINDOW):
        for strip in range(STRIPS - 1):
            store(half, dy * COLUMNS + strip * LANES, load(work, strip * STRIP + PLACE[dy]))
        half[dy, COLUMNS - 1] = work[(STRIPS - 1) * STRIP + PLACE[dy]]
