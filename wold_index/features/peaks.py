"""The harmonic peaks of a spectrum (Liu and Picard 1996, section 3.3)."""

import math
from functools import lru_cache

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.fourier import COLUMNS
from wold_index.features.lanes import (
    LANES,
    at_least,
    larger,
    largest,
    load,
    lowest_bit,
    spread,
    store,
)
from wold_index.features.lattice import UNRELATED, classify
from wold_index.features.spectra import FLAT, LEAST_CYCLES, taper, value_at
from wold_index.features.windows import WINDOW

PEAKS = 10
# The paper ignores local maxima under this share of the largest magnitude.
FLOOR = 0.05
# Noise has local maxima too, and with the paper's tolerance they pass for harmonics. So a peak must
# be this many times the mean magnitude on a ring round it: noise is, once in thousands of samples.
PROMINENT = 4.0
# A peak this prominent is a fundamental even with no harmonics: a pure sinusoid has none.
UNMISTAKABLE = 5.0
# The ring's radius in frequency samples, just clear of the taper's main lobe.
_RING = 4.0
# Maxima examined for harmonic relations: a few more than are kept.
_EXAMINED = 16

_STRIDE = 5 * LANES  # of a half spectrum with two more samples on every side
_PADDED = (WINDOW + 5) * _STRIDE
# The columns of a table of maxima. Those of higher rank come first, then the larger ones.
_FX, _FY, _MAGNITUDE, _PROMINENCE, _RANK = range(5)


