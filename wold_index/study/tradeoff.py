"""Recall against speed, build time and size, for every installed backend."""

import json
import shlex
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.backends.protocol import Backend, Options
from wold_index.backends.registry import backend_names, find_backend
from wold_index.backends.va import VAFile
from wold_index.checks import real_number, whole_number
from wold_index.errors import InvalidInputError
from wold_index.ranking.options import DEFAULT_CANDIDATES
from wold_index.study.held_out import normalized_split

# The queries are repeated for at least this long, and the quickest pass counts.
_LEAST_SECONDS = 0.05
# Exactness is given up only for this much more speed, and this much saved a query, since
# describing and reranking take hundreds of microseconds whatever the backend.
_WORTHWHILE_GAIN, _WORTHWHILE_SECONDS = 1.5, 50e-6


def tradeoff_study(
    gamma: Any,
    queries: Any = None,
    *,
    k: int = DEFAULT_CANDIDATES,
    normalization: str = "rayleigh",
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
    """The `reindex` command for the best row of `tradeoff_study`'s table.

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


def _seconds(backend: Backend, queries: np.ndarray, k: int) -> float:
    passes: list[float] = []
    while sum(passes) < _LEAST_SECONDS:
        start = time.perf_counter()
        for query in queries[:, None]:
            backend.search(query, k)
        passes.append(time.perf_counter() - start)
    return min(passes)
