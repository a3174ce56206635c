"""How much every tile of one source resembles a query."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from wold_index.blas import one_blas_thread
from wold_index.errors import (
    InvalidInputError,
    MissingFeatureError,
    SourceNotFoundError,
    UnknownIdError,
)
from wold_index.images.geo import Georeference
from wold_index.images.picture import Box, Picture
from wold_index.index import queries
from wold_index.index.folders import source_in_file
from wold_index.index.inputs import check_option_names, checked_ids, is_many, is_path
from wold_index.index.options import Request
from wold_index.index.pixels import source_path, source_picture
from wold_index.index.snapshot import Snapshot
from wold_index.parallel import map_threads
from wold_index.ranking.query import Query
from wold_index.ranking.rank import rank

# So many records stay in the processor's cache while they are compared.
_BATCH_ROWS = 2048
# The colours end at this quantile, so that a few very unlike tiles do not use up their range.
_FAR_QUANTILE = 0.9


class MapOptions(TypedDict, total=False):
    """The options of a search that give a tile its distance, or leave it out."""

    ranking: str | None
    where: Mapping[str, Any] | None
    within: Iterable[float] | None
    rotation_invariant: bool
    scales: Iterable[float] | None
    colour: float


@dataclass(frozen=True, eq=False)
class SimilarityMap:
    """
    distances: (rows, columns) float32, one cell a tile; NaN where the index has none to offer.
    size: the source's (width, height). It, `tile` and `step` are in the source's own pixels.
    step: from one tile to the next. A cell is that large, round its tile's centre.
    georeference: where the cells lie on the Earth, if the source says.
    query_boxes: the parts of this source that are the query.
    """

    source: str
    distances: np.ndarray = field(repr=False)
    size: tuple[int, int]
    tile: tuple[float, float]
    step: tuple[float, float]
    georeference: Georeference | None
    query_boxes: list[Box]
    _snapshot: Snapshot = field(repr=False)

    @property
    def centres(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column's centre, and the y of each row's."""
        x, y = (
            tile / 2 + step * np.arange(count)
            for tile, step, count in zip(self.tile, self.step, self.distances.T.shape, strict=True)
        )
        return x, y

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The near and far ends of a colour scale.

        Tiles that share pixels with the query are so near that they would waste much of it.
        """
        counted, (xs, ys) = self.distances > 0, self.centres
        for x, y, width, height in self.query_boxes:
            columns = np.abs(2 * (xs - x) - width) < width + self.tile[0] - 2
            rows = np.abs(2 * (ys - y) - height) < height + self.tile[1] - 2
            counted[np.ix_(rows, columns)] = False
        others = self.distances[counted if counted.any() else self.distances > 0]
        if not len(others):
            return 0.0, 1.0
        near, far = float(others.min()), float(np.quantile(others, _FAR_QUANTILE))
        return (near, far) if near < far else (0.0, float(others.max()))

    def picture(self, max_side: int) -> Picture:
        """The source's pixels, shrunk as they are read."""
        return source_picture(self._snapshot, self.source, max_side)[0]

    def would_replace_source(self, path: str | os.PathLike[str]) -> bool:
        """Whether `path` is a file that the index was built from."""
        if not Path(path).exists():
            return False
        with suppress(SourceNotFoundError):
            if Path(path).samefile(source_path(self._snapshot, self.source)):
                return True
        return source_in_file(self._snapshot, path) is not None


def similarity_map(
    snapshot: Snapshot,
    image: Any,
    box: Any,
    ids: Any,
    source: str | None,
    threads: int | None,
    options: MapOptions,
) -> SimilarityMap:
    """The map for an image or its box or, if there is no image, for stored items."""
    check_option_names("a map", options, MapOptions.__annotations__)
    if snapshot.settings.tile is None:
        raise MissingFeatureError("a map needs tiles: build the index with tile= (--tile)")
    if not len(snapshot):
        raise InvalidInputError("this index is empty, so there is nothing to map")
    request = Request.checked(snapshot, 1, **options)
    if image is None:
        if box is not None:
            raise InvalidInputError("box crops an image, not a stored item")
        own = queries.example_rows(snapshot, ids)
        query = queries.stored_query(snapshot, own, request)
        homes = [snapshot.source_of(row)["$source"] for row in own.tolist()]
        boxes = snapshot.places(own)[:, 1:].tolist()
    else:
        pictures = queries.read_examples(snapshot, image, box)
        query = queries.picture_query(snapshot, pictures, request)
        images = image if isinstance(image, list | tuple) else [image]
        homes = [name for i in images if is_path(i) and (name := source_in_file(snapshot, i))]
        boxes = [] if box is None else [box]
    name, rows = _source(snapshot, source, homes)
    marked = [tuple(map(int, box)) for home, box in zip(homes, boxes, strict=False) if home == name]
    stored = snapshot.source_of(int(rows[0]))
    rows = _selected(snapshot, request, rows)
    distances = _distances(snapshot, query, request, rows, threads)
    return _laid_out(snapshot, stored, rows, distances, marked)


