"""The tests that every backend must pass. To run them with pytest, subclass the suite:

class TestMyBackend(BackendContract):
    backend = find_backend("my-backend")
"""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises

from wold_index.backends.protocol import Backend

_ROWS, _WIDTH, _QUERIES = 3000, 32, 24
# Float32 sums taken in different orders agree this closely.
_PRECISION = 1e-5


def brute_force(vectors: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Every L1 distance, as (m, n) float64."""
    return np.array([np.abs(vectors - query).sum(axis=1) for query in queries.astype(np.float64)])


def texture_like(count: int = _ROWS, width: int = _WIDTH) -> tuple[np.ndarray, np.ndarray]:
    """Read-only vectors and queries that, like equalized γ, vary along a few directions."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count + _QUERIES, 5)) @ rng.normal(size=(5, width)) / 2
    points = (1 / (1 + np.exp(points + rng.normal(0, 0.1, points.shape)))).astype(np.float32)
    points.setflags(write=False)
    return points[:count], points[count:]


class BackendContract:
    """Set `backend`, and perhaps `options`. An approximate backend must reach `least_recall`."""

    backend: ClassVar[type[Backend]]
    options: ClassVar[Mapping[str, Any]] = {}
    least_recall: ClassVar[float] = 0.9

    def build(self, vectors: np.ndarray, threads: int | None = 1) -> Backend:
        return self.backend.build(vectors, self.options, threads)

    def check_search(
        self,
        built: Backend,
        vectors: np.ndarray,
        queries: np.ndarray,
        k: int,
        allowed: np.ndarray | None = None,
        radius: float | None = None,
    ) -> None:
        """Compare one search with brute force."""
        distances, rows = built.search(queries, k, allowed=allowed, radius=radius)
        assert distances.shape == rows.shape == (len(queries), k), "results must be (m, k)"
        assert (distances.dtype, rows.dtype) == (np.float32, np.int64), "wrong result types"
        found = rows >= 0
        assert (rows[~found] == -1).all(), "rows must be padded with -1"
        assert (distances[~found] == np.inf).all(), "distances must be padded with inf"
        assert (distances[:, :-1] <= distances[:, 1:]).all(), "the nearest must come first"
        for hits in rows:
            assert len(set(hits[hits >= 0])) == np.sum(hits >= 0), "a row was returned twice"

        truth = brute_force(vectors, queries)
        if allowed is not None:
            assert allowed[rows[found]].all(), "a row outside the allow-list was returned"
            truth[:, ~allowed] = np.inf
        own = np.take_along_axis(truth, rows, axis=1)
        assert_allclose(distances[found], own[found], rtol=_PRECISION, err_msg="not L1 distances")

        nearest = np.sort(truth, axis=1)[:, :k]
        due = nearest < (np.inf if radius is None else radius * (1 - _PRECISION))
        reach = np.where(due, nearest, 0).max(axis=1, keepdims=True) * (1 + _PRECISION)
        recalled = np.minimum((found & (own <= reach)).sum(axis=1), due.sum(axis=1)).sum()
        least = 1 if self.backend.exact else self.least_recall
        assert recalled >= least * due.sum(), f"found {recalled} of the {due.sum()} nearest rows"

    def test_declares_its_exactness_and_layout(self) -> None:
        assert isinstance(self.backend.exact, bool), "exact must be a bool"
        assert isinstance(self.backend.layout_version, int), "layout_version must be an int"

    def test_finds_the_nearest_rows(self) -> None:
        vectors, queries = texture_like()
        for threads in (1, 2, None):
            built = self.build(vectors, threads)
            for k in (1, 10, 256):
                self.check_search(built, vectors, queries, k)

    def test_takes_any_width(self) -> None:
        for width in (1, 7, 62):
            vectors, queries = texture_like(500, width)
            self.check_search(self.build(vectors), vectors, queries, 10)

    def test_pads_when_k_exceeds_the_rows(self) -> None:
        for count in (1, 2, 65):
            vectors, queries = texture_like(count)
            self.check_search(self.build(vectors), vectors, queries, 100)

    def test_takes_one_query_or_none(self) -> None:
        vectors, queries = texture_like(100)
        built = self.build(vectors)
        self.check_search(built, vectors, queries[:1], 5)
        assert [part.shape for part in built.search(queries[:0], 5)] == [(0, 5), (0, 5)]

    def test_keeps_to_the_allow_list(self) -> None:
        vectors, queries = texture_like(_ROWS + 1)  # not a whole number of bytes of bits
        built, draws = self.build(vectors), np.random.default_rng(1).random(len(vectors))
        for share in (0, 0.001, 0.05, 0.5, 0.999, 1):
            self.check_search(built, vectors, queries, 10, allowed=draws < share)
        self.check_search(built, vectors, queries, 10, allowed=vectors[:, 0] > 0.7)

    def test_keeps_the_rows_within_a_radius(self) -> None:
        vectors, queries = texture_like()
        radius = float(np.quantile(brute_force(vectors, queries), 0.005))
        self.check_search(self.build(vectors), vectors, queries, 20, radius=radius)

    def test_copes_with_duplicates(self) -> None:
        vectors, queries = texture_like()
        for kinds in (1, 100):
            copies = vectors[np.arange(len(vectors)) % kinds]
            built = self.build(copies)
            self.check_search(built, copies, queries, 10)
            self.check_search(built, copies, queries, 50, allowed=vectors[:, 0] > 0.7)

    def test_gives_ties_to_the_lowest_rows_if_exact(self) -> None:
        vectors = np.random.default_rng(2).integers(2, size=(_ROWS, 8)).astype(np.float32)
        built, queries = self.build(vectors), vectors[:_QUERIES]
        order = brute_force(vectors, queries).argsort(axis=1, kind="stable")
        for k in (5, 300):
            self.check_search(built, vectors, queries, k)
            if self.backend.exact:
                assert_array_equal(built.search(queries, k)[1], order[:, :k])

    def test_searches_alike_once_saved_and_mapped(self, tmp_path: Path) -> None:
        vectors, queries = texture_like()
        vectors = np.concatenate([vectors, vectors[::3]])
        built, mapped = self.build(vectors), {}
        for number, (name, array) in enumerate(built.save().items()):
            assert array.dtype.kind in "biuf", f"the array {name!r} must be plainly numeric"
            np.save(tmp_path / f"{number}.npy", array)
            mapped[name] = np.load(tmp_path / f"{number}.npy", mmap_mode="r")
        loaded = self.backend.load(mapped, json.loads(json.dumps(dict(self.options))))
        del mapped  # the backend must keep alive what it points into
        for allowed in (None, vectors[:, 0] > 0.5):
            expected = built.search(queries, 10, allowed=allowed)
            assert_array_equal(loaded.search(queries, 10, allowed=allowed), expected)

    def test_searches_from_many_threads_at_once(self) -> None:
        vectors, queries = texture_like()
        built = self.build(vectors)

        def search(number: int) -> tuple[np.ndarray, np.ndarray]:
            return built.search(queries, 1 + number, allowed=vectors[:, number] > 0.3)

        with ThreadPoolExecutor(4) as pool:
            for number, result in enumerate(list(pool.map(search, range(_WIDTH)))):
                assert_array_equal(result, search(number))

    def test_refuses_an_unknown_option(self) -> None:
        with assert_raises(ValueError):
            self.backend.build(texture_like(10)[0], {"no such option": 1}, 1)
