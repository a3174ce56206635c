"""What a search reads of a segment. It is derived from the Parquet rows and the fitted models."""

from collections.abc import Iterable
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.backends.protocol import Backend
from wold_index.backends.registry import find_backend
from wold_index.backends.scan import Scan
from wold_index.images.geo import Georeference
from wold_index.index.settings import Settings
from wold_index.models.fitted import Models
from wold_index.parallel import map_threads
from wold_index.ranking.records import RECORDS_VERSION, derive_records
from wold_index.storage.arrays import ArrayWriter, read_arrays, table_bytes, table_from_bytes
from wold_index.storage.columns import BOX, SOURCE_COLUMNS, descriptors_of, listed_columns
from wold_index.storage.names import Names

_VERSION = 1
_BACKEND = "backend."
# A reader checksums smaller files before it trusts them, which takes a few milliseconds.
CHECKED_BYTES = 1 << 24
# Arrow keeps what it has freed, which NumPy cannot use. That matters beside this many vector bytes.
_RELEASING_BYTES = 1 << 25


def layout(settings: Settings) -> str:
    """Changes whenever a file derived by another release can no longer be used."""
    return f"{_VERSION}.{RECORDS_VERSION}.{find_backend(settings.backend).layout_version}"


class SearchFile:
    """
    records: the reranker's row for each item.
    items: the columns that users see, metadata included.
    sources: one row for each run of items with one source. `run_starts` bounds the runs.
    by_id: the rows in order of id. The backend numbers them so, which breaks its ties by id.
    """

    def __init__(self, content: pa.Buffer, settings: Settings) -> None:
        self._arrays, self._settings = read_arrays(content), settings
        self.records, self.by_id = self._arrays["records"], self._arrays["by_id"]
        self.record_words = self.records.view(np.uint32).reshape(len(self.records), -1)
        self.run_starts, self.source_keys = self._arrays["run_starts"], self._arrays["source_keys"]
        self.items = table_from_bytes(self._arrays["items"])
        self.sources = table_from_bytes(self._arrays["sources"])
        self.ids = Names(self.items["$id"].chunk(0), self.by_id)
        self.source_names = Names(self.sources["$source"].chunk(0), self._arrays["by_source"])
        self.boxes = [np.from_dlpack(self.items[name].chunk(0)) for name in BOX]

    @cached_property
    def backend(self) -> Backend:
        saved = {
            name.removeprefix(_BACKEND): array
            for name, array in self._arrays.items()
            if name.startswith(_BACKEND)
        }
        if not saved:
            return self.scan
        return find_backend(self._settings.backend).load(saved, self._settings.backend_options)

    @cached_property
    def scan(self) -> Backend:
        """Exact search, for a small segment, or when the backend returns too few."""
        return Scan(self.records["vector"][self.by_id])

    def runs_of(self, rows: Any) -> Any:
        return self.run_starts.searchsorted(rows, "right") - 1

    def metadata(self, row: int) -> dict[str, Any]:
        """The values that one item has."""
        values = {name: column[row].as_py() for name, column in self._metadata_columns.items()}
        return {name: value for name, value in values.items() if value is not None}

    def georeference(self, run: int) -> Georeference | None:
        if not self._has_places or (crs := self.sources["$crs"][run].as_py()) is None:
            return None
        return Georeference(crs, self.sources["$transform"][run].as_py())

    @cached_property
    def _metadata_columns(self) -> dict[str, pa.Array]:
        return {n: self.items[n].chunk(0) for n in self.items.column_names if n[0] != "$"}

    @cached_property
    def _has_places(self) -> bool:
        return "$crs" in self.sources.column_names


def derive(
    sink: Any,
    tables: Iterable[pa.Table],
    settings: Settings,
    models: Models,
    *,
    with_backend: bool,
    threads: int | None,
) -> None:
    """Write the search file of these rows. Only their vectors and listed columns are held."""
    writer = ArrayWriter(sink)
    vectors = _write_rows(writer, tables, settings, models, threads)
    saved = {}
    if with_backend:
        if vectors.nbytes >= _RELEASING_BYTES:
            pa.default_memory_pool().release_unused()
        built = find_backend(settings.backend).build(vectors, settings.backend_options, threads)
        saved = {_BACKEND + name: array for name, array in built.save().items()}
    writer.finish(saved)


def _write_rows(
    writer: ArrayWriter,
    tables: Iterable[pa.Table],
    settings: Settings,
    models: Models,
    threads: int | None,
) -> np.ndarray:
    """Write all but the backend, and return the vectors in order of id."""

    def prepare(table: pa.Table) -> tuple[np.ndarray, pa.Table, pa.Table, np.ndarray]:
        records = derive_records(descriptors_of(table), models, settings.recipe)
        starts = _run_starts(table["$source"])
        listed = table.select(listed_columns(table.schema))
        # Taking copies the rows, and so lets go of the features that may share their memory.
        copied = listed.take(np.arange(len(table)))
        return records, copied, table.select(list(SOURCE_COLUMNS)).take(starts), starts

    vectors, items, sources, run_starts, count = [], [], [], [], 0
    for records, listed, runs, starts in map_threads(prepare, tables, threads):
        writer.append("records", records)
        vectors.append(records["vector"].copy())
        items.append(listed)
        sources.append(runs)
        run_starts.append(starts + count)
        count += len(records)
    item_table, source_table = pa.concat_tables(items), pa.concat_tables(sources)
    by_id = _order(item_table["$id"])
    names = source_table["$source"].cast(pa.large_binary())
    keys = b"".join(
        blake2b(name, digest_size=8).digest() for part in names.chunks for name in part.to_pylist()
    )
    writer.append("by_id", by_id)
    writer.append("by_source", _order(names))
    writer.append("run_starts", np.concatenate([*run_starts, [count]]))
    writer.append("source_keys", np.frombuffer(keys, np.int64))
    writer.append("items", table_bytes(_without_empty_columns(item_table)))
    writer.append("sources", table_bytes(_without_empty_columns(source_table)))
    places = np.empty_like(by_id)
    places[by_id] = np.arange(count)
    ordered, start = np.empty((count, vectors[0].shape[1]), np.float32), 0
    for part in vectors:  # joining them first would take a third copy
        ordered[places[start : start + len(part)]] = part
        start += len(part)
    return ordered


def _run_starts(names: pa.ChunkedArray) -> np.ndarray:
    import pyarrow.compute as pc

    changes = pc.not_equal(names[1:], names[:-1]).to_numpy()
    return np.flatnonzero(np.concatenate([[True], changes]))


def _order(names: pa.ChunkedArray) -> np.ndarray:
    import pyarrow.compute as pc

    return pc.array_sort_indices(names.combine_chunks()).to_numpy().astype(np.int32)


def _without_empty_columns(table: pa.Table) -> pa.Table:
    return table.drop([name for name in table.column_names if table[name].null_count == len(table)])
