"""Recall against speed, build time and size for every backend, and a recommendation."""

import json
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from wold_index.backends.protocol import Backend, Options
from wold_index.backends.registry import backend_names, find_backend
from wold_index.backends.va import VAFile
from wold_index.checks import real_number, whole_number
from wold_index.errors import InvalidInputError
from wold_index.ranking.options import DEFAULT_CANDIDATES
from wold_index.study.candidates import candidates_advice, candidates_sheet, candidates_table
from wold_index.study.classes import find_classes
from wold_index.study.collection import SourceOptions, opened
from wold_index.study.held_out import normalized_split
from wold_index.study.result import Sheet, Study, percent, rounded

# Each query counts at its quickest, so that a busy moment cannot decide the recommendation.
_PASSES = 2
# Exactness is given up only for this much more speed, and this much saved a query, since
# describing and reranking take hundreds of microseconds whatever the backend.
_WORTHWHILE_GAIN, _WORTHWHILE_SECONDS = 1.5, 50e-6


def tradeoff_study(
    source: Any,
    *,
    queries: Any = None,
    k: int = 10,
    candidates: int | None = None,
    backends: Sequence[str] | None = None,
    least_recall: float = 0.99,
    classes: Any = None,
    threads: int | None = None,
    **options: Unpack[SourceOptions],
) -> Study:
    """Every backend's recall, speed, build time and size, and the quality of the k final hits
    against the candidate count. `command` is the `reindex` that it recommends.

    Backends are asked for `candidates` rows, by default as many as a search asks for. `queries`
    are raw vectors or their file. docs/studies.md describes the tables.
    """
    k, least_recall = whole_number("k", k), real_number("least_recall", least_recall, 0, 1)
    with opened(source, threads, options) as collection:
        asked = DEFAULT_CANDIDATES if collection.reranks else k
        asked = max(k, asked if candidates is None else whole_number("candidates", candidates))
        snapshot = collection.snapshot
        labelled = find_classes(collection.items, classes) if collection.reranks else None
        finals = candidates_table(collection, k, labelled) if collection.reranks else None
        table = tradeoff_table(
            collection.descriptors.gamma,
            queries,
            k=asked,
            normalization="rayleigh" if snapshot is None else snapshot.models.filter_vectors,
            backends=backends,
            threads=threads,
        )
    notes = [
        f"Each backend is asked for up to {asked:,} of {len(collection):,} items, one query at a "
        "time on one thread. Speeds hold for this machine.",
        *collection.notes,
    ]
    tables, sheets = {"backends": table}, [_sheet(table)]
    if finals is None:
        notes.append("Vectors are not reranked, so more candidates cannot improve the hits.")
    else:
        tables["candidates"] = finals
        sheets.append(candidates_sheet(finals, k))
        notes.append(candidates_advice(finals))
        if labelled is not None:
            notes.append(f"Final hits are among the items with a class, from {labelled.basis}.")
    try:
        command = recommended_command(table, collection.path or "INDEX", least_recall)
    except InvalidInputError as error:
        return Study("tradeoff", tables, sheets, [*notes, f"Nothing is recommended: {error}."])
    return Study("tradeoff", tables, sheets, notes, command=command)


def tradeoff_table(
    gamma: Any,
    queries: Any = None,
    *,
    k: int = DEFAULT_CANDIDATES,
    normalization: str | Callable[[np.ndarray], np.ndarray] = "rayleigh",
    backends: Sequence[str] | None = None,
    threads: int | None = None,
) -> pa.Table:
    """A row for each backend and search setting, on raw f_γ or f_μσ.

    Without `queries`, some rows are held out. `k` is the number of candidates asked for. Queries
    go one at a time on one thread, as an index sends them; `threads` is for building. The columns
    are `backend`, `options` (JSON), `exact`, `recall` (a tie counts as found),
    `queries_per_second`, `build_seconds` and `bytes`.
    """
    names = [backends] if isinstance(backends, str) else backends or backend_names()
    kinds = {name: find_backend(name) for name in names}
    vectors, queries = normalized_split(gamma, queries, normalization)
    k = min(whole_number("k", k), len(vectors))
    reach = VAFile(vectors).search(queries, k, threads=threads)[0][:, -1] * (1 + 1e-5)

    def measure(name: str, kind: type[Backend]) -> Iterator[dict[str, Any]]:
        kind.build(vectors[:100], {}, threads)  # so that no compiling is timed
        start = time.perf_counter()
        arrays = kind.build(vectors, {}, threads).save()
        building = time.perf_counter() - start
        sweep: list[Options] = kind.search_sweep(k) if hasattr(kind, "search_sweep") else []
        defaults: Options = {}
        for options in [defaults, *sweep]:
            backend, found = kind.load(arrays, options), 0
            for query, farthest in zip(queries, reach, strict=True):
                rows = backend.search(query[None], k)[1][0]
                found += np.sum(np.abs(vectors[rows[rows >= 0]] - query).sum(axis=1) <= farthest)
            yield {
                "backend": name,
                "options": json.dumps(options),
                "exact": kind.exact,
                "recall": found / (k * len(queries)),
                "queries_per_second": len(queries) / _seconds(backend, queries, k),
                "build_seconds": building,
                "bytes": sum(array.nbytes for array in arrays.values()),
            }

    return pa.Table.from_pylist([row for pair in kinds.items() for row in measure(*pair)])


def recommended_command(table: pa.Table, index: str = "INDEX", least_recall: float = 0.99) -> str:
    """The `reindex` command for the best row of `tradeoff_table`'s table.

    That is the default backend, or else the quickest exact one, unless another row reaches
    `least_recall` and is clearly quicker.
    """
    least_recall = real_number("least_recall", least_recall, 0, 1)
    rows = [row for row in table.to_pylist() if row["exact"] or row["recall"] >= least_recall]
    if not rows:
        raise InvalidInputError(f"no backend in the study reached a recall of {least_recall:g}")
    rows.sort(key=lambda row: -row["queries_per_second"])
    safest = max(rows, key=lambda row: (row["backend"] == "va", row["exact"]))
    quick, safe = (1 / row["queries_per_second"] for row in (rows[0], safest))
    best = rows[0] if safe > max(quick * _WORTHWHILE_GAIN, quick + _WORTHWHILE_SECONDS) else safest
    path = f"./{index}" if str(index).startswith("-") else str(index)
    choice = ["--backend", best["backend"], "--backend-options", best["options"]]
    return shlex.join(["wold-index", "reindex", path, *choice])


def _sheet(table: pa.Table) -> Sheet:
    rows = [
        [
            row["backend"],
            ", ".join(f"{n} {v}" for n, v in json.loads(row["options"]).items()) or "defaults",
            "exact" if row["exact"] else percent(row["recall"]),
            rounded(row["queries_per_second"]),
            f"{row['build_seconds']:.2f}",
            rounded(row["bytes"] / 1000000.0),
        ]
        for row in table.to_pylist()
    ]
    header = ["backend", "options", "recall (%)", "queries a second", "build (s)", "MB"]
    return Sheet("Backends", header, rows)


def _seconds(backend: Backend, queries: np.ndarray, k: int) -> float:
    times = np.empty((_PASSES, len(queries)))
    for one_pass in times:
        for number, query in enumerate(queries[:, None]):
            start = time.perf_counter()
            backend.search(query, k)
            one_pass[number] = time.perf_counter() - start
    return float(times.min(axis=0).sum())
