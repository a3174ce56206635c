"""One open segment: its Parquet rows, which of them are live, and its search file."""

import logging
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from wold_index.errors import DamagedIndexError
from wold_index.index import search_file
from wold_index.index.search_file import SearchFile
from wold_index.index.settings import Settings
from wold_index.models.fitted import Models
from wold_index.storage import parquet
from wold_index.storage.columns import in_batches
from wold_index.storage.manifest import SegmentEntry

BATCH_ROWS = 2 * parquet.GROUP_ROWS
# A scan of fewer rows is as quick as a backend's search.
LEAST_BACKEND_ROWS = 2048

_log = logging.getLogger("wold_index")


class SegmentFiles:
    """The immutable part of a segment, which snapshots share. `search` is None if it was lost."""

    def __init__(
        self,
        entry: SegmentEntry,
        data: pa.Buffer,
        search: pa.Buffer | None,
        settings: Settings,
        models: Callable[[], Models],
    ) -> None:
        self._entry, self._data, self._search = entry, data, search
        self._settings, self._models = settings, models
        self._reader: parquet.RowReader | None = None

    @cached_property
    def search_is_usable(self) -> bool:
        stored, content = self._entry.search, self._search
        if content is None or self._entry.layout != search_file.layout(self._settings):
            return False
        try:
            (stored.check if stored.size < search_file.CHECKED_BYTES else stored.check_size)(
                content
            )
            _ = self._mapped
        except (DamagedIndexError, ValueError, TypeError, KeyError, OSError):
            return False
        return True

    @cached_property
    def view(self) -> SearchFile:
        if self.search_is_usable:
            return self._mapped
        _log.warning(
            "%s is missing, damaged or outdated, so it is derived in memory until the next write",
            self._entry.search.name,
        )
        sink = pa.BufferOutputStream()
        search_file.derive(
            sink,
            in_batches(self.tables(), BATCH_ROWS),
            self._settings,
            self._models(),
            with_backend=self._entry.rows >= LEAST_BACKEND_ROWS,
            threads=None,
        )
        return SearchFile(sink.getvalue(), self._settings)

    def tables(self, rows: np.ndarray | None = None, *, copy: bool = True) -> Iterator[pa.Table]:
        """These ascending rows, or all. Rows to `copy` are checked more thoroughly."""
        try:
            self._reader = self._reader or parquet.RowReader(self._entry.data, self._data)
            yield from self._reader.tables(rows, copy=copy)
        except (OSError, pa.ArrowInvalid) as error:
            raise DamagedIndexError(f"{self._entry.data.name} is damaged: {error}") from error

    @cached_property
    def _mapped(self) -> SearchFile:
        return SearchFile(self._search, self._settings)


class Segment:
    """A segment as one snapshot sees it. Its rows are numbered from `start` in that snapshot."""

    def __init__(
        self, entry: SegmentEntry, files: SegmentFiles, deleted: pa.Buffer | None, start: int
    ) -> None:
        self.entry, self.files, self._deleted, self.start = entry, files, deleted, start

    def __len__(self) -> int:
        return self.entry.rows - self.entry.dead

    @cached_property
    def view(self) -> SearchFile:
        return self.files.view

    @cached_property
    def live(self) -> np.ndarray | None:
        """One bool a row, or None if no row is deleted."""
        if self.entry.deleted is None:
            return None
        return parquet.read_live_rows(self.entry.deleted, self._deleted)

    def live_tables(self, live: np.ndarray | None = None) -> Iterator[pa.Table]:
        """The stored rows that are live, or that will be by the mask `live`."""
        live = self.live if live is None else live
        return self.files.tables(None if live is None else np.flatnonzero(live))

    def rows_of_runs(self, runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these runs, and for each the position of its run."""
        starts = self.view.run_starts
        lengths = starts[runs + 1] - starts[runs]
        positions = np.repeat(np.arange(len(runs)), lengths)
        firsts = starts[runs] - (np.cumsum(lengths) - lengths)
        return firsts[positions] + np.arange(len(positions)), positions
