"""What the final hits gain, and a search pays, as the filter passes on more candidates."""

import time

import numpy as np
import pyarrow as pa

from wold_index.errors import InvalidInputError
from wold_index.ranking.options import DEFAULT_CANDIDATES
from wold_index.study.classes import Classes
from wold_index.study.collection import Collection, sample_of
from wold_index.study.intervals import limit_columns, share_interval
from wold_index.study.methods import by_ranking
from wold_index.study.result import Sheet, percent, rounded, with_limits

_COUNTS = [2**power for power in range(4, 15)]
# Each query is also reranked against the whole collection, so a large one gets fewer.
_MOST_QUERIES, _LEAST_QUERIES, _MOST_COMPARISONS = 1000, 50, 10_000_000
_ENOUGH_AGREEMENT = 0.99


def candidates_table(collection: Collection, k: int, classes: Classes | None) -> pa.Table:
    """A row for each candidate count, of default searches by id. The last row reranks everything.

    `agreement` is the share of that last row's hits that are found. `precision`, if there are
    classes, is the share of hits in the query's class.
    """
    if classes is not None:
        members = np.flatnonzero(classes.numbers >= 0)
        collection, classes = collection.take(members), classes.take(members)
    if (others := len(collection) - 1) < 1:
        raise InvalidInputError("this study needs at least two items, with classes if any has one")
    most = min(max(_MOST_COMPARISONS // others, _LEAST_QUERIES), _MOST_QUERIES)
    queries = sample_of(len(collection), most).tolist()
    counts = sorted({count for count in (*_COUNTS, DEFAULT_CANDIDATES) if k <= count < others})

    searches = {count: _searches(collection, queries, k, count) for count in (*counts, others)}
    rows = []
    for count, (hits, seconds) in searches.items():
        # A hit as near as the best k-th one agrees, so that ties do not count as misses.
        agreement = [
            np.sum(found <= best[-1] * (1 + 1e-6)) / len(best) if len(best) else 1.0
            for (_, found), (_, best) in zip(hits, searches[others][0], strict=True)
        ]
        row = {"candidates": count, "agreement": np.mean(agreement), "milliseconds": 1000 * seconds}
        if classes is not None:
            own = classes.numbers[queries]
            right = [
                np.sum(classes.numbers[positions] == number) / max(len(positions), 1)
                for (positions, _), number in zip(hits, own, strict=True)
            ]
            row |= limit_columns("precision", map(float, share_interval(np.array(right), own)))
        rows.append(row | {"queries": len(queries)})
    return pa.Table.from_pylist(rows)


def _searches(
    collection: Collection, queries: list[int], k: int, count: int
) -> tuple[list[tuple[np.ndarray, np.ndarray]], float]:
    """Each query's hits and distances, and the median time of a search."""
    nearest, hits, times = by_ranking(collection, "fused", candidates=count), [], []
    for query in queries:
        start = time.perf_counter()
        hits.append(nearest(query, k))
        times.append(time.perf_counter() - start)
    return hits, float(np.median(times))


def candidates_sheet(table: pa.Table, k: int) -> Sheet:
    labelled = "precision" in table.column_names
    rows = [
        [f"{row['candidates']:,}", percent(row["agreement"]), rounded(row["milliseconds"])]
        + ([with_limits(row, "precision")] if labelled else [])
        for row in table.to_pylist()
    ]
    rows[-1][0] = "all"
    header = ["candidates", "same as with all (%)", "ms", *["in the query's class (%)"] * labelled]
    return Sheet(
        f"The {k:,} final hits of {table['queries'][0].as_py():,} searches by id", header, rows
    )


def candidates_advice(table: pa.Table) -> str:
    *rows, _ = table.to_pylist()
    goal = f"{_ENOUGH_AGREEMENT:.0%} of the hits that reranking everything gives"
    for row in rows:
        if row["agreement"] >= _ENOUGH_AGREEMENT:
            return (
                f"candidates={row['candidates']} finds {goal}; the default is {DEFAULT_CANDIDATES}."
            )
    return f"No smaller count that was tried finds {goal}."
