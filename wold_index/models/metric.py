"""The metric that a collection calibrates for itself, without labels.

Differences that mean nothing (see `features.probes` and `neighbours`) have a scatter W. The
metric whitens the evidence by W, keeps the axes along which the collection then varies most, and
compares directions from the collection's centre.
"""

import threading
from dataclasses import dataclass
from typing import Self

import numpy as np

from wold_index.blas import one_blas_thread
from wold_index.compiled import kernel
from wold_index.features.evidence import CONTRAST, WIDTH
from wold_index.features.lanes import LANES, load, spread, store, total
from wold_index.features.probes import KINDS
from wold_index.models.neighbours import likely_pairs
from wold_index.models.prior import built_in

AXES = 64
# An embedding is a unit vector in int16, times this.
UNIT = 32767
# Items that a fit looks at, which bounds its cost.
SAMPLE_LIMIT = 2048

# The share of each kind of difference in W. More of a kind buys tolerance to it, and costs the
# power to tell apart textures that differ in just that way.
_HALVES, _SIZE, _RETAKE, _HARSH, _NEIGHBOURS, _TURN = 1.0, 1.0, 0.05, 0.2, 0.8, 0.01
# The share of turned copies for the axes that must ignore orientation.
_ANY_TURN = 1.0
# W's correlations are noisy, so its diagonal is raised by this share.
_RIDGE = 0.02
# How far the main axes are whitened again, by the neighbours that they find.
_SHARPENING = 0.8
# What is built in counts as this many items, or probes.
_PRIOR_ITEMS, _PRIOR_PROBES = 16, 64
# Neighbours count in full from this many likely pairs an item: a few pairs would be overfitted.
_PAIRS_AN_ITEM = 3
# A row counts as no more than this many ordinary ones, or blank tiles would set the metric.
_OUTLIER = 8.0
# One axis is this constant, in units of noise: directions mean nothing very near the centre.
_LIFT = 3.0

# The end of one fit would lift the limit on BLAS under another, and change its rounding.
_ONE_FIT = threading.Lock()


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
        with _ONE_FIT, one_blas_thread():
            evidence = _distinct(evidence)
            centre, prior = _centre(evidence), built_in().scatters
            offsets = evidence - centre
            overall = _blend(offsets, prior["total"], _PRIOR_ITEMS)
            within = _probe_scatter(probes, harsh) + _TURN * prior["turn"]

            directions = _directions(offsets @ _main_axes(overall, within))
            pairs = likely_pairs(directions, indirect=True)
            trust = min(pairs.weights.sum() / (_PAIRS_AN_ITEM * len(offsets) + 1), 1)
            within += _NEIGHBOURS * trust * _blend(pairs.differences(offsets), within, 1)

            axes = np.zeros((2, WIDTH, AXES), np.float32)
            for own, scatter in zip(
                axes, (within, within + _ANY_TURN * prior["turn"]), strict=True
            ):
                main = _main_axes(overall, scatter)
                own[:, 1:] = main @ _sharpening(offsets @ main, _SHARPENING * trust)
        return cls(centre, axes)

    def embed(self, evidence: np.ndarray) -> np.ndarray:
        """(n, 2, AXES) int16. A row does not depend on its batch, as a BLAS product's would."""
        embeddings = np.empty((len(evidence), 2, AXES), np.int16)
        _embed(evidence - self.centre, self.axes, embeddings)
        return embeddings


def _distinct(evidence: np.ndarray) -> np.ndarray:
    """Copies say nothing, and would be each other's only neighbours."""
    return evidence[np.unique(evidence.sum(axis=1, dtype=np.float64), return_index=True)[1]]


def _probe_scatter(probes: np.ndarray, harsh: bool) -> np.ndarray:
    shares = {"halves": _HALVES, "size": _SIZE}
    shares |= {"harsh": _HARSH} if harsh else {"retake": _RETAKE}
    differences = probes.astype(np.float32).reshape(-1, KINDS, WIDTH)
    scatter = np.zeros((WIDTH, WIDTH))
    for kind, (name, share) in enumerate(shares.items()):
        scatter += share * _blend(differences[:, kind], built_in().scatters[name], _PRIOR_PROBES)
    return scatter


def _weights(rows: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """(n, 1): 1, or less for a row that is far larger than the scatter `usual` expects."""
    squares = np.square(rows) @ (1 / (WIDTH * np.diag(usual))).astype(np.float32)
    # Where nearly all rows are large, as with tiny tiles, large is ordinary.
    limit = _OUTLIER * np.sort(squares)[: len(squares) // 4].max(initial=1)
    return (limit / np.maximum(squares, limit))[:, None]


def _blend(rows: np.ndarray, prior: np.ndarray, prior_rows: int) -> np.ndarray:
    """The scatter of `rows`, together with `prior_rows` imagined ones."""
    rows = rows * np.sqrt(_weights(rows, prior))
    return (rows.T @ rows + prior_rows * prior) / (len(rows) + prior_rows)


def _centre(evidence: np.ndarray) -> np.ndarray:
    prior = built_in()
    start = prior.centre.copy()
    if len(evidence):
        start[CONTRAST] = np.median(evidence[:, CONTRAST])  # the unit of grey is the collection's
    offsets = evidence - start
    weights = _weights(offsets, prior.scatters["total"]) ** 2
    return start + (weights * offsets).sum(axis=0) / (weights.sum() + np.float32(_PRIOR_ITEMS))


def _main_axes(overall: np.ndarray, within: np.ndarray) -> np.ndarray:
    """The AXES − 1 directions of most overall scatter for their scatter within, scaled by that."""
    whiten = np.linalg.inv(np.linalg.cholesky(within + np.diag(_RIDGE * np.diag(within))))
    directions = np.linalg.eigh(whiten @ overall @ whiten.T).eigenvectors[:, 1 - AXES :]
    return (whiten.T @ directions).astype(np.float32)


def _sharpening(points: np.ndarray, share: float) -> np.ndarray:
    """The map that whitens the differences between neighbours' directions, by `share`."""
    directions = _directions(points)
    differences = likely_pairs(directions, indirect=False).differences(directions)
    even = np.eye(AXES - 1)
    scatter = differences.T @ differences + 1e-9 * even
    scatter = share * scatter / np.diag(scatter).mean() + (1 - share) * even
    return np.linalg.inv(np.linalg.cholesky(scatter)).T


def _directions(points: np.ndarray) -> np.ndarray:
    return points / np.sqrt(np.square(points).sum(axis=1, keepdims=True) + _LIFT**2)


@kernel()
def _embed(offsets: np.ndarray, axes: np.ndarray, embeddings: np.ndarray) -> None:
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
            point[0] = _LIFT
            scale = np.float32(UNIT / np.sqrt(total(a * a + b * b + c * c + d * d) + _LIFT**2))
            for i in range(AXES):
                embeddings[n, which, i] = np.rint(point[i] * scale)
