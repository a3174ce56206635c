"""TIFF, BigTIFF and GeoTIFF: what the samples of a page mean."""

from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from wold_index.errors import ImageError, LimitError
from wold_index.images.options import ReadOptions
from wold_index.images.orientation import ORIENTATION_TAG, UPRIGHT, orientation_of
from wold_index.images.picture import STRIP_PIXELS, Box
from wold_index.images.quiet import quietly
from wold_index.images.source import (
    GDAL_NODATA,
    Samples,
    Source,
    both,
    decoding,
    differs_from,
    parse_nodata,
    pick_bands,
)
from wold_index.images.tiff_windows import PageWindows

if TYPE_CHECKING:
    from wold_index.images.geo import Georeference

_GEO_KEYS, _PIXEL_SCALE, _TRANSFORMATION = 34735, 33550, 34264  # GeoTIFF's tags
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_COLOUR_BANDS = {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
_MASK_SEARCH_PAGES = 32  # GDAL's mask follows the picture, or its overviews
_MOST_BYTES_A_PIXEL = (
    8  # 16-bit RGBA: turns max_pixels into a limit on what one strip may unpack to
)


def open_tiff(stream: BinaryIO, origin: str | bytes, options: ReadOptions) -> Source:
    """The first page. Given a stream and asked only for pages, tifffile opens no other file."""
    with quietly():
        file = tifffile.TiffFile(stream, name="image.tif")
        if not file.pages:
            raise ImageError("the TIFF is damaged or truncated: it holds no picture")
        if not _needs_libtiff(file.pages.first):
            return TiffSource(file, stream, origin, options)
    from wold_index.images.pillow import open_with_pillow

    return open_with_pillow(stream, "TIFF", options)


def _needs_libtiff(page: Any) -> bool:
    """Colour spaces and codecs that tifffile does not turn into RGB, and Pillow does."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression != COMPRESSION.JPEG or page.shaped[0] > 1
    if page.compression != COMPRESSION.NONE and page.compression not in tifffile.TIFF.DECOMPRESSORS:
        return True
    return page.photometric == PHOTOMETRIC.CIELAB or page.compression == COMPRESSION.OJPEG


class TiffSource(Source):
    def __init__(
        self, file: Any, stream: BinaryIO, origin: str | bytes, options: ReadOptions
    ) -> None:
        self._stream, self._origin, self._band = stream, origin, options.band
        first = file.pages.first
        page = _page_of_band(file, options.band)
        if page.dtype is None or page.dtype.kind not in "buif" or 0 in page.shaped:
            raise ImageError("the TIFF holds no pixels that are real numbers")
        self._stored_size = page.imagewidth, page.imagelength
        self._has_geo_tags = _GEO_KEYS in first.tags and (
            _PIXEL_SCALE in first.tags or _TRANSFORMATION in first.tags
        )
        # A GeoTIFF's transform refers to its stored rows, and GDAL ignores the tag.
        tag = None if self._has_geo_tags else page.tags.valueof(ORIENTATION_TAG)
        self._orientation = orientation_of(tag)
        self.width, self.height = self._orientation.size(*self._stored_size)

        self._nodata = parse_nodata(first.tags.valueof(GDAL_NODATA))
        self._cmyk = page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4
        self._palette = _palette(page)
        self.inverted = page.photometric == PHOTOMETRIC.MINISWHITE
        packed = page.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64)
        if packed and self._palette is None and isinstance(page.bitspersample, int):
            self.white = 2**page.bitspersample - 1

        bands, self._alpha = self._choose_bands(page)
        self._file, self._page, self._bands = file, page, bands
        self._windows = PageWindows(page, bands, self._nodata or 0)
        mask = _mask_page(file, page)
        self._mask = None if mask is None else PageWindows(mask, [0])
        for windows in filter(None, (self._windows, self._mask)):
            if windows.segment_bytes > options.max_pixels * _MOST_BYTES_A_PIXEL:
                raise LimitError(
                    f"one strip or tile of the TIFF unpacks to {windows.segment_bytes:,} bytes, "
                    "past the limit: save it in smaller tiles, or raise max_pixels"
                )
        # Lying on its side, a striped file has a part of every strip in every row of tiles.
        self.windowed = self._windows.windowed and (page.is_tiled or not self._orientation.swap)
        self._windows.windowed = self.windowed

    def _choose_bands(self, page: Any) -> tuple[list[int], int | None]:
        """The samples to decode, and the kind of alpha that is the last of them, if any is."""
        count, band = page.samplesperpixel, self._band
        extras = enumerate(page.extrasamples, count - len(page.extrasamples))
        alpha = next(((at, kind) for at, kind in extras if kind in _ALPHAS and at > 0), None)
        bands = list(range(count))
        if self._palette is not None:
            bands = bands[:1]
        elif self._cmyk or (band is None and page.photometric in _COLOUR_BANDS):
            bands = bands[: _COLOUR_BANDS[page.photometric]]
        else:
            if alpha is not None and band is None:
                bands.remove(alpha[0])
            bands = bands[pick_bands(len(bands), band)]
        if alpha is None or alpha[0] in bands:
            return bands, None
        return [*bands, alpha[0]], alpha[1]

    def use_overview(self, width: int, height: int) -> None:
        least = self._orientation.size(width, height)
        with decoding(), quietly():
            for page in islice(self._file.pages, 1, _MASK_SEARCH_PAGES):
                size = page.keyframe.imagewidth, page.keyframe.imagelength
                smaller = least[0] <= size[0] < self._stored_size[0] and least[1] <= size[1]
                if not smaller or not _is_overview(page.keyframe, self._page):
                    continue
                mask = _mask_page(self._file, page)
                if mask is None and self._mask is not None:
                    continue
                self._windows = PageWindows(page, self._bands, self._nodata or 0)
                self._mask = None if mask is None else PageWindows(mask, [0])
                self._stored_size = size
                self.width, self.height = self._orientation.size(*size)

    def read(self, box: Box) -> Samples:
        stored = self._orientation.stored_box(box, *self._stored_size)
        with decoding(), quietly():
            values = self._windows.read(stored)
            valid = None if self._mask is None else self._mask.read(stored)[:, :, 0] > 0
            if self._alpha is not None:
                values, alpha = values[:, :, :-1], values[:, :, -1:]
                valid = both(valid, alpha[:, :, 0] > 0)
                if self._alpha == EXTRASAMPLE.ASSOCALPHA:
                    values = _unmultiply(values, alpha)
            valid = both(valid, differs_from(values, self._nodata))
            if self._palette is not None or self._cmyk:
                values = self._to_rgb(values)[:, :, pick_bands(3, self._band)]
        if self._orientation == UPRIGHT:
            return Samples(values, valid)
        upright = self._orientation.upright
        return Samples(upright(values), None if valid is None else upright(valid))

    def _to_rgb(self, values: np.ndarray) -> np.ndarray:
        if self._palette is not None:
            return self._palette.take(values[:, :, 0], axis=0)
        full = _full_scale(values)
        left = 1 - values / full
        return _like(values, left[:, :, :3] * left[:, :, 3:] * full)

    def georeference(self) -> "Georeference | None":
        return self._georeference

    @cached_property
    def _georeference(self) -> "Georeference | None":
        if not self._has_geo_tags:
            return None
        from wold_index.images.geo_files import read_georeference

        return read_georeference(self._origin)

    def close(self) -> None:
        self._stream.close()


def _page_of_band(file: Any, band: int | None) -> Any:
    """The first page, unless the bands are stored as grey pages of one size."""
    first = file.pages.first
    if band is None or first.samplesperpixel > 1:
        return first
    pages = [page for page in file.pages if page.shape == first.shape and not page.is_mask]
    return pages[pick_bands(len(pages), band)][0].aspage()


def _is_overview(page: Any, first: Any) -> bool:
    """Whether `page` is a reduced copy whose samples mean the same, in pieces no larger."""
    alike = "photometric", "compression", "samplesperpixel", "dtype", "bitspersample"
    return (
        page.subfiletype == FILETYPE.REDUCEDIMAGE
        and all(getattr(page, name) == getattr(first, name) for name in alike)
        and np.prod(page.chunks) <= max(np.prod(first.chunks), STRIP_PIXELS)
    )


def _mask_page(file: Any, page: Any) -> Any:
    for other in islice(file.pages, 1, _MASK_SEARCH_PAGES):
        is_mask = other.keyframe.subfiletype & FILETYPE.MASK
        if is_mask and other.shaped[2:4] == page.shaped[2:4]:
            return other
    return None


def _palette(page: Any) -> np.ndarray | None:
    """(entries, 3). Writers store 8-bit colours times 257, times 256 or, wrongly, as they are."""
    if page.photometric != PHOTOMETRIC.PALETTE:
        return None
    colours = np.ascontiguousarray(page.colormap.T)
    if colours.max() < 256:
        return colours.astype(np.uint8)
    if not (colours % 256).any() or not (colours % 257).any():
        return (colours >> 8).astype(np.uint8)
    return colours


def _unmultiply(values: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    full = _full_scale(values)
    return _like(values, values * (full / np.where(alpha > 0, alpha, full)))


def _full_scale(values: np.ndarray) -> np.float32:
    return np.float32(1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max)


def _like(original: np.ndarray, values: np.ndarray) -> np.ndarray:
    if original.dtype.kind != "f":
        values = np.minimum(np.rint(values), _full_scale(original))
    return values.astype(original.dtype)
