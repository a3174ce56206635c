"""The ways of ordering a collection that a study can compare."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.format import open_memmap

from wold_index.backends.va import VAFile
from wold_index.errors import InvalidInputError, MissingFeatureError
from wold_index.features.filtering import f_mu_sigma
from wold_index.index.inputs import is_path
from wold_index.index.options import Request
from wold_index.index.queries import by_id
from wold_index.models.equalizer import NORMALIZERS
from wold_index.study.collection import Collection
from wold_index.study.scoring import Nearest

# The four curves of Fig. 3 in Bhagavathy, Tešić and Manjunath (2003).
DESCRIPTORS = {
    f"{descriptor}-{normalization}": (descriptor, normalization)
    for descriptor in ("gamma", "mu-sigma")
    for normalization in NORMALIZERS
}


def by_ranking(collection: Collection, ranking: str, **options: Any) -> Nearest:
    """The index's own search by id, among the collection's items."""
    if (snapshot := collection.snapshot) is None:
        raise MissingFeatureError(
            f"the method {ranking!r} needs images or an index: for vectors, use gamma-rayleigh"
        )
    request = Request.checked(snapshot, 1, ranking=ranking, **options)
    positions = np.full(snapshot.starts[-1], -1)
    positions[collection.rows] = np.arange(len(collection))
    if len(collection) < len(snapshot):
        selection = request.selection.without(np.flatnonzero(positions < 0), snapshot)
        request = replace(request, selection=selection)

    def nearest(query: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        deep = replace(request, k=k, candidates=max(k, request.candidates))
        hits = by_id(snapshot, snapshot.ids(collection.rows[query : query + 1]), deep)
        return positions[hits.rows], hits.distances

    return nearest


def by_vectors(raw: np.ndarray, normalization: str) -> Nearest:
    """Exact L1 distance between normalized f_γ or f_μσ."""
    vectors = NORMALIZERS[normalization]().fit_transform(raw)
    file = VAFile(vectors)

    def nearest(query: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        distances, positions = file.search(vectors[query], k, threads=1)
        return positions[0], distances[0]

    return nearest


def mean_std(collection: Collection, threads: int | None) -> np.ndarray:
    """f_μσ as it was given, or by filtering every item."""
    if (given := collection.given_mean_std) is not None:
        return given
    if not collection.reranks:
        raise MissingFeatureError("f_μσ needs images, or vectors of 62 numbers: f_γ has lost it")
    return np.concatenate(collection.map_pixels(lambda grey: f_mu_sigma(grey[None]), threads))


def by_matrix(name: str, matrix: np.ndarray, members: np.ndarray) -> Nearest:
    """Row q holds the distances from query q. Only the rows of queries are read."""

    def nearest(query: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        distances = matrix[members[query]].take(members)
        distances[query] = 0
        if np.isnan(distances).any():
            raise InvalidInputError(f"row {members[query]} of the distances {name!r} holds NaN")
        positions = np.argpartition(distances, min(k, len(members)) - 1)[:k]
        positions = positions[distances[positions].argsort()]
        return positions, distances[positions]

    return nearest


def read_matrices(given: Any) -> dict[str, np.ndarray]:
    """Square matrices by name, from one or a dict of them: arrays, or .npy files to map."""
    named = given if isinstance(given, Mapping) else {} if given is None else {"distances": given}
    matrices = {}
    for name, values in named.items():
        try:
            matrix = np.asarray(open_memmap(values, "r") if is_path(values) else values)
        except (OSError, ValueError) as error:
            raise InvalidInputError(
                f"cannot read the distances {name!r} as an array or a .npy file: {error}"
            ) from error
        if matrix.dtype.kind not in "fiub" or matrix.ndim != 2 or len(matrix) != len(matrix.T):
            raise InvalidInputError(
                f"the distances {name!r} must be a square matrix of real numbers, not "
                f"{matrix.dtype} of shape {matrix.shape}"
            )
        matrices[str(name)] = matrix
    return matrices
