"""Evanescent detection by a grey-scale Hough transform (Liu and Picard 1996, section 3.5).

Streaks that are constant along one direction put their energy on the line through the spectrum's
origin that is at right angles to them.
"""

import math
from functools import cache

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.fourier import COLUMNS
from wold_index.features.spectra import FLAT, value_at
from wold_index.features.windows import WINDOW

# At the highest frequency, neighbouring lines are closer than the taper's main lobe is wide.
SLOPES = 128
# The lowest frequencies lie on every line, and are mostly shading.
_FIRST_RADIUS, _RADII = 3, 60


@cache
def hough_lines() -> np.ndarray:
    """The samples nearest to each line, as offsets into a half spectrum."""
    angles = np.pi * (np.arange(SLOPES)[:, None] / SLOPES - 0.5)
    radii = _FIRST_RADIUS + np.arange(_RADII)
    fy, fx = np.rint(radii * np.sin(angles)), np.rint(radii * np.cos(angles))
    return (fy % WINDOW * COLUMNS + fx).astype(np.uint16)


@kernel()
def detect_evanescent(
    half: np.ndarray, lines: np.ndarray
) -> tuple[np.float32, np.float32, np.ndarray]:
    """The strength and the direction of the streaks in a 128×65 magnitude spectrum, and H.

    H[k] is the sum of magnitudes along the line of streaks that run at −180°·k / SLOPES. Strength
    is (1 − median H / max H)², from 0 to 1. Direction is that of the streaks, from 0 up to 180
    degrees counter-clockwise on screen.
    """
    samples, sums, best = half.reshape(-1), np.empty(SLOPES, np.float32), 0
    for slope in range(SLOPES):
        line, along = lines[slope], np.float32(0)
        for r in range(0, _RADII, 4):
            near = samples[line[r]] + samples[line[r + 1]]
            along += near + (samples[line[r + 2]] + samples[line[r + 3]])
        sums[slope] = along
        if along > sums[best]:
            best = slope
    if sums[best] ** 2 <= FLAT:
        return np.float32(0), np.float32(0), sums
    angle = _fit_line(half, math.pi * (best / SLOPES - 0.5))
    direction = np.float32(270 - math.degrees(angle)) % np.float32(180)
    return np.float32((1 - _median(sums) / sums[best]) ** 2), direction, sums


@kernel()
def _median(sums: np.ndarray) -> np.float32:
    """The upper median, by counting, which for so few values is quicker than sorting."""
    median = np.float32(0)
    for candidate in sums:
        below = np.int32(0)
        for i in range(SLOPES):
            below = np.int32(below + (sums[i] < candidate))
        median = max(median, candidate if below <= SLOPES // 2 else np.float32(0))
    return median


@kernel()
def _fit_line(half: np.ndarray, angle: float) -> float:
    """The angle of the main axis of the power within two samples of the line at `angle`."""
    steep = abs(angle) > math.pi / 4
    slope = 1 / math.tan(angle) if steep else math.tan(angle)
    uu = uv = vv = 0.0
    for u in range(2, WINDOW // 2 - 2):
        nearest = int(np.rint(slope * u))
        for v in range(nearest - 2, nearest + 3):
            power = np.float64(value_at(half, u if steep else v, v if steep else u)) ** 2
            uu, uv, vv = uu + power * u * u, uv + power * u * v, vv + power * v * v
    fitted = math.atan2(2 * uv, uu - vv) / 2
    return math.pi / 2 - fitted if steep else fitted
