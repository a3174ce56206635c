"""Exact search by brute force: for small segments, short allow-lists and as a fallback."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from wold_index.backends.nearest import (
    finish_heap,
    frozen,
    inner_kernel,
    l1_distance,
    precedes,
    replace_farthest,
    start_heap,
)
from wold_index.backends.protocol import Options, refuse_unknown_options
from wold_index.backends.simd import prefetch

# Rows ahead of the current one whose memory is already on its way.
_AHEAD = 16


class Scan:
    """The backend protocol over a plain array. Its distances equal the VA-file's, bit for bit."""

    exact = True
    layout_version = 1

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
    distances, nearest = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
    reach = np.inf if radius is None else float(radius)
    single = queries.dtype == vectors.dtype == np.float32
    _scan(vectors, positions, rows, frozen(queries, np.float64), single, reach, distances, nearest)
    return distances, nearest


@inner_kernel
def _scan(
    vectors: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    single: bool,
    radius: float,
    all_distances: np.ndarray,
    all_nearest: np.ndarray,
) -> None:
    width = vectors.shape[1]
    for number in range(len(queries)):
        query, distances, nearest = queries[number], all_distances[number], all_nearest[number]
        start_heap(distances, nearest, radius)
        for i in range(len(rows)):
            ahead = positions[min(i + _AHEAD, len(rows) - 1)] * width
            prefetch(vectors, ahead)
            prefetch(vectors, ahead + width - 1)
            distance = l1_distance(vectors, positions[i], query, single)
            if precedes(distance, rows[i], distances[0], nearest[0]):
                replace_farthest(distances, nearest, len(nearest), distance, rows[i])
        finish_heap(distances, nearest)
