"""The spectral half of Liu and Picard's (1996) Wold features, all from one tapered spectrum."""

from typing import Any

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.descriptors import PEAK
from wold_index.features.energy_ratio import energy_ratio, shading
from wold_index.features.evanescent import detect_evanescent, hough_lines
from wold_index.features.fourier import COLUMNS, HALF, WORKSPACE
from wold_index.features.lanes import LANES, aligned_zeros, load, root, spread, store
from wold_index.features.peaks import PEAKS, find_peaks, peak_geometry
from wold_index.features.spectra import FLAT, add_power, window_weights
from wold_index.features.windows import WINDOW, window_corners, window_shape

VERSION = 1
DEFAULT_PARAMETERS: dict[str, Any] = {"as_published": False}
PAPER_PARAMETERS: dict[str, Any] = {"as_published": True}

# The energy ratio at which periodicity is one half: about that of four stripes in a window.
_HALF_PERIODIC = np.float32(0.2)
_SCORES = ("orientation", "periodicity", "directionality", "randomness", "direction")


def measure(regions: np.ndarray, *, as_published: bool = False) -> dict[str, np.ndarray]:
    """Each region's energy ratio, harmonic peaks, streak direction and three perceptual scores.

    `as_published` changes the field `energy_ratio` alone: see `energy_ratio`.
    """
    shape = window_shape(*regions.shape[1:])
    ratios = np.empty((2 if as_published else 1, len(regions)), np.float32)
    peaks = np.zeros((len(regions), PEAKS, 3), np.float32)
    scores = np.empty((len(_SCORES), len(regions)), np.float32)
    _measure(
        read_only(regions),
        window_corners(*regions.shape[1:]),
        *window_weights(*shape, tapered=True),
        *shading(*shape),
        *peak_geometry(*shape),
        hough_lines(),
        ratios,
        peaks,
        scores,
    )
    named = dict(zip(_SCORES, scores, strict=True))
    return {"energy_ratio": ratios[-1], "peaks": peaks.view(PEAK)[..., 0], **named}


@kernel()
def _measure(
    regions: np.ndarray,
    corners: np.ndarray,
    down: np.ndarray,
    across: np.ndarray,
    inside: np.ndarray,
    rim: np.ndarray,
    cycles: np.ndarray,
    ring: np.ndarray,
    amplitude: float,
    lines: np.ndarray,
    ratios: np.ndarray,
    peaks: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Peaks and streaks are those of the windows' mean spectrum, but ratios are the windows' own.

    The ratio of the mean spectrum would grow with the region's size, because a natural pattern's
    period drifts from window to window. A second row of `ratios` takes them as published.
    """
    pixels, powers = aligned_zeros(WINDOW * WINDOW), aligned_zeros(WINDOW * WINDOW)
    own, pooled = (
        aligned_zeros(HALF).reshape(WINDOW, COLUMNS),
        aligned_zeros(HALF).reshape(WINDOW, COLUMNS),
    )
    work, sums, zero = aligned_zeros(WORKSPACE), np.zeros(len(ratios)), spread(0.0)
    for n in range(len(regions)):
        weight = weights = 0.0
        for top, left in corners:
            add_power(regions[n], top, left, down, across, pixels, work, own)
            for reading in range(len(ratios)):
                ratio, variance = energy_ratio(own, inside, rim, reading > 0, powers, work)
                if reading == 0:
                    weight = variance + FLAT / 2  # flat windows alone give 1, not 0/0
                sums[reading] += weight * ratio
            weights += weight
            for at in range(0, HALF, LANES):
                store(pooled, at, load(pooled, at) + load(own, at))
                store(own, at, zero)
        for reading in range(len(ratios)):
            ratios[reading, n], sums[reading] = sums[reading] / weights, 0

        for at in range(0, HALF, LANES):
            store(pooled, at, root(load(pooled, at) / spread(len(corners))))
        orientation = find_peaks(pooled, cycles, ring, amplitude, peaks[n])
        directionality, direction, _ = detect_evanescent(pooled, lines)
        for at in range(0, HALF, LANES):
            store(pooled, at, zero)

        one, contrast = np.float32(1), np.float32(weights >= FLAT * len(corners))
        periodicity = contrast / (one + np.square(np.square(ratios[0, n] / _HALF_PERIODIC)))
        randomness = (contrast - periodicity) * (one - directionality)
        for i, score in enumerate(
            (orientation, periodicity, directionality, randomness, direction)
        ):
            scores[i, n] = score
