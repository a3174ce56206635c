"""One committed state of an index, which stays readable whatever writers do next."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from wold_index.descriptors import Descriptors
from wold_index.errors import DamagedIndexError, UnknownIdError
from wold_index.index.gathering import gather
from wold_index.index.segment import Segment, SegmentFiles
from wold_index.index.settings import Settings
from wold_index.models.fitted import Models
from wold_index.storage import files
from wold_index.storage.arrays import read_arrays
from wold_index.storage.columns import descriptors_of
from wold_index.storage.files import StoredFile
from wold_index.storage.folder import Folder
from wold_index.storage.manifest import Manifest

_NO_ROWS = np.empty(0, np.int64)


class Snapshot:
    """Rows are numbered through the segments in order, dead ones included."""

    def __init__(self, folder: Folder, content: bytes, earlier: "Snapshot | None" = None) -> None:
        """Open every file of the manifest in `content`, sharing what `earlier` has open."""
        self.folder, self.content = folder, content
        self.manifest = manifest = Manifest.from_bytes(content, folder.manifest)
        self.settings = Settings.from_json(manifest.settings)
        self.selections: dict[Any, Any] = {}  # what recent filters let through
        self._models: Callable[[], Models]
        if earlier is not None and earlier.manifest.models == manifest.models:
            self._models = earlier._models
        else:
            self._models = cache(
                partial(_models, manifest.models, self._open_derived(manifest.models))
            )
        shared = {} if earlier is None else {s.entry.data: s.files for s in earlier.segments}
        self.segments: list[Segment] = []
        self.starts = [0]
        for entry in manifest.segments:
            held = shared.get(entry.data) or SegmentFiles(
                entry,
                self._open(entry.data),
                self._open_derived(entry.search),
                self.settings,
                self._models,
            )
            self.segments.append(Segment(entry, held, self._open(entry.deleted), self.starts[-1]))
            self.starts.append(self.starts[-1] + entry.rows)
        self._count = sum(map(len, self.segments))

    @classmethod
    def latest(cls, folder: Folder, earlier: "Snapshot | None" = None) -> "Snapshot":
        """The newest state. If a writer cleans up while it is being opened, start again."""
        content = folder.read_manifest()
        while earlier is None or content != earlier.content:
            try:
                with files.storage_errors("read", folder.path):
                    return cls(folder, content, earlier)
            except DamagedIndexError:
                failed, content = content, folder.read_manifest()
                if content == failed:
                    raise
        return earlier

    def __len__(self) -> int:
        return self._count

    @property
    def models(self) -> Models:
        return self._models()

    @cached_property
    def largest_first(self) -> list[int]:
        return sorted(range(len(self.segments)), key=lambda number: -len(self.segments[number]))

    def find_items(self, ids: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The live rows with any of these distinct ids, and the position of each one's id."""
        return self._find(lambda segment: segment.view.ids.find(ids))

    def find_sources(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The live rows of these distinct sources, and the position of each one's source."""

        def find(segment: Segment) -> tuple[np.ndarray, np.ndarray]:
            runs, positions = segment.view.source_names.find(names)
            rows, of_run = segment.rows_of_runs(runs)
            return rows, positions[of_run]

        return self._find(find)

    def find_either(self, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The rows that these distinct names stand for: an item, or else all of a source."""
        rows, positions = self.find_items(names)
        rest = np.setdiff1d(np.arange(len(names)), positions)
        more, of_rest = self.find_sources([names[position] for position in rest.tolist()])
        return np.concatenate([rows, more]), np.concatenate([positions, rest[of_rest]])

    def rows_of(self, ids: Sequence[str]) -> np.ndarray:
        """The row of each id, all of which must be known."""
        distinct = list(dict.fromkeys(ids))
        rows, positions = self.find_items(distinct)
        known = {distinct[p]: row for p, row in zip(positions.tolist(), rows.tolist(), strict=True)}
        try:
            return np.array([known[id_] for id_ in ids], np.int64)
        except KeyError as error:
            parts = self.ids(self.find_sources(error.args)[0][:1])
            hint = f": that is a source, with items such as {parts[0]!r}" if parts else ""
            raise UnknownIdError(f"no item has the id {error.args[0]!r}{hint}") from None

    def locate(self, row: int) -> tuple[Segment, int]:
        """A row's segment, and its number there."""
        segment = self.segments[bisect_right(self.starts, row) - 1]
        return segment, row - segment.start

    def split(self, rows: np.ndarray) -> Iterator[tuple[Segment, Any, np.ndarray]]:
        """Each segment that holds some of `rows`, their positions, and their numbers there."""
        if len(self.segments) == 1:
            yield self.segments[0], slice(None), rows
            return
        owners = np.searchsorted(self.starts, rows, "right") - 1
        for number in np.flatnonzero(np.bincount(owners)).tolist():
            positions = (owners == number).nonzero()[0]
            yield self.segments[number], positions, rows[positions] - self.starts[number]

    def ids(self, rows: np.ndarray) -> list[str]:
        if len(self.segments) == 1:
            return list(map(self.segments[0].view.ids.__getitem__, rows.tolist()))
        return [segment.view.ids[row] for segment, row in map(self.locate, rows.tolist())]

    def records(self, rows: np.ndarray) -> np.ndarray:
        kind = self.segments[0].view.records.dtype
        words, places = np.empty((len(rows), kind.itemsize // 4), np.uint32), np.arange(len(rows))
        for segment, positions, local in self.split(rows):
            gather(segment.view.record_words, local, words, places[positions])
        return words.view(kind)[:, 0]

    def places(self, rows: np.ndarray) -> np.ndarray:
        """(n, 5) int64: a number for each row's source, then its box."""
        places = np.empty((len(rows), 5), np.int64)
        for segment, positions, local in self.split(rows):
            view = segment.view
            places[positions, 0] = view.source_keys[view.runs_of(local)]
            for column, values in enumerate(view.boxes, 1):
                places[positions, column] = values[local]
        return places

    def source_of(self, row: int) -> dict[str, Any]:
        """The source columns of one row."""
        segment, local = self.locate(row)
        return segment.view.sources.slice(segment.view.runs_of(local), 1).to_pylist()[0]

    def tables(self, rows: np.ndarray, *, copy: bool = True) -> Iterator[pa.Table]:
        """All the stored columns of these rows, once each and in the order of their numbers."""
        for segment, _, local in self.split(rows):
            if len(local):
                yield from segment.files.tables(np.unique(local), copy=copy)

    def descriptors(self, rows: np.ndarray) -> Descriptors:
        parts = [descriptors_of(table) for table in self.tables(rows, copy=False)]
        return Descriptors.concatenate(parts).take(np.unique(rows, return_inverse=True)[1])

    def _find(
        self, find: Callable[[Segment], tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        all_rows, all_positions = [_NO_ROWS], [_NO_ROWS]
        for segment in self.segments:
            rows, positions = find(segment)
            if len(rows):
                keep = slice(None) if segment.live is None else segment.live[rows]
                all_rows.append(rows[keep] + segment.start)
                all_positions.append(positions[keep])
        return np.concatenate(all_rows), np.concatenate(all_positions)

    def _open(self, stored: StoredFile | None) -> pa.Buffer | None:
        if stored is None:
            return None
        try:
            content = files.read_file(self.folder.path / stored.name)
        except FileNotFoundError:
            raise DamagedIndexError(f"{stored.name} is missing from {self.folder.path}") from None
        stored.check_size(content)
        return content

    def _open_derived(self, stored: StoredFile | None) -> pa.Buffer | None:
        try:
            return self._open(stored)
        except DamagedIndexError:
            if self.folder.read_manifest() != self.content:
                raise  # not lost: replaced
            return None


def _models(stored: StoredFile | None, content: pa.Buffer | None) -> Models:
    assert stored is not None, "only an empty index has no models"
    with suppress(DamagedIndexError):
        if content is not None:
            return Models.from_arrays(read_arrays(stored.check(content)))
    raise DamagedIndexError(f"{stored.name} is missing or damaged: compact rebuilds it")
