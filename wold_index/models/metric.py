"""The metric that a collection calibrates for itself, without labels.

Differences that mean nothing (see `features.probes`, and those between items that are each
other's near neighbours) have a scatter W. The metric whitens the evidence by W, keeps the axes
along which the collection then varies most, and compares directions from the collection's centre.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wold_index.compiled import kernel
from wold_index.features.evidence import CONTRAST, WIDTH
from wold_index.features.lanes import LANES, load, spread, store, total
from wold_index.features.probes import KINDS
from wold_index.models.prior import built_in

AXES = 64
# An embedding is a unit vector in int16, times this.
UNIT = 32767
# Items that a fit looks at, which bounds its cost.
SAMPLE_LIMIT = 2048

# The share of each kind of difference in W. More of a kind buys tolerance to it, and costs the
# power to tell apart textures that differ in just that way.
_HALVES, _SIZE, _RETAKE, _NEIGHBOURS, _ZOOM, _TURN = 1.0, 1.0, 0.1, 0.7, 0.0, 0.02
_HARSH = 0.1
_ANY_TURN = 1.0
# W's correlations are noisy, so its diagonal is raised by this share.
_RIDGE = 0.05
_NEAREST = 6
# What is built in counts as this many items.
_PRIOR_ITEMS = 16
_PRIOR_PROBES = 64
_PRIOR_PAIRS = 200
# A row counts as no more than this many ordinary ones, or blank tiles would set the metric.
_OUTLIER = 8.0
_PAIR_LIMIT = 8.0
# One axis is this constant, in units of noise: directions mean nothing very near the centre.
_LIFT = 3.0


@dataclass(frozen=True)
class Metric:
    """Evidence x becomes the unit vectors along (x − centre) · axes[i], for two sets of axes.

    The first set heeds a texture's orientation, and the second ignores it.
    """

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def fit(cls, evidence: np.ndarray, probes: np.ndarray, *, harsh: bool = False) -> Self:
        """Calibrate on any number of items and probes, none included."""
        prior = built_in().scatters
        kinds = {"halves": _HALVES, "size": _SIZE}
        kinds |= {"harsh": _HARSH} if harsh else {"retake": _RETAKE}
        within = _ZOOM * prior["zoom"] + _TURN * prior["turn"]
        differences = probes.astype(np.float32).reshape(-1, KINDS, WIDTH)
        for kind, (name, share) in enumerate(kinds.items()):
            within += share * _blend(differences[:, kind], prior[name], _PRIOR_PROBES)

        centre = _centre(evidence)
        offsets = evidence - centre
        overall = _blend(offsets, prior["total"], _PRIOR_ITEMS)
        first, second = _mutual_neighbours(offsets @ _main_axes(overall, within))
        pairs = offsets[first] - offsets[second]
        pairs *= np.sqrt(_weights(pairs, within, _PAIR_LIMIT))
        within += _NEIGHBOURS * (pairs.T @ pairs) / (len(pairs) + _PRIOR_PAIRS)

        axes = np.zeros((2, WIDTH, AXES), np.float32)
        axes[0, :, 1:] = _main_axes(overall, within)
        axes[1, :, 1:] = _main_axes(overall, within + _ANY_TURN * prior["turn"])
        return cls(centre, axes)

    def embed(self, evidence: np.ndarray) -> np.ndarray:
        """(n, 2, AXES) int16. A row does not depend on its batch, as a BLAS product's would."""
        embeddings = np.empty((len(evidence), 2, AXES), np.int16)
        _embed(evidence - self.centre, self.axes, embeddings, _LIFT)
        return embeddings


def _weights(rows: np.ndarray, usual: np.ndarray, limit: float) -> np.ndarray:
    """(n, 1): 1, or less for a row whose square is over `limit` times what `usual` expects."""
    squares = np.square(rows) @ (1 / (WIDTH * np.diag(usual))).astype(np.float32)
    return (limit / np.maximum(squares, limit))[:, None]


def _blend(rows: np.ndarray, prior: np.ndarray, prior_rows: int) -> np.ndarray:
    """The scatter of `rows`, together with `prior_rows` imagined ones."""
    rows = rows * np.sqrt(_weights(rows, prior, _OUTLIER))
    return (rows.T @ rows + prior_rows * prior) / (len(rows) + prior_rows)


def _centre(evidence: np.ndarray) -> np.ndarray:
    prior = built_in()
    start = prior.centre.copy()
    if len(evidence):
        start[CONTRAST] = np.median(evidence[:, CONTRAST])  # the unit of grey is the collection's
    offsets = evidence - start
    weights = _weights(offsets, prior.scatters["total"], _OUTLIER) ** 2
    return start + (weights * offsets).sum(axis=0) / (weights.sum() + np.float32(_PRIOR_ITEMS))


def _main_axes(overall: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The AXES − 1 directions of most overall scatter for their scatter within, scaled by that."""
    whiten = np.linalg.inv(np.linalg.cholesky(within + np.diag(_RIDGE * np.diag(within))))
    directions = np.linalg.eigh(whiten @ overall @ whiten.T).eigenvectors[:, 1 - AXES :]
    return (whiten.T @ directions).astype(np.float32)


def _mutual_neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of points that are each among the other's nearest few, by direction."""
    if len(points) <= _NEAREST:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    points = points / np.sqrt(np.square(points).sum(axis=1, keepdims=True) + _LIFT**2)
    apart = -points @ points.T
    np.fill_diagonal(apart, np.inf)
    nearest = np.argpartition(apart, _NEAREST, axis=1)[:, :_NEAREST]
    own = np.arange(len(points))[:, None]
    first, place = np.nonzero((nearest[nearest] == own[:, :, None]).any(axis=2) & (own < nearest))
    return first, nearest[first, place]


@kernel()
def _embed(offsets: np.ndarray, axes: np.ndarray, embeddings: np.ndarray, lift: float) -> None:
    point = np.empty(AXES, np.float32)
    for n in range(len(offsets)):
        for which in range(2):
            a = b = c = d = spread(0.0)
            for i in range(WIDTH):
                value, at = spread(offsets[n, i]), (which * WIDTH + i) * AXES
                a, b = a + value * load(axes, at), b + value * load(axes, at + LANES)
                c, d = (
                    c + value * load(axes, at + 2 * LANES),
                    d + value * load(axes, at + 3 * LANES),
                )
            for part, lanes in enumerate((a, b, c, d)):
                store(point, part * LANES, lanes)
            point[0] = lift
            scale = np.float32(UNIT / np.sqrt(total(a * a + b * b + c * c + d * d) + lift**2))
            for i in range(AXES):
                embeddings[n, which, i] = np.rint(point[i] * scale)
