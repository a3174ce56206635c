"""Clients' images: measured by their headers before anything is decoded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from starlette.datastructures import UploadFile

from wold_index.errors import ImageError, InvalidInputError, LimitError
from wold_index.images.options import ReadOptions
from wold_index.images.reading import open_image
from wold_index.service.limits import Limits


class Upload(NamedTuple):
    """The index gets `content` alone: it would take text for a path."""

    name: str
    content: bytes


def read_uploads(files: Sequence[UploadFile], reading: ReadOptions, limits: Limits) -> list[Upload]:
    """The images of a request, which together stay within the limit on pixels."""
    if not files:
        raise InvalidInputError("no image was sent: send it as a file in a form, or as the body")
    uploads = [Upload(file.filename or "", file.file.read()) for file in files]
    # TIFF's strips, and a PNG with its EXIF at the end, are checked against this while opening.
    bounded = replace(reading, max_pixels=min(reading.max_pixels, limits.pixels))
    pixels = 0
    for upload in uploads:
        try:
            with naming(upload), open_image(upload.content, bounded) as raster:
                width, height = raster.original_size
                pixels += max(width * height, raster.width * raster.height)
        except LimitError:
            if reading.max_pixels < limits.pixels:
                raise
            raise limits.passed("pixels", "the number of pixels") from None
        limits.check("side", max(width, height), "an image's longer side")
        limits.check("pixels", pixels, "the number of pixels")
    return uploads


@contextmanager
def naming(upload: Upload) -> Iterator[None]:
    """Say which image is at fault."""
    try:
        yield
    except ImageError as error:
        raise type(error)(f"{upload.name[:200] or 'the upload'}: {error}") from error
