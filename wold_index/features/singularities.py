"""The singular part of a spectrum: the peaks and lines that stand out of its background.

No global threshold finds them, since a fine weave's peaks are lower than the background at low
frequencies. So everything is judged by its ratio to the local background. Distances are in
samples of the padded spectrum, in which the taper's main lobe has a radius of three.
"""

from functools import lru_cache

import numpy as np
import scipy.fft
from scipy import ndimage

# The side of the neighbourhood that sets the background.
_NEIGHBOURHOOD = 25
# Power this far under the mean is the taper's leakage and rounding, not a background.
_LEAST_POWER = 1e-3
# A peak is this many times the background and any line under it. Noise hardly ever is.
_PEAK = 20.0
# A line counts for half, which on synthetic mixtures loses the fewest peaks that lie on one.
_ON_LINE = 0.5
# A peak's support reaches this far, wherever the ratio is above _SUPPORT.
_PEAK_RADIUS, _SUPPORT = 5, 4.0
# Fewer than about three cycles across a block are shading.
_LEAST_RADIUS = 4
# The Hough transform proposes rays that are this many standard errors above the median ray.
_PROPOSED, _MOST_PROPOSALS = 4.0, 8
# A line is where the ratio's running median along such a ray is this high. Peaks do not raise it.
_LINE, _LINE_RUN = 3.0, 25
# Streaks at a rational slope alias: their line wraps round the spectrum, out to this frequency.
_FARTHEST = 1.2
# The deviation of a Gaussian shaped like the taper's main lobe.
_LINE_WIDTH = 0.9


def spectral_shares(block: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The harmonic and the evanescent share of each frequency, as (2, *shape) laid out by `fft2`.

    `block` has zero mean, and is padded to `shape`.
    """
    down, across = (np.hanning(side + 2)[1:-1].astype(np.float32) for side in block.shape)
    taper = down[:, None] * across
    centred = block - (block * taper).sum() / taper.sum()
    power = np.square(np.abs(scipy.fft.fft2(centred * taper, shape)))
    power += _LEAST_POWER * power.mean() + np.finfo(np.float32).tiny
    ratio = power / _background(power)

    lines = _line_power(power, ratio)
    powers = np.stack([ratio * _peak_support(power, ratio / (1 + _ON_LINE * lines)), lines])
    powers[:, 0, 0] = 0
    return powers / (powers.sum(axis=0) + 1)


def _nearest(shape: tuple[int, ...], angles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Flat offsets of the samples nearest to each (angle, radius in cycles per pixel)."""
    fy = np.rint(np.sin(angles)[..., None] * (radii * shape[0])).astype(np.intp)
    fx = np.rint(np.cos(angles)[..., None] * (radii * shape[1])).astype(np.intp)
    return fy % shape[0] * shape[1] + fx % shape[1]


@lru_cache(maxsize=4)
def _polar_grid(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The angles of rays, the offsets of their samples, and each sample's nearest ring."""
    side = max(shape)
    angles = np.linspace(0, np.pi, 2 * side, endpoint=False)
    radius = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))
    rings = np.minimum(np.rint(radius * side).astype(np.intp), side // 2 - 1)
    return angles, _nearest(shape, angles, np.arange(side // 2) / side), rings


def _background(power: np.ndarray) -> np.ndarray:
    """The mean power that each frequency would have without peaks and lines."""
    _, rays, rings = _polar_grid(power.shape)
    # The steep fall from the origin goes first. Lines cannot raise a ring's lower quartile.
    around = np.sort(power.take(rays[:: -(-len(rays) // 96)]), axis=0)
    radial = around[len(around) // 4][rings]
    level = np.log(power / radial)
    rough = ndimage.uniform_filter(level, _NEIGHBOURHOOD, mode="wrap")
    level = ndimage.uniform_filter(np.minimum(level, rough + 2.5), _NEIGHBOURHOOD, mode="wrap")
    # The logarithm of a periodogram is low by Euler's constant, on average.
    return radial * np.exp(level + np.euler_gamma)


def _peak_support(power: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """Which frequencies belong to harmonic peaks."""
    height, width = power.shape

    def beside(dy: np.ndarray, dx: np.ndarray) -> np.ndarray:
        return (fy[:, None] + dy) % height * width + (fx[:, None] + dx) % width

    ys, xs = np.nonzero(ratio > _PEAK)
    fy, fx = (ys + height // 2) % height - height // 2, (xs + width // 2) % width - width // 2
    highest = power.take(beside(*np.mgrid[-1:2, -1:2].reshape(2, -1))).max(axis=1)
    maxima = (power[fy, fx] >= highest) & (np.hypot(fy, fx) >= _LEAST_RADIUS)
    fy, fx = fy[maxima], fx[maxima]

    disc = np.mgrid[-_PEAK_RADIUS : _PEAK_RADIUS + 1, -_PEAK_RADIUS : _PEAK_RADIUS + 1]
    support = np.zeros(power.shape, bool)
    around = beside(*disc[:, np.hypot(*disc) <= _PEAK_RADIUS])
    # A maximum beside far more power is a side lobe of the taper, most often that of shading.
    support.put(around[power.take(around).max(axis=1) < 10 * power[fy, fx]], True)
    return support & (ratio > _SUPPORT)


def _line_power(power: np.ndarray, ratio: np.ndarray) -> np.ndarray:
    """The power of the lines that a Hough transform finds, relative to the background."""
    shape, side = ratio.shape, max(ratio.shape)
    angles, rays, _ = _polar_grid(shape)
    radii = np.arange(-int(_FARTHEST * side), int(_FARTHEST * side) + 1) / side
    votes, lines = np.log1p(ratio), np.zeros(shape, np.float32)
    # Noise's votes deviate by 0.42, and about every third sample of a ray is independent.
    standard_error = 0.42 / np.sqrt(min(shape) / 6)
    hough = votes.take(rays).mean(axis=1)
    least = np.median(hough) + _PROPOSED * standard_error
    summits = hough == ndimage.maximum_filter1d(hough, len(hough) // 18, mode="wrap")  # ±5°
    for ray in np.argsort(-hough * summits)[
        : min(np.sum(summits & (hough > least)), _MOST_PROPOSALS)
    ]:
        near = _nearest(shape, angles[ray] + np.linspace(-1, 1, 13) * angles[1], radii)
        samples = near[votes.take(near).sum(axis=1).argmax()]
        along = ratio.take(samples)
        medians = ndimage.median_filter(along, _LINE_RUN)
        on_line = medians > _LINE
        # Near the origin the background is too steep for the ratio's median, but not the power's.
        heights = power.take(samples)
        medians = np.maximum(medians, ndimage.median_filter(heights, _LINE_RUN) * along / heights)
        np.maximum.at(lines.ravel(), samples[on_line], medians[on_line] / np.log(2) - 1)
    if not lines.any():
        return lines
    spread = ndimage.gaussian_filter(lines, _LINE_WIDTH, mode="wrap")
    return spread * np.float32(_LINE_WIDTH * np.sqrt(2 * np.pi))
