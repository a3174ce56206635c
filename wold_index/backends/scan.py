"""Exact search by brute force: for small segments, short allow-lists and as a fallback."""

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from wold_index.backends import shortlist
from wold_index.backends.distance import frozen, inner_kernel, l1_distance, prefetch_vector
from wold_index.backends.protocol import Options, refuse_unknown_options

# Rows ahead of the current one whose memory is already on its way.
_AHEAD = 16


class Scan:
    """The backend protocol over a plain array. Its distances equal the VA-file's, bit for bit."""

    exact: ClassVar[bool] = True
    layout_version: ClassVar[int] = 1

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = frozen(vectors, np.float32)

    @classmethod
    def build(cls, vectors: np.ndarray, options: Options, threads: int | None) -> Self:
        refuse_unknown_options(options, ())
        return cls(vectors)

    def save(self) -> dict[str, np.ndarray]:
        return {"vectors": self._vectors}

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], options: Options) -> Self:
        return cls(arrays["vectors"])

    def search(
        self,
        queries: np.ndarray,
        k: int,
        *,
        allowed: np.ndarray | None = None,
        radius: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        rows = np.arange(len(self._vectors)) if allowed is None else np.flatnonzero(allowed)
        distances, nearest = scan_rows(self._vectors, rows, rows, queries, k, radius)
        return distances.astype(np.float32), nearest


def scan_rows(
    vectors: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    k: int,
    radius: float | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest of `rows`, whose vectors stand at `positions`. Distances are float64."""
    distances, nearest, pool = shortlist.empty_results(len(queries), k)
    reach = np.inf if radius is None else float(radius)
    single = queries.dtype == vectors.dtype == np.float32
    _scan(
        vectors,
        positions,
        rows,
        frozen(queries, np.float64),
        single,
        reach,
        pool,
        distances,
        nearest,
    )
    return distances, nearest


@inner_kernel
def _scan(
    vectors: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    single: bool,
    radius: float,
    pool: np.ndarray,
    distances: np.ndarray,
    nearest: np.ndarray,
) -> None:
    for number in range(len(queries)):
        query, standing = queries[number], shortlist.start(radius)
        for i in range(len(rows)):
            prefetch_vector(vectors, positions[min(i + _AHEAD, len(rows) - 1)])
            key = shortlist.key_of(l1_distance(vectors, positions[i], query, single))
            if shortlist.wanted(standing, key, rows[i]):
                standing = shortlist.append(pool, standing, nearest.shape[1], key, rows[i])
        shortlist.finish(pool, standing, distances[number], nearest[number])
