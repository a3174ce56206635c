"""Mahalanobis k-means over a grid of features, with costs smoothed in space.

Labels count from 1 without gaps; 0 marks the cells that take no part.
"""

import numpy as np
from scipy import ndimage

# Added to each cluster's covariance, as a share of the picture's own variances.
_RIDGE = 0.01
# A cluster of this many cells has its variances doubled: few cells understate them.
_FEW_CELLS = 10
# No cell's vote against a cluster counts for more than this, in nats. Without a cap, smoothing
# would push every border towards the texture that varies less.
_MOST_COST = 6.0


class Gaussian:
    """The moments of a cluster's features."""

    def __init__(self, moments: np.ndarray) -> None:
        """`moments` is Σ x xᵀ over features x that end in a 1."""
        self.moments = moments
        count = moments[-1, -1]
        self.mean = moments[-1, :-1] / count
        covariance = moments[:-1, :-1] / count - np.outer(self.mean, self.mean)
        ridge = _RIDGE + covariance.diagonal() * _FEW_CELLS / count
        self.covariance = covariance + np.diag(ridge)
        self.factor = np.linalg.cholesky(self.covariance)
        self.log_volume = np.log(self.factor.diagonal()).sum()  # ½ log |C|


def fit_clusters(features: np.ndarray, labels: np.ndarray) -> list[Gaussian]:
    """Each cluster's Gaussian, from its inner cells: windows on a border mix two textures."""
    flat = labels.ravel()
    inner = (ndimage.minimum_filter(labels, 3) == ndimage.maximum_filter(labels, 3)).ravel()
    thin = np.bincount(flat, inner) < features.shape[2]
    flat = flat * (inner | thin[flat])
    order = np.argsort(flat, kind="stable")
    samples = np.ones((len(flat), features.shape[2] + 1))
    samples[:, :-1] = features.reshape(len(flat), -1)[order]
    clusters = np.split(samples, np.cumsum(np.bincount(flat))[:-1])[1:]
    return [Gaussian(members.T @ members) for members in clusters]


def costs(features: np.ndarray, labels: np.ndarray, smoothing: float) -> np.ndarray:
    """(clusters, rows, columns): ½ (x − μ)ᵀ C⁻¹ (x − μ) + ½ log |C|, capped and smoothed."""
    columns = np.ascontiguousarray(features.reshape(labels.size, -1).T)
    maps = np.empty((labels.max(), labels.size), np.float32)
    for cost, cluster in zip(maps, fit_clusters(features, labels), strict=True):
        whitener = np.linalg.inv(cluster.factor).astype(np.float32)
        white = whitener @ columns
        white -= whitener @ cluster.mean[:, None].astype(np.float32)
        cost[:] = np.einsum("dn,dn->n", white, white) / 2 + cluster.log_volume
    maps = np.minimum(maps - maps.min(axis=0), _MOST_COST).reshape(-1, *labels.shape)
    return ndimage.gaussian_filter(maps * (labels > 0), smoothing, axes=(1, 2), truncate=2.5)


def reassign(
    features: np.ndarray, labels: np.ndarray, smoothing: float, least: float
) -> np.ndarray:
    """One step of k-means. Clusters left with under `least` cells hand them to the others."""
    maps = costs(features, labels, smoothing)
    used = labels > 0
    sizes = np.bincount(maps.argmin(axis=0)[used], minlength=len(maps))
    kept = sizes >= min(least, sizes.max())
    return (maps[kept].argmin(axis=0) + 1) * used


def renumber(labels: np.ndarray) -> np.ndarray:
    """The same clusters, numbered without gaps."""
    present = np.bincount(labels.ravel()) > 0
    present[0] = False
    return (np.cumsum(present) * present)[labels]


def connected(labels: np.ndarray, least: float) -> np.ndarray:
    """Each connected piece as its own cluster. Pieces under `least` cells join a neighbour."""
    pieces, count = np.zeros_like(labels), 0
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if box is not None:
            found, more = ndimage.label(labels[box] == label)
            pieces[box] += np.where(found, found + count, 0)
            count += more
    sizes = np.bincount(pieces.ravel())[pieces]
    islands, count = ndimage.label(labels)
    largest = np.zeros(count + 1, sizes.dtype)
    np.maximum.at(largest, islands, sizes)
    kept = sizes >= np.minimum(least, largest[islands])
    return renumber(grow(pieces * kept, labels > 0))


def grow(labels: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Spread the clusters over the unlabelled `allowed` cells that they can reach."""
    cross = ndimage.generate_binary_structure(2, 1)
    while True:
        spread = ndimage.maximum_filter(labels, footprint=cross) * (allowed & (labels == 0))
        if not spread.any():
            return labels
        labels = labels + spread
