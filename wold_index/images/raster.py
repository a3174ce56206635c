"""An open image: upright, at the scale asked for, and read a window at a time."""

import math
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from wold_index.errors import MissingExtraError
from wold_index.images.filling import fill_invalid
from wold_index.images.levels import to_picture
from wold_index.images.options import MAX_WINDOWED_PIXELS, ReadOptions, check_pixels
from wold_index.images.picture import Box, Picture, check_box
from wold_index.images.resampling import resample
from wold_index.images.source import Source

if TYPE_CHECKING:
    from wold_index.images.geo import Georeference

# Ground resolutions this close count as equal. A 30 m UTM pixel covers 29.97 to 30.01 m, and
# resampling by so little would only blur it.
RESOLUTION_TOLERANCE = 0.01


class Raster:
    """
    width, height: in the raster's own pixels, after EXIF orientation and any resizing.
    scale: its pixels per pixel of the original.
    windowed: whether `read(box)` decodes only that part of a file.
    content: the bytes of a small file, or None.

    One thread at a time may use a raster. Workers that share a file each open it.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self.original_size = width, height = source.width, source.height
        self.windowed, self.content = source.windowed, source.content
        self._check_size(width, height)
        self.width, self.height = size = self._wanted_size()
        self.scale = 1.0
        if size != self.original_size:
            self._check_size(*size)
            self.scale = math.sqrt(self.width * self.height / (width * height))
            if options.max_side is not None:
                self.scale = options.max_side / max(width, height)
            source.expect_size(*size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._source.close()

    @cached_property
    def georeference(self) -> "Georeference | None":
        """Where the raster's own pixels lie. None without geo tags, or without the geo extra."""
        with suppress(MissingExtraError):
            if (original := self._source.georeference()) is not None:
                return original.resized(self.width, self.height)
        return None

    def use_overviews(self) -> None:
        """Shrink from a smaller copy in the file. It is for looking at: such copies may alias."""
        self._source.use_overview(self.width, self.height)

    def read(self, box: Any = None) -> Picture:
        """`box` = (x, y, width, height), or everything. Invalid pixels are filled smoothly."""
        if box is None:
            return fill_invalid(self.read_unfilled((0, 0, self.width, self.height)))
        return fill_invalid(self.read_unfilled(check_box(box, self.width, self.height)))

    def read_unfilled(self, box: Box) -> Picture:
        """A box known to lie inside the raster, with arbitrary values at its invalid pixels."""
        advice = "cut it up with tile=, shrink it with max_side=, or take a box= of it"
        check_pixels(box[2], box[3], self._options.max_pixels, advice)
        old, new = (self._source.width, self._source.height), (self.width, self.height)
        return self._decode(box) if old == new else resample(self._decode, old, new, box)

    def _decode(self, box: Box) -> Picture:
        source = self._source
        picture = to_picture(source.read(box), self._options.value_range, source.white)
        return Picture(255 - picture.grey, picture.valid) if source.inverted else picture

    def _check_size(self, width: int, height: int) -> None:
        if self.windowed:
            check_pixels(width, height, MAX_WINDOWED_PIXELS, "split the raster into several files")
        else:
            advice = "save it as a tiled TIFF, which is read in windows, or raise max_pixels"
            check_pixels(width, height, self._options.max_pixels, advice)

    def _wanted_size(self) -> tuple[int, int]:
        width, height = self.original_size
        max_side, resolution = self._options.max_side, self._options.resolution
        if max_side is not None and max(width, height) > max_side:
            across = down = max_side / max(width, height)
        elif resolution is not None and (place := self._source.georeference()) is not None:
            across, down = (metres / resolution for metres in place.pixel_size)
            if max(abs(across - 1), abs(down - 1)) <= RESOLUTION_TOLERANCE:
                return width, height
        else:
            return width, height
        return max(1, round(width * across)), max(1, round(height * down))
