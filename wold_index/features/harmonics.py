"""The spectral half of Liu and Picard's (1996) Wold features, all from one tapered spectrum."""

from typing import Any

import numpy as np

from wold_index.descriptors import PEAK
from wold_index.features.energy_ratio import energy_ratios
from wold_index.features.evanescent import detect_evanescent
from wold_index.features.peaks import PEAKS, find_peaks
from wold_index.features.spectra import autocovariances, batches, tapered_spectra
from wold_index.features.windows import window_shape

VERSION = 1
DEFAULT_PARAMETERS: dict[str, Any] = {"count_origin": True, "fill_peaks": True}
PAPER_PARAMETERS: dict[str, Any] = {"count_origin": False, "fill_peaks": False}

# The energy ratio at which periodicity is one half: about that of four stripes in a window.
_HALF_PERIODIC = 0.2


def measure(
    regions: np.ndarray, *, count_origin: bool = True, fill_peaks: bool = True
) -> dict[str, np.ndarray]:
    """Each region's energy ratio, harmonic peaks, streak direction and three perceptual scores.

    `count_origin` is explained at `energy_ratios`, and `fill_peaks` at `find_peaks`.
    """
    shape = window_shape(*regions.shape[1:])
    peaks = np.empty((len(regions), PEAKS), PEAK)
    ratios = np.empty((2, len(regions)), np.float32)
    orientation, directionality, direction = np.empty((3, len(regions)), np.float32)
    for rows in batches(len(regions)):
        spectra = tapered_spectra(regions[rows])
        ratios[:, rows] = energy_ratios(autocovariances(spectra))
        magnitudes = np.sqrt(spectra, out=spectra)
        peaks[rows], orientation[rows] = find_peaks(magnitudes, shape, fill=fill_peaks)
        directionality[rows], direction[rows] = detect_evanescent(magnitudes)

    periodicity = 1 / (1 + np.square(np.square(ratios[1] / _HALF_PERIODIC)))
    has_contrast = ratios[1] < 1
    return {
        "energy_ratio": ratios[int(count_origin)],
        "peaks": peaks,
        "orientation": orientation,
        "periodicity": periodicity * has_contrast,
        "directionality": directionality,
        "randomness": (1 - periodicity) * (1 - directionality) * has_contrast,
        "direction": direction,
    }
