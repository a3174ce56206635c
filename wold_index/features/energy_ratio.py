"""Liu and Picard's autocovariance energy ratio (1996, section 3.2).

Energy is the squared autocovariance. A region grows from zero displacement for as long as the
energy stays above a tenth of its largest value elsewhere; the ratio is that region's share of all
the energy. It is small for a periodic texture, whose autocovariance keeps coming back.
"""

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.fourier import COLUMNS
from wold_index.features.lanes import LANES, choose, larger, largest, load, spread, store, total
from wold_index.features.spectra import FLAT
from wold_index.features.windows import WINDOW

THRESHOLD = 0.1
_SIZE = WINDOW * COLUMNS


@kernel()
def energy_ratios(autocovariances: np.ndarray, as_published: bool) -> np.ndarray:
    """The ratio of each half plane of autocovariances. A flat region's is 1.

    As published, zero displacement is left out of both sums, and the region ignores signs. Then
    white noise, which has no other small displacement, is harmonic, and stripes too fine to show
    their zero crossings are random. So by default the origin counts, and the region ends where
    the autocovariance turns negative.
    """
    ratios = np.ones(len(autocovariances), np.float32)
    energy = np.empty((WINDOW, COLUMNS), np.float32)
    frontier = np.empty(3 * _SIZE, np.int32)
    zero = spread(0.0)
    origin, sign = (0.0, spread(1.0)) if as_published else (1.0, spread(-1.0))
    for n in range(len(autocovariances)):
        lags = autocovariances[n]
        if lags[0, 0] < FLAT:
            continue
        to_correlation = spread(1 / lags[0, 0])
        for at in range(0, _SIZE, LANES):
            correlation = load(lags, at) * to_correlation
            square = correlation * correlation
            store(energy, at, choose(correlation, zero, square * sign, square))
        energy[0, 0] = 0

        sums = highest = zero
        for at in range(0, _SIZE, LANES):
            square = larger(load(energy, at), zero - load(energy, at))
            sums, highest = sums + square, larger(highest, square)
        whole = 2.0 * total(sums)
        for dy in range(WINDOW):  # the first and last columns are their own mirror images
            whole -= abs(energy[dy, 0]) + abs(energy[dy, COLUMNS - 1])

        if whole > 0:
            near = min(_grow(energy, np.float32(THRESHOLD * largest(highest)), frontier), whole)
            ratios[n] = (near + origin) / (whole + origin)
    return ratios


@kernel()
def _grow(energy: np.ndarray, floor: float, frontier: np.ndarray) -> float:
    """Sum, and erase, the energy above `floor` that is 4-connected to the origin, run by run."""
    energy[0, 0] = floor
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
