"""A similarity map as a picture, as a bare layer, or as a file."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

from wold_index.checks import real_number, whole_number
from wold_index.errors import (
    ImageError,
    InvalidInputError,
    MissingFeatureError,
    SourceNotFoundError,
)
from wold_index.images.display import png_bytes, to_pil
from wold_index.images.geo_files import write_geotiff
from wold_index.images.picture import MIN_SIDE
from wold_index.index.maps import SimilarityMap
from wold_index.storage.files import storage_errors

# From far to near. Lightness rises all the way, so the order survives in grey and for all eyes.
COLOURS = ("#0b1040", "#31237c", "#7a2a8c", "#c43c6c", "#f2703a", "#fdb52e", "#fcf686")
SIDE = 1024
MAX_SIDE = 8192

_OPACITY = 0.62
_SHADOW = "#303030"  # the picture's black: true black would muddy the colours over it
_MARGIN, _LEGEND, _BAR_WIDTH, _BAR_HEIGHT = 12, 62, 360, 14
_PAPER, _INK, _FAINT, _BLANK, _QUERY = "#ffffff", "#1d232b", "#66707c", "#eceff2", "#19e6ff"


def map_layer(
    similarity: SimilarityMap, max_side: int = SIDE, *, limits: Any = None
) -> Image.Image:
    """RGBA, to stretch over the whole source. It is clear where there is no tile.

    `limits` are the distances (near, far) at the two ends of the colours.
    """
    near, far = _checked_limits(similarity, limits)
    nearness = np.clip((far - similarity.distances) / (far - near), 0, 1)
    levels = np.nan_to_num(1.5 + 254 * nearness).astype(np.uint8)  # level 0 is clear
    for axis, pixels in enumerate(_fitted(similarity, max_side)):
        levels = _stretched(levels.T, similarity, axis, pixels)
    return _coloured(levels)


def map_picture(
    similarity: SimilarityMap, max_side: int = SIDE, *, limits: Any = None
) -> Image.Image:
    """The map over its source in grey, with the query outlined and a colour bar below.

    If the source's file is gone, the map stands alone.
    """
    layer = map_layer(similarity, max_side, limits=limits)
    ground = _ground(similarity, layer.size)
    note = "" if ground else "picture not found"
    if ground is None:
        ground = Image.new("RGB", layer.size, _BLANK)
    else:
        layer.putalpha(layer.getchannel("A").point(lambda alpha: round(alpha * _OPACITY)))
    ground.paste(layer, mask=layer)
    _outline_query(ground, similarity)
    width = max(ground.width, _BAR_WIDTH) + 2 * _MARGIN
    page = Image.new("RGB", (width, ground.height + 2 * _MARGIN + _LEGEND), _PAPER)
    page.paste(ground, (_MARGIN, _MARGIN))
    _draw_legend(page, _checked_limits(similarity, limits), note)
    return page


def save_map(
    similarity: SimilarityMap,
    path: str | os.PathLike[str],
    max_side: int = SIDE,
    *,
    limits: Any = None,
) -> None:
    """Write `map_picture` to a .png, or the distances themselves to a .tif that a GIS can place."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".tif", ".tiff"):
        raise InvalidInputError(f"a map is saved as .png or .tif, not as {os.fspath(path)!r}")
    if similarity.would_replace_source(path):
        raise InvalidInputError(f"{path} is a picture of this index: save the map elsewhere")
    if suffix == ".png":
        content = png_bytes(map_picture(similarity, max_side, limits=limits))
        with storage_errors("write", Path(path)):
            Path(path).write_bytes(content)
    elif similarity.georeference is None:
        raise MissingFeatureError(
            f"{similarity.source!r} has no place on the Earth, so save its map as .png, or build "
            "the index from GeoTIFFs with the 'geo' extra installed"
        )
    else:
        write_geotiff(path, similarity.distances, similarity.georeference)


def _checked_limits(similarity: SimilarityMap, limits: Any) -> tuple[float, float]:
    try:
        near, far = (
            real_number("limits", end) for end in (similarity.limits if limits is None else limits)
        )
    except (TypeError, ValueError):
        near = far = 0
    if not near < far < np.inf:
        raise InvalidInputError(
            f"limits must be two distances (near, far), near first, not {limits!r:.60}"
        )
    return near, far


