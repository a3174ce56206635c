"""Any window of one TIFF page, decoding only the tiles or strips under it."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from wold_index.errors import ImageError
from wold_index.images.picture import Box

# A compressed strip or tile decodes only whole. Above this, memory is no longer bounded by windows.
_WINDOWED_SEGMENT_BYTES = 128 << 20
# The segments under one window are kept for the next, which usually shares many of them.
_KEPT_BYTES = 2 * _WINDOWED_SEGMENT_BYTES
# Uncompressed pixels are read in strips of this size, however long the file says its strips are.
_RAW_STRIP_BYTES = 1 << 18


class PageWindows:
    """Windows of the chosen `samples` (bands) of a page. Tiles left out of the file hold `fill`."""

    def __init__(self, page: Any, samples: Sequence[int], fill: float = 0) -> None:
        self._page, self._samples, self._fill = page, list(samples), fill
        self._planes, self._depth, self._height, self._width, self._interleaved = page.shaped
        self._pixel_bytes = self._interleaved * page.dtype.itemsize
        self._raw = not page.is_tiled and page.is_final
        if page.is_tiled:
            self._rows, self._columns = page.tilelength, page.tilewidth
        else:
            raw_rows = max(1, _RAW_STRIP_BYTES // (self._width * self._pixel_bytes))
            self._rows = min(raw_rows if self._raw else page.rowsperstrip, self._height)
            self._columns = self._width
        self._down = -(-self._height // self._rows)
        self._across = -(-self._width // self._columns)
        self.segment_bytes = self._rows * self._columns * self._pixel_bytes
        self.windowed = self.segment_bytes <= _WINDOWED_SEGMENT_BYTES
        self._kept: dict[int, np.ndarray] = {}
        self._check_complete()

    def read(self, box: Box) -> np.ndarray:
        """(height, width, samples) in the page's own type."""
        x, y, width, height = box
        out = np.empty((height, width, len(self._samples)), self._page.dtype)
        rows = range(y // self._rows, (y + height - 1) // self._rows + 1)
        columns = range(x // self._columns, (x + width - 1) // self._columns + 1)
        planes = [(0, slice(None))]
        if self._planes > 1:
            planes = [(plane, slice(i, i + 1)) for i, plane in enumerate(self._samples)]
        kept: dict[int, np.ndarray] = {}
        for (plane, bands), row, column in product(planes, rows, columns):
            index = (plane * self._down + row) * self._across + column
            segment = self._kept.pop(index, None)
            if segment is None:
                segment = self._decode(index)
            if not self.windowed or (len(kept) + 1) * segment.nbytes <= _KEPT_BYTES:
                kept[index] = segment
            top, left = row * self._rows - y, column * self._columns - x
            target = out[max(top, 0) : top + self._rows, max(left, 0) : left + self._columns, bands]
            target[...] = segment[max(-top, 0) :, max(-left, 0) :][: len(target), : target.shape[1]]
        self._kept = kept
        return out

    def _decode(self, index: int) -> np.ndarray:
        page = self._page
        if self._raw:
            plane, strip = divmod(index, self._down)
            top, row_bytes = strip * self._rows, self._width * self._pixel_bytes
            content = self._bytes(
                page.dataoffsets[0] + (plane * self._height + top) * row_bytes,
                min(self._rows, self._height - top) * row_bytes,
            )
            stored = page.dtype.newbyteorder(page.parent.byteorder)
            segment = np.frombuffer(content, stored).reshape(-1, self._width, self._interleaved)
        elif page.dataoffsets[index] and page.databytecounts[index]:
            content = self._bytes(page.dataoffsets[index], page.databytecounts[index])
            tables = {"jpegtables": page.jpegtables, "jpegheader": page.jpegheader}
            segment = page.decode(content, index, **tables)[0][0]
        else:
            fill = np.array(self._fill).astype(page.dtype)
            return np.broadcast_to(fill, (self._rows, self._columns, 1))
        if self._planes > 1 or self._samples == list(range(self._interleaved)):
            return segment
        return segment.take(self._samples, axis=2)

    def _bytes(self, offset: int, count: int) -> bytes:
        file = self._page.parent.filehandle
        file.seek(offset)
        return file.read(count)

    def _check_complete(self) -> None:
        """Refuse a truncated file now, not after most of it has been described."""
        page = self._page
        if self._depth > 1:
            raise ImageError("the TIFF holds a volume, not a picture")
        listed = min(len(page.dataoffsets), len(page.databytecounts))
        if not self._raw and listed < self._planes * self._down * self._across:
            raise ImageError("the TIFF is damaged or truncated: it lists too few strips or tiles")
        end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False)))
        size = page.parent.filehandle.size
        if end > size:
            raise ImageError(f"the TIFF is truncated: it has {size:,} of {end:,} bytes")
