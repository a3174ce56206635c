"""The one seam through which an index touches its files."""

import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import pyarrow as pa

from wold_index.errors import DamagedIndexError, StorageError, WoldIndexError

# Smaller files are read whole, which is as quick as mapping and leaves nothing open.
_LEAST_MAPPED_BYTES = 1 << 22
_BUFFER_BYTES = 1 << 16
# Part of the format. A few rows can be checked without reading all of a large file.
_BLOCK_BYTES = 1 << 24
_REPLACE_PAUSES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)


class StoredFile(NamedTuple):
    """A file as it was written, with a CRC-32 for each block of it."""

    name: str
    size: int
    crc32: tuple[int, ...]

    def check_size(self, content: pa.Buffer) -> None:
        if content.size != self.size:
            raise DamagedIndexError(
                f"{self.name} is damaged: it has {content.size} bytes, not {self.size}"
            )

    def check(self, content: pa.Buffer, spans: Iterable[range] | None = None) -> pa.Buffer:
        """`content`, if it is what was written: all of it, or at least these spans of bytes."""
        self.check_size(content)
        blocks: set[int] = set()
        for span in [range(self.size)] if spans is None else spans:
            blocks.update(range(span.start // _BLOCK_BYTES, -(-span.stop // _BLOCK_BYTES)))
        for block in sorted(blocks):
            start = block * _BLOCK_BYTES
            if zlib.crc32(content[start : start + _BLOCK_BYTES]) != self.crc32[block]:
                raise DamagedIndexError(f"{self.name} is damaged: its checksum has changed")
        return content


class Sink:
    """A new file, which counts and checksums what is written to it."""

    def __init__(self, path: Path) -> None:
        self._name, self._size, self._flushed = path.name, 0, 0
        self._crc32: list[int] = []
        self._descriptor = os.open(
            path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), 0o666
        )
        self._pending = bytearray()
        self.closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.closed = True
        os.close(self._descriptor)

    def write(self, data: Any) -> None:
        # A Parquet writer that failed flushes when it is collected, and by then the descriptor's
        # number may belong to another file.
        if self.closed:
            return
        content = memoryview(data).cast("B")
        self._size += len(content)
        if len(self._pending) + len(content) < _BUFFER_BYTES:
            self._pending += content
        else:
            self._flush(content)

    def tell(self) -> int:
        return self._size

    def finish(self, *, durable: bool = True) -> StoredFile:
        self._flush(memoryview(b""))
        if durable:
            os.fsync(self._descriptor)
        return StoredFile(self._name, self._size, tuple(self._crc32))

    def _flush(self, more: memoryview) -> None:
        pending, self._pending = self._pending, bytearray()
        for rest in (memoryview(pending), more):
            while rest:
                room = _BLOCK_BYTES - self._flushed % _BLOCK_BYTES
                written = os.write(self._descriptor, rest[:room])
                earlier = 0 if room == _BLOCK_BYTES else self._crc32.pop()
                self._crc32.append(zlib.crc32(rest[:written], earlier))
                self._flushed += written
                rest = rest[written:]


def write_file(path: Path, content: Any, *, durable: bool = True) -> StoredFile:
    with Sink(path) as sink:
        sink.write(content)
        return sink.finish(durable=durable)


def read_file(path: Path) -> pa.Buffer:
    """A file's bytes, 64-byte aligned. They stay readable after the file is deleted."""
    opener = pa.OSFile if os.stat(path).st_size < _LEAST_MAPPED_BYTES else pa.memory_map  # noqa: PTH116
    with opener(os.fsencode(path)) as file:
        return file.read_buffer()


def replace(source: Path, target: Path) -> None:
    """Windows refuses for the moment in which a reader has `target` open, so this tries again."""
    for pause in _REPLACE_PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)  # noqa: PTH105
        time.sleep(pause)
    return os.replace(source, target)  # noqa: PTH105


def sync_folder(folder: Path) -> None:
    """Make the folder's entries durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(path: Path) -> None:
    """Delete a file if possible. Windows refuses while it is mapped: a later writer retries."""
    with suppress(OSError):
        os.unlink(path)  # noqa: PTH108


@contextmanager
def storage_errors(action: str, path: os.PathLike[str] | str) -> Iterator[None]:
    """Turn the file system's refusals into StorageError."""
    try:
        yield
    except OSError as error:
        if isinstance(error, WoldIndexError):
            raise
        refusal = StorageError(f"cannot {action} {path}: {error.strerror or error}")
        refusal.errno = error.errno
        raise refusal from error
