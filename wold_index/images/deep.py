"""Files that Pillow would not decode exactly: 16-bit PNG and PNM, and JPEG 2000."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, BinaryIO

import numpy as np

from wold_index.errors import ImageError
from wold_index.images.arrays import ArraySource, split_bands
from wold_index.images.orientation import Orientation
from wold_index.images.picture import Box
from wold_index.images.quiet import quietly
from wold_index.images.source import Samples, Source, decoding

Decoder = Callable[[bytes], np.ndarray]


class DeepSource(Source):
    """A file that `decode` turns into one array, at the first read."""

    def __init__(
        self,
        stream: BinaryIO,
        decode: Decoder,
        size: tuple[int, int],
        orientation: Orientation,
        band: int | None,
    ) -> None:
        self._stream, self._decode, self._orientation = stream, decode, orientation
        self._band = band
        self.width, self.height = orientation.size(*size)

    @cached_property
    def _pixels(self) -> ArraySource:
        self._stream.seek(0)
        with decoding(), quietly():
            array = self._orientation.upright(np.atleast_3d(self._decode(self._stream.read())))
        return ArraySource(split_bands(array, self._band, alpha=array.shape[2] in (2, 4)))

    def read(self, box: Box) -> Samples:
        return self._pixels.read(box)

    def close(self) -> None:
        self._stream.close()


def open_deep(
    image: Any, stream: BinaryIO, orientation: Orientation, band: int | None
) -> Source | None:
    """The source for a file whose header Pillow has read, or None if Pillow decodes it exactly."""
    white = None
    decode: Decoder
    if image.format == "PNG" and _png_needs_libpng(image, stream):
        decode = partial(_decode_with, "png_decode")
    elif image.format == "JPEG2000":
        if image.mode == "CMYK":
            raise ImageError("CMYK in JPEG 2000 is not supported: save the picture as RGB")
        decode, white = partial(_decode_with, "jpeg2k_decode"), 2 ** _jpeg2000_bits(stream) - 1
    elif image.format == "PPM" and image.mode != "1" and image.tile[0][0] != "raw":
        codec, _, offset, (*_, white) = image.tile[0]
        shape = (image.height, image.width, len(image.getbands()))
        decode = partial(_decode_pnm, offset, shape, white, codec == "ppm_plain")
    else:
        return None
    source = DeepSource(stream, decode, image.size, orientation, band)
    source.white = None if white in (255, 65535) else white
    return source


def _png_needs_libpng(image: Any, stream: BinaryIO) -> bool:
    """16 bits with colour or alpha, or a transparent grey that Pillow leaves at 2 or 4 bits."""
    stream.seek(24)
    bits, colour_type = stream.read(2)
    if colour_type == 0:
        return bits in (2, 4) and "transparency" in image.info
    return bits == 16


def _jpeg2000_bits(stream: BinaryIO) -> int:
    """The depth of the first component, from the codestream's SIZ marker."""
    stream.seek(0)
    content = stream.read()
    return (content[content.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1


def _decode_with(codec: str, content: bytes) -> np.ndarray:
    import imagecodecs

    return getattr(imagecodecs, codec)(content)


def _decode_pnm(
    offset: int, shape: tuple[int, int, int], white: int, plain: bool, content: bytes
) -> np.ndarray:
    dtype = np.dtype("u1" if white < 256 else ">u2")
    count = shape[0] * shape[1] * shape[2]
    if plain:
        text = re.sub(rb"#[^\r\n]*", b"", content[offset:])
        return np.array(text.split()[:count], dtype).reshape(shape)
    return np.frombuffer(content, dtype, count, offset).reshape(shape)
