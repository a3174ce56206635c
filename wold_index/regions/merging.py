"""Merge neighbouring clusters that show one texture.

A threshold on their Mahalanobis distance alone is touchy: two small parts of a coarse texture lie
further apart than two large fine textures. So the distance is one term of a logistic model.
"""

import numpy as np

from wold_index.regions.cells import LEVEL_AND_CONTRAST
from wold_index.regions.clustering import Gaussian, fit_clusters, renumber

Pair = tuple[int, int]

# The log odds of two textures are WEIGHTS · Neighbours.evidence; `python -m tools.segmentation
# --fit` gives these from mosaics of Brodatz and KTH-TIPS pictures.
WEIGHTS = np.array([2.06, -0.59, 1.69, 1.91, -0.62, -1.01, 1.34, -12.22])
_ACROSS = 3  # cells between the two shores of a border, which no window may straddle


class Neighbours:
    """The clusters of a labelling, and the evidence for keeping each two that touch apart."""

    def __init__(self, features: np.ndarray, labels: np.ndarray) -> None:
        self.labels = labels.copy()
        self._clusters = dict(enumerate(fit_clusters(features, labels), 1))
        self._sizes = np.bincount(labels.ravel())
        self._borders = np.zeros((len(self._sizes),) * 2)
        # [a, b] sums the features of a's cells that face b across their border, and counts them.
        self._shores = np.zeros((*self._borders.shape, features.shape[2] + 1))
        counted = np.dstack([features, np.ones(labels.shape)])
        for turns in range(4):
            lines, values = np.rot90(labels, turns), np.rot90(counted, turns)
            np.add.at(self._borders, (lines[1:], lines[:-1]), 1)
            own, facing = lines[:-_ACROSS], lines[_ACROSS:]
            shore = (own != facing) & (own == lines[1 : 1 - _ACROSS])
            np.add.at(self._shores, (own[shore], facing[shore]), values[:-_ACROSS][shore])
        self._borders[0] = self._borders[:, 0] = 0
        touching = np.argwhere(np.triu(self._borders, 1)).tolist()
        self.evidence: dict[Pair, np.ndarray] = {(a, b): self._compare(a, b) for a, b in touching}

    def join(self, kept: int, gone: int) -> None:
        self.labels[self.labels == gone] = kept
        self._sizes[kept] += self._sizes[gone]
        moments = self._clusters[kept].moments + self._clusters.pop(gone).moments
        self._clusters[kept] = Gaussian(moments)
        borders = self._borders
        for table in (borders, self._shores):
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
        borders[gone] = borders[:, gone] = borders[kept, kept] = 0
        self.evidence = {
            pair: terms
            for pair, terms in self.evidence.items()
            if kept not in pair and gone not in pair
        }
        for other in np.flatnonzero(borders[kept]).tolist():
            self.evidence[kept, other] = self._compare(kept, other)

    def _compare(self, a: int, b: int) -> np.ndarray:
        first, second = self._clusters[a], self._clusters[b]
        step, pooled = first.mean - second.mean, (first.covariance + second.covariance) / 2
        light = LEVEL_AND_CONTRAST
        axis = np.linalg.solve(pooled, step)
        distance = step @ axis + 1e-6
        # One more cell at the cluster's mean stands in where a border is too short to have a shore.
        near, far = (
            (shore[:-1] + cluster.mean) / (shore[-1] + 1)
            for shore, cluster in ((self._shores[a, b], first), (self._shores[b, a], second))
        )
        lighting = step[light] @ np.linalg.solve(pooled[light, light], step[light])
        smaller, larger = sorted(self._sizes[[a, b]])
        terms = (
            distance,  # Mahalanobis, squared
            lighting + 0.02 * distance,  # the part of it that uneven light could cause
            np.linalg.slogdet(pooled)[1] - first.log_volume - second.log_volume + 1e-6,
            smaller,
            larger,
            self._borders[a, b] / np.sqrt(smaller),  # borders inside one texture meander
            max((near - far) @ axis / distance, 0.1),  # a step at the border, or a slow drift
            np.e,
        )
        return np.log(terms)


def merge(features: np.ndarray, labels: np.ndarray, log_odds: float) -> np.ndarray:
    """Join the likeliest neighbours until all differ with at least those odds."""
    neighbours = Neighbours(features, labels)
    while neighbours.evidence:
        odds = np.array(list(neighbours.evidence.values())) @ WEIGHTS
        if odds.min() >= log_odds:
            break
        neighbours.join(*list(neighbours.evidence)[odds.argmin()])
    return renumber(neighbours.labels)
