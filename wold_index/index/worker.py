"""Decode and describe one task. This is all that runs on an executor's workers."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from wold_index.descriptors import Descriptors
from wold_index.errors import ImageError, InvalidInputError
from wold_index.features.describe import describe_regions
from wold_index.features.probes import measure_probes
from wold_index.images.picture import check_describable
from wold_index.images.raster import Raster
from wold_index.images.reading import open_image
from wold_index.images.tiles import BATCH_PIXELS, Tiles, cut, tile_grid
from wold_index.index.fitting import lots
from wold_index.index.folders import digest_of
from wold_index.index.tasks import Task, Unit
from wold_index.storage.columns import BOX, SOURCE_COLUMNS, item_table

_NO_BOXES = np.empty((0, 4), np.int32)


class Outcome(NamedTuple):
    """What came of a unit. `problem` says why it failed."""

    rows: int = 0
    skipped: int = 0
    resolution: list[float] | None = None
    problem: str | None = None


class Described(NamedTuple):
    """One outcome for each unit, and their rows in the same order; None if there are none."""

    outcomes: list[Outcome]
    table: pa.Table | None


class _Items(NamedTuple):
    """The columns of a unit's items. `shared` holds those of their source, once."""

    ids: list[str]
    boxes: np.ndarray
    centres: np.ndarray | None
    shared: dict[str, Any]


def describe_task(task: Task) -> Described:
    """A file that cannot be read is an outcome. An image in memory that cannot is an error."""
    _keep_freed_batches()
    measurer = _Measurer(task)
    outcomes, read = [], []
    kept: list[int] = []
    for unit in task.units:
        before = measurer.count
        try:
            outcome, items = _read(unit, task, measurer)
        except (InvalidInputError, OSError) as error:
            if unit.source.file is None:
                raise type(error)(f"image {unit.source.name!r}: {error}") from error
            outcome = Outcome(problem=str(error))
        else:
            read.append(items)
            kept += range(before, measurer.count)
        outcomes.append(outcome)
    if not kept:
        return Described(outcomes, None)
    descriptors, probes = measurer.finish()
    if len(kept) < measurer.count:
        descriptors = descriptors.take(kept)
    columns = _columns(read) | {"$probe": list(map(probes.get, kept))}
    return Described(outcomes, item_table(columns, descriptors))


@cache
def _keep_freed_batches() -> None:
    """glibc keeps freed memory up to twice the largest block that it has seen freed, if that was
    under 32 MiB. With less, each batch goes back to the system, and is faulted in again."""
    np.empty(30 << 20, np.uint8)


def _read(unit: Unit, task: Task, measurer: "_Measurer") -> tuple[Outcome, _Items]:
    """Pass a unit's regions to the measurer, and return their other columns."""
    source, settings = unit.source, task.settings
    parts, skipped = [_NO_BOXES], 0
    with open_image(source.image, settings.reading) as raster:
        # Taken before the pixels, so that a file changed in between counts as changed later.
        digest = unit.digest
        if digest is None and source.file is not None:
            digest = digest_of(source.image, raster.content)
        grid = tile_grid(raster, settings.tile, settings.stride) if settings.tile else (1, 1)
        rate = task.probe_rate(unit, grid[0] * grid[1])
        for tiles, scalars in _regions(raster, unit, task):
            measurer.add(tiles, rate, scalars)
            parts.append(tiles.boxes)
            skipped += tiles.skipped
        place = raster.georeference
    boxes = _in_original_pixels(np.concatenate(parts), raster)
    if settings.tile:
        ids = [f"{source.name}#{x},{y}" for x, y in zip(*boxes.T[:2].tolist(), strict=True)]
    elif settings.regions:
        ids = [f"{source.name}#region{number}" for number in range(1, len(boxes) + 1)]
    else:
        ids = [source.name] * len(boxes)
    shared: dict[str, Any] = {
        "$source": source.name,
        "$folder": source.folder,
        "$file": None if source.file in (None, source.name) else os.fsencode(source.file or ""),
        "$stamp": source.stamp,
        "$digest": digest,
        "$sizes": [*raster.original_size, raster.width, raster.height] if settings.tile else None,
    }
    centres = None
    if place is not None and len(boxes):
        original = place.resized(*raster.original_size)
        shared |= {"$crs": original.crs, "$transform": original.transform}
        points = boxes @ [[1, 0, 0, 0], [0, 1, 0, 0], [0.5, 0, 0, 0], [0, 0.5, 0, 0]]
        centres = original.footprints(points)[:, 0]
    outcome = Outcome(len(boxes), skipped, None if place is None else [*place.pixel_size])
    return outcome, _Items(ids, boxes, centres, shared)


