"""Share the sources out as tasks of similar size, splitting a large raster into bands of tiles."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from wold_index.errors import InvalidInputError
from wold_index.features.probes import PROBE_LIMIT
from wold_index.features.windows import WINDOW
from wold_index.images.reading import open_image
from wold_index.images.tiles import tile_grid
from wold_index.index.folders import digest_of, size_in
from wold_index.index.inputs import Input, bytes_held
from wold_index.index.settings import Settings

# Tasks start small, so that a short job uses every core, and grow, so that a long one stages
# few files. These are in windows of 128×128.
_LEAST_TASK, _MOST_TASK, _TASK_SHARE = 128, 2048, 1 / 32
# Of pictures in memory, for all the tasks in flight: more workers get smaller tasks.
_WAITING_BYTES = 1 << 27
_PIXELS_A_BYTE = 3  # of a compressed file, roughly
_LEAST_SPLIT_BYTES = 1 << 18  # smaller files are not even opened to see
_BAND_TILES = 1024
# A band of a file that is not read in windows decodes all of it, so it must be worth that.
_PIXELS_A_TILE_DECODED = 2000
_SPARE_PROBES = 1.1


@dataclass(slots=True)
class Unit:
    """
    A source, or with `rows` a band of its grid of tiles.
    peers: how many sources are being added with it.
    share: the part of the source that this unit finishes.
    """

    source: Input
    peers: int
    rows: range | None = None
    share: float = 1.0
    digest: bytes | None = None

    def key(self, salt: str) -> str | None:
        """The same in a later run if, and only if, this unit would give the same rows."""
        if (source := self.source).stamp is None:
            return None
        facts = (salt, source.name, source.folder, source.file, source.stamp, self.rows)
        return blake2b(ascii(facts).encode(), digest_size=12).hexdigest()


@dataclass(frozen=True)
class Task:
    """`held` is the number of items that the index has already."""

    settings: Settings
    held: int
    units: list[Unit]

    def probe_rate(self, unit: Unit, items: int) -> float:
        """The share of a source's `items` to probe, for enough probes in the whole index."""
        return _SPARE_PROBES * PROBE_LIMIT / (self.held + items * unit.peers)


def units_of(inputs: Iterable[Input], count: int | None, settings: Settings) -> Iterator[Unit]:
    """`count` is the number of inputs, if that is known."""
    for number, source in enumerate(inputs, 1):
        peers = count or number
        bands, digest = _bands(source, settings), None
        if len(bands) < 2:
            yield Unit(source, peers)
        else:
            with suppress(OSError):  # the tasks will meet that too, and report it
                digest = None if source.stamp is None else digest_of(source.image)
            yield from (Unit(source, peers, rows, 1 / len(bands), digest) for rows in bands)


def tasks_of(
    units: Iterable[Unit], settings: Settings, held: int, in_flight: int
) -> Iterator[Task]:
    """A band is a task of its own."""
    group: list[Unit] = []
    work = size = done = 0.0
    for unit in units:
        if unit.rows is not None:
            yield Task(settings, held, [unit])
            continue
        group.append(unit)
        work += _windows(unit.source, settings)
        size += bytes_held(unit.source.image)
        enough = min(max(_LEAST_TASK, done * _TASK_SHARE), _MOST_TASK)
        if work >= enough or size * in_flight >= _WAITING_BYTES:
            yield Task(settings, held, group)
            group, work, size, done = [], 0.0, 0.0, done + min(work, _MOST_TASK)
    if group:
        yield Task(settings, held, group)


def _windows(source: Input, settings: Settings) -> float:
    """A guess at the work, made without opening a file."""
    image = source.image
    if source.stamp is not None:
        pixels = size_in(source.stamp) * _PIXELS_A_BYTE
    elif isinstance(image, np.ndarray):
        pixels = image.size
    else:
        pixels = getattr(image, "width", WINDOW) * getattr(image, "height", WINDOW)
    overlap = (settings.tile / settings.stride) ** 2 if settings.tile and settings.stride else 1
    return max(1, pixels / WINDOW**2 * overlap)


def _bands(source: Input, settings: Settings) -> list[range]:
    size = getattr(source.image, "nbytes", 0) if source.stamp is None else size_in(source.stamp)
    if settings.tile is None or size < _LEAST_SPLIT_BYTES:
        return []
    # What is wrong with an image is reported by the task that reads it.
    with suppress(InvalidInputError), open_image(source.image, settings.reading) as raster:
        down, across = tile_grid(raster, settings.tile, settings.stride)
        tiles = _BAND_TILES
        if source.stamp is not None and not raster.windowed:
            tiles = max(tiles, int(np.prod(raster.original_size)) // _PIXELS_A_TILE_DECODED)
        step = max(1, tiles // across)
        return [range(first, min(first + step, down)) for first in range(0, down, step)]
    return []
