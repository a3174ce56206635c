"""The numbers that the calibrated metric weighs, gathered from every feature but colour."""

import numpy as np

from wold_index.descriptors import Descriptors
from wold_index.features import mrsar, patterns
from wold_index.features.gabor import FILTERS, GAMMA_WIDTH

# The column of the log deviation. All others are relative to it, and so ignore gain.
CONTRAST = FILTERS + 1
_SCORES = ("energy_ratio", "periodicity", "directionality")
# The diagonal of the covariance's factor: how much each MRSAR number varies between windows,
# given those before it.
_DIAGONAL = np.cumsum(np.arange(1, mrsar.WIDTH + 1)) - 1
WIDTH = GAMMA_WIDTH + 2 * mrsar.WIDTH + len(_SCORES) + patterns.WIDTH

# A filter's output under this share of the deviation is as good as none.
_LEAST_SHARE = 1e-3
# Well under one step of 16-bit data; it gives flat regions a logarithm.
_LEAST_DEVIATION = 1e-4


def gather_evidence(descriptors: Descriptors) -> np.ndarray:
    """(n, WIDTH) float32. Sizes enter as logarithms, which evens out their sampling noise."""
    fields = descriptors.fields
    gamma, fits = fields["gamma"], fields["mrsar_mean"].reshape(-1, 3, 5)
    deviation = gamma[:, CONTRAST:] + np.float32(_LEAST_DEVIATION)
    sizes = np.concatenate([gamma, fits[:, :, 4]], axis=1) / deviation + np.float32(_LEAST_SHARE)
    sizes[:, CONTRAST] = deviation[:, 0]
    return np.concatenate(
        [
            np.log(sizes),
            np.log(fields["mrsar_factor"][:, _DIAGONAL].astype(np.float32)),
            fits[:, :, :4].reshape(-1, 12),
            *(fields[name][:, None] for name in _SCORES),
            fields["patterns"],
        ],
        axis=1,
        dtype=np.float32,
    )
