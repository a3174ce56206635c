"""The paged VA-file: exact nearest neighbours under L1.

After Weber, Schek and Blott's vector approximation file, as used by Bhagavathy, Tešić and
Manjunath (2003). See coding.py for the codes, paging.py for the layout and page_search.py for
the search.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from wold_index.backends.coding import DIMENSION
from wold_index.backends.distance import frozen, inner_kernel
from wold_index.backends.page_search import search_pages
from wold_index.backends.paging import Pages, lay_out
from wold_index.backends.protocol import Options, refuse_unknown_options
from wold_index.backends.scan import scan_rows
from wold_index.backends.simd import LANES, lowest_bit, true_lanes
from wold_index.checks import finite_rows, real_number, whole_number
from wold_index.errors import InvalidInputError
from wold_index.parallel import map_threads, thread_count

# Fewer queries than this do not repay starting a thread.
_LEAST_SHARE = 16
# A radius search first makes room for this many rows a query, and grows by this factor.
_FIRST_ROOM, _ROOM_GROWTH = 256, 16


class VAFile:
    """Exact L1 search over vectors of any width and any finite values.

    `bits` (2 to 8) sets the precision of the codes that filter the rows. It never changes a
    result, and a code takes a byte regardless, so 8 is fastest. The vectors are copied.

    >>> distances, rows = VAFile([[0.0, 0.0], [3.0, 4.0], [1.0, 1.0]]).search([[1.0, 0.5]], 2)
    >>> distances.tolist(), rows.tolist()
    ([[0.5, 1.5]], [[2, 0]])
    """

    def __init__(self, vectors: Any, *, bits: int = 8) -> None:
        bits = whole_number("bits", bits, 2, 8)
        rows = finite_rows("vectors", vectors)
        if not len(rows):
            raise InvalidInputError("vectors must hold at least one row")
        self.pages = Pages(*map(frozen, lay_out(frozen(rows), bits)))

    def __len__(self) -> int:
        return len(self.pages.positions)

    def __repr__(self) -> str:
        return f"VAFile({len(self)} vectors of width {self.width})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.to_arrays(),)

    @property
    def width(self) -> int:
        return len(self.pages.coding)

    @property
    def nbytes(self) -> int:
        """The memory held, the vectors included."""
        return sum(array.nbytes for array in self.pages)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain numeric arrays for `from_arrays`."""
        return {**self.pages._asdict(), "coding": self.pages.coding.view(np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Wrap what `to_arrays` returned, perhaps mapped, without copying or checking it."""
        pages = Pages(*(frozen(arrays[name]) for name in Pages._fields))
        loaded = cls.__new__(cls)
        loaded.pages = pages._replace(coding=pages.coding.view(DIMENSION))
        return loaded

    def search(
        self, queries: Any, k: int, *, allowed: Any = None, threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows, both (m, min(k, n)), nearest first; ties go to the lowest row.

        `allowed` holds one bool a row. Where it leaves too few, inf and -1 fill the result.
        Distances are summed in float64. They are rounded to float32 if both the vectors and the
        queries are float32, and they fit.
        """
        k = min(whole_number("k", k), len(self))
        queries, allowed = self._checked(queries, allowed, threads)
        distances, rows = self._in_parallel(queries, k, allowed, None, threads)
        return self._narrowed(distances, queries), rows

    def search_radius(
        self, queries: Any, radius: float, *, allowed: Any = None, threads: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every row at most `radius` away, shaped as by FAISS's `range_search`.

        Query i found `rows[limits[i]:limits[i + 1]]`, nearest first. Returns (limits, distances,
        rows).
        """
        radius = real_number("radius", radius)
        queries, allowed = self._checked(queries, allowed, threads)
        found = [(np.empty(0), np.empty(0, np.int64))] * (len(queries) + 1)
        unfinished, room = np.arange(len(queries)), _FIRST_ROOM
        while len(unfinished):
            k = min(room, len(self))
            distances, rows = self._in_parallel(queries[unfinished], k, allowed, radius, threads)
            counts = np.count_nonzero(rows >= 0, axis=1)
            for i, (number, count) in enumerate(zip(unfinished, counts, strict=True)):
                found[number + 1] = distances[i, :count], rows[i, :count]
            unfinished, room = unfinished[counts == room], room * _ROOM_GROWTH
        distances, rows = map(np.concatenate, zip(*found, strict=True))
        limits = np.cumsum([len(part) for part, _ in found])
        return limits, self._narrowed(distances, queries), rows

    def _checked(
        self, queries: Any, allowed: Any, threads: int | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        if threads is not None:
            whole_number("threads", threads)
        if allowed is not None:
            allowed = np.asarray(allowed)
            if allowed.dtype != bool or allowed.shape != (len(self),):
                raise InvalidInputError(
                    f"allowed must hold one bool for each of the {len(self)} rows, "
                    f"not {allowed.dtype} of shape {allowed.shape}"
                )
        return finite_rows("queries", queries, (self.width,)), allowed

    def _in_parallel(
        self,
        queries: np.ndarray,
        k: int,
        allowed: np.ndarray | None,
        radius: float | None,
        threads: int | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        if len(queries) < 2 * _LEAST_SHARE or thread_count(threads) == 1:
            return _nearest(self.pages, queries, k, allowed, radius)
        shares = min(len(queries) // _LEAST_SHARE, 4 * thread_count(threads))
        parts = map_threads(
            lambda share: _nearest(self.pages, share, k, allowed, radius),
            np.array_split(queries, shares),
            threads,
        )
        distances, rows = map(np.concatenate, zip(*parts, strict=True))
        return distances, rows

    def _narrowed(self, distances: np.ndarray, queries: np.ndarray) -> np.ndarray:
        if queries.dtype == self.pages.vectors.dtype == np.float32:
            try:
                with np.errstate(over="raise"):
                    return distances.astype(np.float32)
            except FloatingPointError:
                pass
        return distances


class VABackend:
    """The VA-file behind the backend protocol. Its one option is `bits`."""

    exact: ClassVar[bool] = True
    layout_version: ClassVar[int] = 1

    def __init__(self, file: VAFile) -> None:
        self._file = file

    @classmethod
    def build(cls, vectors: np.ndarray, options: Options, threads: int | None) -> Self:
        refuse_unknown_options(options, ("bits",))
        return cls(VAFile(vectors, **options))

    def save(self) -> dict[str, np.ndarray]:
        return self._file.to_arrays()

    @classmethod
    def load(cls, arrays: Mapping[str, np.ndarray], options: Options) -> Self:
        return cls(VAFile.from_arrays(arrays))

    def search(
        self,
        queries: np.ndarray,
        k: int,
        *,
        allowed: np.ndarray | None = None,
        radius: float | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        distances, rows = _nearest(self._file.pages, queries, k, allowed, radius)
        return distances.astype(np.float32), rows


def _nearest(
    pages: Pages, queries: np.ndarray, k: int, allowed: np.ndarray | None, radius: float | None
) -> tuple[np.ndarray, np.ndarray]:
    """Search the pages, or measure the allowed rows directly when that is less work."""
    if allowed is not None:
        # Among c allowed rows, the pages are searched as widely as for k·n / c neighbours. That
        # costs as much as measuring c rows at about c = √(k·n).
        rows = np.empty(min(math.isqrt(2 * k * len(allowed)), len(allowed)) + LANES, np.int64)
        count = _list_allowed(frozen(allowed), rows)
        if count >= 0:
            positions = pages.positions.take(rows[:count]).astype(np.int64)
            return scan_rows(pages.vectors, positions, rows[:count], queries, k, radius)
    return search_pages(pages, queries, k, allowed, radius)[:2]


@inner_kernel
def _list_allowed(allowed: np.ndarray, rows: np.ndarray) -> int:
    """Write the allowed rows and return their count, or -1 as soon as they may not fit."""
    count, whole = 0, len(allowed) // LANES * LANES
    for start in range(0, whole, LANES):
        mask = true_lanes(allowed, start)
        while mask:
            rows[count] = start + lowest_bit(mask)
            count, mask = count + 1, mask & (mask - 1)
        if count > len(rows) - LANES:
            return -1
    for row in range(whole, len(allowed)):
        rows[count] = row
        count += allowed[row]
    return count
