"""Explicit Gabor filtering, for f_μσ and for studying the outputs. Searching never needs it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import scipy.fft

from wold_index.features.gabor import FILTERS, MEAN_STD_WIDTH, bank
from wold_index.features.spectra import moments
from wold_index.features.windows import window_corners, window_shape

_bank = lru_cache(maxsize=4)(bank)


def output_magnitudes(region: np.ndarray) -> Iterator[np.ndarray]:
    """|g * i| for the 30 filters, as one (30, h, w) array for each window of a region.

    The convolution is circular, as Parseval's theorem has it.
    """
    height, width = window_shape(*region.shape)
    for top, left in window_corners(*region.shape):
        window = region[top : top + height, left : left + width]
        spectrum = scipy.fft.fft2(window - moments(window[None])[0, 0])
        yield np.abs(scipy.fft.ifft2(spectrum * _bank(height, width), overwrite_x=True))


def f_mu_sigma(regions: np.ndarray) -> np.ndarray:
    """Eq. 3 of Bhagavathy, Tešić and Manjunath (2003), as (n, 62) float32.

    Each filter's mean and standard deviation in turn, then those of the pixels.
    """
    vectors = np.empty((len(regions), MEAN_STD_WIDTH), np.float32)
    for vector, region in zip(vectors, regions, strict=True):
        windows = np.array([moments(output) for output in output_magnitudes(region)], np.float64)
        means, deviations = windows[..., 0], windows[..., 1]
        vector[0 : 2 * FILTERS : 2] = means.mean(axis=0)
        vector[1 : 2 * FILTERS : 2] = np.sqrt(np.mean(deviations**2, axis=0) + means.var(axis=0))
    vectors[:, 2 * FILTERS :] = moments(regions)
    return vectors
