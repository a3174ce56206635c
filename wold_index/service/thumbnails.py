"""Small pictures of items, of their sources and of uploads."""

import hashlib
import io
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL.Image import Image

from wold_index.errors import InvalidInputError, SourceNotFoundError, UnknownIdError
from wold_index.images.display import to_pil
from wold_index.images.options import ReadOptions
from wold_index.images.picture import Box, Picture
from wold_index.images.raster import Raster
from wold_index.images.reading import open_image
from wold_index.index.folders import Folders
from wold_index.index.pixels import item_picture, source_picture
from wold_index.index.snapshot import Snapshot
from wold_index.service.memory import Memory

_JPEG_BYTES = 32 << 20
# A PNG or JPEG is decoded whole for any one of its tiles, so large ones are kept decoded.
_DECODED_PIXELS, _LEAST_KEPT_PIXELS = 40_000_000, 300_000
_ENTRY_BYTES = 512
_LOCKS = 16


class Shown(NamedTuple):
    """A JPEG, the width and height of what it shows, and a name for its content."""

    content: bytes
    original_size: tuple[int, int]
    tag: str


class Thumbnails:
    def __init__(self) -> None:
        self._jpegs: Memory[Shown] = Memory(_JPEG_BYTES)
        self._decoded: Memory[Raster] = Memory(_DECODED_PIXELS)
        self._decoding = [threading.Lock() for _ in range(_LOCKS)]

    def of_item(self, snapshot: Snapshot, id_: str, size: int) -> Shown:
        rows = snapshot.rows_of([id_])
        source, box = snapshot.source_of(int(rows[0])), tuple(snapshot.places(rows)[0, 1:].tolist())

        def read() -> tuple[Picture, Any]:
            if max(box[2:]) > 2 * size:
                return item_picture(snapshot, id_, (size + 1) // 2), box  # read at twice that
            return self._part(snapshot, source, box), box

        return self._shown(snapshot, source, box, size, read)

    def of_source(self, snapshot: Snapshot, name: str, size: int) -> Shown:
        if not len(rows := snapshot.find_sources([name])[0]):
            raise UnknownIdError(f"no source has the name {name!r}")
        source = snapshot.source_of(int(rows[0]))
        return self._shown(
            snapshot, source, None, size, lambda: source_picture(snapshot, name, size)
        )

    def _shown(
        self,
        snapshot: Snapshot,
        source: dict[str, Any],
        box: Any,
        size: int,
        read: Callable[[], tuple[Picture, Box]],
    ) -> Shown:
        key = source["$source"], source.get("$digest"), box, size, snapshot.settings.reading
        if (shown := self._jpegs.get(key)) is not None:
            return shown
        try:
            picture, whole = read()
        except (InvalidInputError, OSError) as error:  # their messages may hold the file's path
            raise SourceNotFoundError(
                f"the picture {source['$source']!r} cannot be read"
            ) from error
        shown = _encoded(picture, size, whole[2:])
        return self._jpegs.put(key, shown, len(shown.content) + len(key[0]) + _ENTRY_BYTES)

    def _part(self, snapshot: Snapshot, source: dict[str, Any], box: Any) -> Picture:
        path = Folders(snapshot).find(source)
        reading = replace(snapshot.settings.reading, max_side=None, resolution=None)
        with open_image(path, reading) as raster:
            pixels = raster.width * raster.height
            if raster.windowed or pixels < _LEAST_KEPT_PIXELS or box[2] * box[3] == pixels:
                return raster.read(box)
        key = source["$digest"], reading
        with self._decoding[hash(key) % _LOCKS]:
            if (kept := self._decoded.get(key)) is None:
                # Opened from bytes, it holds no file, and so needs no closing when it is dropped.
                kept = self._decoded.put(key, open_image(Path(path).read_bytes(), reading), pixels)
            return kept.read(box)


def of_upload(content: bytes, reading: ReadOptions, size: int) -> Shown:
    """An upload as a search reads it: upright, and whatever its format and depth."""
    with open_image(content, replace(reading, max_side=size, resolution=None)) as raster:
        return _encoded(raster.read(), size, raster.original_size)


def jpeg_bytes(image: Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=90, subsampling=0)
    return content.getvalue()


def _encoded(picture: Picture, size: int, original_size: tuple[int, int]) -> Shown:
    content = jpeg_bytes(to_pil(picture, size))
    tag = hashlib.sha256(content + repr(original_size).encode()).hexdigest()[:24]
    return Shown(content, original_size, f'"{tag}"')
