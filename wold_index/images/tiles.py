"""Cut a raster into batches of tiles, holding only a few rows of them at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wold_index.checks import whole_number
from wold_index.compiled import kernel, read_only
from wold_index.errors import ImageError
from wold_index.images.filling import fill_invalid
from wold_index.images.picture import MIN_SIDE, Picture, check_describable
from wold_index.images.raster import Raster

BATCH_PIXELS = 64 * 128 * 128
# A row of tiles is read at its full width up to this size, so that each strip decodes only once.
_WINDOW_PIXELS = 1 << 24


@dataclass(frozen=True, eq=False)
class Tiles:
    """
    boxes: (n, 4) int32 of x, y, width, height; n may be 0.
    grey: (n, h, w) contiguous float32.
    rgb: (n, h, w, 3) uint8; None for grey data.
    skipped: how many more tiles were left out because most of their pixels are invalid.
    """

    boxes: np.ndarray
    grey: np.ndarray
    rgb: np.ndarray | None
    skipped: int = 0


def tile_grid(raster: Raster, tile: int, stride: int | None = None) -> tuple[int, int]:
    """How many rows and columns of whole tiles the raster holds."""
    tile = whole_number("tile", tile, MIN_SIDE)
    stride = tile if stride is None else whole_number("stride", stride)
    if raster.width < tile or raster.height < tile:
        raise ImageError(
            f"the image is {raster.width}×{raster.height} pixels, smaller than one "
            f"{tile}×{tile} tile"
        )
    return (raster.height - tile) // stride + 1, (raster.width - tile) // stride + 1


def cut(
    raster: Raster, tile: int | None, stride: int | None = None, rows: range | None = None
) -> Iterator[Tiles]:
    """The tiles in reading order, or those in the given `rows` of the grid.

    Without `tile`, the whole image is one region. Each tile equals `raster.read` of its box.
    """
    if tile is None:
        yield _whole(raster)
        return
    down, across = tile_grid(raster, tile, stride)
    stride = stride or tile
    first, stop = (0, down) if rows is None else (rows.start, min(rows.stop, down))
    columns_at_once = min(across, max(1, (_WINDOW_PIXELS // tile - tile) // stride + 1))
    rows_at_once = 1
    if columns_at_once == across:
        rows_at_once = max(1, BATCH_PIXELS // (raster.width * stride))
    for row in range(first, stop, rows_at_once):
        height = (min(rows_at_once, stop - row) - 1) * stride + tile
        for column in range(0, across, columns_at_once):
            width = (min(columns_at_once, across - column) - 1) * stride + tile
            x, y = column * stride, row * stride
            yield from _batches(raster.read_unfilled((x, y, width, height)), x, y, tile, stride)


def _whole(raster: Raster) -> Tiles:
    check_describable("the image", raster.width, raster.height)
    box = (0, 0, raster.width, raster.height)
    picture = raster.read_unfilled(box)
    if picture.valid is not None and _mostly_invalid(picture.valid):
        nothing = np.empty((0, raster.height, raster.width), np.float32)
        return Tiles(np.empty((0, 4), np.int32), nothing, None, skipped=1)
    picture = fill_invalid(picture)
    rgb = None if picture.rgb is None else picture.rgb[None]
    return Tiles(np.array([box], np.int32), picture.grey[None], rgb)


def _mostly_invalid(valid: np.ndarray) -> bool:
    return 2 * int(np.count_nonzero(valid)) < valid.size


def _batches(window: Picture, x: int, y: int, tile: int, stride: int) -> Iterator[Tiles]:
    """The tiles of a window whose corner is at (x, y)."""
    height, width = window.grey.shape
    across = (width - tile) // stride + 1
    count = ((height - tile) // stride + 1) * across
    size = max(1, BATCH_PIXELS // tile**2)
    for start in range(0, count, size):
        rows, columns = np.divmod(np.arange(start, min(start + size, count)), across)
        tops, lefts = rows * stride, columns * stride
        offered = len(tops)
        valid = None
        if window.valid is not None:
            valid = _gather(window.valid, tops, lefts, tile)
            keep = np.array([not _mostly_invalid(mask) for mask in valid])
            tops, lefts, valid = tops[keep], lefts[keep], valid[keep]
        grey = _gather(window.grey, tops, lefts, tile)
        rgb = None if window.rgb is None else _gather(window.rgb, tops, lefts, tile)
        if valid is not None:
            _fill_each(grey, valid, rgb)
        boxes = np.full((len(tops), 4), tile, np.int32)
        boxes[:, 0], boxes[:, 1] = x + lefts, y + tops
        yield Tiles(boxes, grey, rgb, offered - len(tops))


def _gather(pixels: np.ndarray, tops: np.ndarray, lefts: np.ndarray, tile: int) -> np.ndarray:
    """Copies of the tiles at those corners."""
    tiles = np.empty((len(tops), tile, tile, *pixels.shape[2:]), pixels.dtype)
    rows = read_only(pixels).reshape(len(pixels), -1).view(np.uint8)
    _copy_tiles(rows, tops, lefts, pixels.shape[1], tile, tiles.reshape(-1).view(np.uint8))
    return tiles


@kernel()
def _copy_tiles(
    rows: np.ndarray, tops: np.ndarray, lefts: np.ndarray, width: int, tile: int, out: np.ndarray
) -> None:
    """As bytes, so that one compiled signature serves every type of pixel."""
    pixel = rows.shape[1] // width
    length = tile * pixel
    for n in range(len(tops)):
        for y in range(tile):
            source, target = rows[tops[n] + y, lefts[n] * pixel :], out[(n * tile + y) * length :]
            for x in range(length):
                target[x] = source[x]


def _fill_each(grey: np.ndarray, valid: np.ndarray, rgb: np.ndarray | None) -> None:
    for i in np.flatnonzero(~valid.all(axis=(1, 2))):
        filled = fill_invalid(Picture(grey[i], valid[i], None if rgb is None else rgb[i]))
        grey[i] = filled.grey
        if rgb is not None:
            rgb[i] = filled.rgb
