"""The one file that says which other files make up an index."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from wold_index.errors import DamagedIndexError, FormatVersionError
from wold_index.storage.files import StoredFile

MANIFEST = "manifest.json"
FORMAT_VERSION = 1


class SegmentEntry(NamedTuple):
    """`rows` counts the `dead` too. `search` is derived from `data`, in the named `layout`."""

    rows: int
    dead: int
    layout: str
    data: StoredFile
    search: StoredFile
    deleted: StoredFile | None = None


@dataclass(frozen=True)
class Manifest:
    """
    settings: how items are cut, described and searched.
    columns: the kind of each metadata column.
    folders: where the pictures were, by the number that rows hold.
    next_id: the counter that names arrays.
    fitted_rows, rows_since_fit: how many rows the models saw, and how many came later.
    ground_resolution: metres across and down a pixel, once a source is georeferenced.
    """

    settings: dict[str, Any]
    generation: int = 0
    columns: dict[str, str] = field(default_factory=dict)
    folders: list[dict[str, Any]] = field(default_factory=list)
    next_id: int = 0
    fitted_rows: int = 0
    rows_since_fit: int = 0
    ground_resolution: list[float] | None = None
    models: StoredFile | None = None
    segments: tuple[SegmentEntry, ...] = ()

    def files(self) -> list[StoredFile]:
        """Every file that this state of the index needs."""
        named = [self.models, *(f for s in self.segments for f in (s.data, s.deleted, s.search))]
        return [file for file in named if file is not None]

    def to_bytes(self) -> bytes:
        segments = [
            {name: _spelled_out(value) for name, value in segment._asdict().items()}
            for segment in self.segments
        ]
        spelled = {"models": _spelled_out(self.models), "segments": segments}
        return _with_checksum({"format_version": FORMAT_VERSION, **vars(self), **spelled})

    @classmethod
    def from_bytes(cls, content: bytes, path: Path) -> Self:
        try:
            body = json.loads(content)
            version = body["format_version"]
            if version > FORMAT_VERSION:
                raise FormatVersionError(
                    f"{path} has format version {version}, but this release reads up to version "
                    f"{FORMAT_VERSION}: upgrade wold_index"
                )
            del body["crc32"]
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedIndexError(f"{path} is damaged, or is not a manifest of ours") from error
        if _with_checksum(body) != content:
            raise DamagedIndexError(f"{path} is damaged: its checksum has changed")
        del body["format_version"]
        segments = tuple(
            SegmentEntry(**{name: _stored(value) for name, value in segment.items()})
            for segment in body["segments"]
        )
        return cls(**{**body, "models": _stored(body["models"]), "segments": segments})


def _with_checksum(body: dict[str, Any]) -> bytes:
    text = json.dumps(body).encode()
    return b'%s, "crc32": %d}' % (text[:-1], zlib.crc32(text))


def _spelled_out(value: Any) -> Any:
    return value._asdict() if isinstance(value, StoredFile) else value


def _stored(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return StoredFile(value["name"], value["size"], tuple(value["crc32"]))
