"""Which local maxima of a spectrum are fundamentals or harmonics (Liu and Picard, section 3.3)."""

import numpy as np

from wold_index.compiled import kernel

UNRELATED, HARMONIC, FUNDAMENTAL = range(3)
# Frequencies match within this many samples along each axis, as in the paper.
TOLERANCE = 2.0
# The paper sets no limit on multiples, but without one a low fundamental explains every frequency.
MOST_MULTIPLE = 4.0


@kernel()
def classify(maxima: np.ndarray) -> np.ndarray:
    """The kind of each row, whose first two columns are its frequency in samples.

    From the lowest frequency up, a maximum is a harmonic if whole multiples of one or two
    fundamentals add up to it. If not, it is a fundamental if it helps to express a later maximum.
    """
    count = len(maxima)
    kinds, seen = np.zeros(count, np.intp), np.zeros(count, np.intp)
    explained = np.zeros(count, np.intp)
    for _ in range(count):
        new, lowest = 0, np.inf
        for i in range(count):
            if not seen[i] and maxima[i, 0] ** 2 + maxima[i, 1] ** 2 < lowest:
                new, lowest = i, maxima[i, 0] ** 2 + maxima[i, 1] ** 2
        seen[new] = True
        if explained[new]:
            kinds[new] = HARMONIC
            continue
        for partner in range(count):
            if partner == new or kinds[partner] == FUNDAMENTAL:
                for later in range(count):
                    if not seen[later] and _expresses(maxima, new, partner, later):
                        kinds[new], explained[later] = FUNDAMENTAL, True
    return kinds


@kernel()
def _expresses(maxima: np.ndarray, first: int, second: int, target: int) -> bool:
    """Whether target ≈ i·first + j·second, for small whole i and j with i ≠ 0."""
    ax, ay, bx, by = maxima[first, 0], maxima[first, 1], maxima[second, 0], maxima[second, 1]
    x, y = maxima[target, 0], maxima[target, 1]
    area = ax * by - ay * bx
    # Two fundamentals on one line span no lattice; then the first has to do alone.
    spans = area**2 > TOLERANCE**2 * (ax**2 + ay**2)
    j = np.rint((ax * y - ay * x) / area) if spans else 0.0
    x, y = x - j * bx, y - j * by
    i = np.rint((ax * x + ay * y) / (ax**2 + ay**2))
    small = 0 < abs(i) <= MOST_MULTIPLE and abs(j) <= MOST_MULTIPLE
    return small and abs(x - i * ax) <= TOLERANCE and abs(y - i * ay) <= TOLERANCE
