"""The spectral half of Liu and Picard's (1996) Wold features, all from one tapered spectrum."""

from typing import Any

import numpy as np

from wold_index.descriptors import PEAK
from wold_index.features.energy_ratio import energy_ratios
from wold_index.features.evanescent import detect_evanescent
from wold_index.features.peaks import PEAKS, find_peaks
from wold_index.features.spectra import FLAT, batches, tapered_spectra
from wold_index.features.windows import WINDOW, window_means, window_shape

VERSION = 1
DEFAULT_PARAMETERS: dict[str, Any] = {"as_published": False}
PAPER_PARAMETERS: dict[str, Any] = {"as_published": True}

# The energy ratio at which periodicity is one half: about that of four stripes in a window.
_HALF_PERIODIC = 0.2


def measure(regions: np.ndarray, *, as_published: bool = False) -> dict[str, np.ndarray]:
    """Each region's energy ratio, harmonic peaks, streak direction and three perceptual scores.

    `as_published` changes the field `energy_ratio` alone: see `energy_ratios`.
    """
    shape = window_shape(*regions.shape[1:])
    readings = (False, True) if as_published else (False,)
    survey = _survey if max(regions.shape[1:]) <= WINDOW else _survey_pooled
    peaks = np.empty((len(regions), PEAKS), PEAK)
    ratios = np.empty((len(readings), len(regions)), np.float32)
    variance, orientation, directionality, direction = np.empty((4, len(regions)), np.float32)
    for rows in batches(len(regions)):
        spectra, variance[rows], ratios[:, rows] = survey(regions[rows], readings)
        magnitudes = np.sqrt(spectra, out=spectra)
        peaks[rows], orientation[rows] = find_peaks(magnitudes, shape)
        directionality[rows], direction[rows], _ = detect_evanescent(magnitudes)

    has_contrast = variance >= FLAT
    periodicity = has_contrast / (1 + np.square(np.square(ratios[0] / _HALF_PERIODIC)))
    return {
        "energy_ratio": ratios[-1],
        "peaks": peaks,
        "orientation": orientation,
        "periodicity": periodicity,
        "directionality": directionality,
        "randomness": (has_contrast - periodicity) * (1 - directionality),
        "direction": direction,
    }


def _survey(windows: np.ndarray, readings: tuple[bool, ...]) -> tuple[np.ndarray, np.ndarray, Any]:
    """The windows' tapered spectra, their variances, and their energy ratios by each reading."""
    spectra = tapered_spectra(windows)
    measured = [energy_ratios(spectra, windows.shape[1:], reading) for reading in readings]
    return spectra, measured[0][1], [ratios for ratios, _ in measured]


def _survey_pooled(
    regions: np.ndarray, readings: tuple[bool, ...]
) -> tuple[np.ndarray, np.ndarray, Any]:
    """The same for larger regions: the windows' mean spectrum, and their ratios' weighted mean.

    The ratio of the mean spectrum would grow with the region's size, because a natural pattern's
    period drifts from window to window.
    """

    def weighted(windows: np.ndarray) -> list[np.ndarray]:
        spectra, variances, ratios = _survey(windows, readings)
        weights = variances.astype(np.float64) + FLAT / 2  # flat windows alone give 1, not 0/0
        return [spectra, weights, *(weights * ratios)]

    spectra, weights, *ratios = window_means(regions, weighted)
    return spectra, weights, ratios / weights
