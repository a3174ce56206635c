"""Liu and Picard's autocovariance energy ratio (1996, section 3.2).

Energy is the squared autocovariance. A region grows from zero displacement for as long as the
energy stays above a tenth of its largest value elsewhere; the ratio is that region's share of all
the energy. It is small for a periodic texture, whose autocovariance keeps coming back.
"""

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.fourier import COLUMNS
from wold_index.features.lanes import LANES, larger, load, spread, store, total
from wold_index.features.windows import WINDOW

THRESHOLD = 0.1
_SIZE = WINDOW * COLUMNS


@kernel()
def energy_ratios(autocovariances: np.ndarray, count_origin: bool) -> np.ndarray:
    """The ratio of each half plane of autocovariances; 1 for a flat region.

    The paper leaves zero displacement out of both sums, which makes white noise harmonic: it has
    no other small displacement. `count_origin` puts it in.
    """
    ratios = np.ones(len(autocovariances), np.float32)
    energy, lanes = np.empty((WINDOW, COLUMNS), np.float32), np.empty(LANES, np.float32)
    frontier = np.empty(5 * _SIZE, np.int32)
    for n in range(len(ratios)):
        lags = autocovariances[n]
        if lags[0, 0] < 1e-30:
            continue
        for at in range(0, _SIZE, LANES):
            correlation = load(lags, at) * spread(1 / lags[0, 0])
            store(energy, at, correlation * correlation)
        energy[0, 0] = 0

        sums = highest = spread(0.0)
        for at in range(0, _SIZE, LANES):
            sums, highest = sums + load(energy, at), larger(highest, load(energy, at))
        store(lanes, 0, highest)
        whole, top = 2.0 * total(sums), 1e-12
        for dy in range(WINDOW):  # the first and last columns are their own mirror images
            whole -= energy[dy, 0] + energy[dy, COLUMNS - 1]
        for lane in range(LANES):
            top = max(top, lanes[lane])

        near = _grow(energy, THRESHOLD * top, frontier)
        if whole > 0:
            ratios[n] = min((near + count_origin) / (whole + count_origin), 1.0)
    return ratios


@kernel()
def _grow(energy: np.ndarray, floor: float, frontier: np.ndarray) -> float:
    """Sum, and erase, the energy above `floor` that is 4-connected to the origin, run by run."""
    energy[0, 0] = floor
    near, frontier[0], waiting = -np.float64(energy[0, 0]), 0, 1
    floor = energy[0, 0]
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
            row[dx] = 0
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