def _source(snapshot: Snapshot, name: Any, homes: list[str]) -> tuple[str, np.ndarray]:
    """The source to map and its rows: the one named, the query's own, or the only one."""
    if name is None and len(set(homes)) == 1:
        name = homes[0]
    if name is None:
        segment = max(snapshot.segments, key=len)
        live = 0 if segment.live is None else int(segment.live.argmax())
        name = snapshot.source_of(segment.start + live)["$source"]
        if len(rows := snapshot.find_sources([name])[0]) < len(snapshot):
            raise InvalidInputError(
                f"this index has several sources: choose one with source= (--source), "
                f"such as {name!r}"
            )
        return name, rows
    if is_many(name):
        raise InvalidInputError(f"source must be the name of one source, not {name!r:.60}")
    (name,) = checked_ids(name)
    if not len(rows := snapshot.find_sources([name])[0]):
        raise UnknownIdError(f"no source has the name {name!r}")
    return name, rows


def _selected(snapshot: Snapshot, request: Request, rows: np.ndarray) -> np.ndarray:
    passed = np.ones(len(rows), bool)
    for segment, positions, local in snapshot.split(rows):
        if (mask := request.selection.masks[snapshot.segments.index(segment)]) is not None:
            passed[positions] = mask[local]
    return rows[passed]


@dataclass(frozen=True)
class _Batch:
    """A collection that offers all of its rows to every query."""

    snapshot: Snapshot
    rows: np.ndarray

    def nearest(self, vectors: np.ndarray, count: int) -> np.ndarray:
        return self.rows

    def records(self, rows: np.ndarray) -> np.ndarray:
        return self.snapshot.records(rows)


@one_blas_thread()
def _distances(
    snapshot: Snapshot, query: Query, request: Request, rows: np.ndarray, threads: int | None
) -> np.ndarray:
    models, recipe = snapshot.models, snapshot.settings.recipe

    def compare(batch: np.ndarray) -> np.ndarray:
        collection = _Batch(snapshot, batch)
        return rank(query, collection, len(batch), models, recipe, request.ranking).distances

    # A joint order number is a place among all the tiles, so they are compared at once.
    size = max(1, len(rows)) if request.ranking.ranking == "wold" else _BATCH_ROWS
    batches = (rows[start : start + size] for start in range(0, len(rows), size))
    return np.concatenate([np.empty(0, np.float32), *map_threads(compare, batches, threads)])


def _laid_out(
    snapshot: Snapshot,
    stored: Mapping[str, Any],
    rows: np.ndarray,
    distances: np.ndarray,
    query_boxes: list[Any],
) -> SimilarityMap:
    """Tiles were cut from the resized source, and their boxes rounded to its own pixels."""
    side, stride = snapshot.settings.tile, snapshot.settings.stride
    size, resized = np.reshape(stored["$sizes"], (2, 2))
    tile, step = side * size / resized, stride * size / resized
    grid = np.full(((resized - side) // stride + 1)[::-1], np.nan, np.float32)
    columns, lines = np.rint(snapshot.places(rows)[:, 1:3] / step).astype(np.intp).T
    grid[lines, columns] = distances
    place = None
    if stored.get("$crs") is not None:
        pixels = Georeference(stored["$crs"], stored["$transform"])
        place = pixels.regridded((tile - step) / 2, step, grid.T.shape)
    return SimilarityMap(
        stored["$source"],
        grid,
        tuple(size.tolist()),
        tuple(tile.tolist()),
        tuple(step.tolist()),
        place,
        query_boxes,
        snapshot,
    )