def _fitted(similarity: SimilarityMap, max_side: int) -> tuple[int, int]:
    """The source's size, shrunk to `max_side`."""
    zoom = min(1, whole_number("max_side", max_side, MIN_SIDE, MAX_SIDE) / max(similarity.size))
    width, height = (max(1, round(side * zoom)) for side in similarity.size)
    return width, height


def _stretched(levels: np.ndarray, similarity: SimilarityMap, axis: int, pixels: int) -> np.ndarray:
    """Rows of cells as rows of pixels. Each shows the tile over it whose centre is nearest."""
    centres, tile, step = similarity.centres[axis], similarity.tile[axis], similarity.step[axis]
    pixel = similarity.size[axis] / pixels
    middles = (np.arange(pixels) + 0.5) * pixel
    cells = np.clip(np.floor((middles - centres[0]) / step + 0.5), 0, len(centres) - 1).astype(int)
    shown = levels[cells]
    shown[np.abs(middles - centres[cells]) > tile / 2] = 0
    if min(step, tile) < pixel:  # tiles share pixels: the best one must not get lost
        np.maximum.at(shown, (centres / pixel).astype(int), levels)
    return shown


def _coloured(levels: np.ndarray) -> Image.Image:
    stops = np.array([ImageColor.getcolor(colour, "RGBA") for colour in COLOURS])
    along = np.linspace(0, len(stops) - 1, 255)
    palette = np.zeros((256, 4), np.uint8)
    palette[1:] = np.rint([np.interp(along, range(len(stops)), band) for band in stops.T]).T
    image = Image.fromarray(np.ascontiguousarray(levels))
    image.putpalette(palette.tobytes(), "RGBA")
    return image.convert("RGBA")


def _ground(similarity: SimilarityMap, size: tuple[int, int]) -> Image.Image | None:
    """The source in grey, so that all colour is the map's."""
    with suppress(SourceNotFoundError, ImageError):
        picture = similarity.picture(max(*size, MIN_SIDE))
        grey = to_pil(picture).convert("L")
        valid = None if picture.valid is None else Image.fromarray(picture.valid).convert("L")
        stretched = ImageOps.autocontrast(grey, cutoff=1, mask=valid)
        ground = Image.new("RGB", grey.size, _BLANK)
        ground.paste(ImageOps.colorize(stretched, _SHADOW, _PAPER), mask=valid)
        return ground.resize(size)
    return None


def _outline_query(picture: Image.Image, similarity: SimilarityMap) -> None:
    draw, zoom = ImageDraw.Draw(picture), np.divide(picture.size, similarity.size)
    for x, y, width, height in similarity.query_boxes:
        near, far = np.rint([(x, y) * zoom, (x + width, y + height) * zoom])
        for colour, outside, line in ((_INK, 3, 4), (_QUERY, 2, 2)):
            draw.rectangle([*(near - outside), *(far + outside - 1)], outline=colour, width=line)


def _draw_legend(page: Image.Image, limits: tuple[float, float], note: str) -> None:
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(13)
    top = page.height - _LEGEND + 16
    left, right = _MARGIN, _MARGIN + _BAR_WIDTH - 1
    bar = np.linspace(255, 1, _BAR_WIDTH).round().astype(np.uint8)
    page.paste(_coloured(np.tile(bar, (_BAR_HEIGHT, 1))), (left, top))
    draw.text((left, top - 4), "most alike", _INK, font, "ld")
    draw.text((right, top - 4), "least alike", _INK, font, "rd")
    draw.text(
        ((left + right) / 2, top - 4), "distance" + (note and f" ({note})"), _FAINT, font, "md"
    )
    bottom = top + _BAR_HEIGHT
    ticks = zip(np.linspace(left, right, 5), np.linspace(*limits, 5), "lmmmr", strict=True)
    for x, distance, anchor in ticks:
        draw.line((x, bottom, x, bottom + 3), _INK)
        draw.text((x, bottom + 5), f"{distance:.3g}", _INK, font, anchor + "a")
