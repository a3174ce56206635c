"""The way in for pixels: a path, a file's bytes, a PIL image or an array."""

import os
import sys
from typing import Any

import numpy as np

from wold_index.errors import ImageError, InvalidInputError
from wold_index.images.arrays import ArraySource, array_samples, check_real
from wold_index.images.files import has_image_suffix, open_bytes, open_path
from wold_index.images.levels import to_levels
from wold_index.images.options import ReadOptions, check_value_range
from wold_index.images.picture import Picture, check_describable
from wold_index.images.raster import Raster
from wold_index.images.source import Source

__all__ = ["Raster", "detached", "grey_stack", "has_image_suffix", "open_image", "read_picture"]

_DEFAULTS = ReadOptions()


def open_image(image: Any, options: ReadOptions = _DEFAULTS) -> Raster:
    """Open an image, to be closed by a `with` block. Of a file, only the header is read yet."""
    source = _open_source(image, options)
    try:
        return Raster(source, options)
    except BaseException:
        source.close()
        raise


def read_picture(image: Any, options: ReadOptions = _DEFAULTS, box: Any = None) -> Picture:
    """An image, or a box of it in its pixels after any resizing, that can be described."""
    try:
        return _describable_picture(image, options, box)
    except InvalidInputError as error:
        if not isinstance(image, str | os.PathLike) or os.fsdecode(image) in str(error):
            raise
        raise type(error)(f"{os.fsdecode(image)}: {error}") from error  # it may be one of many


def _describable_picture(image: Any, options: ReadOptions, box: Any) -> Picture:
    with open_image(image, options) as raster:
        picture = raster.read(box)
    what = "the image" if box is None else "the box"
    check_describable(what, picture.grey.shape[1], picture.grey.shape[0])
    if picture.valid is not None and not picture.valid.any():
        raise ImageError(f"{what} holds no texture: all of it is nodata, NaN or transparent")
    return picture


def grey_stack(array: Any, value_range: Any = None) -> np.ndarray:
    """(n, h, w) grey pictures as contiguous float32 levels, each as `read_picture` gives it."""
    try:
        stack = np.asanyarray(array)
    except ValueError as error:
        raise ImageError("the pictures of a stack must all have one size") from error
    if stack.ndim != 3:
        raise ImageError(f"a stack must have the shape (n, height, width), not {stack.shape}")
    check_real(stack)
    check_describable("each picture", stack.shape[2], stack.shape[1])
    value_range = check_value_range(value_range)
    if type(stack) is np.ndarray and stack.dtype.kind == "u" and value_range is None:
        return to_levels(np.ascontiguousarray(stack), None)
    options = ReadOptions(value_range=value_range)
    grey = np.empty(stack.shape, np.float32)
    for row, pixels in enumerate(stack):
        grey[row] = read_picture(pixels, options).grey
    return grey


def detached(image: Any) -> Any:
    """An image that stays as it is when a generator goes on to close it, or to draw over it."""
    if isinstance(image, np.ndarray):
        return image if isinstance(image, np.memmap) else image.copy()
    if _is_pil(image):
        from wold_index.images.pillow import copy_pil_image

        return copy_pil_image(image)
    return image


def _is_pil(image: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")  # whoever holds a PIL image has imported it
    return pillow is not None and isinstance(image, pillow.Image)


def _open_source(image: Any, options: ReadOptions) -> Source:
    if isinstance(image, np.ndarray):
        return ArraySource(array_samples(image, options.band))
    if isinstance(image, str | os.PathLike):
        return open_path(os.fsdecode(image), options)
    if isinstance(image, bytes | bytearray | memoryview):
        return open_bytes(bytes(image), options)
    if _is_pil(image):
        from wold_index.images.pillow import open_pil_image

        return open_pil_image(image, options)
    if hasattr(image, "__array__"):
        return ArraySource(array_samples(np.asarray(image), options.band))
    raise ImageError(
        "an image must be a path, the bytes of a file, a PIL image or an array, "
        f"not {type(image).__name__}"
    )
