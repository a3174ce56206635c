"""The vectors and queries that a study of search runs on."""

from typing import Any

import numpy as np

from wold_index.checks import finite_rows, one_of
from wold_index.errors import InvalidInputError
from wold_index.features.gabor import GAMMA_WIDTH, MEAN_STD_WIDTH, gamma_from_mean_std
from wold_index.models.equalizer import NORMALIZERS

# Enough queries to give a mean to within a few per cent.
_HELD_OUT = 200


def normalized_split(gamma: Any, queries: Any, normalization: str) -> tuple[np.ndarray, np.ndarray]:
    """Normalized vectors and queries, from raw f_γ or f_μσ.

    Without `queries`, a seeded tenth of the rows, 200 at most, is held out.
    """
    normalizer = NORMALIZERS[one_of("normalization", normalization, NORMALIZERS)]()
    gamma = _as_gamma("vectors", gamma)
    if queries is None:
        count = min(_HELD_OUT, -(-len(gamma) // 10))
        held = np.random.default_rng(0).choice(len(gamma), count, replace=False)
        gamma, queries = np.delete(gamma, held, axis=0), gamma[held]
    queries = _as_gamma("queries", queries)
    if not len(gamma) or not len(queries):
        raise InvalidInputError("this study needs at least one vector to search and one query")
    return normalizer.fit_transform(gamma), normalizer.transform(queries)


def _as_gamma(name: str, values: Any) -> np.ndarray:
    rows = finite_rows(name, values, (GAMMA_WIDTH, MEAN_STD_WIDTH))
    return rows if rows.shape[1] == GAMMA_WIDTH else gamma_from_mean_std(rows)
