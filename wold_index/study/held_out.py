"""The vectors and queries that a study of search runs on."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wold_index.checks import one_of
from wold_index.errors import InvalidInputError
from wold_index.index.vectors import raw_gamma, read_vectors
from wold_index.models.equalizer import NORMALIZERS

# Enough queries to give a mean to within a few per cent.
_HELD_OUT = 200


def normalized_split(
    gamma: Any, queries: Any, normalization: str | Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Normalized vectors and queries, from raw f_γ or f_μσ, by a name or by a fitted transform.

    Without `queries`, a seeded tenth of the rows, 200 at most, is held out.
    """
    gamma = raw_gamma(gamma)
    if queries is None:
        count = min(_HELD_OUT, -(-len(gamma) // 10))
        held = np.random.default_rng(0).choice(len(gamma), count, replace=False)
        gamma, queries = np.delete(gamma, held, axis=0), gamma[held]
    queries = raw_gamma(read_vectors(queries)[0], "queries")
    if not len(gamma) or not len(queries):
        raise InvalidInputError("this study needs at least one vector to search and one query")
    if not callable(normalization):
        normalizer = NORMALIZERS[one_of("normalization", normalization, NORMALIZERS)]()
        normalization = normalizer.fit(gamma).transform
    return normalization(gamma), normalization(queries)
