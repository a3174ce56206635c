"""Pairs of items that are probably the same texture, found without labels.

Whitening by a pair's difference draws the two together, so a false pair does real harm: where
each texture occurs only once or twice, most near neighbours are false. Hence the weights.
"""

from typing import NamedTuple

import numpy as np

_NEAREST = 6
_PAIR_LIMIT = 4096
# A pair weighs a half at this distance between unit vectors, and falls off steeply beyond it...
_DOUBTFUL = 0.7
# ...and likewise at this multiple of the distance from either end to its nearest item.
_DOUBTFUL_RATIO = 1.7
_STEEPNESS = 8


class Pairs(NamedTuple):
    """Row numbers, and weights that add up to the number of pairs that are likely to be true."""

    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray

    def differences(self, rows: np.ndarray) -> np.ndarray:
        """Scaled so that their mean outer product is the weighted mean over the pairs."""
        shares = self.weights * (len(self.weights) / (self.weights.sum() + 1))
        return (rows[self.first] - rows[self.second]) * np.sqrt(shares, dtype=np.float32)[:, None]


def likely_pairs(directions: np.ndarray, *, indirect: bool) -> Pairs:
    """Mutual near neighbours among unit vectors; with `indirect`, also their neighbours' own."""
    count = len(directions)
    if count <= _NEAREST:
        return Pairs(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0))
    nearest, own = _nearest(directions), np.arange(count)[:, None]
    others = np.where((nearest[nearest] == own[:, None]).any(axis=2), nearest, -1)
    if indirect:
        theirs = np.where(others[:, :, None] >= 0, others[others], -1)
        others = np.hstack([others, theirs.reshape(count, -1)])
    pairs = np.unique((own * count + others)[others > own])
    step = len(pairs) // _PAIR_LIMIT + 1
    first, second = np.divmod(pairs[::step], count)

    apart = np.linalg.norm(directions[first] - directions[second], axis=1).astype(np.float64)
    least = np.linalg.norm(directions - directions[nearest[:, 0]], axis=1) + 1e-3
    limits = _DOUBTFUL, _DOUBTFUL_RATIO * np.minimum(least[first], least[second])
    doubts = [1 + (apart / limit) ** _STEEPNESS for limit in limits]
    return Pairs(first, second, step / (doubts[0] * doubts[1]))


def _nearest(directions: np.ndarray) -> np.ndarray:
    """(n, _NEAREST), nearest first."""
    likeness, own = directions @ directions.T.copy(), np.arange(len(directions))
    likeness[own, own] = -np.inf
    nearest = np.empty((len(directions), _NEAREST), np.intp)
    for place in nearest.T:
        place[:] = likeness.argmax(axis=1)
        likeness[own, place] = -np.inf
    return nearest
