"""How much of a collection a VA-file's filter leaves to be measured exactly.

The plain VA-file is that of Table 1 in Bhagavathy, Tešić and Manjunath (2003). It cuts each
dimension's range into 2^bits equal cells, and reads every row's cell numbers for every query.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from wold_index.backends.page_search import search_pages
from wold_index.backends.va import VAFile
from wold_index.checks import whole_number
from wold_index.compiled import REORDER, kernel
from wold_index.errors import InvalidInputError
from wold_index.parallel import map_threads
from wold_index.study.collection import SourceOptions, opened
from wold_index.study.held_out import normalized_split
from wold_index.study.result import Sheet, Study, rounded

# The paper's own settings.
_NEIGHBOURS, _BITS = 20, (8, 7, 6, 5, 4)


def filtering_study(
    source: Any,
    *,
    queries: Any = None,
    k: int = _NEIGHBOURS,
    bits: Sequence[int] = _BITS,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> Study:
    """What an exact search reads under both normalizations: a plain VA-file beside ours.

    `queries` are raw vectors or their file. docs/studies.md describes the table.
    """
    with opened(source, threads, options) as collection:
        table = filtering_table(
            collection.descriptors.gamma, queries, k=k, bits=bits, threads=threads
        )
    first = table.to_pylist()[0]
    notes = [
        f"Means over {first['queries']:,} {'held-out ' * (queries is None)}queries for the "
        f"{min(k, first['vectors']):,} nearest of {first['vectors']:,} vectors.",
        "A plain VA-file reads every row's cells, then measures its candidates exactly. Ours "
        f"reads some of its {first['all_pages']:,} pages, and measures the rows they leave.",
        *collection.notes,
    ]
    header = ["normalization", "bits", "plain: candidates", "kB", "ours: distances", "pages", "kB"]
    rows = [
        [
            row["normalization"],
            str(row["bits"]),
            rounded(row["plain_candidates"]),
            rounded(row["plain_bytes"] / 1000),
            rounded(row["distances"]),
            rounded(row["pages"]),
            rounded(row["bytes"] / 1000),
        ]
        for row in table.to_pylist()
    ]
    return Study("filtering", {"work": table}, [Sheet("Work a query", header, rows)], notes)


def filtering_table(
    gamma: Any,
    queries: Any = None,
    *,
    k: int = _NEIGHBOURS,
    bits: Sequence[int] = _BITS,
    threads: int | None = None,
) -> pa.Table:
    """The mean work of a k-NN query on raw f_γ or f_μσ: a row for each normalization and `bits`.

    Without `queries`, some rows are held out. Besides `normalization`, `bits` and the counts:

    - `plain_candidates`: rows whose lower bound is within the k-th smallest upper bound.
    - `plain_bytes`: all the cell numbers, packed, and those candidates' vectors.
    - `pages` of `all_pages`, `distances`, `bytes`: what the paged VA-file reads and measures.
    """
    k = whole_number("k", k)
    depths = [whole_number("bits", depth, 2, 8) for depth in np.atleast_1d(bits).tolist()]
    if not depths:
        raise InvalidInputError("bits must hold at least one number")
    splits = {name: normalized_split(gamma, queries, name) for name in ("standard", "rayleigh")}

    def measure(setting: tuple[str, int]) -> dict[str, Any]:
        normalization, depth = setting
        vectors, targets = splits[normalization]
        nearest = min(k, len(vectors))
        candidates = float(plain_candidates(vectors, targets, nearest, depth).mean())
        pages = VAFile(vectors, bits=depth).pages
        work = search_pages(pages, targets, nearest, None, None)[2] / len(targets)
        shelves, pages_read, distances = work.tolist()
        boxes = pages.shelf_boxes.nbytes + shelves * pages.page_boxes[0].nbytes
        return {
            "normalization": normalization,
            "bits": depth,
            "vectors": len(vectors),
            "queries": len(targets),
            "plain_candidates": candidates,
            "plain_bytes": vectors.size * depth / 8 + candidates * vectors[0].nbytes,
            "pages": pages_read,
            "all_pages": len(pages.codes),
            "distances": distances,
            "bytes": boxes + pages_read * pages.codes[0].nbytes + distances * vectors[0].nbytes,
        }

    return pa.Table.from_pylist(list(map_threads(measure, product(splits, depths), threads)))


def plain_candidates(vectors: np.ndarray, queries: np.ndarray, k: int, bits: int) -> np.ndarray:
    """How many of the float32 rows a plain VA-file's filter leaves for each query."""
    least = vectors.min(axis=0)
    step = (vectors.max(axis=0) - least) / 2**bits
    step[step == 0] = np.finfo(np.float32).eps  # a constant column: all in one thin cell
    cells = ((vectors - least) / step).clip(max=2**bits - 1).astype(np.uint8, order="C")
    lower, upper = np.empty((2, len(vectors)), np.float32)
    counts = []
    for query in queries:
        _bounds(cells, step, query - least, lower, upper)
        upper.partition(k - 1)
        counts.append(np.count_nonzero(lower <= upper[k - 1]))
    return np.array(counts)


@kernel(fastmath=REORDER)
def _bounds(
    cells: np.ndarray, step: np.ndarray, query: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> None:
    """The L1 distances from the query to the nearest and the farthest corner of each row's cell."""
    half, zero = np.float32(0.5), np.float32(0)
    for row in range(len(cells)):
        near = far = zero
        for j in range(len(step)):
            to_centre = abs((np.float32(cells[row, j]) + half) * step[j] - query[j])
            near += max(to_centre - half * step[j], zero)
            far += to_centre + half * step[j]
        lower[row], upper[row] = near, far
