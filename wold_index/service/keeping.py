"""Uploaded pictures are kept as files in the index's folder, for as long as it has their items."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
from filelock import FileLock

from wold_index.images.files import has_image_suffix
from wold_index.index.facade import Index
from wold_index.index.folders import Folders, file_of
from wold_index.index.snapshot import Snapshot
from wold_index.service.uploads import Upload
from wold_index.storage import files

_FOLDER, _LOCK = "uploads", "uploads.lock"


class Keeper:
    """Tracks the kept files that a write may leave without items."""

    def __init__(self, index: Index) -> None:
        self._index, self._folder = index, index.path / _FOLDER
        self._at_stake: dict[Path, str] = {}

    def store(self, sources: Sequence[str], uploads: Sequence[Upload]) -> list[Path]:
        """Write the files durably. Their names are digests, so a client chooses no path."""
        self.watch(self._index.snapshot.find_sources(sources)[0])
        paths = []
        with files.storage_errors("write to", self._folder):
            self._folder.mkdir(exist_ok=True)
            for source, (name, content) in zip(sources, uploads, strict=True):
                suffix = PurePosixPath(name).suffix.lower() if has_image_suffix(name) else ""
                path = self._folder / f"{_digest(source.encode())}-{_digest(content)}{suffix}"
                self._at_stake[path] = source
                paths.append(path)
                draft = self._folder / f".{os.urandom(8).hex()}.partial"
                try:
                    files.write_file(draft, content)
                    files.replace(draft, path)
                finally:
                    files.remove(draft)
            files.sync_folder(self._folder)
        return paths

    def watch(self, rows: np.ndarray) -> None:
        """Note the kept files of these rows, which are about to be replaced or deleted."""
        self._at_stake |= self._kept(self._index.snapshot, rows)

    def release(self) -> None:
        """Remove the noted files that have no items now."""
        self._index.refresh()
        snapshot = self._index.snapshot
        rows = snapshot.find_sources(list(set(self._at_stake.values())))[0]
        for path in self._at_stake.keys() - self._kept(snapshot, rows).keys():
            files.remove(path)

    def _kept(self, snapshot: Snapshot, rows: np.ndarray) -> dict[Path, str]:
        """Of the rows' source files, those that `store` wrote, and whose they are."""
        folders = Folders(snapshot)
        ours = {n for n in range(len(folders.entries)) if str(self._folder) in folders.places(n)}
        return {
            self._folder / file_of(source): source["$source"]
            for segment, _, local in (snapshot.split(rows) if ours and len(rows) else ())
            for source in segment.view.sources.take(
                np.unique(segment.view.runs_of(local))
            ).to_pylist()
            if source.get("$folder") in ours
            and file_of(source).startswith(f"{_digest(source['$source'].encode())}-")
        }


@contextmanager
def keeping(index: Index) -> Iterator[Keeper]:
    """One write at a time among the workers, so that none removes a file that another is adding."""
    with files.storage_errors("write to", index.path), FileLock(index.path / _LOCK):
        index.refresh()
        keeper = Keeper(index)
        try:
            yield keeper
        finally:
            keeper.release()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
