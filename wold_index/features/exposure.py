"""f_γ without what exposure and focus do to it."""

import numpy as np

from wold_index.features.gabor import FILTERS, HIGHEST, LOWEST, ORIENTATIONS, SCALES

# Gain adds a constant to log γ, and a Gaussian blur a multiple of the frequency's square. Noise
# and JPEG flatten that fall at the finest scale, so that a straight line fits real copies better.
_TREND = np.stack([np.ones(SCALES), np.geomspace(HIGHEST, LOWEST, SCALES)], axis=1)
_FIT = _TREND @ np.linalg.pinv(_TREND)


def without_exposure(gamma: np.ndarray) -> np.ndarray:
    """Each γ divided by the trend of its row over the scales. Mean and deviation are kept."""
    sizes = gamma[:, :FILTERS].astype(np.float64) + 1e-3 * gamma[:, -1:] + 1e-12
    sizes = sizes.reshape(-1, SCALES, ORIENTATIONS)
    levels = 0.5 * np.log(np.square(sizes).mean(axis=2))
    trend = np.exp((levels[:, None, :] * _FIT).sum(axis=2))
    return np.hstack([(sizes / trend[:, :, None]).reshape(-1, FILTERS), gamma[:, FILTERS:]])