@lru_cache(maxsize=64)
def peak_geometry(height: int, width: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Cycles per window in one sample, the ring's (dy, dx), and amplitude over magnitude."""
    cycles = np.array([height, width]) / WINDOW
    angles = np.arange(8) * np.pi / 4
    ring = np.rint(_RING * np.stack([np.sin(angles), np.cos(angles)], axis=1) / cycles)
    weights = np.outer(taper(height), taper(width))
    norm = np.sqrt(np.square(weights).sum())  # BLAS's would leave its threads spinning
    return cycles, ring.astype(np.intp), 2 * WINDOW * norm / weights.sum()


@kernel()
def find_peaks(
    half: np.ndarray, cycles: np.ndarray, ring: np.ndarray, amplitude: float, peaks: np.ndarray
) -> np.float32:
    """Put a spectrum's ten largest harmonic peaks in `peaks`, and return its main orientation.

    `half` is the root of a tapered spectrum, and `peaks` is zeros. A peak's magnitude is the
    amplitude of its sinusoid. A spectrum with no harmonic peak keeps its largest local maximum.
    The orientation is that of the lowest fundamental, in degrees counter-clockwise on screen.
    """
    scratch, places = np.zeros(2 * _PADDED, np.float32), np.empty(WINDOW * _STRIDE, np.intp)
    maxima, count, orientation = np.empty((_EXAMINED + 1, 5)), np.intp(0), np.float32(0)
    for place in places[: _local_maxima(half, scratch, places)]:
        fy, fx = place // _STRIDE - WINDOW // 2, place % _STRIDE
        if (fy * cycles[0]) ** 2 + (fx * cycles[1]) ** 2 < LEAST_CYCLES**2:
            continue
        height, around = value_at(half, fy, fx), 0.0
        for step in range(len(ring)):
            around += value_at(half, fy + ring[step, 0], fx + ring[step, 1]) / len(ring)
        maxima[count, _FX], maxima[count, _FY], maxima[count, _MAGNITUDE] = fx, fy, height
        maxima[count, _PROMINENCE] = height / around
        maxima[count, _RANK] = height >= PROMINENT * around
        _sift(maxima, count)
        count += count < _EXAMINED

    prominent = np.intp(0)
    for i in range(count):
        prominent += maxima[i, _RANK] > 0
        _interpolate(half, maxima[i])
    kinds, lowest, main = classify(maxima[:prominent]), np.inf, 0
    for i in range(prominent):
        maxima[i, _RANK] = kinds[i] != UNRELATED or maxima[i, _PROMINENCE] >= UNMISTAKABLE
        frequency = maxima[i, _FX] ** 2 + maxima[i, _FY] ** 2
        if maxima[i, _RANK] and frequency < lowest:
            lowest, main = frequency, i
    if count:
        angle = math.degrees(math.atan2(-maxima[main, _FY], maxima[main, _FX]))
        orientation = np.float32(angle + 180) % np.float32(180)

    for i in range(count):
        _sift(maxima, i)
    for i in range(min(int(count), PEAKS)):
        if maxima[i, _RANK] or i == 0:
            peaks[i, 0], peaks[i, 1] = maxima[i, _FX] / WINDOW, maxima[i, _FY] / WINDOW
            peaks[i, 2] = maxima[i, _MAGNITUDE] * amplitude
    return orientation


@kernel()
def _local_maxima(half: np.ndarray, scratch: np.ndarray, places: np.ndarray) -> int:
    """List the 5×5 maxima as (fy + 64)·_STRIDE + fx, one of each mirrored pair."""
    highest = spread(math.sqrt(FLAT))
    for row in range(WINDOW + 4):
        fy = row - 2 - WINDOW // 2
        for fx in range(0, COLUMNS - 1, LANES):
            values = load(half, (fy & (WINDOW - 1)) * COLUMNS + fx)
            store(scratch, row * _STRIDE + 2 + fx, values)
            highest = larger(highest, values)
        for fx in (-2, -1, COLUMNS - 1, COLUMNS, COLUMNS + 1):
            scratch[row * _STRIDE + 2 + fx] = value_at(half, fy, np.intp(fx))
    floor = spread(FLOOR * largest(highest))
    for at in range(0, (WINDOW + 4) * _STRIDE, LANES):
        across = floor
        for step in range(5):
            across = larger(across, load(scratch, at + step))
        store(scratch, _PADDED + at, across)

    count, centre = 0, 2 * _STRIDE + 2
    for at in range(0, WINDOW * _STRIDE, LANES):
        around = floor
        for step in range(5):
            around = larger(around, load(scratch, _PADDED + at + step * _STRIDE))
        lanes = at_least(load(scratch, centre + at), around)
        while lanes:
            place, lanes = at + lowest_bit(lanes), lanes & (lanes - 1)
            fx, here = place % _STRIDE, centre + place
            twin = (fx == 0 or fx == COLUMNS - 1) and 0 < place // _STRIDE < WINDOW // 2
            tied = scratch[here] == scratch[here - 1] or scratch[here] == scratch[here - _STRIDE]
            places[count] = place
            count += fx < COLUMNS and not twin and not tied
    return count


@kernel()
def _sift(maxima: np.ndarray, row: int) -> None:
    """Move one row up to its place among the sorted rows above it."""
    while row and (maxima[row, _RANK], maxima[row, _MAGNITUDE]) > (
        maxima[row - 1, _RANK],
        maxima[row - 1, _MAGNITUDE],
    ):
        for column in range(5):
            above = maxima[row - 1, column]
            maxima[row - 1, column], maxima[row, column] = maxima[row, column], above
        row -= 1


@kernel()
def _interpolate(half: np.ndarray, maximum: np.ndarray) -> None:
    """Move a maximum between the samples. A Gaussian taper makes its logarithm a parabola."""
    fx, fy, height = int(maximum[_FX]), int(maximum[_FY]), maximum[_MAGNITUDE]
    for axis in (_FX, _FY):
        before = math.log(value_at(half, fy - axis, fx - 1 + axis) / height + 1e-9)
        after = math.log(value_at(half, fy + axis, fx + 1 - axis) / height + 1e-9)
        if before + after < -1e-6:
            shift = (before - after) / (2 * (before + after))
            maximum[axis] += shift
            maximum[_MAGNITUDE] *= math.exp(min((after - before) * shift / 4, 0.2))
