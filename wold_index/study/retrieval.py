"""How well each way of ranking finds a query's classmates."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, Literal, Unpack

import numpy as np
import pyarrow as pa

from wold_index.checks import flag, one_of, whole_number
from wold_index.errors import InvalidInputError, SourceNotFoundError
from wold_index.features.windows import WINDOW
from wold_index.ranking.options import RANKINGS
from wold_index.study.classes import Classes, find_classes
from wold_index.study.collection import Collection, SourceOptions, bare_rows, opened
from wold_index.study.intervals import (
    WITHIN_A_CLASS,
    difference_interval,
    limit_columns,
    share_interval,
)
from wold_index.study.methods import (
    DESCRIPTORS,
    by_matrix,
    by_ranking,
    by_vectors,
    mean_std,
    read_matrices,
)
from wold_index.study.result import Sheet, Study, percent, with_limits
from wold_index.study.scoring import Nearest, Queries

# Liu and Picard's curves end at 100. Up to there every size is scored, and past it this many more.
_DENSE_SIZES, _SPARSE_SIZES = 100, 40
# A query ranks twice as many items as the largest class has, so large classes get fewer queries.
_MOST_QUERIES, _LEAST_QUERIES, _MOST_RANKED = 2000, 100, 5_000_000
# Filtering takes 2 ms a window, so f_μσ is left out of larger collections unless it is asked for.
_FILTERED_BY_DEFAULT = 5000 * WINDOW**2


def retrieval_study(
    source: Any = None,
    *,
    classes: Any = None,
    methods: str | Sequence[str] | None = None,
    distances: Any = None,
    queries: int | None = None,
    across_sources: bool = False,
    candidates: int | Literal["all"] | None = None,
    rotation_invariant: bool = False,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> Study:
    """Retrieval rate, precision and recall of each method, overall and by class.

    A query's rate is the share of its R classmates that are among its R nearest items.
    docs/studies.md describes the arguments and the tables.
    """
    matrices = read_matrices(distances)
    most = None if queries is None else whole_number("queries", queries)
    across_sources = flag("across_sources", across_sources)
    asked = [methods] if isinstance(methods, str) else methods
    for name in asked or ():
        one_of("each of methods", name, (*RANKINGS, *DESCRIPTORS))
    if source is None and (asked or not matrices):
        raise InvalidInputError("give images, an index or vectors to study, or only distances")
    with (
        nullcontext(bare_rows(len(next(iter(matrices.values()))), options))
        if source is None
        else opened(source, threads, options)
    ) as everything:
        labelled = _checked(find_classes(everything.items, classes, across_sources), everything)
        members = np.flatnonzero(labelled.numbers >= 0)
        drawn = Queries.drawn(labelled.take(members), most or _affordable(labelled))
        notes = [_setting(drawn, len(everything)), *everything.notes]
        compared = {}
        if source is not None:
            search = {"candidates": candidates, "rotation_invariant": rotation_invariant}
            compared = dict(_methods(everything.take(members), asked, search, notes, threads))
        for name, matrix in matrices.items():
            if len(matrix) != len(everything):
                raise InvalidInputError(
                    f"the distances {name!r} have {len(matrix):,} rows for "
                    f"{len(everything):,} items"
                )
            if name in compared:
                raise InvalidInputError(f"{name!r} is a method: give the distances another name")
            compared[name] = by_matrix(name, matrix, members)
        if not compared:
            raise InvalidInputError("there is nothing to compare: give methods or distances")
        if (candidates is not None or rotation_invariant) and not compared.keys() & set(RANKINGS):
            raise InvalidInputError(
                "candidates and rotation_invariant are for rankings, and none is compared"
            )
        tables = _tables(drawn, compared, threads)
    return Study("retrieval", tables, [_summary(tables["summary"])], notes, [_by_class(tables)])


def _checked(classes: Classes | None, collection: Collection) -> Classes:
    if classes is None:
        columns = [name for name in collection.items.column_names if not name.startswith("$")]
        raise InvalidInputError(
            f"say with classes which column holds the classes: {', '.join(map(repr, columns))}"
            if len(columns) > 1
            else "there are no classes to score against: put each class in a sub-folder, cut the "
            "pictures up with tile, or give metadata with a column of classes"
        )
    if len(classes.names) < 2:
        raise InvalidInputError(
            f"a study needs two classes or more, and has {len(classes.names)} from {classes.basis}"
        )
    return classes


def _affordable(classes: Classes) -> int:
    return min(max(_MOST_RANKED // (2 * int(classes.sizes.max())), _LEAST_QUERIES), _MOST_QUERIES)


def _methods(
    collection: Collection,
    asked: Sequence[str] | None,
    search: dict[str, Any],
    notes: list[str],
    threads: int | None,
) -> Iterator[tuple[str, Nearest]]:
    """Those asked for or, by default, all that these items allow and that are quick to run."""
    filtered = cache(lambda: mean_std(collection, threads))
    if asked is None:
        asked = [name for name in RANKINGS if collection.reranks and name != "harmonic"]
        descriptors = ["gamma"] if collection.given_mean_std is None else ["gamma", "mu-sigma"]
        if collection.reranks and collection.snapshot is not None:
            boxes = collection.snapshot.places(collection.rows)[:, 3:]
            if boxes.prod(axis=1).sum() > _FILTERED_BY_DEFAULT:
                notes.append("f_μσ is slow on this many pixels: name it in methods to include it.")
            else:
                try:
                    filtered()
                    descriptors.append("mu-sigma")
                except SourceNotFoundError as error:
                    notes.append(f"f_μσ is left out, since {error}.")
        asked += [name for name, (kind, _) in DESCRIPTORS.items() if kind in descriptors]
    for name in asked:
        if name in RANKINGS:
            yield name, by_ranking(collection, name, max_overlap=1.0, **search)
        else:
            kind, normalization = DESCRIPTORS[name]
            raw = collection.descriptors.gamma if kind == "gamma" else filtered()
            yield name, by_vectors(raw, normalization)


def _sizes(queries: Queries) -> np.ndarray:
    """The retrieved-set sizes of the curves: as far as twice the largest class."""
    last = min(max(_DENSE_SIZES, 2 * queries.classmates.max()), queries.others.max())
    sparse = np.geomspace(min(last, _DENSE_SIZES), last, _SPARSE_SIZES).round().astype(np.int64)
    return np.union1d(np.arange(1, sparse[0]), sparse)


def _tables(queries: Queries, methods: dict[str, Nearest], threads: int | None) -> dict[str, Any]:
    sizes, groups, classmates = _sizes(queries), queries.groups, queries.classmates
    retrieved = np.minimum(sizes, queries.others[:, None])
    one_and_all = np.column_stack([np.ones_like(classmates), classmates])
    summary, curves, rates = [], [], []
    for name, nearest in methods.items():
        # The curves' deeper searches rerank more candidates, which would flatter the rate.
        first, in_top = queries.found(nearest, one_and_all, threads).T
        found = queries.found(nearest, retrieved, threads)
        rates.append(in_top / classmates)
        summary.append(
            {"method": name}
            | limit_columns("rate", map(float, share_interval(rates[-1], groups)))
            | limit_columns("difference", difference_interval(rates[-1] - rates[0], groups))
            | limit_columns("first_hit", map(float, share_interval(first, groups)))
            | {"queries": len(groups), "classmates": classmates.mean()}
        )
        recall, low, high = share_interval(found / classmates[:, None], groups)
        # Complete recall shows no variance, but is no less certain than that of fewer items.
        low = np.where(np.isclose(recall, 1), np.maximum.accumulate(low), low)
        curves.append(
            pa.table(
                {"method": [name] * len(sizes), "retrieved": sizes}
                | limit_columns("recall", (recall, low, high))
                | limit_columns("precision", share_interval(found / retrieved, groups))
            )
        )
    return {
        "summary": pa.Table.from_pylist(summary),
        "classes": pa.Table.from_pylist(list(_class_rows(queries, list(methods), rates))),
        "curves": pa.concat_tables(curves),
    }


def _class_rows(
    queries: Queries, methods: list[str], rates: list[np.ndarray]
) -> Iterator[dict[str, Any]]:
    classes, groups, by_query = queries.classes, queries.groups, np.transpose(rates)
    order = groups.argsort(kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        number, sources = groups[own[0]], classes.sources[queries.positions[own]]
        # Tiles of one picture are alike, so pictures are the units wherever a class has several.
        units = sources if np.ptp(sources) else own
        limits = np.transpose(share_interval(by_query[own], units, WITHIN_A_CLASS)).tolist()
        counts = {"items": int(classes.sizes[number]), "queries": len(own)}
        for method, three in zip(methods, limits, strict=True):
            yield (
                {"class": classes.names[number], "method": method}
                | limit_columns("rate", three)
                | counts
            )


def _setting(queries: Queries, offered: int) -> str:
    classes = queries.classes
    count = len(classes.numbers)
    text = (
        f"{len(queries.positions):,} queries among {count:,} items, in {len(classes.names):,} "
        f"classes from {classes.basis}."
    )
    if unasked := len(classes.names) - len(np.unique(queries.groups)):
        text += f" Classes without a query: {unasked:,}."
    if count < offered:
        text += f" Items without a class, which are left out: {offered - count:,}."
    if queries.others.min() < count - 1:
        aside = "own source does" if classes.across_sources else "overlapping tiles do"
        text += f" A query's {aside} not count."
    return text


def _summary(table: pa.Table) -> Sheet:
    first = table["method"][0].as_py()
    rows = [
        [
            row["method"],
            with_limits(row, "rate"),
            with_limits(row, "difference") if row["method"] != first else "",
            percent(row["first_hit"]),
        ]
        for row in table.to_pylist()
    ]
    header = ["method", "rate", f"minus {first}", "first hit right"]
    return Sheet("Retrieval rate in %, with 95% intervals", header, rows)


def _by_class(tables: dict[str, pa.Table]) -> Sheet:
    rows: dict[str, list[str]] = {}
    for row in tables["classes"].to_pylist():
        cells = rows.setdefault(row["class"], [row["class"], f"{row['items']:,}"])
        cells.append(with_limits(row, "rate"))
    header = ["class", "items", *tables["summary"]["method"].to_pylist()]
    return Sheet("Retrieval rate by class", header, list(rows.values()))
