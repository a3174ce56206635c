"""Pixels by boxes of the original image, for queries and for showing items."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wold_index.errors import ImageError, InvalidInputError, SourceNotFoundError, UnknownIdError
from wold_index.images.options import ReadOptions
from wold_index.images.picture import MIN_SIDE, Box, Picture, check_box
from wold_index.images.raster import Raster
from wold_index.images.reading import open_image, read_picture
from wold_index.index.folders import Folders
from wold_index.index.snapshot import Snapshot

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SHEET = 1000


def read_box(image: Any, reading: ReadOptions, box: Any) -> Picture:
    """A picture that can be described. `box` is in its pixels before any resizing."""
    if box is not None and (reading.max_side or reading.resolution):
        with open_image(image, reading) as raster:
            box = resized_box(check_box(box, *raster.original_size), raster)
    return read_picture(image, reading, box)


def item_picture(snapshot: Snapshot, id_: str, max_side: int | None = None) -> Picture:
    """An item's pixels as they were described or, to look at, at about `max_side` if larger."""
    rows = snapshot.rows_of([id_])
    path = Folders(snapshot).find(snapshot.source_of(int(rows[0])))
    x, y, width, height = snapshot.places(rows)[0, 1:].tolist()
    reading = snapshot.settings.reading
    if max_side is not None:
        reading = replace(reading, max_side=None, resolution=None)
        if max(width, height) > 2 * max_side:  # shrink while decoding
            with open_image(path, reading) as raster:
                side = 2 * max_side * max(raster.original_size) // max(width, height)
            reading = replace(reading, max_side=max(side, MIN_SIDE))
    with open_image(path, reading) as raster:
        return raster.read(resized_box((x, y, width, height), raster))


def source_path(snapshot: Snapshot, name: str) -> str:
    rows = snapshot.find_sources([name])[0]
    if not len(rows):
        raise UnknownIdError(f"no source has the name {name!r}")
    return Folders(snapshot).find(snapshot.source_of(int(rows[0])))


def source_picture(snapshot: Snapshot, name: str, max_side: int | None) -> tuple[Picture, Box]:
    """A whole source, shrunk to `max_side`, and its box in its own pixels."""
    reading = replace(snapshot.settings.reading, max_side=max_side, resolution=None)
    with open_image(source_path(snapshot, name), reading) as raster:
        raster.use_overviews()
        return raster.read(), (0, 0, *raster.original_size)


def hits_sheet(
    snapshot: Snapshot | None, ids: Sequence[str], distances: np.ndarray, query: "Image | None"
) -> "Image":
    from wold_index.images.display import to_pil
    from wold_index.images.sheet import SIDE, Cell, contact_sheet

    if len(ids) > MAX_SHEET:
        raise InvalidInputError(f"a sheet shows at most {MAX_SHEET} hits, not {len(ids)}")
    cells = [] if query is None else [Cell(query, "query", "", framed=True)]
    for rank, (id_, distance) in enumerate(zip(ids, distances, strict=True), 1):
        image = None
        with suppress(SourceNotFoundError, ImageError):
            if snapshot is not None:
                image = to_pil(item_picture(snapshot, id_, SIDE), 2 * SIDE)
        cells.append(Cell(image, id_, f"{rank}.  distance {distance:.4g}"))
    return contact_sheet(cells)


def resized_box(box: Box, raster: Raster) -> Box:
    """A box of the original, in the raster's own pixels."""
    size = raster.width, raster.height
    zoom = np.divide(size, raster.original_size)
    extent = np.clip(np.rint(np.multiply(box[2:], zoom)), 1, size).astype(int)
    corner = np.minimum(np.rint(np.multiply(box[:2], zoom)), size - extent).astype(int)
    return corner[0].item(), corner[1].item(), extent[0].item(), extent[1].item()
