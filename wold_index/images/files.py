"""Tell image files by their first bytes, and hand each to the one decoder of its format."""

import io
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from wold_index.errors import ImageError, NotAnImageError
from wold_index.images.options import ReadOptions
from wold_index.images.source import Source, decoding

# Nothing else is ever decoded: Pillow would also run Ghostscript on EPS, for one.
_SIGNATURES = re.compile(
    rb"""(?P<JPEG>\xff\xd8\xff)
    | (?P<PNG>\x89PNG\r\n\x1a\n)
    | (?P<TIFF>II[*+]\x00 | MM\x00[*+])
    | (?P<WEBP>RIFF....WEBP)
    | (?P<GIF>GIF8[79]a)
    | (?P<BMP>BM.{12}[\x0c-\x7c]\x00\x00\x00)
    | (?P<PNM>P[1-6f]\s+(?:\#|\d+\s+[\d\#]))
    | (?P<JPEG2000>\x00\x00\x00\x0cjP\x20\x20 | \xff\x4f\xff\x51)""",
    re.VERBOSE | re.DOTALL,
)
_FORMATS = "PNG, JPEG, TIFF, WebP, GIF, BMP, PNM or JPEG 2000"
_SUFFIX = re.compile(
    r"\.(a?png|jpe?g|jpe|jfif|mpo|(geo|g)?tiff?|btf|tf8|webp|gif|bmp|p[bgpnf]m|jp2|j2k|jpx)\Z",
    re.IGNORECASE,
)
_HEAD_BYTES = 64
# A smaller file is read at once, since at each system call a thread must queue for Python's lock.
_LEAST_STREAMED_BYTES = 1 << 20


def has_image_suffix(path: str | os.PathLike[str]) -> bool:
    """Whether a file is named as an image. The "._x.jpg" that macOS leaves beside x.jpg is not."""
    name = os.path.basename(path)  # noqa: PTH119 (several times as quick)
    return _SUFFIX.search(name) is not None and not name.startswith("._")


def is_image_file(path: str) -> bool:
    """Whether a file is named as an image or, failing that, starts as one."""
    if has_image_suffix(path):
        return True
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb", buffering=0) as file:
                return _SIGNATURES.match(file.read(_HEAD_BYTES)) is not None
    return False


def open_path(path: str, options: ReadOptions) -> Source:
    content = None
    try:
        status = os.stat(path)  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise NotAnImageError(f"{path} is a folder or a device, not an image file")
        if status.st_size < _LEAST_STREAMED_BYTES:
            with io.FileIO(path) as file:
                content = file.readall()
        stream = open(path, "rb") if content is None else io.BytesIO(content)  # noqa: PTH123, SIM115
    except NotAnImageError:
        raise
    except (OSError, ValueError) as error:
        raise ImageError(f"cannot open {path}: {getattr(error, 'strerror', error)}") from error
    try:
        source = _open_stream(stream, path, options)  # which closes the stream in the end
    except BaseException:
        stream.close()
        raise
    source.content = content
    return source


def open_bytes(content: bytes, options: ReadOptions) -> Source:
    return _open_stream(io.BytesIO(content), content, options)


def _open_stream(stream: BinaryIO, origin: str | bytes, options: ReadOptions) -> Source:
    with decoding():
        head = stream.read(_HEAD_BYTES)
        stream.seek(0)
        signature = _SIGNATURES.match(head)
        if signature is None:
            if isinstance(origin, str) and has_image_suffix(origin):
                state = f"damaged, or not a {_FORMATS} image" if head else "empty"
                raise ImageError(f"the file is {state}")
            raise NotAnImageError(f"not a {_FORMATS} image")
        if signature.lastgroup == "TIFF":
            from wold_index.images.tiff import open_tiff

            return open_tiff(stream, origin, options)
        from wold_index.images.pillow import open_with_pillow

        return open_with_pillow(stream, str(signature.lastgroup), options)