def _columns(read: list[_Items]) -> dict[str, Any]:
    owners = pa.array(np.repeat(np.arange(len(read)), [len(items.ids) for items in read]))
    sources = pa.RecordBatch.from_pylist(
        [items.shared for items in read], pa.schema(SOURCE_COLUMNS)
    )
    columns: dict[str, Any] = {"$id": [name for items in read for name in items.ids]}
    columns |= zip(SOURCE_COLUMNS, sources.take(owners).columns, strict=True)
    columns |= zip(BOX, np.concatenate([items.boxes for items in read]).T, strict=True)
    if any(items.centres is not None for items in read):
        centres = [np.full((len(i.ids), 2), None) if i.centres is None else i.centres for i in read]
        columns["$lon"], columns["$lat"] = np.concatenate(centres).T.tolist()
    return columns


def _regions(raster: Raster, unit: Unit, task: Task) -> Iterator[tuple[Tiles, dict[str, float]]]:
    settings = task.settings
    if settings.stride and settings.stride * raster.original_size[0] < raster.width:
        raise ImageError("at this resolution the stride is less than one pixel of the image")
    pieces = cut(raster, settings.tile, settings.stride, unit.rows)
    if not settings.regions:
        yield from ((tiles, {}) for tiles in pieces)
        return
    from wold_index.regions.patches import region_patches

    check_describable("the image", raster.width, raster.height)
    patches = region_patches(raster.read())
    for patch in patches:
        grey, rgb = patch.picture.grey, patch.picture.rgb
        box = np.array([patch.box])
        yield Tiles(box, grey[None], None if rgb is None else rgb[None]), patch.scalars
    if not patches:
        yield Tiles(_NO_BOXES, np.empty((0, 0, 0)), None, skipped=1), {}


def _in_original_pixels(boxes: np.ndarray, raster: Raster) -> np.ndarray:
    """Edges are rounded, not sizes, so that tiles which touch still only touch."""
    if raster.original_size == (raster.width, raster.height):
        return boxes
    zoom = np.divide(raster.original_size, (raster.width, raster.height))
    near, far = (
        np.floor(edge * zoom + 0.5) for edge in (boxes[:, :2], boxes[:, :2] + boxes[:, 2:])
    )
    return np.hstack([near, far - near]).astype(np.int32)


@dataclass
class _Measurer:
    """Describes regions in order, batching neighbours of one shape even across sources."""

    task: Task
    count: int = 0
    _waiting: list[tuple[Tiles, dict[str, float]]] = field(default_factory=list)
    _rates: list[float] = field(default_factory=list)
    _pixels: int = 0
    _parts: list[Descriptors] = field(default_factory=list)
    _to_probe: dict[int, np.ndarray] = field(default_factory=dict)
    _probes: dict[int, bytes] = field(default_factory=dict)
    _probed: set[float] = field(default_factory=set)

    def add(self, tiles: Tiles, probe_rate: float, scalars: dict[str, float]) -> None:
        if not len(tiles.grey):
            return
        if self._waiting and _shape(tiles) != _shape(self._waiting[0][0]):
            self._measure()
        self._waiting.append((tiles, scalars))
        self._rates += [probe_rate] * len(tiles.grey)
        self.count += len(tiles.grey)
        self._pixels += tiles.grey.size
        if 2 * self._pixels >= BATCH_PIXELS:
            self._measure()

    def finish(self) -> tuple[Descriptors, dict[int, bytes]]:
        """Every region's descriptor, and the probes of some, by row."""
        if self._waiting:
            self._measure()
        self._probe()
        return Descriptors.concatenate(self._parts), self._probes

    def _measure(self) -> None:
        (batches, scalars), rates = zip(*self._waiting, strict=True), self._rates
        self._waiting, self._rates, self._pixels = [], [], 0
        recipe = self.task.settings.recipe
        grey = _joined([tiles.grey for tiles in batches])
        rgb = None if batches[0].rgb is None else _joined([tiles.rgb for tiles in batches])
        descriptors = describe_regions(grey, recipe, rgb)
        for name in scalars[0]:
            descriptors.fields[name] = np.array([each[name] for each in scalars], np.float32)
        self._parts.append(descriptors)
        first = self.count - len(grey)
        for row, lot in enumerate(lots(descriptors.gamma).tolist()):
            if lot < rates[row] and lot not in self._probed:  # a duplicate would tell nothing new
                self._probed.add(lot)
                self._to_probe[first + row] = grey[row].copy()
        if sum(region.size for region in self._to_probe.values()) >= BATCH_PIXELS:
            self._probe()

    def _probe(self) -> None:
        probes = measure_probes(list(self._to_probe.values()), self.task.settings.recipe)
        self._probes.update(zip(self._to_probe, map(np.ndarray.tobytes, probes), strict=True))
        self._to_probe = {}


def _shape(tiles: Tiles) -> tuple[Any, ...]:
    return tiles.grey.shape[1:], tiles.rgb is None


def _joined(arrays: list[Any]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
