"""Commit a change: merge segments, refit when it is due, and replace the manifest."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from wold_index.index import search_file
from wold_index.index.fitting import Sample, refit_is_due
from wold_index.index.segment import BATCH_ROWS, LEAST_BACKEND_ROWS, Segment
from wold_index.index.settings import Settings
from wold_index.index.snapshot import Snapshot
from wold_index.models.fitted import Models
from wold_index.parallel import alongside, thread_count
from wold_index.storage import files, parquet
from wold_index.storage.arrays import ArrayWriter
from wold_index.storage.columns import in_batches
from wold_index.storage.kinds import conformed
from wold_index.storage.manifest import Manifest, SegmentEntry

# Deriving a segment holds about 600 bytes a row.
MAX_SEGMENT_ROWS = 1024 * BATCH_ROWS
# Rewriting this many rows costs no more than writing one.
_ALWAYS_MERGED_ROWS = 64
# About as many as are written to Parquet while the models are fitted, or the backend is built.
_SLACK_BATCHES = 8


@dataclass
class Change:
    """
    manifest: the snapshot's, with any new settings, columns, folders or counter.
    tables: gives the `rows` to write, as often as it is asked. `described` of them are new to
        the models; the others only have new metadata.
    dead: the rows that go.
    rewrite: merge everything and refit, whether or not that is due.
    sample: has been offered just those rows already, which spares a fit reading them.
    """

    manifest: Manifest
    tables: Callable[[], Iterable[pa.Table]] = tuple
    rows: int = 0
    described: int = 0
    dead: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    rewrite: bool = False
    sample: Sample | None = None

    def changes(self, snapshot: Snapshot) -> bool:
        """Whether there is anything to write, a lost search file included."""
        lost = not all(segment.files.search_is_usable for segment in snapshot.segments)
        different = self.manifest != snapshot.manifest
        return bool(self.rows or len(self.dead) or self.rewrite or different or lost)


def commit(snapshot: Snapshot, change: Change, threads: int | None) -> None:
    """Apply `change` to the latest snapshot, under the folder's lock."""
    folder = snapshot.folder
    writer = _Writer(snapshot, change, threads)
    with files.storage_errors("write to", folder.path):
        try:
            manifest = writer.write()
        except BaseException:
            for path in writer.paths:
                files.remove(path)
            raise
        # After a failure here either manifest may be the lasting one, so the files of both stay.
        folder.commit(manifest)
    folder.clean(manifest)


class _Writer:
    def __init__(self, snapshot: Snapshot, change: Change, threads: int | None) -> None:
        self._snapshot, self._change, self._threads = snapshot, change, threads
        self._manifest = replace(change.manifest, generation=snapshot.manifest.generation + 1)
        self._settings = Settings.from_json(change.manifest.settings)
        self.paths: list[Path] = []
        self._live: dict[Segment, np.ndarray] = {}  # of the segments that lose rows
        self._sizes = {segment: len(segment) for segment in snapshot.segments}
        for segment, _, local in snapshot.split(change.dead):
            if len(local):
                old = segment.live
                live = np.ones(segment.entry.rows, bool) if old is None else old.copy()
                live[local] = False
                self._live[segment], self._sizes[segment] = live, int(np.count_nonzero(live))

    def write(self) -> Manifest:
        """Write every new file, and return the manifest that names them."""
        change, manifest = self._change, self._manifest
        remaining = [segment for segment, size in self._sizes.items() if size]
        total = change.rows + sum(self._sizes.values())
        if not total:
            return replace(manifest, segments=(), models=None, fitted_rows=0, rows_since_fit=0)
        since = manifest.rows_since_fit + change.described
        refit = change.rewrite or refit_is_due(manifest.fitted_rows, since, total)
        merged = remaining if refit else self._due_for_merging(remaining)
        # Not fitted yet, so that Parquet can be written meanwhile.
        models = cache(lambda: self._fit(remaining) if refit else self._snapshot.models)
        entries = [self._kept(segment) for segment in remaining if segment not in merged]
        rows = change.rows + sum(self._sizes[segment] for segment in merged)
        batches = self._batches(merged, change.tables())
        for start in range(0, rows, MAX_SEGMENT_ROWS):
            size = min(MAX_SEGMENT_ROWS, rows - start)
            part = islice(batches, math.ceil(size / BATCH_ROWS))
            with_backend = size >= LEAST_BACKEND_ROWS or size == total
            entries.append(self._write_segment(part, size, models, with_backend))
        manifest = replace(manifest, segments=tuple(entries), rows_since_fit=since)
        if not refit:
            return manifest
        with files.Sink(self._new_file("models")) as sink:
            ArrayWriter(sink).finish(models().to_arrays())
            return replace(manifest, models=sink.finish(), fitted_rows=total, rows_since_fit=0)

    def _fit(self, segments: list[Segment]) -> Models:
        change = self._change
        sample = change.sample or Sample(self._settings)
        for table in self._batches(segments, () if change.sample else change.tables()):
            sample.offer(table)
        return sample.fit()

    def _due_for_merging(self, segments: list[Segment]) -> list[Segment]:
        """Those half dead or without a search file, and a tail that keeps the sizes geometric."""
        due = {
            segment
            for segment in segments
            if 2 * self._sizes[segment] < segment.entry.rows or not segment.files.search_is_usable
        }
        rows = self._change.rows + sum(self._sizes[segment] for segment in due)
        for segment in sorted(set(segments) - due, key=lambda s: (self._sizes[s], s.start)):
            size = self._sizes[segment]
            if not rows or size > min(max(_ALWAYS_MERGED_ROWS, 2 * rows), MAX_SEGMENT_ROWS // 2):
                break
            due.add(segment)
            rows += size
        return [segment for segment in segments if segment in due]

    def _batches(self, segments: list[Segment], new: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The live rows of these segments, then the new ones."""
        old = (t for s in segments for t in s.live_tables(self._live.get(s)))
        tables = (conformed(table, self._manifest.columns) for table in chain(old, new))
        return in_batches(tables, BATCH_ROWS)

    def _kept(self, segment: Segment) -> SegmentEntry:
        if self._manifest.columns != self._snapshot.manifest.columns:
            conformed(segment.view.items, self._manifest.columns)  # refuses a lossy widening
        if segment not in self._live:
            return segment.entry
        content = parquet.live_rows_bytes(self._live[segment])
        return segment.entry._replace(
            deleted=files.write_file(self._new_file("deleted.parquet"), content),
            dead=segment.entry.rows - self._sizes[segment],
        )

    def _write_segment(
        self,
        batches: Iterable[pa.Table],
        rows: int,
        models: Callable[[], Models],
        with_backend: bool,
    ) -> SegmentEntry:
        settings, threads = self._settings, thread_count(self._threads)
        slack = _SLACK_BATCHES if threads > 1 and rows > BATCH_ROWS else 0
        with (
            files.Sink(self._new_file("parquet")) as data,
            files.Sink(self._new_file("search")) as search,
        ):
            with parquet.writing_rows(data) as write, alongside(write, batches, slack) as tables:
                search_file.derive(
                    search, tables, settings, models(), with_backend=with_backend, threads=threads
                )
                # Readers notice a small search file that a power cut has spoilt, and derive it.
                derived = search.finish(durable=search.tell() >= search_file.CHECKED_BYTES)
            return SegmentEntry(rows, 0, search_file.layout(settings), data.finish(), derived)

    def _new_file(self, suffix: str) -> Path:
        self.paths.append(self._snapshot.folder.new_file(self._manifest.generation, suffix))
        return self.paths[-1]
