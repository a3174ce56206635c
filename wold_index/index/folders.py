"""Where the pictures are. Rows hold a folder's number, so a folder can move without a rewrite."""

import hashlib
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from wold_index.errors import SourceNotFoundError
from wold_index.index.snapshot import Snapshot
from wold_index.index.walking import name_of

_STAMP = struct.Struct("<qqq")


def stamp_of(path: str) -> bytes:
    """Size and times: while they stand, the file is taken to be unchanged."""
    status = os.stat(path)  # noqa: PTH116
    return _STAMP.pack(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def size_in(stamp: bytes) -> int:
    return _STAMP.unpack(stamp)[0]


def digest_of(path: str, content: bytes | None = None) -> bytes:
    """`content` is the file's, if the caller has read it already."""
    if content is not None:
        return hashlib.sha256(content).digest()[:16]
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]


def holds(path: str, source: Mapping[str, Any], stamp: bytes | None = None) -> bool:
    """Whether the file at `path` has the content that `source` was described from."""
    try:
        stamp = stamp or stamp_of(path)
        if stamp == source["$stamp"]:
            return True
        same_size = size_in(stamp) == size_in(source["$stamp"])
        return same_size and _digest_at(path, stamp) == source["$digest"]
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _digest_at(path: str, stamp: bytes) -> bytes:
    """A copied raster has a new stamp, and must not be read whole for every thumbnail."""
    return digest_of(path)


def file_of(source: Mapping[str, Any]) -> str:
    """A source's path inside its folder."""
    return source["$source"] if source.get("$file") is None else os.fsdecode(source["$file"])


def path_inside(directory: str, folder: str) -> str:
    """What comes before a file's name, in its path inside a folder at or above its directory."""
    return "".join(f"{part}/" for part in Path(directory).relative_to(folder).parts)


class Folders:
    """A snapshot's folders, each known by its absolute path and by its path from the index."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._index = snapshot.folder.path
        self.entries = [dict(entry) for entry in snapshot.manifest.folders]

    def places(self, number: int) -> list[str]:
        """Where the folder may be: it moved with the index, or it stayed."""
        entry = self.entries[number]
        moved = os.path.normpath(self._index / entry["relative"])
        return list(dict.fromkeys([moved, entry["absolute"]]))

    def paths(self, source: Mapping[str, Any]) -> list[str]:
        """Where a source's file may be."""
        return [str(Path(place, file_of(source))) for place in self.places(source["$folder"])]

    def find(self, source: Mapping[str, Any]) -> str:
        """The path of the very file that `source` was described from."""
        name = source["$source"]
        if source.get("$folder") is None:
            raise SourceNotFoundError(f"{name!r} was not added from a file, so it has no pixels")
        for path in self.paths(source):
            if holds(path, source):
                return path
        raise SourceNotFoundError(
            f"{name!r} has moved or changed since it was indexed: add its folder again"
        )

    def above(self, directory: str) -> list[tuple[int, str]]:
        """The known folders that hold `directory`, nearest first, with its path inside each."""
        path = Path(directory)
        return [
            (self._numbers[str(folder)], path_inside(directory, str(folder)))
            for folder in (path, *path.parents)
            if str(folder) in self._numbers
        ]

    def register(self, directory: str, *, given: bool) -> int:
        """The number of a folder. `given` says that the user named it, not only files in it."""
        number = self._numbers.setdefault(directory, len(self.entries))
        if number == len(self.entries):
            self.entries.append({"given": False})
        self.entries[number]["given"] |= given
        self.move(number, directory)
        return number

    def move(self, number: int, directory: str) -> None:
        relative = directory
        with suppress(ValueError):  # on another drive
            relative = Path(os.path.relpath(directory, self._index)).as_posix()
        self.entries[number] |= {"absolute": directory, "relative": relative}
        self._numbers.setdefault(directory, number)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """The number of the folder that is, or was, at each place."""
        numbered = range(len(self.entries))
        moved = {self.places(number)[0]: number for number in numbered}
        return moved | {self.entries[number]["absolute"]: number for number in numbered}


def source_in_file(snapshot: Snapshot, file: str | os.PathLike[str]) -> str | None:
    """The name of a source that was described from this very file, if there is one."""
    path, folders = Path(file).absolute(), Folders(snapshot)
    for spelling in dict.fromkeys([Path(os.path.normpath(path)), path.resolve()]):
        for _, inside in folders.above(str(spelling.parent)):
            for name in _names_of_file(snapshot, inside + spelling.name):
                for row in snapshot.find_sources([name])[0][:1].tolist():
                    with suppress(SourceNotFoundError, OSError):
                        if path.samefile(folders.find(snapshot.source_of(row))):
                            return name
    return None


def _names_of_file(snapshot: Snapshot, file: str) -> Iterator[str]:
    """A file's own name, then any ids that files of that name were given."""
    yield name_of(file)
    for segment in snapshot.segments:
        if "$file" in (sources := segment.view.sources).column_names:
            import pyarrow.compute as pc

            same = pc.equal(sources["$file"], os.fsencode(file))
            yield from sources["$source"].filter(same).to_pylist()
