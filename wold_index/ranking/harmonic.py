"""Matching of harmonic peak sets: eq. 6 of Liu and Picard (1996).

    M = Σ_s m_p(s) Σ_r w(r − s) · m_p(s) m_t(r) / (m_p(s) + m_t(r))²

s runs over the query's peaks and r over a candidate's. w is a Gaussian of σ² = 5 samples², cut off
outside 5×5 samples. A peak stands for its mirror image too, and the nearer of the two is used.
"""

import math
from typing import Any

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.lanes import LANES, choose, larger, load, spread, total
from wold_index.features.windows import WINDOW

_REACH = 2.5 / WINDOW  # in cycles per pixel
_TWO_VARIANCES = 2 * 5 / WINDOW**2
# Aligning tries to lay each of the query's largest peaks, this many, on a candidate's peak.
_ANCHORS = 2


def peak_similarities(
    query: np.ndarray, candidates: np.ndarray, turn: float = 0.0, *, align: bool = False
) -> np.ndarray:
    """M between one peak set and each of n others; larger is more alike.

    `turn` first turns the query, in degrees counter-clockwise on screen. With `align`, each pair
    is also tried at the turns that bring their peaks together, and keeps its best M.
    """
    return _match(_floats(query), _floats(candidates), float(turn), align, False)


def peak_distances(
    query: np.ndarray, candidates: np.ndarray, turn: float = 0.0, *, align: bool = False
) -> np.ndarray:
    """1 − M / (M of the query with itself), from 0 to 1.

    A query without peaks is at 0 from sets without peaks, and at 1 from the others.
    """
    return _match(_floats(query), _floats(candidates), float(turn), align, True)


def _floats(peaks: np.ndarray) -> np.ndarray:
    """Rows of fx, fy, magnitude, fx... A copy, so that mapped or strided rows compile nothing."""
    return peaks.view(np.float32).copy()


@kernel()
def _match(
    query: np.ndarray, candidates: np.ndarray, turn: float, align: bool, as_distance: bool
) -> np.ndarray:
    columns = np.zeros((3, LANES), np.float32)
    for i in range(len(query)):
        columns[i % 3, i // 3] = query[i]
    own = _similarity(columns, query, 1.0, 0.0)
    cos, sin = math.cos(math.radians(turn)), -math.sin(math.radians(turn))  # y points down
    results = np.empty(len(candidates), np.float32)
    for n in range(len(candidates)):
        peaks = candidates[n]
        best = _similarity(columns, peaks, cos, sin)
        if align:
            best = max(best, _aligned_similarity(columns, peaks))
        if as_distance:
            best = max(1 - best / own, 0) if own > 0 else peaks[2] > 0
        results[n] = best
    return results


@kernel()
def _aligned_similarity(query: np.ndarray, peaks: np.ndarray) -> np.float32:
    best = np.float32(0)
    for anchor in range(_ANCHORS):
        x, y = np.float64(query[0, anchor]), np.float64(query[1, anchor])
        radius = math.sqrt(x * x + y * y)
        for at in range(0, len(peaks), 3):
            u, v = np.float64(peaks[at]), np.float64(peaks[at + 1])
            other = math.sqrt(u * u + v * v)
            lengths = radius * other
            if lengths > 0 and abs(radius - other) < _REACH:
                cos, sin = (x * u + y * v) / lengths, (x * v - y * u) / lengths
                best = max(best, _similarity(query, peaks, cos, sin))
    return best


@kernel()
def _similarity(query: np.ndarray, peaks: np.ndarray, cos: float, sin: float) -> float:
    """M, with the query's peaks in lanes and turned by the given angle."""
    zero, m_p = spread(0.0), load(query, 2 * LANES)
    x = load(query, 0) * spread(cos) - load(query, LANES) * spread(sin)
    y = load(query, 0) * spread(sin) + load(query, LANES) * spread(cos)
    sums = zero
    for at in range(0, len(peaks), 3):
        if peaks[at + 2] == 0:
            break
        u, v, m_t = spread(peaks[at]), spread(peaks[at + 1]), spread(peaks[at + 2])
        towards = x * u + y * v
        dx, dy = choose(towards, zero, x + u, x - u), choose(towards, zero, y + v, y - v)
        dx, dy = dx * dx, dy * dy
        share = m_p / (m_p + m_t)
        term = _fall((dx + dy) * spread(1 / _TWO_VARIANCES)) * share * share * m_t
        sums = sums + choose(larger(dx, dy), spread(_REACH**2), term, zero)
    return total(sums)


@kernel(inline="always")
def _fall(z: Any) -> Any:
    """e⁻ᶻ to within 3e-6 for z from 0 to 1.25, which is all that the mask lets through."""
    tail = spread(-0.16395082) + z * (spread(0.03706181) + z * spread(-0.00457788))
    return spread(1.0) + z * (spread(-0.99993740) + z * (spread(0.49928267) + z * tail))
