"""Liu and Picard's autocovariance energy ratio (1996, section 3.2).

Energy is the squared autocovariance. A region grows from zero displacement for as long as the
energy stays above a tenth of its largest value elsewhere; the ratio is that region's share of all
the energy. It is small for a periodic texture, whose autocovariance keeps coming back.
"""

from functools import lru_cache

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.fourier import COLUMNS, HALF
from wold_index.features.lanes import (
    LANES,
    absolute,
    choose,
    larger,
    largest,
    load,
    spread,
    store,
    total,
)
from wold_index.features.spectra import FLAT, LEAST_CYCLES, to_autocovariance
from wold_index.features.windows import WINDOW

THRESHOLD = 0.1


@lru_cache(maxsize=64)
def shading(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The offsets in a spectrum of the frequencies that are shading, and of the rim round them."""
    cycles = np.hypot(np.fft.fftfreq(WINDOW)[:, None] * height, np.fft.rfftfreq(WINDOW) * width)
    inside = cycles < LEAST_CYCLES
    return np.flatnonzero(inside), np.flatnonzero(~inside & (cycles < LEAST_CYCLES + 1))


@kernel()
def energy_ratio(
    spectrum: np.ndarray,
    inside: np.ndarray,
    rim: np.ndarray,
    as_published: bool,
    plane: np.ndarray,
    work: np.ndarray,
) -> tuple[np.float32, np.float32]:
    """The ratio and the variance of a window, from its tapered spectrum and its `shading`.

    A flat window's ratio is 1. As published, the ratio misjudges three kinds of texture. So by
    default zero displacement counts, or white noise would be harmonic; the region ends where the
    autocovariance turns negative, or fine stripes would be random; and shading is levelled off, or
    an unevenly lit weave would be random too.
    """
    half = np.empty((WINDOW, COLUMNS), np.float32)
    for at in range(0, HALF, LANES):
        store(half, at, load(spectrum, at))
    if not as_published:
        # No more power inside than on the rim. A hole there would ring like a period.
        power: np.ndarray = half.reshape(-1)
        ceiling = np.float32(0)
        for offset in rim:
            ceiling = max(ceiling, power[offset])
        for offset in inside:
            power[offset] = min(power[offset], ceiling)
    to_autocovariance(half, plane, work)
    variance = half[0, 0]
    return np.float32(1 if variance < FLAT else _near_share(half, as_published)), variance


@kernel()
def _near_share(lags: np.ndarray, as_published: bool) -> float:
    """The energies overwrite the autocovariances."""
    origin, sign = (0.0, spread(1.0)) if as_published else (1.0, spread(-1.0))
    energy, zero, to_correlation = lags, spread(0.0), spread(1 / lags[0, 0])
    for at in range(0, HALF, LANES):
        correlation = load(lags, at) * to_correlation
        square = correlation * correlation
        store(energy, at, choose(correlation, zero, square * sign, square))
    energy[0, 0] = 0

    sums = highest = zero
    for at in range(0, HALF, LANES):
        square = absolute(load(energy, at))
        sums, highest = sums + square, larger(highest, square)
    whole = 2.0 * total(sums)
    for dy in range(WINDOW):  # the first and last columns are their own mirror images
        whole -= abs(energy[dy, 0]) + abs(energy[dy, COLUMNS - 1])
    if whole <= 0:
        return 1.0
    near = min(_grow(energy, np.float32(THRESHOLD * largest(highest))), whole)
    return (near + origin) / (whole + origin)


@kernel()
def _grow(energy: np.ndarray, floor: float) -> float:
    """Sum, and erase, the energy above `floor` that is 4-connected to the origin, run by run."""
    energy[0, 0], frontier = floor, np.empty(3 * HALF, np.int32)
    near, frontier[0], waiting = -np.float64(floor), 0, 1
    while waiting:
        waiting -= 1
        dy, left = divmod(frontier[waiting], COLUMNS)
        row, right = energy[dy], left
        if row[left] < floor:
            continue
        while left > 0 and row[left - 1] >= floor:
            left -= 1
        while right < COLUMNS and row[right] >= floor:
            right += 1
        for dx in range(left, right):
            on_edge = dx == 0 or dx == COLUMNS - 1
            near += row[dx] * (2 - on_edge)
            row[dx] = -1
            if on_edge:
                frontier[waiting] = -dy % WINDOW * COLUMNS + dx
                waiting += 1
        for beside in ((dy + 1) % WINDOW, (dy - 1) % WINDOW):
            in_run = False
            for dx in range(left, right):
                high = energy[beside, dx] >= floor
                if high and not in_run:
                    frontier[waiting] = beside * COLUMNS + dx
                    waiting += 1
                in_run = high
    return near
