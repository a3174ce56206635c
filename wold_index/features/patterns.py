"""Local sign patterns and shapes at four radii: what a power spectrum cannot see.

Radius 1 is measured on the pixels; 3, 6 and 12 on a smoothed pyramid. `rings` defines the numbers.
A large region's are the mean of its windows', so they are what a crop of it gives on average.
"""

import numpy as np

from wold_index.compiled import kernel, read_only
from wold_index.features.lanes import LANES, aligned_zeros, load, spread, store
from wold_index.features.rings import BEARINGS, PITCH, RING_WIDTH, measure_ring
from wold_index.features.spectra import FLAT, window_moments
from wold_index.features.windows import WINDOW, window_corners

VERSION = 1
RADII = (1, 3, 6, 12)
WIDTH = len(RADII) * BEARINGS
BEARINGS_WIDTH = len(RADII) * (RING_WIDTH - BEARINGS)


def measure(regions: np.ndarray) -> dict[str, np.ndarray]:
    """`patterns` (n, 272), which ignore turning, and `bearings` (n, 32); float16, by radius."""
    corners = window_corners(*regions.shape[1:])
    rings = np.zeros((len(regions), len(RADII), RING_WIDTH))
    _measure(read_only(regions), corners, rings)
    return {
        "patterns": rings[:, :, :BEARINGS].astype(np.float16).reshape(-1, WIDTH),
        "bearings": rings[:, :, BEARINGS:].astype(np.float16).reshape(-1, BEARINGS_WIDTH),
    }


@kernel()
def _measure(regions: np.ndarray, corners: np.ndarray, rings: np.ndarray) -> None:
    plane, smooth = aligned_zeros(WINDOW * PITCH), aligned_zeros(WINDOW * PITCH)
    for n in range(len(regions)):
        for top, left in corners:
            height, width = min(regions.shape[1], WINDOW), min(regions.shape[2], WINDOW)
            mean, deviation = window_moments(regions[n], top, left, height, width)
            gain = np.float32(1 / deviation if deviation**2 > FLAT else 0)
            for y in range(height):
                source, target = regions[n, top + y, left:], plane[y * PITCH :]
                for x in range(width):
                    target[x] = (source[x] - mean) * gain
            for ring in range(len(RADII)):
                if ring > 1:
                    height, width = height // 2, width // 2
                    _halve(smooth, height, width, plane)
                if ring:
                    _smooth(plane, height, width, smooth)
                # Neighbouring rows of a smoothed plane say much the same.
                levels, radius, skip = (smooth, 3, 2) if ring else (plane, 1, 1)
                measure_ring(levels, height, width, radius, skip, rings[n, ring])
        sums = rings[n].reshape(-1)
        for i in range(len(sums)):
            sums[i] /= len(corners)


@kernel()
def _smooth(plane: np.ndarray, height: int, width: int, smooth: np.ndarray) -> None:
    """[1 2 1] / 4 both ways, with the edges repeated."""
    row = aligned_zeros(PITCH)
    for y in range(height):
        above, below, start = max(y - 1, 0) * PITCH, min(y + 1, height - 1) * PITCH, y * PITCH
        for x in range(0, width, LANES):
            centre = load(plane, start + x)
            sides = load(plane, above + x) + load(plane, below + x)
            store(row, LANES + x, sides + centre + centre)
        row[LANES - 1], row[LANES + width] = row[LANES], row[LANES + width - 1]
        for x in range(0, width, LANES):
            centre = load(row, LANES + x)
            sides = load(row, LANES + x - 1) + load(row, LANES + x + 1)
            store(smooth, start + x, (sides + centre + centre) * spread(1 / 16))


@kernel()
def _halve(smooth: np.ndarray, height: int, width: int, plane: np.ndarray) -> None:
    for y in range(height):
        upper, lower, target = (
            smooth[2 * y * PITCH :],
            smooth[(2 * y + 1) * PITCH :],
            plane[y * PITCH :],
        )
        for x in range(width):
            pairs = (upper[2 * x] + upper[2 * x + 1]) + (lower[2 * x] + lower[2 * x + 1])
            target[x] = pairs * np.float32(0.25)
