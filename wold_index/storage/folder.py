"""An index's folder: its lock, the names of its files, the atomic commit and the clean-up."""

import logging
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wold_index.errors import (
    DamagedIndexError,
    IndexExistsError,
    IndexNotFoundError,
    InvalidInputError,
    WoldIndexError,
)
from wold_index.storage import files
from wold_index.storage.manifest import MANIFEST, Manifest
from wold_index.storage.staging import is_staged

_LOCK, _STAGING = "lock", "staging"
# Clean-up touches nothing else, whatever users keep in the folder.
_OURS = re.compile(r"\d{8,}-[0-9a-f]{8}\.(parquet|deleted\.parquet|search|models|manifest)")
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # left by file managers, not by users
_QUIET_WAIT_SECONDS = 5

_log = logging.getLogger("wold_index")
_writing: set[tuple[int, int, Path]] = set()  # process, thread and folder


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in str(path):
            raise InvalidInputError(f"an index's path must name a folder, not {path!r}")
        self.path = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        self.staging = self.path / _STAGING
        self.manifest = self.path / MANIFEST

    def read_manifest(self) -> bytes:
        with files.storage_errors("read", self.manifest):
            try:
                return self.manifest.read_bytes()
            except (FileNotFoundError, NotADirectoryError):
                if self.staging.is_dir():
                    raise IndexNotFoundError(
                        f"the build of {self.path} has not finished: if it was stopped, "
                        "run it again and it will resume"
                    ) from None
                if self.path.is_dir() and self._our_files():
                    raise DamagedIndexError(f"{self.manifest} is missing") from None
                raise IndexNotFoundError(f"there is no index at {self.path}") from None

    def new_file(self, generation: int, suffix: str) -> Path:
        """A name never used before, so that a reader cannot mistake one file for another."""
        return self.path / f"{generation:08d}-{os.urandom(4).hex()}.{suffix}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer, among threads and processes."""
        from filelock import FileLock, Timeout

        if (writer := (os.getpid(), threading.get_ident(), self.path)) in _writing:
            raise WoldIndexError(f"cannot write to {self.path} from inside another write to it")
        lock = FileLock(self.path / _LOCK)
        with files.storage_errors("write to", self.path):
            try:
                lock.acquire(_QUIET_WAIT_SECONDS)
            except Timeout:
                _log.warning("waiting for another writer of %s to finish", self.path)
                lock.acquire()
        try:
            _writing.add(writer)
            yield
        finally:
            _writing.discard(writer)
            lock.release()

    @contextmanager
    def claimed(self, *, overwrite: bool) -> Iterator[None]:
        """Hold the lock for a new index. Bad input leaves no trace; a crash leaves its staging."""
        with files.storage_errors("write to", self.path):
            self._check_free(overwrite)
            made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
            self.path.mkdir(parents=True, exist_ok=True)
            for folder in made:
                files.sync_folder(folder.parent)
        try:
            with self.locked(), self._staged(overwrite):
                yield
        except BaseException:
            with suppress(OSError):  # they go only if they are empty
                for folder in made:
                    folder.rmdir()
            raise

    def commit(self, manifest: Manifest) -> None:
        """Make `manifest`, whose files are durable, the state of the index."""
        draft = self.new_file(manifest.generation, "manifest")
        files.write_file(draft, manifest.to_bytes())
        files.sync_folder(self.path)
        files.replace(draft, self.manifest)
        files.sync_folder(self.path)

    def clean(self, manifest: Manifest) -> None:
        """Remove what earlier states and unfinished writes left behind."""
        needed = {file.name for file in manifest.files()}
        with suppress(OSError):
            for name in self._our_files() - needed:
                files.remove(self.path / name)
        shutil.rmtree(self.staging, ignore_errors=True)

    @contextmanager
    def _staged(self, overwrite: bool) -> Iterator[None]:
        with files.storage_errors("write to", self.path):
            self._check_free(overwrite)
            resumed = self.staging.exists()
            self.staging.mkdir(exist_ok=True)
        try:
            yield
        except BaseException as error:
            refused = isinstance(error, InvalidInputError) and not resumed
            if refused or not (self.staging.exists() and any(self.staging.iterdir())):
                self._abandon()
            raise

    def _our_files(self) -> set[str]:
        return {name for name in os.listdir(self.path) if _OURS.fullmatch(name)}  # noqa: PTH208

    def _check_free(self, overwrite: bool) -> None:
        if not self.path.exists():
            return
        if self.path.is_dir():
            ours = self._our_files()
            names = {path.name for path in self.path.iterdir()} - {_LOCK, *_LITTER}
            if MANIFEST in names and (ours or b'"crc32"' in self.read_manifest()):
                if overwrite:
                    return
                raise IndexExistsError(
                    f"there is already an index at {self.path}: add to it, or ask to overwrite it"
                )
            if not names or (names - ours == {_STAGING} and self._has_our_staging()):
                return
        raise IndexExistsError(f"{self.path} exists and is not an index: choose another path")

    def _has_our_staging(self) -> bool:
        return self.staging.is_dir() and all(
            is_staged(path) or path.name in _LITTER for path in self.staging.iterdir()
        )

    def _abandon(self) -> None:
        with suppress(OSError):
            if self.manifest.exists():
                shutil.rmtree(self.staging)
                return
            self.clean(Manifest({}))
            files.remove(self.path / _LOCK)
