"""PIL images, and the files that Pillow decodes."""

import importlib
import io
from functools import cache
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from wold_index.errors import ImageError, LimitError
from wold_index.images.deep import open_deep
from wold_index.images.options import MAX_PIXELS, ReadOptions
from wold_index.images.orientation import ORIENTATION_TAG, UPRIGHT, Orientation, orientation_of
from wold_index.images.picture import STRIP_PIXELS, Box, slices, strips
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

_PLUGINS = {
    "BMP": "Bmp",
    "GIF": "Gif",
    "JPEG": "Jpeg",
    "JPEG2000": "Jpeg2K",
    "PNG": "Png",
    "PNM": "Ppm",
    "TIFF": "Tiff",
    "WEBP": "WebP",
}
_TRANSPOSES = {
    orientation_of(2): Image.Transpose.FLIP_LEFT_RIGHT,
    orientation_of(3): Image.Transpose.ROTATE_180,
    orientation_of(4): Image.Transpose.FLIP_TOP_BOTTOM,
    orientation_of(5): Image.Transpose.TRANSPOSE,
    orientation_of(6): Image.Transpose.ROTATE_270,
    orientation_of(7): Image.Transpose.TRANSVERSE,
    orientation_of(8): Image.Transpose.ROTATE_90,
}
_PLAIN_MODES = {"1", "L", "RGB", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"}
# A JPEG above this size that is to be shrunk is decoded at 1/2, 1/4 or 1/8 scale, which is several
# times faster. At no less than twice the size wanted, the result is within about a grey level.
_DRAFT_PIXELS = 4_000_000
_DRAFT_GAP = 2


class PillowSource(Source):
    """One frame. A file's is decoded whole at the first read, and windows are cut from it."""

    def __init__(
        self, image: Any, orientation: Orientation, band: int | None, stream: BinaryIO | None
    ) -> None:
        self._image, self._orientation, self._band, self._stream = image, orientation, band, stream
        self.width, self.height = orientation.size(*image.size)
        self._whole: Samples | None = None
        self._key = image.info.get("transparency") if image.mode in _PLAIN_MODES else None
        self._nodata = parse_nodata(getattr(image, "tag_v2", {}).get(GDAL_NODATA))
        # Pillow widens these formats' 16-bit grey to int32.
        self._is_uint16 = image.mode == "I" and image.format in ("PNG", "PPM")

    def expect_size(self, width: int, height: int) -> None:
        if self._stream is not None and self.width * self.height > _DRAFT_PIXELS:
            self._image.draft(None, self._orientation.size(_DRAFT_GAP * width, _DRAFT_GAP * height))
            self.width, self.height = self._orientation.size(*self._image.size)

    def close(self) -> None:
        self._image = self._whole = None
        if self._stream is not None:
            self._stream.close()

    def read(self, box: Box) -> Samples:
        if self._whole is not None:
            values, valid = self._whole
            return Samples(values[slices(box)], None if valid is None else valid[slices(box)])
        with decoding():
            self._image.load()
            if box[2] * box[3] <= 2 * STRIP_PIXELS:
                return self._window(box)
            samples = self._large_window(box)
        if box[2:] == (self.width, self.height):
            self._image, self._whole = None, samples  # Pillow's copy need not outlive ours
        return samples

    def _large_window(self, box: Box) -> Samples:
        """A strip at a time: Pillow would make three copies of the whole."""
        corner = self._window((0, 0, 1, 1))
        values = np.empty((box[3], box[2], corner.values.shape[2]), corner.values.dtype)
        valid = None if corner.valid is None else np.empty(values.shape[:2], bool)
        for rows, strip in strips(box):
            part = self._window(strip)
            values[rows] = part.values
            if valid is not None:
                valid[rows] = part.valid
        return Samples(values, valid)

    def _window(self, box: Box) -> Samples:
        image = self._image
        x, y, width, height = self._orientation.stored_box(box, *image.size)
        if (width, height) != image.size:
            image = image.crop((x, y, x + width, y + height))
        if self._orientation != UPRIGHT:
            image = image.transpose(_TRANSPOSES[self._orientation])
        values, valid = _pixels(image)
        if self._key is not None:
            key = np.array(self._key)
            if values.dtype == np.uint8 and key.max() > 255:  # a 16-bit file's, left uncut
                key >>= 8
            valid = (values != key).any(axis=2)
        if self._is_uint16:
            values = values.astype(np.uint16)
        if valid is not None and self._band == values.shape[2] + 1 and "A" in image.getbands():
            return Samples(np.asarray(image.getchannel("A"))[:, :, None])
        values = values[:, :, pick_bands(values.shape[2], self._band)]
        return Samples(values, both(valid, differs_from(values, self._nodata)))


def _pixels(image: Image.Image) -> Samples:
    """Any mode as grey or RGB samples."""
    if image.mode == "1":  # Pillow's True is the byte 255, which NumPy's bool does not expect
        image = image.convert("L")
    if image.mode in _PLAIN_MODES:
        return Samples(np.asarray(image).reshape(image.height, image.width, -1))
    if not image.has_transparency_data:
        return _pixels(image.convert("RGB"))
    mode = "LA" if image.mode in ("LA", "La") else "RGBA"
    image = image if image.mode == mode else image.convert(mode)
    colour = image.getchannel("L").tobytes() if mode == "LA" else image.tobytes("raw", "RGB")
    values = np.frombuffer(colour, np.uint8).reshape(image.height, image.width, -1)
    return Samples(values, np.asarray(image.getchannel("A")) > 0)


def open_pil_image(image: Image.Image, options: ReadOptions) -> Source:
    """A user's image, at its current frame. It stays open and unchanged."""
    if 0 in image.size:
        raise ImageError("the image has no pixels")
    with decoding():
        return PillowSource(image, _orientation(image), options.band, None)


def copy_pil_image(image: Image.Image) -> Image.Image:
    """The current frame, with all that `open_pil_image` looks at."""
    if image.width * image.height > MAX_PIXELS:  # not to be decoded before its limit is checked
        return image
    with decoding():
        copy: Any = image.copy()
    copy.format = image.format
    if hasattr(image, "tag_v2"):
        copy.tag_v2 = {GDAL_NODATA: image.tag_v2.get(GDAL_NODATA)}
    return copy


def open_with_pillow(stream: BinaryIO, kind: str, options: ReadOptions) -> Source:
    """A file of a known format. `Image.open` would apply Pillow's own, lower, pixel limit."""
    late_exif = kind == "PNG" and _ends_with_exif(stream)
    try:
        image = _image_class(kind)(_WholeFile(stream))
    except Image.DecompressionBombError as error:
        raise LimitError(f"Pillow's own limit applies to this {kind} file: {error}") from error
    image.decodermaxblock = 1 << 20  # fewer turns at the GIL
    if late_exif and image.width * image.height <= options.max_pixels:
        image.load()
    orientation = _orientation(image)
    deep = open_deep(image, stream, orientation, options.band)
    return deep or PillowSource(image, orientation, options.band, stream)


@cache
def _image_class(kind: str) -> Any:
    plugin = _PLUGINS[kind]
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")


def _orientation(image: Image.Image) -> Orientation:
    if image.format == "TIFF":  # Pillow turns these itself
        return UPRIGHT
    try:
        # The base class's method: PNG's own decodes all the pixels first.
        return orientation_of(Image.Image.getexif(image).get(ORIENTATION_TAG))
    except Exception:  # a broken EXIF block does not spoil the pixels
        return UPRIGHT


def _ends_with_exif(stream: BinaryIO) -> bool:
    """Whether a PNG may have its EXIF after the pixels, where ImageMagick puts it."""
    stream.seek(max(0, stream.seek(0, io.SEEK_END) - 65536))
    found = b"eXIf" in stream.read()
    stream.seek(0)
    return found


class _WholeFile:
    """A stream whose end is an error, even where the host program set LOAD_TRUNCATED_IMAGES."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        self.seek, self.tell, self.close = stream.seek, stream.tell, stream.close
        self.fileno = stream.fileno

    def read(self, size: int = -1) -> bytes:
        content = self._stream.read(size)
        if not content and self._stream.tell() >= self._size:
            raise OSError("the file ends too soon")
        return content
